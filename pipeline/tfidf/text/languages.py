"""Stop words and Snowball stemmers, by language."""

import re
import runpy
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
import stopwords

from pipeline.core.arrays.interner import Interner

_REMEMBERED_BYTES = 16 << 20
_STOP_LISTS = tomllib.loads(Path(__file__).with_name("stop_lists.toml").read_text("utf-8"))
_ALIASES = {"brazilian": "portuguese"}

STOP_WORD_LANGUAGES = sorted([*_STOP_LISTS, *_ALIASES])
STEM_LANGUAGES: list[str] = sorted(Stemmer.algorithms())
STEMMER_VERSION: str = Stemmer.version()


def stop_words_of(language: str) -> list[str]:
    language = _ALIASES.get(language, language)
    entry = _STOP_LISTS[language]
    # Some of a library's entries hold two words.
    words = " ".join([*_library_list(entry.get("source"), language), entry.get("add", "")])
    removed = " ".join(entry.get("remove", {}).values())
    return sorted(set(words.split()) - set(removed.split()))


def _library_list(source: str | None, language: str) -> list[str]:
    if source == "bm25s":
        # Importing the package would load Numba and SciPy, for a file of plain tuples.
        spec = find_spec("bm25s")
        assert spec and spec.origin, "bm25s is not installed"
        lists = runpy.run_path(str(Path(spec.origin).with_name("stopwords.py")))
        return list(lists[f"STOPWORDS_{language.upper()}"])
    return list(stopwords.get_stopwords(language)) if source else []


class StopWords:
    """Blanks the stop words in arrays of words. An elision, such as l', leaves the rest of one."""

    def __init__(self, words: pa.Array, elisions: bool) -> None:
        self._words = words
        elided = words.filter(pc.match_substring_regex(words, ".['’]$")).to_pylist()
        self._elisions = "|".join(re.escape(word[:-1]) for word in elided) if elisions else ""

    def __call__(self, words: pa.Array) -> pa.Array:
        if self._elisions:
            words = pc.replace_substring_regex(
                self._blank(words), f"^(?:(?:{self._elisions})['’])+", ""
            )
        return self._blank(words)

    def _blank(self, words: pa.Array) -> pa.Array:
        return pc.if_else(pc.is_in(words, self._words), "", words)


class Stems:
    """Stems arrays of words. It remembers some, since blocks share most of their words."""

    _stems: pa.Array

    def __init__(self, language: str) -> None:
        self._stemmer = Stemmer.Stemmer(language, 0)
        self._forget()

    def __call__(self, words: pa.Array) -> pa.Array:
        if self._words.nbytes > _REMEMBERED_BYTES:
            self._forget()
        numbers = self._words.add(words)
        new = self._words.strings(pa.binary())[len(self._stems) :]
        stems = self._stemmer.stemWords(new.to_numpy(zero_copy_only=False).tolist())
        self._stems = pa.concat_arrays([self._stems, pa.array(stems, pa.string())])
        return self._stems.take(numbers)

    def _forget(self) -> None:
        self._words = Interner()
        self._stems = pa.array([], pa.string())
