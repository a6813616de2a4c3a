"""The results of a Services run, and the routing of new URLs by them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError
from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.lines import REQUEST
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.tables import TableParser
from pipeline.services.logs.urls import DEFAULT_APPLICATION, normalise_hosts
from pipeline.services.results import nginx, openapi, otel, prometheus, tables
from pipeline.services.results.coverage import Coverage, coverage
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.rules import parse_rules
from pipeline.services.service import Service
from pipeline.services.traffic.incidents import Incident
from pipeline.tfidf.results.lines import delimited_lines, header_line


class ServiceResults:
    """`stats`, `services` and `incidents` are the JSON files. Without times, the last is None."""

    def __init__(
        self,
        snapshot: Snapshot,
        services: list[Service],
        incidents: list[Incident] | None = None,
    ) -> None:
        self._snapshot, self.stats = snapshot, snapshot.stats
        self.services, self.incidents = services, incidents
        self._routes: dict[str, list[int]] = defaultdict(list)
        for index, service in enumerate(services):
            if not service["catch_all"]:
                self._routes[service["application"]].append(index)

    def route(self, url: str, application: str | None = None) -> Service | None:
        """The service of a path or a full URL, or None if it fits no route."""
        return self.route_many([url], application)[0]

    def route_many(
        self, urls: Iterable[str], application: str | None = None
    ) -> list[Service | None]:
        encoded = pa.array([url.encode(errors="surrogateescape") for url in urls], pa.binary())
        indices = self.route_indices(encoded, application)
        return [None if index < 0 else self.services[index] for index in indices.tolist()]

    def route_indices(self, urls: pa.Array, application: str | None = None) -> Int64s:
        """The place in `services` of each URL's service, or -1."""
        parsed = TableParser("", pa.schema({"url": urls.type}), LogReading()).parse([urls])
        hosts = column(parsed.requests[0], "application")
        used, host_of = np.unique(hosts.indices.to_numpy(), return_inverse=True)
        chosen = self._known(application) if application else None
        names = [chosen or self._application_of(host) for host in hosts.dictionary.take(used)]
        applications = pa.array(names, pa.string()).take(host_of)
        paths = column(parsed.requests[0], "url").dictionary_decode()
        positions, _ = self._matcher.assign(applications, paths)

        # Each application's run of indices starts with the -1 that stands for no route.
        runs = [[-1, *self._routes.get(name, [])] for name in names]
        starts = np.cumsum([1, *map(len, runs)])
        indices = np.full(len(urls), -1)
        indices[parsed.fates == REQUEST] = np.concatenate([*runs, [-1]])[
            starts[host_of] + positions
        ]
        return indices

    def coverage(self, spec: str | os.PathLike[str], application: str | None = None) -> Coverage:
        """The shadow and dead endpoints, against an OpenAPI document or a file of templates."""
        try:
            rules = parse_rules(locate(spec).read_bytes().decode(), os.fspath(spec))
        except (OSError, UnicodeDecodeError):
            raise UsageError(
                f"cannot read {spec}. Name an OpenAPI document or a file of templates, in UTF-8."
            ) from None
        services, delimiters = self._services_of(application), self.stats["delimiters"]
        files = map(self._snapshot.open, self._snapshot.names("assignments"))
        rows = (each for file in files for each in pq.ParquetFile(file).iter_batches())
        chosen = {s["application"]: delimiters[s["application"]] for s in services}
        return coverage(services, rows, chosen, rules)

    def to_openapi(self, application: str | None = None) -> dict[str, Any]:
        """An OpenAPI 3 skeleton of the routes."""
        return openapi.document(self._exported(application), self._hosts)

    def to_nginx(self, application: str | None = None) -> str:
        """A `map` block that sets `$service` to the template of each request."""
        return nginx.map_blocks(self._exported(application), self._hosts)

    def to_otel(self, application: str | None = None) -> str:
        """YAML for the OpenTelemetry Collector, which sets `http.route` on server spans."""
        return otel.configuration(self._exported(application), self._hosts)

    def to_prometheus(self, application: str | None = None) -> str:
        """Gauges for each route and method, in Prometheus's text format."""
        return prometheus.metrics(self._services_of(application), self.stats.get("period"))

    def to_csv(
        self, file: BinaryIO, table: str = "services", application: str | None = None
    ) -> None:
        """Write a row for each of the `services`, of their `methods`, or of the `series`."""
        if table not in tables.COLUMNS:
            raise UsageError(f"Services has no table {table}. Give {', '.join(tables.COLUMNS)}.")
        if table != "series":
            parts: Iterable[pa.Table] = [tables.of_services(self._services_of(application), table)]
        elif self.stats.get("period"):
            parts = tables.of_series(self._snapshot, application and self._known(application))
        else:
            raise UsageError(
                "These results have no series. Run the job again, on a log with times."
            )
        file.writelines(header_line(tables.COLUMNS[table], ","))
        for rows in parts:
            file.writelines(delimited_lines(rows, ","))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(
            {name: [self.services[i]["regex"] for i in own] for name, own in self._routes.items()}
        )

    @cached_property
    def _hosts(self) -> HostMap:
        settings = self.stats["settings"]
        return HostMap(tuple(map(tuple, settings.get("hosts", ()))), settings["application"])

    def _application_of(self, host_scalar: pa.Scalar) -> str:
        host = self._hosts.application(host_scalar.as_py())
        known = self.stats["delimiters"]
        # The default application may have nothing but the requests of stray hosts.
        if host in (self._routes if host == DEFAULT_APPLICATION else known):
            return host
        if host == DEFAULT_APPLICATION:
            candidates: list[str] = list(self._routes or known)
            if len(candidates) > 1:
                raise UsageError(
                    f"A URL names no host, and these results have {len(known)} applications, such "
                    f"as {candidates[0]}. Give full URLs, or name one with --application."
                )
            return candidates[0]
        # A log that named no hosts could have been this host's.
        return DEFAULT_APPLICATION

    def _known(self, application: str) -> str:
        known = self.stats["delimiters"]
        host = normalise_hosts(pa.array([application]))[0].as_py()
        for name in (application, host, HostMap(self._hosts.patterns).application(host)):
            if name in known:
                return str(name)
        examples = ", ".join(list(known)[:10])
        raise UsageError(f"No application is named {application}. These results have {examples}.")

    def _services_of(self, application: str | None) -> list[Service]:
        name = application and self._known(application)
        return [service for service in self.services if not name or service["application"] == name]

    def _exported(self, application: str | None) -> list[Service]:
        return [service for service in self._services_of(application) if not service["catch_all"]]
