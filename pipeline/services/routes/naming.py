"""Names for parameters and services, made only of a route's static words."""

import re
from collections import Counter
from collections.abc import Sequence

from pipeline.services.routes.lexicon import KEYWORDS, VERBS
from pipeline.services.routes.model import HTTP_METHODS
from pipeline.services.routes.patterns import Piece
from pipeline.services.routes.values import ASSETS, FORMATS, PAGES, VERSION, extension_of, word_set

_FILLER = word_set("api apis rest app index by with for of")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "movies": "movie"}
_UNCOUNTED = word_set("news series species analytics dns tls sms aws cms ios rss js css https ops")
_OWN_NAMES = {"date": "date", "email": "email", "address": "ip_address", "file": "file"}
_OWN_NAMES |= {kind: kind for kind in ("locale", "version", "path", "year", "month", "day")}
_ENDINGS = {"slug": "slug", "name": "name"}
_SELF_NAMING = word_set("id name slug key token code hash sha uuid number page version")
_OWNED = word_set("repo repository project package model image fork space dataset")
_SECTIONED = word_set("blog article news post doc shop product forum wiki")
_LOOKUPS = ("year", "month", "day", "date", "email")
_METHOD_VERBS = {"GET": "get", "PUT": "update", "PATCH": "update", "DELETE": "delete"}


def singular(word: str) -> str:
    if word in _IRREGULAR or word in _UNCOUNTED:
        return _IRREGULAR.get(word, word)
    if re.search(r"(ss|x|sh|[^a]ch|[^ao]us|alias)es$", word):
        return word[:-2]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-1] if len(word) > 2 and re.search(r"[^sui]s$", word) else word


def _phrase(text: str) -> list[str]:
    """The words of a static part that are worth reading."""
    if extension := extension_of(text):
        text = text[: -len(extension) - 1] if extension in FORMATS else text
    if VERSION.fullmatch(text):
        return []
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|%[0-9A-Fa-f]{2}", " ", text)
    words = re.findall(r"[^\W\d_][^\W_]*", spaced.lower())
    return [] if len(words) == 1 and words[0] in _FILLER else words


def parameter_name(before: Sequence[str], kind: str, taken: set[str], is_scope: bool) -> str:
    """`before` has the static parts so far. A scope is a name that another name follows."""
    phrases = [[w for w in words if w.isascii()] for text in before if (words := _phrase(text))]
    phrases = [words for words in phrases if words]
    noun: list[str] = []
    for words in reversed(phrases):
        if words in (["add"], ["remove"]):
            noun = ["item"]
        elif words[0] in VERBS and singular(words[0]) == words[0]:
            noun = words[1:] or ([] if words is not phrases[0] else words)
        else:
            noun = words
        if noun := [word for word in noun if word not in _FILLER][-2:]:
            break
    noun = [*noun[:-1], *map(singular, noun[-1:])]

    if kind in _OWN_NAMES:
        name = _OWN_NAMES[kind]
    elif is_scope and (noun[-1] in _OWNED if noun else kind == "name"):
        name = "owner"
    elif is_scope and kind == "name" and noun and noun[-1] in _SECTIONED:
        name = "category"
    elif noun and noun[-1] in _SELF_NAMING:
        name = "_".join(noun)
    else:
        name = "_".join([*noun, _ENDINGS.get(kind, "id")])
    if name in taken and kind not in _OWN_NAMES:
        name = _ENDINGS.get(kind, "item_id")
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}_{number}"
    taken.add(unique)
    return unique


def service_name(pieces: Sequence[Piece], choices: Sequence[str], methods: int) -> str:
    """ "Pay invoice" for `/shop.invoice.{invoice_id}.pay`. `choices` are the query's values."""
    if pieces and all(isinstance(piece, str) for piece in pieces):
        file = "".join(map(str, pieces)).rpartition("/")[2]
        if extension_of(file) in ASSETS:
            return f"File {file}"
    phrases: list[list[str]] = []
    selected = False  # whether a parameter follows the last phrase
    owned = False  # whether one comes right before it
    last_kind = ""
    verbs_last = sorted(choices, key=lambda choice: choice.lower() in VERBS)
    for piece in [*pieces, *(f"/{choice}" for choice in verbs_last)]:
        if not isinstance(piece, str):
            selected, last_kind = True, piece.parameter.kind
            continue
        for text in re.split(r"[/:;,|&~!=]|%2F", re.sub(_INNER_DOT, "/", piece)):
            if (words := _phrase(text)) and not (text[:1] == "." and text[1:].lower() in FORMATS):
                if selected and phrases:
                    phrases[-1][-1] = singular(phrases[-1][-1])
                phrases.append(words)
                owned, selected = selected, False
    if not phrases:
        return {"": "Home page", "file": "Top-level files"}.get(last_kind, f"Page by {last_kind}")

    last = phrases[-1]
    parent = phrases[-2] if len(phrases) > 1 else []
    if selected and last_kind in ("path", "file"):
        words = [*last[:-1], singular(last[-1]), "files"] if singular(last[-1]) != "file" else last
    elif not selected and isinstance(end := pieces[-1] if pieces else "", str) and end in PAGES:
        words = [*last, "page"]
    elif selected and pieces[-1] in PAGES:
        words = [*last[:-1], singular(last[-1]), "page"]
    elif last[0] in VERBS and (len(last) > 1 or (parent and not (selected and owned))):
        thing = last[1:] or parent
        plural = last[0] in ("list", "search", "count", "export", "import") or len(last) > 1
        words = [last[0], *thing[:-1], thing[-1] if plural else singular(thing[-1])]
    elif last[0] in KEYWORDS and len(last) == 1 and parent and not selected:
        is_self = last[0] in ("me", "self")
        words = ["get", "current", *parent[:-1], singular(parent[-1])] if is_self else last + parent
    elif last[0] in VERBS and not selected:
        words = last
    else:
        is_collection = not selected and singular(last[-1]) != last[-1]
        thing = [*last[:-1], singular(last[-1])] if selected else last
        verb = _verb(methods, is_collection)
        if verb == "create":
            thing = [*thing[:-1], singular(thing[-1])]
        words = [verb, *(parent if owned or len(thing) == 1 else []), *thing]
        words += ["by", last_kind] * (selected and last_kind in _LOOKUPS)
    text = " ".join(word for i, word in enumerate(words) if word not in words[:i])
    return text[:1].upper() + text[1:]


_INNER_DOT = re.compile(rf"\.(?!(?:{'|'.join(sorted(FORMATS))})$)")


def _verb(methods: int, is_collection: bool) -> str:
    used = {method for bit, method in enumerate(HTTP_METHODS[:5]) if methods >> bit & 1} or {"GET"}
    verbs = {_METHOD_VERBS.get(method, "create" if is_collection else "submit") for method in used}
    if len(verbs) > 1:
        return "manage"
    return "list" if verbs == {"get"} and is_collection else verbs.pop()


def distinct_names(names: Sequence[str], templates: Sequence[str]) -> list[str]:
    """Where services share a name, add the words that only one of their templates has."""
    sharing: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        sharing.setdefault(name, []).append(place)
    result = list(names)
    for name, places in sharing.items():
        if len(places) == 1:
            continue
        terms = [dict.fromkeys(re.findall(r"[\w-]+", templates[place])) for place in places]
        counts = Counter(term for own in terms for term in own)
        for place, own in zip(places, terms, strict=True):
            extra = ", ".join(term for term in own if counts[term] < len(places))
            result[place] = f"{name} ({extra})" if extra else name
    seen: Counter[str] = Counter()
    for place, name in enumerate(result):
        seen[name] += 1
        if seen[name] > 1:
            result[place] = f"{name} {seen[name]}"
    return result
