"""The options of the TFIDF job, and the settings that they stand for."""

import codecs
import hashlib
import inspect
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.core.tasks.options import Flag, Option, Options, flag
from pipeline.errors import UsageError
from pipeline.inputs.reading import FORMATS, Reading
from pipeline.tfidf.scoring.formulas import LOGS, NORMS
from pipeline.tfidf.scoring.presets import PRESETS
from pipeline.tfidf.scoring.pruning import Pruning
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.text.analyser import load_tokenizer
from pipeline.tfidf.text.analysis import LONGEST_CHAR_NGRAM, LONGEST_WORD_NGRAM, Analysis
from pipeline.tfidf.text.languages import STEM_LANGUAGES, STOP_WORD_LANGUAGES, stop_words_of

_FORMULAS = {
    "tf": ("binary", "raw", "relative", "log", "augmented"),
    "idf": ("unary", "plain", "smooth", "max", "probabilistic"),
    "norm": tuple(NORMS),
    "log_base": tuple(LOGS),
}


class CorpusOptions:
    corpus = Option("A file, folder or quoted glob, local or hdfs://; default: the sample")
    unit = Option("What a document is in plain text: line or file")
    format = Option(f"{', '.join(FORMATS)}; default: by each file's extension")
    encoding = Option("Default utf-8")
    text_column = Option("In a table; default text")
    id_column = Option("In a table; default id, if there is one")
    quotes = Flag("false reads the quotes in CSV and TSV as text")
    on_bad_record = Option("stop (default), or skip and list in rejects.jsonl")
    preset = Option(f"{', '.join(PRESETS)}; default classic")
    tf = Option(", ".join(_FORMULAS["tf"]))
    idf = Option(", ".join(_FORMULAS["idf"]))
    norm = Option(", ".join(_FORMULAS["norm"]))
    log_base = Option(", ".join(_FORMULAS["log_base"]))
    bm25_k1 = Option("Default 1.5")
    bm25_b = Option("Default 0.75")
    token_pattern = Option("A Python regex for a word, in place of the preset's rule")
    tokenizer = Option("module:function, from a text to its words")
    ngrams = Option("Word n-grams, such as 1-2")
    char_ngrams = Option("Character n-grams within words, such as 3-5")
    strip_accents = Flag("Read café as cafe")
    stop_words = Option("A language, such as english, or a file of words")
    stem = Option("A language, such as english")
    min_documents = Option("Drop terms that fewer documents have")
    max_share = Option("Drop terms that more than this share of the documents have, such as 0.9")
    max_terms = Option("Keep only this many terms: those with the highest counts")


def read_preset(options: Options) -> str:
    return options.choice("preset", PRESETS) or "classic"


def read_encoding(options: Options) -> str:
    try:
        encoding = codecs.lookup(options.text("encoding") or "utf-8").name.removesuffix("-sig")
        "".encode(encoding)
    except LookupError:
        raise options.refusal("encoding", "a name such as utf-8, cp1252 or utf-16") from None
    return encoding


def read_reading(options: Options) -> Reading:
    """Its unit is empty unless one was given, since the default depends on the files."""
    return Reading(
        unit=options.choice("unit", ("line", "file")) or "",
        format=options.choice("format", FORMATS),
        encoding=read_encoding(options),
        text_column=options.text("text_column"),
        id_column=options.text("id_column"),
        quotes=options.truth("quotes", default=True),
        on_bad_record=options.choice("on_bad_record", ("stop", "skip")) or "stop",
    )


def read_weighting(options: Options) -> Weighting:
    preset = read_preset(options)
    formulas = {name: options.choice(name, choices) for name, choices in _FORMULAS.items()}
    constants = {
        "bm25_k1": options.number("bm25_k1", float, 0.0, 1000),
        "bm25_b": options.number("bm25_b", float, 0.0, 1),
    }
    used, refused = (constants, formulas) if preset == "bm25" else (formulas, constants)
    for name, value in refused.items():
        if value is not None:
            raise UsageError(
                f"--preset {preset} does not take {flag(name)}. "
                f"It takes {', '.join(map(flag, used))}."
            )
    given: dict[str, Any] = {name: value for name, value in used.items() if value is not None}
    return replace(PRESETS[preset].weighting, **given)


def read_pruning(options: Options) -> Pruning:
    share = options.number("max_share", float, 0.0, 1)
    return Pruning(
        options.number("min_documents", int, 0, 1 << 62) or 1,
        1.0 if share is None else share,
        options.number("max_terms", int, 1, 1 << 62),
    )


def read_analysis(options: Options) -> Analysis:
    for one, other in (("token_pattern", "tokenizer"), ("ngrams", "char_ngrams")):
        if options.text(one) and options.text(other):
            raise UsageError(f"{flag(one)} and {flag(other)} do not go together. Give one of them.")
    return Analysis(
        rule=PRESETS[read_preset(options)].rule,
        token_pattern=_read_pattern(options),
        tokenizer=options.text("tokenizer"),
        strip_accents=options.truth("strip_accents"),
        stop_words=_read_stop_words(options),
        stem=options.choice("stem", STEM_LANGUAGES),
        ngrams=options.span("ngrams", LONGEST_WORD_NGRAM) or (1, 1),
        char_ngrams=options.span("char_ngrams", LONGEST_CHAR_NGRAM),
    )


def tokenizer_version(path: str | None) -> str | None:
    """An edit to the tokenizer's module changes the terms, so it must change the keys."""
    if path:
        tokenizer = load_tokenizer(path)
        with suppress(TypeError, OSError):  # A built-in has no source.
            source = inspect.getfile(inspect.getmodule(tokenizer) or tokenizer)
            return hashlib.sha256(Path(source).read_bytes()).hexdigest()
    return None


def _read_pattern(options: Options) -> str | None:
    pattern = options.text("token_pattern")
    try:
        if pattern and re.compile(pattern).groups > 1:
            raise re.error("it has more than one capturing group; write the others as (?:...)")
    except re.error as error:
        raise options.refusal("token_pattern", f"a Python regular expression ({error})") from None
    return pattern


def _read_stop_words(options: Options) -> tuple[str, ...]:
    if (name := options.path("stop_words")) is None:
        return ()
    if name.lower() in STOP_WORD_LANGUAGES:
        return tuple(sorted(stop_words_of(name.lower())))
    text = options.file_text("stop_words", f"a file, or one of {', '.join(STOP_WORD_LANGUAGES)}")
    words = re.findall(r'[^\s,;"]+', re.sub(r"(?m)^\s*#(\s.*)?$", "", text))
    return tuple(sorted(set(words)))
