"""Applications that route by query: `index.php?action=pay&id=7`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.strings import flags, offsets_of
from pipeline.services.routes.delimiters import may_hold
from pipeline.services.routes.lexicon import VERBS, Lexicon
from pipeline.services.routes.values import SCRIPTS, word_set, words_of

# Keys by which frameworks choose a handler.
_ROUTING = word_set(
    """action act do cmd command op operation method controller ctrl module mod task option route
    rest_route handler func function fn fuseaction dispatch service request"""
)
_ALSO_DATA = word_set("task service request option route method")
# Keys that do so in some applications, and carry data in others.
_SOMETIMES = word_set("r c m a p page view mode section screen tab type event component step go")
# Keys whose values are words, yet never a route.
_DATA = re.compile(
    r"(?i)^(?:q|s|id|.*(?:query|search|keyword|term|sort|order|filter|name|user|login|mail|token|pass"
    r"|secret|key|session|lang|locale|tag|title|text|city|country|author|callback|redirect|_id).*"
    r"|utm_.*|dir|format|output|ref|source|from|to|url|next|status|state|category|cat|slug|code)="
)
_CHOICE = (
    r"^[A-Za-z_][A-Za-z_.-]{0,23}="
    r"(?:/|%2F)?[A-Za-z](?:[A-Za-z_./-]|%2F|[0-9](?:[A-Za-z_/]|$)){0,47}$"
)
_ROUTING_KEY = f"(?i)^(?:{'|'.join(sorted(_ROUTING))})="
_SCRIPT = (
    rf"(?i)(?:^/?|\.(?:{'|'.join(sorted(SCRIPTS))}|action|exe|dll)/?|/(?:api|index|app|rpc)/?)$"
)
_IS_SCRIPT = re.compile(_SCRIPT)
_MOST_KEYS = 3

Pair = tuple[str, str | None]  # a key, and its value if that is static


def trim_queries(urls: pa.Array) -> pa.Array:
    """Drop fragments, and the query parameters that cannot choose a route. The rest are sorted."""
    if isinstance(urls, pa.ChunkedArray):
        urls = urls.combine_chunks()
    if may_hold(urls, "#"):
        urls = _before(urls, "#")

    def may_choose(paths: pa.Array, owners: np.ndarray, pairs: pa.Array) -> Bools:
        distinct = pairs.dictionary_encode()
        wordy = _matches(distinct.dictionary, _CHOICE)
        routing, plain = wordy.copy(), wordy.copy()
        words = distinct.dictionary.filter(wordy)
        routing[wordy] = _matches(words, _ROUTING_KEY)
        plain[wordy] = ~_matches(words, _DATA.pattern)
        places = distinct.indices.to_numpy()
        chosen: Bools = routing[places]
        doubtful = (plain & ~routing)[places]
        chosen[doubtful] = _matches(paths.take(owners[doubtful]), _SCRIPT)
        return chosen

    return filter_queries(urls, may_choose)


def filter_queries(
    urls: pa.Array, choose: Callable[[pa.Array, np.ndarray, pa.Array], Bools]
) -> pa.Array:
    """Keep the `key=value` pairs that `choose(paths, each pair's row, pairs)` marks, sorted."""
    if not may_hold(urls, "?"):
        return urls
    halves = pc.split_pattern(urls, "?", max_splits=1)
    starts = halves.offsets.to_numpy()
    queried = np.flatnonzero(np.diff(starts) == 2)
    if len(queried) == 0:
        return urls
    paths = halves.values.take(starts[:-1])
    lists = pc.split_pattern(halves.values.take(starts[queried] + 1), "&")
    owners = queried[lists.value_parent_indices().to_numpy()]
    chosen = choose(paths, owners, lists.values)
    if not chosen.any():
        return paths
    kept = pa.table({"row": owners[chosen], "pair": lists.values.filter(chosen)})
    kept = kept.sort_by([("row", "ascending"), ("pair", "ascending")])
    sizes = np.bincount(owners[chosen], minlength=len(urls))
    queries = pa.ListArray.from_arrays(offsets_of(sizes[sizes > 0]), kept["pair"].combine_chunks())
    joined = pc.binary_join_element_wise(paths.filter(sizes > 0), pc.binary_join(queries, "&"), "?")
    return pc.replace_with_mask(paths, pa.array(sizes > 0), joined)


def _before(texts: pa.Array, mark: str) -> pa.Array:
    return pc.list_element(pc.split_pattern(texts, mark, max_splits=1), 0)


def _matches(texts: pa.Array, pattern: str) -> Bools:
    return np.array(flags(pc.match_substring_regex(texts, pattern)))


def query_routes(
    path: str, queries: Sequence[tuple[str, int]], is_alone: bool, lexicon: Lexicon
) -> list[tuple[Pair, ...]]:
    """The choices that split one path into routes, in match order. () is the path by itself.

    `is_alone` says that the application has hardly any other path.
    """
    parsed = [
        (
            [(key, value) for key, _, value in (p.partition("=") for p in query.split("&")) if key],
            count,
        )
        for query, count in queries
    ]
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pairs, count in parsed:
        for key, value in pairs:
            seen[key][value] += count
    is_script = is_alone or bool(_IS_SCRIPT.search(path))
    total = sum(count for _, count in queries)
    static = {key: _choices(key, values, total, is_script, lexicon) for key, values in seen.items()}
    ranked = sorted(seen, key=lambda key: (key.lower() not in _ROUTING, -seen[key].total(), key))
    keys = [key for key in ranked if static[key]][:_MOST_KEYS]
    found = {
        tuple((key, value if value in static[key] else None) for key, value in pairs if key in keys)
        for pairs, _ in parsed
    }
    return sorted(found, key=lambda pairs: (not pairs, [(k, v is None, v or "") for k, v in pairs]))


def _choices(
    key: str, values: Counter[str], total: int, is_script: bool, lexicon: Lexicon
) -> set[str]:
    """The values of `key` that are routes: none, if the key carries data."""
    known = {value for value in values if _is_handler(value, lexicon)}
    verbs = [value for value in known if not VERBS.isdisjoint(words_of(value))]
    share, use = len(known) / len(values), values.total() / total
    if key.lower() in _ROUTING:
        # On a REST path, `?action=login` is more often a filter, which most requests go without.
        if is_script or (len(verbs) >= 2 and use >= 0.9):
            usual = {value for value, count in values.items() if count > 1 and len(values) <= 200}
            if key.lower() in _ALSO_DATA and share < 0.5:
                usual = set()
            wordy = {value for value in usual if len(words_of(value)) <= 3}
            return known | {value for value in wordy if value.lower() not in lexicon.names}
    elif key.lower() in _SOMETIMES:
        if is_script and len(known) >= 2 and share >= 0.6 and use >= 0.3:
            return known
    elif is_script and len(verbs) >= max(3, len(values) / 2) and use >= 0.5:
        return known
    return set()


def _is_handler(value: str, lexicon: Lexicon) -> bool:
    words = words_of(value)
    if len(words) > 1 and words[0] in VERBS:
        return True
    is_person = all(word in lexicon.names and word not in VERBS for word in words)
    common = lexicon.vendors(value) >= 8
    return lexicon.is_route_word(value.removeprefix("com_")) and (common or not is_person)
