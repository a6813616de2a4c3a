"""Stop words and Snowball stemmers, by language."""

import pyarrow as pa
import Stemmer
import stopwords

from pipeline.core.arrays.interner import Interner

_REMEMBERED_BYTES = 16 << 20
# The library misspells one language.
_STOP_LISTS = {name.replace("ukranian", "ukrainian"): name for name in stopwords.languages()}

STOP_WORD_LANGUAGES = sorted(_STOP_LISTS)
STEM_LANGUAGES: list[str] = sorted(Stemmer.algorithms())
STEMMER_VERSION: str = Stemmer.version()


def stop_words_of(language: str) -> list[str]:
    return [word for word in stopwords.get_stopwords(_STOP_LISTS[language]) if word]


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
