"""Response times as logged, in milliseconds. A unit is never guessed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Floats
from pipeline.core.arrays.strings import flags
from pipeline.services.logs import notes
from pipeline.services.logs.names import BARE, RIVALS, UNLABELLED, Name

MILLISECONDS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_WRITTEN = {"": np.nan, "h": 3.6e6, "m": 6e4, **MILLISECONDS}
_TIME = r"^\+?(?P<number>\d*\.?\d+(?:[eE][-+]?\d{1,2})?)(?P<unit>|h|m|s|ms|us|ns)$"
_DECIMAL_COMMA = r"^(\d+)(?:[. \pZ](\d{3}))?,(\d+ ?[a-zµμ]*)$", r"\1\2.\3"
# `1,250` is a decimal if it is in seconds, or if its source shows a comma to be one.
_SURE_COMMA = r"^0,\d|\d,(?:\d\d?|\d{4,})\b|\.\d{3},\d"
_DECIMAL_SECONDS = r"^(\d+),(\d+ ?s?)$", r"\1.\2"
_SPELLINGS = (
    (r"^(\d{1,3})[,'\pZ](\d{3})[,'\pZ](\d{3})", r"\1\2\3"),
    (r"^([1-9]\d{0,2})[,'\pZ](\d{3}(?:\.\d+)?(?: ?[mnuµμ]s)?)$", r"\1\2"),
    _DECIMAL_COMMA,
    ("-(?:, | : )|(?:, | : )-$", ""),  # a try that reached no server
    ("[µμ]", "u"),
    (" ([a-z])", r"\1"),
    (r"([hm])(\d)", r"\1 \2"),
)
# No request takes a year. Such a number is a clock time under a latency's name.
_A_YEAR = 3.2e10
# A stray line does not decide for a whole file.
_STRAY_SHARE = 0.05


class Habits(NamedTuple):
    """What a source's first lines show."""

    has_rivals: bool = False  # so a line with one number only lacks the others
    writes_fractions: bool = False  # so a whole number of seconds is one too
    has_decimal_comma: bool = False

    @classmethod
    def of(cls, texts: dict[Name, pa.Array]) -> "Habits":
        rivals, total = len(texts.get(RIVALS, ())), sum(map(len, texts.values()))
        fractions = others = 0
        for own in (own for name, own in texts.items() if name.unit == "s?"):
            fractions += (has_fraction := _has_fraction(own)).sum()
            others += 0 if has_fraction.all() else (_read(own.filter(~has_fraction))[0] > 0).sum()
        commas = (flags(pc.match_substring_regex(own, _SURE_COMMA)).any() for own in texts.values())
        return cls(rivals > _STRAY_SHARE * total, bool(fractions > others), any(commas))


def read_latencies(
    texts: pa.Array, name: Name, given: str | None, habits: Habits
) -> tuple[Floats, dict[str, Bools]]:
    """Each text's latency or NaN, and the texts that each note is about."""
    is_overridden = bool(given) and name.unit not in MILLISECONDS
    unit = given if is_overridden else name.unit.rstrip("?")
    commas = [_DECIMAL_COMMA] * habits.has_decimal_comma + [_DECIMAL_SECONDS] * (unit == "s")
    numbers, written = _read(texts, commas)
    is_open = np.isnan(written) & ~np.isnan(numbers)
    if name == RIVALS or (habits.has_rivals and name in UNLABELLED):
        return numbers * np.nan, {notes.RIVALS: ~np.isnan(numbers)}
    scales, noted = np.full(len(texts), MILLISECONDS.get(unit or "", np.nan)), {}
    if name.unit == "s?" and is_overridden and unit != "s":
        noted[notes.OVERRIDDEN] = is_open & _has_fraction(texts)
    elif name.unit == "s?" and not (is_overridden or habits.writes_fractions):
        scales[(numbers > 0) & ~_has_fraction(texts)] = np.nan
    found = np.where(is_open, numbers * scales, written)
    noted[notes.BARE if name == BARE else notes.NO_UNIT] = is_open & np.isnan(scales)
    return np.where(found > _A_YEAR, np.nan, found), noted


def _has_fraction(texts: pa.Array) -> Bools:
    return flags(pc.or_(pc.match_substring(texts, "."), pc.match_substring_regex(texts, ",|e-")))


def _read(texts: pa.Array, commas: Sequence[tuple[str, str]] = ()) -> tuple[Floats, Floats]:
    """Each text's number, and its milliseconds if it names a unit. Either may be NaN."""
    numbers, written = np.full((2, len(texts)), np.nan)
    is_plain = pc.ascii_is_decimal(pc.replace_substring(texts, ".", "", max_replacements=1))
    plain = flags(is_plain)
    numbers[plain] = texts.filter(is_plain).cast(pa.float64())
    if not plain.all():
        numbers[~plain], written[~plain] = _read_written(texts.filter(~plain), commas)
    return numbers, written


def _read_written(texts: pa.Array, commas: Sequence[tuple[str, str]]) -> tuple[Floats, Floats]:
    """Read `12 ms`, `0,25` and `1e-05`, and add up `1m2s`, or retries such as `0.1, 0.2`."""
    texts = pc.utf8_trim_whitespace(texts)
    for pattern, replacement in [*commas, *_SPELLINGS]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    stages = pc.split_pattern_regex(texts, ",? +(?:: )?")
    owners = pc.list_parent_indices(stages).to_numpy()
    times = pc.extract_regex(stages.flatten(), _TIME)
    numbers = pc.struct_field(times, "number").cast(pa.float64()).to_numpy(zero_copy_only=False)
    units = pc.index_in(pc.struct_field(times, "unit"), pa.array(_WRITTEN.keys()))
    scales = pa.array(_WRITTEN.values()).take(units).to_numpy(zero_copy_only=False)
    sums = (np.bincount(owners, each, len(texts)) for each in (numbers, numbers * scales))
    return next(sums).astype(np.float64), next(sums).astype(np.float64)
