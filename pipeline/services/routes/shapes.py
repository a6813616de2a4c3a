"""URLs cut into parts, and grouped where they differ only in what is certainly a value."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from pipeline.services.routes.delimiters import SESSION, inner_cuts
from pipeline.services.routes.lexicon import VERBS, Lexicon
from pipeline.services.routes.values import ASSETS, extension_of, is_certain_value, words_of

# Stands for any part that is certainly a value. No URL holds a line break.
VALUE = "\n"

_CROWD = 100
_CUSTOM_VERB = re.compile(r"(.+):([a-z][a-zA-Z_-]+)")
_MATRIX = re.compile(r"(;[A-Za-z_]{1,20}=)")

Part = tuple[str, str]  # the delimiter before it, and its text


class Row(NamedTuple):
    url: str
    requests: int
    methods: int


@dataclass(slots=True, eq=False)
class Shape:
    parts: tuple[Part, ...]
    suffix: str  # an extension or a custom verb, with its delimiter
    texts: list[tuple[str, ...]] = field(default_factory=list)  # of each URL's parts, unmasked
    queries: list[tuple[str, int]] = field(default_factory=list)  # with their requests
    requests: int = 0
    methods: int = 0
    slashes: int = 0  # requests with a trailing slash


def shapes_of(
    rows: Sequence[Row], delimiter: str, lexicon: Lexicon, mask_values: bool = True
) -> list[Shape]:
    paths = [row.url.partition("?")[0] for row in rows]
    paths = [SESSION.sub("", path) if ";" in path else path for path in paths]
    # A route's regex allows one last slash. Taking one of two would make a twin of that route.
    slashed = [path.endswith("/") and not path.endswith("//") for path in paths]
    split = [path[: len(path) - cut].split("/") for path, cut in zip(paths, slashed, strict=True)]
    suffixed = _suffixes({segments[-1] for segments in split}, lexicon)
    suffixes = []
    for segments in split:
        segments[-1], suffix = suffixed.get(segments[-1], (segments[-1], ""))
        suffixes.append(suffix)

    distinct = sorted({segment for segments in split for segment in segments})
    inner = inner_cuts(distinct, delimiter, lexicon)
    cuts = {
        segment: _cut(
            inner.get(segment) or (_MATRIX.split(segment) if ";" in segment else [segment]),
            mask_values,
        )
        for segment in distinct
    }

    shapes: dict[tuple[tuple[Part, ...], str], Shape] = {}
    for row, has_slash, segments, suffix in zip(rows, slashed, split, suffixes, strict=True):
        parts: tuple[Part, ...] = ()
        texts: tuple[str, ...] = ()
        if segments[0]:  # no leading slash
            parts, texts = cuts[segments[0]]
            parts = (("", parts[0][1]), *parts[1:])
        for segment in segments[1:]:
            more_parts, more_texts = cuts[segment]
            parts += more_parts
            texts += more_texts
        shape = shapes.get((parts, suffix))
        if shape is None:
            shape = shapes[parts, suffix] = Shape(parts, suffix)
        shape.texts.append(texts)
        shape.queries.append((row.url.partition("?")[2], row.requests))
        shape.requests += row.requests
        shape.methods |= row.methods
        shape.slashes += row.requests * has_slash
    found = list(shapes.values())
    return _merge_crowds(found, lexicon) if mask_values and len(found) >= _CROWD else found


def _merge_crowds(shapes: list[Shape], lexicon: Lexicon) -> list[Shape]:
    """A hundred strange words after one prefix are values, with no need to judge each."""
    groups, depth = [shapes], 0
    while groups:
        deeper = []
        for group in groups:
            branches = by_part(group, depth)
            for part in _crowd(branches, lexicon) if len(branches) >= _CROWD else ():
                masked = (part[0], VALUE)
                for shape in branches.pop(part):
                    shape.parts = (*shape.parts[:depth], masked, *shape.parts[depth + 1 :])
                    branches.setdefault(masked, []).append(shape)
            deeper += [below for below in branches.values() if len(below) >= _CROWD]
        groups, depth = deeper, depth + 1

    merged: dict[tuple[tuple[Part, ...], str], Shape] = {}
    for shape in shapes:
        first = merged.setdefault((shape.parts, shape.suffix), shape)
        if first is not shape:
            first.texts += shape.texts
            first.queries += shape.queries
            first.requests += shape.requests
            first.methods |= shape.methods
            first.slashes += shape.slashes
    return list(merged.values())


def by_part(shapes: list[Shape], depth: int) -> dict[Part, list[Shape]]:
    """The shapes that go on after `depth` parts, by their next part."""
    found: dict[Part, list[Shape]] = {}
    for shape in shapes:
        if len(shape.parts) > depth:
            found.setdefault(shape.parts[depth], []).append(shape)
    return found


def _crowd(branches: dict[Part, list[Shape]], lexicon: Lexicon) -> list[Part]:
    sizes = {
        part: sum(len(shape.texts) for shape in below)
        for part, below in branches.items()
        if part[1] not in ("", VALUE)
        and not is_asset(below[0])
        and not lexicon.could_be_route(part[1])
    }
    if len(sizes) < _CROWD:
        return []
    # One with far more below it than the others may be a section of the site.
    limit = 10 * median(sizes.values())
    return [part for part, size in sizes.items() if size <= limit]


def is_asset(shape: Shape) -> bool:
    return shape.suffix[1:].lower() in ASSETS and shape.suffix[0] == "."


def _cut(pieces: list[str], mask_values: bool) -> tuple[tuple[Part, ...], tuple[str, ...]]:
    """`pieces` has texts and delimiters by turns."""
    texts = tuple(pieces[::2])
    if not mask_values:
        return tuple(zip(["/", *pieces[1::2]], texts, strict=True)), texts
    if len(pieces) == 1:
        return (("/", VALUE if is_certain_value(pieces[0]) else pieces[0]),), texts
    parts = tuple(
        (before, VALUE if text and (before.endswith("=") or is_certain_value(text)) else text)
        for before, text in zip(["/", *pieces[1::2]], texts, strict=True)
    )
    return parts, texts


def _suffixes(last_segments: set[str], lexicon: Lexicon) -> dict[str, tuple[str, str]]:
    """The stem and suffix of each segment that ends in an extension or a custom verb."""
    found = {}
    stems_of_verb = defaultdict(list)
    for segment in last_segments:
        if "." in segment and (extension := extension_of(segment)):
            cut = len(segment) - len(extension) - 1
            found[segment] = segment[:cut], segment[cut:]
        elif ":" in segment and (match := _CUSTOM_VERB.fullmatch(segment)):
            stems_of_verb[match[2]].append(match[1])
    for verb, stems in stems_of_verb.items():
        usual = len(stems) > 1 or is_certain_value(stems[0])
        if not VERBS.isdisjoint(words_of(verb)[:2]) or (usual and lexicon.is_route_word(verb)):
            found.update({f"{stem}:{verb}": (stem, f":{verb}") for stem in stems})
    return found
