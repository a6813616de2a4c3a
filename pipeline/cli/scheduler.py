"""Start luigid, Luigi's scheduler and web UI, keeping its state and its history.

It has no login, so it listens on 127.0.0.1 only. From another machine, use an SSH tunnel.
Then add --scheduler-host localhost to a job, and watch it at the address that this prints.
"""

import argparse
from pathlib import Path

import luigi.cmdline
import luigi.configuration
import platformdirs

# Luigi forgets a finished task after ten minutes, which is no use for a job that ran at night.
_SHOWN_SECONDS = 3 * 24 * 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8082, help="default: %(default)s")
    parser.add_argument(
        "--state",
        type=Path,
        default=platformdirs.user_state_path("tfidf-pipeline"),
        metavar="DIR",
        help="where to keep the state and the history (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.state.resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    config = luigi.configuration.get_config()
    for section, name, value in [
        ("scheduler", "state_path", folder / "luigid.state"),
        ("scheduler", "remove_delay", _SHOWN_SECONDS),
        ("scheduler", "record_task_history", True),
        ("task_history", "db_connection", f"sqlite:///{folder / 'history.db'}"),
    ]:
        if not config.has_option(section, name):
            config.set(section, name, str(value).replace("%", "%%"))
    print(f"Web UI: http://127.0.0.1:{arguments.port}/ (past runs: /history)", flush=True)
    luigi.cmdline.luigid(["--address", "127.0.0.1", "--port", str(arguments.port)])
