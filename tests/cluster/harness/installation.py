"""Build a Hadoop installation from Maven's jars, once, in a cache folder."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .cluster import ClusterError, running_cluster

SOURCES = Path(__file__).parent
BUILT_FROM = ["pom.xml", "Daemons.java", "loopback.c", "bin/hadoop", "bin/java", "installation.py"]


def install() -> Path:
    """Give HADOOP_HOME, which is built anew when Java or this harness changes."""
    if missing := [tool for tool in ("javac", "mvn", "cc") if not shutil.which(tool)]:
        raise ClusterError(f"{', '.join(missing)} not found: install a JDK 17, Maven and gcc")
    jdk = Path(shutil.which("javac") or "").resolve().parent
    version = hashlib.sha256(f"{jdk} {(jdk / 'java').stat().st_mtime}".encode())
    for source in BUILT_FROM:
        version.update((SOURCES / source).read_bytes())
    cache = Path(os.environ.get("WITH_HADOOP_CACHE") or Path.home() / ".cache/tfidf-pipeline")
    cache.mkdir(parents=True, exist_ok=True)
    home = cache.resolve() / f"hadoop-{version.hexdigest()[:12]}"
    with (cache / "hadoop.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            print(f"with-hadoop: installing Hadoop in {home}", file=sys.stderr)
            shutil.rmtree(home, ignore_errors=True)
            class_path = _build(home, jdk)
            _archive_classes(home, jdk, class_path)
            (home / "complete").touch()
    return home


def _build(home: Path, jdk: Path) -> str:
    jars = home / "share/hadoop/tools/lib"
    copy = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
    _run("mvn", "--batch-mode", "--quiet", "--file", SOURCES / "pom.xml", *copy)
    _run(jdk / "javac", "-cp", jars / "*", "-d", home / "build", SOURCES / "Daemons.java")
    _run(jdk / "jar", "--create", "--file", jars / "daemons.jar", "-C", home / "build", ".")

    for folder in ("bin", "jvm/bin"):
        (home / folder).mkdir(parents=True)
    for command in ("hadoop", "hdfs", "mapred", "yarn"):
        shutil.copy(SOURCES / "bin/hadoop", home / "bin" / command)
    shutil.copy(SOURCES / "bin/java", home / "jvm/bin")
    _run("cc", "-shared", "-fPIC", "-o", home / "jvm/loopback.so", SOURCES / "loopback.c")
    class_path = os.pathsep.join(sorted(map(str, jars.iterdir())))
    (home / "jvm/environment").write_text(
        f"REAL_JAVA={shlex.quote(str(jdk / 'java'))}\nJARS={shlex.quote(class_path)}\n"
    )
    return class_path


def _archive_classes(home: Path, jdk: Path, class_path: str) -> None:
    """Run one job to learn which classes the JVMs load, and archive them for quick starts."""
    lists = home / "jvm/classes"
    lists.mkdir()
    job = (
        'hadoop fs -put "$HADOOP_CONF_DIR/hosts" in && hadoop jar '
        '"$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar -D mapreduce.job.maps=1 '
        "-input in -output out -mapper cat -reducer cat"
    )
    with running_cluster(home) as environment:
        _run("sh", "-c", job, environment=environment)
    loaded = dict.fromkeys(
        line for log in lists.iterdir() for line in log.read_text().split("\n")[:-1]
    )
    (lists / "all").write_text("\n".join(loaded) + "\n")
    archive = [
        f"-XX:SharedClassListFile={lists / 'all'}",
        f"-XX:SharedArchiveFile={home}/jvm/classes.jsa",
    ]
    _run(jdk / "java", "-Xshare:dump", "-XX:+UseSerialGC", "-cp", class_path, *archive)


def _run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    done = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise ClusterError(f"{command[0]} failed:\n{done.stdout[-6000:]}")
