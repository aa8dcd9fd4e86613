"""Arrow arrays to and from NumPy, through their buffers: `to_numpy` and `pa.array` load pandas."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lossgauge.arrays import Floats, Mask
from lossgauge.sources.base import MOST_BATCH_ROWS

_NUMPY_TYPES = {
    getattr(pa, name)().id: np.dtype(name)
    for kind, widths in (
        ("int", (8, 16, 32, 64)),
        ("uint", (8, 16, 32, 64)),
        ("float", (16, 32, 64)),
    )
    for name in (f"{kind}{width}" for width in widths)
}
_LARGEST_EXACT_POWER_OF_TEN = 22


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values behind any encoding."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return kind.value_type
    return kind


def is_number(kind: pa.DataType) -> bool:
    kind = value_type(kind)
    return kind.id in _NUMPY_TYPES or pa.types.is_decimal(kind) or kind in (pa.bool_(), pa.null())


def is_text(kind: pa.DataType) -> bool:
    return value_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def type_name(kind: pa.DataType) -> str:
    return "text" if is_text(kind) else str(value_type(kind))


def decoded(array: pa.Array) -> pa.Array:
    """The same values without dictionary or run-end encoding."""
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        return pc.run_end_decode(array)
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def to_floats(array: pa.Array) -> Floats:
    """The nearest float64 of each number, NaN for null. Float64 without nulls is not copied."""
    kind, rows = array.type, len(array)
    missing = array.null_count
    if missing == rows:
        return np.full(rows, np.nan)
    if (stored := _NUMPY_TYPES.get(kind.id)) is not None:
        values = np.frombuffer(array.buffers()[1], stored, rows, array.offset * stored.itemsize)
    elif pa.types.is_boolean(kind):
        values = _bits(array, 1)
    elif pa.types.is_decimal(kind):
        values = _decimals_to_floats(array)
    else:
        return to_floats(decoded(array))
    # Arrow asks no alignment of foreign buffers, but compiled loops do.
    floats = values.astype(np.float64, copy=not values.flags.aligned)
    return np.where(_bits(array, 0), floats, np.nan) if missing else floats


def to_mask(array: pa.Array) -> Mask:
    """Booleans, with False for null."""
    if array.null_count == len(array):
        return np.zeros(len(array), bool)
    return _bits(array, 1) & _bits(array, 0) if array.null_count else _bits(array, 1)


def from_integers(values: NDArray[np.integer[Any]]) -> pa.Array:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    valid = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [pa.py_buffer(buffer) for buffer in (valid, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def repeated(text: str | None, rows: int) -> pa.Array:
    """A dictionary array of one value, for at most `MOST_BATCH_ROWS` rows."""
    return _full_batch_of(text).slice(0, rows)


_ZEROS = from_integers(np.zeros(MOST_BATCH_ROWS, np.int32))


@lru_cache(maxsize=4096)
def _full_batch_of(text: str | None) -> pa.Array:
    indices = pa.nulls(MOST_BATCH_ROWS, pa.int32()) if text is None else _ZEROS
    return pa.DictionaryArray.from_arrays(indices, from_texts([text]), safe=False)


def _bits(array: pa.Array, buffer: int) -> Mask:
    first_byte, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=first_byte)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _decimals_to_floats(array: pa.Array) -> Floats:
    """Correctly rounded, which Arrow's own cast is not."""
    width, scale = array.type.byte_width, array.type.scale
    word = np.dtype(f"i{min(width, 8)}")
    count = len(array) * width // word.itemsize
    words = np.frombuffer(array.buffers()[1], word, count, array.offset * width)
    words = words.reshape(len(array), -1)
    unscaled = words[:, 0].astype(np.float64)
    if (
        0 <= scale <= _LARGEST_EXACT_POWER_OF_TEN
        and np.abs(unscaled).max() < 2.0**53
        and (words.shape[1] == 1 or (words[:, 1:] == words[:, :1] >> 63).all())
    ):
        return unscaled / float(10**scale)  # Both are exact, so the division rounds once.
    return to_floats(array.cast(pa.string()).cast(pa.float64()))
