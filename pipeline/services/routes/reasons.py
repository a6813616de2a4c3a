"""Why a part was judged dynamic, in words that give away none of its values."""

from collections.abc import Mapping

from pipeline.services.routes.lexicon import UNSEEN, Lexicon, key_of
from pipeline.services.routes.shapes import VALUE, Part, Shape
from pipeline.services.routes.tree import Node

DECLARED = "Your own template declares it."
FILE_TREE = "What lies below is files and their folders."
VARYING_DEPTH = "Values follow one another here to varying depths, as in a path."
UNLISTED_CHOICE = "Other values of this query parameter are routes; these do not look like one."

_LOOKS = {
    "integer": "a number",
    "uuid": "a UUID",
    "date": "a date",
    "address": "an IP address",
    "email": "an e-mail address",
    "version": "a version number",
    "hash": "a hash",
    "locale": "a locale",
    "slug": "a slug",
    "name": "a name",
    "code": "a code",
    "year": "a year",
    "month": "a month",
    "day": "a day of the month",
    "file": "a file's name",
}


def explain(
    parent: Node,
    chances: Mapping[Part, float],
    lexicon: Lexicon,
    shapes: list[Shape],
    kind: str,
) -> str:
    """`shapes` are one route's. Other routes may have other values in the same place."""
    depth = parent.depth
    values = {texts[depth] for shape in shapes for texts in shape.texts}
    if len(values) == 1:
        facts = [f"Its one value looks like {_LOOKS[kind]}."]
    else:
        facts = [f"It takes at least {len(values):,} values, typically {_LOOKS[kind]}."]
    parts = {shape.parts[depth] for shape in shapes}
    judged = sorted(part for part in parts if part[1] != VALUE)
    if not judged:
        return facts[0]

    if 2 * sum(key_of(text) in lexicon.segments for _, text in judged) < len(judged):
        facts.append("APIs seldom use such words in routes.")
    onward = {shape.parts[depth : depth + 2] for shape in shapes if len(shape.parts) > depth + 1}
    if len({following for _, following in onward}) < len(onward):
        facts.append("Different values lead to the same sub-routes.")
    to_parameter, to_word = lexicon.segments.get(key_of(parent.part[1]), UNSEEN)[1:3]
    if to_parameter > max(to_word, 1):
        facts.append(f"Most APIs put a parameter after “{parent.part[1]}”.")
    chance = sum(chances[part] for part in judged) / len(judged)
    facts.append(f"On all the evidence, it is {min(chance, 0.99):.0%} likely to be a parameter.")
    return " ".join(facts)


def explain_score(threshold: float) -> str:
    return f"Its values have TF-IDF scores under the threshold, {threshold:.3g}."
