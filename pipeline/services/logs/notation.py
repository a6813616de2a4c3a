"""From a format string, in nginx's notation or Apache's, to the steps that `scan_line` takes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.services.logs.formats import Line
from pipeline.services.logs.names import (
    HOST,
    INNER,
    LATENCY,
    NAMES,
    OTHER,
    QUERY,
    STATUS,
    TIME,
    URL,
    Name,
    choose,
    fold,
    named,
)
from pipeline.services.logs.scan_line import ANY, CODE, ENCLOSED, NOTHING, TEXT, WORD, Step

# A variable, and the text that follows it. The first has no name.
Piece = tuple[str, str]


class Kind(NamedTuple):
    """The shape of a variable's values, as in a `Step`."""

    extent: int = WORD
    has: str = ""
    first: str = ANY
    last: str = ANY
    means: str = ""  # the name that it stands for
    words: int = 1


_NUMBER = Kind(first='"9', last='"9')
KINDS = {
    "number": Kind(first="09"),
    "capital": Kind(first="AZ"),
    "method": Kind(first="AZ"),
    "verb": Kind(first="Az", means="method"),
    "address": Kind(first="0z"),
    "clock": Kind(first="09", has=":"),
    "dotted": Kind(has="."),
    "dotted_host": Kind(has=".", means="host"),
    "time_iso8601": Kind(first="12", has="T"),
    "time_of_day": Kind(first="09", has=":", means="time"),
    "time_local": Kind(first="+9", words=2),
    "stamp": Kind(ENCLOSED, has=":", first="0Z", means="time"),
    "size_and_extras": Kind(TEXT, first="-9", means="extras"),
    **dict.fromkeys(("text", "inner", "extras", "key", "remote_user", "request"), Kind(TEXT)),
}
_MAY_HAVE_SPACES = re.compile(
    r"(?:sent_|upstream_)?http_(?!host$|method$)|cookie_|request_body|ssl_.*dn"
)
_OWN = (*named(INNER, "inner extras key"), *named(LATENCY, "apache_d", "us?"))

_OURS = "|".join(KINDS.keys() - {"method", "request", "remote_user", "time_iso8601", "time_local"})
_OUR_VARIABLES = re.compile(rf"\$(?:\{{({_OURS})\}}|({_OURS})\b)")
_NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_APACHE = re.compile(r"%[<>!\d,]*?(?:\{([^}]*)\})?(>s|\^..|[a-zA-Z%])")
_APACHE_VARIABLES = {
    **{"r": "request", "U": "uri", "q": "args", "m": "request_method", "s": "code"},
    **{"v": "server_name", "V": "host", "{host}i": "http_host", "h": "remote_addr"},
    **{"a": "remote_addr", "u": "remote_user", "D": "apache_d", "T": "duration_s"},
    ">s": "status",
    **{f"{{{unit}}}T": f"duration_{unit}" for unit in ("s", "ms", "us")},
}
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_DIRECTIVE = re.compile(
    r"""(?:(?:log_format\s+)?\w+(?:\s+escape=\w+)?\s+(?='|"\$)|log_format\s[^'"]*"""
    r"""|(?i:LogFormat|CustomLog\s+\S+)\s+|(?='|".*\\"))"""
    rf"((?:{_QUOTED}\s*(?:#.*\n\s*)*)+)[\w=!-]*\s*;?\s*(?:#.*)?"
)
_UNIT = re.compile(r"( ?)(ms|us|µs|ns|s)(?![\w=:])")
_DAY_AND_MONTH = re.compile(r"%([dem])\W%([dem])\W%[yY]|%D")


def users_line(text: str) -> Line:
    """Raises a ValueError that says what to give instead."""
    escapes = "escape=json" in text
    if directive := _DIRECTIVE.fullmatch(text := text.strip().replace("\\\n", "")):
        text = "".join(part[1:-1] for part in re.findall(rf"({_QUOTED})|#.*", directive[1]))
    text = re.sub(r"""\\(["'])""", r"\1", text).replace("\\t", "\t").replace("&quot;", '"')
    text = _OUR_VARIABLES.sub(r"${\1\2_}", text)  # the same name, with no shape to keep to
    is_json = escapes or text[:1] == "{"
    hosts = named(HOST, "host http_host server_name")
    line = Line("custom", text.strip(), own=hosts, escapes="json" if is_json else "")
    names = names_of(line)
    if URL not in {step.role for step in steps_of(pieces_of(line.layout), names) if step.rank}:
        raise ValueError("a format string that has the request: $request, $request_uri, %r or %U")
    return line


def names_of(line: Line) -> tuple[Name, ...]:
    return (*line.own, *_OWN, *NAMES)


def date_order(layout: str) -> str | None:
    found = _DAY_AND_MONTH.search("".join(re.findall(r"%\{([^}]*)\}t", layout)))
    return found and ("dmy" if found[2] == "m" else "mdy")


def pieces_of(layout: str) -> list[Piece]:
    if _NGINX.search(layout):
        first, *rest = _NGINX.split(layout)
        found = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        return [("", first), *((braced or bare, text) for braced, bare, text in found)]
    first, *rest = _APACHE.split(layout)
    pieces = [("", first)]
    for argument, letter, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if letter == "%" or (letter == "t" and not argument):
            pieces[-1] = pieces[-1][0], pieces[-1][1] + ("%" + text if letter == "%" else "[")
            pieces += [("time", "]" + text)] if letter == "t" else []
        elif letter == "t":
            pieces += [*[("time", " ")] * argument.count(" "), ("time", text)]
        else:
            header = "http_header" if letter in "ioenC" else "_"
            key = f"{{{argument.lower()}}}{letter}" if argument else letter
            pieces.append((_APACHE_VARIABLES.get(key, header), text))
    return pieces


def steps_of(pieces: Sequence[Piece], names: Sequence[Name]) -> list[Step]:
    pieces = _spelt_out(pieces, names)
    meanings = [KINDS.get(variable, Kind()).means or variable for variable, _ in pieces]
    ranks = choose(meanings, names)
    steps = [Step(NOTHING, pieces[0][1])]
    for at, (variable, text) in enumerate(pieces[1:], 1):
        # The words of a time are one field, and so are the stages of a latency.
        is_repeated = meanings[at] == meanings[at - 1] and steps[-1].rank > 0
        is_more = is_repeated and (steps[-1].role == TIME or variable == "duration_s")
        rank = steps[-1].rank if is_more else ranks.get(at, 0)
        role = names[rank - 1].role if rank else OTHER
        kind = KINDS.get(variable) or (_NUMBER if rank and names[rank - 1].unit else Kind())
        stop = text[:1] or ("/" if at + 1 < len(pieces) else "")
        if role == STATUS and stop != '"':
            extent = CODE
        elif stop == '"' and variable != "text":
            extent, kind = ENCLOSED, Kind()
        elif _MAY_HAVE_SPACES.match(variable) or (stop or pieces[at - 1][1][-1:]) in [*"]}|\t,;)'"]:
            extent = max(TEXT, kind.extent)
        else:
            extent = kind.extent
        steps.append(Step(extent, text, stop, role, rank, is_more, *kind[1:4]))
    return steps


def _spelt_out(pieces: Sequence[Piece], names: Sequence[Name]) -> list[Piece]:
    """With a piece for each word of a time, and one for variables that nothing sets apart."""
    roles = {name.spelling: name.role for name in reversed(names)}
    units = {name.spelling: name.unit for name in reversed(names)}
    spelt = [pieces[0]]
    for variable, text in pieces[1:]:
        role, (before, between) = roles.get(fold(variable)), spelt[-1]
        if role == LATENCY and (written := _UNIT.match(text)):
            # `${request_time}ms` is a common slip, as nginx writes seconds whatever follows.
            unit, own = written[2].replace("µ", "u"), units[fold(variable)].rstrip("?")
            variable = f"duration_{unit}" if written[1] or own in ("", unit) else "latency"
        earlier = roles.get(fold(before))
        if between or not before or earlier == STATUS or (role == URL and earlier != URL):
            spelt += [(variable, " ")] * (KINDS.get(variable, Kind()).words - 1)
            spelt.append((variable, text))
        elif role in (None, QUERY) or role == earlier == TIME:
            spelt[-1] = before, text
        else:
            raise ValueError("a format string that has a space or a mark between its fields")
    return spelt
