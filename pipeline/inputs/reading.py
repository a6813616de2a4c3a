"""The settings that decide what a document is."""

import csv
import io
from dataclasses import dataclass

from pipeline.core.keys import Settings
from pipeline.inputs.selection import Selection

# A table's record is held whole while it is parsed. Plain text has no such limit.
LONGEST_RECORD = 64 << 20
LONGEST_WORD = 16 << 20
NO_ID = "none"


@dataclass(frozen=True)
class Reading(Settings):
    """Several columns are named as on the command line: see `names_in`."""

    unit: str = "line"
    format: str | None = None
    encoding: str = "utf-8"
    text_column: str | None = None
    id_column: str | None = None
    keep_columns: str | None = None
    group_by: str | None = None
    date_order: str | None = None
    quotes: bool = True
    on_bad_record: str = "stop"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def names_columns(self) -> bool:
        has_id = self.id_column not in (None, NO_ID)
        return any((self.text_column, has_id, self.keep_columns, self.group_by))

    @property
    def selection(self) -> Selection:
        return Selection(self.include, self.exclude)


def names_in(text: str | None) -> list[str]:
    """Names between commas. One that holds a comma or a line break stands in double quotes."""
    rows = csv.reader(io.StringIO(text or "", newline=""), skipinitialspace=True)
    return list(dict.fromkeys(name for row in rows for name in row if name))
