"""A bounded sample of an application's URLs, in which a rare route survives beside a huge one.

Every choice is "the lowest few hashes of a group", so the sample of merged samples is exactly the
sample of all their rows, however the rows were split or ordered.
"""

from functools import cache

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.bits import mix
from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import stable_hash
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.keywords import ABSENT, EMPTY_WORD, keyword_table, value_of, with_byte
from pipeline.core.arrays.strings import unpack
from pipeline.services.routes.answers import SERVED
from pipeline.services.routes.lexicon import FITTED, KEYWORDS, VERBS, load_lexicon
from pipeline.services.routes.model import URL_SCHEMA

KEPT_WHOLE = 8_000  # a larger application keeps this many at random, and more as below
_BUSIEST = 1_000
_PER_FORM = 24
_PER_SKELETON = 128
_PER_VAGUE_SKELETON = 400
_SKELETONS = 30_000
_COMMON_VENDORS = 8
# A guess may be redirected twice on its way to a 404, so a route needs more other answers.
_ANSWERS_TO_A_GUESS = 3

_SEED = 0x2545F4914F6CDD1D
_CUTS = np.isin(np.arange(256), list(b"/.;:,|&?=")).astype(np.uint8)


def summarise(rows: pa.Table) -> pa.Table:
    """A bounded sample of each application's rows, in URL_SCHEMA, sorted by application and URL."""
    rows = rows.select(URL_SCHEMA.names).cast(URL_SCHEMA)
    applications = column(rows, "application").dictionary_encode().indices.to_numpy()
    sizes = np.bincount(applications)
    keep = np.ones(len(rows), bool)
    for application in np.flatnonzero(sizes > KEPT_WHOLE):
        own = np.flatnonzero(applications == application)
        keep[own] = _sample(rows if len(own) == len(rows) else rows.take(own))
    return rows.filter(keep).sort_by([("application", "ascending"), ("url", "ascending")])


def not_found(rows: pa.Table) -> Bools:
    """URLs that the server never served, and disowned more than now and then."""
    is_often = _ANSWERS_TO_A_GUESS * rows["missing"].to_numpy() >= rows["requests"].to_numpy()
    found: Bools = is_often & (rows["answers"].to_numpy() & SERVED == 0)
    return found


def _sample(rows: pa.Table) -> Bools:
    urls = column(rows, "url")
    luck = stable_hash(urls).view(np.uint64)
    missing = not_found(rows)
    keep = _lowest(luck >> 1 | missing.astype(np.uint64) << 63, KEPT_WHOLE)

    requests = np.where(missing, 0, rows["requests"].to_numpy().clip(0, 2**31)).astype(np.uint64)
    keep |= _lowest((2**31 - requests) << 32 | luck >> 32, _BUSIEST) & (requests > 1)

    found = np.flatnonzero(~missing)
    skeletons, forms, heads, tails = (np.zeros(len(urls), np.int64) for _ in range(4))
    vague = np.zeros(len(urls), bool)
    _sign(
        *unpack(urls),
        len(urls),
        _CUTS,
        _common_words(),
        skeletons,
        forms,
        heads,
        tails,
        vague.view(np.uint8),
    )
    limits = np.where(vague, _PER_VAGUE_SKELETON, _PER_SKELETON)
    keep[found[_spread(skeletons[found], forms[found], luck[found], limits[found], _PER_FORM)]] = (
        True
    )
    # A rare word before or after a name is lost among the names' forms, so it is sampled apart.
    found = found[vague[found]]
    for words, limit in (heads, _PER_SKELETON), (tails, _PER_FORM):
        keep[found[_spread(skeletons[found], words[found], luck[found], limit, 1)]] = True
    return keep


def _lowest(keys: np.ndarray, count: int) -> Bools:
    lowest: Bools = keys <= np.partition(keys, count - 1)[count - 1]
    return lowest


def _spread(
    groups: Int64s, subgroups: Int64s, luck: np.ndarray, limits: Int64s | int, most: int
) -> Bools:
    """Keep the rows whose ranks, at three levels, have a small product.

    So every group keeps a row, a group's first subgroups keep many, and its later ones keep one.
    """
    keys = groups.view(np.uint64) >> 38 << 38 | subgroups.view(np.uint64) >> 44 << 18 | luck >> 46
    order = np.argsort(keys)
    keys = keys[order]
    new_group, new_subgroup, new_row = (_changes(keys >> shift) for shift in (38, 18, 0))
    group_rank = np.cumsum(new_group)
    subgroup_rank = _rank(new_subgroup, new_group)
    row_rank = _rank(new_row, new_subgroup)
    product = np.empty(len(keys), np.int64)
    product[order] = np.where(
        (row_rank <= most) & (group_rank * subgroup_rank * row_rank <= _SKELETONS),
        subgroup_rank * row_rank,
        _SKELETONS,
    )
    return product <= limits


def _changes(keys: np.ndarray) -> Bools:
    changes = np.ones(len(keys), bool)
    changes[1:] = keys[1:] != keys[:-1]
    return changes


def _rank(steps: Bools, restarts: Bools) -> Int64s:
    count = np.cumsum(steps)
    return np.asarray(count - np.maximum.accumulate(np.where(restarts, count, 0)) + 1)


@cache
def _common_words() -> Int64s:
    """The route words that many vendors use."""
    segments = load_lexicon(FITTED).segments
    words = {key for key, counts in segments.items() if counts[0] >= _COMMON_VENDORS}
    return keyword_table((word.encode(), 1) for word in sorted(words | VERBS | KEYWORDS))


@inline
def _fold(state: int, value: int) -> int:
    return mix(state ^ value ^ 0x1B03738712FAD5C9, _SEED)


@kernel
def _sign(
    data: Bytes,
    offsets: Int32s,
    count: int,
    cuts: Bytes,
    common: Int64s,
    skeletons: Int64s,
    forms: Int64s,
    heads: Int64s,
    tails: Int64s,
    vague: Bytes,
) -> int:
    """Hash each URL four ways.

    The skeleton has its delimiters and common route words; the form has its other words, but no
    ids; the tail has the last of those words, and the head the rest. A vague skeleton can hide
    many routes.
    """
    for row in range(count):
        skeleton = form = head = tail = unknown = parts = 0
        letters = run = EMPTY_WORD
        words = 1
        digits = run_digits = past_hex = number = runs = 0
        ends_commonly = False
        end = offsets[row + 1]
        for position in range(offsets[row], end + 1):
            byte = data[position] + 0 if position < end else 47
            if 48 <= byte <= 57:
                digits += 1
                run_digits += 1
                number = (number * 11 + byte) & 0xFFFF
                continue
            if 97 <= (byte | 32) <= 122 or byte >= 128:
                letters = with_byte(letters, byte | 32)
                run = with_byte(run, byte | 32)
                past_hex |= (byte | 32) > 102  # hex letters alone make no word
                continue
            if run != EMPTY_WORD:
                runs += 1
                ends_commonly = runs > 1 and value_of(common, run) != ABSENT
            if past_hex and not run_digits:
                words = _fold(words, run)
            run, run_digits, past_hex = EMPTY_WORD, 0, 0
            if not cuts[byte]:
                continue
            parts += 1
            if letters == EMPTY_WORD:
                kind = 2 if digits else 3
                if digits == 1 and parts <= 4:  # perhaps a version
                    form = _fold(form, number)
            elif digits <= 2 and (
                letters == 249 or value_of(common, letters) != ABSENT
            ):  # 249 is "v"
                kind = letters
                form = _fold(form, number)
            elif digits <= 2 or words != 1:
                kind = 4 if digits <= 2 else 5
                if ends_commonly and runs <= 4 and not digits:  # perhaps `shop-order-list`
                    kind = 8 + runs
                tail = _fold(0, letters + number if digits <= 2 else words)
                head, form = form, _fold(form, tail)
                unknown += 1 if digits <= 2 else 2
            else:
                kind = 6
            skeleton = _fold(skeleton, kind * 256 + byte)
            letters, words, digits, number, runs = EMPTY_WORD, 1, 0, 0, 0
        skeletons[row], forms[row], heads[row], tails[row] = skeleton, form, head, tail
        vague[row] = unknown > 1
    return 0
