"""Where cuts along a measure cross the curves. Only a range with a cut sorts all its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossgauge.arrays import Integers
from lossgauge.engine.job import LOSS, ROWS, WEIGHT
from lossgauge.engine.ranking.curve import Block, SortedRows, joined, rows_of
from lossgauge.engine.ranking.offsets import LevelSums, Ranges
from lossgauge.engine.spans import batches_of, members, runs_of
from lossgauge.kernels.exact.digits import BITS, MASK, first_above
from lossgauge.kernels.exact.prefixes import prefix_sums
from lossgauge.kernels.exact.sums import ExactSums, Normalized
from lossgauge.kernels.search import LAST_KEY

_NO_KEY = -LAST_KEY - 1
_SELECTED_ROWS = 1 << 17


class Crossings(NamedTuple):
    """For each cut, the first tie that takes the measure past it; none for a cut at the end."""

    levels: Integers
    cuts: Integers
    keys: Integers
    previous_keys: Integers
    """Of the last row before the tie."""
    first_keys: Integers
    """For a cut at zero, of the level's first row."""
    before: Integers
    tie: Integers
    """The digits of each of `Cuts.measures`, ahead of the tie and in it."""


@dataclass(frozen=True)
class Cuts:
    """Points along a measure, in rising order within rising levels."""

    measure: str
    starts: Integers
    """Each level's first cut."""
    floors: Normalized
    """Each cut, rounded down to the measure's digits."""
    totals: LevelSums

    @property
    def measures(self) -> list[str]:
        return [ROWS, WEIGHT, LOSS, *self.totals.values]

    def touching(self, ranges: Ranges) -> tuple[Integers, Integers]:
        """The first and stop of each range's cuts, with those on either end of it."""
        first, stop = self.starts[ranges.levels], self.starts[ranges.levels + 1]
        before, after = ranges.before[self.measure], ranges.after[self.measure]
        just_before = ExactSums(before.digits.copy(), before.low)
        just_before.digits[:, 0] -= 1
        below, upto = (
            first_above(self.floors.columns, first, stop, as_columns(each).columns)
            for each in (just_before, after)
        )
        first = np.where(before.digits.any(axis=1), below, first)
        return first, np.where(ranges.rows() > 0, upto, first)

    def cross(self, block: Block) -> Crossings:
        """A cut on the border of two ranges has a row from each, until `merged` joins them."""
        first, stop = self.touching(block.ranges)
        chosen, found = np.flatnonzero(first < stop), [self._no_crossings()]
        most_rows = _SELECTED_ROWS * (8 if self.measure == ROWS else 1)  # or each row is a mark
        for batch in batches_of(block.ranges.rows()[chosen], most_rows):
            own = chosen[batch]
            holders, index = members((stop - first)[own])
            found.append(self._cross(block.select(own), holders, first[own][holders] + index))
        return joined(found)

    def _no_crossings(self) -> Crossings:
        places = sum(self.totals.sums[measure].digits.shape[1] for measure in self.measures)
        none, digits = np.zeros(0, np.int64), np.zeros((0, places), np.int64)
        return Crossings(none, none, none, none, none, digits, digits)

    def _cross(self, rows: SortedRows, holders: Integers, cuts: Integers) -> Crossings:
        ranges, floors = rows.ranges, self.floors.at(cuts)
        keys, offsets = rows.keys()
        if self.measure == ROWS:  # the sorted keys alone show where a rank falls
            at = offsets[holders] + floors.sums().counts() - ranges.before[ROWS].counts()[holders]
            moved = at < offsets[holders + 1]
            marks = keys[at[moved]], np.searchsorted(holders[moved], np.arange(len(offsets)))
            tally = rows.tally(*marks)
        else:
            tally = rows.tally(keys, offsets)
        starts = 2 * tally.starts
        ends = tally.sums(self.measure).running(
            starts[:-1], starts[1:], ranges.before[self.measure]
        )
        slots = first_above(ends.columns, starts[holders], starts[holders + 1], floors.columns)
        crossed = slots < starts[holders + 1]
        ties = np.where(crossed, slots, 1)

        inside, before, tie = {}, [], []
        for measure in self.measures:
            digits = tally.sums(measure).digits
            inside[measure] = prefix_sums(digits, slots) - prefix_sums(digits, starts)[holders]
            before.append(ranges.before[measure].digits[holders] + inside[measure])
            tie.append(digits[ties])

        def key_of(rank: Integers) -> Integers:
            """A range's pooled rows come last."""
            at = offsets[holders] + rank
            moved = at < offsets[holders + 1]
            found: Integers = ranges.bounds[holders]
            found[moved] = keys[at[moved]]
            return found

        ahead = ExactSums(inside[ROWS], ranges.before[ROWS].low).counts()
        return Crossings(
            ranges.levels[holders],
            cuts,
            np.where(crossed, tally.keys[ties // 2], _NO_KEY),
            np.where(ahead > 0, key_of(np.maximum(ahead - 1, 0)), _NO_KEY),
            key_of(np.zeros_like(ahead)),
            np.hstack(before) * crossed[:, None],
            np.hstack(tie) * crossed[:, None],
        )


def merged(pieces: Sequence[Crossings]) -> Crossings:
    """One row for each cut."""
    table = joined(pieces)
    if (table.cuts[1:] > table.cuts[:-1]).all():
        return table
    table = rows_of(table, np.argsort(table.cuts, kind="stable"))
    firsts = runs_of(table.cuts)[:-1]
    reducers = (*[np.maximum] * 4, np.minimum, np.add, np.add)
    pairs = zip(reducers, table, strict=True)
    return Crossings(*(reducer.reduceat(column, firsts) for reducer, column in pairs))


def as_columns(sums: ExactSums) -> Normalized:
    digits = sums.normalized().digits
    columns = np.empty((digits.shape[1] + 1, len(digits)), np.uint32)
    columns[:-1], columns[-1] = digits.T & MASK, digits[:, -1] >> BITS
    return Normalized(columns, sums.low)
