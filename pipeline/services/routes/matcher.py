"""Assigns URLs to routes, with one pass over each URL's bytes.

The routes' regexes are compiled into one automaton, so the two cannot disagree. All its live
states advance together, so no URL can make it backtrack.
"""

import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import flags, offsets_of, unpack
from pipeline.errors import StorageError
from pipeline.services.routes.queries import filter_queries, trim_queries

_TOKEN = re.compile(
    r"(?P<repeat>(?:\[(?:\\.|[^\]\\])+\]|\.)[+*])|(?P<open>\(\?:)|(?P<close>\)\??)|(?P<bar>\|)"
    r"|(?P<maybe>/\?)|(?P<text>(?:\\[^\w]|(?!/\?)[^\\.\[\](){}|*+?^$])+)|(?P<other>.)",
    re.DOTALL,
)
_ESCAPED = re.compile(r"\\(.)")
_QUERY_KEY = re.compile(r"(?:^|&)([^=&]+)=")
_NONE = np.iinfo(np.int32).max


class Matcher:
    """Finds the first regex of its application that each URL matches.

    An application's `declared` regexes come before its own. Equal lists of them are compiled once.
    """

    def __init__(
        self,
        regexes: Mapping[str, Sequence[str]],
        declared: Mapping[str, tuple[str, ...]] | None = None,
    ) -> None:
        self._applications = pa.array(list(regexes), pa.string())
        lists: dict[tuple[str, ...], int] = {}
        earlier = [declared[name] if declared else () for name in regexes]
        numbers = [lists.setdefault(each, len(lists)) for each in earlier]
        self._declared = _declared_lists(tuple(lists))
        self._own = _Lists(
            list(regexes.values()), [self._declared.paths_of[number] for number in numbers]
        )
        # The last of each is for no application.
        self._list_of = np.array([*numbers, -1], np.int32)
        self._own_start = np.array([*map(len, earlier), 0], np.int32)
        self._catch_alls = self._own_start + [
            own.index("^.*$") if "^.*$" in own else len(own) for own in [*regexes.values(), []]
        ]

    def assign(self, applications: pa.Array, urls: pa.Array) -> tuple[Int32s, pa.Array]:
        """Each URL's place in its application's list, or -1; and the URL as it is reported."""
        if isinstance(applications, pa.ChunkedArray):
            applications = applications.combine_chunks()
        encoded = pc.dictionary_encode(applications)
        known = pc.index_in(encoded.dictionary.cast(pa.string()), self._applications).fill_null(-1)
        roots = known.to_numpy()[encoded.indices.to_numpy()]

        def chooses(paths: pa.Array, owners: np.ndarray, pairs: pa.Array) -> Bools:
            own, shared = roots[owners], self._list_of[roots[owners]]
            groups = self._first(self._declared.paths, self._own.paths, own, paths.take(owners))
            keys = pc.list_element(pc.split_pattern(pairs, "=", max_splits=1), 0)
            return self._own.choose(own, groups, keys) | self._declared.choose(shared, groups, keys)

        reported = filter_queries(trim_queries(urls.cast(pa.string())), chooses)
        wholes = self._declared.whole, self._own.whole
        places = self._first(*wholes, roots, reported)
        # A choice that was never learnt belongs to the bare path, and its value is not kept.
        unlearnt = (places == -1) | (places == self._catch_alls[roots])
        if (len(self._own.keys) or len(self._declared.keys)) and unlearnt.any():
            bare = pc.replace_substring_regex(reported.filter(unlearnt), r"\?.*", "")
            places[unlearnt] = self._first(*wholes, roots[unlearnt], bare)
            reported = pc.replace_with_mask(reported, pa.array(unlearnt), bare)
        return places, reported

    def _first(
        self, declared: "_Automaton", own: "_Automaton", roots: Int32s, urls: pa.Array
    ) -> Int32s:
        places = own.run(roots, urls)
        if not self._own_start.any():
            return places
        earlier = declared.run(self._list_of[roots], urls)
        is_own = (earlier < 0) & (places >= 0)
        return np.where(is_own, places + self._own_start[roots], earlier)


class _Paths(NamedTuple):
    """Of one list: its length, and the place of the first regex for each path."""

    size: int
    firsts: dict[str, int]


class _Lists:
    """Lists of regexes, compiled whole and as paths alone. Each may go on from an `earlier` one."""

    def __init__(
        self, lists: Sequence[Sequence[str]], earlier: Sequence[_Paths] | None = None
    ) -> None:
        self.whole = _Automaton(lists)
        halves = [[_halves(regex) for regex in own] for own in lists]
        self.paths_of = [_Paths(len(own), {}) for own in lists]
        keys: set[str] = set()
        for number, own in enumerate(halves):
            start, known = earlier[number] if earlier else (0, {})
            firsts = self.paths_of[number].firsts
            for place, (path, query) in enumerate(own, start):
                group = known.get(path, firsts.setdefault(path, place))
                keys.update(f"{number} {group} {key}" for key in _QUERY_KEY.findall(query))
        # "list route key" for each key that chooses among the routes of one path.
        self.keys = pa.array(sorted(keys), pa.string())
        # Only queries need the paths, but those may be the queries of a later list.
        self.paths = _Automaton(
            [
                [path for path, _ in own] if not earlier or any(query for _, query in own) else []
                for own in halves
            ]
        )

    def choose(self, lists: Int32s, groups: Int32s, keys: pa.Array) -> Bools:
        if not len(self.keys):
            return np.zeros(len(keys), bool)
        labels = [pa.array(numbers).cast(pa.string()) for numbers in (lists, groups)]
        return flags(pc.is_in(pc.binary_join_element_wise(*labels, keys, " "), self.keys))


_declared_lists = lru_cache(maxsize=32)(_Lists)


def _halves(regex: str) -> tuple[str, str]:
    """A regex for the path alone, and the unescaped rest."""
    for token in _TOKEN.finditer(regex):
        if token.lastgroup == "text":
            for escape in _ESCAPED.finditer(token[0]):
                if escape[1] == "?":
                    cut = token.start() + escape.start()
                    return regex[:cut] + "$", _ESCAPED.sub(r"\1", regex[cut + 2 : -1])
    return regex, ""


class _Automaton:
    """A trie of regexes for each application."""

    def __init__(self, regexes: Sequence[Sequence[str]]) -> None:
        self._classes: dict[str, int] = {}
        self._roots = np.full(len(regexes) + 1, -1, np.int32)  # The last is for no application.
        # Each trie is packed as soon as it is built, since a dict for each state is far larger.
        sizes, labels, targets, loops, accepts = packed = [array("i") for _ in range(5)]
        self._largest = 1
        for application, own in enumerate(regexes):
            accepted = self._build_trie(own)
            self._roots[application] = root = len(sizes)
            states = range(len(self._edges))
            sizes.extend(map(len, self._edges))
            labels.extend(chain.from_iterable(self._edges))
            targets.extend(root + state for edges in self._edges for state in edges.values())
            loops.extend(self._loops.get(state, -1) for state in states)
            accepts.extend(accepted.get(state, _NONE) for state in states)
            self._largest = max(self._largest, len(states))
        arrays = [np.frombuffer(values, np.int32) for values in packed]
        members = np.array([_members(pattern) for pattern in self._classes], np.uint8)
        self._tables: tuple[Any, Any, Any, Any, Any, Any, Any] = (
            offsets_of(arrays[0]), arrays[1], arrays[2], arrays[3], members, arrays[4],
            _shortcuts(arrays[0], arrays[1], arrays[2], arrays[3], members),
        )  # fmt: skip

    def _build_trie(self, regexes: Sequence[str]) -> dict[int, int]:
        """Gives the place of the first regex that each state accepts."""
        # An edge is labelled with a byte, or with 256 + the number of a class of bytes.
        self._edges: list[dict[int, int]] = [{}]
        self._loops: dict[int, int] = {}
        accepted: dict[int, int] = {}
        for place, regex in enumerate(regexes):
            if regex[:1] != "^" or regex[-1:] != "$":
                raise _foreign(regex)
            for state in self._follow([0], _TOKEN.finditer(regex[1:-1]))[0]:
                accepted.setdefault(state, place)
        return accepted

    def run(self, applications: Int32s, urls: pa.Array) -> Int32s:
        places = np.empty(len(urls), np.int32)
        live = np.empty(4 * self._largest, np.int32)
        data, offsets = unpack(urls)
        roots = self._roots[applications]
        _run(data, offsets, len(urls), roots, *self._tables, live, 2 * self._largest, places)
        return places

    def _follow(self, starts: list[int], tokens: Iterator[re.Match[str]]) -> tuple[list[int], str]:
        """Add the tokens up to the end of a group; give the states reached, and its closing."""
        states = starts
        finished: list[int] = []
        for token in tokens:
            kind, text = token.lastgroup, token[0]
            if kind == "text":
                literal = _ESCAPED.sub(r"\1", text).encode()
                states = [self._walk(state, literal) for state in states]
            elif kind == "maybe":
                states = states + [self._walk(state, b"/") for state in states]
            elif kind == "repeat":
                number = self._classes.setdefault(text[:-1], len(self._classes))
                inside = [self._walk(state, [256 + number]) for state in states]
                self._loops.update(dict.fromkeys(inside, number))
                states = inside + states if text[-1] == "*" else inside
            elif kind == "open":
                inside, closing = self._follow(states, tokens)
                states = inside + states if closing == ")?" else inside
            elif kind == "bar":
                finished, states = finished + states, starts
            elif kind == "close":
                return finished + states, text
            else:
                raise _foreign(token.string)
        return finished + states, ""

    def _walk(self, state: int, labels: Sequence[int]) -> int:
        edges = self._edges
        for label in labels:
            state = edges[state].setdefault(label, len(edges))
            if state == len(edges):
                edges.append({})
        return state


def _shortcuts(
    sizes: Int32s, labels: Int32s, targets: Int32s, loops: Int32s, members: Bytes
) -> Int32s:
    """For each state, the label that leaves no choice, or -1.

    That is a byte that leads to the next state, or a class that only its loop takes.
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    shortcuts = np.where(loops >= 0, 256 + loops, -1).astype(np.int32)
    is_chain = (sizes[owners] == 1) & (targets == owners + 1) & (labels < 256) & (loops[owners] < 0)
    shortcuts[owners[is_chain]] = labels[is_chain]
    owners, labels = owners[loops[owners] >= 0], labels[loops[owners] >= 0]
    is_taken = members.reshape(-1, 256)[loops[owners], labels & 255] > 0
    shortcuts[owners[is_taken | (labels >= 256)]] = -1
    return shortcuts


def _members(pattern: str) -> list[bool]:
    compiled = re.compile(pattern)
    return [compiled.match(chr(byte)) is not None for byte in range(256)]


def _foreign(regex: str) -> StorageError:
    return StorageError(f"the regex {regex!r} was not written by this version: run Services again")


@kernel
def _run(
    data: Bytes,
    offsets: Int32s,
    count: int,
    roots: Int32s,
    first_edge: Int32s,
    labels: Int32s,
    targets: Int32s,
    loops: Int32s,
    members: Bytes,
    accepts: Int32s,
    shortcuts: Int32s,
    live: Int32s,
    half: int,
    places: Int32s,
) -> int:
    for row in range(count):
        now, size = 0, 1 if roots[row] >= 0 else 0
        live[0] = roots[row]
        position, stop = offsets[row] + 0, offsets[row + 1] + 0
        while position < stop and size:
            if size == 1:
                state = live[now] + 0
                while position < stop and shortcuts[state] == data[position]:
                    state, position = state + 1, position + 1
                live[now], members_at = state, (shortcuts[state] - 256) * 256
                while position < stop and members_at >= 0 and members[members_at + data[position]]:
                    position += 1
                if position == stop:
                    break
            byte = data[position]
            position += 1
            later = half - now
            end = later
            # Only a state with a loop can be reached twice: by its loop, and from its one parent.
            for slot in range(now, now + size):
                state = live[slot]
                if loops[state] >= 0 and members[loops[state] * 256 + byte]:
                    live[end] = state
                    end += 1
            looped = end
            for slot in range(now, now + size):
                state = live[slot]
                for edge in range(first_edge[state], first_edge[state + 1]):
                    label = labels[edge]
                    if label == byte:
                        live[end] = targets[edge]
                        end += 1
                    elif label >= 256 and members[(label - 256) * 256 + byte]:
                        other = later
                        while other < looped and live[other] != targets[edge]:
                            other += 1
                        if other == looped:
                            live[end] = targets[edge]
                            end += 1
            now, size = later, end - later
        best = _NONE
        for slot in range(now, now + size):
            best = min(best, accepts[live[slot]])
        places[row] = -1 if best == _NONE else best
    return 0
