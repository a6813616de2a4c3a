"""Finding where `--max-terms` cuts the vocabulary, away from the submitting machine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline.core.step import Engine, Step
from pipeline.core.storage.workspace import Workspace
from pipeline.tfidf.scoring.pruning import Cutoff, Sieve, find_cutoff


@dataclass(frozen=True)
class FindCutoff(Step[list[str], Cutoff]):
    sieve: Sieve
    max_terms: int

    def map(self, vocabulary: list[str]) -> Iterator[Cutoff]:
        read = self.workspace.read_table
        cutoff = find_cutoff(lambda: map(self.sieve.filter, map(read, vocabulary)), self.max_terms)
        if cutoff:
            yield cutoff


def with_cutoff(engine: Engine, workspace: Workspace, sieve: Sieve, vocabulary: list[str]) -> Sieve:
    if sieve.pruning.max_terms is None:
        return sieve
    found = engine.run(FindCutoff(workspace, sieve, sieve.pruning.max_terms), [vocabulary])
    return replace(sieve, cutoff=found[0] if found else None)
