"""Formats whose fields are known by their position: W3C, AWS load balancers and Envoy's text."""

import numpy as np

from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.kernel import kernel
from pipeline.services.logs.fields import END, QUOTE, SPACE, START, TAB, closing_quote, find, slot

_SKIPPED = -1


def scan_columns(data: Bytes, lines: Int32s, roles: dict[int, int], spans: Int32s) -> Int32s:
    """Note the fields at the positions that `roles` names, and count each line's fields.

    Neighbours with one role become one field.
    """
    by_position = np.full(max(roles, default=0) + 1, _SKIPPED, np.int32)
    by_position[list(roles)] = list(roles.values())
    widths = np.zeros(len(lines), np.int32)
    _scan(data, lines, len(lines), by_position, len(by_position), spans, widths)
    return widths


@kernel
def _scan(
    data: Bytes, lines: Int32s, count: int, roles: Int32s, known: int, spans: Int32s, widths: Int32s
) -> int:
    for line in range(count):
        at, end = lines[2 * line] + 0, lines[2 * line + 1] + 0
        separator = TAB if find(data, TAB, at, end) < end else SPACE
        position = 0
        while at < end:
            if separator == SPACE and data[at] == SPACE:
                at += 1
                continue
            if data[at] == QUOTE and separator == SPACE:
                start, stop = at + 1, closing_quote(data, at + 1, end)
                if stop == end:
                    break
            else:
                start, stop = at, find(data, separator, at, end)
            if position < known and roles[position] != _SKIPPED:
                if position == 0 or roles[position - 1] != roles[position]:
                    spans[slot(count, START, roles[position], line)] = start
                spans[slot(count, END, roles[position], line)] = stop
            at = stop + 1
            position += 1
        widths[line] = position
    return count
