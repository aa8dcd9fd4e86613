"""How to decode Parquet columns so that they keep their meaning."""

import json
from base64 import b64decode
from collections.abc import Callable, Collection
from operator import methodcaller
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lossgauge.sources import arrow
from lossgauge.sources.values.pandas_types import text_converter

READER_OPTIONS: dict[str, Any] = {
    "coerce_int96_timestamp_unit": "us",  # In nanoseconds, 9999-12-31 wraps round to 1816.
    "arrow_extensions_enabled": True,  # Or a UUID is mere bytes.
}

_LOST_ORDERS = b"lost orders"
_LENGTH_BYTES = 4  # Plain text spends this on each value's length, which no dictionary index needs.


def schema_of(reader: pq.ParquetReader) -> pa.Schema:
    """The types of the columns once their `restorers` have run."""
    zones = _int96_zones(reader)
    fields = []
    for field in reader.schema_arrow:
        if text_converter(field):
            fields.append(pa.field(field.name, pa.string()))
        elif field.name in zones:
            fields.append(field.with_type(pa.timestamp("us", zones[field.name])))
        else:
            fields.append(field)
    lost = _lost_orders(reader)
    return pa.schema(fields, {_LOST_ORDERS: json.dumps(lost)} if lost else None)


def lost_orders(schema: pa.Schema) -> list[str]:
    """The ordered categories whose order a file with this `schema_of` does not store."""
    return list(json.loads((schema.metadata or {}).get(_LOST_ORDERS, "[]")))


def restorers(reader: pq.ParquetReader) -> dict[str, Callable[[pa.Array], pa.Array]]:
    """For each column that needs it, the function from its decoded to its meant values."""
    functions: dict[str, Callable[[pa.Array], pa.Array]] = {
        name: methodcaller("view", pa.timestamp("us", zone))
        for name, zone in _int96_zones(reader).items()
    }
    lost = _lost_orders(reader)
    for field in reader.schema_arrow:
        if field.name in lost:
            functions[field.name] = arrow.decoded
        elif to_text := text_converter(field):
            functions[field.name] = to_text
        elif arrow.has_views(field.type):
            functions[field.name] = arrow.without_views
    return functions


def dictionary_columns(reader: pq.ParquetReader, names: Collection[str]) -> list[int]:
    """The positions of those of these columns that are best read as dictionaries.

    That is text that is stored so: other text, such as a policy number, would have to be hashed.
    Columns that come as dictionaries anyway are left out, since naming them loses their order.
    """
    metadata = reader.metadata
    if not names or not metadata.num_row_groups:
        return []
    group, schema = metadata.row_group(0), reader.schema_arrow
    chosen = []
    for leaf, (name, *nested) in enumerate(reader.column_paths):
        if (
            name not in names
            or nested
            or (chunk := group.column(leaf)).physical_type != "BYTE_ARRAY"
        ):
            continue
        kind = schema.field(schema.get_all_field_indices(name)[0]).type
        if (
            (arrow.is_text(kind) or arrow.is_bytes(kind))
            and not pa.types.is_dictionary(kind)
            and _has_dictionary(chunk)
            and chunk.total_uncompressed_size < _LENGTH_BYTES * chunk.num_values
            and not _may_be_duckdb_enum(metadata, chunk)
        ):
            chosen.append(leaf)
    return chosen


def _has_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    return any("DICTIONARY" in encoding for encoding in chunk.encodings)


def _lost_orders(reader: pq.ParquetReader) -> list[str]:
    """Only a dictionary page holds the order. A hive key has none, and a writer may omit it."""
    metadata, schema = reader.metadata, reader.schema_arrow
    described = (metadata.metadata or {}).get(b"pandas", b"")
    columns = json.loads(described)["columns"] if b'"ordered": true' in described else []
    ordered = [each["name"] for each in columns if (each.get("metadata") or {}).get("ordered")]
    lost = [name for name in ordered if name not in schema.names]
    for name in (field.name for field in schema if getattr(field.type, "ordered", False)):
        leaf = reader.column_paths.index([name])
        if metadata.num_rows and not _has_dictionary(metadata.row_group(0).column(leaf)):
            lost.append(name)
    return lost


def _may_be_duckdb_enum(metadata: pq.FileMetaData, chunk: pq.ColumnChunkMetaData) -> bool:
    """DuckDB stores an ENUM's unused values as empty text. Arrow merges those in its dictionary
    and leaves the indices as they were, so that they point at the wrong values."""
    return (
        (metadata.created_by or "").startswith("DuckDB")
        and "RLE_DICTIONARY" in chunk.encodings
        and getattr(chunk, "bloom_filter_offset", None) is None
    )


def _int96_zones(reader: pq.ParquetReader) -> dict[str, str | None]:
    """Spark's INT96 are instants in UTC. A writer built on Arrow says what its own were."""
    metadata = reader.metadata
    names = [column.path for column in metadata.schema if column.physical_type == "INT96"]
    zones: dict[str, str | None] = dict.fromkeys(names, "UTC")
    if zones and (written := (metadata.metadata or {}).get(b"ARROW:schema")):
        for field in pa.ipc.read_schema(pa.py_buffer(b64decode(written))):
            if field.name in zones and pa.types.is_timestamp(field.type):
                zones[field.name] = field.type.tz
    return zones
