"""The plainest route detection: a part with a digit is dynamic."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.routes.model import Method, Parameter, Route


def trim_queries(urls: pa.Array) -> pa.Array:
    """Drop fragments, and the query parameters that cannot choose a route."""
    return pc.replace_substring_regex(urls, r"[?#].*", "")


def summarise(rows: pa.Table) -> pa.Table:
    """A bounded sample of each application's rows, in URL_SCHEMA, sorted by application and URL."""
    return rows.sort_by([("application", "ascending"), ("url", "ascending")])


def find_delimiter(summary: pa.Table) -> str:
    """The delimiter of the one application in `summary`."""
    return "/"


def cut_parts(urls: pa.Array, delimiter: str) -> pa.ListArray:
    """Each URL's parts, none of them empty."""
    return pc.split_pattern(pc.utf8_trim(urls, "/"), delimiter)


def parse_rules(text: str, source: str) -> list[str]:
    """The templates in a list of templates or an OpenAPI document."""
    return text.split()


def learn_routes(
    summary: pa.Table,
    delimiter: str,
    scores: pa.Table | None = None,
    method: Method = "evidence",
    rules: Sequence[str] = (),
) -> list[Route]:
    """One application's routes, in the order in which their regexes must be tried."""
    urls = summary["url"].to_pylist()
    templates = sorted({re.sub(r"[^/]*\d[^/]*", "{id}", url) for url in urls})
    return [
        Route(
            template,
            template,
            "^" + "[^/?]+".join(map(re.escape, template.split("{id}"))) + "$",
            (Parameter("id", "code", "It holds a digit."),) * template.count("{id}"),
        )
        for template in templates
    ]


class Matcher:
    """Finds the first regex of its application that each URL matches."""

    def __init__(self, regexes: Mapping[str, Sequence[str]]) -> None:
        self.regexes = regexes

    def assign(self, applications: pa.Array, urls: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
        """Each URL's place in its application's list, or -1; and the URL as it is reported."""
        found = [
            next((i for i, r in enumerate(self.regexes.get(app, ())) if re.match(r, url)), -1)
            for app, url in zip(applications.to_pylist(), urls.to_pylist(), strict=True)
        ]
        return np.array(found, np.int32), urls
