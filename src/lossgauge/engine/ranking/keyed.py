"""The blocks of a sort whose key is the level and the score. Only loss rows need sorting."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.job import LOSS, POSITIVE_LOSS, ROWS
from lossgauge.engine.ranking.curve import Curve, Tally
from lossgauge.engine.ranking.offsets import Ranges
from lossgauge.engine.shuffle.runs import Received, Run, RunMerger
from lossgauge.engine.sorts import LOSS_ROW_WORK, PlannedSort
from lossgauge.engine.spans import batches_of
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.scatter import count_slots, take_records
from lossgauge.kernels.search import SortedIndex, keys_of
from lossgauge.kernels.sorting import order_spans, sort_spans

_BLOCK_WORK = 1 << 19

Placed = tuple[Floats, Codes]
"""Records, and the slot of each."""


def keyed_blocks(
    sort: PlannedSort, ranges: Ranges, plain: Received, losses: Received
) -> Iterator[KeyedBlock]:
    work = plain.rows() + LOSS_ROW_WORK * (losses.rows() + 1)
    for chosen in batches_of(work, _BLOCK_WORK):
        own = ranges.take(plain.first + chosen)
        yield KeyedBlock(sort, own, plain.take(chosen), losses.take(chosen))


class KeyedBlock:
    def __init__(self, sort: PlannedSort, ranges: Ranges, plain: Run, losses: Run) -> None:
        self.sort, self.ranges, self.plain, self.losses = sort, ranges, plain, losses
        self._curve: Curve | None = None

    @property
    def curve(self) -> Curve:
        if self._curve is None:  # Python 3.11's cached_property would make threads take turns
            records, offsets = self.losses.records[:], self.losses.offsets
            keys, order = order_spans(keys_of(records), offsets)
            marks = SortedIndex.of_sorted(keys, offsets, self.ranges.bounds)
            losses = take_records(records, order), marks.own_slots
            by_slot = partial(
                _by_slot, self.sort, self.ranges, marks, _placed(self.plain, marks), losses
            )
            by_mark = partial(_by_mark, self.ranges, marks, losses)
            self._curve = Curve(self.ranges, marks.keys, marks.starts, by_slot, by_mark)
        return self._curve

    def select(self, chosen: Integers) -> KeyedBlock:
        if len(chosen) == len(self.ranges.levels):
            return self
        plain, losses = self.plain.select(chosen), self.losses.select(chosen)
        return KeyedBlock(self.sort, self.ranges.take(chosen), plain, losses)

    def keys(self) -> tuple[Integers, Integers]:
        runs = [
            Run(keys_of(run.records[:]).view(np.float64)[:, None], run.offsets)
            for run in (self.plain, self.losses)
        ]
        both = RunMerger(runs, 0, len(self.ranges.levels), width=1).merged()
        return sort_spans(both.records[:].reshape(-1).view(np.int64), both.offsets), both.offsets

    def tally(self, keys: Integers, offsets: Integers) -> Tally:
        marks = SortedIndex.of_sorted(keys, offsets, self.ranges.bounds)
        placed = _placed(self.plain, marks), _placed(self.losses, marks)
        by_slot = partial(_by_slot, self.sort, self.ranges, marks, *placed)
        return Tally(self.ranges, marks.keys, marks.starts, by_slot)


def _placed(run: Run, marks: SortedIndex) -> Placed:
    return run.records[:], marks.slots(run.records[:], run.offsets)


def _by_slot(
    sort: PlannedSort,
    ranges: Ranges,
    marks: SortedIndex,
    plain: Placed,
    losses: Placed,
    measure: str,
) -> ExactSums:
    if measure == ROWS:
        counts = (count_slots(slots, marks.slot_count) for _, slots in (plain, losses))
        return ExactSums.of_counts(np.add(*counts))
    sums = ranges.pooled[measure].blank(marks.slot_count)
    if measure == LOSS:
        records, slots = losses
        sums.add_column(records, records.shape[1] - 1, slots, None)
    else:
        column, times = sort.source(measure)
        for records, slots in (losses, plain):
            sums.add_column(records, column, slots, times)
    return sums


def _by_mark(ranges: Ranges, marks: SortedIndex, losses: Placed, measure: str) -> ExactSums:
    (records, slots), sums = losses, ranges.pooled[measure].blank(len(marks.keys))
    if measure == POSITIVE_LOSS:
        sums.add(np.maximum(records[:, -1], 0), slots // np.uint32(2))
    else:
        sums.add_column(records, records.shape[1] - 1, slots // np.uint32(2), None)
    return sums
