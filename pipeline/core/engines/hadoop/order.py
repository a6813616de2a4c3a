"""What every task of a job is told, in a file that Hadoop copies beside it."""

import hashlib
import pkgutil
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from pipeline.core.step import Step
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.location import Location
from pipeline.errors import UsageError


@cache
def code_version() -> str:
    """Covers this package's source, and the Unicode tables that decide what a word is."""
    version = hashlib.sha256(unicodedata.unidata_version.encode())
    for source in sorted(Path(__file__).parents[3].rglob("*.py")):
        version.update(source.read_bytes())
    return version.hexdigest()


@dataclass(frozen=True)
class Order:
    kind: str
    fields: msgspec.Raw
    failures: Location  # the folder where tasks say why they failed
    code: str = field(default_factory=code_version)

    @staticmethod
    def of(step: Step[Any, Any], failures: Location) -> "Order":
        kind = type(step)
        return Order(f"{kind.__module__}:{kind.__qualname__}", msgspec.Raw(encode(step)), failures)

    def step(self) -> Step[Any, Any]:
        if self.code != code_version():
            raise UsageError(
                "the nodes have another version of tfidf-pipeline, or of Python, than this "
                "machine. Run `tfidf pack` again, or install the same one on them."
            )
        step: Step[Any, Any] = decode(bytes(self.fields), pkgutil.resolve_name(self.kind))
        return step
