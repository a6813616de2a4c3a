"""Each route's figures over time."""

import numpy as np
import pyarrow as pa

from pipeline.services.traffic import outcomes
from pipeline.services.traffic.router import Router
from pipeline.services.traffic.tallies import Tallies, run_bounds
from pipeline.services.traffic.window import Buckets

# A bucket with no requests has no row. `method` is empty where the log has none.
SCHEMA = pa.schema(
    [
        ("application", pa.string()),
        ("template", pa.string()),
        ("method", pa.string()),
        ("start", pa.timestamp("ms", "UTC")),
        ("requests", pa.int64()),
        ("errors", pa.int64()),
        ("p50_ms", pa.float64()),
        ("p95_ms", pa.float64()),
        ("p99_ms", pa.float64()),
    ]
)

# Bin i of a histogram holds the latencies from edge i up to, and not including, edge i + 1.
BIN_EDGES_MS = np.append(0, np.outer(10.0 ** np.arange(-1, 6), [1, 1.5, 2, 3, 5, 7]).round(2))
# For finding incidents, each row also has its histogram: the bins that are not empty, in order.
WITH_HISTOGRAMS = pa.schema(
    [*SCHEMA, ("bins", pa.list_(pa.uint8())), ("bin_counts", pa.list_(pa.int64()))]
)

_BIN_BY_STEP = np.searchsorted(BIN_EDGES_MS, outcomes.MILLISECONDS_BY_STEP, "right") - 1
_NO_BIN = _BIN_BY_STEP[0] = len(BIN_EDGES_MS)


def measure(cells: Tallies, buckets: Buckets) -> pa.Table:
    """Rows that still have numbers for names. A cell is a route's bucket, and these are summed."""
    tallies = cells.by_method()
    bounds = run_bounds(tallies.owners)
    starts = bounds[:-1]
    cell, method = np.divmod(tallies.owners[starts], len(outcomes.METHODS))
    route, bucket = np.divmod(cell, buckets.count)
    errors = tallies.counts * outcomes.is_error(tallies.outcomes & outcomes.STATUS_BITS)
    latencies = [pa.array(each, mask=np.isnan(each)) for each in tallies.percentiles(bounds)]
    columns = [
        route,
        method,
        pa.array((buckets.origin + bucket * buckets.width) * 1000, SCHEMA.field("start").type),
        np.add.reduceat(tallies.counts, starts),
        np.add.reduceat(errors, starts),
        *latencies,
        *_histograms(tallies, starts),
    ]
    rows = pa.table(columns, ["route", *WITH_HISTOGRAMS.names[2:]])
    return rows if bucket.all() else rows.filter(bucket > 0)


def _histograms(tallies: Tallies, starts: np.ndarray) -> list[pa.Array]:
    bins = _BIN_BY_STEP[outcomes.steps_of(tallies.outcomes)]
    runs = run_bounds(tallies.owners * (_NO_BIN + 1) + bins)[:-1]
    is_timed = bins[runs] != _NO_BIN
    values = bins[runs].astype(np.uint8), np.add.reduceat(tallies.counts, runs)
    offsets = np.searchsorted(runs[is_timed], np.append(starts, len(bins))).astype(np.int32)
    return [pa.ListArray.from_arrays(offsets, each[is_timed]) for each in values]


def named(rows: pa.Table, router: Router) -> pa.Table:
    """What `measure` gave, in order and with its names."""
    routes, methods, starts = (rows[index].to_numpy() for index in range(3))
    order = np.lexsort((starts, methods, routes))
    names = [*router.names(routes[order]), pa.array(outcomes.METHODS).take(methods[order])]
    rest = rows.select(range(2, rows.num_columns)).take(order).columns
    return pa.table([*(each.cast(pa.string()) for each in names), *rest], schema=WITH_HISTOGRAMS)
