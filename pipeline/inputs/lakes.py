"""Folders that are one table with a history, of whose files only some are current.

Delta's log is read here, by its published protocol. Its own library starts threads that would hang
our forked workers, and cannot use our connection to HDFS.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.input_file import InputFile, TableCell
from pipeline.core.storage.location import Location
from pipeline.errors import InputError
from pipeline.inputs.cells import LOOSE

# A table's current files by URL, each with all the table's columns and its partition's values.
Snapshot = dict[str, tuple[TableCell, ...]]

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
EXPORT = "Export its current rows as Parquet, and score those."
# By a path in the table's folder that shows it.
_SIGNS = {
    "Delta": r"_delta_log(?:/.*)?",
    "Hudi": r"\.hoodie(?:/.*|_partition_metadata.*)?",
    "Iceberg": r"metadata/[^/]*\.metadata\.json(?:\.gz)?",
}
_SIGN = re.compile(f"(?:.*/)?(?:{'|'.join(f'(?P<{k}>{sign})' for k, sign in _SIGNS.items())})")
_FOLDERS = {"_delta_log", ".hoodie", ".hoodie_partition_metadata", "metadata"}
_LOG_FILE = re.compile(r"(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10}))?\.parquet)")
# Arrow's names for the types of a partition's values.
_TYPES = {"long": "int64", "integer": "int32", "short": "int16", "byte": "int8", "boolean": "bool"}
_TYPES |= {"float": "float", "double": "double", "date": "date32"}
# These change nothing in how a file is read, or are checked where they are used.
_KNOWN_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("vacuumProtocolCheck", "variantType", "variantType-preview"),
}


def cells_of(file: InputFile) -> Sequence[TableCell]:
    """The columns that a file has by its place: its table's, or its folders' Hive keys."""
    pairs = (map(unquote, name.split("=", 1)) for name in file.name.split("/")[:-1] if "=" in name)
    values = {key: None if value == _HIVE_NULL else value for key, value in pairs}
    return file.table_cells or [(key, value, str(LOOSE)) for key, value in values.items()]


def lake_kind(path: str) -> str | None:
    return found.lastgroup if (found := _SIGN.fullmatch(path)) else None


def snapshot_of(folder: Location, names: Iterable[str]) -> Snapshot | None:
    """None for an ordinary folder. `names` are those of its entries."""
    for name in sorted(_FOLDERS.intersection(names), key=lambda name: name != "_delta_log"):
        inside = (f"{name}/{entry.name}" for entry in (folder / name).entries())
        kind = lake_kind(name) or next(filter(None, map(lake_kind, inside)), None)
        if kind == "Delta":
            return _replay(folder)
        if kind:
            raise InputError(f"{folder} is a table of Apache {kind}, with its old rows. {EXPORT}")
    return None


def snapshot_above(folder: Location) -> Snapshot | None:
    """Of the table that this folder is a partition of."""
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
        names = (name for name in _FOLDERS if (folder / name).exists())
        if (found := snapshot_of(folder, names)) is not None:
            return found
    return None


def _replay(table: Location) -> Snapshot:
    def refuse(problem: str, fix: str = EXPORT) -> NoReturn:
        raise InputError(f"{table} is a Delta table {problem}. {fix}")

    files: dict[tuple[str, str], Any] = {}
    latest: dict[str, Any] = {}
    try:
        for action in _actions(table / "_delta_log"):
            latest |= {kind: action[kind] for kind in ("protocol", "metaData") if action.get(kind)}
            if added := action.get("add"):
                files[_identity(added)] = dict(added["partitionValues"])
            if removed := action.get("remove"):
                files.pop(_identity(removed), None)
        features = set(latest["protocol"].get("readerFeatures") or ()) - _KNOWN_FEATURES
        settings = dict(latest["metaData"].get("configuration") or ())
        fields = json.loads(latest["metaData"]["schemaString"])["fields"]
        types = {field["name"]: _TYPES.get(str(field["type"]), "string") for field in fields}
    except (ValueError, LookupError, TypeError, AttributeError, pa.ArrowException) as error:
        refuse(f"whose log is incomplete, damaged or of a newer kind ({error})")
    if settings.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    if any(deletions for _, deletions in files):
        features.add("deletionVectors")
    if any("://" in path or path.startswith("/") for path, _ in files):
        features.add("files outside its folder")
    if features:
        refuse(f"with {', '.join(sorted(features))}, which cannot be read")
    current = {
        f"{table}/{path}": tuple((name, partition.get(name), kind) for name, kind in types.items())
        for (path, _), partition in files.items()
    }
    for url in (url for url in current if not type(table)(url).exists()):
        refuse(f"that has lost its file {url}", "Copy the table again.")
    return current


def _identity(action: dict[str, Any]) -> tuple[str, str]:
    deleted = action.get("deletionVector")
    where = f"{deleted['pathOrInlineDv']}@{deleted.get('offset')}" if deleted else ""
    return unquote(action["path"]), where


def _actions(log: Location) -> Iterator[dict[str, Any]]:
    """Those of the last whole checkpoint, and then of each commit after it."""
    found = [match for entry in log.entries() if (match := _LOG_FILE.fullmatch(entry.name))]
    checkpoints: dict[tuple[int, int], list[str]] = {}
    for match in (match for match in found if match[2]):
        checkpoints.setdefault((int(match[1]), int(match[3] or 1)), []).append(match[0])
    whole = ((at, names) for (at, parts), names in checkpoints.items() if len(names) == parts)
    start, names = max(whole, default=(-1, []))
    for name in names:
        with (log / name).open() as file:
            wanted = [
                "add.path",
                "add.partitionValues",
                "add.deletionVector",
                "protocol",
                "metaData",
            ]
            for batch in pq.ParquetFile(file).iter_batches(columns=wanted, use_threads=False):
                yield from batch.to_pylist()
    for version in range(start + 1, max(int(match[1]) for match in found) + 1):
        if not (commit := log / f"{version:020}.json").exists():
            raise ValueError(f"{commit.name} is missing")
        yield from map(json.loads, filter(None, commit.read_bytes().splitlines()))
