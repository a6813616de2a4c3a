"""Options that are given twice on a command line. argparse would keep the last in silence."""

import argparse
from typing import Any

from pipeline.errors import UsageError, print_error


class Repeated(tuple[str, ...]):
    """The values of an option that may be repeated, and was."""


class Once(argparse.Action):
    may_repeat = False

    def __call__(self, parser: Any, typed: Any, value: Any, flag: Any = None) -> None:
        # Luigi has two flags for an option, and --preset would override --TFIDF-preset.
        name = self.dest.removeprefix(f"{getattr(typed, 'root_task', '')}_")
        dest, first = vars(typed).setdefault("first given", {}).setdefault(name, (self.dest, value))
        if self.may_repeat and dest == self.dest and (earlier := getattr(typed, dest)):
            value = Repeated([*(earlier if isinstance(earlier, Repeated) else [earlier]), value])
        elif flag and first != value:
            problem = f"{flag} is given twice, as {first!r} and {value!r}. Give one."
            print_error(error := UsageError(problem))
            parser.exit(error.exit_code)
        setattr(typed, self.dest, value)


class Gather(Once):
    may_repeat = True
