"""Whether a user's token pattern can run on distinct chunks, and not on all the text."""

import importlib
from typing import Any

# Python's own parser, since no other knows exactly what its patterns mean.
_parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f "
_CHARACTERS = {"LITERAL", "NOT_LITERAL", "IN", "ANY"}
_REPEATS = {"MIN_REPEAT", "MAX_REPEAT", "POSSESSIVE_REPEAT"}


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
