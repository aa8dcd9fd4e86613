"""A set of Parquet files as a source, whose parts are planned from few footers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lossgauge.io.filesystem import for_each
from lossgauge.sources import arrow
from lossgauge.sources.base import Columns, Partitioning
from lossgauge.sources.files.batches import require_present
from lossgauge.sources.files.source import FEW_FILES, FileSource, pack, spread
from lossgauge.sources.fragments import Fragment, RowGroup
from lossgauge.sources.parquet.footers import footer_mentions
from lossgauge.sources.parquet.parts import ParquetPart, Piece
from lossgauge.sources.parquet.projection import check_types
from lossgauge.sources.parquet.reading import open_parquet
from lossgauge.sources.parquet.statistics import integer_extremes
from lossgauge.sources.selection import Bounds, filtered_names, needed_names

_MANY_FILES = 512
_OPENING_ROWS = 1000  # What opening a file costs, in rows: tiny files must still fill many parts.


class _Footer(NamedTuple):
    schema: pa.Schema
    rows: int
    groups: dict[int, int]
    """The rows of each row group that may pass the filters."""


class ParquetSource(FileSource):
    @cached_property
    def estimated_rows(self) -> int:
        return sum(self._row_estimates)

    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning:
        estimates = list(zip(self.fragments, self._row_estimates, strict=True))
        self._read_footers([fragment for fragment, rows in estimates if rows > part_rows])
        self._check_columns(columns)
        pieces = (
            piece
            for fragment, rows in estimates
            for piece in self._pieces(fragment, rows, part_rows, max_slices)
        )
        return Partitioning([self._part(run) for run in pack(pieces, _cost, part_rows)])

    def row_groups(self, fragment: Fragment, column: str) -> list[RowGroup]:
        with open_parquet(self._listing.filesystem, fragment) as file:
            groups = file.matching_groups(self._filters)
            keys = fragment.keys.keys() - file.stored_names.keys()
            bounds: dict[int, Bounds | None] = {}
            # Neither a key nor statistics tell which rows are deleted, or pass a stored column.
            if keys >= set(filtered_names(self._filters)) and not file.has_deletions:
                bounds = dict(enumerate(file.bounds(column)))
                if column in keys:
                    bounds = dict.fromkeys(groups, self._key_bounds(column, fragment.keys[column]))
        return [
            RowGroup(rows, bounds.get(group), self._part([Piece(fragment, rows, group)]))
            for group, rows in groups.items()
        ]

    def value_bounds(self, names: Sequence[str]) -> dict[str, Bounds]:
        """For those integer columns whose range few footers tell. Filters may leave less of it."""
        filesystem = self._listing.filesystem
        if not 0 < len(self.fragments) <= (FEW_FILES if filesystem.remote else _MANY_FILES):
            return {}

        def extremes(fragment: Fragment) -> dict[str, list[int | None]]:
            with open_parquet(filesystem, fragment) as file:
                stored = {n: file.stored_names[n] for n in names if n in file.stored_names}
                return dict(integer_extremes(file.reader, stored))

        if not (first := extremes(self.fragments[0])):
            return {}
        by_file = [first, *for_each(filesystem, extremes, self.fragments[1:])]
        bounds = {}
        for name in set(first).intersection(*by_file):
            values = {value for found in by_file for value in found[name]}
            numbers = sorted(value for value in values if value is not None)
            if numbers and numbers[-1] < 2**63:
                ends = arrow.from_numpy(np.array([numbers[0], numbers[-1]], np.int64))
                bounds[name] = Bounds(ends, nulls=None in values)
        return bounds

    def _part(self, pieces: Sequence[Piece]) -> ParquetPart:
        return ParquetPart(self._listing.filesystem, pieces, self._filters)

    def _schema(self, fragment: Fragment) -> pa.Schema:
        return self._footer(fragment).schema

    def _mentions(self, fragment: Fragment, names: Collection[str]) -> bool:
        return footer_mentions(self._listing.filesystem, fragment, names)

    @cached_property
    def _row_estimates(self) -> list[int]:
        if not self.fragments:
            return []
        sampled = sorted(self.fragments, key=lambda fragment: fragment.size)
        if len(sampled) > FEW_FILES:
            sampled = spread(sampled)
        rows = [footer.rows for footer in self._read_footers(sampled)]
        guesses = np.interp(
            [each.size for each in self.fragments], [each.size for each in sampled], rows
        )
        return [
            footer.rows if (footer := self._footers.get(fragment.path)) else max(round(guess), 1)
            for fragment, guess in zip(self.fragments, guesses.tolist(), strict=True)
        ]

    def _pieces(
        self, fragment: Fragment, rows: int, part_rows: int, max_slices: int
    ) -> Iterator[Piece]:
        footer = self._footers.get(fragment.path)
        if footer is None:
            yield Piece(fragment, rows)
            return
        for group, size in footer.groups.items():
            count = max(min(round(size / part_rows), max_slices), 1)
            for start, stop in pairwise(size * step // count for step in range(count + 1)):
                yield Piece(fragment, stop - start, group, start)

    @cached_property
    def _footers(self) -> dict[str, _Footer]:
        """Those that have been read, by path."""
        return {}

    @cached_property
    def _schemas(self) -> dict[bytes, pa.Schema]:
        """One of each: thousands of copies of a wide schema would fill the client's memory."""
        return {}

    def _read_footers(self, fragments: Sequence[Fragment]) -> list[_Footer]:
        return for_each(self._listing.filesystem, self._footer, fragments)

    def _footer(self, fragment: Fragment) -> _Footer:
        if footer := self._footers.get(fragment.path):
            return footer
        with open_parquet(self._listing.filesystem, fragment) as file:
            schema = file.schema
            schema = self._schemas.setdefault(schema.serialize().to_pybytes(), schema)
            groups = file.matching_groups(self._filters)
            footer = _Footer(schema, file.reader.metadata.num_rows, groups)
        return self._footers.setdefault(fragment.path, footer)

    def _check_columns(self, columns: Columns) -> None:
        """Fail early on the footers at hand. The others are checked as they are read."""
        names = needed_names(columns, self._filters)
        self._require(names)
        absent: dict[int, list[str]] = {}
        for fragment in self.fragments:
            if (footer := self._footers.get(fragment.path)) and footer.rows:
                shown, schema = self.show(fragment), footer.schema
                if id(schema) not in absent:
                    check_types(schema, columns, self._filters, shown)
                    absent[id(schema)] = [name for name in names if name not in schema.names]
                if absent[id(schema)]:
                    require_present(absent[id(schema)], schema.names, fragment.keys, shown)


def _cost(piece: Piece) -> int:
    return piece.rows if piece.group is not None else max(piece.rows, _OPENING_ROWS)
