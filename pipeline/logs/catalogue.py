"""From routes and the traffic that they took to the list of services."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from pipeline.arrays.groups import column
from pipeline.arrays.interner import intern
from pipeline.arrays.kernel import Int64s
from pipeline.logs import outcomes, traffic
from pipeline.logs.service import UNMATCHED, UNMATCHED_NAME, Parameter, Service
from pipeline.logs.traffic import Tallies
from pipeline.routes import Matcher, Route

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
        self._matcher = Matcher({name: [r.regex for r in own] for name, own in routes.items()})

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
        used = tallies.regroup(numbers)
        urls_of = np.zeros(len(used.owners), np.int64)
        urls_of[used.starts()] = np.bincount(numbers)[used.owners[used.starts()]]
        return assignments, pa.table({**used._asdict(), "urls": urls_of})

    def services(self, usage: pa.Table) -> list[Service]:
        """The routes that took requests, in the order to try them, and then the catch-alls."""
        owners, codes, counts, urls = (usage[name].to_numpy() for name in usage.column_names)
        distinct_urls = np.bincount(owners, urls)
        used = Tallies(owners, codes, counts).regroup(np.arange(len(self._entries)))
        starts = used.starts()
        services = []
        for start, end in zip(starts, [*starts[1:], len(used.owners)], strict=True):
            application, route = self._entries[used.owners[start]]
            services.append(
                Service(
                    application=application,
                    template=route.template,
                    name=route.name,
                    regex=route.regex,
                    distinct_urls=int(distinct_urls[used.owners[start]]),
                    **outcomes.describe(used.outcomes[start:end], used.counts[start:end]),
                    parameters=[
                        Parameter(name=p.name, kind=p.kind, reason=p.reason)
                        for p in route.parameters
                    ],
                    declared=route.declared,
                    catch_all=route is CATCH_ALL,
                )
            )
        return sorted(services, key=lambda service: service["catch_all"])


def _used(numbers: Int64s, templates: pa.Array) -> pa.Array:
    """Parquet stores a dictionary whole, so it should hold each used template once."""
    encoded = pa.array(numbers).dictionary_encode()
    distinct, places = intern(templates.take(encoded.dictionary))
    return pa.DictionaryArray.from_arrays(places[encoded.indices.to_numpy()], distinct)
