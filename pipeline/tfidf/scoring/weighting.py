"""A choice of formulas."""

from dataclasses import dataclass

from pipeline.core.keys import Settings


@dataclass(frozen=True)
class Weighting(Settings):
    tf: str = "relative"
    idf: str = "plain"
    norm: str = "none"
    log_base: str = "e"
    bm25_k1: float = 1.5
    bm25_b: float = 0.75
