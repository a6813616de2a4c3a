"""mrjob's Hadoop runner, made to start one JVM for each job, and to take any path."""

import logging
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mrjob.conf import combine_dicts
from mrjob.hadoop import HadoopJobRunner, fully_qualify_hdfs_path
from mrjob.parse import is_uri

from pipeline.core.engines.hadoop.settings import (
    DEFAULT_JOBCONF,
    ENVIRONMENT_FOLDER,
    default_python,
)
from pipeline.core.keys import digest
from pipeline.errors import ServiceError

# They warn that there is no mrjob.conf, and of a missing jar in terms of mrjob's own flags.
for _name in ("mrjob.conf", "mrjob.hadoop"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class Runner(HadoopJobRunner):  # type: ignore[misc]
    """`submit` is given each `hadoop jar` command, and raises if the job fails."""

    submit: Callable[[list[str]], None]

    @classmethod
    def _default_opts(cls) -> Any:
        return combine_dicts(super()._default_opts(), {"jobconf": DEFAULT_JOBCONF})

    @property
    def temporary_folder(self) -> str:
        return str(fully_qualify_hdfs_path(self._opts["hadoop_tmp_dir"]))

    def check_installation(self) -> None:
        if not shutil.which(command := self.get_hadoop_bin()[0]):
            raise ServiceError(
                f"--engine hadoop cannot find the command {command}. Put it on PATH, set "
                "HADOOP_HOME, or set command under [hadoop] in luigi.cfg."
            )
        jar = self.get_hadoop_streaming_jar()
        if not (jar and Path(jar).is_file()):
            raise ServiceError(
                f"--engine hadoop cannot find {jar or 'the Hadoop Streaming jar'}. Set "
                "HADOOP_HOME, or set streaming-jar under [hadoop] in luigi.cfg."
            )

    def get_hadoop_version(self) -> str:
        """mrjob asks only to choose the names of settings, which are the same since Hadoop 2."""
        return "3"

    def _default_python_bin(self, local: bool = False) -> list[str]:
        return [default_python(self._opts["cmdenv"].get("PYTHONPATH") == ENVIRONMENT_FOLDER)]

    def _upload_local_files(self) -> None:
        """`hadoop jar` uploads them itself."""

    def _dest_in_wd_mirror(self, path: str, name: str) -> str:
        """`hadoop jar` cannot ship a file with a space in its path, so it is given a link."""
        if is_uri(path):
            return path
        link = Path(self._get_local_tmp_dir(), digest(path) + "".join(Path(path).suffixes))
        if not link.is_symlink():
            link.symlink_to(Path(path).absolute())
        return link.as_uri()

    def _step_input_uris(self, step_num: int) -> list[str]:
        """Hadoop takes an input as a list of globs. A random name in the path keeps this exact."""
        return [re.sub(r"[,*{}\[\]\\]", "?", uri) for uri in super()._step_input_uris(step_num)]

    def _jobconf_for_step(self, step_num: int) -> Any:
        # One mapper for each line, which gets that line alone.
        manifest = {
            "mapreduce.input.lineinputformat.linespermap": 1,
            "stream.map.input.ignoreKey": "true",
        }
        # A cluster's own default may be to compress, and the receipts are read without Java.
        plain = {"mapreduce.output.fileoutputformat.compress": "false"}
        return super()._jobconf_for_step(step_num) | plain | (manifest if step_num == 0 else {})

    def _run_hadoop(self, hadoop_args: list[str], *_: Any, **__: Any) -> tuple[int, dict[str, Any]]:
        self.submit(hadoop_args)
        return 0, {}

    def _log_counters(self, *_: Any) -> None:
        """mrjob would search the cluster's logs for them."""
