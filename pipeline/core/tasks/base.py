"""What all our tasks share: their names, their options, and one way to fail."""

import functools
import inspect
from collections.abc import Callable
from configparser import InterpolationError, InterpolationSyntaxError
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, Self, TypeVar, cast

import luigi
from luigi.parameter import ParameterVisibility
from luigi.task_register import Register

from pipeline.core.engines import ENGINES
from pipeline.core.tasks import command
from pipeline.core.tasks.builds import Memory, build_memory, once, one_call
from pipeline.core.tasks.options import Choice, Date, Flag, Number, Option, Path, Size
from pipeline.core.tasks.references import Reference, tasks_in
from pipeline.errors import PipelineError, UsageError, explained

Kind = TypeVar("Kind", bound="Task")

_PARAMS: Memory = {}


class Task(luigi.Task):  # type: ignore[misc]
    """No PipelineError leaves `complete`. It comes again in `run`, where Luigi passes it on."""

    date = Date("Fills {date} in the paths", positional=True)
    out = Path("The folder for the results")
    engine = Choice("{}; default embedded", ENGINES, significant=False)
    cores = Number("Workers of the embedded engine; default: all", 1, 4096, significant=False)
    work_dir = Path("A place for intermediate files; default: under --out")
    block_size = Size("How much text a worker counts at a time; default 32M", 128 << 20)
    split_size = Size("How much input a mapper gets; default: a block, up to 64 GiB", 1 << 30)
    force = Flag("Redo everything, even if nothing has changed", False)
    dry_run = Flag("Say what a run would do, and change nothing", False)
    quiet = Flag("Print only failures", False, significant=False)

    _visible_in_registry = False

    def __init_subclass__(cls, is_base: bool = False, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._visible_in_registry = vars(cls).get("_visible_in_registry", not is_base)
        for name in (
            name for name, value in vars(cls).items() if isinstance(value, luigi.Parameter)
        ):
            inherited = getattr(super(cls, cls), name, None)
            if inspect.isfunction(inherited) or name in ("plan", "workspace"):
                raise TypeError(f"{cls.__name__}.{name} hides a method of the job. Rename it.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.task_id: str = self.task_id + command.id_suffix()

    def options(self, but: type | tuple[()] = ()) -> Self:
        """The checked values, with dates filled in. A subclass may set any as a plain attribute."""
        date = Task.date.checked("date", self.date, None)
        values = {
            name: option.checked(name, getattr(self, name), date)
            for name, option in _options_of(cast(type, type(self))).items()
            if not isinstance(option, but)
        }
        return cast(Self, SimpleNamespace(**values))

    def is_done(self) -> bool:
        return bool(super().complete())

    def describe_work(self) -> str:
        """What a dry run prints."""
        raise NotImplementedError

    def describe_no_work(self) -> str:
        raise NotImplementedError

    def complete(self) -> bool:
        with suppress(PipelineError), explained(), one_call():
            build_memory().setdefault("named", self.task_id)  # before it asks any other
            is_done = self.is_done()
            return self._announce(is_done) if command.is_running() else is_done
        return False

    def _announce(self, is_done: bool) -> bool:
        """Our command says why it does nothing. To it, a dry run is complete once it has spoken."""
        asked = once(build_memory(), "asked", set[str])
        if self.task_id not in asked and self.dry_run and not is_done:
            self.say(self.describe_work())
        elif self.task_id not in asked and is_done and build_memory()["named"] == self.task_id:
            self.say(self.describe_no_work())
        asked.add(self.task_id)
        return is_done or bool(self.dry_run)

    def _requires(self) -> list[Any]:
        """Luigi's hook for what a task needs whatever a subclass makes of `requires`."""
        try:
            self.options(but=Reference)  # Another task may not know its outputs yet.
        except PipelineError:
            return []  # so that it fails at once
        return [] if self.dry_run else list(dict.fromkeys(super()._requires() + self.essentials()))

    def essentials(self) -> list[Any]:
        return []

    def say(self, text: str) -> None:
        if not self.quiet:
            command.say(text)

    def on_failure(self, exception: BaseException) -> str:
        is_clear = isinstance(exception, PipelineError)
        return str(exception if is_clear else super().on_failure(exception))

    @classmethod
    def get_task_namespace(cls) -> str:
        """One of ours gives way to a user's task of the same name, and becomes `pipeline.NAME`."""
        if not _is_ours(cls):
            return str(super().get_task_namespace() or "")
        namesakes = (kind for kind in Register._reg if kind.__name__ == cls.__name__)
        is_taken = any(not _is_ours(kind) and not kind.get_task_namespace() for kind in namesakes)
        return "pipeline" if is_taken else ""

    @property
    def task_module(self) -> str:
        """As the scheduler's "Command to re-run" gives it."""
        return "pipeline" if _is_ours(type(self)) else type(self).__module__

    @classmethod
    def get_params(cls) -> list[tuple[str, Any]]:
        """Luigi asks hundreds of times in a run. Only a user's class may gain parameters later."""
        find = super().get_params
        return list(once(_PARAMS, cls.__name__, find) if _is_ours(cls) else find())

    @classmethod
    def sections(cls) -> list[str]:
        """Those of luigi.cfg that give this task's defaults. The first to have an option wins."""
        return [cls.get_task_family()]

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
        """An option that is None was not given, as when a task hands its own options on."""
        sections, options = cls.sections(), {n: p for n, p in params if isinstance(p, Option)}
        for section in sections:
            _keep_percent_signs(section)
        given = {n: value for n, value in kwargs.items() if value is not None or n not in options}
        values = dict(super().get_param_values(params, args, given))
        has_option = luigi.configuration.get_config().has_option
        for nearer, section in pairwise(sections):
            options = {n: option for n, option in options.items() if not has_option(nearer, n)}
            for name in options.keys() - given.keys():
                if values[name] is options[name].default:
                    values[name] = options[name].task_value(section, name)
        return list(values.items())

    def to_str_params(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        """Only the options that were given, so that the scheduler shows readable names.

        Paths are given in full, unless a user's task may have others that go by the same folder.
        """
        config, params = luigi.configuration.get_config(), super().to_str_params(*args, **kwargs)
        is_alone = _is_ours(type(self)) and not tasks_in(list(self.param_kwargs.values()))
        for name, value in self.param_kwargs.items():
            if name not in params or not isinstance(option := getattr(type(self), name), Option):
                continue
            if value is None or (
                value is option.default
                and not any(config.has_option(s, name) for s in self.sections())
            ):
                del params[name]
            elif is_alone:
                params[name] = option.serialize(option.in_full(value))
        return dict(params)

    def _get_param_visibilities(self) -> dict[str, int]:
        """An option that names a task with a hidden parameter is hidden too."""
        shown: dict[str, int] = super()._get_param_visibilities()
        for name in shown:
            for task in tasks_in(self.param_kwargs[name]):
                if ParameterVisibility.HIDDEN in task._get_param_visibilities().values():
                    shown[name] = ParameterVisibility.HIDDEN.serialize()
        return shown

    def __hash__(self) -> int:
        return hash(self.task_id)

    def __repr__(self) -> str:
        params = self.to_str_params(only_significant=True).items()
        return f"{self.task_family}({', '.join(f'{name}={text}' for name, text in params)})"


def guarded(run: Callable[[Kind], None]) -> Callable[[Kind], None]:
    """For `run`: refuses bad options, does no work in a dry run, and explains system errors."""

    @functools.wraps(run)
    def guarded_run(task: Kind) -> None:
        with explained(), one_call():
            if task.options().dry_run:
                task.say(task.describe_work())
            else:
                run(task)

    return guarded_run


@functools.cache
def _options_of(kind: type) -> dict[str, Option[Any]]:
    members = (item for base in reversed(kind.__mro__) for item in vars(base).items())
    return {name: member for name, member in members if isinstance(member, Option)}


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("pipeline.")


def _keep_percent_signs(section: str) -> None:
    """Luigi would take `{date:%Y}` in luigi.cfg for a broken reference to another setting."""
    config = luigi.configuration.get_config()
    for name, text in config.items(section, raw=True) if config.has_section(section) else ():
        try:
            try:
                config.get(section, name, None)
            except InterpolationSyntaxError:
                config.set(section, name, text.replace("%", "%%"))
                config.get(section, name, None)
        except InterpolationError as error:
            raise UsageError(f"{name} under [{section}] in luigi.cfg: {error.message}") from None
