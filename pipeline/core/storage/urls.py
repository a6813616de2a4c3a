"""From what a user types to a location."""

import os
import re

from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.errors import UsageError


def locate(url: str | os.PathLike[str]) -> Location:
    text = os.fspath(url).removeprefix("file://")
    if text.startswith("hdfs://"):
        from pipeline.core.storage.hdfs import Hdfs  # needs the [hadoop] extra

        return Hdfs(text)
    if re.match(r"[a-z][a-z0-9+]+://", text):
        raise UsageError(f"cannot use {text}: give a local path or an hdfs:// URL.")
    return Local(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
