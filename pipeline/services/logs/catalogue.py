"""From routes and the traffic that they took to the list of services."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, sum_by_key
from pipeline.core.arrays.interner import intern
from pipeline.services.logs import outcomes, traffic
from pipeline.services.logs.traffic import Tallies
from pipeline.services.routes.application import Routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Route
from pipeline.services.service import UNMATCHED, UNMATCHED_NAME, Parameter, Service

CATCH_ALL = Route(UNMATCHED, UNMATCHED_NAME, "^.*$")


class Catalogue:
    """Numbers the routes of all applications. Each one's catch-all comes just before its routes."""

    def __init__(self, routes: Mapping[str, Routes]) -> None:
        self._routes = dict(sorted(routes.items()))
        sizes = np.array([len(own) + 1 for own in self._routes.values()])
        self._catch_alls = np.cumsum(sizes) - sizes
        self._first = dict(zip(self._routes, self._catch_alls + 1, strict=True))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(
            {name: [route.regex for route in own.learnt] for name, own in self._routes.items()},
            {name: own.declared.regexes for name, own in self._routes.items()},
        )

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
        # Most numbers may be those of rules that an application never uses.
        encoded = pa.array(numbers).dictionary_encode()
        used, used_of = encoded.dictionary.to_numpy(), encoded.indices.to_numpy()
        templates, template_of = intern(self._templates(used))

        tallies = Tallies.of(rows)
        assignments = pa.table(
            {
                "application": pa.DictionaryArray.from_arrays(name_of, names),
                "url": rows["url"],
                "template": pa.DictionaryArray.from_arrays(template_of[used_of], templates),
                "requests": np.add.reduceat(tallies.counts, tallies.starts()),
            }
        )
        return assignments, _usage(used, tallies.regroup(used_of), np.bincount(used_of))

    def services(self, usage: pa.Table) -> Iterator[tuple[int, Service]]:
        """The routes in merged `usage`, with their numbers."""
        owners, codes, counts, urls = (each.to_numpy() for each in usage.columns)
        bounds = outcomes.run_bounds(owners)
        listed = lru_cache(maxsize=1)(lambda name: [*self._routes[name], CATCH_ALL])
        for (start, end), (application, place) in zip(
            pairwise(bounds), self._places(owners[bounds[:-1]]), strict=True
        ):
            route = listed(application)[place]
            service = Service(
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
            yield int(owners[start]), service

    def _places(self, numbers: Int64s) -> Iterator[tuple[str, int]]:
        """Each route's application, and its place there: -1 for the catch-all."""
        names = list(self._routes)
        owners = np.searchsorted(self._catch_alls, numbers, side="right") - 1
        places = numbers - self._catch_alls[owners] - 1
        return zip((names[owner] for owner in owners.tolist()), places.tolist(), strict=True)

    def _templates(self, numbers: Int64s) -> pa.Array:
        return pa.array(
            UNMATCHED if place < 0 else self._routes[application].template(place)
            for application, place in self._places(numbers)
        )


def merge_usage(usage: pa.Table) -> pa.Table:
    owners, codes, counts, urls = (each.to_numpy() for each in usage.columns)
    used, used_of = np.unique(owners, return_inverse=True)
    merged = Tallies(used_of, codes, counts).regroup(np.arange(len(used)))
    return _usage(used, merged, sum_by_key(used_of.astype(np.int32), urls, len(used)))


def _usage(numbers: Int64s, tallies: Tallies, urls_by_route: Int64s) -> pa.Table:
    """Tallies by route, from places in `numbers`. A route's first row has its number of URLs."""
    urls, starts = np.zeros(len(tallies.owners), np.int64), tallies.starts()
    urls[starts] = urls_by_route[tallies.owners[starts]]
    return pa.table({**tallies._replace(owners=numbers[tallies.owners])._asdict(), "urls": urls})
