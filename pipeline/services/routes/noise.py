"""Requests that say nothing about an application's routes: 404s, scanners and junk."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Int64s
from pipeline.services.routes.answers import FAILED, MISSING, NOT_LOGGED, SERVED
from pipeline.services.routes.shapes import Row
from pipeline.services.routes.summary import not_found
from pipeline.services.routes.values import is_certain_value

_LONGEST_URL = 2_000

# No route looks like these, even on a server that answers 200 to everything.
_ATTACK = (
    r"(?i)(?:^|/)(?:\.\.|%2e%2e|\.%2e)(?:[/;\\]|%2f|%5c|$)|\.\.(?:%2f|%5c|\\)|%00|\\x[01][0-9a-f]"
    r"|^(?:/[\w-]+)?/\.(?:env|git|svn|hg|aws|ssh|htaccess|htpasswd|ds_store|vscode|idea)\b"
    r"|/etc/passwd|\$(?:\{|%7b)jndi|eval-stdin\.php"
)
# What scanners try on every host. A site that really runs it has much of it, or serves it.
_PROBE = (
    r"(?i)/(?:wp-(?:login|admin|config|includes|content)|xmlrpc\.php|phpmyadmin|pma/|phpinfo"
    r"|cgi-bin/|boaform|hnap1|phpunit|shell\.php|administrator/|manager/html|owa/|autodiscover)"
    r"|^/[\w.-]+\.(?:bak|sql|old)$"
)
PROBE_SHARE = 0.1
# An empty or `.` segment: a client joined the URL badly. `://` is a URL within the path.
_MISJOINED = r"^(?:[^?]*[^?:])?/\.?/|^[^?]*/\.(?:\?|$)"

# So many requests are no accident, and are worth a line however odd they look.
HABIT = 10
# A site may run two of the programs that scanners look for, but hardly three.
_KINDS_OF_PROBE = 3
# A scanner works through a list, so it makes each guess about as often as each known attack.
_GUESSES_AN_ATTACK = 3
# Under one first segment, more URLs than this are a section of the site.
_GUESSES_A_SECTION = 5
# More rare sections than this for each known probe are the site's own long tail.
_GUESSES_A_PROBE = 3
# With fewer known probes than this, no scanner went through a list.
_PROBES_A_SCAN = 5


def real_rows(summary: pa.Table) -> list[Row]:
    """The rows to learn from."""
    rows = summary.filter(~not_found(summary))
    if len(rows) == 0:
        return []
    requests, answers = rows["requests"].to_numpy(), rows["answers"].to_numpy()
    attacks, probes, misjoined = (_matching(rows, each) for each in (_ATTACK, _PROBE, _MISJOINED))
    sizes = pc.binary_length(rows["url"]).to_numpy()
    keep = (sizes > 0) & (sizes <= _LONGEST_URL) & ~attacks
    if requests[misjoined].sum() < min(HABIT, requests[~misjoined].sum()):
        keep &= ~misjoined

    blanket = _blanket_answers(rows.filter(attacks | probes)) if attacks.any() else 0
    is_failing = (answers & FAILED > 0) & (requests >= HABIT)
    if (served := answers & SERVED & ~blanket > 0).any():
        runs_it = (served & probes).any()
    else:
        runs_it = probes.sum() >= max(PROBE_SHARE * len(rows), HABIT)
    if not runs_it:
        keep &= ~probes | (is_failing & (answers & FAILED & ~blanket > 0))
    known, scanned = attacks & (answers & blanket > 0), (attacks | probes).sum()
    if known.any() and scanned >= _PROBES_A_SCAN:
        # Where even the busiest URL is rare, as in a list of distinct URLs, rarity says nothing.
        rare = min(_GUESSES_AN_ATTACK * np.median(requests[known]), requests.max() / HABIT)
        is_proven = (requests > rare) | is_failing | (answers & ~(blanket | MISSING) > 0)
        # In an outage, or with no statuses, a rare page looks just like a guess.
        is_proven |= (answers & (FAILED | NOT_LOGGED) > 0) & (answers & MISSING == 0)
        guesses = _unproven_sections(rows, np.flatnonzero(keep), is_proven)
        if len(guesses) <= _GUESSES_A_PROBE * scanned:
            keep[[place for section in guesses for place in section]] = False
    rows = rows.filter(keep)
    return list(map(Row, *(rows[name].to_pylist() for name in Row._fields)))


def in_doubt(summary: pa.Table, learnt_from: list[str]) -> pa.Table:
    """The rows that were left out although they may be real."""
    rows = summary.filter(~not_found(summary))
    if len(rows) == len(learnt_from):
        return rows[:0]
    is_used = np.asarray(pc.is_in(rows["url"], pa.array(learnt_from, pa.string())))
    return rows.filter(~is_used & ~is_probe(rows))


def is_probe(rows: pa.Table) -> Bools:
    return _matching(rows, _ATTACK) | _matching(rows, _PROBE)


def _matching(rows: pa.Table, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(rows["url"], pattern))


def _blanket_answers(probes: pa.Table) -> int:
    """The answers that unrelated probes got, and that therefore prove no route."""
    answers_by_kind: defaultdict[str, int] = defaultdict(int)
    for url, answers in zip(probes["url"].to_pylist(), probes["answers"].to_pylist(), strict=True):
        if found := re.search(_ATTACK, url) or re.search(_PROBE, url):
            kind = re.sub(r"^wp-.*|^xmlrpc.*", "wp", found[0].lower().strip("/").rpartition("/")[2])
            answers_by_kind[kind] |= answers
    got = answers_by_kind.values()
    bits = (1 << place for place in range(max(got, default=0).bit_length()))
    return sum(bit for bit in bits if sum(each & bit > 0 for each in got) >= _KINDS_OF_PROBE)


def _unproven_sections(rows: pa.Table, places: Int64s, is_proven: Bools) -> list[list[int]]:
    """The places of the rows under each first segment that has nothing but a few guesses."""
    sections, proven = defaultdict(list), set()
    for place, url in zip(places.tolist(), rows["url"].take(places).to_pylist(), strict=True):
        segments = url.partition("?")[0].strip("/").split("/")
        sections[segments[0]].append(place)
        # No list of guesses has an application's ids.
        if segments[0] not in proven and (is_proven[place] or any(map(is_certain_value, segments))):
            proven.add(segments[0])
    unproven = (own for first, own in sections.items() if first not in proven)
    return [own for own in unproven if len(own) <= _GUESSES_A_SECTION]
