"""The usual choices of formulas and word rule, by name."""

from dataclasses import dataclass

from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.text.analysis import Rule


@dataclass(frozen=True)
class Preset:
    weighting: Weighting
    rule: Rule = "unicode"
    # The rule for character n-grams, where it is another.
    char_rule: Rule | None = None


PRESETS = {
    "classic": Preset(Weighting("relative", "plain")),
    "corpus": Preset(Weighting("corpus", "plain")),
    "bm25": Preset(Weighting("bm25", "bm25")),
    "gensim": Preset(Weighting("raw", "plain", "l2", log_base="2")),
    "spark": Preset(Weighting("raw", "spark"), rule="ascii_spaces"),
    "sklearn": Preset(Weighting("raw", "smooth", "l2"), rule="sklearn", char_rule="spaces"),
}
