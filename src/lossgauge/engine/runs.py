"""Rows on their way through the exchange."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.spans import offsets_of
from lossgauge.kernels import moves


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

    @classmethod
    def scattered(cls, columns: Sequence[Floats], slots: Codes, counts: Integers) -> Run:
        """The rows in even slots, of which each range has `counts`."""
        offsets = offsets_of(counts)
        records = np.empty((offsets[-1], len(columns)))
        padding = [columns[0]] * (moves.MAX_WIDTH - len(columns))
        if len(records):
            moves.scatter(records, offsets[:-1].copy(), slots, *columns, *padding)
        return cls(records, offsets)

    @classmethod
    def merged(cls, runs: Sequence[Run], first: int, stop: int, width: int) -> Run:
        """A copy of the ranges from `first` to `stop` of all the runs."""
        bounds = [run.offsets[first - run.first : stop - run.first + 1] for run in runs]
        offsets = sum(bounds, np.zeros(stop - first + 1, np.int64))
        offsets -= offsets[0]
        records, cursors = np.empty((offsets[-1], width)), offsets[:-1].copy()
        for run, edges in zip(runs, bounds, strict=True):
            if edges[0] < edges[-1]:
                local = edges - edges[0]
                source = run.records[edges[0] : edges[-1]]
                moves.append_spans(records, cursors, source, local[:-1], local[1:])
        return cls(records, offsets, first)

    def select(self, ranges: Integers) -> Run:
        """The rows of these ranges, counted from the run's first. Neighbours are not copied."""
        starts, stops = self.offsets[ranges], self.offsets[ranges + 1]
        offsets = offsets_of(stops - starts)
        if stops[-1] - starts[0] == offsets[-1]:
            return Run(self.records[starts[0] : stops[-1]], offsets)
        records = np.empty((offsets[-1], self.records.shape[1]))
        moves.append_spans(records, offsets[:-1].copy(), self.records[:], starts, stops)
        return Run(records, offsets)

    @property
    def columns(self) -> list[Floats]:
        return list(self.records[:].T)

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.offsets.nbytes


@dataclass(frozen=True)
class Stream:
    """One of a ranking's two kinds of record: rows without a loss, and rows with one."""

    width: int
    groups: Integers
    """The first range of each ranking task, and the last one's end."""


@dataclass(frozen=True)
class Parcel:
    """The runs of every stream, for some neighbouring groups of ranges."""

    runs: list[list[Run]]

    def __sizeof__(self) -> int:
        """Dask spills by this."""
        return sum(run.nbytes for stream in self.runs for run in stream)


def gather(*parcels: Parcel) -> Parcel:
    """All the runs, without a copy."""
    streams = zip(*(parcel.runs for parcel in parcels), strict=True)
    return Parcel([[run for runs in stream for run in runs] for stream in streams])


def extract(stream: Stream, runs: Sequence[Run], first: int, stop: int) -> Run:
    """A copy of the groups from `first` to `stop`, so that nothing keeps the runs alive."""
    return Run.merged(runs, stream.groups[first], stream.groups[stop], stream.width)


def repack(streams: Sequence[Stream], first: int, stop: int, *parcels: Parcel) -> Parcel:
    pairs = zip(streams, gather(*parcels).runs, strict=True)
    return Parcel([[extract(stream, runs, first, stop)] for stream, runs in pairs])
