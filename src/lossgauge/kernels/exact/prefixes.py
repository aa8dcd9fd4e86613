"""Prefix sums of digits, at a few stops."""

import numpy as np

from lossgauge.arrays import Integers
from lossgauge.kernels.compiler import i8, kernel, reads, unsigned

_PLACES_AT_ONCE = 4  # whose totals stay in registers


def prefix_sums(digits: Integers, stops: Integers, rows: Integers | None = None) -> Integers:
    """`digits[rows][:stop].sum(axis=0)` for each of some stops that never fall, in one pass."""
    return _prefix_sums(digits, stops, stops[:0] if rows is None else rows)


@kernel(reads(i8, 2), reads(i8), reads(i8))
def _prefix_sums(digits: Integers, stops: Integers, rows: Integers) -> Integers:
    width = digits.shape[1]
    sums = np.empty((len(stops), width), np.int64)
    for place in range(0, width, _PLACES_AT_ONCE):
        i, j = unsigned(place), unsigned(min(place + 1, width - 1))
        k, m = unsigned(min(place + 2, width - 1)), unsigned(min(place + 3, width - 1))
        a = b = c = d = start = 0
        for index in range(len(stops)):
            for at in range(unsigned(start), unsigned(stops[index])):
                row = unsigned(rows[at]) if len(rows) else at
                a, b, c, d = (
                    a + digits[row, i],
                    b + digits[row, j],
                    c + digits[row, k],
                    d + digits[row, m],
                )
            sums[index, i], sums[index, j], sums[index, k], sums[index, m] = a, b, c, d
            start = stops[index]
    return sums
