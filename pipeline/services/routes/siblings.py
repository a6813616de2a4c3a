"""Second thoughts on a node's children, now that all of them have a verdict.

The classifiers judge each part apart from its siblings' verdicts. So a value that is a common
word, or has far more traffic than the other values, can look to them like a route word.
"""

from collections import Counter
from statistics import median
from typing import NamedTuple

from pipeline.services.routes.context_features import Context
from pipeline.services.routes.lexicon import KEYWORDS, PLACEHOLDERS, RESERVED, VERBS, Lexicon
from pipeline.services.routes.shapes import VALUE, Part, Shape, is_asset
from pipeline.services.routes.tree import Node
from pipeline.services.routes.values import PAGES, is_certain_value, word_set, words_of

_KNOWN_PULL = 0.5
_STRANGE_PULL = 2.0
_CROWD = 20
_OVERRULED = 0.9
_PEOPLE = word_set("user u profile member customer author people person patient employee student")
# Files that clients ask for by name.
_WELL_KNOWN = word_set(
    """favicon robots sitemap humans ads app-ads security manifest site sw service-worker
    apple-touch-icon apple-touch-icon-precomposed openapi swagger"""
)


class Fork(NamedTuple):
    node: Node
    branches: dict[Part, list[Shape]]
    chances: dict[Part, float]  # that each branch is a value


def reconsider(forks: list[Fork], context: Context) -> None:
    """Revise the chances of one level of the tree, in place."""
    lexicon = context.lexicon
    for fork in forks:
        _spare_lone_words(fork, context)
    crowds = [_crowd_of(fork) for fork in forks]
    # A word that is a route beside plain ids is one beside names too.
    trusted = {
        part[1]
        for fork, crowd in zip(forks, crowds, strict=True)
        if not crowd and _has_only_ids(fork.chances)
        for part, chance in fork.chances.items()
        if chance < 0.3
    }
    for fork, crowd in zip(forks, crowds, strict=True):
        if crowd:
            _stand_out(fork, crowd, trusted, lexicon)
        else:
            _follow_majority(fork.chances, lexicon)
        if not context.is_foreign:
            _merge_tenants(fork, lexicon)
        _guard_people(fork, lexicon)
        _merge_sections(fork)
        _merge_files(fork, lexicon)


def _spare_lone_words(fork: Fork, context: Context) -> None:
    """A few plain words are routes, if a parameter here would have shown many more.

    That holds beside many ids and no names, and anywhere in dense traffic. In a language that the
    lexicon does not know, words with many URLs count as plain.
    """
    node, branches, chances = fork
    words = [part for part in branches if part[1].islower() and part[1].isalpha()]
    doubted = [part for part in words if chances[part] >= 0.3]
    if not 0 < len(doubted) <= 30:
        return
    lexicon = context.lexicon
    if context.is_dense and context.is_foreign:
        urls = median(sum(len(shape.texts) for shape in branches[part]) for part in doubted)
        are_plain = urls >= 8 and 2 * sum(text in lexicon.names for _, text in doubted) < len(
            doubted
        )
    else:
        are_plain = len(doubted) <= 5 and all(_is_plain(text, lexicon) for _, text in doubted)
    if not are_plain:
        return
    if len(doubted) > 1 and _lead_to_same_routes([branches[part] for part in doubted], node.depth):
        return
    others = {
        texts[node.depth]
        for part, shapes in branches.items()
        if chances[part] >= 0.5 and part not in doubted
        for shape in shapes
        for texts in shape.texts
    }
    ids = sum(not text.islower() or text[0].isdigit() or is_certain_value(text) for text in others)
    if ids >= max(0 if context.is_dense else _CROWD, 0.9 * len(others)):
        chances.update(dict.fromkeys(doubted, 0.2))


def _lead_to_same_routes(branches: list[list[Shape]], depth: int) -> bool:
    """As tenants do. The modules of an application each have routes of their own."""
    tails = [{shape.parts[depth + 1 : depth + 3] for shape in shapes} for shapes in branches]
    sharers = Counter(tail for own in tails for tail in own)
    common = sum(count for count in sharers.values() if count >= 0.8 * len(branches))
    return len(sharers) >= 10 and common >= 0.6 * sharers.total()


def _is_plain(word: str, lexicon: Lexicon) -> bool:
    is_stand_in = word in PLACEHOLDERS or word in ("null", "undefined", "none", "nan", "missing")
    is_name = word in lexicon.names and lexicon.vendors(word) < 3
    return lexicon.prose.get(word, 0) >= 5 and not is_name and not is_stand_in


def _has_only_ids(chances: dict[Part, float]) -> bool:
    values = [text for (_, text), chance in chances.items() if chance >= 0.5]
    return bool(values) and not any(text.islower() for text in values)


def _crowd_of(fork: Fork) -> list[str]:
    """The values that are made of words, if there are many and they far outnumber the routes."""
    node, branches, chances = fork
    values = {
        texts[node.depth]
        for part, shapes in branches.items()
        if chances[part] >= 0.5
        for shape in shapes
        for texts in shape.texts
    }
    if len(values) < _CROWD:
        return []
    step = len(values) // 300 + 1
    wordy = [v for v in sorted(values)[::step] if not v.isdecimal() and not is_certain_value(v)]
    routes = sum(chance < 0.5 for chance in chances.values())
    return wordy if len(wordy) * step >= max(_CROWD, 2 * routes) else []


def _form(text: str) -> tuple[bool, bool]:
    return text.isalpha(), text.islower()


def _stand_out(fork: Fork, crowd: list[str], trusted: set[str], lexicon: Lexicon) -> None:
    """In a crowd of values, a part stays static only if something sets it apart."""
    node, branches, chances = fork
    values = [
        shape for part, shapes in branches.items() if chances[part] >= 0.5 for shape in shapes
    ]
    followers = {
        shape.parts[node.depth + 1] for shape in values if len(shape.parts) > node.depth + 1
    }
    usual_rate = median(shape.requests / len(shape.texts) for shape in values)
    forms = Counter(map(_form, crowd))
    # Where values are dictionary words, being one says little.
    in_prose = sum(lexicon.prose.get(value.lower(), 0) >= 5 for value in crowd)
    is_dictionary = in_prose >= 0.25 * len(crowd)
    enough_vendors = 25 if node.depth and in_prose >= 3 else 3

    for part, shapes in branches.items():
        text = part[1]
        if text == VALUE:
            continue
        following = {s.parts[node.depth + 1] for s in shapes if len(s.parts) > node.depth + 1}
        has_own_routes = 2 * len(following - followers) > len(following)
        is_keyword = text.lower() in KEYWORDS
        is_trusted = text in trusted or (is_keyword and not is_dictionary)
        if is_trusted and (has_own_routes or not following):
            chances[part] = 0.0
        elif chances[part] < 0.5 and not is_keyword:
            is_common = text in VERBS or lexicon.vendors(text) >= enough_vendors
            is_busy = max(s.requests / len(s.texts) for s in shapes) >= 30 * usual_rate
            stands_out = (
                (has_own_routes and (lexicon.could_be_route(text) or chances[part] < 0.01))
                or (forms[_form(text)] < 0.03 * len(crowd) and lexicon.is_route_word(text))
                or (not following and not is_dictionary and is_common)
                or (not following and is_busy and lexicon.vendors(text) > 1)
            )
            if not stands_out:
                chances[part] = _OVERRULED


def _follow_majority(chances: dict[Part, float], lexicon: Lexicon) -> None:
    """The more words are values, the more a word needs to stay static: a strange one most."""
    words = {part: chance for part, chance in chances.items() if words_of(part[1])}
    if not (values := sum(chance >= 0.5 for chance in words.values())):
        return
    pull = (1 + values) ** (values / len(words))
    for part, chance in words.items():
        if chance < 0.5 and part[1].lower() not in KEYWORDS:
            strength = _KNOWN_PULL if lexicon.vendors(part[1]) > 1 else _STRANGE_PULL
            odds = chance / (1 - chance) * pull**strength
            chances[part] = odds / (1 + odds)


def _merge_tenants(fork: Fork, lexicon: Lexicon) -> None:
    """Strange words that each lead to the same several route words are values."""
    node, branches, chances = fork
    if len(branches) < 3:
        return
    following = {
        part: {s.parts[node.depth + 1][1] for s in shapes if len(s.parts) > node.depth + 1}
        - {VALUE}
        for part, shapes in branches.items()
    }
    rich = {part: words for part, words in following.items() if len(words) >= 3}
    sharers = Counter(word for words in rich.values() for word in words)
    shared = {word for word, count in sharers.items() if count >= max(3, 0.6 * len(rich))}
    alike = [
        part for part, words in rich.items() if len(words & shared) >= max(3, 0.7 * len(words))
    ]
    strange = [part for part in alike if not lexicon.could_be_route(part[1])]
    if len(strange) >= max(3, 0.7 * len(alike)):
        chances.update({part: max(chances[part], _OVERRULED) for part in alike})


def _guard_people(fork: Fork, lexicon: Lexicon) -> None:
    """After `users`, only what reads as a route is one, for a name must never leak."""
    if fork.node.part[1].lower().removesuffix("s") not in _PEOPLE:
        return
    for part, chance in fork.chances.items():
        words = words_of(part[1])
        is_name = any(word in lexicon.names and lexicon.vendors(word) < 2 for word in words)
        is_plain = all(word in lexicon.words or lexicon.prose.get(word, 0) > 30 for word in words)
        if chance < 0.5 and (is_name or not (is_plain or lexicon.could_be_route(part[1]))):
            fork.chances[part] = _OVERRULED


def _merge_sections(fork: Fork) -> None:
    """Many folders that hold only pages are the categories of one route."""
    node, branches, chances = fork
    sections = []
    for part, shapes in branches.items():
        inside = [shape for shape in shapes if len(shape.parts) > node.depth + 1]
        pages = sum(s.suffix in PAGES and len(s.parts) == node.depth + 2 for s in inside)
        if pages > 0.7 * len(inside):
            sections.append(part)
    if node.depth and len(sections) >= 5:
        chances.update({part: max(chances[part], _OVERRULED) for part in sections})


def _merge_files(fork: Fork, lexicon: Lexicon) -> None:
    """Files and pages are values beside other values, or when many; `robots.txt` never is."""
    node, branches, chances = fork
    files, pages = [], []
    for part, shapes in branches.items():
        is_leaf = all(len(shape.parts) == node.depth + 1 for shape in shapes)
        is_fixed = part[1] in RESERVED or (part[1] in _WELL_KNOWN and shapes[0].suffix)
        if not part[1] or (node.depth == 0 and is_fixed):
            chances[part] = 0.0
        elif is_leaf and all(map(is_asset, shapes)):
            files.append(part)
        elif is_leaf and shapes[0].suffix in PAGES and lexicon.vendors(part[1]) < 2:
            pages.append(part)
    if node.depth and max(chances.values()) >= 0.5:
        files += pages
    elif len(files) < (5 if node.depth else 3):
        return
    chances.update({part: max(chances[part], _OVERRULED) for part in files})
