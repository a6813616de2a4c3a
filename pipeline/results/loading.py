"""From a folder to the results of whichever job wrote it."""

import json
import os
from typing import TYPE_CHECKING

from pipeline.errors import UsageError
from pipeline.storage.layout import SERVICES
from pipeline.storage.snapshot import Snapshot
from pipeline.storage.urls import locate

if TYPE_CHECKING:
    from pipeline.results.services import ServiceResults

Folder = str | os.PathLike[str]


def load_services(folder: Folder) -> "ServiceResults":
    if not os.fspath(folder).strip():
        raise UsageError("the results folder is empty. Name the --out folder of a finished run.")
    return Snapshot.read(locate(folder), _open_services)


def _open_services(snapshot: Snapshot) -> "ServiceResults":
    from pipeline.results.services import ServiceResults

    with snapshot.open(SERVICES) as file:
        return ServiceResults(snapshot.stats, json.loads(file.read()))
