"""Iteration 4, map only: the scores, from n, N, m and D. It writes the result files."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Floats, Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.step import Engine, Step
from pipeline.core.storage.layout import part_name
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.cells import cast
from pipeline.tfidf.documents.places import Places
from pipeline.tfidf.scoring.formulas import Numbers
from pipeline.tfidf.scoring.highlights import (
    DOCUMENTS_SHOWN,
    KEYWORDS_SHOWN,
    Highlights,
    Keywords,
    best,
)
from pipeline.tfidf.scoring.pruning import Pruning, Sieve
from pipeline.tfidf.scoring.scorer import Scorer
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.cutoff import with_cutoff
from pipeline.tfidf.steps.document_frequencies import Frequencies, sums_file
from pipeline.tfidf.steps.document_lengths import Lengths, lengths_of
from pipeline.tfidf.steps.parts import Block, Source, kept_schema, read_blocks, whole_documents
from pipeline.tfidf.steps.score_files import DOCUMENTS_SCHEMA, scores_table, scores_writer
from pipeline.tfidf.text.counts import Counts


@dataclass(frozen=True)
class ToScore:
    """A mapper's work: some documents, or one partition of the vocabulary."""

    number: int
    sources: list[Source] = field(default_factory=list)
    documents_shown: int = 0
    vocabulary: str | None = None


@dataclass(frozen=True)
class Scored:
    files: Files
    highlights: Highlights
    terms: int = 0
    postings: int = 0
    number: int = 0

    def describe(self) -> str:
        return f"{self.postings:,} scores" + f" of {self.terms:,} terms" * bool(self.terms)


@dataclass(frozen=True)
class ScoredBlock:
    docs: pa.Array
    places: Places
    lengths: Int64s
    counts: Counts
    scores: Floats


@dataclass(frozen=True)
class Score(Step[ToScore, Scored]):
    key: str
    frequencies: str  # iteration 3's folder
    scorer: Scorer
    sieve: Sieve
    largest_m: int
    kept: bytes  # the schema of the further columns of `documents/`

    def map(self, item: ToScore) -> Iterator[Scored]:
        if item.vocabulary:
            yield self._write_terms(item.number, self.workspace.read_table(item.vocabulary))
        elif len(item.sources) == 1:
            yield self._write_scores(item, self._score_documents(item.sources))
        else:
            yield self._write_scores(item, self._score_long_document(item.sources))

    def size_of(self, item: ToScore) -> int:
        return sum(source.part.size for source in item.sources) or 1 << 20

    def _score_documents(self, sources: list[Source]) -> Iterator[ScoredBlock]:
        for block, counts, m in self._pruned(sources):
            lengths = block.counts.lengths()
            docs = block.names(sources[0].part.rows_before)
            yield ScoredBlock(
                docs, block.places, lengths, counts, self.scorer.score(counts, m, lengths)
            )

    def _score_long_document(self, sources: list[Source]) -> Iterator[ScoredBlock]:
        if sources[0].dropped:
            return
        lengths = lengths_of(self.workspace, sources)
        scored = self.scorer.score_fragments(
            lambda: (p[1:] for p in self._pruned(sources)), lengths[0]
        )
        for (block, counts, _), scores in zip(self._pruned(sources), scored, strict=True):
            docs = block.names(sources[0].part.rows_before)
            yield ScoredBlock(docs, block.places, lengths, counts, scores)

    def _pruned(self, sources: list[Source]) -> Iterator[tuple[Block, Counts, Numbers]]:
        """Each block, the counts of its terms that stay, and their m."""
        for source in sources:
            sums = None
            for block in read_blocks(self.workspace, source):
                terms = block.counts.terms
                m = counts = np.empty(0, np.int64)
                if len(terms):
                    if sums is None:
                        sums = self.workspace.read_table(sums_file(self.frequencies, source.number))
                    m, counts = (each.to_numpy() for each in sums[: len(terms)].columns)
                    sums = sums[len(terms) :]
                kept = self.sieve.keeps(terms, m, counts)
                yield block, block.counts.keep_terms(kept), m[kept]

    def _write_scores(self, item: ToScore, blocks: Iterator[ScoredBlock]) -> Scored:
        files: Files = {}
        documents, keywords = [], list[Keywords]()
        postings = 0
        kept = pa.ipc.read_schema(pa.py_buffer(self.kept))
        schema = pa.schema([*DOCUMENTS_SCHEMA, *kept])
        is_long = len(item.sources) > 1
        name = self._name("scores", item.number)
        with self.workspace.create(name, files) as file, scores_writer(file) as writer:
            for block in blocks:
                if len(block.scores):
                    writer.write_table(
                        scores_table(block.docs, block.counts, block.scores), len(block.scores)
                    )
                postings += len(block.scores)
                keywords += _keywords(block, item.documents_shown - len(keywords) * (not is_long))
                further = [cast(block.places.column(each.name), each.type) for each in kept]
                documents.append(
                    pa.record_batch([block.docs, block.lengths, *further], schema=schema)
                )
        if is_long:
            documents, keywords = documents[:1], _as_one(keywords)
        table = pa.Table.from_batches(documents, schema)
        files |= self.workspace.write_table(self._name("documents", item.number), table)
        return Scored(files, Highlights(keywords=keywords), postings=postings, number=item.number)

    def _write_terms(self, number: int, vocabulary: pa.Table) -> Scored:
        vocabulary = self.sieve.filter(vocabulary)
        terms, m = column(vocabulary, "term"), vocabulary["documents"].to_numpy()
        table = vocabulary.append_column("idf", pa.array(self.scorer.idf(m, self.largest_m)))
        highlights = Highlights.of_terms(terms, m, table["count"].to_numpy(), self.scorer.documents)
        return Scored(
            self.workspace.write_table(self._name("terms", number), table), highlights, len(table)
        )

    def _name(self, folder: str, number: int) -> str:
        return f"{scores_folder(self.key)}/{folder}/{part_name(self.key, number)}"


def scores_folder(key: str) -> str:
    return f"scores-{key}"


def _keywords(block: ScoredBlock, limit: int) -> Iterator[Keywords]:
    counts = block.counts
    for index, doc in enumerate(block.docs[: max(limit, 0)].to_pylist()):
        postings = slice(counts.offsets[index], counts.offsets[index + 1])
        scores, numbers = block.scores[postings], counts.numbers[postings]
        top = best(counts.terms, scores, KEYWORDS_SHOWN, numbers)
        terms = zip(counts.terms.take(numbers[top]).to_pylist(), scores[top].tolist(), strict=True)
        yield Keywords(doc, int(block.lengths[index]), list(terms))


def _as_one(fragments: list[Keywords]) -> list[Keywords]:
    terms = sorted((t for each in fragments for t in each.terms), key=lambda t: (-t[1], t[0]))
    return [Keywords(each.doc, each.tokens, terms[:KEYWORDS_SHOWN]) for each in fragments[:1]]


def score_corpus(
    engine: Engine,
    workspace: Workspace,
    key: str,
    with_terms: bool,
    weighting: Weighting,
    pruning: Pruning,
    counts: CorpusCounts,
    lengths: Lengths,
    frequencies: Frequencies,
) -> Scored:
    scorer = Scorer(weighting, lengths.documents, lengths.tokens)
    sieve = with_cutoff(
        engine, workspace, Sieve(pruning, lengths.documents), frequencies.vocabulary
    )
    kept = kept_schema(counts.parts).serialize().to_pybytes()
    step = Score(workspace, key, frequencies.folder, scorer, sieve, frequencies.largest_m, kept)
    items = []
    to_show = DOCUMENTS_SHOWN
    for number, sources in enumerate(whole_documents(counts.parts, lengths.dropped)):
        items.append(ToScore(number, sources, max(to_show, 0)))
        to_show -= sources[0].part.documents
    vocabulary = frequencies.vocabulary if with_terms else ()
    items += [ToScore(number, vocabulary=name) for number, name in enumerate(vocabulary)]
    receipts = sorted(engine.run(step, items), key=lambda receipt: receipt.number)
    return Scored(
        {name: seal for each in receipts for name, seal in each.files.items()},
        Highlights.merge([each.highlights for each in receipts]),
        sum(each.terms for each in receipts),
        sum(each.postings for each in receipts),
    )
