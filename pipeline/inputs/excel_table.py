"""The rows of a workbook: of each visible sheet that has the text column, one after another."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.core.storage.input_file import check_unchanged, open_input
from pipeline.errors import needs_extra
from pipeline.inputs.archives import check_zip_size
from pipeline.inputs.cells import LOOSE
from pipeline.inputs.columns import Column, Rows
from pipeline.inputs.csv_header import HEAD_ROWS, Header, choose_header, possible_headers, wanted_by
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.streams import is_damage

# A sheet is held whole.
_LARGEST = 512 << 20
_ROWS = 4096


def read_workbook(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    file = cursor.span.file
    with needs_extra("documents", file.path):
        import python_calamine as calamine
    try:
        with open_input(file) as handle:
            if not check_zip_size(cursor, handle, _LARGEST, "Save it as CSV"):
                return
            book = calamine.CalamineWorkbook.from_filelike(handle)
        check_unchanged(file)
        is_wanted, unread, read = wanted_by(wanted), dict[str, Header | None](), 0
        for each in book.sheets_metadata:
            if each.visible != calamine.SheetVisibleEnum.Visible:
                unread[each.name] = None
                continue
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
            head = list(islice(rows := sheet.iter_rows() if sheet.height else iter(()), HEAD_ROWS))
            found = list(possible_headers([list(map(_text, row)) for row in head]))
            if is_wanted((header := choose_header(found, is_wanted)).names):
                read += 1
                yield from _rows(
                    cursor,
                    wanted,
                    header,
                    chain(head[header.lines :], rows),
                    _merged_down(sheet),
                )
            elif found:
                unread[each.name] = header
    except calamine.PasswordError:
        cursor.leave_out("encrypted", "Save it without a password")
    except BaseException as error:
        if not is_damage(error):
            raise
        cursor.reject(1, f"not readable as a workbook ({error})", "Save it again")
        return
    if not read and (first := next(filter(None, unread.values()), None)):
        first.find(cursor, wanted)  # which leaves it out
    for name, why in unread.items():
        cursor.note_left_out(
            f"{file.name}/{name}", "a sheet with no text column" if why else "hidden"
        )


def _merged_down(sheet: Any) -> Iterator[tuple[int, int]]:
    """The line and the place in its row of each cell that is merged with the one above it."""
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        lines = range(top + 2, min(bottom, sheet.end[0]) + 2)
        yield from ((line, column - sheet.start[1]) for line in lines)


def _rows(
    cursor: Cursor,
    wanted: Sequence[Column],
    header: Header,
    rows: Iterator[list[Any]],
    merged: Iterator[tuple[int, int]],
) -> Iterator[Rows]:
    indices = header.find(cursor, wanted)
    labels = {at for at, each in zip(indices, wanted, strict=True) if each.use in ("name", "keep")}
    # A cell that is merged down several rows is the value of each, though its text is there once.
    above = {(line, at) for line, at in merged if at in labels}
    filled = _filled(enumerate(rows, header.lines + 1), labels, above)
    while batch := list(islice(filled, _ROWS)):
        columns = [
            None if index is None else _column([row[index] for _, row in batch], column)
            for column, index in zip(wanted, indices, strict=True)
        ]
        yield Rows(cursor.take_rows(len(batch)), np.array([line for line, _ in batch]), columns)


def _filled(
    rows: Iterator[tuple[int, list[Any]]], columns: set[Any], as_above: set[tuple[int, int]]
) -> Iterator[tuple[int, list[Any]]]:
    last: list[Any] = []
    for line, row in rows:
        is_filled = any(cell != "" for cell in row)
        for at in (at for at in columns if last and (line, at) in as_above):
            row[at] = last[at]
        last = row
        if is_filled:
            yield line, row


def _column(cells: list[Any], wanted: Column) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell != ""}
    if wanted.use == "keep" and kinds <= {int, float}:
        return pa.array(map(_text, cells), LOOSE)
    if wanted.use == "keep" and kinds == {datetime.date, datetime.datetime}:
        return pa.array(_text(cell) or None for cell in cells).cast(pa.timestamp("us"))
    if wanted.use == "keep" and len(kinds) == 1:
        return pa.array(None if cell == "" else cell for cell in cells)
    return pa.array(map(_text, cells), pa.string())


def _text(cell: object) -> str:
    """A workbook holds every number as a float."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
