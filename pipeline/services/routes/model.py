"""What route detection takes and gives."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

Method = Literal["evidence", "tfidf"]

# Bit i of the `methods` column stands for HTTP_METHODS[i].
HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

# Answers that say there is no such route: they count in the `missing` column.
MISSING_STATUSES = (400, 404, 405, 414, 421, 444, 501)

# One row for each distinct (application, url). A log that lacks methods or statuses has zeros.
URL_SCHEMA = pa.schema(
    [
        ("application", pa.string()),
        ("url", pa.string()),
        ("requests", pa.int64()),
        ("methods", pa.int64()),
        ("answers", pa.int64()),  # the bits of answers.py
        ("missing", pa.int64()),
    ]
)

# `learn_routes` needs only an application's best-scored parts; the others count as near zero.
MAX_SCORED_PARTS = 20_000


@dataclass(frozen=True)
class Parameter:
    """A dynamic part of a route. No field holds a value from the log."""

    name: str
    kind: str  # "integer", "uuid", "date", "slug", "path" (spans segments), ...
    reason: str  # why the part was judged dynamic


@dataclass(frozen=True)
class Route:
    template: str
    name: str
    regex: str
    parameters: tuple[Parameter, ...] = ()
    declared: bool = False  # given by the user, not learnt
    methods: tuple[str, ...] = ()  # those that its rule declares; none stands for all

    def allows(self, method: str) -> bool:
        """Servers answer HEAD wherever they answer GET."""
        implied = {method, "GET" if method == "HEAD" else method}
        return not (self.methods and method and implied.isdisjoint(self.methods))


class Rule(NamedTuple):
    """A route as it is written in a file of rules or a catalogue."""

    template: str
    name: str = ""
    methods: tuple[str, ...] = ()
    application: str = ""  # or else it is for all
    is_exact: bool = False  # A run wrote it, so all that is outside braces is literal.
    untyped: str = ""  # the template as an OpenAPI document has it
