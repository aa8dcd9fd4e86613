"""The records of a sort by score alone, which carry their levels in every grouping."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.engine.ranking.offsets import Ranges, Sums
from lossgauge.engine.ranking.shared_block import SharedBlock, SharedRows
from lossgauge.engine.ranking.subtotals import Subtotals, fitted
from lossgauge.engine.shuffle.runs import Received, Run
from lossgauge.engine.sorts import LOSS_ROW_WORK, PlannedSort
from lossgauge.engine.spans import batches_of
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.scatter import to_columns
from lossgauge.kernels.search import keys_of
from lossgauge.kernels.sorting import order_spans

_BLOCK_WORK = 1 << 21  # over all groupings
_MOST_WORK = 1 << 18  # of one


@dataclass(frozen=True)
class SharedRecords:
    """One task's records of a shared sort, and the sums by level of the ties that were pooled."""

    sort: PlannedSort
    ranges: Ranges
    """Of the whole sort, as one level."""
    pooled: Mapping[int, Sums]
    """By range."""
    plain: Received
    losses: Received

    def subtotals(self) -> dict[str, ExactSums]:
        """By level. No row is sorted for this."""
        sort, subtotals = self.sort, Subtotals(self.sort)
        for merger in (self.plain, self.losses):
            for chosen in batches_of(merger.rows(), self._most_work):
                records = merger.take(chosen).records[:]
                columns, rows = np.empty(records.shape[::-1]), np.arange(len(records))
                to_columns(columns, rows, records, rows)
                codes = list(sort.packing.unpack(columns[2 + sort.payload : sort.width]))
                subtotals.add_rows(columns, codes)
                if merger is self.losses:
                    subtotals.add_losses(columns[-1], codes)
        sums = fitted(subtotals.sums(), self.ranges.pooled)
        for pooled in self._own_pooled().values():
            sums = plus(sums, pooled)
        return sums

    def blocks(self, before: Sums) -> Iterator[list[SharedBlock]]:
        """Each block, as each of the sort's stacks sees it. `before` is where the task starts."""
        levels = np.arange(self.sort.firsts[-1])
        nothing = {measure: each.blank(len(levels)) for measure, each in before.items()}
        for rows, bound, pooled in self._sorted_rows():
            after = plus(before, fitted(rows.subtotals(), before))
            if pooled:
                after = plus(after, pooled)
            ranges = Ranges(levels, np.full(len(levels), bound), before, after, pooled or nothing)
            yield [SharedBlock(stack, ranges, rows) for stack in self.sort.stacks]
            before = after

    @property
    def _most_work(self) -> int:
        return min(max(_BLOCK_WORK // len(self.sort.groupings), 1), _MOST_WORK)

    def _own_pooled(self) -> dict[int, Sums]:
        """By range, counted from the task's first."""
        first, count = self.plain.first, len(self.plain.rows())
        return {at - first: sums for at, sums in self.pooled.items() if 0 <= at - first < count}

    def _sorted_rows(self) -> Iterator[tuple[SharedRows, int, Sums | None]]:
        """Each block's rows, its bound and any pooled tie there. No block divides a tie."""
        work, pooled = self.plain.rows() + LOSS_ROW_WORK * self.losses.rows(), self._own_pooled()
        ends = {0, *(int(each[-1]) + 1 for each in batches_of(work, self._most_work))}
        for first, stop in pairwise(sorted(ends | {at + 1 for at in pooled})):
            chosen = np.arange(first, stop)
            keys, columns, loss_rows = _in_order(self.plain.take(chosen), self.losses.take(chosen))
            # Where one range is far too large, its sorted rows are cut again.
            pieces = max(int(work[chosen].sum()) // self._most_work, 1)
            inner = np.unique(keys[np.arange(1, pieces) * len(keys) // pieces])
            bound = self.ranges.bounds[self.plain.first + stop - 1]
            bounds = [*inner[inner < bound], bound]
            stops = np.searchsorted(keys, bounds, "right")
            for end, span in zip(bounds, pairwise([0, *stops]), strict=True):
                rows = SharedRows(self.sort, keys, columns, loss_rows, slice(*span))
                yield rows, end, pooled.get(stop - 1) if end == bound else None


def plus(left: Sums, right: Sums) -> dict[str, ExactSums]:
    return {measure: each + right[measure] for measure, each in left.items()}


def _in_order(plain: Run, losses: Run) -> tuple[Integers, Floats, Integers]:
    """Both streams merged by key: the keys, the records' columns, and the rows with a loss."""
    (plain_keys, plain_order), (loss_keys, loss_order) = (
        order_spans(keys_of(run.records[:]), run.offsets) for run in (plain, losses)
    )
    loss_rows = np.searchsorted(plain_keys, loss_keys) + np.arange(len(loss_keys))
    is_plain = np.ones(len(plain_keys) + len(loss_keys), bool)
    is_plain[loss_rows] = False
    columns = np.empty((losses.records.shape[1], len(is_plain)))
    columns[-1] = 0
    to_columns(columns, np.flatnonzero(is_plain), plain.records[:], plain_order)
    to_columns(columns, loss_rows, losses.records[:], loss_order)
    return keys_of(columns[0]), columns, loss_rows
