"""From routes and the traffic that they took to the list of services."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, sum_by_key
from pipeline.core.arrays.interner import intern
from pipeline.services.logs import outcomes, traffic
from pipeline.services.logs.traffic import Tallies
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Route
from pipeline.services.service import UNMATCHED, UNMATCHED_NAME, Parameter, Service

CATCH_ALL = Route(UNMATCHED, UNMATCHED_NAME, "^.*$")


class Catalogue:
    """Numbers the routes of all applications. Each one's catch-all comes just before its routes."""

    def __init__(self, routes: Mapping[str, Sequence[Route]]) -> None:
        self._routes = dict(sorted(routes.items()))
        self._entries = [
            (name, route) for name, own in self._routes.items() for route in (CATCH_ALL, *own)
        ]
        sizes = np.array([len(own) + 1 for own in self._routes.values()])
        self._first = dict(zip(self._routes, np.cumsum(sizes) - sizes + 1, strict=True))
        self._templates = pa.array([route.template for _, route in self._entries])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher({name: [r.regex for r in own] for name, own in self._routes.items()})

    def assign(self, rows: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The assignments of some traffic, and its usage of each route.

        `rows` must hold every query of each of its paths, as some of them become one URL.
        """
        positions, urls = self._matcher.assign(column(rows, "application"), column(rows, "url"))
        if not urls.equals(column(rows, "url")):
            rows, origins = traffic.group(column(rows, "application"), urls, Tallies.of(rows))
            positions = positions[origins]
        names, name_of = intern(column(rows, "application"))
        numbers = np.array([self._first[name] for name in names.to_pylist()])[name_of] + positions

        tallies = Tallies.of(rows)
        assignments = pa.table(
            {
                "application": pa.DictionaryArray.from_arrays(name_of, names),
                "url": rows["url"],
                "template": _used(numbers, self._templates),
                "requests": np.add.reduceat(tallies.counts, tallies.starts()),
            }
        )
        return assignments, _usage(tallies.regroup(numbers), np.bincount(numbers))

    def services(self, usage: pa.Table) -> dict[int, Service]:
        """The routes in merged `usage`, by their numbers."""
        owners, codes, counts, urls = (each.to_numpy() for each in usage.columns)
        services = {}
        for start, end in pairwise(outcomes.run_bounds(owners)):
            application, route = self._entries[owners[start]]
            services[int(owners[start])] = Service(
                application=application,
                template=route.template,
                name=route.name,
                regex=route.regex,
                distinct_urls=int(urls[start]),
                **outcomes.describe(codes[start:end], counts[start:end]),
                parameters=[
                    Parameter(name=p.name, kind=p.kind, reason=p.reason) for p in route.parameters
                ],
                declared=route.declared,
                catch_all=route is CATCH_ALL,
            )
        return services


def merge_usage(usage: pa.Table) -> pa.Table:
    owners, codes, counts, urls = (each.to_numpy() for each in usage.columns)
    size = owners.max() + 1
    merged = Tallies(owners, codes, counts).regroup(np.arange(size))
    return _usage(merged, sum_by_key(owners, urls, size))


def _usage(tallies: Tallies, urls_by_route: Int64s) -> pa.Table:
    """Tallies by route. The first row of each route also has its number of URLs."""
    urls, starts = np.zeros(len(tallies.owners), np.int64), tallies.starts()
    urls[starts] = urls_by_route[tallies.owners[starts]]
    return pa.table({**tallies._asdict(), "urls": urls})


def _used(numbers: Int64s, templates: pa.Array) -> pa.Array:
    """Parquet stores a dictionary whole, so it should hold each used template once."""
    encoded = pa.array(numbers).dictionary_encode()
    distinct, places = intern(templates.take(encoded.dictionary))
    return pa.DictionaryArray.from_arrays(places[encoded.indices.to_numpy()], distinct)
