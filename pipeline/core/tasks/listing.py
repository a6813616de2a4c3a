"""The list of input files that all the tasks of a run work on, in whatever process they run.

The first iteration makes it, once the tasks that the job requires are done.
"""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from pipeline.core.keys import Settings, digest
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.file_list import FileList, Input, LeftOut
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.readers import Readers
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Manifest
from pipeline.core.tasks.plan import Plan


@dataclass(frozen=True)
class Listed:
    key: str
    readers: Readers
    left_out: LeftOut


# Its stamp is that of the run.
Listing = Manifest[Listed]


def listing_name(plan: Plan) -> str:
    return f"listing-{digest(plan.shown_input)}.json"


def input_key(plan: Plan, found: Input) -> str:
    return digest(plan.shown_input, found.readers, list(map(digest, _keys_in_batches(found.files))))


def save_listing(plan: Plan, found: Input) -> Listing:
    key, written = input_key(plan, found), Files()
    workspace = replace(plan.workspace, readers=found.readers)
    with workspace.create(f"inputs-{key}", written) as record:
        for number, keys in enumerate(_keys_in_batches(found.files)):
            record.writelines([b"," if number else b'["%s",[' % key.encode(), encode(keys)[1:-1]])
        record.write(b"]]")
    listing = Manifest(written, Listed(key, found.readers, found.left_out), uuid.uuid4().hex)
    workspace.save(listing_name(plan), listing)
    return listing


def _keys_in_batches(files: FileList) -> Iterator[list[str]]:
    keys = (file.key for file in files)
    return iter(lambda: list(islice(keys, 4096)), [])


def keep_with_run(plan: Plan, listing: Listing, run: str) -> None:
    [name] = listing.files
    with (
        (plan.workspace.root / name).open() as record,
        plan.out.of_run("inputs", run).create(listing.result.readers) as copy,
    ):
        shutil.copyfileobj(record, copy)


def has_only_lost_input(plan: Plan, present: Iterable[InputFile]) -> bool:
    """Whether these settings made the results, from input that has since lost files and no more.

    It goes by stats.json, and so holds for the results of any release.
    """
    stats = plan.out.stats()
    if not (stats and stats["job"] == plan.job and plan.out.holds(stats["run"])):
        return False
    stored, changed = stats.get("settings", {}), set[str]()
    changed.update(*(each.changed() for each in plan.chosen if isinstance(each, Settings)))
    agrees = all(
        stored[name] == value if name in stored else name not in changed
        for name, value in json.loads(encode(plan.settings)).items()
    )
    keys = {file.key for file in present} if agrees else set()
    return agrees and (not keys or _published_keys(plan) > keys)


def keep_upstream(plan: Plan, run: str, task_ids: list[str]) -> None:
    plan.out.of_run("upstream", run).write_bytes(encode(list(map(digest, task_ids))))


def was_required(plan: Plan, task_ids: Iterable[str]) -> bool:
    """Whether these tasks had all run before the results were made, as far as is known."""
    with suppress(FileNotFoundError, ValueError):
        record = plan.out.of_run("upstream", (plan.out.stats() or {})["run"]).read_bytes()
        return decode(record, set[str]) >= set(map(digest, task_ids))
    return True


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
        if (stats := plan.out.stats()) and plan.out.holds(stats["run"]):
            record = plan.out.of_run("inputs", stats["run"]).read_bytes()
            return decode(record, tuple[str, set[str]])[1]
    return set()
