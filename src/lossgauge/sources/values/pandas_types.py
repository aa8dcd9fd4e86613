"""pandas periods and intervals as text, whether or not pandas has told Arrow of these types.

Arrow and Parquet hold a period as a count of periods since 1970, and an interval as its two ends.
"""

import json
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from lossgauge.errors import DataError
from lossgauge.sources import arrow

_PERIOD, _INTERVAL = "pandas.period", "pandas.interval"
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NUMPY_UNITS = {"M": "M", "D": "D", "h": "m", "H": "m", "min": "m", "T": "m", "s": "s", "S": "s"}
_MONTHS_IN = {"Q": 3, "Y": 12, "A": 12}
_SUNDAY_OF_WEEK_ZERO = -4


def text_converter(field: pa.Field) -> Callable[[pa.Array], pa.Array] | None:
    """The function from this column's values to text; None if it is of neither type."""
    kind, metadata = arrow.value_type(field.type), field.metadata or {}
    if getattr(kind, "extension_name", None) in (_PERIOD, _INTERVAL):
        name, details = kind.extension_name, kind.__arrow_ext_serialize__()
        kind = kind.storage_type
    else:
        name = metadata.get(b"ARROW:extension:name", b"").decode()
        details = metadata.get(b"ARROW:extension:metadata")
    if name == _PERIOD and kind == pa.int64():
        return partial(_period_texts, frequency=json.loads(details)["freq"])
    if name == _INTERVAL and pa.types.is_struct(kind):
        return partial(_interval_texts, closed=json.loads(details)["closed"])
    return None


def period_text(ordinal: int, frequency: str) -> str:
    """The period as pandas prints it, such as `2024-01` or `2024Q1`.

    A fiscal quarter or year is its months, `2024-01/2024-03`: pandas' `2024Q4` would be read as
    the calendar's.
    """
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    if unit in _NUMPY_UNITS:
        count = ordinal * 60 if unit in ("h", "H") else ordinal
        return str(np.datetime64(count, _NUMPY_UNITS[unit])).replace("T", " ")  # type: ignore[call-overload]
    if unit == "W":
        last = _SUNDAY_OF_WEEK_ZERO + 7 * ordinal + _WEEKDAYS.index(end or "SUN")
        return _range_text(last - 6, last, "D")
    if unit not in _MONTHS_IN:
        raise DataError(f"pandas periods of {frequency!r} are not read. Convert them to dates.")
    if end in ("", "DEC"):
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}" if unit == "Q" else str(1970 + ordinal)
    first = ordinal * _MONTHS_IN[unit] + _MONTHS.index(end) - 11
    return _range_text(first, first + _MONTHS_IN[unit] - 1, "M")


def _range_text(first: int, last: int, unit: str) -> str:
    return "/".join(np.array([first, last], f"datetime64[{unit}]").astype(str))


def _period_texts(values: pa.Array, frequency: str) -> pa.Array:
    distinct = _stored(values).dictionary_encode()
    texts = [period_text(ordinal, frequency) for ordinal in distinct.dictionary.to_pylist()]
    return arrow.from_texts(texts).take(distinct.indices)


def _interval_texts(values: pa.Array, closed: str) -> pa.Array:
    """As pandas prints them, such as `(25, 60]`."""
    import pyarrow.compute as pc

    left, right = (end.dictionary_encode() for end in _stored(values).flatten())
    lefts, rights = left.dictionary.to_pylist(), right.dictionary.to_pylist()
    width = arrow.from_numpy(np.array([len(rights)], np.int64))[0]
    pairs = pc.add(pc.multiply(left.indices, width), right.indices).dictionary_encode()
    opening, closing = _BRACKETS[closed]
    ends = (divmod(pair, len(rights)) for pair in pairs.dictionary.to_pylist())
    texts = [f"{opening}{lefts[low]}, {rights[high]}{closing}" for low, high in ends]
    return arrow.from_texts(texts).take(pairs.indices)


def _stored(values: pa.Array) -> pa.Array:
    values = arrow.decoded(values)
    return getattr(values, "storage", values)
