"""Two looks that every batch gets, each in one pass where NumPy would take two."""

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.kernels.compiler import f8, kernel, reads, unsigned

_MAGNITUDE = (1 << 63) - 1


@kernel(reads(f8))
def extremes(values: Floats) -> tuple[float, float]:
    """The least and the greatest value. If any is NaN, or there are none, one is NaN."""
    bits = values.view(np.int64)
    least, most = _MAGNITUDE, -_MAGNITUDE
    for row in range(len(bits)):
        ordered = bits[row] ^ ((bits[row] >> 63) & _MAGNITUDE)
        least, most = min(least, ordered), max(most, ordered)
    ends = np.array([least, most])
    floats = (ends ^ ((ends >> 63) & _MAGNITUDE)).view(np.float64)
    return floats[0], floats[1]


@kernel(reads(f8))
def non_zero(values: Floats) -> Integers:
    """`np.flatnonzero`, without a branch to mispredict at every claim."""
    rows, count = np.empty(len(values), np.int64), 0
    for row in range(len(values)):
        rows[unsigned(count)] = row
        count += values[row] != 0
    return rows[:count]
