"""A run's use of its catalogue: what it starts from, what it adds, and when it must run again."""

import json
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from pipeline.core.keys import digest
from pipeline.core.storage.layout import PRIVATE, SERVICES
from pipeline.core.storage.local import Local
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.urls import locate
from pipeline.core.storage.workspace import Manifest, Workspace
from pipeline.core.tasks.options import refusal
from pipeline.core.tasks.plan import Plan
from pipeline.errors import StorageError
from pipeline.services.catalogue_file import CatalogueFile, Edition
from pipeline.services.logs.host_map import HostMap
from pipeline.services.routes.model import Rule
from pipeline.services.routes.templates import spelt_out, tidy
from pipeline.services.steps.learn_routes import Learnt, read_routes

# It is in the workspace from when routes are learnt until stats.json has it.
_EDITION = "catalogue.json"


class Catalogue:
    """`key` changes when a person changes an entry, and not when a run appends some."""

    def __init__(
        self, named: str, plan: Plan, earlier: OutputFolder, has_rules: bool, hosts: HostMap
    ) -> None:
        self._file = CatalogueFile(_checked_path(named, plan))
        self._plan, self._earlier, self._has_rules = plan, earlier, has_rules
        self._hosts = hosts
        entries, saved = self._file.read(), plan.workspace.load(_EDITION, Edition)
        published = (plan.out.stats() or {}).get("catalogue")
        self.edition: Edition | None = saved.result if saved else published and Edition(**published)
        if self.edition and entries is not None and self.edition.is_start_of(entries):
            self.key = self.edition.key
        else:
            self.key = digest(entries, self.edition)

    def applications(self) -> set[str]:
        entries = self._file.read()
        return {entry.application for entry in (self._seeds() if entries is None else entries)}

    def extend(self, workspace: Workspace, learn: Callable[[list[Rule]], Learnt]) -> Learnt:
        """Routes are appended before they are published, so no result has a label that it lacks."""
        with self._file.locked():
            known = self._file.read()
            seeds = self._seeds() if known is None else []
            learnt = learn([*(known or seeds)])
            routes = sorted(read_routes(workspace, list(learnt.files)).items())
            added = [e._replace(application=name) for name, own in routes for e in own.added]
            entries = self._file.append(known or (), seeds + added)
        workspace.save(_EDITION, Manifest({}, Edition(len(entries), digest(entries), self.key)))
        return learnt

    def _seeds(self) -> list[Rule]:
        stats = self._earlier.stats()
        if not stats or stats["job"] != self._plan.job or stats["sample"] > self._plan.is_sample:
            return []
        try:
            services = Snapshot.read(self._earlier.root, lambda run: json.load(run.open(SERVICES)))
        except StorageError:
            raise StorageError(
                f"the results in {self._earlier.root} are damaged, so they cannot start the "
                f"catalogue. Restore them, or make {self._file.path} as an empty file."
            ) from None
        seeds: dict[tuple[str, str], Rule] = {}  # Hosts that are now one have the same routes.
        for s in services:
            if not s["catch_all"] and not (s["declared"] and self._has_rules):
                template, name = spelt_out(s["template"], s["regex"]), s["application"]
                name = name if name in self._hosts.names else self._hosts.application(name)
                seeds.setdefault((name, template), Rule(template, tidy(s["name"]), (), name, True))
        return list(seeds.values())


def _checked_path(named: str, plan: Plan) -> Path:
    location = locate(named)
    if not isinstance(location, Local) or (location.exists() and not location.path.is_file()):
        raise refusal("catalogue", named, "a local YAML file, which is made if it is missing")
    path = location.path
    if any(path.is_relative_to((plan.out.root / name).url) for name in (PRIVATE, *plan.names)):
        raise refusal("catalogue", named, "a file that is not one of the results")
    if any(_is_among(path, logs.url) for logs in plan.named):
        raise refusal("catalogue", named, "a file that is not among those of --logs")
    return path


def _is_among(path: Path, logs: str) -> bool:
    depth = len(Path(logs).parts)
    pairs = zip(path.parts, Path(logs).parts, strict=False)
    return len(path.parts) >= depth and all(a == b or fnmatch(a, b) for a, b in pairs)
