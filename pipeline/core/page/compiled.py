"""Compiling a page's templates takes longer than filling them in, so the result is kept."""

from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Beside Python's own compiled files, and like them, done without where that fails."""

    def __init__(self, folder: Path, key: str) -> None:
        super().__init__(str(folder / "__pycache__"), f"%s-{key}-{jinja2.__version__}.jinja")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # Unpickling a damaged file can raise almost anything.
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)
