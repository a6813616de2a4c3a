"""Counting the lines that gave no request, and refusing a log that has too many."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.errors import InputError
from pipeline.services.logs.lines import FATES, Parsed

NO_URL, MISFIT = "no URL", "in no known log format"
UNLIKE = "not as --log-format says"
_OWN_FORMAT = (
    "give the server's nginx log_format or Apache LogFormat string, such as "
    "--log-format '$remote_addr [$time_local] \"$request\" $status $request_time'"
)
SAMPLES_PER_FILE = 100
_LONGEST_SAMPLE = 500
# So few odd lines, such as a title or a last line cut short, never stop a job.
_TOLERATED = 3
_TOLERATED_PER_FILE = 10


@dataclass(frozen=True)
class OddLine:
    line: int
    reason: str
    text: str


@dataclass
class Account:
    """What became of the lines of a file, or of a span of one."""

    lines: int = 0
    accepted: int = 0
    unparsed: int = 0
    without_url: int = 0
    messages: int = 0  # the server's own
    samples: list[OddLine] = field(default_factory=list)
    formats: dict[str, int] = field(default_factory=dict)  # each with its requests
    notes: dict[str, int] = field(default_factory=dict)  # likewise

    @property
    def room(self) -> int:
        return SAMPLES_PER_FILE - len(self.samples)

    @property
    def badness(self) -> tuple[bool, float]:
        """A file that would stop the job sorts above one that would not."""
        return self.unparsed > _TOLERATED_PER_FILE, self.unparsed / max(self.records, 1)

    @property
    def records(self) -> int:
        return self.accepted + self.unparsed + self.without_url

    def add(self, parsed: Parsed) -> None:
        _, _, messages, without_url, unparsed = np.bincount(
            parsed.fates, minlength=len(FATES)
        ).tolist()
        accepted = sum(map(len, parsed.requests))
        self._include(
            Account(0, accepted, unparsed, without_url, messages, [], parsed.formats, parsed.notes)
        )

    def _include(self, part: "Account") -> None:
        for name in ("lines", "accepted", "unparsed", "without_url", "messages"):
            setattr(self, name, getattr(self, name) + getattr(part, name))
        self.formats = dict(Counter(self.formats) + Counter(part.formats))
        self.notes = dict(Counter(self.notes) + Counter(part.notes))

    def sample(self, line: int, reason: str, text: str) -> None:
        if self.room:
            self.samples.append(OddLine(line, reason, text[:_LONGEST_SAMPLE].strip()))

    @staticmethod
    def join(parts: Iterable["Account"]) -> "Account":
        """The account of consecutive spans."""
        whole = Account()
        for part in parts:
            samples = part.samples[: whole.room]
            whole.samples += (replace(odd, line=whole.lines + odd.line) for odd in samples)
            whole._include(part)
        return whole

    def is_past(self, share: float, tolerated: int) -> bool:
        return self.unparsed > max(tolerated, share * self.records)


def check(
    total: Account, accounts: Mapping[str, Account], most_unparsed: float, source: str
) -> None:
    """Stop if too much of one file, or of all of them, does not parse.

    `accounts` has those of the files with odd lines, by path.
    """
    for path, account in accounts.items():
        if account.is_past(most_unparsed, _TOLERATED_PER_FILE):
            raise _too_many(path, account)
    if total.is_past(most_unparsed, _TOLERATED) or (total.unparsed and not total.accepted):
        raise _too_many(*max(accounts.items(), key=lambda item: item[1].unparsed))
    if not total.accepted:
        others = ", only a server's own messages" * bool(total.messages)
        raise InputError(
            f"{source} holds no requests{others}. Give an access log or a list of URLs. "
            f"If it is one, {_OWN_FORMAT}."
        )


def _too_many(path: str, account: Account) -> InputError:
    odd = next((s for s in account.samples if s.reason != NO_URL), account.samples[0])
    reason, fix = odd.reason, "Leave out what is not an access log, or raise --max-rejected"
    if reason == MISFIT:
        reason = f"not in the {' or '.join(account.formats)} format" if account.formats else reason
        fix = f"If it is a request, {_OWN_FORMAT}. If not, {fix[0].lower()}{fix[1:]}"
    if reason == UNLIKE:
        fix = "A format string must describe the whole line. Correct it, or leave --log-format out"
    if "\0" in odd.text:
        fix = "It has NUL bytes: leave binary files out, or name its --encoding, such as utf-16"
    elif reason != UNLIKE and (odd.text.startswith(("{", "[{")) or odd.text == "["):
        fix = (
            "JSON needs one object on each line, with a known key for the URL or --url-column. "
            f"If it wraps a line of a log, {_OWN_FORMAT}"
        )
    return InputError(
        f"{path}: {account.unparsed:,} of {account.records:,} lines do not parse. "
        f"Line {odd.line}, {odd.text[:120]!r}: {reason}. {fix}."
    )
