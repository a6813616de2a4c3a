"""Options as Luigi parameters. Each is kept as typed, so a bad value gets one clear line."""

import datetime
import math
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import luigi
from luigi.cmdline_parser import CmdlineParser

from pipeline.core.storage.urls import locate
from pipeline.errors import InputError, UsageError

Number = TypeVar("Number", int, float)

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


class Option(luigi.Parameter):  # type: ignore[misc]
    """A string, or None where it was not given."""

    def __init__(self, description: str) -> None:
        super().__init__(default=None, description=description, positional=False)

    def normalize(self, value: object) -> str | None:
        if isinstance(value, tuple | list):
            return "-".join(map(str, value))
        return None if value is None else str(value)


class Flag(Option):
    """`--flag` alone means `--flag true`."""

    @classmethod
    def _parser_kwargs(cls, *names: Any) -> dict[str, Any]:
        return {**super()._parser_kwargs(*names), "nargs": "?", "const": "true"}


class Date(luigi.DateParameter):  # type: ignore[misc]
    """A date, as RangeDaily gives it. Text that is no date is kept, to be refused later."""

    def parse(self, text: str) -> datetime.date | str:
        try:
            return datetime.datetime.strptime(text.strip().replace("/", "-"), "%Y-%m-%d").date()
        except ValueError:
            return text

    def normalize(self, value: Any) -> Any:
        return self.parse(value) if isinstance(value, str) else super().normalize(value)

    def serialize(self, value: Any) -> str:
        return str(value)


class Options:
    """Reads a task's options, and refuses those that make no sense."""

    def __init__(self, task: Any) -> None:
        self._task = task
        if isinstance(task.date, str):
            raise self.refusal("date", "a date such as 2027-01-31")

    def text(self, name: str) -> str | None:
        value: str | None = getattr(self._task, name)
        # Luigi takes an empty value on the command line for no value at all.
        parser = CmdlineParser.get_instance()
        typed = vars(parser.known_args) if parser else {}
        if value is None and "" in (typed.get(name), typed.get(f"{self._task.task_family}_{name}")):
            value = ""
        if value is not None and not value.strip():
            raise UsageError(f"{flag(name)} is empty. Give it a value, or leave it out.")
        return value

    def path(self, name: str) -> str | None:
        """With any `{date}` filled in."""
        path = self.text(name)
        if path is None or "{date" not in path:
            return path
        if (date := self._task.date) is None:
            raise UsageError(f"{flag(name)} has {{date}} in it. Pass --date YYYY-MM-DD.")
        return re.sub(r"\{date(?::([^{}]*))?\}", lambda found: format(date, found[1] or ""), path)

    def file_text(self, name: str, wanted: str) -> str:
        """The contents of the small UTF-8 file that an option names."""
        path = self.path(name) or ""
        try:
            return locate(path).read_bytes().decode("utf-8-sig")
        except OSError:
            raise self.refusal(name, wanted) from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}:{line}: not UTF-8 text. Save it as UTF-8.") from None

    def choice(self, name: str, choices: Collection[str]) -> str | None:
        value = self.text(name)
        if value is None or (value := value.strip().lower()) in choices:
            return value
        raise self.refusal(name, f"one of {', '.join(choices)}")

    def truth(self, name: str, default: bool = False) -> bool:
        value = self.choice(name, _TRUTH)
        return default if value is None else _TRUTH[value]

    def number(
        self, name: str, kind: Callable[[str], Number], low: Number, high: float = math.inf
    ) -> Number | None:
        if (value := self.text(name)) is None:
            return None
        try:
            if math.isfinite(number := kind(value)) and low <= number <= high:
                return number
        except (ValueError, OverflowError):
            pass
        noun = "a whole number" if kind is int else "a number"
        raise self.refusal(
            name, f"{noun} from {low:g} {'up' if high == math.inf else f'to {high}'}"
        )

    def size(self, name: str, high: int) -> int | None:
        if (value := self.text(name)) is None:
            return None
        found = re.fullmatch(r"(\d{1,12}) ?([kmg]?)(?:i?b)?", value.strip().lower())
        if found and 0 < (size := int(found[1]) * _UNITS[found[2]]) <= high:
            return size
        raise self.refusal(name, f"a size such as 32M, up to {high >> 20}M")

    def span(self, name: str, high: int) -> tuple[int, int] | None:
        if (value := self.text(name)) is None:
            return None
        found = re.fullmatch(r"(\d{1,9})(?: ?[-,–] ?(\d{1,9}))?", value.strip())
        if found and 1 <= int(found[1]) <= int(found[2] or found[1]) <= high:
            return int(found[1]), int(found[2] or found[1])
        raise self.refusal(name, f"a length or a range such as 1-2, up to the limit of {high}")

    def refusal(self, name: str, wanted: str) -> UsageError:
        return UsageError(f"{flag(name)} cannot be {self.text(name)!r}. Give {wanted}.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
