"""Start luigid, Luigi's scheduler and web UI, and keep its state.

It has no login, so it listens on 127.0.0.1 only. From another machine, use an SSH tunnel.
Then add --scheduler-host localhost to a job, and watch it at the address that this prints.
"""

import argparse
from pathlib import Path

import platformdirs

from pipeline.core.scheduler.history import HOW_TO_ADD
from pipeline.core.scheduler.server import ADDRESS, serve
from pipeline.core.tasks.options import refusal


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
    if not 0 < arguments.port < 1 << 16:
        raise refusal("port", str(arguments.port), "a number from 1 to 65535")

    def announce(has_history: bool) -> None:
        url = f"http://{ADDRESS}:{arguments.port}/"
        print(f"Web UI: {url}")
        print(f"Past runs: {url}history" if has_history else HOW_TO_ADD, flush=True)

    serve(arguments.port, arguments.state.resolve(), announce)
