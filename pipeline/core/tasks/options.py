"""Options as typed Luigi parameters."""

import codecs
import datetime
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

import luigi

from pipeline.core.arguments import Gather, Once
from pipeline.core.storage.urls import locate
from pipeline.errors import InputError, UsageError

Value = TypeVar("Value")
Numeric = TypeVar("Numeric", int, float)

# Luigi passes tasks on as text, so None needs a spelling.
_NOT_GIVEN = "(default)"
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


class Option(luigi.Parameter, Generic[Value]):  # type: ignore[misc]
    """None unless it is given. A bad value is kept as text, for the task to refuse in one line."""

    may_repeat = False  # on a command line

    def __init__(self, description: str, default: Value | None = None, **keywords: Any) -> None:
        keywords.setdefault("positional", False)
        super().__init__(default=default, description=description, **keywords)
        self.default = default

    if TYPE_CHECKING:

        @overload
        def __get__(self, task: None, kind: type) -> Self: ...
        @overload
        def __get__(self, task: object, kind: type) -> Value | None: ...
        def __get__(self, task: object, kind: type) -> object: ...

    def convert(self, text: str) -> Value:
        """Raises a ValueError that says what to give instead."""
        raise NotImplementedError

    def checked(self, name: str, value: object, date: datetime.date | None) -> Value | None:
        if value is None:
            return None
        if not (text := self.as_text(value)).strip():
            raise UsageError(f"{flag(name)} is empty. Give it a value, or leave it out.")
        try:
            return self.convert(text)
        except ValueError as wanted:
            raise refusal(name, text, str(wanted)) from None

    def as_text(self, value: object) -> str:
        return str(value)

    def parse(self, text: object) -> object:
        return None if text == _NOT_GIVEN else text

    def normalize(self, value: object) -> object:
        try:
            is_none = value is None or (self.may_repeat and value in ([], ()))
            return None if is_none else self.convert(self.as_text(value))
        except ValueError:
            return self.as_text(value)

    def serialize(self, value: object) -> str:
        return _NOT_GIVEN if value is None else self.as_text(value)

    def in_full(self, value: object) -> object:
        """The same value, for use in any folder."""
        return value

    @classmethod
    def _parser_kwargs(cls, *names: Any) -> dict[str, Any]:
        # Luigi would take an empty value, such as an unset variable's, for no value at all.
        own = {"type": lambda text: text or " ", "action": Gather if cls.may_repeat else Once}
        return {**super()._parser_kwargs(*names), **own}


class Text(Option[str]):
    def convert(self, text: str) -> str:
        return text


class Path(Text):
    """A path or URL, in which `{date}` stands for the task's date. A job's target is its folder."""

    def as_text(self, value: object) -> str:
        return str(getattr(value, "folder", value))

    def checked(self, name: str, value: object, date: datetime.date | None) -> str | None:
        path = super().checked(name, value, date)
        if path is None or "{date" not in path:
            return path
        if date is None:
            raise UsageError(f"{flag(name)} has {{date}} in it. Pass --date YYYY-MM-DD.")
        return re.sub(r"\{date(?::([^{}]*))?\}", lambda found: format(date, found[1] or ""), path)

    def in_full(self, value: object) -> object:
        with suppress(UsageError):
            return locate(value).url if isinstance(value, str) and value.strip() else value
        return value


class Lines(Option[tuple[str, ...]]):
    """Several values: a list, a repeated option, or in luigi.cfg one on each line."""

    may_repeat = True

    def as_text(self, value: object) -> str:
        return "\n".join(map(str, value)) if isinstance(value, tuple | list) else str(value)

    def convert(self, text: str) -> tuple[str, ...]:
        if not text.strip():
            raise ValueError("a value")
        return tuple(filter(None, map(str.strip, text.splitlines())))


class Choice(Text):
    def __init__(self, description: str, choices: Collection[str], **keywords: Any) -> None:
        super().__init__(description.format(", ".join(choices)), **keywords)
        self._choices = choices

    def convert(self, text: str) -> str:
        return _one_of(self._choices, text)


class Encoding(Text):
    def convert(self, text: str) -> str:
        try:
            "".encode(name := codecs.lookup(text).name.removesuffix("-sig"))
        except (LookupError, ValueError):
            raise ValueError("a name such as utf-8, cp1252 or utf-16") from None
        return name


class Flag(Option[bool]):
    """`--flag` alone means `--flag true`."""

    def convert(self, text: str) -> bool:
        return _TRUTH[_one_of(_TRUTH, text)]

    @classmethod
    def _parser_kwargs(cls, *names: Any) -> dict[str, Any]:
        return {**super()._parser_kwargs(*names), "nargs": "?", "const": "true"}


class Number(Option[Numeric]):
    """A whole number if `low` is one."""

    def __init__(
        self, description: str, low: Numeric, high: float = math.inf, **keywords: Any
    ) -> None:
        super().__init__(description, **keywords)
        self._kind: Callable[[str], Numeric] = type(low)
        self._low: float = low
        self._high = high

    def convert(self, text: str) -> Numeric:
        with suppress(ValueError):
            if self._low <= (number := self._kind(text)) <= min(self._high, 1 << 62):
                return number
        noun = "a whole number" if self._kind is int else "a number"
        end = "up" if self._high == math.inf else f"to {self._high}"
        raise ValueError(f"{noun} from {self._low:g} {end}")


class Size(Option[int]):
    """In bytes."""

    def __init__(self, description: str, largest: int) -> None:
        super().__init__(description)
        self._largest = largest

    def convert(self, text: str) -> int:
        found = re.fullmatch(r"(\d{1,12}) ?([kmg]?)(?:i?b)?", text.strip().lower())
        if found and 0 < (size := int(found[1]) * _UNITS[found[2]]) <= self._largest:
            return size
        raise ValueError(f"a size such as 32M, up to {self._largest >> 20}M")


class Range(Option[tuple[int, int]]):
    def __init__(self, description: str, limit: int) -> None:
        super().__init__(description)
        self._limit = limit

    def as_text(self, value: object) -> str:
        return "-".join(map(str, value)) if isinstance(value, tuple | list) else str(value)

    def convert(self, text: str) -> tuple[int, int]:
        found = re.fullmatch(r"(\d{1,9})(?: ?[-,–] ?(\d{1,9}))?", text.strip())
        if found and 1 <= int(found[1]) <= int(found[2] or found[1]) <= self._limit:
            return int(found[1]), int(found[2] or found[1])
        raise ValueError(f"a length or a range such as 1-2, up to the limit of {self._limit}")


class Date(Option[datetime.date], luigi.DateParameter):  # type: ignore[misc]
    def as_text(self, value: object) -> str:
        return str(value.date() if isinstance(value, datetime.datetime) else value)

    def convert(self, text: str) -> datetime.date:
        try:
            return datetime.datetime.strptime(text.strip().replace("/", "-"), "%Y-%m-%d").date()
        except ValueError:
            raise ValueError("a date such as 2027-01-31") from None


def _one_of(choices: Collection[str], text: str) -> str:
    if (choice := text.strip().lower()) not in choices:
        raise ValueError(f"one of {', '.join(choices)}")
    return choice


def read_text(name: str, path: str, wanted: str) -> str:
    """The contents of the small UTF-8 file that an option names."""
    try:
        return locate(path).read_bytes().decode("utf-8-sig")
    except OSError:
        raise refusal(name, path, wanted) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text. Save it as UTF-8.") from None


def given(options: object, *names: str) -> dict[str, Any]:
    """Those of these options that have a value."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def refusal(name: str, text: str, wanted: str) -> UsageError:
    return UsageError(f"{flag(name)} cannot be {text!r}. Give {wanted}.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
