"""Find the columns that a pass needs in a file, and give each the values that it means."""

from collections.abc import Sequence

import pyarrow as pa

from lossgauge.errors import DataError
from lossgauge.sources import arrow
from lossgauge.sources.base import Columns
from lossgauge.sources.parquet.reading import ParquetFile
from lossgauge.sources.selection import Filter, needed_names
from lossgauge.sources.values.parquet_types import restorers


class Projection:
    """It serves every file with the same `signature`."""

    def __init__(self, file: ParquetFile, columns: Columns, filters: Sequence[Filter]) -> None:
        self.signature = self.signature_of(file)
        self.schema = file.schema
        check_types(self.schema, columns, filters, file.shown)
        leaves_of: dict[str, list[int]] = {}
        for leaf, path in enumerate(file.reader.column_paths):
            leaves_of.setdefault(path[0], []).append(leaf)
        names, stored = needed_names(columns, filters), file.stored_names
        self._names = [name for name in names if name in stored]
        self.leaves: dict[str | tuple[str, int], int] = {
            (name, number) if number else name: leaf
            for name in self._names
            for number, leaf in enumerate(leaves_of[stored[name]])
        }
        """The position in the file of each needed column, and of an interval's second end."""
        self.absent = [name for name in names if name not in stored]
        functions = restorers(file.reader)
        self._restorers = {n: functions[stored[n]] for n in self._names if stored[n] in functions}

    @staticmethod
    def signature_of(file: ParquetFile) -> object:
        metadata = file.reader.metadata
        # Only the Arrow schema that a writer stores tells a period from an integer.
        written = (metadata.metadata or {}).get(b"ARROW:schema")
        return metadata.schema, written, file.in_table and file.stored_names

    def arrays(self, decoded: pa.RecordBatch, file: ParquetFile) -> dict[str, pa.Array]:
        """Every needed column that is no hive key."""
        arrays = dict(zip(self._names, decoded.columns, strict=True))
        arrays |= {name: restore(arrays[name]) for name, restore in self._restorers.items()}
        if table := file.in_table:
            arrays = {name: table.columns[name].widened(each) for name, each in arrays.items()}
            for name in table.columns.keys() & self.absent:
                arrays[name] = table.constant(name, decoded.num_rows)
        return arrays


def check_types(schema: pa.Schema, columns: Columns, filters: Sequence[Filter], shown: str) -> None:
    for name in needed_names(columns, filters):
        kinds = [schema.field(position).type for position in schema.get_all_field_indices(name)]
        if len(kinds) > 1:
            raise DataError(f"{shown} has several columns named {name!r}.")
        for kind in kinds:
            wanted = "numbers" if name in columns.numbers else "single values"
            nested = getattr(kind, "storage_type", kind).num_fields
            if nested or (name in columns.numbers and not arrow.is_number(kind)):
                raise DataError(
                    f"Column {name!r} must hold {wanted}, but holds {arrow.type_name(kind)} "
                    f"in {shown}."
                )
