"""One run's fixed view of its input and settings, which all of its tasks share."""

import os
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pipeline.core.engines import ENGINES, workspace_for
from pipeline.core.keys import digest
from pipeline.core.step import Engine
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.input_file import InputFile, readable
from pipeline.core.storage.layout import FORMAT
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.urls import locate
from pipeline.core.storage.workspace import whole_files
from pipeline.core.tasks.options import Options
from pipeline.inputs.listing import MissingInputError, list_files
from pipeline.tfidf.scoring.pruning import Pruning
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.steps.corpus_counts import CorpusCounts

# Raise this when a release would compute other intermediate files from the same input.
REVISION = 1

_BLOCK_BYTES = 32 << 20
_LARGEST_BLOCK = 128 << 20
_LARGEST_SPLIT = 1 << 30
# Past this many splits, they grow instead, to keep down the number of files.
_MOST_SPLITS = 1024


class Plan(ABC):
    job: ClassVar[str]
    input_option: ClassVar[str]
    sample: ClassVar[str]  # its name in data/

    weighting: Weighting
    pruning = Pruning()
    skip_repeats = False

    def __init__(self, options: Options) -> None:
        path = options.path(self.input_option)
        self.is_sample = path is None
        self.input = locate(path or _bundled(self.sample))
        self.shown_input = readable(self.input.url)
        self.out = OutputFolder(locate(options.path("out") or f"output/{self.job}"))
        self.is_dated = options.path("out") != options.text("out")
        self.engine = options.choice("engine", ENGINES) or "embedded"
        self.cores = options.number("cores", int, 1, 4096)
        work_dir = options.path("work_dir")
        self.work_dir = locate(work_dir) if work_dir else None
        self.workspace = workspace_for(self.engine, self.out, self.work_dir)
        self.block_bytes = options.size("block_size", _LARGEST_BLOCK) or _BLOCK_BYTES
        self._split_bytes = options.size("split_size", _LARGEST_SPLIT)
        self.force = options.truth("force")
        self.dry_run = options.truth("dry_run")
        self.quiet = options.truth("quiet")
        self.attempt = uuid.uuid4().hex[:8]
        self.started = time.monotonic()
        self.process = os.getpid()
        self.is_over = False
        self._claim: ExitStack | None = None

    @cached_property
    def present_files(self) -> list[InputFile]:
        """Listed once, so that every task works on the same input."""
        try:
            return list_files(self.input)
        except MissingInputError as error:
            self._missing = error
            return []

    @property
    def files(self) -> list[InputFile]:
        if not self.present_files:
            raise self._missing
        return self.present_files

    @cached_property
    def split_bytes(self) -> int:
        share = sum(file.size for file in self.files) // _MOST_SPLITS
        grown = min(1 << share.bit_length() >> 1, _LARGEST_SPLIT)  # by doubling, so seldom
        return self._split_bytes or max(self.block_bytes, grown)

    @cached_property
    def input_key(self) -> str:
        return digest(FORMAT, REVISION, [file.key for file in self.files])

    @property
    @abstractmethod
    def settings_key(self) -> str:
        """Covers all that the results depend on, apart from the input files."""

    @property
    @abstractmethod
    def counts_key(self) -> str:
        """Covers all that iteration 1 depends on."""

    @property
    def scores_key(self) -> str:
        return digest(self.counts_key, self.weighting, self.pruning)

    @cached_property
    def key(self) -> str:
        """Names the published run."""
        return digest(self.settings_key, self.input_key, self.scores_key)

    def before_counts(self) -> list[type]:
        """The tasks whose output iteration 1 reads."""
        return []

    @abstractmethod
    def count_terms(self, engine: Engine) -> CorpusCounts:
        """Run iteration 1 over this job's documents."""

    def earlier(self, iteration: str, kind: type) -> list[Any]:
        """The results of earlier runs of an iteration, for their unchanged files to be reused."""
        names = [] if self.force else self.workspace.manifests(iteration)
        loaded = (self.workspace.load(name, kind) for name in names)
        return [manifest.result for manifest in loaded if manifest]

    def reusable(self, iteration: str, kind: type, settings: str, pieces: str) -> list[Any]:
        """From earlier runs with these settings, those `pieces` whose files are still whole."""
        runs = [run for run in self.earlier(iteration, kind) if run.settings == settings]
        whole = set().union(*(whole_files(self.workspace.root, run.files) for run in runs))
        return [each for run in runs for each in getattr(run, pieces) if whole >= each.files.keys()]

    def is_like(self, other: "Plan") -> bool:
        return (self.settings_key, self.present_files) == (other.settings_key, other.present_files)

    def only_lost_input(self) -> bool:
        """Whether this is a finished night, from whose input files have only been removed."""
        if not self.is_dated:
            return False
        settings, keys = self._published_inputs()
        return settings == self.settings_key and keys >= {file.key for file in self.present_files}

    def describe_changes(self) -> str:
        keys = self._published_inputs()[1]
        new = [file for file in self.files if file.key not in keys]
        gone = {key.split(" ", 4)[4] for key in keys} - {file.name for file in self.files}
        return (
            f"Input files: {len(new):,} new or changed ({sum(f.size for f in new):,} bytes), "
            f"{len(self.files) - len(new):,} unchanged, {len(gone):,} deleted"
        )

    def _published_inputs(self) -> tuple[str, set[str]]:
        with suppress(FileNotFoundError, ValueError):
            if (stats := self.out.stats()) and self.out.holds(stats["run"]):
                recorded = self.out.of_run("inputs", stats["run"]).read_bytes()
                return decode(recorded, tuple[str, set[str]])
        return "", set()

    def record_inputs(self) -> None:
        inputs = self.settings_key, [file.key for file in self.files]
        self.out.of_run("inputs", self.key).write_bytes(encode(inputs))

    def claim(self) -> None:
        """Lock the output until `release`, so that no other run comes between two tasks."""
        if self._claim is None:
            with ExitStack() as stack:
                stack.enter_context(self.out.claim(self.job, self.is_sample))
                self.workspace.clear_scratch()
                self._claim = stack.pop_all()

    def release(self) -> None:
        self.is_over = True
        if claim := self._claim:
            self._claim = None
            with claim:
                self.workspace.clear_scratch()


def _bundled(name: str) -> Path:
    """data/ is inside the installed package, and beside it in a checkout."""
    package = Path(__file__).parents[2]
    return (
        package / "data" / name if (package / "data").is_dir() else package.parent / "data" / name
    )
