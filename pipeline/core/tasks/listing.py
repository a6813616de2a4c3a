"""The list of input files that all the tasks of a run work on, in whatever process they run.

The first iteration makes it, once the tasks that the job requires are done.
"""

import json
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from posixpath import relpath
from typing import Any

from pipeline.core.keys import Settings, digest
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.file_list import RESULT, FileList, Input, LeftOut
from pipeline.core.storage.input_file import COMPRESSIONS, InputFile
from pipeline.core.storage.readers import EVERYONE, Readers
from pipeline.core.storage.seals import Files, checksum
from pipeline.core.storage.stats import Stats
from pipeline.core.storage.workspace import Manifest, Workspace
from pipeline.core.tasks.plan import Plan

_Copied = tuple[str, str, str]
_COMPRESSED = re.compile(rf"\.({'|'.join(COMPRESSIONS)})$", re.IGNORECASE)


@dataclass(frozen=True)
class Listed:
    key: str
    readers: Readers
    left_out: LeftOut
    files: int
    latest: int  # when the last of them changed


# Its stamp is that of the run.
Listing = Manifest[Listed]


def listing_name(plan: Plan) -> str:
    return f"listing-{digest(plan.shown_input)}.json"


def input_key(plan: Plan, found: Input) -> str:
    files = list(map(digest, _keys_in_batches(found.files)))
    # Another run's results come and go, and are no reason to run again.
    left_out = {why: count for why, count in found.left_out.reasons.items() if why != RESULT}
    return digest(plan.shown_input, found.readers, files, left_out, *plan.scope)


def save_listing(plan: Plan, found: Input) -> Listing:
    key, written = input_key(plan, found), Files()
    workspace = replace(plan.workspace, readers=found.readers)
    with workspace.create(f"inputs-{key}", written) as record:
        for number, keys in enumerate(_keys_in_batches(found.files)):
            record.writelines([b"," if number else b'["%s",[' % key.encode(), encode(keys)[1:-1]])
        record.write(b"]]")
    latest = max(map(_time_of, found.files))
    listed = Listed(key, found.readers, found.left_out, found.files.count, latest)
    listing = Manifest(written, listed, uuid.uuid4().hex)
    workspace.save(listing_name(plan), listing)
    return listing


def _keys_in_batches(files: FileList) -> Iterator[list[str]]:
    keys = (file.key for file in files)
    return iter(lambda: list(islice(keys, 4096)), [])


def keep_with_run(plan: Plan, listing: Listing, run: str) -> Stats:
    """Gives what stats.json says of the input."""
    [(name, seal)], listed = listing.files.items(), listing.result
    with (
        (plan.workspace.root / name).open() as record,
        plan.out.of_run("inputs", run).create(listed.readers) as copy,
    ):
        shutil.copyfileobj(record, copy)
    return {"files": listed.files, "latest": listed.latest, "checksum": seal.checksum}


def has_only_lost_input(plan: Plan, present: Iterable[InputFile]) -> bool:
    """Whether these settings made the results, from input that has since lost files and no more.

    It goes by stats.json, and so holds for the results of any release.
    """
    stats = plan.out.last_stats()
    if not (stats and stats["job"] == plan.job and _has_same_settings(plan, stats)):
        return False
    if not (keys := {file.key for file in present}):
        return True
    if (published := _published_keys(plan)) or "input" not in stats:
        return set(map(_as_copied, published)) > set(map(_as_copied, keys))
    # With the list lost or damaged, any file that is new or changed still shows by its time.
    is_older = max(map(_time_of, present)) <= stats["input"]["latest"]
    return bool(is_older and len(keys) < stats["input"]["files"])


def _has_same_settings(plan: Plan, stats: Stats) -> bool:
    stored, changed = stats.get("settings", {}), set[str]()
    changed.update(*(each.changed() for each in plan.chosen if isinstance(each, Settings)))
    is_in_place = (origin := origin_of(plan)) and origin.place == _place(plan)
    return all(
        stored[name] == value if name in stored else name not in changed
        for name, value in json.loads(encode(plan.settings)).items()
        if not (
            plan.stands_for(name, stored.get(name)) or (is_in_place and value == plan.shown_input)
        )
    )


def has_all_input(plan: Plan, present: FileList) -> bool:
    """Whether every file behind the results is known to be there, if only in a later version."""
    if not (stats := plan.out.last_stats()) or stats.get("sample"):
        return True
    if published := _published_keys(plan):
        before, now = set(map(_as_copied, published)), {_as_copied(file.key) for file in present}
        return _unmatched(before, now) <= _unmatched(now, before)  # which were only renamed
    if "input" not in stats:
        return False
    times = (min(file.version.modified, _time_of(file)) for file in present)
    return bool(sum(time <= stats["input"]["latest"] for time in times) >= stats["input"]["files"])


def _unmatched(files: set[_Copied], others: set[_Copied]) -> Counter[tuple[str, str]]:
    """The sizes and times of those that have no namesake, compressed or not."""
    names = {_COMPRESSED.sub("", name) for _, _, name in others}
    return Counter(file[:2] for file in files if _COMPRESSED.sub("", file[2]) not in names)


def _as_copied(key: str) -> _Copied:
    """What a file's key keeps through a chmod, or a move to another disk."""
    size, modified, _, _, name = key.split(" ", 4)
    return size, modified, name


def _time_of(file: InputFile) -> int:
    return file.version.changed or file.version.modified


@dataclass(frozen=True)
class Origin:
    """What stats.json does not say of a run. It shows nothing of the input."""

    day: str
    place: str
    upstream: list[str]


def keep_origin(plan: Plan, run: str, day: str, tasks: list[Any]) -> None:
    origin = Origin(day, _place(plan), [digest(task.task_id) for task in tasks])
    folder = Workspace(plan.out.of_run("", run), EVERYONE)
    folder.save("upstream", Manifest({}, origin))
    folder.clear_scratch()


def origin_of(plan: Plan) -> Origin | None:
    stats = plan.out.last_stats()
    found = stats and Workspace(plan.out.of_run("", stats["run"])).load("upstream", Origin)
    return found.result if found else None


def _place(plan: Plan) -> str:
    """The way from the results to the input, which a move of the whole project keeps."""
    return digest([relpath(f"/{source}", f"/{plan.out.root}") for source in plan.sources])


def was_required(plan: Plan, tasks: list[Any]) -> bool:
    """Whether these tasks had all run before the results were made, as far as is known."""
    origin = origin_of(plan)
    return origin is None or {digest(task.task_id) for task in tasks} <= set(origin.upstream)


def describe_changes(plan: Plan, files: FileList) -> str:
    keys = _published_keys(plan)
    new = FileList.of(file for file in files if file.key not in keys)
    gone = {key.split(" ", 4)[-1] for key in keys}.difference(file.name for file in files)
    return (
        f"Input files: {new.count:,} new or changed ({new.size:,} bytes), "
        f"{files.count - new.count:,} unchanged, {len(gone):,} deleted"
    )


def _published_keys(plan: Plan) -> set[str]:
    with suppress(FileNotFoundError, ValueError):
        if stats := plan.out.last_stats():
            record = plan.out.of_run("inputs", stats["run"]).read_bytes()
            if "input" not in stats or stats["input"]["checksum"] == checksum(record):
                return decode(record, tuple[str, set[str]])[1]
    return set()
