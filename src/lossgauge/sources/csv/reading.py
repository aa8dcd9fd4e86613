"""One CSV file through DuckDB: its sniffer finds the layout and types, and its reader the rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import duckdb
import pyarrow as pa

from lossgauge.errors import DataError
from lossgauge.io.filesystem import FileSystem
from lossgauge.sources.base import Columns
from lossgauge.sources.csv.dialect import Dialect
from lossgauge.sources.csv.faults import explained
from lossgauge.sources.csv.staging import first_lines, read_head, staged, staged_text
from lossgauge.sources.files.changes import require_unchanged
from lossgauge.sources.fragments import Fragment

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_INTEGERS = ["BIGINT"] if duckdb.__version__.startswith("1.") else ["BIGINT", "HUGEINT"]
_MOST_TITLE_LINES = 20
_NO_NAME = re.compile(r"column\d+|[-+.,\d]+(_\d+)?")
_ARROW_TYPES = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "DATE": pa.date32()}


@dataclass(frozen=True)
class Header:
    """What the sniffer found in a file, or in its first lines."""

    found: Mapping[str, Any]
    """The separator, the escape and the lines to skip, as DuckDB's options."""
    types: Mapping[str, str]
    repeated: frozenset[str] = frozenset()
    """Names that stand twice. DuckDB numbers all but the first."""
    row_bytes: float = 1.0
    is_whole: bool = True
    """Whether the types hold for every row."""

    @property
    def schema(self) -> pa.Schema:
        types = _ARROW_TYPES | {"TIMESTAMP": pa.timestamp("us")}
        return pa.schema({name: types.get(kind, pa.string()) for name, kind in self.types.items()})

    @property
    def is_plausible(self) -> bool:
        """A spreadsheet pads a title with separators, so that it passes for a header of blanks."""
        names = list(self.types)[1:]  # pandas and R leave the first without a name.
        unnamed = sum(bool(_NO_NAME.fullmatch(name)) for name in names)
        return 4 * unnamed < len(names) and self.found["skip"] <= _MOST_TITLE_LINES


@dataclass(frozen=True)
class CsvFile:
    filesystem: FileSystem
    fragment: Fragment
    dialect: Dialect

    @property
    def shown(self) -> str:
        return self.filesystem.show(self.fragment.path)

    def header(self) -> Header:
        """From the first lines alone. An empty file has no columns."""
        with self._connected() as database:
            head, is_whole = read_head(self.filesystem, self.fragment.path, self.dialect.encoding)
            if not head.strip("\ufeff \r\n"):
                return Header({"skip": 0}, {})
            lines = len(head.splitlines())
            with staged_text(head) as path:
                header = self._find_header(database, path, lines)
        numbered = (name for name in header.types if name.endswith("_1") and name not in head)
        return replace(
            header,
            repeated=frozenset(name.removesuffix("_1").casefold() for name in numbered),
            row_bytes=len(head) / lines,
            is_whole=is_whole,
        )

    def mentions(self, names: Collection[str]) -> bool:
        """Whether one of them stands where the header may be. False if the file is unreadable."""
        count = (self.dialect.skip or _MOST_TITLE_LINES) + 1
        try:
            top = first_lines(self.filesystem, self.fragment.path, self.dialect.encoding, count)
        except DataError:
            return False
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", top) for name in names)

    def typed(self, header: Header) -> Header:
        """With types from every row, since the first `01` may stand far down."""
        if header.is_whole:
            return header
        with self._connected() as database, self._staged() as path:
            found = self._sniff(database, path, **header.found, ignore_errors=True)
        return replace(header, types=found.types, is_whole=True)

    def read(
        self, header: Header, names: Sequence[str], columns: Columns, batch_rows: int
    ) -> Iterator[pa.RecordBatch]:
        """The columns `names`, without the rows in which every cell is empty."""
        types = dict.fromkeys(header.types, "VARCHAR")
        for name in names:
            if name.casefold() in header.repeated:
                raise DataError(f"{self.shown} has several columns named {name!r}.")
            types[name] = self._type_to_read(header.types[name], name in columns.numbers)
        options = self.dialect.for_duckdb() | {**header.found, "auto_detect": False}
        cells = [
            f"nullif(trim({_quoted(name)}), '')" if types[name] == "VARCHAR" else _quoted(name)
            for name in names
        ]
        filled = " OR ".join(f"{_quoted(name)} IS NOT NULL" for name in types)
        with self._connected() as database, self._staged() as path:
            query = (
                f"SELECT {', '.join(cells) or 'NULL'} "
                f"FROM {_call('read_csv', path, options | {'columns': types})} WHERE {filled}"
            )
            for batch in pa.RecordBatchReader.from_stream(database.sql(query)):
                for start in range(0, batch.num_rows, batch_rows):
                    yield batch.slice(start, batch_rows)
        require_unchanged(self.filesystem, self.fragment)

    def _type_to_read(self, sniffed: str, as_number: bool) -> str:
        if as_number:
            return "BOOLEAN" if sniffed == "BOOLEAN" else "DOUBLE"
        # As levels, yes and no keep their spelling, and a long policy number all its digits.
        return "VARCHAR" if sniffed in ("BOOLEAN", "HUGEINT") else sniffed

    def _find_header(self, database: Any, path: str, lines: int) -> Header:
        # Ragged rows are passed over here, so that the reader can name their lines.
        first = self._sniff(database, path, ignore_errors=True)
        with suppress(duckdb.Error):
            header = self._sniff(database, path)
            # DuckDB takes all that stands above a wider header for a title, even another table.
            if header.is_plausible and len(header.types.keys() & first.types.keys()) < 2:
                return header
        if first.is_plausible or self.dialect.skip is not None:
            return first
        for skip in range(1, min(_MOST_TITLE_LINES + 1, lines)):
            with suppress(duckdb.Error):
                header = self._sniff(database, path, skip=skip, ignore_errors=True)
                if header.is_plausible:
                    return header
        return first

    def _sniff(self, database: Any, path: str, **known: Any) -> Header:
        dates = "TIMESTAMP" if self.dialect.has_times else "DATE"
        candidates = ["BOOLEAN", *_INTEGERS, "DOUBLE", dates, "VARCHAR"]
        options = self.dialect.for_duckdb() | {"auto_type_candidates": candidates, **known}
        del options["hive_partitioning"]
        sniffer = _call("sniff_csv", path, options | {"sample_size": -1})
        query = f"SELECT Delimiter, Escape, SkipRows, Columns FROM {sniffer}"
        [(separator, escape, skip, columns)] = database.sql(query).fetchall()
        found = {"delim": separator, "escape": "\\" if escape == "\\" else '"', "skip": skip}
        types = {column["name"]: column["type"] for column in columns}
        return Header(found, types | dict.fromkeys(types.keys() & self.dialect.text, "VARCHAR"))

    def _staged(self) -> AbstractContextManager[str]:
        return staged(self.filesystem, self.fragment, self.dialect.encoding)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with duckdb.connect(
                config={**_OFFLINE, "threads": 2, "temp_directory": ""}
            ) as database:
                database.execute("SET enable_progress_bar = false")
                yield database
        except (duckdb.Error, pa.ArrowException, OSError, DataError) as error:
            require_unchanged(self.filesystem, self.fragment)
            if isinstance(error, DataError):
                raise
            raise explained(error, self.shown, self.dialect.encoding) from None


def _call(function: str, path: str, options: Mapping[str, Any]) -> str:
    arguments = (f"{name} = {_literal(value)}" for name, value in options.items())
    return f"{function}({_literal(path)}, {', '.join(arguments)})"


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
