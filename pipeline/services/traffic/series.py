"""Each route's figures over time."""

import numpy as np
import pyarrow as pa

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
