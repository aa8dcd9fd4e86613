"""Single values: the number, band or boolean that a text spells, and the label of a value."""

import math
import re
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from lossgauge.sources.values.dates import timestamp_text, wall_clock

PADDING = " "
"""Fixed-width writers such as SAS pad text with this. It is no part of the value."""

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?|inf)", re.ASCII)
_INTERVAL = re.compile(r"[(\[](\S+), ?(\S+)[)\]]")
_LONGEST_WHOLE_FLOAT = 1e20


def number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def interval_ends(text: str) -> tuple[Decimal, Decimal] | None:
    """Those of a band as pandas or R prints it, such as `(25, 60]`."""
    if found := _INTERVAL.fullmatch(text):
        left, right = number(found[1].lower()), number(found[2].lower())
        if left is not None and right is not None:
            return left, right
    return None


def truth(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def label(value: Any) -> str | None:
    """The text of a value, the same whichever type holds it; None if it is missing.

    Values with one label are one level: 2, 2.0, Decimal("2.00") and "2".
    """
    if value is None:
        return None
    if isinstance(value, bytes):
        value = _bytes_text(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return _float_text(value)
    if isinstance(value, Decimal):
        digits = format(value or Decimal(0), "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, datetime):
        offset = value.utcoffset()
        if offset is None:
            return timestamp_text(wall_clock(value), zoned=False)
        return timestamp_text(wall_clock(value - offset), zoned=True)
    return str(value).strip(PADDING)


def _float_text(value: Any) -> str | None:
    if math.isnan(value):
        return None
    is_whole = abs(float(value)) < _LONGEST_WHOLE_FLOAT and float(value).is_integer()
    return str(int(value)) if is_whole else str(value)


def _bytes_text(value: bytes) -> str:
    text = value.decode(errors="backslashreplace")
    is_uuid = len(value) == 16 and (min(value) < ord(" ") or text.encode() != value)
    return str(UUID(bytes=value)) if is_uuid else text
