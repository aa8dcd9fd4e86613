"""Records on their way through the shuffle."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from lossgauge.arrays import Floats, Integers, Mask
from lossgauge.engine.spans import offsets_of
from lossgauge.errors import ExecutionError
from lossgauge.kernels.compiler import address_of
from lossgauge.kernels.scatter import collect

Allocator = Callable[[int], Floats]


class Stored(Protocol):
    """Records in memory or in a scratch file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def nbytes(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Floats: ...


@dataclass(frozen=True)
class Run:
    """Records ordered by range, in no order within one."""

    records: Stored
    offsets: Integers
    first: int = 0
    """The range that the offsets start at."""

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.offsets.nbytes

    def view(self, first: int, stop: int) -> Run:
        offsets = self.offsets[first - self.first : stop - self.first + 1]
        return Run(self.records[offsets[0] : offsets[-1]], offsets - offsets[0], first)

    def select(self, ranges: Integers) -> Run:
        """A copy of these ranges, counted from the run's first."""
        stop = self.first + len(self.offsets) - 1
        return RunMerger([self], self.first, stop, self.records.shape[1]).take(ranges)


class Received(Protocol):
    """A task's records of one kind, by range."""

    first: int
    """The range from which the others are counted."""

    def rows(self) -> Integers:
        """In each range."""

    def take(self, ranges: Integers) -> Run: ...


class RunMerger:
    """The ranges from `first` to `stop` of many runs, in memory, ready to be copied together."""

    def __init__(self, runs: Sequence[Run], first: int, stop: int, width: int) -> None:
        self.first, self.width = first, width
        offsets = np.empty((len(runs), stop - first + 1), np.int64)
        for row, run in enumerate(runs):
            offsets[row] = run.offsets[first - run.first : stop - run.first + 1]
        spans = zip(runs, offsets[:, 0].tolist(), offsets[:, -1].tolist(), strict=True)
        self.pieces = [np.ascontiguousarray(run.records[start:end]) for run, start, end in spans]
        """Each run's records."""
        self._addresses = np.array([address_of(each) for each in self.pieces], np.int64)
        self._offsets = offsets - offsets[:, :1]
        self._rows: Integers = np.diff(offsets.sum(axis=0))

    def rows(self) -> Integers:
        return self._rows

    def take(self, ranges: Integers, allocate: Allocator = np.empty) -> Run:
        """These ranges, counted from `first`, as one run that shares no memory."""
        offsets = offsets_of(self._rows[ranges])
        records = allocate(int(offsets[-1]) * self.width).reshape(-1, self.width)
        self.copy(ranges, records, offsets[:-1].copy())
        return Run(records, offsets)

    def copy(self, ranges: Integers, records: Floats, cursors: Integers) -> None:
        """Each of these ranges to its cursor in `records`, which moves past it."""
        collect(address_of(records), cursors, self._addresses, self._offsets, ranges, self.width)

    def merged(self, allocate: Allocator = np.empty) -> Run:
        return replace(self.take(np.arange(len(self._rows)), allocate), first=self.first)


@dataclass(frozen=True)
class Stream:
    """One kind of record, and where its ranges go."""

    width: int
    """Floats in a record."""
    groups: Integers
    """The first range of each receiving task, and the last one's end."""
    sent: Mask
    """The ranges whose rows it carries."""

    def merger(self, runs: Sequence[Run], first: int = 0, stop: int = -1) -> RunMerger:
        """Of the groups from `first` to `stop`; by default, all."""
        return RunMerger(runs, self.groups[first], self.groups[stop], self.width)


def require_rows(received: Integers, sent: Integers) -> None:
    if not np.array_equal(received, sent):
        raise ExecutionError(
            f"The shuffle received {received.sum():,} rows where the scan sent {sent.sum():,}, or"
            " received them in other ranges. The input did not give the same rows when a lost"
            " task ran again."
        )


@dataclass(frozen=True)
class Shard:
    """The runs of every stream, for some neighbouring groups of ranges."""

    runs: dict[Hashable, list[Run]]

    def __sizeof__(self) -> int:
        """Dask spills by this."""
        return sum(run.nbytes for runs in self.runs.values() for run in runs)


def gather(*shards: Shard) -> Shard:
    """All the runs, without a copy."""
    names = shards[0].runs
    return Shard({name: [run for each in shards for run in each.runs[name]] for name in names})
