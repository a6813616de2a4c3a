"""The plan of a TFIDF run."""

import unicodedata
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from pipeline.core.keys import digest
from pipeline.core.step import Engine
from pipeline.core.storage.layout import FORMAT
from pipeline.core.tasks.options import Options
from pipeline.core.tasks.plan import REVISION, Plan
from pipeline.errors import InputError, UsageError
from pipeline.inputs.reading import Reading, default_unit
from pipeline.tfidf.steps.corpus_counts import CorpusCounts, count_corpus
from pipeline.tfidf.steps.term_counts import CountTerms
from pipeline.tfidf.tasks import options as corpus_options
from pipeline.tfidf.text.languages import STEMMER_VERSION


class CorpusPlan(Plan):
    job = "tfidf"
    input_option = "corpus"
    sample = "corpus"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.preset = corpus_options.read_preset(options)
        self.weighting = corpus_options.read_weighting(options)
        self.pruning = corpus_options.read_pruning(options)
        self.analysis = corpus_options.read_analysis(options)
        self._reading = corpus_options.read_reading(options)
        self.skip_repeats = self._reading.on_bad_record == "skip"
        self._analysis_key = digest(
            self.analysis,
            corpus_options.tokenizer_version(self.analysis.tokenizer),
            self.analysis.stem and STEMMER_VERSION,
            unicodedata.unidata_version,
        )

    @cached_property
    def reading(self) -> Reading:
        given = self._reading
        if (given.text_column or given.id_column) and all(
            given.format_of(file) == "text" for file in self.files
        ):
            raise UsageError(
                f"{self.shown_input} would be read as plain text, which has no columns. "
                "Name its --format: csv, tsv, jsonl or parquet."
            )
        found = self.input.stat()
        unit = default_unit(self.files, names_one_file=bool(found and found.kind == "file"))
        return replace(given, unit=given.unit or unit)

    @property
    def settings(self) -> dict[str, Any]:
        chosen = (self.reading, self.analysis, self.weighting, self.pruning)
        settings = {name: value for each in chosen for name, value in asdict(each).items()}
        return {"corpus": self.shown_input, "preset": self.preset, **settings}

    @property
    def settings_key(self) -> str:
        chosen = self.preset, self._reading, self._analysis_key, self.weighting, self.pruning
        return digest(self.shown_input, chosen)

    @cached_property
    def _counting_key(self) -> str:
        sizes = self.block_bytes, self.split_bytes
        return digest(FORMAT, REVISION, self.reading, self._analysis_key, sizes)

    @property
    def counts_key(self) -> str:
        return digest(self._counting_key, self.input_key)

    def count_terms(self, engine: Engine) -> CorpusCounts:
        workspace = self.workspace
        earlier = self.reusable("counts", CorpusCounts, self._counting_key, "packs")
        step = CountTerms(
            workspace, self.reading, self.analysis, self.block_bytes, self.split_bytes
        )
        counts = count_corpus(engine, step, self._counting_key, self.files, earlier)
        if not counts.parts and (rejected := sum(counted.rejected for counted in counts.packs)):
            raise InputError(
                f"{self.input} has no good records: {rejected:,} were skipped. "
                "Run without --on-bad-record skip to see why."
            )
        if not counts.parts:
            raise InputError(f"{self.input} is empty: it has no documents. Name one that has text.")
        if not any(part.terms for part in counts.parts):
            raise InputError(
                f"{self.input} has no words: every document is empty. "
                "Check the text column, the token pattern and the stop words."
            )
        return counts


class CorpusTask(corpus_options.CorpusOptions):
    """Named on the command line, a task with this base takes all of TFIDF's options."""

    def make_plan(self, options: Options) -> Plan:
        return CorpusPlan(options)
