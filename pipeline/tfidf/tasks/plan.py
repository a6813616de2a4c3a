"""The settings that the TFIDF job's options stand for."""

import inspect
import re
import unicodedata
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from pipeline.core.keys import digest
from pipeline.core.storage.layout import REJECTS, REPORT, STATS
from pipeline.core.tasks.options import flag, given, read_text
from pipeline.core.tasks.plan import Plan
from pipeline.errors import UsageError
from pipeline.inputs.reading import Reading, names_in
from pipeline.inputs.selection import Selection
from pipeline.tfidf.documents.groups import grouping
from pipeline.tfidf.scoring.presets import PRESETS
from pipeline.tfidf.scoring.pruning import Pruning
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.tasks.options import CorpusOptions
from pipeline.tfidf.text.analyser import load_tokenizer
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.languages import STEMMER_VERSION, STOP_WORD_LANGUAGES, stop_words_of


class ScoringPlan(Plan):
    """What the four iterations need of any job."""

    weighting: Weighting
    pruning = Pruning()
    selection = Selection()
    skip_repeats = False

    @property
    def formulas(self) -> tuple[Weighting, Pruning]:
        return self.weighting, self.pruning


class CorpusPlan(ScoringPlan):
    job = "tfidf"
    names = (STATS, REPORT, REJECTS, "scores", "terms", "documents")
    sample = "corpus"

    def __init__(self, options: Any, paths: list[str] | None) -> None:
        super().__init__(options, paths)
        self.preset: str = options.preset or "classic"
        self.weighting = _weighting(options, self.preset)
        self.pruning = Pruning(
            options.min_documents or 1, **given(options, "max_share", "max_terms")
        )
        self.analysis = _analysis(options, self.preset)
        language = (options.stop_words or "").lower()
        self.stop_list = language if language in STOP_WORD_LANGUAGES else None
        self.reading = _reading(options)
        self.selection = self.reading.selection
        self.skip_repeats = self.reading.on_bad_record == "skip"

    @property
    def chosen(self) -> list[Any]:
        return [
            self.shown_input,
            self.preset,
            self.reading,
            self.analysis,
            self.weighting,
            self.pruning,
        ]

    @property
    def settings(self) -> dict[str, Any]:
        settings = {"corpus": self.shown_input, "preset": self.preset, "stop_list": self.stop_list}
        for each in (self.reading, self.analysis, self.weighting, self.pruning):
            settings |= asdict(each)
        return {name: value for name, value in settings.items() if (name, value) != ("unit", "")}

    def stands_for(self, name: str, stored: Any) -> bool:
        if name == "stop_words" and self.stop_list:  # Two lists for one language share much.
            return 3 * len({*self.analysis.stop_words} & {*(stored or ())}) > len(
                self.analysis.stop_words
            )
        return name in ("rule", "elisions")

    @property
    def word_rules(self) -> list[object]:
        """What decides the terms from outside this package."""
        stemmer = self.analysis.stem and STEMMER_VERSION
        return [unicodedata.unidata_version, stemmer, _tokenizer_version(self.analysis.tokenizer)]


def _reading(options: CorpusOptions) -> Reading:
    # The unit stays empty unless it was given, since its default depends on the files.
    named = (each.name for each in fields(Reading) if hasattr(CorpusOptions, each.name))
    reading = replace(Reading(unit=""), **given(options, *named))
    if reading.group_by and reading.id_column:
        raise UsageError("--group-by names each document by its group. Leave out --id-column.")
    texts = names_in(reading.text_column)
    if len({name.casefold() for name in texts}) < len(texts):
        raise UsageError("--text-column names a column twice, in two letter cases. Give one.")
    uncut = {name.casefold() for name, unit in grouping(reading) if not unit}
    for name in names_in(reading.keep_columns):
        if name.casefold() in ("doc", "tokens"):
            raise UsageError(
                f"documents/ has its own {name!r} column. Take it out of --keep-columns."
            )
        if reading.group_by and name.casefold() not in uncut:
            raise UsageError(
                f"the rows of a group may differ in {name!r}. Take it out of --keep-columns, or "
                "add it to --group-by."
            )
    return reading


def _weighting(options: CorpusOptions, preset: str) -> Weighting:
    formulas, constants = ("tf", "idf", "norm", "log_base"), ("bm25_k1", "bm25_b")
    used, refused = (constants, formulas) if preset == "bm25" else (formulas, constants)
    for name in given(options, *refused):
        raise UsageError(
            f"--preset {preset} does not take {flag(name)}. It takes {', '.join(map(flag, used))}."
        )
    return replace(PRESETS[preset].weighting, **given(options, *used))


def _analysis(options: CorpusOptions, preset: str) -> Analysis:
    for one, other in (("token_pattern", "tokenizer"), ("ngrams", "char_ngrams")):
        if len(given(options, one, other)) == 2:
            raise UsageError(f"{flag(one)} and {flag(other)} do not go together. Give one of them.")
    named = ("token_pattern", "tokenizer", "strip_accents", "stem", "ngrams", "char_ngrams")
    stop_words = _stop_words(options.stop_words) if options.stop_words else ()
    rule = (options.char_ngrams and PRESETS[preset].char_rule) or PRESETS[preset].rule
    elisions = any(word.endswith(("'", "’")) for word in stop_words)
    return Analysis(rule, stop_words=stop_words, elisions=elisions, **given(options, *named))


def _stop_words(name: str) -> tuple[str, ...]:
    if name.lower() in STOP_WORD_LANGUAGES:
        return tuple(stop_words_of(name.lower()))
    text = read_text("stop_words", name, f"a file, or one of {', '.join(STOP_WORD_LANGUAGES)}")
    words = re.findall(r'[^\s,;"]+', re.sub(r"(?m)^\s*#(\s.*)?$", "", text))
    return tuple(sorted(set(words)))


def _tokenizer_version(name: str | None) -> str | None:
    """An edit to the tokenizer's module changes the terms. In a notebook, it has no module file."""
    if name:
        tokenizer = load_tokenizer(name)
        with suppress(TypeError, OSError):
            module = inspect.getmodule(tokenizer) or tokenizer
            return digest(Path(inspect.getfile(module)).read_bytes())
        with suppress(TypeError, OSError):  # A built-in has no source.
            return digest(inspect.getsource(tokenizer))
    return None
