"""Dask collections. Each partition becomes a part on the worker that holds it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any
from uuid import uuid4

import numpy as np
from dask.task_spec import DataNode, List, Task, TaskRef

from lossgauge.errors import UsageError
from lossgauge.sources.base import Columns, Partitioning
from lossgauge.sources.frames import libraries
from lossgauge.sources.frames.columns import hold, is_dask
from lossgauge.sources.frames.memory import MemoryPart
from lossgauge.sources.selection import Filter, needed_names

_SAME_FRAME = "Take them from one Dask DataFrame."


@dataclass(frozen=True, eq=False)
class DaskSource:
    """Columns that pair by position: those of one Dask frame, Dask arrays, and some in memory."""

    frame: Any
    others: Mapping[str, Any]
    blank: libraries.Frame
    """All the columns, with no rows."""
    rows: int | None = None
    partition_rows: Sequence[int] = ()
    """The lengths of the frame's partitions, counted only where there are other columns."""
    filters: Sequence[Filter] = ()

    @classmethod
    def open(cls, data: Any) -> DaskSource:
        if not isinstance(data, dict):
            if not _is_frame_or_series(data) or data.ndim != 2:
                raise UsageError("The data must be a Dask DataFrame, or a dict of Dask columns.")
            return cls(data, {}, libraries.of_pandas(blank_of(data)))
        data = {name: _flat(column) for name, column in data.items()}
        blank = libraries.of_columns({name: blank_of(column) for name, column in data.items()})
        series = {name: column for name, column in data.items() if _is_frame_or_series(column)}
        others = {name: _sized(column, name) for name, column in data.items() if name not in series}
        frame: Any = _side_by_side(series) if series else None
        lengths = {name: len(column) for name, column in others.items()}
        counted = []
        if series and others:
            counted = [int(rows) for rows in frame.map_partitions(len).compute()]
            lengths[next(iter(series))] = sum(counted)
        rows = libraries.common_length(lengths) if others else None
        return cls(frame, others, blank, rows, counted)

    def filtered(self, filters: Sequence[Filter]) -> DaskSource:
        return replace(self, filters=filters)

    @property
    def column_names(self) -> Sequence[str]:
        return self.blank.names

    @property
    def estimated_rows(self) -> int | None:
        return self.rows

    def describe(self) -> dict[str, Any]:
        return {"kind": "Dask collection", "where": [str(condition) for condition in self.filters]}

    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning:
        MemoryPart.of(self.blank, columns, self.filters)  # Checks names and types before any task.
        names = needed_names(columns, self.filters)
        graph: dict[Any, Any] = {}
        blocks = []
        if self.frame is not None:
            labels = [label for label in self.frame.columns if str(label) in names]
            blocks = _blocks(self.frame[labels], graph)
        wanted = DataNode(None, (columns, self.filters))
        if self.others:
            inputs = self._paired(blocks, names, graph)
        else:
            inputs = [
                List(Task(None, _frame_columns, block, DataNode(None, names))) for block in blocks
            ]
        prefix = f"lossgauge-input-{uuid4().hex}"
        keys = [(prefix, position) for position in range(len(inputs))]
        graph |= {key: Task(key, _part, own, wanted) for key, own in zip(keys, inputs, strict=True)}
        return Partitioning([TaskRef(key) for key in keys], graph)

    def _paired(self, blocks: list[TaskRef], names: list[str], graph: dict[Any, Any]) -> list[List]:
        """The inputs of each stretch of rows in which no collection moves on to another block."""
        arrays = {name: column for name, column in self.others.items() if is_dask(column)}
        chunked: list[tuple[Sequence[Any], Sequence[int]]] = []
        if blocks:
            wanted = DataNode(None, names)
            tasks = [Task(None, _frame_columns, block, wanted) for block in blocks]
            chunked.append((tasks, self.partition_rows))
        for name, array in arrays.items():
            tasks = [
                Task(None, _array_column, block, DataNode(None, name))
                for block in _blocks(array, graph)
            ]
            chunked.append((tasks, array.chunks[0]))
        edges = [[0, *accumulate(lengths)] for _, lengths in chunked]
        inputs = []
        for start, stop in pairwise(sorted(set().union(*edges))):
            local = {
                name: self.others[name][start:stop]
                for name in names
                if name in self.others and name not in arrays
            }
            own: list[Any] = [Task(None, _held, DataNode(None, MemoryPart(local, stop - start)))]
            for (held, lengths), starts in zip(chunked, edges, strict=True):
                at = bisect_right(starts, start) - 1
                own.append(
                    Task(None, _cut, held[at], lengths[at], start - starts[at], stop - starts[at])
                )
            inputs.append(List(*own))
        return inputs


def blank_of(column: Any) -> Any:
    """Something in memory with the type and dimensions of `column`, and no rows."""
    if not is_dask(column):
        return hold(column, "Each column")[:0]
    if _is_frame_or_series(column):
        return column._meta
    if hasattr(type(column), "chunks"):
        return np.empty((0,) * _flat(column).ndim, column.dtype)
    raise UsageError(f"A Dask {type(column).__name__} is no column. Pass an array or a series.")


def _is_frame_or_series(value: Any) -> bool:
    """Of Dask's. Its type is asked, since a frame computes its divisions."""
    return hasattr(type(value), "divisions")


def _flat(column: Any) -> Any:
    """The one column of a Dask array or frame of shape (n, 1)."""
    if not is_dask(column) or column.ndim != 2 or column.shape[1] != 1:
        return column
    return column[column.columns[0]] if _is_frame_or_series(column) else column[:, 0]


def _sized(column: Any, name: str) -> Any:
    if not is_dask(column):
        return hold(column, name)
    return column.copy().compute_chunk_sizes() if np.isnan(column.size) else column


def _side_by_side(series: Mapping[str, Any]) -> Any:
    """One frame, so that a shuffle behind the series is done once, and in one order."""
    import dask.dataframe as dd

    if len({column.npartitions for column in series.values()}) > 1:
        raise UsageError(
            f"The Dask series {', '.join(series)} are partitioned differently. {_SAME_FRAME}"
        )
    names = tuple(series)
    meta = _join_series(*map(blank_of, series.values()), names=names)
    return dd.map_partitions(
        _join_series,
        *series.values(),
        names=names,
        meta=meta,
        enforce_metadata=False,
        align_dataframes=False,
    ).clear_divisions()


def _join_series(*partitions: Any, names: Sequence[str]) -> Any:
    import pandas as pd

    if len(set(map(len, partitions))) > 1:
        raise UsageError(
            f"The Dask series {', '.join(names)} differ in length or in partitioning. {_SAME_FRAME}"
        )
    unindexed = (pd.Series(partition.array, copy=False) for partition in partitions)
    return pd.DataFrame(dict(zip(names, unindexed, strict=True)), copy=False)


def _blocks(collection: Any, graph: dict[Any, Any]) -> list[TaskRef]:
    blocks = list(collection.to_delayed())
    graph.update(blocks[0].__dask_graph__())
    return [TaskRef(block.key) for block in blocks]


def _frame_columns(partition: Any, names: Sequence[str]) -> dict[str, Any]:
    frame = libraries.of_pandas(partition)
    return frame.load([name for name in names if name in frame.names])[0]


def _array_column(block: Any, name: str) -> dict[str, Any]:
    return {name: block}


def _held(part: MemoryPart) -> Mapping[str, Any]:
    """Slices travel in a part, which pickles them without the rest of their columns."""
    return part.held


def _cut(columns: Mapping[str, Any], rows: int, start: int, stop: int) -> dict[str, Any]:
    for name, column in columns.items():
        if len(column) != rows:
            raise UsageError(
                f"A block of {name} has {len(column):,} rows where Dask declares {rows:,}, so the "
                f"columns cannot be paired. {_SAME_FRAME}"
            )
    return {name: column[start:stop] for name, column in columns.items()}


def _part(
    inputs: Sequence[Mapping[str, Any]], wanted: tuple[Columns, Sequence[Filter]]
) -> MemoryPart:
    columns = {name: column for held in inputs for name, column in held.items()}
    return MemoryPart.of(libraries.of_columns(columns), *wanted)
