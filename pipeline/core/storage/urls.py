"""From what a user types to a location."""

import os
import re

from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.errors import UsageError


def locate(url: str | os.PathLike[str]) -> Location:
    """Hadoop and `pathlib` both write `hdfs:/path` for `hdfs:///path`."""
    text = re.sub(r"(?i)^file:(?://(?:localhost(?=/))?|(?=/))", "", os.fspath(url))
    if text.lower().startswith("hdfs:/"):
        from pipeline.core.storage.hdfs import Hdfs  # needs the [hadoop] extra

        return Hdfs(f"hdfs{text[4:]}")
    if re.match(r"(?i)[a-z][a-z0-9+]+:/", text):
        raise UsageError(f"cannot use {text}: give a local path or an hdfs:// URL.")
    return Local(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
