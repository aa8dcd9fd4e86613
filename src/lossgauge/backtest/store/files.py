"""A store's Parquet files, by folder and name.

A file is named by the fingerprint of its inputs, so two runs that compute the same figures write
the same file, and none ever changes.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lossgauge.backtest.store.schemas import FORMAT_VERSION, SCHEMAS, Row
from lossgauge.errors import DataError, ExecutionError
from lossgauge.io.filesystem import in_parallel
from lossgauge.io.folder import Folder
from lossgauge.sources.arrow import from_texts

_FORMAT_FILE, _SUFFIX = "_format.json", ".parquet"


class StoreFiles:
    def __init__(self, place: str, options: Mapping[str, Any]) -> None:
        self._folder = Folder(place, options)
        self.shown = self._folder.shown
        self._tables: dict[tuple[str, str], pa.Table] = {}

    def format_version(self) -> int | None:
        """None if the store is new. One that is too new to read is refused."""
        if (content := self._folder.read(_FORMAT_FILE)) is None:
            return None
        try:
            version = int(json.loads(content)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{self.shown}/{_FORMAT_FILE} gives no format_version.") from None
        if version > FORMAT_VERSION:
            raise DataError(
                f"The store {self.shown} has format version {version}, which is newer than the"
                f" {FORMAT_VERSION} that this lossgauge reads. Upgrade lossgauge."
            )
        return version

    def write_format(self) -> None:
        self._folder.write(_FORMAT_FILE, b'{"format_version": %d}\n' % FORMAT_VERSION)

    def names(self, kind: str) -> set[str]:
        files = (name for name in self._folder.list(kind) if not name.startswith("."))
        return {name.removesuffix(_SUFFIX) for name in files if name.endswith(_SUFFIX)}

    def table(self, kind: str, name: str) -> pa.Table:
        """With today's columns, which are null where the file's format had none."""
        if (kind, name) not in self._tables:
            self._tables[kind, name] = self._read(kind, name)
        return self._tables[kind, name]

    def tables(self, kind: str, names: Iterable[str | None]) -> dict[str, pa.Table]:
        """Those that are named, read at the same time."""
        wanted = list(dict.fromkeys(filter(None, names)))
        unread = [name for name in wanted if (kind, name) not in self._tables]
        in_parallel(lambda name: self.table(kind, name), unread)
        return {name: self.table(kind, name) for name in wanted}

    def put(self, kind: str, rows: Mapping[str, Sequence[Row]]) -> None:
        """A file for each name."""
        in_parallel(lambda name: self._write(kind, name, rows[name]), rows)

    def _read(self, kind: str, name: str) -> pa.Table:
        path, schema = f"{kind}/{name}{_SUFFIX}", SCHEMAS[kind]
        remedy = "Restore it, or run the backtest without it."
        if (content := self._folder.read(path)) is None:
            raise ExecutionError(f"{self.shown}/{path} is missing. {remedy}")
        try:
            file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
            table = file.read(use_threads=False)
        except (pa.ArrowException, OSError):
            raise ExecutionError(f"{self.shown}/{path} is damaged. {remedy}") from None
        for added in list(schema)[table.num_columns :]:
            table = table.append_column(added, pa.nulls(len(table), added.type))
        return table

    def _write(self, kind: str, name: str, rows: Sequence[Row]) -> None:
        table, sink = _table_of(rows, SCHEMAS[kind]), pa.BufferOutputStream()
        pq.write_table(table, sink, write_page_checksum=True)
        self._folder.write(f"{kind}/{name}{_SUFFIX}", sink.getvalue().to_pybytes())
        self._tables[kind, name] = table


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:32]


def _table_of(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    """By way of text, which keeps every bit of a float: `pyarrow.array` would load pandas."""
    columns = []
    for column in schema:
        values = (row.get(column.name) for row in rows)
        texts = [None if value is None else str(value) for value in values]
        columns.append(from_texts(texts).cast(column.type))
    return pa.Table.from_arrays(columns, schema=schema)
