"""Comparing a column of numbers, booleans, dates or times with the values that a filter spells.

Each value becomes the range `low <= x <= high` of the stored values that equal it. So `2025-03`
is March's days, and 2.5 among integers is the empty range from 3 to 2. Then `x < value` is
`x < low`, `x <= value` is `x <= high`, and no comparison rounds.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.arrays import Mask
from lossgauge.sources import arrow
from lossgauge.sources.values.columns import is_date_or_timestamp, ticks
from lossgauge.sources.values.dates import SECOND, time_of_day, time_span
from lossgauge.sources.values.text import number, truth

_FEW_VALUES = 2  # Comparing with these is quicker than hashing.
_DIGITS = 76  # of Arrow's widest decimal
_LARGEST = 10**_DIGITS - 1


class ValueRanges(NamedTuple):
    lows: pa.Array
    highs: pa.Array

    def test(self, operator: str, values: pa.Array) -> Mask:
        """With == a value may lie in any of the ranges, and with != in none."""
        values = self._comparable(values)
        if operator in ("<", ">="):
            compare = pc.less if operator == "<" else pc.greater_equal
            return arrow.to_mask(compare(values, self.lows[0]))
        if operator in (">", "<="):
            compare = pc.greater if operator == ">" else pc.less_equal
            return arrow.to_mask(compare(values, self.highs[0]))
        found = self._holds(values)
        if operator == "==":
            return found
        return ~(found | arrow.to_mask(pc.is_null(values, nan_is_null=True)))

    def overlaps(self, extremes: pa.Array) -> bool:
        least, greatest = self._comparable(extremes)
        both = pc.and_(pc.less_equal(least, self.highs), pc.greater_equal(greatest, self.lows))
        return bool(arrow.to_mask(both).any())

    def _comparable(self, values: pa.Array) -> pa.Array:
        return (ticks(values)[0] if _is_clocked(values.type) else values).cast(self.lows.type)

    def _holds(self, values: pa.Array) -> Mask:
        if len(self.lows) > _FEW_VALUES and self.lows.equals(self.highs):
            return arrow.to_mask(pc.is_in(values, value_set=self.lows))
        within = (
            pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
            for low, high in zip(self.lows, self.highs, strict=True)
        )
        return arrow.to_mask(reduce(pc.or_, within))


def is_typed(kind: pa.DataType) -> bool:
    return arrow.is_number(kind) or _is_clocked(kind)


@lru_cache(maxsize=256)
def ranges_of(texts: tuple[str, ...], kind: pa.DataType) -> ValueRanges | None:
    """None if one of the texts spells no value of this type."""
    if pa.types.is_floating(kind):
        return _rounded(texts, kind)
    read = _time_range if _is_clocked(kind) else _number_range
    found = [each for text in texts if (each := read(text, kind))]
    if len(found) < len(texts):
        return None
    if _is_clocked(kind):
        kind = ticks(pa.nulls(0, kind))[0].type
    ends = _exactly([end for each in found for end in each], kind)
    positions = np.arange(0, len(ends), 2)
    return ValueRanges(*(ends.take(arrow.from_numpy(positions + side)) for side in (0, 1)))


def _is_clocked(kind: pa.DataType) -> bool:
    return is_date_or_timestamp(kind) or bool(pa.types.is_time(kind))


def _rounded(texts: Sequence[str], kind: pa.DataType) -> ValueRanges | None:
    if any(number(text) is None for text in texts):
        return None
    rounded = arrow.rounded_like([float(text) for text in texts], kind)
    points = arrow.from_numpy(np.append(rounded, -rounded[rounded == 0]))  # Arrow tells 0 from -0.
    return ValueRanges(points, points)


def _number_range(text: str, kind: pa.DataType) -> tuple[int, int] | None:
    """In units of the column's last digit."""
    if kind == pa.bool_() and (is_true := truth(text)) is not None:
        return int(is_true), int(is_true)
    if (spelled := number(text)) is None:
        return None
    units = Fraction(min(max(spelled, -_LARGEST), _LARGEST))
    units *= Fraction(10) ** getattr(kind, "scale", 0)
    return math.ceil(units), math.floor(units)


def _time_range(text: str, kind: pa.DataType) -> tuple[int, int] | None:
    """In the column's ticks."""
    if pa.types.is_time(kind):
        if (start := time_of_day(text)) is None:
            return None
        stop = start + 1
    else:
        span, zone = time_span(text), getattr(kind, "tz", None)
        if span is None or (span.offset and not zone):
            return None
        start, stop, offset = span.as_bound()
        if offset is not None:
            start, stop = start - offset, stop - offset
        elif zone:
            start, stop = _instant(start, zone), _instant(stop, zone)
    tick = ticks(pa.nulls(0, kind))[1]
    return math.ceil(Fraction(start, tick)), (stop - 1) // tick


def _instant(time: int, zone: str) -> int:
    """When the clocks of `zone` first show `time`, or jump past it."""
    seconds, rest = divmod(time, SECOND)
    if zone != "UTC":
        shown = arrow.from_numpy(np.array([seconds], np.int64)).view(pa.timestamp("s"))
        instants = pc.assume_timezone(shown, zone, ambiguous="earliest", nonexistent="latest")
        seconds = instants[0].value
    return int(seconds) * SECOND + rest


def _exactly(units: Sequence[int], kind: pa.DataType) -> pa.Array:
    """In the column's own type where they fit it, and otherwise in a wider one."""
    scale = getattr(kind, "scale", 0)
    clamped = (min(max(each, -_LARGEST), _LARGEST) for each in units)
    wide = arrow.from_texts([f"{each}e{-scale}" for each in clamped])
    wide = wide.cast(pa.decimal256(_DIGITS, scale))
    try:
        return wide.cast(pa.int64() if kind == pa.bool_() else kind)
    except pa.ArrowInvalid:
        return wide
