"""`--application`: the user's own names for hosts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from pipeline.services.logs.urls import DEFAULT_APPLICATION

# Beside patterns, a name stands in for the host in nginx's configuration.
_NAME = re.compile(r"\w[\w.:-]*")
_PATTERN = re.compile(r"[\w.*-]*[\w*](?::\d+)?")


@dataclass(frozen=True)
class HostMap:
    """The first pattern that fits a host names it. Others get `rest`, or keep their own names."""

    patterns: tuple[tuple[str, str], ...] = ()  # each with its name
    rest: str | None = None

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "HostMap":
        """From `PATTERN=NAME` and `NAME`. A ValueError says what to give instead."""
        halves = (text.split("=", 1) if text.find("=") > 0 else ("", text) for text in texts)
        pairs = [(pattern.strip().lower(), name.strip()) for pattern, name in halves]
        patterns = tuple(pair for pair in pairs if pair[0])
        bare = [name for pattern, name in pairs if not pattern]
        if len(bare) > 1:
            raise ValueError("at most one NAME without a pattern")
        if not all(name and name.isprintable() for name in bare):
            raise ValueError("a name of printable characters")
        if patterns and not all(_NAME.fullmatch(name) for _, name in pairs):
            raise ValueError("names of letters, digits and . _ : - beside a pattern")
        if not all(_PATTERN.fullmatch(pattern) for pattern, _ in patterns):
            raise ValueError("a host before the =, such as '*.shop.example=shop'")
        return cls(patterns, bare[0] if bare else None)

    @property
    def names(self) -> set[str]:
        return {name for _, name in self.patterns} | ({self.rest} if self.rest else set())

    @property
    def regexes(self) -> list[tuple[str, str]]:
        """With their names. Python, PCRE and RE2 read them alike, and should ignore case."""
        return [(_regex(pattern), name) for pattern, name in self.patterns]

    def application(self, host: str) -> str:
        if host != DEFAULT_APPLICATION:
            for pattern, name in self.patterns:
                if re.match(_regex(pattern), host):
                    return name
        return self.rest or host


@lru_cache(maxsize=1024)
def _regex(pattern: str) -> str:
    """A pattern without a port fits any. The logs' hosts have lost the usual ones."""
    host, _, port = pattern.partition(":")
    # A span's attributes may give the port twice.
    ending = {"": r"(?::\d+)*", "80": "(?::80)*", "443": "(?::443)*"}.get(port, f"(?::{port})+")
    return "^" + host.replace(".", r"\.").replace("*", "[^:]*") + rf"\.?{ending}$"
