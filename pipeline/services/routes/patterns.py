"""A route as literal text and slots, and how that is written as a template and as a regex."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.services.routes.delimiters import SESSION_PATTERN
from pipeline.services.routes.model import Parameter
from pipeline.services.routes.values import ASSETS

_SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")
# Not left bare in a template, where they would read as a parameter.
_BRACES = str.maketrans({"{": "%7B", "}": "%7D"})

ANY_PATH = "[^?]+"
ANY_CHOICE = "[^&]+"


class Slot(NamedTuple):
    parameter: Parameter
    pattern: str


Piece = str | Slot


def escape(text: str) -> str:
    """Escape only what Python, PCRE and RE2 all treat as special."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def any_but(delimiters: str) -> str:
    """One value, which ends at a slash, the query or any of `delimiters`."""
    others = "".join(sorted(set(delimiters) - set("/?-")))
    return f"[^/?{others}{'-' * ('-' in delimiters)}]+"


ANY_FILE = any_but("") + rf"\.(?:{'|'.join(sorted(ASSETS))})"


def template_of(pieces: Sequence[Piece]) -> str:
    return "".join(
        piece.translate(_BRACES) if isinstance(piece, str) else f"{{{piece.parameter.name}}}"
        for piece in pieces
    )


def regex_of(path: Sequence[Piece], query: Sequence[Piece], has_sessions: bool) -> str:
    """`path` has no trailing slash: the regex allows one."""

    def written(pieces: Sequence[Piece]) -> str:
        return "".join(
            escape(piece) if isinstance(piece, str) else piece.pattern for piece in pieces
        )

    session = f"(?:{SESSION_PATTERN})?" if has_sessions else ""
    return f"^{written(path)}{'/?' if path else '/'}{session}{written(query)}$"
