"""Iteration 1's output, which all the later iterations read.

A block is some documents' counts, with its own dictionary. A part is a file of blocks. A long
document has parts to itself, each with one block that holds some of its terms: a fragment.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.core.arrays.strings import joined
from pipeline.core.storage.seals import Files, Seal
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.cells import common_type, type_of
from pipeline.tfidf.documents.places import Places
from pipeline.tfidf.text.counts import Counts

# About this many bytes of prose give one posting.
BYTES_A_POSTING = 12
_MOST_TERMS = 4 << 20
_KEPT = "kept "


@dataclass(frozen=True)
class Block:
    counts: Counts
    places: Places
    files: pa.Array  # the names that `places.files` numbers
    fragment: int | None = None  # which fragment this is of a long document, from 0

    def take(self, documents: NDArray[Any]) -> "Block":
        if len(documents) == len(self.places) and (np.diff(documents) == 1).all():
            return self
        return Block(self.counts.take_documents(documents), self.places[documents], self.files)

    def names(self, rows_before: int) -> pa.Array:
        """Each document's id, or else NAME:ROW, or else NAME."""
        places = self.places
        if places.ids.null_count == 0:
            return places.ids
        rows = pa.array(places.rows + rows_before, mask=places.rows == 0).cast(pa.string())
        names = pc.binary_join_element_wise(self.paths(), rows, ":", null_handling="skip")
        return pc.coalesce(places.ids, names)

    def paths(self) -> pa.Array:
        """Each document's file, or ARCHIVE/PATH."""
        files, members = self.files.take(self.places.files), self.places.members
        if members.null_count == len(members):
            return files
        return pc.binary_join_element_wise(files, members, "/", null_handling="skip")


@dataclass(frozen=True)
class Part:
    file: str
    seal: Seal
    documents: int
    terms: int  # summed over its blocks' dictionaries
    term_bytes: int
    name_bytes: int
    has_ids: bool
    fragment: int | None
    has_whole_files: bool
    kept: list[bytes]  # for each block that has further columns: their schema
    # In the input file's earlier spans.
    rows_before: int = 0
    lines_before: int = 0

    @property
    def size(self) -> int:
        return self.seal.size


@dataclass(frozen=True)
class Source:
    """A part, with its number in the corpus and the file of any documents to leave out of it."""

    number: int
    part: Part
    dropped: str | None = None


def name_bytes_of(places: Places, files: pa.Array) -> int:
    """About how long all these documents' names are. Ids and paths may be longer than texts."""
    ids = sum(each.nbytes for each in (places.members, *places.kept.values())) + len(
        joined(places.ids)[0]
    )
    paths = np.diff(joined(files)[1])[places.files].sum() if places.ids.null_count else 0
    return ids + int(paths)


def whole_documents(
    parts: Iterable[Part], dropped: dict[int, str] | None = None
) -> list[list[Source]]:
    """Each part alone, except that the parts of one long document stay together."""
    found: list[list[Source]] = []
    for number, part in enumerate(parts):
        if not part.fragment:
            found.append([])
        first = number - len(found[-1])
        found[-1].append(Source(number, part, (dropped or {}).get(first)))
    return found


def write_parts(
    workspace: Workspace, prefix: str, blocks: Iterable[Block], part_bytes: int
) -> Iterator[Part | None]:
    """Yields each part as it is finished, and None after each block, to show progress by."""
    source = (block for block in blocks if len(block.places))
    block = next(source, None)
    number = 0
    while block:
        name = f"{prefix}-{number}.arrow"
        fragment, schema = block.fragment, as_row(block).schema
        written: Files = {}
        documents = terms = term_bytes = name_bytes = 0
        has_ids = has_whole_files = False
        kept = []
        with workspace.create(name, written) as file, pa.ipc.new_file(file, schema) as writer:
            while block and (row := as_row(block)).schema == schema:
                writer.write(row)
                documents += len(block.places)
                terms += len(block.counts.terms)
                term_bytes += block.counts.terms.nbytes
                name_bytes += name_bytes_of(block.places, block.files)
                # An archive, too, may hold one name twice.
                has_ids |= min(block.places.ids.null_count, block.places.members.null_count) < len(
                    block.places
                )
                has_whole_files |= not block.places.rows.all()
                if types := {name: type_of(cells) for name, cells in block.places.kept.items()}:
                    kept.append(pa.schema(types).serialize().to_pybytes())
                block = row = None
                yield None
                block = next(source, None)
                is_long = fragment is not None or (block and block.fragment is not None)
                if is_long or max(file.tell(), name_bytes) > part_bytes or terms > _MOST_TERMS:
                    break
        sizes = documents, terms, term_bytes, name_bytes
        yield Part(name, written[name], *sizes, has_ids, fragment, has_whole_files, sorted({*kept}))
        number += 1


def read_blocks(workspace: Workspace, source: Source) -> Iterator[Block]:
    dropped = np.empty(0, np.int64)
    if source.dropped:
        dropped = workspace.read_table(source.dropped)["position"].to_numpy()
    for row in _rows(workspace, source.part):
        block = from_row(row, source.part.fragment)
        kept = np.flatnonzero(~np.isin(np.arange(len(block.places)), dropped))
        dropped = dropped - len(block.places)
        if len(kept):
            yield block.take(kept)


def read_dictionaries(
    workspace: Workspace, source: Source
) -> Iterator[tuple[pa.Array, NDArray[Any], NDArray[Any]]]:
    """Each block's terms, with their documents and counts. The postings are not read."""
    if source.dropped:
        blocks = (block.counts for block in read_blocks(workspace, source))
        return ((c.terms, c.term_documents, c.term_counts) for c in blocks)
    rows = map(_arrays, _rows(workspace, source.part, [0, 1, 2]))
    return ((row["terms"], row["term_documents"], row["term_counts"]) for row in rows)


def kept_schema(parts: Iterable[Part]) -> pa.Schema:
    """The further columns of `documents/`, each with a type that holds all of its cells."""
    types = defaultdict(list)
    for schema in dict.fromkeys(each for part in parts for each in part.kept):
        for column in pa.ipc.read_schema(pa.py_buffer(schema)):
            types[column.name].append(column.type)
    common = {name: common_type(own) for name, own in types.items()}
    return pa.schema({k: pa.string() if kind == pa.null() else kind for k, kind in common.items()})


def from_row(row: pa.RecordBatch, fragment: int | None = None) -> Block:
    arrays = _arrays(row)
    kept = {k.removeprefix(_KEPT): array for k, array in arrays.items() if k.startswith(_KEPT)}
    counts = Counts(*(arrays[field.name] for field in fields(Counts)))
    places = Places(*(arrays.get(field.name, kept) for field in fields(Places)))
    return Block(counts, places, arrays["file_names"], fragment)


def as_row(block: Block) -> pa.RecordBatch:
    """One row, in which each cell is a whole array."""
    arrays = vars(block.counts) | vars(block.places) | {"file_names": block.files}
    arrays |= {_KEPT + name: cells for name, cells in arrays.pop("kept").items()}
    if block.fragment is None:
        counts = block.counts.counts
        arrays["counts"] = counts.astype(np.uint16 if counts.max(initial=0) < 1 << 16 else np.int32)
    return pa.record_batch({k: pa.ListArray.from_arrays([0, len(a)], a) for k, a in arrays.items()})


def _rows(
    workspace: Workspace, part: Part, columns: Sequence[int] = ()
) -> Iterator[pa.RecordBatch]:
    with (workspace.root / part.file).open_arrow() as file:
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(columns) or None)
        reader = pa.ipc.open_file(file, options=options)
        yield from map(reader.get_batch, range(reader.num_record_batches))


def _arrays(row: pa.RecordBatch) -> dict[str, Any]:
    arrays = {name: row[name][0].values for name in row.schema.names}
    return {
        name: array.to_numpy()
        if pa.types.is_integer(array.type) and not name.startswith(_KEPT)
        else array
        for name, array in arrays.items()
    }
