"""Tables as the format readers give them, and finding a column by its name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.errors import InputError
from pipeline.inputs.cursor import Cursor


@dataclass(frozen=True)
class Column:
    """A column that is wanted, under any of several names, in any letter case."""

    names: tuple[str, ...]
    option: str  # how a user names another
    is_required: bool = True

    def find(self, found: Sequence[str]) -> int | None:
        """Raises ValueError where two columns could be meant."""
        for name in self.names:
            exact = [index for index, other in enumerate(found) if other == name]
            similar = [i for i, other in enumerate(found) if _loosely(other) == _loosely(name)]
            if len(matches := exact or similar) > 1:
                raise ValueError(f"more than one column is named {name!r}")
            if matches:
                return matches[0]
        return None

    def missing_from(self, found: Iterable[str]) -> str:
        listed = ", ".join(repr(name[:40]) for name in list(found)[:30]) or "none"
        return f"there is no {self.names[0]!r} column (the columns are {listed})"


@dataclass(frozen=True)
class Rows:
    """The wanted columns of some good rows, as strings. None stands for an absent column."""

    rows: Int64s
    lines: Int64s
    columns: list[pa.Array | None]


TableReader = Callable[[Cursor, Sequence[Column]], Iterator[Rows]]


def find_columns(wanted: Sequence[Column], found: Sequence[str], where: str) -> list[int | None]:
    try:
        indices = [column.find(found) for column in wanted]
    except ValueError as error:
        raise InputError(f"{where}: {error}. Rename one of them.") from None
    for column, index in zip(wanted, indices, strict=True):
        if index is None and column.is_required:
            raise InputError(
                f"{where}: {column.missing_from(found)}. Name one with {column.option}."
            )
    return indices


def _loosely(name: str) -> str:
    return name.strip().casefold()
