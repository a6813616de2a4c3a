"""Response times as logged, in milliseconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Floats
from pipeline.core.arrays.strings import flags
from pipeline.services.logs.names import MILLISECONDS

_TIME = r"^(?P<number>\d*\.?\d+(?:[eE][-+]?\d{1,2})?)(?P<unit>|s|ms|us|ns)$"


def read_times(texts: pa.Array) -> tuple[Floats, Floats]:
    """Each text's number, and the milliseconds in the unit that it names. Either may be NaN."""
    numbers, scales = np.full((2, len(texts)), np.nan)
    is_plain = pc.ascii_is_decimal(pc.replace_substring(texts, ".", "", max_replacements=1))
    plain = flags(is_plain)
    numbers[plain] = texts.filter(is_plain).cast(pa.float64())
    if not plain.all():
        numbers[~plain], scales[~plain] = _read_written_times(texts.filter(pc.invert(is_plain)))
    return numbers, scales


def _read_written_times(texts: pa.Array) -> tuple[Floats, Floats]:
    """Read `12 ms`, `0,25` and `1e-05`, and add up stages or retries such as `0.1, 0.2`."""
    texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), "µ", "u")
    texts = pc.replace_substring_regex(texts, r"(\d),(\d{3}\.)", r"\1\2")
    texts = pc.replace_substring_regex(texts, r"^(\d+),(\d+ ?[a-z]*)$", r"\1.\2")
    stages = pc.split_pattern_regex(pc.replace_substring_regex(texts, " ([a-z])", r"\1"), "[ ,:]+")
    owners = pc.list_parent_indices(stages).to_numpy()
    times = pc.extract_regex(stages.flatten(), _TIME)
    numbers = pc.struct_field(times, "number").cast(pa.float64()).to_numpy(zero_copy_only=False)
    scales = np.full(len(texts), np.nan)
    units = pc.index_in(pc.struct_field(times, "unit"), pa.array(MILLISECONDS.keys()))
    scales[owners] = pa.array(MILLISECONDS.values()).take(units)
    return np.bincount(owners, numbers, len(texts)).astype(np.float64), scales
