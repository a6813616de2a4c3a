"""The [hadoop] section of luigi.cfg, as mrjob's options. They override mrjob.conf."""

import re
import shlex
import sys
from dataclasses import dataclass
from typing import Any

import luigi

from pipeline.core.storage.location import Location
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError

SECTION = "hadoop"
ENVIRONMENT_FOLDER = "environment"
_ARCHIVE = re.compile(r"(hdfs://[\w.:/@+=~-]+|/[^#]+)\.(tar\.gz|tgz|tar)", re.ASCII)

# Below mrjob.conf. The JVM only passes lines on, so most of a container is left to Python.
DEFAULT_JOBCONF = {
    "mapreduce.map.memory.mb": 2048,
    "mapreduce.reduce.memory.mb": 2048,
    "mapreduce.map.java.opts": "-Xmx640m",
    "mapreduce.reduce.java.opts": "-Xmx640m",
    "mapreduce.task.io.sort.mb": 100,
}


@dataclass(frozen=True)
class Settings:
    runner_options: dict[str, Any]
    task_bytes: int | None


def read_settings() -> Settings:
    """`command`, `streaming-jar`, `python-executable` and `pool` are Luigi's own names."""
    given = _section()
    jobconf: dict[str, Any] = {name: value for name, value in given.items() if "." in name}
    named = {name.replace("_", "-"): value for name, value in given.items() if value}
    if queue := named.get("queue") or named.get("pool"):
        jobconf.setdefault("mapreduce.job.queuename", queue)
    if memory := _megabytes(named, "memory-mb"):
        jobconf.setdefault("mapreduce.map.memory.mb", memory)
        jobconf.setdefault("mapreduce.reduce.memory.mb", memory)
    options = {
        "jobconf": jobconf,
        "hadoop_bin": shlex.split(named["command"]) if "command" in named else None,
        "hadoop_streaming_jar": named.get("streaming-jar"),
        "python_bin": named.get("python-executable"),
    }
    if archive := named.get("environment"):
        options |= _environment(archive)
    task_size = _megabytes(named, "task-mb")
    return Settings(options, task_size and task_size << 20)


def default_python(is_packed: bool) -> str:
    """An archive has no interpreter. With no archive, the nodes need this very installation."""
    return "python{}.{}".format(*sys.version_info) if is_packed else sys.executable


def locate_archive(url: str) -> Location:
    archive = locate(url)
    if not _ARCHIVE.fullmatch(archive.url):
        raise UsageError(
            f"Hadoop cannot ship an archive named {archive}. End the name in .tar.gz or .tar, and "
            "keep its path to letters, digits, dots and dashes."
        )
    return archive


def _section() -> dict[str, str]:
    config = luigi.configuration.get_config()
    return {k: str(v).strip() for k, v in config[SECTION].items()} if _has_section(config) else {}


def _has_section(config: Any) -> bool:
    return SECTION in getattr(config, "data", config)  # The TOML parser keeps sections apart.


def _megabytes(named: dict[str, str], name: str) -> int | None:
    if (text := named.get(name)) is None:
        return None
    if not (text.isdecimal() and int(text)):
        raise UsageError(
            f"{name} under [{SECTION}] in luigi.cfg cannot be {text!r}. Give a number of megabytes."
        )
    return int(text)


def _environment(url: str) -> dict[str, Any]:
    archive = locate_archive(url)
    if not archive.exists():
        raise UsageError(
            f"environment under [{SECTION}] in luigi.cfg names {archive}, which is missing. "
            "Make one with `tfidf pack`."
        )
    return {
        "upload_archives": [f"{archive}#{ENVIRONMENT_FOLDER}"],
        "cmdenv": {"PYTHONPATH": ENVIRONMENT_FOLDER},
    }
