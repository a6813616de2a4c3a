"""Response times as logged, in milliseconds. A unit is never guessed."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Floats
from pipeline.core.arrays.strings import flags
from pipeline.services.logs.names import BARE, LONE, RIVALS, Name

MILLISECONDS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_WRITTEN = {"": np.nan, "h": 3.6e6, "m": 6e4, **MILLISECONDS}
_TIME = r"^\+?(?P<number>\d*\.?\d+(?:[eE][-+]?\d{1,2})?)(?P<unit>|h|m|s|ms|us|ns)$"
_SPELLINGS = (
    (r"^(\d+)(?:[. \pZ](\d{3}))?,(\d+ ?[a-zµμ]*)$", r"\1\2.\3"),
    (r"^(\d{1,3})[,'\pZ](\d{3}(?:\.\d+)? ?[a-zµμ]*)$", r"\1\2"),
    ("[µμ]", "u"),
    (" ([a-z])", r"\1"),
    (r"([hm])(\d)", r"\1 \2"),
)
# No request takes a year. Such a number is a clock time under a latency's name.
_A_YEAR = 3.2e10
# A stray line does not decide for a whole file.
_STRAY_SHARE = 0.05

# What a source's first lines show that some names mean in it.
Habits = dict[Name, Name]


def habits_of(texts: dict[Name, pa.Array]) -> Habits:
    """From the latencies in a file's first lines, by their names."""
    habits, counts = Habits(), Counter({name: len(own) for name, own in texts.items()})
    if counts[RIVALS] > _STRAY_SHARE * counts.total():  # so the other lines only lack some numbers
        habits |= {LONE: RIVALS, BARE: RIVALS}
    for name, own in texts.items():
        if name.unit == "s?" and name != LONE:  # Those who log seconds log fractions of them.
            has_fractions = pc.any(pc.match_substring_regex(own, r"[.,a-z]")).as_py()
            if not has_fractions and (_read(own)[0] > 0).any():
                habits[name] = name._replace(unit="")
    return habits


def read_latencies(texts: pa.Array, name: Name, given: str | None) -> tuple[Floats, Bools]:
    """Each text's latency or NaN, and whether it has a number that was left unread."""
    numbers, written = _read(texts)
    unit = name.unit if name.unit in MILLISECONDS else given or name.unit.rstrip("?")
    found = np.where(np.isnan(written), numbers * MILLISECONDS.get(unit, np.nan), written)
    found[:] = np.nan if name == RIVALS else found
    return np.where(found > _A_YEAR, np.nan, found), np.isnan(found) & ~np.isnan(numbers)


def _read(texts: pa.Array) -> tuple[Floats, Floats]:
    """Each text's number, and its milliseconds if it names a unit. Either may be NaN."""
    numbers, written = np.full((2, len(texts)), np.nan)
    is_plain = pc.ascii_is_decimal(pc.replace_substring(texts, ".", "", max_replacements=1))
    plain = flags(is_plain)
    numbers[plain] = texts.filter(is_plain).cast(pa.float64())
    if not plain.all():
        numbers[~plain], written[~plain] = _read_written(texts.filter(pc.invert(is_plain)))
    return numbers, written


def _read_written(texts: pa.Array) -> tuple[Floats, Floats]:
    """Read `12 ms`, `0,25` and `1e-05`, and add up `1m2s`, or retries such as `0.1, 0.2`."""
    texts = pc.utf8_trim_whitespace(texts)
    # In `1,250` the comma groups thousands, unless other numbers show it to be the decimal mark.
    is_decimal = pc.any(pc.match_substring_regex(texts, r"^0,\d|\d,(?:\d\d?|\d{4,})\b")).as_py()
    for pattern, replacement in _SPELLINGS[not is_decimal :]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    stages = pc.split_pattern_regex(texts, ",? +(?:: )?")
    owners = pc.list_parent_indices(stages).to_numpy()
    times = pc.extract_regex(stages.flatten(), _TIME)
    numbers = pc.struct_field(times, "number").cast(pa.float64()).to_numpy(zero_copy_only=False)
    units = pc.index_in(pc.struct_field(times, "unit"), pa.array(_WRITTEN.keys()))
    scales = pa.array(_WRITTEN.values()).take(units).to_numpy(zero_copy_only=False)
    sums = (np.bincount(owners, each, len(texts)) for each in (numbers, numbers * scales))
    return next(sums).astype(np.float64), next(sums).astype(np.float64)
