"""The task that reads a part: it adds up what it can, and scatters the rest into ranges."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.job import LOSS, NEGATIVE_LOSS, Job, SortBatch, Totals, first_position
from lossgauge.engine.memory import reuse_freed_memory
from lossgauge.engine.ranking.subtotals import Subtotals
from lossgauge.engine.shuffle.runs import Shard
from lossgauge.engine.shuffle.splitters import Splitters
from lossgauge.engine.shuffle.workspace import Layout, Workspace
from lossgauge.engine.shuffle.writer import ShuffleWriter
from lossgauge.engine.sorts import PlannedSort, batches_by_sort
from lossgauge.kernels.codes import AnyCodes
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.min_max import extremes
from lossgauge.kernels.scatter import count_slots
from lossgauge.sources.base import Batch, Columns, Part

Plan = Sequence[tuple[PlannedSort, Splitters]]

COUNTS, BY_SLOT, POOLED = "counts", "by slot", "pooled"


class ScanTotals(NamedTuple):
    job: Totals
    shuffle: Totals


@dataclass(frozen=True)
class Scanned(Shard):
    totals: ScanTotals

    def __sizeof__(self) -> int:
        totals = (*self.totals.job.values(), *self.totals.shuffle.values())
        return super().__sizeof__() + sum(map(sys.getsizeof, totals))


def positioned_batches(
    part: Part, index: int, columns: Columns, layout: Layout, workspace: Workspace
) -> Iterator[tuple[Batch, int]]:
    reuse_freed_memory()
    position = first_position(index)
    for batch in part.batches(columns, layout.batch_rows):
        workspace.check()
        yield batch, position
        position += batch.rows


@np.errstate(all="ignore")  # the exact sums report an overflow
def scan_part(
    job: Job, plan: Plan, layout: Layout, part: Part, index: int, workspace: Workspace
) -> Scanned:
    """Give every batch to the job's reader, and the rows that it returns to their sorts.

    The shuffle's totals are named `(sort, COUNTS)`, `(sort, BY_SLOT, measure)` and, for a shared
    sort's pooled ties, `(sort, POOLED, measure)`.
    """
    reader, writer = job.reader(sampling=False), ShuffleWriter(layout, workspace)
    packed = _PackedCodes()
    scanners, sorts = [_SortScanner(*each, writer, packed) for each in plan], [s for s, _ in plan]
    for batch, position in positioned_batches(part, index, job.columns, layout, workspace):
        for number, rows in batches_by_sort(sorts, reader.read(batch, position)):
            scanners[number].add(rows)
    totals: Totals = {
        (number, *name): sums
        for number, scanner in enumerate(scanners)
        for name, sums in scanner.totals()
    }
    return Scanned(writer.close(), ScanTotals(reader.totals, totals))


class _PackedCodes:
    """The latest packed codes, since the sorts of a batch mostly have the same."""

    def __init__(self) -> None:
        self._key: object = None
        self._codes: Sequence[AnyCodes | None] = ()  # held, so that their ids stay their own
        self._words: list[Floats] = []

    def words(self, sort: PlannedSort, codes: Sequence[AnyCodes | None], rows: int) -> list[Floats]:
        key = sort.level_counts, rows, [id(each) for each in codes]
        if key != self._key:
            self._key, self._codes, self._words = key, codes, sort.packing.pack(codes, rows)
        return self._words


class _SortScanner:
    """One sort's sums in each slot of its splitters, over one part."""

    def __init__(
        self, sort: PlannedSort, splitters: Splitters, writer: ShuffleWriter, packed: _PackedCodes
    ) -> None:
        self._sort, self._marks, self._writer, self._packed = sort, splitters.marks, writer, packed
        slot_count, measures = self._marks.slot_count, (*sort.row_measures, LOSS, NEGATIVE_LOSS)
        self._sums = {measure: ExactSums.zeros(slot_count) for measure in measures}
        self._counts = np.zeros((2, slot_count), np.int64)
        """Rows without a loss, and with one."""
        self._pooled: Subtotals | None = None
        if sort.is_shared:
            self._destinations = np.arange(slot_count, dtype=np.uint32)
            self._destinations[1::2] -= ~splitters.pooled
            self._tie_numbers = (np.cumsum(splitters.pooled) - 1).astype(np.uint32)
            if ties := int(splitters.pooled.sum()):
                self._pooled = Subtotals(sort, ties)

    def add(self, batch: SortBatch) -> None:
        sort, columns, loss_rows, losses = self._sort, batch.columns, batch.loss_rows, batch.losses
        slots = self._marks.slots_of_mixed(columns[0], sort.key_codes(batch))
        if sort.is_shared:
            slots = self._destinations.take(slots)
            codes = [batch.levels[grouping] for grouping in sort.groupings]
            columns = (*columns, *self._packed.words(sort, codes, len(slots)))
            if self._pooled:
                self._pool(self._pooled, batch, codes, slots)
        loss_slots = slots if loss_rows.rows is None else slots.take(loss_rows.rows)
        for measure in sort.row_measures:
            values, times = sort.term(measure, columns)
            self._sums[measure].add(values, slots, times)
        self._sums[LOSS].add(losses, loss_slots)
        if extremes(losses)[0] < 0:
            self._sums[NEGATIVE_LOSS].add(np.maximum(-losses, 0), loss_slots)

        plain_stream, loss_stream = sort.streams
        loss_counts = count_slots(loss_slots, self._marks.slot_count)
        self._counts[1] += loss_counts
        if loss_counts[::2].any():
            records = [*map(loss_rows.of, columns), losses]
            self._writer.write(loss_stream, records, loss_slots, loss_counts[::2])
        if loss_rows.rows is not None:
            counts = count_slots(slots, self._marks.slot_count) - loss_counts
            self._counts[0] += counts
            if counts[::2].any():
                slots[loss_rows.rows] = 1  # odd, so not moved again
                self._writer.write(plain_stream, columns, slots, counts[::2])

    def totals(self) -> Iterator[tuple[tuple[str, ...], object]]:
        yield (COUNTS,), self._counts
        yield from (((BY_SLOT, measure), sums) for measure, sums in self._sums.items())
        if self._pooled:
            yield from (((POOLED, measure), sums) for measure, sums in self._pooled.sums().items())

    def _pool(
        self, pooled: Subtotals, batch: SortBatch, codes: Sequence[AnyCodes | None], slots: Codes
    ) -> None:
        """Add the rows of pooled ties to their tie's copy of their levels."""

        def cells(rows: Integers) -> list[AnyCodes]:
            ties = self._tie_numbers.take(slots.take(rows) >> 1)
            return [
                ties if each is None else ties * np.uint32(levels) + each.take(rows)
                for each, levels in zip(codes, self._sort.level_counts, strict=True)
            ]

        tied = np.flatnonzero(slots & 1)
        pooled.add_rows([column.take(tied) for column in batch.columns], cells(tied))
        loss_rows = np.arange(len(slots))[batch.loss_rows.index]
        is_tied = np.flatnonzero(slots.take(loss_rows) & 1)
        pooled.add_losses(batch.losses.take(is_tied), cells(loss_rows.take(is_tied)))
