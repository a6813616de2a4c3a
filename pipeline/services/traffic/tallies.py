"""Counts of outcomes, for anything that has requests: a URL, a route, or a route in one minute."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Floats, Int64s
from pipeline.services.traffic import outcomes

PERCENTILES = (50, 95, 99)


class Tallies(NamedTuple):
    """How often `owners[i]` had the outcome `outcomes[i]`."""

    owners: Int64s
    outcomes: Int64s
    counts: Int64s

    @classmethod
    def of(cls, table: pa.Table) -> "Tallies":
        return cls(*(np.asarray(column.to_numpy(), np.int64) for column in table.columns))

    def table(self) -> pa.Table:
        """In the narrowest types, for a shuffle."""
        columns = [each.astype(np.min_scalar_type(-each.max(initial=0) - 1)) for each in self]
        return pa.table(columns, self._fields)

    def summed(self) -> "Tallies":
        """One for each owner and outcome, in that order."""
        if self.owners.max(initial=0) >> 63 - outcomes.BITS:
            distinct, places = np.unique(self.owners, return_inverse=True)
            summed = self._replace(owners=places).summed()
            return summed._replace(owners=distinct[summed.owners])
        keys, counts = tally(self.owners << outcomes.BITS | self.outcomes, self.counts)
        if not counts.all():
            keys, counts = keys[counts != 0], counts[counts != 0]
        return Tallies(keys >> outcomes.BITS, keys & (1 << outcomes.BITS) - 1, counts)

    def without(self, bits: int) -> "Tallies":
        return self._replace(outcomes=self.outcomes & ~bits).summed()

    def by_method(self) -> "Tallies":
        """With the method moved to the owner, which `divmod` by the number of methods undoes."""
        owners = self.owners * len(outcomes.METHODS) + (self.outcomes >> outcomes.METHOD_SHIFT)
        return Tallies(owners, self.outcomes & (1 << outcomes.METHOD_SHIFT) - 1, self.counts)

    def percentiles(self, bounds: Int64s) -> list[Floats]:
        """The smallest latency that each share of an owner's requests did not exceed, or NaN.

        The tallies are summed, and each owner has one method.
        """
        steps = outcomes.steps_of(self.outcomes)
        reached = np.append(0, np.cumsum(self.counts * (steps > 0)))
        before, timed = reached[bounds[:-1]], np.diff(reached[bounds])
        places = (np.searchsorted(reached, before - -timed * p // 100) - 1 for p in PERCENTILES)
        return [outcomes.MILLISECONDS_BY_STEP[steps[each] * (timed > 0)] for each in places]


def merge(tallies: pa.Table) -> pa.Table:
    return Tallies.of(tallies).summed().table()


def run_bounds(ordered: Int64s) -> Int64s:
    """Where each run of equal values begins, and where the last one ends."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def tally(keys: Int64s, counts: Int64s) -> tuple[Int64s, Int64s]:
    """The distinct `keys` in order, and the sum of `counts` for each."""
    # Most counts are 1, and sorting keys alone is several times faster than sorting an order.
    ordered = np.sort(keys)
    bounds = run_bounds(ordered)
    distinct, totals = ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
    (others,) = (counts != 1).nonzero()
    np.add.at(totals, np.searchsorted(distinct, keys[others]), counts[others] - 1)
    return distinct, totals
