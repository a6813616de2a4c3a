"""TF-IDF as MapReduce textbooks give it: one record per word, in four iterations.

    python textbook.py -r hadoop hdfs:///corpus.txt --output-dir hdfs:///scores

Each line is a document. The score is the `classic` preset's, n/N * ln(D/m).
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.step import MRStep

WORD = re.compile(r"\w+")
Pairs = Iterator[tuple[Any, Any]]


class TextbookTFIDF(MRJob):
    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg("--documents", type=int, required=True, help="D, counted beforehand")

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper_init=self.start_split, mapper=self.words, reducer=self.term_counts),
            MRStep(reducer=self.document_lengths),
            MRStep(reducer=self.document_frequencies),
            MRStep(mapper=self.scores, jobconf={"mapreduce.job.reduces": 0}),
        ]

    def start_split(self) -> None:
        self.split = jobconf_from_env("mapreduce.task.partition")
        self.line_number = 0

    def words(self, _: None, line: str) -> Pairs:
        self.line_number += 1
        document = f"{self.split}:{self.line_number}"
        for word in WORD.findall(line.lower()):
            yield (word, document), 1

    def term_counts(self, key: list[str], ones: Iterator[int]) -> Pairs:
        term, document = key
        yield document, (term, sum(ones))

    def document_lengths(self, document: str, counts: Iterator[list[Any]]) -> Pairs:
        postings = list(counts)
        length = sum(count for _, count in postings)
        for term, count in postings:
            yield term, (document, count, length)

    def document_frequencies(self, term: str, occurrences: Iterator[list[Any]]) -> Pairs:
        postings = list(occurrences)
        for document, count, length in postings:
            yield (term, document), (count, length, len(postings))

    def scores(self, key: list[str], figures: list[int]) -> Pairs:
        count, length, frequency = figures
        yield key, count / length * math.log(self.options.documents / frequency)


if __name__ == "__main__":
    TextbookTFIDF.run()
