"""Which files an export may write or remove.

CSV and Parquet hold one table each. The main table goes to the file that the user named, and the
others beside it, as `name.lift.csv`. The user never named those, so one that is already there is
replaced or removed only if its contents show that lossgauge wrote it.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from lossgauge.errors import UsageError
from lossgauge.io.atomic import PathLike, destination, replacing
from lossgauge.render.exports.inputs import protect

Write = Callable[[pa.Table, Path], None]
Wrote = Callable[[Path, pa.Schema], bool]
"""Whether a file is one that the format's `Write` made of a table with that schema."""

_ADDED_COLUMNS = {"lower", "upper", "low", "high"}  # which exports of version 0.1 lack


def write_each(
    tables: Mapping[str, pa.Table],
    main: str,
    path: PathLike,
    data: Mapping[str, Any],
    write: Write,
    wrote: Wrote,
    other_schemas: Callable[[], Mapping[str, pa.Schema]],
) -> list[Path]:
    """Write the `main` table and all that have rows. No file changes until all are written.

    `other_schemas` gives the side tables of the other kind of result, which may have had the name.
    """
    file = destination(path)
    sides = {name: table for name, table in tables.items() if name != main}
    schemas = [(name, table.schema) for name, table in sides.items()]
    if _has_side_files(file):
        schemas += other_schemas().items()
    candidates = [(_beside(file, name), schema) for name, schema in schemas]
    ours = {
        each
        for each, schema in candidates
        if each.is_file() and not _has_side_files(each) and wrote(each, schema)
    }
    filled = {file: tables[main]}
    for name, table in sides.items():
        if table.num_rows:
            beside = _beside(file, name)
            if os.path.lexists(beside) and beside not in ours:
                raise UsageError(
                    f"Cannot write {file}: its table {name} goes to {beside}, and lossgauge did not"
                    " write what is there, or not as that table. Move it, or choose another name."
                )
            filled[beside] = table
    for each in (*filled, *ours):
        protect(each, data)
    with ExitStack() as drafts:
        for each, table in filled.items():
            write(table, drafts.enter_context(replacing(each)))
    for stale in ours - set(filled):
        stale.unlink(missing_ok=True)
    return list(filled)


def has_columns(names: list[str], schema: pa.Schema) -> bool:
    """Whether `names` are those of `schema`, in this version or an earlier one."""
    return names == [name for name in schema.names if name in names or name not in _ADDED_COLUMNS]


def _beside(file: Path, table: str) -> Path:
    return file.with_stem(f"{file.stem}.{table}")


def _has_side_files(file: Path) -> bool:
    """Whether a result was written under this name. Every result has `totals`."""
    return _beside(file, "totals").exists()
