"""A choice of formulas, and the presets that name the usual choices."""

from dataclasses import dataclass

from pipeline.tfidf.text.analysis import Rule


@dataclass(frozen=True)
class Weighting:
    tf: str = "relative"
    idf: str = "plain"
    norm: str = "none"
    log_base: str = "e"
    bm25_k1: float = 1.5
    bm25_b: float = 0.75


@dataclass(frozen=True)
class Preset:
    weighting: Weighting
    rule: Rule = "unicode"


PRESETS = {
    "classic": Preset(Weighting("relative", "plain")),
    "corpus": Preset(Weighting("corpus", "plain")),
    "bm25": Preset(Weighting("bm25", "bm25")),
    "gensim": Preset(Weighting("raw", "plain", "l2", log_base="2")),
    "spark": Preset(Weighting("raw", "spark"), rule="spark"),
    "sklearn": Preset(Weighting("raw", "smooth", "l2"), rule="sklearn"),
}
