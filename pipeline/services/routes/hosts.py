"""Which hosts are applications. A host is the client's own text, so it needs evidence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Int64s
from pipeline.core.arrays.groups import column
from pipeline.services.routes.answers import FAILED, NOT_LOGGED, SERVED, UNAUTHORISED
from pipeline.services.routes.noise import HABIT, PROBE_SHARE, is_probe
from pipeline.services.routes.summary import not_found
from pipeline.services.routes.values import is_certain_value

# A doubtful host served a little, and a faint one only redirected, refused or failed.
REAL, DOUBTFUL, FAINT, STRAY = range(4)
# With more doubtful hosts than this, the server answers to any name. So too with faint ones.
MOST_DOUBTFUL = 10
# Refused requests for more than the front page: a visitor who retries makes this many.
_ATTEMPTS = 3
# What is asked of a host by those who know nothing of it.
_FRONT = ("/", "*", "/favicon.ico", "/robots.txt")
# No list of guesses has an application's ids.
_WITH_ID = r"^[^?]*/(?:\d{3,}|[0-9a-f-]{24,})(?:[/?]|$)"


def standing_of(samples: pa.Table) -> Int64s:
    """For each row, its host's. `samples` has whole hosts, and each is judged by its own rows."""
    hosts = column(samples, "application").dictionary_encode().indices.to_numpy()
    requests, answers = samples["requests"].to_numpy(), samples["answers"].to_numpy()

    def total(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(hosts, values)[hosts])

    def got(kinds: int) -> Bools:
        return np.asarray(answers & kinds > 0)

    is_owned, probes = ~not_found(samples), is_probe(samples)
    is_plausible = is_owned & ~probes
    is_inner = is_plausible & ~np.asarray(pc.is_in(samples["url"], pa.array(_FRONT)))

    def telling(kinds: int) -> Bools:
        """An answer that the host's probes got too proves nothing."""
        is_rare = total(probes & is_owned & got(kinds)) <= PROBE_SHARE * total(is_inner)
        return np.asarray(is_inner & got(kinds) & is_rare)

    is_proof = got(NOT_LOGGED) | telling(SERVED) | telling(FAILED) | telling(UNAUTHORISED)
    is_proof |= is_inner & np.asarray(pc.match_substring_regex(samples["url"], _WITH_ID))
    is_proof |= is_plausible & (requests >= HABIT)
    attempts = total(telling(~0) * requests)
    signs = [
        (total(is_proof) > 0) | (attempts >= HABIT),
        (total(got(SERVED)) > 0) | (attempts >= _ATTEMPTS),
        total(is_plausible) > 0,
    ]
    standing = np.select(signs, [REAL, DOUBTFUL, FAINT], STRAY)
    # A scanner marks its hosts with tokens, to see which of them call back.
    unsure = np.flatnonzero(np.isin(standing, (DOUBTFUL, FAINT)))
    names = samples["application"].take(unsure).to_pylist()
    standing[unsure[[is_certain_value(name.partition(".")[0]) for name in names]]] = STRAY
    return standing
