"""Templates as people write them, in rules and in a catalogue, and the routes that they mean."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pipeline.errors import InputError
from pipeline.services.routes.model import Parameter, Route, Rule
from pipeline.services.routes.naming import service_name
from pipeline.services.routes.patterns import (
    ANY_CHOICE,
    ANY_FILE,
    ANY_PATH,
    Piece,
    Slot,
    any_but,
    regex_of,
    template_of,
)
from pipeline.services.routes.queries import trim_queries
from pipeline.services.routes.reasons import DECLARED

BRACED = re.compile(r"\{(?P<braced>[^{}/]*)\}")
# A parameter as OpenAPI and Spring write it, as Flask and Django do, and as Express and Rails do.
_PARAMETER = re.compile(
    rf"{BRACED.pattern}|<(?P<angled>[\w:]+)>|(?<=/):(?P<colon>[A-Za-z_]\w*)"
    r"|(?<=/)(?P<star>\*\*?\w*)(?=/|$)"
)
_SPANNING = re.compile(r"^[*+]|[*+]$|\.\.\.$|^path:|:path$")
_WITHOUT = re.compile(r"not\(([.;:,|&~!_=-]+)\)")
_SLOT_IN_REGEX = re.compile(r"\\.|(\[[^\]]+\]\+(?:\\\.\(\?:\w+\|[\w|]+\))?)")
_MARKS = ".;:,|&~!_-"
# What may follow a parameter's name: its kind, and its pattern.
_TYPES = {
    "int": ("integer", "[0-9]+"),
    "uuid": ("uuid", "[0-9a-fA-F-]+"),
    "file": ("file", ANY_FILE),
    "any": ("name", any_but("")),
}


def checked(template: str, where: str) -> str:
    if re.search(r"[{}\s]", _PARAMETER.sub("", template)) or "}{" in template:
        raise InputError(f"{where}: {template[:80]!r} is not a template such as /users/{{user_id}}")
    # Queries are trimmed before routes see them, so one on a dropped key could never match.
    example = _PARAMETER.sub("x", template)
    if "?" in example and len(trim_queries(pa.array([example]))[0].as_py()) != len(example):
        raise InputError(
            f"{where}: the query of {template!r} cannot choose a route: it needs words as values, "
            "and keys such as action, do or route (or any key, on a script such as index.php)"
        )
    return template


def tidy(name: str) -> str:
    """One line, with no control codes. Persian and emoji are spelt with the two joiners."""
    kept = (c if c.isprintable() or c in "\u200c\u200d" else " " for c in name)
    return " ".join("".join(kept).split())


def form_of(template: str) -> str:
    """Without the names of parameters or a last slash, neither of which decides what it matches."""
    return BRACED.sub("{}", template).rstrip("/")


def spelt_out(template: str, regex: str) -> str:
    """The exact template that matches what a route's regex does."""
    patterns = iter(filter(None, _SLOT_IN_REGEX.findall(regex)))
    types = {pattern: f":{word}" for word, (_, pattern) in _TYPES.items()} | {ANY_PATH: "*"}

    def with_type(found: re.Match[str]) -> str:
        if (pattern := next(patterns, ANY_CHOICE)) in (ANY_CHOICE, _usual_pattern(found)):
            return found[0]
        without = "not(" + pattern.removeprefix("[^/?").removesuffix("]+") + ")"
        # An older release's list of extensions may differ from ours.
        other = without if _WITHOUT.fullmatch(without) else "file" if "|" in pattern else "any"
        return f"{{{found[1]}{types.get(pattern, f':{other}')}}}"

    return BRACED.sub(with_type, template)


def _usual_pattern(found: re.Match[str]) -> str:
    """A value ends at the delimiter that it follows."""
    before = found.string[: found.start()][-1:]
    return any_but(before if before in _MARKS else "")


def route_of(rule: Rule, delimiter: str | None, has_sessions: bool) -> tuple[Route, list[Any]]:
    """The route, and a key that sorts first the one of two that is literal sooner.

    With no delimiter, the template alone says where its values end.
    """
    path_text, _, query_text = rule.template.partition("?")
    syntax, taken = BRACED if rule.is_exact else _PARAMETER, set[str]()
    usual = None if rule.is_exact or delimiter is None else any_but(delimiter)
    path = _pieces(path_text.removesuffix("/"), syntax, usual, taken)
    pairs = "&".join(sorted(query_text.split("&")))
    query = _pieces(f"?{pairs}", syntax, ANY_CHOICE, taken) if query_text else []
    choices = [pair.partition("=")[2] for pair in pairs.split("&") if "{" not in pair]
    regex = regex_of(path, query, has_sessions)
    route = Route(
        template_of([*path, "/" * path_text.endswith("/"), *query]),
        rule.name or service_name(path, choices, 0),
        # A template has no other way to write a brace that a URL has bare.
        regex.replace("%7B", r"(?:%7B|\{)").replace("%7D", r"(?:%7D|\})"),
        tuple(piece.parameter for piece in [*path, *query] if isinstance(piece, Slot)),
        declared=True,
        methods=rule.methods,
    )
    return route, [_generality(path), not query, _generality(query)]


def declared_routes(rules: Iterable[Rule], delimiter: str, has_sessions: bool) -> list[Route]:
    """In the order to try them. Rules for the same URLs are one route, with all their methods."""
    routes: dict[str, tuple[Route, list[Any]]] = {}
    made = [route_of(rule, delimiter, has_sessions) for rule in rules]
    # Results show no types, so of two rules that differ only in those, the broader stands for both.
    broadest = {pair[0].template: pair for pair in sorted(made, key=lambda pair: pair[1])}
    for route, _ in made:
        broad, key = broadest[route.template]
        first, _ = routes.get(broad.regex, (broad, key))
        methods = first.methods and route.methods and sorted({*first.methods, *route.methods})
        routes[broad.regex] = replace(first, methods=tuple(methods)), key
    return [route for route, _ in sorted(routes.values(), key=lambda pair: pair[1])]


def _pieces(text: str, syntax: re.Pattern[str], usual: str | None, taken: set[str]) -> list[Piece]:
    pieces: list[Piece] = []
    start = 0
    for match in syntax.finditer(text):
        written = match[match.lastgroup or 0]
        spans = bool(_SPANNING.search(written)) and (written != "*" or match.end() == len(text))
        names = re.findall(r"[\w-]+", written) or ["path" if spans else "id"]
        name = names[-1] if match.lastgroup == "angled" else names[0]
        while name in taken:
            name += "_2"
        taken.add(name)
        word = written.partition(":")[0 if match.lastgroup == "angled" else 2] * (":" in written)
        kind, pattern = _TYPES.get(word, ("name", usual or _usual_pattern(match)))
        if without := _WITHOUT.fullmatch(word):
            pattern = any_but(without[1])
        elif spans and word not in _TYPES:
            kind, pattern = "path", ANY_PATH
        pieces += [text[start : match.start()], Slot(Parameter(name, kind, DECLARED), pattern)]
        start = match.end()
    return [piece for piece in [*pieces, text[start:]] if piece]


def _generality(pieces: list[Piece]) -> list[float]:
    """Literal text, a slash or the end, a typed parameter, any other, and last a span."""
    marks: list[float] = []
    for piece in pieces:
        if isinstance(piece, str):
            marks += [1 if character == "/" else 0 for character in piece]
        else:
            name = 5 + 1 / len(piece.pattern)  # A longer pattern bars more delimiters.
            marks.append({"integer": 3, "name": name, "path": 6}.get(piece.parameter.kind, 4))
    return [*marks, 2]


def examples_of(route: Route) -> tuple[str, str]:
    """Two unlike URLs of a route. Another route that takes both is as good as sure to take all."""

    def example(side: int) -> str:
        patterns = iter(filter(None, _SLOT_IN_REGEX.findall(route.regex)))
        return BRACED.sub(lambda _: _values_of(next(patterns))[side], route.template)

    return example(0), example(1)


def _values_of(pattern: str) -> tuple[str, str]:
    marked = "q" + "".join(f"{mark}q" for mark in _MARKS if re.fullmatch(pattern, mark))
    return {
        _TYPES["int"][1]: ("7", "90817"),
        _TYPES["uuid"][1]: ("7", "f-f"),
        _TYPES["file"][1]: ("qz.css", "zq.png"),
        ANY_PATH: ("qz", "q/" * 20 + "q"),
        ANY_CHOICE: ("qz", "zq"),
    }.get(pattern, ("qz", marked))
