"""Options whose value may be another task.

Luigi passes a task on as text: to the scheduler, and when a `run` yields it. There such a value is
`task:MODULE FAMILY(NAME=VALUE, ...)`, with nothing in it that a shell expands between quotes.
"""

import datetime
import json
import re
from typing import Any
from urllib.parse import quote, unquote

import luigi
from luigi.target import FileSystemTarget
from luigi.task import flatten, flatten_output
from luigi.task_register import TaskClassException, load_task

from pipeline.core.storage.standard_input import DASH
from pipeline.core.tasks.options import Option, Path, flag
from pipeline.errors import UsageError

_TASK = re.compile(r"task:([\w.]+) ([\w.]+)\((.*)\)")
_PATH = Path("")


class Reference(Option[Any]):
    """A task."""

    def as_text(self, value: Any) -> str:
        if not isinstance(value, luigi.Task):
            return str(value)
        texts = value.to_str_params().items()
        params = (
            f"{name}={quote(text, '/:*{}+ ', errors='surrogateescape')}" for name, text in texts
        )
        return f"task:{value.task_module} {value.task_family}({', '.join(params)})"

    def normalize(self, value: Any) -> Any:
        return value

    def checked(self, name: str, value: Any, date: datetime.date | None) -> Any:
        return value


class Source(Reference):
    """A job's input: a path, `-`, a task that stands for its outputs, a target, or a list."""

    may_repeat = True

    def normalize(self, value: Any) -> Any:
        if isinstance(value, list | tuple | dict):
            return tuple(map(self.normalize, flatten(value)))
        if isinstance(value, luigi.Target):
            return _path_of(value) or value
        return value if value is None or isinstance(value, luigi.Task) else str(value)

    def parse(self, text: Any) -> Any:
        if isinstance(text, tuple):
            return tuple(map(self.parse, text))
        if isinstance(text, str) and text.startswith('["') and text.endswith('"]'):
            return tuple(map(self.parse, json.loads(text)))
        return task_from(text) if _TASK.fullmatch(str(text)) else super().parse(text)

    def serialize(self, value: Any) -> str:
        if isinstance(value, tuple):
            return json.dumps(list(map(self.serialize, value)))
        return self.as_text(value) if isinstance(value, luigi.Task) else _PATH.serialize(value)

    def in_full(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.in_full, value))
        return value if value == DASH else _PATH.in_full(value)

    def checked(self, name: str, value: Any, date: datetime.date | None) -> list[str] | None:
        """The paths that it stands for."""
        if value is None:
            return None
        paths = []
        for each in flatten(value):
            if not isinstance(each, luigi.Task | luigi.Target):
                paths.append(_PATH.checked(name, each, date) or "")
                continue
            targets = flatten_output(each) if isinstance(each, luigi.Task) else [each]
            if not (found := list(map(_path_of, targets))) or not all(found):
                raise UsageError(
                    f"{flag(name)} cannot be {each}: its outputs must be files or folders, on "
                    "local disk or HDFS. Give the path, and require the task from a subclass."
                )
            paths += found
        if not paths:
            raise UsageError(f"{flag(name)} is an empty list. Give it a value, or leave it out.")
        return paths


def tasks_in(value: object) -> list[Any]:
    return [each for each in flatten(value) if isinstance(each, luigi.Task)]


def task_from(text: str) -> Any:
    if not (found := _TASK.fullmatch(text)):
        raise UsageError(f"--job cannot be {text!r}. Copy it from the scheduler, or leave it out.")
    module, family, params = found.groups()
    pairs = (param.partition("=") for param in params.split(", ") if param)
    try:
        texts = {name: unquote(text, errors="surrogateescape") for name, _, text in pairs}
        return load_task(module, family, texts)
    except (ImportError, ValueError, TaskClassException) as error:
        raise UsageError(
            f"cannot load {family} from the module {module}: {error}. "
            "Put the module's folder on PYTHONPATH."
        ) from error


def _path_of(target: Any) -> str:
    """Empty for a target that is no file, or is on a file system that we cannot read."""
    path = str(getattr(target, "path", ""))
    if "://" in path or not isinstance(target, FileSystemTarget):
        return path
    if any(kind.__module__.startswith("luigi.contrib.hdfs") for kind in type(target).__mro__):
        return f"hdfs://{path}" if path.startswith("/") else ""
    return path if isinstance(target, luigi.LocalTarget) else ""
