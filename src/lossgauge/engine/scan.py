"""The task that reads a part: it adds up what it can, and scatters the rest into ranges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lossgauge.arrays import Codes, Floats
from lossgauge.engine.job import GAIN, LOSS, Job, Ranked, Ranking, Totals
from lossgauge.engine.runs import Parcel, Run, Stream
from lossgauge.kernels.marks import Marks
from lossgauge.kernels.moves import count_slots
from lossgauge.kernels.sums import ExactSums
from lossgauge.sources.base import Part

Item = TypeVar("Item")

_PART_POSITIONS = 1 << 33  # positions stay exact as floats for a million parts

# Freeing one large block makes glibc keep freed memory below its size. Otherwise every batch's
# arrays go back to the system, and faulting them in again costs more than filling them.
np.empty(31 << 20, np.uint8)


class Workspace:
    """What a task may ask of its scheduler. On a cluster, Dask itself spills and cancels."""

    def keep(self, run: Run) -> Run:
        """The run, in a form that may be held until the end of the pass."""
        return run

    def check(self) -> None:
        """Raise if the pass has been abandoned."""

    def abandon(self) -> None:
        """Make running tasks stop at their next batch."""


@dataclass(frozen=True)
class Layout:
    """Where the rows of each ranking go."""

    splitters: Sequence[Marks] = ()
    streams: Sequence[Stream] = ()
    run_bytes: int = 0
    groups: int = 0


@dataclass(frozen=True)
class Scanned(Parcel):
    job_totals: Totals
    slot_totals: Totals
    """By `(ranking, measure)`, the sums in each slot of the splitters; counts go under None."""


def totals_of(scanned: Scanned) -> tuple[Totals, Totals]:
    return scanned.job_totals, scanned.slot_totals


def positioned(
    items: Iterable[Item], part: int, workspace: Workspace, rows_of: Callable[[Item], int]
) -> Iterator[tuple[int, Item]]:
    position = part * _PART_POSITIONS
    for item in items:
        workspace.check()
        yield position, item
        position += rows_of(item)


@np.errstate(all="ignore")  # the exact sums report an overflow
def scan_part(job: Job, layout: Layout, part: Part, index: int, workspace: Workspace) -> Scanned:
    reader = job.reader(sampling=False)
    sorters = [_Sorter(*pair) for pair in zip(job.rankings, layout.splitters, strict=True)]
    kept: list[list[Run]] = [[] for _ in layout.streams]

    def flush() -> None:
        pending = [runs for sorter in sorters for runs in sorter.pending]
        for stream, runs, done in zip(layout.streams, pending, kept, strict=True):
            if runs:
                done.append(workspace.keep(Run.merged(runs, 0, stream.groups[-1], stream.width)))
                runs.clear()

    pending_bytes = 0
    for position, batch in positioned(
        part.batches(job.columns), index, workspace, lambda b: b.rows
    ):
        if pending_bytes > layout.run_bytes:
            flush()
            pending_bytes = 0
        for ranked, sorter in zip(reader.read(batch, position), sorters, strict=False):
            pending_bytes += sorter.add(ranked)
    flush()
    slot_totals: Totals = {
        (number, measure): sums
        for number, sorter in enumerate(sorters)
        for measure, sums in ((None, sorter.counts), *sorter.sums.items())
    }
    return Scanned(kept, reader.totals, slot_totals)


class _Sorter:
    """One ranking's rows from one part."""

    def __init__(self, ranking: Ranking, splitters: Marks) -> None:
        self.ranking, self.splitters = ranking, splitters
        self.sums = {name: ExactSums.zeros(splitters.slot_count) for name in ranking.measures}
        self.counts = np.zeros((2, splitters.slot_count), np.int64)
        """Rows without a loss, and with one."""
        self.pending: tuple[list[Run], list[Run]] = [], []

    def add(self, ranked: Ranked) -> int:
        """Sum the batch by slot and scatter it while it is in cache. Returns the bytes held."""
        columns, loss_rows = ranked.columns, ranked.loss_rows
        slots = self.splitters.slots_of_mixed(columns[0], ranked.levels)
        loss_slots = slots if loss_rows is None else slots[loss_rows]
        for measure, sums in self.sums.items():
            if measure in (LOSS, GAIN):
                sums.add(self.ranking.terms(measure, [ranked.losses]), loss_slots)
            else:
                sums.add(self.ranking.terms(measure, columns), slots)

        if loss_rows is None:
            return self._scatter(1, [*columns, ranked.losses], slots)
        held = self._scatter(1, [*(each[loss_rows] for each in columns), ranked.losses], loss_slots)
        slots[loss_rows] = self.splitters.slot_count + 1  # odd, so not moved, and not counted
        return held + self._scatter(0, columns, slots)

    def _scatter(self, stream: int, columns: Sequence[Floats], slots: Codes) -> int:
        counts = count_slots(slots, self.splitters.slot_count + 2)[:-2]
        self.counts[stream] += counts
        run = Run.scattered(columns, slots, counts[::2])
        if not run.offsets[-1]:
            return 0
        self.pending[stream].append(run)
        return run.nbytes
