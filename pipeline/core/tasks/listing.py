"""The list of input files that all the tasks of a run work on, in whatever process they run.

The first iteration makes it, once the tasks that the job requires are done.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress

from pipeline.core.keys import Settings, digest
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Files, Manifest
from pipeline.core.tasks.plan import Plan

# Its result is a key for the files, and its stamp is that of the run.
Listing = Manifest[str]


def listing_name(plan: Plan) -> str:
    return f"listing-{digest(plan.shown_input)}.json"


def input_key(plan: Plan, files: list[InputFile]) -> str:
    return digest(plan.shown_input, [file.key for file in files])


def save_listing(plan: Plan, files: list[InputFile]) -> Listing:
    key, written = input_key(plan, files), Files()
    with plan.workspace.create(f"inputs-{key}", written) as record:
        record.write(encode((key, [file.key for file in files])))
    listing = Manifest(written, key, uuid.uuid4().hex)
    plan.workspace.save(listing_name(plan), listing)
    return listing


def keep_with_run(plan: Plan, listing: Listing, run: str) -> None:
    [name] = listing.files
    plan.out.of_run("inputs", run).write_bytes((plan.workspace.root / name).read_bytes())


def has_only_lost_input(plan: Plan, present: Sequence[InputFile]) -> bool:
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
    return agrees and (not present or _published_keys(plan) > {file.key for file in present})


def describe_changes(plan: Plan, files: list[InputFile]) -> str:
    keys = _published_keys(plan)
    new = [file for file in files if file.key not in keys]
    gone = {key.split(" ", 4)[4] for key in keys} - {file.name for file in files}
    return (
        f"Input files: {len(new):,} new or changed ({sum(f.size for f in new):,} bytes), "
        f"{len(files) - len(new):,} unchanged, {len(gone):,} deleted"
    )


def _published_keys(plan: Plan) -> set[str]:
    with suppress(FileNotFoundError, ValueError):
        if (stats := plan.out.stats()) and plan.out.holds(stats["run"]):
            record = plan.out.of_run("inputs", stats["run"]).read_bytes()
            return decode(record, tuple[str, set[str]])[1]
    return set()
