"""A block of a shared sort. Its rows are sorted once; each level of each grouping is a range."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.job import LOSS, POSITIVE_LOSS, ROWS
from lossgauge.engine.ranking.curve import Curve, Tally
from lossgauge.engine.ranking.offsets import Ranges, Sums
from lossgauge.engine.ranking.subtotals import Subtotals
from lossgauge.engine.sorts import PlannedSort, Stack
from lossgauge.engine.spans import offsets_of
from lossgauge.kernels import walk
from lossgauge.kernels.compiler import aligned_zeros
from lossgauge.kernels.exact.prefixes import prefix_sums
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.search import SortedIndex


class SharedRows:
    """Some rows, by falling score."""

    def __init__(
        self, sort: PlannedSort, keys: Integers, columns: Floats, loss_rows: Integers, rows: slice
    ) -> None:
        """`columns` are those of a loss row's record. The loss is zero where there is none."""
        loss_rows = loss_rows[slice(*np.searchsorted(loss_rows, [rows.start, rows.stop]))]
        self.sort, self.keys, self.loss_rows = sort, keys[rows], loss_rows - rows.start
        self.columns, self.losses = columns[:, rows], columns[-1, loss_rows]
        words = columns[2 + sort.payload : -1]
        self.codes, self.loss_codes = (
            cast("walk.ShortCodes", sort.packing.unpack(np.ascontiguousarray(each)))
            for each in (words[:, rows], words.take(loss_rows, axis=1))
        )
        self._terms: dict[str, Integers] = {}

    def subtotals(self) -> Sums:
        subtotals = Subtotals(self.sort)
        subtotals.add_rows(self.columns, list(self.codes))
        subtotals.add_losses(self.losses, list(self.loss_codes))
        return subtotals.sums()

    def terms(self, measure: str, like: ExactSums) -> Integers:
        """Each row's term as digits, which are made once for all the groupings."""
        if measure not in self._terms:
            terms = like.blank(len(self.keys))
            if measure == LOSS:
                terms.add(self.losses, self.loss_rows.astype(np.uint32))
            else:
                values, times = self.sort.term(measure, self.columns)
                terms.add(values, np.arange(len(values), dtype=np.uint32), times)
            self._terms[measure] = terms.digits
        return self._terms[measure]


class SharedBlock:
    """Those rows, for the groupings of one stack."""

    def __init__(self, stack: Stack, ranges: Ranges, rows: SharedRows) -> None:
        firsts = rows.sort.firsts[stack.groupings.start : stack.groupings.stop + 1]
        own = ranges.take(slice(firsts[0], firsts[-1]))
        self.ranges = replace(own, levels=own.levels - firsts[0])
        self._rows, self._groupings, self._firsts = rows, stack.groupings, firsts - firsts[0]
        self._curve: Curve | None = None

    @property
    def curve(self) -> Curve:
        if self._curve is None:
            rows, ranges, firsts, bound = (
                self._rows,
                self.ranges,
                self._firsts,
                self.ranges.bounds[0],
            )
            codes, loss_codes = rows.codes[self._groupings], rows.loss_codes[self._groupings]
            keys, starts, marks = walk.mark_losses(
                loss_codes, firsts, rows.keys[rows.loss_rows], bound
            )
            path = codes, firsts, rows.keys, rows.loss_rows, starts, marks, bound
            by_slot = partial(_walk, ranges, rows, len(keys), path)
            by_mark = partial(_by_mark, ranges, rows, len(keys), marks)
            self._curve = Curve(ranges, keys, starts, by_slot, by_mark)
        return self._curve

    def select(self, chosen: Integers) -> _Selection:
        ranges, codes = self.ranges.take(chosen), self._rows.codes[self._groupings]
        offsets = offsets_of(ranges.rows() - ranges.pooled[ROWS].counts())
        members = walk.rows_of_levels(codes, self._firsts, chosen, offsets)
        return _Selection(ranges, self._rows, members, offsets)


def _walk(
    ranges: Ranges, rows: SharedRows, mark_count: int, path: tuple[Any, ...], measure: str
) -> ExactSums:
    """A measure in every slot of every grouping, a few places at a time."""
    sums = ranges.pooled[measure].blank(2 * mark_count)
    terms, pending = rows.terms(measure, sums), aligned_zeros(len(ranges.levels), walk.PLACES)
    width = terms.shape[1]
    for place in range(0, width, walk.PLACES):
        first = min(place, width - walk.PLACES)
        own = np.ascontiguousarray(terms[:, first : first + walk.PLACES])
        own[:, : place - first] = 0  # the last places overlap those before
        if width == walk.PLACES or own.any():
            walk.add_by_slot(sums.digits, pending, first, own, *path)
    return sums


def _by_mark(
    ranges: Ranges, rows: SharedRows, mark_count: int, marks: Codes, measure: str
) -> ExactSums:
    sums = ranges.pooled[measure].blank(mark_count)
    losses = np.maximum(rows.losses, 0) if measure == POSITIVE_LOSS else rows.losses
    sums.add(losses.repeat(marks.shape[1]), marks.reshape(-1))
    return sums


class _Selection:
    """The rows of some levels. They are in order already, so a slot is a span of them."""

    def __init__(
        self, ranges: Ranges, rows: SharedRows, members: Integers, offsets: Integers
    ) -> None:
        self.ranges, self._rows, self._members = ranges, rows, members
        self._keys = rows.keys.take(members, mode="clip"), offsets

    def keys(self) -> tuple[Integers, Integers]:
        return self._keys

    def tally(self, keys: Integers, offsets: Integers) -> Tally:
        marks = SortedIndex.of_sorted(keys, offsets, self.ranges.bounds)
        slots = walk.slot_offsets(marks.keys, marks.starts, *self._keys)

        def by_slot(measure: str) -> ExactSums:
            if measure == ROWS:
                return ExactSums.of_counts(np.diff(slots))
            like = self.ranges.pooled[measure]
            ends = prefix_sums(self._rows.terms(measure, like), slots, self._members)
            return ExactSums(np.diff(ends, axis=0), like.low)

        return Tally(self.ranges, marks.keys, marks.starts, by_slot)
