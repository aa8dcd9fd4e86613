"""Rows that are already in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lossgauge.errors import DataError
from lossgauge.sources.base import BATCH_ROWS, Batch, Columns, Partitioning
from lossgauge.sources.frames.columns import Column, non_numbers, to_arrow, widen
from lossgauge.sources.frames.libraries import Frame
from lossgauge.sources.selection import (
    Filter,
    coalesce,
    filtered_names,
    needed_names,
    passing_rows,
    require_columns,
)

_SAMPLE_ROWS = 2048
_LONGEST_STRIDE = 61  # A prime, so that it keeps step with no calendar or panel.


@dataclass(frozen=True, eq=False)
class MemoryPart:
    held: Mapping[str, Column] = field(repr=False)
    rows: int
    filters: Sequence[Filter] = ()

    @classmethod
    def of(cls, frame: Frame, columns: Columns, filters: Sequence[Filter]) -> MemoryPart:
        """The needed columns of `frame`, checked."""
        names = needed_names(columns, filters)
        require_columns(names, frame.names)
        held, rows = frame.load(names)
        for name in columns.numbers:
            if rows and (found := non_numbers(held[name])):
                raise DataError(f"Column {name!r} must hold numbers, but holds {found}.")
        for name in columns.keys:
            if not isinstance(column := held[name], np.ndarray) and column.type.num_fields:
                raise DataError(
                    f"Column {name!r} must hold single values, but holds {column.type}."
                )
        return cls(held, rows, filters)

    def cut(self, start: int, stop: int) -> MemoryPart:
        held = {name: column[start:stop] for name, column in self.held.items()}
        return replace(self, held=held, rows=min(stop, self.rows) - start)

    def batches(self, columns: Columns, batch_rows: int = BATCH_ROWS) -> Iterator[Batch]:
        cuts = (self.cut(start, start + batch_rows) for start in range(0, self.rows, batch_rows))
        return coalesce((batch for cut in cuts if (batch := cut._as_batch(columns))), batch_rows)

    def sample(self, columns: Columns, whole: bool) -> Iterator[tuple[Batch, float]]:
        stride = 1 if whole else min(self.rows // _SAMPLE_ROWS | 1, _LONGEST_STRIDE)
        chosen = self
        if stride > 1:
            held = {name: column[::stride] for name, column in self.held.items()}
            chosen = replace(self, held=held, rows=len(range(0, self.rows, stride)))
        return ((batch, self.rows / chosen.rows) for batch in chosen.batches(columns))

    def _as_batch(self, columns: Columns) -> Batch | None:
        numbers = {name: widen(self.held[name]) for name in columns.numbers}
        arrays = {
            name: _one_chunk(self.held[name])
            for name in {*columns.keys, *filtered_names(self.filters)}
        }
        keys = {name: [arrays[name]] for name in columns.keys}
        batch = Batch(self.rows, numbers, keys, [(0, "the input")])
        return passing_rows(batch, self.filters, arrays) if self.filters else batch

    def __reduce__(self) -> tuple[Any, ...]:
        held = {name: _without_parent(column) for name, column in self.held.items()}
        return MemoryPart, (held, self.rows, self.filters)

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill and what to move."""
        return sum(column.nbytes for column in self.held.values())


@dataclass(frozen=True)
class MemorySource:
    frame: Frame
    filters: Sequence[Filter] = ()

    @property
    def column_names(self) -> Sequence[str]:
        return self.frame.names

    @property
    def estimated_rows(self) -> int | None:
        return self.frame.rows

    def describe(self) -> dict[str, Any]:
        return {"kind": self.frame.kind, "where": [str(condition) for condition in self.filters]}

    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning:
        whole = MemoryPart.of(self.frame, columns, self.filters)
        starts = range(0, whole.rows, part_rows)
        return Partitioning([whole.cut(start, start + part_rows) for start in starts])


def _one_chunk(column: Column) -> Any:
    chunked = to_arrow(column)
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _without_parent(column: Column) -> Column:
    """An Arrow slice would pickle the whole of the buffers that it points into."""
    if isinstance(column, np.ndarray):
        return column
    import pyarrow as pa

    return pa.chunked_array([pa.concat_arrays([chunk]) for chunk in column.chunks], column.type)
