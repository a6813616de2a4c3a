"""Labelled requests: reading them, finding their routes, and scoring what was found."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.routes.score import Score, score
from pipeline.services.routes.answers import NOT_LOGGED
from pipeline.services.routes.delimiters import cut_parts, find_delimiter
from pipeline.services.routes.judge import Judge
from pipeline.services.routes.learn import learn_routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import HTTP_METHODS, MAX_SCORED_PARTS, URL_SCHEMA, Method
from pipeline.services.routes.queries import trim_queries
from pipeline.services.routes.summary import summarise

SETS = Path(__file__).resolve().parents[3] / "shared" / "data" / "routes"
PARAMETER = re.compile(r"\{([^{}]*)\}")


class Request(NamedTuple):
    method: str
    url: str
    template: str


def read_set(file: Path) -> Counter[Request]:
    with file.open(encoding="utf-8", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        return Counter(Request(row["method"], row["url"], row["template"]) for row in rows)


def as_list(requests: Counter[Request]) -> Counter[Request]:
    """A plain list of distinct URLs, with no methods."""
    return Counter({request._replace(method=""): 1 for request in requests})


def url_table(requests: Counter[Request]) -> pa.Table:
    bits = {method: 1 << bit for bit, method in enumerate(HTTP_METHODS)}
    urls = trim_queries(pa.array([request.url for request in requests])).to_pylist()
    counts: Counter[str] = Counter()
    methods: Counter[str] = Counter()
    for url, (request, count) in zip(urls, requests.items(), strict=True):
        counts[url] += count
        methods[url] |= bits.get(request.method, 0)
    zeros = [0] * len(counts)
    columns = [[""] * len(counts), list(counts), list(counts.values()), list(methods.values())]
    return pa.table([*columns, [NOT_LOGGED] * len(counts), zeros], schema=URL_SCHEMA)


def part_scores(urls: pa.ChunkedArray, delimiter: str) -> pa.Table:
    """What the four iterations give for one application: its idf is 1."""
    counted = cut_parts(urls, delimiter).flatten().value_counts()
    counts = counted.field("counts")
    share = pc.divide(counts.cast(pa.float64()), pc.sum(counts))
    scores = pa.table({"term": counted.field("values"), "count": counts, "score": share})
    return scores.sort_by([("score", "descending"), ("term", "ascending")])[:MAX_SCORED_PARTS]


def predict(
    requests: Counter[Request], method: Method = "evidence", judge: Judge | None = None
) -> dict[str, str]:
    """Each URL's template."""
    table = url_table(requests)
    summary = summarise(table)
    delimiter = find_delimiter(summary)
    scores = part_scores(table["url"], delimiter) if method == "tfidf" else None
    found = learn_routes(summary, delimiter, scores, method, judge=judge)
    urls = [request.url for request in requests]
    matcher = Matcher({"": [route.regex for route in found]})
    places, _ = matcher.assign(pa.array([""] * len(urls)), pa.array(urls))
    templates = [*(route.template for route in found), "{unmatched}"]
    return {url: templates[place] for url, place in zip(urls, places.tolist(), strict=True)}


def measure(requests: Counter[Request], predicted: dict[str, str]) -> Score:
    return score(((r.url, r.template) for r in requests.elements()), predicted.items())
