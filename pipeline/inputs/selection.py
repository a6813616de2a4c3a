"""Which names below a folder, or in an archive, are input."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pipeline.core.storage.file_list import RESULT
from pipeline.core.storage.layout import PRIVATE

MARKER = "a marker or a log of Hadoop or Spark"
# By the reason that each is left out.
_NOT_INPUT = {
    "hidden": r"\..*",
    "still being written": r".*\._COPYING_|_temporary|.*-luigi-tmp-\d+",
    "a file of a desktop or an office program": r"~\$.*|Thumbs\.db|desktop\.ini|__MACOSX",
    MARKER: (
        r"_(?:SUCCESS|FAILURE|logs|delta_log|(?:common_|spark_)?metadata|(?:started|committed)_\w+)"
    ),
    RESULT: rf"{PRIVATE}(?:-[0-9a-f]{{16}})?",
}
_ANY_NOT_INPUT = re.compile("|".join(f"({each})" for each in _NOT_INPUT.values()), re.DOTALL)
_EXCLUDED = "matched by --exclude"
_ARCHIVE = re.compile(r"(?is).*\.(?:zip|tar|tar\.\w+|tgz|tbz2?|txz|tzst)")


def why_not_input(name: str) -> str | None:
    """For the name of one file or folder."""
    found = _ANY_NOT_INPUT.fullmatch(name)
    return [*_NOT_INPUT][(found.lastindex or 1) - 1] if found else None


@dataclass(frozen=True)
class Selection:
    """A glob with no slash matches a name at any depth. A folder stands for all that is in it."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def why_not(self, path: str, is_folder: bool = False) -> str | None:
        if self.exclude and _any_matches(self.exclude, path):
            return _EXCLUDED
        if not self.include or is_folder:
            return None
        # An archive at the top may be the corpus itself. Any other is opened if a glob leads in.
        is_archive = bool(_ARCHIVE.fullmatch(path))
        is_wanted = (is_archive and "/" not in path) or _any_matches(self.include, path, is_archive)
        return None if is_wanted else "not matched by --include"

    def why_not_member(self, name: str, inner: str) -> str | None:
        """In an archive at the top, a glob may also begin inside it."""
        reasons = {
            self.why_not(name),
            self.why_not(inner if name.partition("/")[2] == inner else name),
        }
        return _EXCLUDED if _EXCLUDED in reasons else None if None in reasons else reasons.pop()


def _any_matches(globs: tuple[str, ...], path: str, or_below: bool = False) -> bool:
    def begins(names: list[str], pattern: list[str]) -> bool:
        if not (pattern and names):
            return or_below or not pattern
        if pattern[0] == "**":
            return or_below or any(begins(names[at:], pattern[1:]) for at in range(len(names)))
        return fnmatchcase(names[0], pattern[0]) and begins(names[1:], pattern[1:])

    anchored = (glob if "/" in glob.rstrip("/") else f"**/{glob}" for glob in globs)
    patterns = ([part for part in glob.split("/") if part not in ("", ".")] for glob in anchored)
    return any(begins(path.split("/"), pattern) for pattern in patterns)
