"""The layout of the search index.

A shard is a stretch of the corpus, short enough for its commonest term's list to fit in memory.
Its terms are spread over partitions by their hash. A partition is one Arrow file with a row for
each term, in order of hash: `hash`, `term`, `peak` (the highest score), and the lists `documents`
and `scores`. Documents are numbered from 0 within their shard.
"""

from dataclasses import dataclass

from pipeline.core.keys import code_key, digest
from pipeline.core.storage.location import Location
from pipeline.core.storage.seals import intact_files, of_right_size
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.stats import Stats
from pipeline.core.storage.workspace import Manifest, Workspace

INDEX_FORMAT = 1
FILES = "lists"


@dataclass(frozen=True)
class Shard:
    documents: int
    parts: list[int]  # of `scores/` and `documents/`
    first_partition: int
    partitions: int


@dataclass(frozen=True)
class IndexLayout:
    format: int
    shards: list[Shard]
    part_documents: list[int]


def home_of(snapshot: Snapshot) -> Location:
    return snapshot.folder.of_run("index", snapshot.stats["run"])


def partition_file(number: int) -> str:
    return f"{FILES}/partition-{number}.arrow"


def lengths_file(part: int) -> str:
    """Holds `length`: the Euclidean length of each document's scores, for cosines."""
    return f"{FILES}/lengths-{part}.arrow"


def manifest_name(stats: Stats) -> str:
    """An index of other files, in another format or by other code, is not found."""
    files, code = stats.get("checksums", stats["files"]), code_key(f"{__package__}.invert_scores")
    return f"index-{digest(INDEX_FORMAT, code, files)}.json"


def find_index(home: Location, stats: Stats, check: bool = False) -> Manifest[IndexLayout] | None:
    """None unless `home` holds a whole index of this run. A search checks only what it reads."""
    if manifest := Workspace(home).load(manifest_name(stats), IndexLayout):
        whole = (intact_files if check else of_right_size)(home, manifest.files)
        return manifest if len(whole) == len(manifest.files) else None
    return None
