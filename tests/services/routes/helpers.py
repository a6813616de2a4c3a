import re

import pyarrow as pa
import re2

from pipeline.services import routes


def table(urls, missing=(), served=0, application=""):
    """Rows for `urls`, and for `missing`, which were answered 404."""
    rows = [(url, served, 0) for url in dict.fromkeys(urls)] + [(url, 0, 1) for url in missing]
    trimmed = routes.trim_queries(pa.array([row[0] for row in rows], pa.string())).to_pylist()
    merged = {}
    for url, (_, good, bad) in zip(trimmed, rows, strict=True):
        row = merged.setdefault(url, dict.fromkeys(routes.URL_SCHEMA.names, 0))
        row.update(application=application, url=url, requests=row["requests"] + 1)
        row.update(served=row["served"] + good, missing=row["missing"] + bad)
    return pa.Table.from_pylist(list(merged.values()), routes.URL_SCHEMA)


def assign(found, urls):
    """Each URL's template by the matcher, which must agree with Python's and RE2's first match."""
    regexes = [route.regex for route in found]
    places, reported = routes.Matcher({"": regexes}).assign(
        pa.array([""] * len(urls), pa.string()), pa.array(urls, pa.string())
    )
    for engine in (re, re2):
        compiled = [engine.compile(regex) for regex in regexes]
        for place, url in zip(places, reported.to_pylist(), strict=True):
            assert place == next((i for i, r in enumerate(compiled) if r.search(url)), -1), url
    return [found[place].template if place >= 0 else None for place in places]


def learn(urls, missing=(), served=0, **options):
    summary = routes.summarise(table(urls, missing, served))
    found = routes.learn_routes(summary, routes.find_delimiter(summary), **options)
    assign(found, [*urls, *missing])
    return found


def templates(urls, **options):
    return {route.template for route in learn(urls, **options)}
