"""The TFIDF report. It is drawn from bounded sketches, so it costs the same for any corpus."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.page import shell
from pipeline.tfidf.scoring.highlights import ZIPF_COUNTS, Highlights
from pipeline.tfidf.scoring.pruning import Pruning
from pipeline.tfidf.text.analysis import Analysis

_FEWEST_CLASSES = 7  # so that one or two bars do not fill the plot
_SUFFIXES = ("", "k", "M", "G", "T", "P")


class Zipf(NamedTuple):
    """Places on the plot run from 0 to 1 along each axis."""

    points: list[tuple[float, float]]
    ideal_end: tuple[float, float]  # of the line on which count times rank is constant
    rank_ticks: list[tuple[float, str]]
    count_ticks: list[tuple[float, str]]


class LengthClass(NamedTuple):
    label: str
    next_label: str
    least: int
    most: int
    documents: int


def render(stats: Mapping[str, Any], highlights: Highlights, histogram: Sequence[int]) -> bytes:
    """Entry k of `histogram` counts the documents whose length has k binary digits."""
    return shell.render(
        Path(__file__).with_name("report.html"),
        stats=stats,
        settings=_describe(stats["settings"]),
        highlights=highlights,
        zipf=_zipf(highlights),
        lengths=_length_classes(histogram),
    ).encode()


def _zipf(highlights: Highlights) -> Zipf:
    top = highlights.frequent[0].occurrences
    known = {(rank, term.occurrences) for rank, term in enumerate(highlights.frequent, 1)}
    measured = zip(highlights.zipf_ranks, ZIPF_COUNTS, strict=True)
    # Of the counts that give one rank, the highest is nearest to that term's own.
    known |= {each for each in dict(measured).items() if each[0] > len(highlights.frequent)}
    last = max(rank for rank, _ in known)
    width, height = math.log10(max(last, 10)), math.log10(max(top, 10))
    reach = math.log10(min(last, top))
    return Zipf(
        [(math.log10(rank) / width, math.log10(count) / height) for rank, count in sorted(known)],
        (reach / width, (math.log10(top) - reach) / height),
        _decades(width),
        _decades(height),
    )


def _decades(span: float) -> list[tuple[float, str]]:
    return [(power / span, _short(10**power, 1000)) for power in range(int(span) + 1)]


def _length_classes(histogram: Sequence[int]) -> list[LengthClass]:
    used = [digits for digits, documents in enumerate(histogram) if documents]
    margin = max(_FEWEST_CLASSES - (used[-1] - used[0]), 0) // 2
    return [
        LengthClass(
            _short(1 << k >> 1, 1024), _short(1 << k, 1024), 1 << k >> 1, (1 << k) - 1, histogram[k]
        )
        for k in range(max(used[0] - margin, 0), used[-1] + margin + 1)
    ]


def _short(number: int, thousand: int) -> str:
    power = sum(number >= thousand**step for step in range(1, len(_SUFFIXES)))
    return f"{number // thousand**power}{_SUFFIXES[power]}"


def _describe(settings: Mapping[str, Any]) -> list[str]:
    """The weighting, and whichever other options are in force."""
    is_bm25 = settings["preset"] == "bm25"
    formulas = ("bm25_k1", "bm25_b") if is_bm25 else ("tf", "idf", "norm", "log_base")
    chosen = {name: settings[name] for name in ("preset", *formulas)}
    for name, default in (asdict(Analysis()) | asdict(Pruning())).items():
        if (value := settings[name]) == default or name == "rule":
            continue
        if name == "stop_words":
            value = len(value)
        chosen[name] = "-".join(map(str, value)) if isinstance(value, tuple) else value
    return [f"{name.replace('_', ' ')}: {value}" for name, value in chosen.items()]
