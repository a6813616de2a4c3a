"""The outputs of our tasks, on local disk or HDFS."""

import io
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import luigi

from pipeline.core.storage.layout import STATS
from pipeline.core.storage.location import Location
from pipeline.core.tasks.builds import one_call
from pipeline.errors import PipelineError, UsageError, explained


class FileTarget(luigi.Target):  # type: ignore[misc]
    """A JSON file that describes other files, and exists while they are whole and current."""

    @property
    @abstractmethod
    def location(self) -> Location: ...

    @abstractmethod
    def is_current(self) -> bool: ...

    def exists(self) -> bool:
        try:
            with explained(), one_call():
                return self.is_current()
        except PipelineError:
            return False

    @property
    def path(self) -> str:
        with one_call():
            return self.location.url

    def open(self, mode: str = "r") -> IO[Any]:
        if mode not in ("r", "rt", "rb"):
            raise UsageError(f"only its task writes {self}. Open it with mode 'r' or 'rb'.")
        with one_call():
            file = self.location.open()
        return file if mode == "rb" else io.TextIOWrapper(file, "utf-8")

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        try:
            return self.path
        except PipelineError as error:
            return str(error)


@dataclass(frozen=True)
class ResultsTarget(FileTarget):
    """A run's stats.json. `pipeline.load` takes it, and `folder` is the path of all the results."""

    _root: Callable[[], Location]
    _is_current: Callable[[], bool]

    @property
    def folder(self) -> str:
        return self._root().url

    @property
    def location(self) -> Location:
        return self._root() / STATS

    def is_current(self) -> bool:
        return self._is_current()
