"""Arrow columns of any type and encoding as plain values, labels and numbers."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lossgauge.arrays import Floats
from lossgauge.errors import DataError
from lossgauge.sources import arrow
from lossgauge.sources.values.dates import DAY, SECOND, timestamp_text
from lossgauge.sources.values.pandas_types import text_converter
from lossgauge.sources.values.text import PADDING, label, number
from lossgauge.sources.values.uuids import uuid_texts, with_uuids_spelled

_NANOSECONDS_IN = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(values: pa.Array) -> pa.Array:
    """The same values, decoded. Text, bytes, UUIDs and pandas' types all become unpadded text."""
    import pyarrow.compute as pc

    values = arrow.decoded(values)
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return _of_extension(values)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:  # Few of Arrow's functions take these.
        return values.cast(pa.decimal128(kind.precision, kind.scale))
    if arrow.is_bytes(kind):
        values = _of_bytes(values.cast(pa.large_binary()))
    values = arrow.without_views(values)
    return pc.ascii_trim(values, PADDING) if arrow.is_text(values.type) else values


def encoded(values: pa.Array) -> tuple[NDArray[np.integer[Any]], pa.Array]:
    """Each row's position in a dictionary, and that dictionary. A null points just past its end."""
    if not pa.types.is_dictionary(values.type):
        values = arrow.decoded(values)
        if values.null_count == len(values):
            return np.zeros(len(values), np.int32), pa.nulls(0)
        if values.type == pa.float16():
            positions, bits = encoded(values.view(pa.uint16()))
            return positions, bits.view(pa.float16())
        is_hashable = arrow.is_text(values.type) or pa.types.is_primitive(values.type)
        values = (values if is_hashable else plain(values)).dictionary_encode()
    indices = values.indices.cast(pa.int32()) if values.null_count else values.indices
    return arrow.to_numpy(indices, null=len(values.dictionary)), values.dictionary


def labels(values: pa.Array) -> list[str | None]:
    """The `label` of each value. This is for dictionaries: it takes Python's time for each one."""
    values = plain(values)
    kind = values.type
    if arrow.is_text(kind):
        return list(values.to_pylist())
    if pa.types.is_floating(kind):  # NumPy prints a float32 by its own shortest digits.
        return [label(value) for value in arrow.to_floats(values).astype(f"f{kind.byte_width}")]
    if is_date_or_timestamp(kind):
        counts, tick = ticks(values)
        zoned = bool(getattr(kind, "tz", None))
        return [
            None if count is None else timestamp_text(count * tick, zoned)
            for count in counts.to_pylist()
        ]
    if getattr(kind, "unit", None) == "ns":  # Python has no nanoseconds.
        in_microseconds = pa.time64("us") if pa.types.is_time(kind) else pa.duration("us")
        values = values.cast(in_microseconds, safe=False)
    return [label(value) for value in values.to_pylist()]


def categories(values: pa.Array) -> list[str | None]:
    """The labels of ordered categories, from the lowest. Other columns have none."""
    return labels(values.dictionary) if getattr(values.type, "ordered", False) else []


def numbers(values: pa.Array, column: str) -> Floats:
    """Numbers, or text that spells them as a hive key does. Null and blank text are NaN."""
    if arrow.is_number(values.type):
        return arrow.to_floats(values)
    positions, dictionary = encoded(values)
    floats = np.full(len(dictionary) + 1, np.nan)
    used = np.flatnonzero(np.bincount(positions)[: len(dictionary)])
    for position, text in zip(used, labels(dictionary.take(arrow.from_numpy(used))), strict=True):
        if text and (spelled := number(text)) is not None:
            floats[position] = spelled
        elif text:
            raise DataError(f"Column {column!r} must hold numbers, but holds {text!r}.")
    return floats.take(positions)


def is_date_or_timestamp(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def ticks(values: pa.Array) -> tuple[pa.Array, int]:
    """Dates, timestamps or times as integers, and the nanoseconds that one of them stands for."""
    kind = values.type
    counts = values.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    return counts, DAY if kind == pa.date32() else _NANOSECONDS_IN[getattr(kind, "unit", "ms")]


def _of_extension(values: pa.ExtensionArray) -> pa.Array:
    if to_text := text_converter(pa.field("", values.type)):
        return to_text(values)
    name = values.type.extension_name
    if name == "arrow.uuid":
        return uuid_texts(values.storage)
    return values.storage.cast(pa.bool_()) if name == "arrow.bool8" else plain(values.storage)


def _of_bytes(values: pa.Array) -> pa.Array:
    values = with_uuids_spelled(values)
    try:
        return values.cast(pa.large_string())
    except pa.ArrowInvalid:
        distinct = values.dictionary_encode()
        texts = [label(value) for value in distinct.dictionary.to_pylist()]
        return arrow.from_texts(texts).take(distinct.indices)
