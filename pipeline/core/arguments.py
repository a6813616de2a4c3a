"""Options that are given twice on a command line. argparse would keep the last in silence."""

import argparse
from typing import Any

from pipeline.errors import UsageError, print_error


class Repeated(tuple[str, ...]):
    """The values of an option that may be repeated, and was."""


class Gather(argparse.Action):
    def __call__(
        self, parser: Any, typed: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        if earlier := getattr(typed, self.dest):
            value = Repeated(
                [*earlier, value] if isinstance(earlier, Repeated) else [earlier, value]
            )
        setattr(typed, self.dest, value)


class Once(argparse.Action):
    def __call__(
        self, parser: Any, typed: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        seen = vars(typed).setdefault("given once", {})
        if flag and seen.setdefault(self.dest, value) != value:
            problem = f"{flag} is given twice, as {seen[self.dest]!r} and {value!r}. Give one."
            print_error(error := UsageError(problem))
            parser.exit(error.exit_code)
        setattr(typed, self.dest, value)
