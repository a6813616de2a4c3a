"""The options that choose a window of time, and the width of a bucket."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pipeline.core.keys import Settings
from pipeline.core.tasks.builds import build_memory, once
from pipeline.core.tasks.options import Option, Text
from pipeline.errors import UsageError
from pipeline.services.traffic.window import DAY, END_OF_TIME, NO_TIME, Window

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_LENGTH = re.compile(r"(\d{1,9}) ?(min|[smhdw])")


def _seconds_in(text: str) -> int | None:
    """Of a length such as 5m or 1h30m. A capital M could be a month."""
    text = text.strip().translate(str.maketrans("SHDW", "shdw"))
    if not text or _LENGTH.sub("", text).strip():
        return None
    return sum(int(number) * _SECONDS[unit] for number, unit in _LENGTH.findall(text))


class Length(Option[int]):
    """In seconds."""

    def as_text(self, value: object) -> str:
        seconds = int(value.total_seconds()) if isinstance(value, timedelta) else value
        return f"{seconds}s" if isinstance(seconds, int) else str(value)

    def convert(self, text: str) -> int:
        if not (seconds := _seconds_in(text)) or seconds > 366 * _SECONDS["d"]:
            raise ValueError("a length such as 30s, 5m, 1h or 1d")
        return seconds


class Moment(Text):
    """An age stays as it was given, so that it names the same task at any time."""

    def as_text(self, value: object) -> str:
        return f"{int(value.total_seconds())}s" if isinstance(value, timedelta) else str(value)

    def convert(self, text: str) -> str:
        if _seconds_in(text) is not None:
            return text.strip()
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.strip().upper().replace("/", "-"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()
        raise ValueError("a time such as 2027-01-31T14:00+01:00, or an age such as 90m, 24h or 7d")


class Zone(Text):
    def convert(self, text: str) -> str:
        if re.fullmatch(r"[-+](0\d|1[0-4]):[0-5]\d", text.strip()):
            return text.strip()
        try:
            return ZoneInfo(text.strip()).key
        except (ZoneInfoNotFoundError, OSError, ValueError):
            raise ValueError("a zone such as Europe/Berlin or UTC, or an offset: +05:30") from None


@dataclass(frozen=True)
class Timing(Settings):
    since: str | None = None
    until: str | None = None
    bucket: int | None = None

    def window(self, day: date | None) -> Window:
        """An age counts back from the end of the job's day, or else from the start of the build."""
        if not (self.since or self.until):
            return Window()
        now = once(build_memory(), "minute", lambda: time.time() // 60 * 60)
        end = datetime.combine(day, datetime.min.time(), UTC).timestamp() + DAY if day else now

        def seconds(moment: str) -> int:
            age = _seconds_in(moment)
            return int(datetime.fromisoformat(moment).timestamp() if age is None else end - age)

        since = max(seconds(self.since) if self.since else NO_TIME, NO_TIME + 1)
        until = seconds(self.until) if self.until else END_OF_TIME
        if self.since and self.until and since >= until:
            raise UsageError(f"--since {self.since} is not before --until {self.until}. Swap them.")
        return Window(since, max(min(until, END_OF_TIME), NO_TIME))
