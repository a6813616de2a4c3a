"""stats.json: what a published run says of itself, and the seal of each of its files."""

import json
import re
from typing import Any

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import FORMAT, RESULT_FILES, RESULT_FOLDERS, is_part
from pipeline.core.storage.location import Location
from pipeline.core.storage.seals import Files, Seal, checksum

Stats = dict[str, Any]
RUN = re.compile(r"[0-9a-f]{16}")

_HEAD_BYTES = 1 << 20


def encode_stats(stats: Stats, files: Files) -> bytes:
    sizes = {name: seal.size for name, seal in sorted(files.items())}
    checksums = {name: files[name].checksum for name in sizes}
    whole = json.loads(encode({"format": FORMAT, **stats, "files": sizes, "checksums": checksums}))
    return json.dumps(whole | {"checksum": _checksum_of(whole)}, indent=2).encode() + b"\n"


def read_stats(file: Location) -> Stats | None:
    """None if it is missing, damaged or not ours. No name in it leads out of its folder."""
    try:
        with file.open() as opened:  # A user's file of this name may be huge.
            data = opened.read(_HEAD_BYTES)
            stats: Stats = json.loads(data + opened.read() if b'"job": "' in data[:60] else data)
        is_ours = isinstance(stats["job"], str) and RUN.fullmatch(stats["run"])
        if is_ours and isinstance(stats["files"], dict) and stats["format"] != FORMAT:
            return stats
        is_sealed = stats.keys() & {"checksum", "checksums"}  # The first release's are not.
        is_intact = not is_sealed or stats["checksum"] == _checksum_of(stats)
        return stats if is_ours and is_intact and all(map(_is_result, seals_of(stats))) else None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def seals_of(stats: Stats) -> Files:
    checksums = stats.get("checksums", {})
    return {name: Seal(size, checksums.get(name, "")) for name, size in stats["files"].items()}


def top_names(stats: Stats) -> set[str]:
    """Those of the run's files and folders, other than stats.json."""
    return {name.partition("/")[0] for name in stats["files"]} & {*RESULT_FILES, *RESULT_FOLDERS}


def _checksum_of(stats: Stats) -> str:
    return checksum(json.dumps(stats | {"checksum": None}, sort_keys=True).encode())


def _is_result(name: str) -> bool:
    folder, _, part = name.partition("/")
    return name in RESULT_FILES or (folder in RESULT_FOLDERS and is_part(part))
