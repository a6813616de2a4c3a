"""Which hosts are applications. A host is the client's own text, so it needs evidence."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Floats
from pipeline.core.arrays.groups import column
from pipeline.services.routes.answers import NOT_LOGGED, SERVED
from pipeline.services.routes.noise import HABIT, PROBE_SHARE, is_probe
from pipeline.services.routes.summary import not_found
from pipeline.services.routes.values import is_certain_value

# With more doubtful hosts than this, the server answers to any name.
MOST_DOUBTFUL = 10
# Refused or failed requests for more than the front page: a visitor who retries makes this many.
_ATTEMPTS = 3
# What is asked of a host by those who know nothing of it.
_FRONT = pa.array(["/", "*", "/favicon.ico", "/robots.txt"])


class Standing(NamedTuple):
    """For each row, its host's. A host that is neither was named only by scanners."""

    is_real: Bools
    is_doubtful: Bools  # it has a little traffic, of a kind that a scanner might cause


def standing_of(samples: pa.Table) -> Standing:
    """`samples` has whole hosts, and each is judged by its own rows alone."""
    hosts = column(samples, "application").dictionary_encode().indices.to_numpy()
    requests, answers = samples["requests"].to_numpy(), samples["answers"].to_numpy()

    def total(values: np.ndarray) -> Floats:
        return np.asarray(np.bincount(hosts, values)[hosts], np.float64)

    is_owned, probes = ~not_found(samples), is_probe(samples)
    is_plausible, is_served = is_owned & ~probes, answers & SERVED > 0
    is_inner = is_plausible & ~np.asarray(pc.is_in(samples["url"], _FRONT))
    # Where probes are not disowned either, one answer proves nothing.
    is_inner &= total(probes & is_owned) <= PROBE_SHARE * total(is_inner)
    attempts = total(is_inner * requests)
    is_proof = (
        (answers & NOT_LOGGED > 0) | (is_inner & is_served) | (is_plausible & (requests >= HABIT))
    )
    is_real = (total(is_proof) > 0) | (attempts >= HABIT)
    is_doubtful = ~is_real & ((total(is_served & is_owned) > 0) | (attempts >= _ATTEMPTS))
    # A scanner marks its hosts with tokens, to see which of them call back.
    names = samples["application"].filter(is_doubtful).to_pylist()
    is_doubtful[is_doubtful.copy()] = [
        not is_certain_value(name.partition(".")[0]) for name in names
    ]
    return Standing(is_real, is_doubtful)
