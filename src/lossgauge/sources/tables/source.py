"""The live files of a table, as a source with the table's own schema."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, cast

import pyarrow as pa

from lossgauge.sources.files.listing import Listing
from lossgauge.sources.parquet.source import ParquetSource
from lossgauge.sources.parquet.table_files import TableColumn
from lossgauge.sources.selection import filtered_names, require_columns


@dataclass(frozen=True)
class TableListing(Listing):
    columns: Mapping[str, TableColumn] = field(default_factory=dict)
    unselected: frozenset[str] = frozenset()
    """Columns that only the filter of a scan may use."""


def file_version(meaning: str, deleted: bytes) -> str:
    """For a file that never changes, but whose columns and live rows do."""
    return hashlib.sha256(meaning.encode() + deleted).hexdigest()[:16]


def meaning_of(columns: Mapping[str, TableColumn]) -> str:
    """All that a table's schema says about how its files are read."""
    said = [(n, str(c.kind), c.field_id, c.stored_names, c.default) for n, c in columns.items()]
    return hashlib.sha256(repr(said).encode()).hexdigest()


class TableSource(ParquetSource):
    @property
    def _table(self) -> TableListing:
        return cast(TableListing, self._listing)

    @cached_property
    def column_names(self) -> Sequence[str]:
        names = dict.fromkeys([*self._table.columns, *self._key_names])
        return [name for name in names if name not in self._table.unselected]

    def filtered(self, where: Any) -> Self:
        """Partition values are compared in their columns' types, as stored values are."""
        if where is None:
            return self
        from lossgauge.sources.filters.where import check_filters, read_where

        columns = self._table.columns
        filters = read_where(where, lambda: list(columns), lambda name: columns[name].kind)
        check_filters(filters, list(columns), lambda name: columns[name].kind)
        return self.subset(self._allowed_by_keys(self.fragments, filters), filters)

    def check(self) -> None:
        """`filtered` has checked the filters, since the schema is known without opening a file."""

    def _require(self, names: Sequence[str]) -> None:
        filtered = filtered_names(self._filters)
        require_columns((name for name in names if name not in filtered), self.column_names)

    def _key_column(self, name: str, text: str | None, rows: int) -> pa.Array:
        if column := self._table.columns.get(name):
            return column.repeated(text, rows)
        return super()._key_column(name, text, rows)
