"""URLs cut into parts, and grouped where they differ only in what is certainly a value."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.routes.delimiters import SESSION, inner_cuts
from pipeline.routes.lexicon import VERBS, Lexicon
from pipeline.routes.values import extension_of, is_certain_value, words_of

# Stands for any part that is certainly a value. No URL holds a line break.
VALUE = "\n"

_CUSTOM_VERB = re.compile(r"(.+):([a-z][a-zA-Z_-]+)")
_MATRIX = re.compile(r"(;[A-Za-z_]{1,20}=)")

Part = tuple[str, str]  # the delimiter before it, and its text


class Row(NamedTuple):
    url: str
    requests: int
    methods: int
    served: int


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
    paths = [SESSION.sub("", row.url.partition("?")[0]) for row in rows]
    split = [path.removesuffix("/").split("/") for path in paths]
    suffixed = _suffixes({segments[-1] for segments in split}, lexicon)
    suffixes = []
    for segments in split:
        segments[-1], suffix = suffixed.get(segments[-1], (segments[-1], ""))
        suffixes.append(suffix)

    distinct = sorted({segment for segments in split for segment in segments})
    inner = inner_cuts(distinct, delimiter, lexicon)
    cuts = {
        segment: _cut(inner.get(segment) or _MATRIX.split(segment), mask_values)
        for segment in distinct
    }

    shapes: dict[tuple[tuple[Part, ...], str], Shape] = {}
    for row, path, segments, suffix in zip(rows, paths, split, suffixes, strict=True):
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
        shape.slashes += row.requests * path.endswith("/")
    return list(shapes.values())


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
