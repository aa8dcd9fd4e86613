"""The read loop: pieces of Parquet files to batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lossgauge.arrays import Integers
from lossgauge.errors import DataError
from lossgauge.io.filesystem import FileSystem
from lossgauge.sources import arrow
from lossgauge.sources.base import BATCH_ROWS, Batch, Columns
from lossgauge.sources.files.batches import batch_of, require_present
from lossgauge.sources.fragments import Fragment
from lossgauge.sources.parquet.projection import Projection
from lossgauge.sources.parquet.reading import ParquetFile, check_unchanged, open_parquet
from lossgauge.sources.selection import Filter, coalesce, filtered_names

# Column chunks are streamed through a buffer, so that a huge row group takes no more memory.
_LOCAL_BUFFER = 1 << 16
_REMOTE_BUFFER = 1 << 23

_HEAD_ROWS = 4096, 16_384  # A larger sample spares a large job some of its shuffle.
_HEAD_SHARE = 1 / 100
_SAMPLE_SHARE = 0.04
_FIRST_PAGE_ROWS = 50_000  # What reaching the first rows of a row group costs, in rows.


class Piece(NamedTuple):
    """A whole file, one row group, or a slice of one."""

    fragment: Fragment
    rows: int
    """An estimate, for a whole file."""
    group: int | None = None
    start: int = 0


@dataclass(frozen=True)
class ParquetPart:
    filesystem: FileSystem
    pieces: Sequence[Piece]
    filters: Sequence[Filter]

    def batches(self, columns: Columns, batch_rows: int = BATCH_ROWS) -> Iterator[Batch]:
        return coalesce(_Scan(self, columns).everything(batch_rows), batch_rows)

    def sample(self, columns: Columns, whole: bool) -> Iterator[tuple[Batch, float]]:
        if whole:
            return ((batch, 1.0) for batch in self.batches(columns))
        rows = sum(piece.rows for piece in self.pieces)
        cost = sum(min(piece.rows, _FIRST_PAGE_ROWS) for piece in self.pieces)
        step = min(ceil(cost / (rows * _SAMPLE_SHARE)), len(self.pieces))
        chosen = self.pieces[step // 2 :: step]
        return _Scan(self, columns).heads(chosen, rows / sum(piece.rows for piece in chosen))


class _Scan:
    """One read of a part. It remembers the last schema, since the next is nearly always equal."""

    def __init__(self, part: ParquetPart, columns: Columns) -> None:
        self._filesystem, self._pieces, self._filters = part.filesystem, part.pieces, part.filters
        self._columns = columns
        self._last: Projection | None = None

    def everything(self, batch_rows: int) -> Iterator[Batch]:
        buffer = _REMOTE_BUFFER if self._filesystem.remote else _LOCAL_BUFFER
        for run in _runs(self._pieces):
            fragment, _, group, start = run[0]
            with open_parquet(self._filesystem, fragment, buffer) as file:
                if group is None:
                    matching = file.matching_groups(self._filters)
                    groups, rows = list(matching), sum(matching.values())
                else:
                    groups = list(dict.fromkeys(piece.group or 0 for piece in run))
                    rows = sum(piece.rows for piece in run)
                yield from self._read(file, groups, start, start + rows, batch_rows)

    def heads(self, pieces: Sequence[Piece], scale: float) -> Iterator[tuple[Batch, float]]:
        """A slice is represented by the head of its row group, since Parquet cannot seek."""
        for fragment, rows, group, _ in pieces:
            with open_parquet(self._filesystem, fragment, _LOCAL_BUFFER) as file:
                groups = file.matching_groups(self._filters) if group is None else {group: rows}
                total = sum(groups.values())
                taken = min(total, int(np.clip(total * _HEAD_SHARE, *_HEAD_ROWS)))
                for batch in self._read(file, list(groups), 0, taken, taken):
                    yield batch, scale * total / taken

    def _read(
        self, file: ParquetFile, groups: list[int], start: int, stop: int, batch_rows: int
    ) -> Iterator[Batch]:
        """Rows `start` to `stop` of these row groups, as if they were all that the file held."""
        if not groups:
            return
        file.use_dictionaries([*self._columns.keys, *filtered_names(self._filters)])
        projection, keys = self._projection(file), file.fragment.keys
        # A filter on hive keys alone has already chosen the files.
        decided = keys.keys() - projection.leaves.keys()
        filters = [test for test in self._filters if not decided.issuperset(test.columns)]
        deleted = _deleted_rows(self._filesystem, file, groups)
        position = 0
        leaves = list(projection.leaves.values())
        for table in file.reader.iter_batches(batch_rows, groups, leaves, use_threads=False):
            first, position = position, position + table.num_rows
            # Closing checks the file as well, and is the only check where a request is slow.
            if position < stop and not self._filesystem.remote:
                check_unchanged(self._filesystem, file.fragment)
            if first < start or position > stop:
                table = table[max(start - first, 0) : stop - first]
            if len(deleted):
                table = _without(table, deleted, max(start, first))
            if rows := table.num_rows:
                arrays = projection.arrays(table, file)
                if batch := batch_of(arrays, keys, rows, self._columns, filters, file.shown):
                    yield batch
            if position >= stop:
                return
        raise DataError(f"{file.shown} is damaged: it holds fewer rows than its footer says.")

    def _projection(self, file: ParquetFile) -> Projection:
        if self._last is None or self._last.signature != Projection.signature_of(file):
            self._last = Projection(file, self._columns, self._filters)
        if absent := self._last.absent:
            require_present(absent, self._last.schema.names, file.fragment.keys, file.shown)
        return self._last


def _runs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """The pieces of each file, which follow one another without a gap."""
    return (list(run) for _, run in groupby(pieces, key=lambda piece: piece.fragment.path))


def _deleted_rows(filesystem: FileSystem, file: ParquetFile, groups: Sequence[int]) -> Integers:
    """Their positions among the rows of `groups` alone, rising."""
    if not (file.in_table and file.in_table.deletions):
        return np.empty(0, np.int64)
    deleted, metadata = file.in_table.deletions.positions(filesystem), file.reader.metadata
    sizes = np.array([metadata.row_group(each).num_rows for each in range(metadata.num_row_groups)])
    is_skipped = np.isin(np.arange(len(sizes)), groups, invert=True)
    group_of = np.searchsorted(sizes.cumsum(), deleted, side="right")
    kept = np.isin(group_of, groups)
    skipped_before = np.where(is_skipped, sizes, 0).cumsum()
    positions: Integers = deleted[kept] - skipped_before[group_of[kept]]
    return positions


def _without(table: pa.RecordBatch, deleted: Integers, first: int) -> pa.RecordBatch:
    """`first` is the position of the table's first row."""
    low, high = np.searchsorted(deleted, [first, first + table.num_rows])
    if low == high or not table.num_columns:
        return table[high - low :]
    live = np.delete(np.arange(table.num_rows), deleted[low:high] - first)
    return table.take(arrow.from_numpy(live))
