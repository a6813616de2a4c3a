"""JSON lines.

A table reader wants one type for each key and stops at a broken line. Logs have `200`, `"200"` and
`"-"` under one key, and lines cut short, so this scan picks the few known keys out of each line.
"""

import json
import re

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bytes, Int32s, Int64s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.keywords import EMPTY_WORD, with_byte
from pipeline.services.logs.fields import (
    COLON,
    COMMA,
    DASH,
    DOT,
    QUOTE,
    RANK,
    SPACE,
    closing_quote,
    find,
    hash_name,
    look_up,
    note,
    slot,
)
from pipeline.services.logs.names import UNNAMED, URL

DEEPEST_KEY = 3
_OPEN, _CLOSE, _NULL = b"{}n"
# With this bit set, square brackets are braces.
_BRACE_BIT = 0x20


@kernel
def scan_json(
    data: Bytes,
    lines: Int32s,
    count: int,
    names: Int64s,
    parents: Int64s,
    spans: Int32s,
    fits: Bytes,
) -> int:
    """`parents` is scratch space, for the hash of the enclosing keys at each depth."""
    for line in range(count):
        end = lines[2 * line + 1] + 0
        # Container runtimes and syslog put a prefix before the object.
        at = find(data, _OPEN, lines[2 * line] + 0, end)
        depth = key = 0
        is_value = has_url_key = False
        while at < end:
            byte = data[at]
            at += 1
            if byte <= SPACE or byte == COMMA:
                continue
            if byte == COLON:
                is_value = True
                continue
            if byte | _BRACE_BIT == _OPEN:
                depth += 1
                if depth <= DEEPEST_KEY:
                    parents[depth] = with_byte(key, DOT) if depth > 1 else EMPTY_WORD
            elif byte | _BRACE_BIT == _CLOSE:
                depth -= 1
                if depth == 0:
                    fits[line] = 1 if has_url_key and at >= end - 1 else 0
                    break
            else:
                start, stop, at = _scalar(data, at - 1, end)
                if depth <= DEEPEST_KEY and not is_value:
                    key = hash_name(parents[depth], data, start, stop)
                elif depth <= DEEPEST_KEY:
                    rank, role = look_up(names, key)
                    has_url_key |= rank != UNNAMED and role == URL
                    is_blank = stop == start or (stop == start + 1 and data[start] == DASH)
                    if rank < spans[slot(count, RANK, role, line)] and not is_blank:
                        note(spans, count, role, line, start, stop)
                        spans[slot(count, RANK, role, line)] = rank
            is_value = False
    return count


@inline
def _scalar(data: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """The bounds of a string's text or of a number, and where to go on. Null is empty."""
    if data[start] == QUOTE:
        stop = closing_quote(data, start + 1, end)
        return start + 1, stop, stop + 1
    at = start + 1
    while at < end and data[at] > SPACE and data[at] != COMMA and data[at] | _BRACE_BIT != _CLOSE:
        at += 1
    return start, start if data[start] == _NULL else at, at


def unescape(values: pa.Array) -> pa.Array:
    """Undo JSON's escapes in binary `values`."""
    if not pc.any(pc.match_substring(values, "\\")).as_py():
        return values
    # Go escapes every ampersand and PHP every slash, so those two must not cost a Python call.
    is_rare = pc.match_substring_regex(values, r"\\([^/u]|u([^0]|0[^0]|00[^2]|002[^6]))")
    rare = [_ESCAPES.sub(_unescaped, value) for value in values.filter(is_rare).to_pylist()]
    values = pc.replace_substring(pc.replace_substring(values, "\\/", "/"), "\\u0026", "&")
    return pc.replace_with_mask(values, is_rare, pa.array(rare, pa.binary()))


# nginx's default `\x22` is no JSON, and stays as logged.
_ESCAPES = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def _unescaped(escapes: re.Match[bytes]) -> bytes:
    text: str = json.loads(b'"%s"' % escapes[0])
    return text.encode(errors="surrogatepass")
