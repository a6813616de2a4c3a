"""The analyser: texts in, tokens out. Slow work is done once for each distinct chunk or word."""

import pkgutil
import re
import threading
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.locks import own_lock
from pipeline.core.arrays.strings import offsets_of, unpack
from pipeline.errors import PipelineError, UsageError
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.characters import SPACE_RULES, sklearn_kind, unicode_kind
from pipeline.tfidf.text.chunks import number_chunks
from pipeline.tfidf.text.counts import Counts
from pipeline.tfidf.text.folding import fold, lower, strip_accents
from pipeline.tfidf.text.languages import Stems, StopWords
from pipeline.tfidf.text.ngrams import char_ngrams, word_ngrams
from pipeline.tfidf.text.patterns import REACH, find_across, ignores_spaces
from pipeline.tfidf.text.tokens import Tokens
from pipeline.tfidf.text.words import split_words

_CAPITAL_SIGMA = "Σ".encode()
_WORKER = threading.local()
_LISTS = pa.list_(pa.string())


class Analyser:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        stop_words = self._normalise(pa.array(analysis.stop_words, pa.string()))
        self._stop_words = StopWords(stop_words, analysis.elisions) if len(stop_words) else None
        self._stems = Stems(analysis.stem) if analysis.stem else None
        self._tokenizer = load_tokenizer(analysis.tokenizer) if analysis.tokenizer else None
        self._pattern = re.compile(analysis.token_pattern) if analysis.token_pattern else None
        self._matches_in_chunks = bool(self._pattern and ignores_spaces(self._pattern.pattern))

    def count(self, texts: pa.Array) -> Counts:
        """Count the terms of a few texts. A corpus goes through a `Tally`, a block at a time."""
        gathering = Gathering(self)
        gathering.add(texts)
        return self.count_words(gathering.words())

    def count_words(self, words: Tokens, context: int = 0, owners: Int32s | None = None) -> Counts:
        """Count the terms that the words make. None ends within the first `context` words."""
        if sizes := self.analysis.char_ngrams:
            words = words.substitute(char_ngrams(words.terms, sizes))
        return Counts.of(word_ngrams(words, self.analysis.ngrams, context), owners)

    def across(self, pieces: Iterable[pa.Array]) -> Iterable[pa.Array]:
        """One text's pieces, ready to `cut`: as lists of matches, if a match may span two."""
        if not self._pattern or self._matches_in_chunks:
            return pieces
        texts = (self._normalise(text)[0].as_py() for text in _with_plain_line_ends(pieces))
        return (pa.array([found], _LISTS) for found in find_across(self._pattern, texts))

    def cut(self, texts: pa.Array, chunks: Interner) -> tuple[Int32s, Int32s]:
        """The numbers of the texts' chunks, and each text's offset among them."""
        if texts.type == _LISTS:
            lists = texts
        elif self._tokenizer:
            with own_lock("tokenizer"):  # Few may be called from two threads at once.
                lists = pa.array(list(map(self._tokenize, texts.to_pylist())), _LISTS)
        elif self._pattern and not self._matches_in_chunks:
            lists = self._match(_plain_line_ends(texts))
        else:
            rule = self.analysis.rule
            # Whether a sigma lowers to its final form depends on the letters past a full stop.
            spaces_only = rule in SPACE_RULES or (rule == "sklearn" and _has_capital_sigma(texts))
            return number_chunks(texts, chunks, spaces_only or self._matches_in_chunks)
        return chunks.add(lists.flatten()), lists.offsets.to_numpy()

    def words_of(self, chunks: pa.Array) -> Tokens:
        """Each chunk's words, as they are counted."""
        words, spellings = self._split(chunks)
        if self._stop_words:
            spellings = self._stop_words(spellings)
        if self._stems:
            spellings = self._stems(spellings)
        return words.respell(spellings)

    def _split(self, chunks: pa.Array) -> tuple[Tokens, pa.Array]:
        """Each chunk's words, and how to spell each: as nothing, for one that does not count."""
        if self._matches_in_chunks:
            words = Tokens.from_lists(self._match(chunks))
            return words, words.terms
        if self._tokenizer or self._pattern:
            offsets = np.arange(len(chunks) + 1, dtype=np.int32)
            spellings = self._normalise(chunks) if self._tokenizer else chunks
            return Tokens(chunks, offsets[:-1], offsets), spellings
        if self.analysis.rule == "unicode":
            words = split_words(chunks, unicode_kind)
            return words, self._normalise(words.terms)
        if kind_of := SPACE_RULES.get(self.analysis.rule):
            words = split_words(self._normalise(chunks), kind_of)
            return words, words.terms
        words = split_words(self._normalise(chunks), sklearn_kind)
        return words, pc.if_else(pc.greater(pc.utf8_length(words.terms), 1), words.terms, "")

    def _normalise(self, strings: pa.Array) -> pa.Array:
        folded = fold(strings) if self.analysis.rule == "unicode" else lower(strings)
        return strip_accents(folded) if self.analysis.strip_accents else folded

    def _match(self, texts: pa.Array) -> pa.Array:
        assert self._pattern
        return pa.array(
            list(map(self._pattern.findall, self._normalise(texts).to_pylist())), _LISTS
        )

    def _tokenize(self, text: str) -> list[str]:
        assert self._tokenizer
        try:
            found = self._tokenizer(text)
            tokens = list(found)
            "".join(tokens)  # raises unless all are strings
            if isinstance(found, str):
                raise TypeError("it returned one string, not a list of them")
        except PipelineError:  # a signal
            raise
        except Exception as error:
            raise UsageError(
                f"--tokenizer {self.analysis.tokenizer} failed on {text[:60]!r}: {error!r}"
            ) from error
        return tokens


class Gathering:
    """Texts gathered for one block. Only their chunks' numbers are kept."""

    def __init__(self, analyser: Analyser) -> None:
        self._analyser = analyser
        self.chunks = Interner()
        self.size = 0
        self._numbers = [np.empty(0, np.int32)]
        self._lengths = [np.empty(0, np.int32)]

    def add(self, texts: pa.Array) -> None:
        numbers, offsets = self._analyser.cut(texts, self.chunks)
        self._numbers.append(numbers)
        self._lengths.append(np.diff(offsets))
        self.size += len(numbers)

    def words(self) -> Tokens:
        offsets = offsets_of(np.concatenate(self._lengths))
        chunks = Tokens(self.chunks.strings(), np.concatenate(self._numbers), offsets)
        self._numbers.clear()
        return chunks.substitute(self._analyser.words_of(chunks.terms))


def analyser_for(analysis: Analysis) -> Analyser:
    """One analyser for a worker, so that the stems it remembers outlast a split."""
    last: Analyser | None = getattr(_WORKER, "analyser", None)
    # In a notebook, a tokenizer's name may stand for another function by now.
    if last is None or last.analysis is not analysis:
        _WORKER.analyser = last = Analyser(analysis)
    return last


def load_tokenizer(path: str) -> Callable[[str], Iterable[str]]:
    try:
        tokenizer: Callable[[str], Iterable[str]] = pkgutil.resolve_name(path)
    except Exception as error:
        raise UsageError(
            f"cannot import --tokenizer {path}: {error}. "
            "Give module:function, from a module that is installed or on PYTHONPATH."
        ) from error
    return tokenizer


def _plain_line_ends(texts: pa.Array) -> pa.Array:
    """So that a pattern that takes white space finds the same, whatever ended the lines."""
    return pc.replace_substring(pc.ascii_rtrim(texts, "\r\n"), "\r\n", "\n")


def _with_plain_line_ends(pieces: Iterable[pa.Array]) -> Iterator[pa.Array]:
    """The same for one text in pieces, whose line ends wait until more text follows them."""
    ends = ""
    for piece in pieces:
        text = ends + piece[0].as_py()
        ends = text[len(text.rstrip("\r\n")) :][-REACH:]
        yield _plain_line_ends(pa.array([text], pa.string()))


def _has_capital_sigma(texts: pa.Array) -> bool:
    data = unpack(texts)[0]
    return bool(((data[:-1] == _CAPITAL_SIGMA[0]) & (data[1:] == _CAPITAL_SIGMA[1])).any())
