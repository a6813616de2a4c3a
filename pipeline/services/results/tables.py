"""The results as tables, for CSV."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.storage.snapshot import Snapshot
from pipeline.services.results.figures import by_method, errors_of
from pipeline.services.service import Service
from pipeline.services.traffic.series import SCHEMA

_FIGURES = ["requests", "errors", "error_rate", "client_error_rate", "p50_ms", "p95_ms", "p99_ms"]
_TRAITS = ["distinct_urls", "declared", "catch_all", "regex"]
COLUMNS = {
    "services": ["application", "template", "name", *_FIGURES, *_TRAITS],
    "methods": ["application", "template", "method", *_FIGURES],
    "series": SCHEMA.names,
}


def of_services(services: Sequence[Service], table: str) -> pa.Table:
    rows = [
        {**service, **own, "method": method or None, "errors": errors_of(own)}
        for service in services
        for method, own in (by_method(service).items() if table == "methods" else [("", service)])
    ]
    return pa.table({name: [row[name] for row in rows] for name in COLUMNS[table]})


def of_series(snapshot: Snapshot, application: str | None) -> Iterator[pa.Table]:
    for name in snapshot.names("series"):
        with snapshot.open(name) as file:
            for batch in pq.ParquetFile(file).iter_batches(columns=SCHEMA.names):
                rows = pa.table(batch)
                yield (
                    rows.filter(pc.equal(rows["application"], application)) if application else rows
                )
