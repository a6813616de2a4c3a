"""Running a user's token pattern on distinct chunks, or on a text that comes in pieces."""

import importlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from pipeline.errors import UsageError

# Python's own parser, since no other knows exactly what its patterns mean.
_parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f "
_CHARACTERS = {"LITERAL", "NOT_LITERAL", "IN", "ANY"}
_REPEATS = {"MIN_REPEAT", "MAX_REPEAT", "POSSESSIVE_REPEAT"}

# How many characters a pattern is sure to see on either side of a match, in a text of any length.
REACH = 1 << 20
_LONGEST_MATCH = 16 << 20
_MATCHES_AT_ONCE = 1 << 12


def find_across(pattern: re.Pattern[str], pieces: Iterable[str]) -> Iterator[list[str]]:
    """What `findall` finds in the joined pieces, a few at a time, without the empty strings."""
    text, start = "", 0
    given = (-1, -1)  # the last match's span, since an empty one at `start` is found again
    for piece in chain(pieces, [None]):
        text += piece or ""
        # More text could change a match that ends after this.
        settled = len(text) if piece is None else max(len(text) - REACH, start)
        found = pattern.finditer(text, start)
        while matches := list(islice(found, _MATCHES_AT_ONCE)):
            first = bisect_right(matches, given, key=re.Match.span)
            stop = bisect_right(matches, settled - (piece is not None), key=re.Match.end)
            if first < stop:
                given = matches[stop - 1].span()
                yield list(filter(None, map(itemgetter(pattern.groups), matches[first:stop])))
            if stop < len(matches):
                settled = min(settled, matches[stop].start())
                break
        if len(text) - settled > _LONGEST_MATCH + REACH:
            raise UsageError(
                f"--token-pattern matches over {_LONGEST_MATCH:,} characters at once, "
                f"from {text[settled : settled + 60]!r}. Give a pattern for one word."
            )
        dropped = max(settled - REACH, 0)
        text, start = text[dropped:], settled - dropped
        given = (given[0] - dropped, given[1] - dropped)


def ignores_spaces(pattern: str) -> bool:
    """True only if nothing in the pattern can match a space, or tell one from the text's end."""
    return _all_ignore(_parser.parse(pattern))


def _all_ignore(nodes: Any) -> bool:
    return all(_ignores(nodes.state, operation, argument) for operation, argument in nodes)


def _ignores(state: Any, operation: Any, argument: Any) -> bool:
    name = operation.name
    if name in _CHARACTERS:
        alone = _compiler.compile(_parser.SubPattern(state, [(operation, argument)]))
        return not alone.search(_SPACES)
    if name == "AT":
        return argument.name in ("AT_BOUNDARY", "AT_NON_BOUNDARY")
    if name == "BRANCH":
        return all(map(_all_ignore, argument[1]))
    if name == "SUBPATTERN" and (argument[1] or argument[2]):
        return False  # It has flags of its own.
    return name in {*_REPEATS, "SUBPATTERN", "ASSERT", "ASSERT_NOT"} and _all_ignore(argument[-1])
