"""Start and stop a cluster from an installation."""

import os
import select
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .configuration import write_configuration

START_SECONDS = 180


class ClusterError(Exception):
    """The cluster could not be installed or started."""


@contextmanager
def running_cluster(home: Path) -> Iterator[dict[str, str]]:
    """Give the environment of a client of a new, empty cluster."""
    with tempfile.TemporaryDirectory(prefix="with-hadoop-", ignore_cleanup_errors=True) as name:
        data = Path(name)
        write_configuration(data / "conf", data)
        environment = {
            # Nothing may lead a client to another cluster.
            **{k: v for k, v in os.environ.items() if not k.startswith(("HADOOP_", "YARN_"))},
            "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HADOOP_HOME": str(home),
            "HADOOP_CONF_DIR": str(data / "conf"),
            "WITH_HADOOP": str(data),
        }
        log = data / "daemons.log"
        with (
            log.open("wb") as errors,
            # Leaving the block closes the daemons' input, and so does this process's death.
            subprocess.Popen(
                [home / "jvm/bin/java", "-Xmx1g", "Daemons", data],
                env={**environment, "JAVA_HOME": str(home / "jvm")},
                cwd=data,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            ) as daemons,
        ):
            if not _becomes_ready(daemons):
                daemons.kill()
                raise ClusterError(f"the cluster did not start:\n{log.read_text()[-6000:]}")
            yield environment


def _becomes_ready(daemons: subprocess.Popen[bytes]) -> bool:
    assert daemons.stdout
    while select.select([daemons.stdout], [], [], START_SECONDS)[0]:
        line = daemons.stdout.readline()
        if line in (b"ready\n", b""):
            return bool(line)
    return False
