"""Reads the routes off a judged tree, the more literal before the more general."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.services.routes.model import Parameter
from pipeline.services.routes.naming import parameter_name
from pipeline.services.routes.patterns import ANY_FILE, ANY_PATH, Piece, Slot, any_but
from pipeline.services.routes.shapes import VALUE, Shape, is_asset
from pipeline.services.routes.tree import Node
from pipeline.services.routes.values import commonest_kind, word_set

_MONTHS = word_set("jan feb mar apr may jun jul aug sep oct nov dec")
_YEAR = re.compile(r"199\d|20[0-3]\d")


class Draft(NamedTuple):
    path: list[Piece]
    shapes: list[Shape]


def drafts_of(root: Node, delimiter: str) -> Iterator[Draft]:
    formats = {
        shape.suffix
        for shape in root.shapes
        if shape.suffix and shape.parts and shape.parts[-1][1] == VALUE
    }
    waiting, endings = [root], []
    while waiting:
        node = waiting.pop()
        endings.append(node)
        if not node.is_dynamic:
            formats.update(shape.suffix for shape in node.ending())
        # Popped from the end and then reversed: spans last, parameters before them, words first.
        waiting += sorted(
            node.children, key=lambda c: (c.spans, c.is_dynamic, c.part[0] == "/", c.part)
        )
    for node in reversed(endings):
        by_suffix = _by_suffix(node, formats)
        for suffix in sorted(by_suffix, key=lambda suffix: (not suffix, suffix)):
            path = _pieces(node, by_suffix[suffix], suffix, delimiter)
            yield Draft(path, by_suffix[suffix])


def _by_suffix(node: Node, formats: set[str]) -> dict[str, list[Shape]]:
    """`{id}.json` and `{id}:cancel` are routes, but a file's extension is part of its name."""
    ending = node.ending()
    groups = defaultdict(list)
    for shape in ending:
        groups[shape.suffix].append(shape)
    if not node.is_dynamic:
        return groups
    named_files = [s for s in ending if is_asset(s) and s.parts[-1][1].strip(VALUE + "0123456789")]
    kept: defaultdict[str, list[Shape]] = defaultdict(list)
    for suffix, shapes in groups.items():
        if node.spans:
            stays = False
        elif suffix.startswith(":"):
            stays = True
        elif is_asset(shapes[0]):
            stays = not named_files
        else:
            usual = suffix in formats or len(shapes) > 1 or len(groups) == 1
            stays = usual and _urls(shapes) > _urls(named_files)
        kept[suffix if stays else ""] += shapes
    return kept


def _urls(shapes: list[Shape]) -> int:
    return sum(len(shape.texts) for shape in shapes)


def _pieces(node: Node, shapes: list[Shape], suffix: str, delimiter: str) -> list[Piece]:
    pieces: list[Piece] = []
    steps = node.path()
    words: list[str] = []
    taken: set[str] = set()
    values = [
        {texts[step.depth - 1] for shape in shapes for texts in shape.texts}
        if step.is_dynamic
        else set()
        for step in steps
    ]
    kinds = _kinds(steps, values)
    if node.is_dynamic and not suffix and 2 * sum(map(is_asset, shapes)) > len(shapes):
        kinds[-1] = "file"
    if node.spans:
        deep = any(len(shape.parts) > node.depth for shape in shapes)
        kinds[-1] = "path" if deep or kinds[-1] != "file" else "file"

    for place, (step, kind) in enumerate(zip(steps, kinds, strict=True)):
        before, text = step.part
        if not step.is_dynamic:
            pieces.append(before + text)
            words.append(text)
            continue
        is_scope = kind in ("name", "slug") and kinds[place + 1 : place + 2] in (["name"], ["slug"])
        own_words = [before] if before.endswith("=") else words
        name = parameter_name(own_words, kind, taken, is_scope and "owner" not in taken)
        if step.spans:
            pattern = ANY_PATH
        elif step is node and not suffix and any(shape.suffix for shape in shapes):
            pattern = ANY_FILE if len(steps) == 1 and all(map(is_asset, shapes)) else any_but("")
        else:
            pattern = _value_pattern(step, values[place], bool(words), delimiter)
        reason = step.reason if isinstance(step.reason, str) else step.reason(shapes, kind)
        pieces += [before, Slot(Parameter(name, "path" if step.spans else kind, reason), pattern)]
    return [*pieces, suffix] if suffix else pieces


def _kinds(steps: list[Node], values: list[set[str]]) -> list[str]:
    kinds: list[str] = []
    for step, seen in zip(steps, values, strict=True):
        kind = commonest_kind(seen) if step.is_dynamic else ""
        last = kinds[-1] if kinds else ""
        small = all(len(value) <= 2 and value.isdecimal() for value in seen)
        if kind == "integer" and all(map(_YEAR.fullmatch, seen)):
            dated = len(seen) > 1 or any(child.is_dynamic for child in step.children)
            kind = "year" if dated else kind
        elif kind and last == "year" and (small or {v[:3].lower() for v in seen} <= _MONTHS):
            kind = "month"
        elif kind and last == "month" and small:
            kind = "day"
        elif kind == "name" and len(seen) > 1 and all(len(value) == 2 for value in seen):
            kind = "locale" if step.depth == 1 else "code"
        kinds.append(kind)
    return kinds


def _value_pattern(step: Node, values: set[str], is_anchored: bool, delimiter: str) -> str:
    """A value ends at the delimiters around it, unless values hold them too."""
    # With no word before it, a loose parameter would take in every scanner's guess.
    if not is_anchored and all(value.isascii() and value.isdecimal() for value in values):
        return "[0-9]+"
    marks = {delimiter, step.part[0][:1], *(child.part[0][:1] for child in step.children)} - {
        "",
        "/",
    }
    held = {mark for mark in marks if any(mark in value for value in values)}
    return any_but("".join(marks - held))
