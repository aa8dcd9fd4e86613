"""What every result can do: print itself, show in a notebook, and be written to a file."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import pyarrow as pa

from lossgauge.io import atomic
from lossgauge.io.atomic import PathLike
from lossgauge.render.exports import files, inputs
from lossgauge.tables import Tables

if TYPE_CHECKING:
    from lossgauge.render.view import View

SUFFIXES = (".html", ".xlsx", ".json", ".csv", ".parquet")


class Result(Tables):
    _FUNCTION: ClassVar[str]
    """The name of the function that returns it."""
    _MAIN_TABLE: ClassVar[str]

    def write(self, path: PathLike) -> list[Path]:
        """Write `.html`, `.xlsx`, `.json`, `.csv` or `.parquet`, by suffix. Returns the files."""
        file = atomic.destination(path, SUFFIXES)
        written = getattr(self, f"to_{file.suffix[1:].lower()}")(file)
        return written if isinstance(written, list) else [file]

    def to_text(self, details: bool = False) -> str:
        """The main figures and the findings, as `print` shows them. `details` adds every table."""
        from lossgauge.render.text.summary import as_text

        return as_text(self._view(), details)

    def to_json(self, path: PathLike | None = None) -> str:
        """One object with a list of rows for each table. It is also written to `path`, if given."""
        rows = {name: table.to_pylist() for name, table in self.tables().items()}
        return self._kept(json.dumps(rows | {"settings": [self.settings]}, allow_nan=False), path)

    def to_html(self, path: PathLike | None = None) -> str:
        """A page that needs no other file or network. It is also written to `path`, if given."""
        from lossgauge.render.html.pack import page

        return self._kept(page(self._view(), self._FUNCTION), path)

    def to_xlsx(self, path: PathLike) -> list[Path]:
        """Write a workbook with a sheet for each table, the findings first. Returns the file."""
        from lossgauge.render.exports import workbook

        file = self._destination(path)
        with atomic.replacing(file) as draft:
            workbook.write(self.tables(), self.settings, draft)
        return [file]

    def to_csv(self, path: PathLike) -> list[Path]:
        """Write the main table to `path`, and each other with rows beside it, as `name.lift.csv`.

        The main table is a report's `metrics`, or an impact's `changes`. The other tables of an
        earlier result of that name are removed. A file beside `path` that lossgauge did not write
        is never changed. Returns the files written.
        """
        from lossgauge.render.exports.csv_tables import write, wrote

        return self._write_each(path, write, wrote)

    def to_parquet(self, path: PathLike) -> list[Path]:
        """The same files as `to_csv`, in Parquet."""
        from lossgauge.render.exports.parquet_tables import write, wrote

        return self._write_each(path, partial(write, settings=self.settings), wrote)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from lossgauge.render.html.notebook import as_html

        return as_html(self._view())

    def _view(self) -> View:
        raise NotImplementedError

    def _other_schemas(self) -> dict[str, pa.Schema]:
        """Of the tables that the other kind of result exports beside its main one."""
        raise NotImplementedError

    def _write_each(self, path: PathLike, write: files.Write, wrote: files.Wrote) -> list[Path]:
        tables, main, data = self.tables(), self._MAIN_TABLE, self.settings["data"]
        return files.write_each(tables, main, path, data, write, wrote, self._other_schemas)

    def _destination(self, path: PathLike) -> Path:
        file = atomic.destination(path)
        inputs.protect(file, self.settings["data"])
        return file

    def _kept(self, text: str, path: PathLike | None) -> str:
        if path is not None:
            atomic.write_text(self._destination(path), text)
        return text
