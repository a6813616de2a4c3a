"""Finding terms among many, with no table to build first."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s, Int64s
from pipeline.core.arrays.groups import run_positions
from pipeline.core.arrays.strings import flags


def find_terms(
    known: pa.Array, known_hashes: Int64s, terms: pa.Array, hashes: Int64s
) -> tuple[Int64s, Int32s]:
    """Which of `terms` are known, and where. The known terms are in order of their hashes."""
    starts = np.searchsorted(known_hashes, hashes, "left")
    stops = np.searchsorted(known_hashes, hashes, "right")
    places = run_positions(starts.astype(np.int32), stops.astype(np.int32))[0]
    asked = np.repeat(np.arange(len(terms)), stops - starts)
    is_same = flags(pc.equal(known.take(places), terms.take(asked)))  # Two terms may share a hash.
    return asked[is_same], places[is_same]
