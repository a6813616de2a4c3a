"""The settings that decide what a term is."""

from dataclasses import dataclass
from typing import Literal

from pipeline.core.keys import Settings

# Stored results name their rule, so none may change. "spark" is what 0.1.0 called "spaces".
Rule = Literal["unicode", "sklearn", "spaces", "ascii_spaces", "spark"]

LONGEST_WORD_NGRAM = 8
LONGEST_CHAR_NGRAM = 16


@dataclass(frozen=True)
class Analysis(Settings):
    """Stored with the results, so that a query is analysed just as the corpus was."""

    rule: Rule = "unicode"
    token_pattern: str | None = None
    tokenizer: str | None = None
    strip_accents: bool = False
    stop_words: tuple[str, ...] = ()
    stem: str | None = None
    ngrams: tuple[int, int] = (1, 1)
    char_ngrams: tuple[int, int] | None = None
    # Whether a stop word that ends in an apostrophe is taken off the front of a longer word.
    elisions: bool = False
