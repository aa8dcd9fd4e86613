"""A set of CSV files as a source. Each is read from start to end by one task."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import pyarrow as pa

from lossgauge.errors import DataError, InputNotFoundError, UsageError
from lossgauge.sources.base import BATCH_ROWS, Batch, Columns, Partitioning
from lossgauge.sources.csv.dialect import Dialect
from lossgauge.sources.csv.faults import option, refuse_misread
from lossgauge.sources.csv.reading import CsvFile, Header
from lossgauge.sources.csv.staging import compression_of
from lossgauge.sources.files.batches import batch_of, require_present
from lossgauge.sources.files.listing import Listing
from lossgauge.sources.files.source import FileSource, pack
from lossgauge.sources.fragments import Fragment, RowGroup
from lossgauge.sources.selection import Filter, coalesce, filtered_names, needed_names

_USUAL_COMPRESSION = 4
_OPENING_ROWS = 20_000  # What sniffing and opening a file costs, in rows.


@dataclass(frozen=True)
class CsvListing(Listing):
    dialect: Dialect = field(kw_only=True)


@dataclass(frozen=True)
class CsvPart:
    files: Sequence[CsvFile]
    filters: Sequence[Filter]
    estimated_rows: int
    _headers: dict[str, Header] = field(default_factory=dict, repr=False, compare=False)
    """Kept from pass to pass, where tasks share memory."""

    def batches(self, columns: Columns, batch_rows: int = BATCH_ROWS) -> Iterator[Batch]:
        found = (batch for file in self.files for _, batch in self._read(file, columns, batch_rows))
        return coalesce(filter(None, found), batch_rows)

    def sample(self, columns: Columns, whole: bool) -> Iterator[tuple[Batch, float]]:
        if whole or self.estimated_rows <= 4 * BATCH_ROWS:
            yield from ((batch, 1.0) for batch in self.batches(columns))
            return
        largest = max(self.files, key=lambda file: file.fragment.size)
        with closing(self._read(largest, columns, BATCH_ROWS)) as batches:
            rows, batch = next(batches, (0, None))
        if batch:
            yield batch, self.estimated_rows / rows

    def _read(
        self, file: CsvFile, columns: Columns, batch_rows: int
    ) -> Generator[tuple[int, Batch | None], None, None]:
        """The number of rows that were read, and those that pass."""
        fragment = file.fragment
        header = self._headers.get(fragment.path) or file.header()
        if not header.types:
            return
        needed = needed_names(columns, self.filters)
        require_present(needed, list(header.types), fragment.keys, file.shown)
        names = [name for name in needed if name in header.types]
        if not set(names) <= set(columns.numbers):
            header = file.typed(header)
        self._headers[fragment.path] = header
        for table in file.read(header, names, columns, batch_rows):
            arrays = dict(zip(names, table.columns, strict=False))
            for name in set(names).difference(columns.numbers):
                refuse_misread(arrays[name], name, file.shown)
            rows = table.num_rows
            try:
                yield rows, batch_of(arrays, fragment.keys, rows, columns, self.filters, file.shown)
            except UsageError as error:
                advice = f" Or set {option('date_format', '%d/%m/%Y')}."
                remedy = advice if "clear date" in str(error) else ""
                raise UsageError(f"In {file.shown}: {error}{remedy}") from None


class CsvSource(FileSource):
    @cached_property
    def estimated_rows(self) -> int:
        return sum(map(self._estimate, self.fragments))

    def check(self) -> None:
        """The types of the first lines may not be those of a file, so only names are checked."""
        self._require(filtered_names(self._filters))
        for condition in self._filters:
            condition.check_words(self.column_names)

    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning:
        self._require(needed_names(columns, self._filters))
        runs = pack(self.fragments, lambda each: self._estimate(each) + _OPENING_ROWS, part_rows)
        return Partitioning([self._part(run) for run in runs])

    def row_groups(self, fragment: Fragment, column: str) -> list[RowGroup]:
        return [RowGroup(fragment.size, None, CsvPart([self._file(fragment)], self._filters, 0))]

    def _part(self, fragments: Sequence[Fragment]) -> CsvPart:
        rows = sum(map(self._estimate, fragments))
        return CsvPart([*map(self._file, fragments)], self._filters, rows)

    def _file(self, fragment: Fragment) -> CsvFile:
        listing = cast(CsvListing, self._listing)
        return CsvFile(listing.filesystem, fragment, listing.dialect)

    @cached_property
    def _headers(self) -> dict[str, Header]:
        return {}

    def _header(self, fragment: Fragment) -> Header:
        if fragment.path not in self._headers:
            self._headers[fragment.path] = self._file(fragment).header()
        return self._headers[fragment.path]

    def _schema(self, fragment: Fragment) -> pa.Schema:
        return self._header(fragment).schema

    def _mentions(self, fragment: Fragment, names: Collection[str]) -> bool:
        return self._file(fragment).mentions(names)

    def _estimate(self, fragment: Fragment) -> int:
        size = fragment.size * (_USUAL_COMPRESSION if compression_of(fragment.name) else 1)
        return round(size / self._header(self._typical_files[-1]).row_bytes)

    def _require(self, names: Sequence[str]) -> None:
        try:
            super()._require(names)
        except InputNotFoundError as error:
            largest = self._typical_files[-1]
            header = self._header(largest)
            if not header.types:
                raise DataError(f"{self.show(largest)} is empty.") from None
            if "Did you mean" in str(error) and header.is_plausible:
                raise
            raise InputNotFoundError(
                f"{error} They were taken from line {header.found['skip'] + 1}, cut at "
                f"{header.found['delim']!r}. If that is no header, give the number of lines above "
                f"it as {option('skip', '2')}, or set separator, and close every quote."
            ) from None
