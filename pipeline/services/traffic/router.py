"""From routes and the traffic that they took to the list of services."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, reduce_runs, sum_by_key
from pipeline.core.arrays.interner import intern
from pipeline.services.routes.application import Routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Route
from pipeline.services.service import UNMATCHED, UNMATCHED_NAME, Parameter, Service
from pipeline.services.traffic.by_url import known_or_default, pair_up, without_strays
from pipeline.services.traffic.figures import describe
from pipeline.services.traffic.tallies import Tallies, run_bounds

CATCH_ALL = Route(UNMATCHED, UNMATCHED_NAME, "^.*$")


class Router:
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

    def route(self, hosts: pa.Array, urls: pa.Array) -> tuple[Int64s, pa.Array]:
        """The number of each URL's route, and the URL as it is reported.

        `hosts` is a dictionary array. One that is no application counts as the default one.
        """
        names = known_or_default(hosts.dictionary, self._routes)
        applications = pa.DictionaryArray.from_arrays(hosts.indices, names, safe=False)
        positions, reported = self._matcher.assign(applications, urls)
        # The dictionary may have names that no URL in the window does.
        firsts = np.array([self._first.get(name, 0) for name in names.to_pylist()])
        return firsts[hosts.indices.to_numpy()] + positions, reported

    def assign(self, traffic: pa.Table) -> tuple[pa.Table, Int64s]:
        """The assignments of some traffic, and the number of each one's route.

        It must hold every query of each of its paths, as some of them become one URL.
        """
        traffic = without_strays(traffic, self._routes)
        names, name_of = intern(column(traffic, "application"))
        applications = pa.DictionaryArray.from_arrays(name_of, names)
        counts = column(traffic, "counts")
        requests = reduce_runs(np.add, counts.values.to_numpy(), counts.offsets.to_numpy())
        numbers, urls = self.route(applications, column(traffic, "url"))
        if not urls.equals(column(traffic, "url")):
            applications, urls, places = pair_up(names, name_of, *intern(urls))
            requests = sum_by_key(places, requests, len(urls))
            numbers = numbers[np.unique(places, return_index=True)[1]]
        columns = {
            "application": applications,
            "url": urls,
            "template": self.names(numbers)[1],
            "requests": requests,
        }
        return pa.table(columns), numbers

    def names(self, numbers: Int64s) -> list[pa.Array]:
        """The applications and the templates of routes, as dictionary arrays."""
        encoded = pa.array(numbers).dictionary_encode()
        pairs = [
            (application, UNMATCHED if place < 0 else self._routes[application].template(place))
            for application, place in self._places(encoded.dictionary.to_numpy())
        ]
        texts = zip(*pairs, strict=True)
        return [pa.array(each).dictionary_encode().take(encoded.indices) for each in texts]

    def services(self, tallies: Tallies) -> Iterator[tuple[int, Service]]:
        """The routes that own summed tallies, with their numbers. Their URLs are yet to count."""
        listed = lru_cache(maxsize=1)(lambda name: [*self._routes[name], CATCH_ALL])
        places = self._places(tallies.owners[run_bounds(tallies.owners)[:-1]])
        for (number, figures), (application, place) in zip(describe(tallies), places, strict=True):
            route = listed(application)[place]
            service = Service(
                application=application,
                template=route.template,
                name=route.name,
                regex=route.regex,
                distinct_urls=0,
                **figures,
                parameters=[
                    Parameter(name=p.name, kind=p.kind, reason=p.reason) for p in route.parameters
                ],
                declared=route.declared,
                catch_all=route is CATCH_ALL,
                undeclared_methods=[m for m in figures["methods"] if not route.allows(m)],
            )
            yield number, service

    def _places(self, numbers: Int64s) -> Iterator[tuple[str, int]]:
        """Each route's application, and its place there: -1 for the catch-all."""
        names = list(self._routes)
        owners = np.searchsorted(self._catch_alls, numbers, side="right") - 1
        places = numbers - self._catch_alls[owners] - 1
        return zip((names[owner] for owner in owners.tolist()), places.tolist(), strict=True)
