"""What a Parquet file's footer says about the values of a column."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from lossgauge.sources import arrow
from lossgauge.sources.selection import Bounds
from lossgauge.sources.values.pandas_types import text_converter


def column_bounds(reader: pq.ParquetReader, name: str | None) -> list[Bounds | None]:
    """For each row group; None where the file lacks the column, or sound statistics of it."""
    groups = [reader.metadata.row_group(index) for index in range(reader.num_row_groups)]
    field = next((each for each in reader.schema_arrow if each.name == name), None)
    if field is None or [name] not in reader.column_paths or not _has_usable_statistics(field):
        return [None for _ in groups]
    leaf, kind = reader.column_paths.index([name]), arrow.value_type(field.type)
    return [_bounds(group.column(leaf), kind) for group in groups]


def integer_extremes(
    reader: pq.ParquetReader, stored_names: Mapping[str, str]
) -> Iterator[tuple[str, list[int | None]]]:
    """The integer columns of which every row group has statistics.

    Each comes with its groups' least and greatest values, and None if a value may be null.
    """
    groups = [reader.metadata.row_group(index) for index in range(reader.num_row_groups)]
    fields = {field.name: field for field in reader.schema_arrow}
    for name, stored in stored_names.items():
        if not (
            pa.types.is_integer(fields[stored].type) and _has_usable_statistics(fields[stored])
        ):
            continue
        leaf = reader.column_paths.index([stored])
        found = [group.column(leaf).statistics for group in groups if group.num_rows]
        if all(each is not None and each.has_min_max for each in found):
            extremes = [value for each in found for value in (each.min, each.max)]
            has_nulls = any(each.null_count != 0 for each in found)
            yield name, [*extremes, None] if has_nulls else extremes


def _has_usable_statistics(field: pa.Field) -> bool:
    """Those of ordered categories are alphabetical, and those of periods are of their counts."""
    is_extension = isinstance(field.type, pa.BaseExtensionType)
    return not (is_extension or getattr(field.type, "ordered", False) or text_converter(field))


def _bounds(chunk: pq.ColumnChunkMetaData, kind: pa.DataType) -> Bounds | None:
    statistics = chunk.statistics
    if statistics is None or chunk.physical_type == "INT96":  # The format gives INT96 no order.
        return None
    nulls = statistics.null_count  # None if the writer did not count them.
    if nulls == chunk.num_values:
        return Bounds(pa.nulls(0, kind), nulls=True)
    with suppress(pa.ArrowException, ValueError, OverflowError):
        low, high = statistics.min, statistics.max
        # Old writers let NaN into the extremes, which then say nothing.
        if statistics.has_min_max and not isinstance(low, bytes) and low <= high:
            return Bounds(arrow.from_texts([str(low), str(high)]).cast(kind), nulls != 0)
    return None
