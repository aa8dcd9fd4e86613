"""Texts as 64-bit integers."""

from typing import Any

import numpy as np
from numba import types

from lossgauge.kernels.compiler import helper, i8, kernel, reads, unsigned, writes
from lossgauge.kernels.hashing import mixed

_MINUS, _ZERO = ord("-"), ord("0")
_MOST_DIGITS = 19


@helper
def _hashed(characters: Any, start: int, stop: int) -> Any:
    state = mixed(unsigned(stop - start))
    for first in range(start, stop, 8):
        word = unsigned(0)
        for position in range(first, min(first + 8, stop)):
            word = (word << unsigned(8)) | unsigned(characters[unsigned(position)])
        state = mixed(state ^ word)
    return np.int64(state)


@helper
def _identity(characters: Any, start: int, stop: int) -> Any:
    negative = stop > start and characters[unsigned(start)] == _MINUS
    first = start + 1 if negative else start
    if not 0 < stop - first <= _MOST_DIGITS or (characters[first] == _ZERO and stop - start > 1):
        return _hashed(characters, start, stop)
    size = unsigned(0)
    for position in range(first, stop):
        digit = unsigned(characters[unsigned(position)]) - unsigned(_ZERO)
        if digit > unsigned(9):
            return _hashed(characters, start, stop)
        size = size * unsigned(10) + digit
    if (size - unsigned(negative)) >> unsigned(63):
        return _hashed(characters, start, stop)
    return -np.int64(size) if negative else np.int64(size)


@kernel(reads(types.uint8), reads(i8), writes(i8))
def text_identities(characters: Any, ends: Any, identities: Any) -> None:
    """Text `i` is `characters[ends[i]:ends[i + 1]]`. If it is an int64 as Python prints it, that is
    its identity. Any other text, such as `007`, is hashed."""
    for row in range(len(identities)):
        identities[row] = _identity(characters, ends[row], ends[row + 1])
