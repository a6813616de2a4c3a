"""Counts the lexicon: how many vendors use each word in their routes, and where."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from benchmarks.routes.applications import PAGES
from benchmarks.routes.specs import Spec
from benchmarks.routes.styles import people
from pipeline.services.routes.lexicon import UNSEEN, Lexicon, key_of
from pipeline.services.routes.values import extension_of, is_certain_value, words_of

# The documents are all of APIs, so the usual pages of web sites count as if a few vendors had them.
PAGE_VENDORS = 3


class Usage(NamedTuple):
    """One vendor's vocabulary. The number is a column of `Lexicon.segments`."""

    segments: set[tuple[str, int]]
    words: set[tuple[str, int]]
    pairs: set[str]
    prose: set[str]


def usage_by_vendor(specs: Iterable[Spec]) -> dict[str, Usage]:
    usages: defaultdict[str, Usage] = defaultdict(lambda: Usage(set(), set(), set(), set()))
    for spec in specs:
        usage = usages[spec.vendor]
        usage.prose.update(spec.words)
        for template in spec.routes:
            if extension := extension_of(template):
                template = template[: -len(extension) - 1]
            parts = ["", *template.replace(":", "/").split("/")[1:], "", ""]
            for before, text, after, later in zip(*(parts[n:] for n in range(4)), strict=False):
                words = words_of(text)
                if "{" in text or not words or is_certain_value(text):
                    continue
                columns = [0, *[1 if "{" in after else 2] * bool(after), *[3] * ("{" in before)]
                columns += [4] * ("{" in after and "{" in later)
                usage.segments.update((key_of(text), column) for column in columns)
                usage.words.update((word, 0) for word in words)
                usage.words.update((words[-1], column) for column in columns)
                usage.prose.update(words)
                if before and "{" not in before:
                    usage.pairs.add(f"{key_of(before)} {key_of(text)}")
    return dict(usages)


def count_lexicon(usages: list[Usage]) -> Lexicon:
    segments = _columns(entry for usage in usages for entry in usage.segments)
    words = _columns(entry for usage in usages for entry in usage.words)
    for page in PAGES:
        segments[key_of(page)][0] += PAGE_VENDORS
        for word in words_of(page):
            words[word][0] += PAGE_VENDORS
    pairs = Counter(pair for usage in usages for pair in usage.pairs)
    prose = Counter(word for usage in usages for word in usage.prose if len(word) < 25)
    letters = Counter(a + b for word in words if word.isascii() for a, b in pairwise(f" {word} "))
    totals: Counter[str] = Counter()
    for pair, count in letters.items():
        totals[pair[0]] += count
    return Lexicon(
        segments={
            k: v for k, v in sorted(segments.items()) if v[0] > 1 or (k in words and k in prose)
        },
        words=dict(sorted(words.items())),
        pairs={pair: count for pair, count in sorted(pairs.items()) if count > 1},
        prose={word: count for word, count in sorted(prose.items()) if count > 1},
        letters={p: round(math.log(n / totals[p[0]]), 2) for p, n in sorted(letters.items())},
        names={name: 1 for names in people("en_US") for name in names},
    )


def _columns(entries: Iterable[tuple[str, int]]) -> defaultdict[str, list[int]]:
    counts: defaultdict[str, list[int]] = defaultdict(lambda: list(UNSEEN))
    for key, column in entries:
        counts[key][column] += 1
    return counts
