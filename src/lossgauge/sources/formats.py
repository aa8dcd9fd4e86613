"""Data that takes more than a path to name: a table's version, or how a CSV file is written."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from datetime import datetime
from importlib import import_module
from types import ModuleType
from typing import Any

from lossgauge.errors import UsageError, suggest
from lossgauge.io.atomic import PathLike
from lossgauge.io.urls import without_credentials


@dataclass(frozen=True)
class Delta:
    """A Delta Lake table as it was at some time. For its newest version, the path will do.

    Args:
        path: The table's folder or URL.
        version: The number of a version, or a time at which it was the newest. A time with no
            zone is in UTC.
    """

    path: PathLike
    version: int | datetime | None = None

    def __repr__(self) -> str:
        return f"Delta({without_credentials(str(self.path))!r}, version={self.version!r})"


@dataclass(frozen=True)
class Iceberg:
    """An Iceberg table. A pyiceberg table or scan, or the path of a metadata file, will also do.

    Args:
        table: With `catalog`, a name such as `"motor.scored"`. Otherwise the metadata file.
        version: The id of a snapshot. The default is the current one.
        catalog: The name of a catalog in pyiceberg's configuration.
    """

    table: PathLike
    version: int | None = None
    catalog: str | None = None

    def __repr__(self) -> str:
        shown = without_credentials(str(self.table))
        return f"Iceberg({shown!r}, version={self.version!r}, catalog={self.catalog!r})"


@dataclass(frozen=True, repr=False)
class Csv:
    """CSV files, whatever their names. For a `.csv` file that needs no option, the path will do.

    Args:
        path: A file, folder, glob or URL, or a list of them.
        separator: What stands between cells. By default DuckDB finds it.
        decimal: `"."` or `","`.
        thousands: What groups digits, as `","` does in `1,234.5`.
        encoding: Any that Python knows, such as `"cp1252"` or `"utf-16"`.
        date_format: How dates are written if not as ISO, such as `"%d/%m/%Y"`.
        missing: What stands for a missing value beside an empty cell, such as `"NA"`.
        text: Columns of codes that only look like numbers, such as `1.10` or `2E5`.
        skip: How many lines stand above the header. By default DuckDB finds it.
    """

    path: PathLike | Sequence[PathLike]
    _: KW_ONLY
    separator: str | None = None
    decimal: str = "."
    thousands: str | None = None
    encoding: str = "utf-8"
    date_format: str | None = None
    missing: str | Sequence[str] = ()
    text: str | Sequence[str] = ()
    skip: int | None = None

    def options(self) -> dict[str, Any]:
        """Those that were set."""
        given = {each: getattr(self, each.name) for each in fields(self)[1:]}
        return {each.name: value for each, value in given.items() if value != each.default}


def with_format(
    paths: Sequence[str],
    csv: Mapping[str, Any] | None = None,
    table_version: int | None = None,
    catalog: str | None = None,
) -> Any:
    """The `data` that a command line or a configuration file means."""
    is_table = table_version is not None or catalog is not None
    if is_table and (csv or len(paths) != 1):
        raise UsageError("A table's version or catalog goes with one table, and no CSV options.")
    if is_table and (catalog is not None or ".metadata.json" in paths[0]):
        return Iceberg(paths[0], table_version, catalog)
    if is_table:
        return Delta(paths[0], table_version)
    if not csv:
        return paths
    known = [each.name for each in fields(Csv)[1:]]
    for name in csv:
        if name not in known:
            hint = suggest(name, known) or f" The options are {', '.join(known)}."
            raise UsageError(f"There is no CSV option {name!r}.{hint}")
    return Csv(paths, **csv)


def require_library(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f"Reading {purpose} needs {module}: pip install 'lossgauge[{extra}]'. ({error})"
        ) from None
