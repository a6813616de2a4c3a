"""What a step is, to the engines that run it.

A step's input is a list of small items, each naming some bulk files. A mapper reads and writes
those files itself, and sends through the shuffle only what must be regrouped.
"""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Workspace

Item = TypeVar("Item")
Receipt = TypeVar("Receipt")


class Record(NamedTuple):
    """Rows for the next reducer. An engine may cut them up, and deliver them in any order."""

    partition: int
    rows: pa.Table


class Progress(NamedTuple):
    """How much of its item a slow mapper has done, from 0 to 1."""

    share: float


class Reducer(NamedTuple):
    """Called once for each partition below `partitions` that has rows."""

    reduce: Callable[[int, Iterator[pa.Table]], Iterator[Any]]
    partitions: int


@dataclass(frozen=True)
class Step(ABC, Generic[Item, Receipt]):
    """A mapper, and any reducers after it. Each may be run again, or twice at once.

    The step, its items and its receipts travel as JSON. A receipt is a small note of what was
    done, which any mapper or reducer may yield. The engine returns them all, in any order.
    """

    workspace: Workspace

    @abstractmethod
    def map(self, item: Item) -> Iterator[Record | Progress | Receipt]: ...

    def reducers(self) -> Sequence[Reducer]:
        return ()

    def size_of(self, item: Item) -> int:
        """About how many bytes the mapper reads, for progress and for scheduling."""
        return 1

    @classmethod
    def types(cls) -> tuple[Any, Any]:
        """The item and receipt types that the class was declared with."""
        declared = (base for kind in cls.__mro__ for base in vars(kind).get("__orig_bases__", ()))
        item, receipt = next(typing.get_args(b) for b in declared if typing.get_origin(b) is Step)
        return item, receipt


class Engine(Protocol):
    def run(self, step: Step[Item, Receipt], items: Sequence[Item]) -> list[Receipt]:
        """Raises the PipelineError of a mapper or reducer as it was raised."""
        ...

    def reachable(self, files: Iterable[InputFile]) -> Iterable[InputFile]:
        """The same files, at addresses that this engine's mappers can read."""
        ...
