"""What a job's options come to. A plan is read afresh for each call, and never changes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pipeline.core.engines import workspace_for
from pipeline.core.keys import Settings
from pipeline.core.storage.file_list import FileList
from pipeline.core.storage.input_file import readable
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.standard_input import DASH, NAME
from pipeline.core.storage.urls import locate
from pipeline.core.tasks.base import Task
from pipeline.core.tasks.builds import build_memory, once

_LARGEST_SPLIT = 1 << 30
# Past this many splits, they grow instead, to keep down the number of files.
_MOST_SPLITS = 1024


@dataclass(frozen=True)
class Sizes(Settings):
    block_bytes: int = 32 << 20
    split_bytes: int | None = None

    def split_for(self, files: FileList) -> int:
        even = files.size // _MOST_SPLITS
        grown = min(1 << even.bit_length() >> 1, _LARGEST_SPLIT)  # by doubling, so seldom
        return self.split_bytes or max(self.block_bytes, grown)


class Plan(ABC):
    job: ClassVar[str]  # as stats.json names it
    names: ClassVar[tuple[str, ...]]  # all that it may write in --out
    sample: ClassVar[str]  # its name in data/
    scope: tuple[int, ...] = ()  # which part of the files is the input

    def __init__(self, options: Task, paths: list[str] | None) -> None:
        self.is_sample = paths is None
        paths = paths or [_bundled(self.sample)]
        self.named = [locate(path) for path in paths if path != DASH]
        shown = (NAME if path == DASH else readable(locate(path).url) for path in paths)
        self.shown_input = ", ".join(shown)
        self.out = OutputFolder(locate(options.out or f"output/{self.job}"))
        self.engine = options.engine or "embedded"
        self.cores = options.cores
        self.force = bool(options.force)
        self.sizes = Sizes(options.block_size or Sizes.block_bytes, options.split_size)
        self.work_dir = locate(options.work_dir) if options.work_dir else None
        self.workspace = once(  # which looks for Hadoop, and is slow
            build_memory(),
            ("workspace", self.engine, self.out.root.url, options.work_dir),
            lambda: workspace_for(self.engine, self.out, self.work_dir),
        )
        # Where the first iteration keeps standard input while it runs.
        self.piped = self.workspace.scratch() if DASH in paths else None
        self.sources = [*self.named, self.piped] if self.piped else self.named

    @property
    @abstractmethod
    def chosen(self) -> list[Any]:
        """All that the user chose and the results show, with no defaults spelt out."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The same, in full, for stats.json."""

    def stands_for(self, name: str, stored: Any) -> bool:
        """Whether another release may have made this setting of the same options."""
        return False


def _bundled(name: str) -> str:
    """data/ is inside the installed package, and beside it in a checkout."""
    package = Path(__file__).parents[2]
    return str((package if (package / "data").is_dir() else package.parent) / "data" / name)
