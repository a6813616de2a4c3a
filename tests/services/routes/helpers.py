import re

import pyarrow as pa
import re2

from pipeline.services.routes.answers import OK
from pipeline.services.routes.delimiters import find_delimiter
from pipeline.services.routes.learn import learn_routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import URL_SCHEMA, Rule
from pipeline.services.routes.queries import trim_queries
from pipeline.services.routes.summary import summarise


def table(urls, missing=(), served=0, application=""):
    """Rows for `urls`, and for `missing`, which were answered 404."""
    rows = [(url, served, 0) for url in dict.fromkeys(urls)] + [(url, 0, 1) for url in missing]
    trimmed = trim_queries(pa.array([row[0] for row in rows], pa.string())).to_pylist()
    merged = {}
    for url, (_, good, bad) in zip(trimmed, rows, strict=True):
        row = merged.setdefault(url, dict.fromkeys(URL_SCHEMA.names, 0))
        row.update(application=application, url=url, requests=row["requests"] + 1)
        row.update(answers=row["answers"] | OK * good, missing=row["missing"] + bad)
    return pa.Table.from_pylist(list(merged.values()), URL_SCHEMA)


def assign(found, urls):
    """Each URL's template by the matcher, which must agree with Python's and RE2's first match."""
    regexes = [route.regex for route in found]
    places, reported = Matcher({"": regexes}).assign(
        pa.array([""] * len(urls), pa.string()), pa.array(urls, pa.string())
    )
    for engine in (re, re2):
        compiled = [engine.compile(regex) for regex in regexes]
        for place, url in zip(places, reported.to_pylist(), strict=True):
            assert place == next((i for i, r in enumerate(compiled) if r.search(url)), -1), url
    return [found[place].template if place >= 0 else None for place in places]


def learn(urls, missing=(), served=0, rules=(), **options):
    options["rules"] = [Rule(rule) if isinstance(rule, str) else rule for rule in rules]
    summary = summarise(table(urls, missing, served))
    found = list(learn_routes(summary, find_delimiter(summary), **options))
    assign(found, [*urls, *missing])
    return found


def templates(urls, **options):
    return {route.template for route in learn(urls, **options)}
