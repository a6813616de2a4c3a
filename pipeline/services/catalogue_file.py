"""The file of `--catalogue`: a YAML list of routes, which people edit and runs append to."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from pipeline.core.keys import digest
from pipeline.core.storage.local import Local
from pipeline.errors import BusyError, InputError, StorageError
from pipeline.services.routes.model import Rule
from pipeline.services.routes.templates import checked, tidy

_HEAD = (
    "# Routes and their names. Edit them freely: a run keeps what is here, and appends what is "
    "new.\n# `learnt` marks a template that a run wrote. Leave it out of entries of your own.\n"
)
_FIELDS = ("application", "template", "name")
_FORM = "Begin each route with `- application:`, with `template:` and `name:` on the lines below."


@dataclass(frozen=True)
class Edition:
    """The entries that a run left in the catalogue, and the key of the work that it did by them."""

    routes: int
    checksum: str
    key: str

    def is_start_of(self, entries: Sequence[Rule]) -> bool:
        """Whether nothing has happened to the file since, but that runs have added to it."""
        is_kept = digest(entries[: self.routes]) == self.checksum
        return is_kept and all(entry.is_exact for entry in entries[self.routes :])


@dataclass(frozen=True)
class CatalogueFile:
    path: Path

    def read(self) -> tuple[Rule, ...] | None:
        """None if there is no file."""
        data = self._contents()
        return None if data is None else _parse(data, self.path)[0]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Runs take turns. The lock is the folder's, since the file is replaced."""
        (folder := self.path.resolve().parent).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:  # Closing would not be enough, as workers have forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    def append(self, known: Sequence[Rule], new: Sequence[Rule]) -> tuple[Rule, ...]:
        """Gives all the entries. The file must still hold just the `known` ones."""
        old = self._contents()
        data = _HEAD.encode() if old is None else old
        entries, indent = _parse(data, self.path)
        if entries != tuple(known):
            raise BusyError(f"{self.path} was edited during the run. Run the job again.")
        if new:
            text = "\n" * (not data.endswith(b"\n")) + "".join(_written(e, indent) for e in new)
            data += text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()
            entries, _ = _parse(data, self.path)
        if data != old:
            self._replace(data)
        return entries

    def _contents(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return self.path.read_bytes()
        return None

    def _replace(self, data: bytes) -> None:
        target = self.path.resolve()
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise StorageError(f"{self.path} is read-only, and there are new routes. Allow writes.")
        draft = target.with_name(f".{target.name}.new")
        try:
            with Local(str(draft)).create() as file:
                if target.exists():
                    for owner in (-1, target.stat().st_gid), (target.stat().st_uid, -1):
                        with suppress(PermissionError):
                            os.chown(draft, *owner)
                    shutil.copymode(target, draft)
                file.write(data)
            Local(str(draft)).sync()
            draft.replace(target)
            Local(str(target.parent)).sync()
        finally:
            draft.unlink(missing_ok=True)


def _mark(application: str, template: str) -> str:
    return digest(application, template)[:6]


def _written(entry: Rule, indent: int) -> str:
    fields = {name: getattr(entry, name) for name in _FIELDS}
    fields["learnt"] = _mark(entry.application, entry.template)
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump([fields], Dumper=dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return "\n" + "".join(f"{' ' * indent}{line}\n" for line in text.split("\n")[:-1])


@lru_cache(maxsize=2)
def _parse(data: bytes, path: Path) -> tuple[tuple[Rule, ...], int]:
    """The entries, and their indent. Nodes keep `no` and `1.10` as the text that they are."""
    try:
        text = data.decode("utf-8-sig")
        root = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (UnicodeDecodeError, yaml.reader.ReaderError) as error:
        at = error.start if isinstance(error, UnicodeDecodeError) else error.position
        line = data.count(b"\n", 0, at) + 1
        raise InputError(f"{path}:{line}: not plain UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        is_unclosed = "scanning" in str(error.context) and "tab" not in str(error.problem)
        mark = error.context_mark if is_unclosed else error.problem_mark
        raise InputError(
            f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}. Line up the "
            "fields of each route, and put quotes round a text with a colon or a brace."
        ) from None
    if "..." in (lines := [line.partition(" #")[0].rstrip() for line in text.split("\n")]):
        raise InputError(f"{path}:{lines.index('...') + 1}: nothing can follow `...`. Delete it.")
    if root is None or root.value == "":
        return (), 0
    start = f"{path}:{root.start_mark.line + 1}"
    if not isinstance(root, yaml.SequenceNode):
        raise InputError(f"{start}: not a list of routes. {_FORM}")
    if root.flow_style:
        raise InputError(f"{start}: a run cannot add to a list in `[ ]`. Delete those. {_FORM}")
    return tuple(_entry(node, path) for node in root.value), root.start_mark.column


def _entry(node: Any, path: Path) -> Rule:
    def where(at: Any) -> str:
        return f"{path}:{at.start_mark.line + 1}"

    fields: dict[str, Any] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if fields.setdefault(str(key.value), value) is not value:
            raise InputError(f"{where(key)}: this route already has `{key.value}`. {_FORM}")
    for name in _FIELDS:
        if name not in fields or not tidy(str(fields[name].value)):
            raise InputError(f"{where(node)}: this route has no `{name}`. {_FORM}")
        if not isinstance(fields[name], yaml.ScalarNode):
            raise InputError(f"{where(fields[name])}: `{name}` is not text. Put quotes round it.")
    application, template, name = (fields[name].value for name in _FIELDS)
    is_learnt = "learnt" in fields and fields["learnt"].value == _mark(application, template)
    if not is_learnt:
        checked(template, at := where(fields["template"]))
        if template.startswith(("http://", "https://")):
            raise InputError(f"{at}: a template has no host. Move the host to `application`.")
    return Rule(template, tidy(name), application=application, is_exact=is_learnt)
