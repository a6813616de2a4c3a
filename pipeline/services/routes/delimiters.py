"""Which characters cut an application's URLs into parts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.services.routes.lexicon import Lexicon
from pipeline.services.routes.summary import not_found
from pipeline.services.routes.values import (
    ASSETS,
    DATE,
    FORMATS,
    IP_ADDRESS,
    UUID,
    is_certain_value,
)

DELIMITERS = "/.;:,|&~!-_"  # a tie goes to the first
USUAL_SHARE = 0.9
_ALWAYS_CUT = "/?&=;:"
_URLS_READ = 2_000
# These also join the words of one name, so they need more proof.
_JOINERS = "-_"

SESSION_PATTERN = r";(?:jsessionid|JSESSIONID)=[^/?]*"
SESSION = re.compile(SESSION_PATTERN + "$")
_EXTENSION = rf"(?i)\.({'|'.join(sorted(FORMATS | ASSETS))})$"
# Values that hold delimiters of their own, and are never cut.
_WHOLE = re.compile(
    rf"{UUID}|(?<!\d){DATE}(?!\d)|(?<!\d)(?<!\d\.){IP_ADDRESS}(?![\d])"
    r"|(?<![\w+])[\w+]+(?:@|%40)(?:[A-Za-z0-9-]+\.)+?(?:com|org|net|edu|gov|io|test|[a-z]{2})(?![a-z])"
)
_BARE_ID = re.compile(rf"\d+|{UUID}|{DATE}|(?=[A-Za-z]*\d)[0-9A-Za-z-]{{6,}}")


def find_delimiter(summary: pa.Table) -> str:
    """The delimiter of the one application in `summary`: the one in over 90% of its URLs.

    A leading slash, an extension and the inside of a UUID or a date do not count. Of several,
    the one that makes most cuts where the URLs differ wins; with none, the slash.
    """
    urls = list(compress(summary["url"].to_pylist(), ~not_found(summary)))
    paths = [
        _WHOLE.sub("0", re.sub(_EXTENSION, "", SESSION.sub("", url.partition("?")[0]))).strip("/")
        for url in urls[:: len(urls) // _URLS_READ + 1]
    ]
    shared = len(commonprefix(paths))  # noqa: RUF071
    cuts = {}
    for delimiter in DELIMITERS:
        holding = [path for path in paths if delimiter in path]
        if len(holding) > USUAL_SHARE * len(paths):
            cuts[delimiter] = sum(path.count(delimiter, shared) for path in holding)
            if delimiter != "/" and not _heads_repeat(holding, delimiter):
                del cuts[delimiter]
    return max(cuts, key=cuts.__getitem__, default="/")


def _heads_repeat(paths: list[str], delimiter: str) -> bool:
    """Routes begin with the same few words. Slugs and host names do not."""
    heads = Counter(path.partition(delimiter)[0].rpartition("/")[2] for path in paths)
    if delimiter not in _JOINERS:
        return len(heads) <= max(len(paths) / 2, 8)
    ids_inside = re.compile(rf"[a-zA-Z]{delimiter}\d+(?:{delimiter}|$)")
    numbered = sum(ids_inside.search(path) is not None for path in paths)
    return len(heads) <= min(len(paths) / 4, 60) and numbered >= len(paths) / 5


def may_hold(texts: pa.Array, mark: str) -> bool:
    """False if no text has the character: one quick scan of the array's bytes."""
    return bool((np.frombuffer(texts.buffers()[2] or b"", np.uint8) == ord(mark)).any())


def cut_parts(urls: pa.Array, delimiter: str) -> pa.ListArray:
    """Each URL's parts, none of them empty: the terms of the four iterations."""
    if isinstance(urls, pa.ChunkedArray):
        urls = urls.combine_chunks()
    for mark in sorted({delimiter, *_ALWAYS_CUT} - {"/"}):
        if may_hold(urls, mark):
            urls = pc.replace_substring(urls, mark, "/")
    if may_hold(urls, "."):
        urls = pc.replace_substring_regex(urls, _EXTENSION[:-1] + "(/|$)", r"/\1/")
    lists = pc.split_pattern(urls, "/")
    filled = pc.greater(pc.binary_length(lists.values), 0)
    kept_before = pa.concat_arrays(
        [pa.array([0], pa.int32()), pc.cumulative_sum(filled.cast(pa.int32()))]
    )
    return pa.ListArray.from_arrays(kept_before.take(lists.offsets), lists.values.filter(filled))


def part_cutter(delimiter: str) -> Callable[[str], list[str]]:
    """`cut_parts`, for one text that has no extension."""
    return re.compile(f"[^{re.escape(_ALWAYS_CUT + delimiter)}]+").findall


def inner_cuts(segments: Sequence[str], delimiter: str, lexicon: Lexicon) -> dict[str, list[str]]:
    """The segments that hold parts of their own, each as texts and delimiters by turns.

    The application's delimiter cuts every segment. Another cuts a family of segments, those that
    begin with one word, when that shows routes: `shop.invoice.123.pay`, `shop.order.7`.
    """
    cuts = {}
    candidates = [segment for segment in segments if not segment.isalnum()]
    for mark in sorted(DELIMITERS[1:], key=lambda mark: mark != delimiter):
        holding = [segment for segment in candidates if mark in segment and segment not in cuts]
        families: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for segment in holding:
            pieces = _split(segment, mark)
            if len(pieces) > 1 and all(pieces) and "=" not in segment:
                families[pieces[0]][segment] = pieces
        for head, family in families.items():
            if mark == delimiter or _shows_routes(head, list(family.values()), mark, lexicon):
                cuts.update(family)
    return cuts


def _shows_routes(head: str, family: list[list[str]], mark: str, lexicon: Lexicon) -> bool:
    if len(family) < 3 or not head.isalpha():
        return False
    forms: Counter[tuple[str, ...]] = Counter()
    for pieces in family:
        form = tuple("" if _is_id(text) else text for text in pieces[::2])
        if "" in form and all(lexicon.is_route_word(text) for text in form[1:] if text):
            forms[form] += 1
    repeated = [form for form, count in forms.items() if count > 1]
    with_action = [form for form in forms if form[-1] and form.count("") <= 2]
    if mark in _JOINERS:
        return len(set(repeated) & set(with_action)) >= 3 and forms.total() >= 0.8 * len(family)
    if forms.total() < 0.2 * len(family):
        return False
    return len(with_action) >= 2 or len(repeated) >= 3 or forms.total() >= 20


def _is_id(text: str) -> bool:
    return not text.isalpha() and (bool(_BARE_ID.fullmatch(text)) or is_certain_value(text))


def _split(segment: str, mark: str) -> list[str]:
    if mark in "-_.:" and _WHOLE.search(segment):
        pieces, start = [], 0
        for match in _whole_or_mark(mark).finditer(segment):
            if match[0] == mark:
                pieces += [segment[start : match.start()], mark]
                start = match.end()
        return [*pieces, segment[start:]]
    pieces = [mark] * (2 * segment.count(mark) + 1)
    pieces[::2] = segment.split(mark)
    return pieces


@cache
def _whole_or_mark(mark: str) -> re.Pattern[str]:
    return re.compile(f"{_WHOLE.pattern}|{re.escape(mark)}")
