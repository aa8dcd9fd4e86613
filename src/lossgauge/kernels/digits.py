"""Arithmetic without rounding, on numbers held as base-2^32 digits.

Every finite float64 is a whole multiple of 2^-1074, and its mantissa falls on three neighbouring
digits of that multiple. Digits are added in 64 bits, so carries can wait for 2^31 additions.
"""

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    TILE,
    f8,
    flag,
    helper,
    i8,
    kernel,
    reads,
    u4,
    unsigned,
    writes,
)

BITS = 32
MASK = (1 << BITS) - 1
SMALLEST_EXPONENT = -1074
NOT_FINITE = -1

_MAGNITUDE = (1 << 63) - 1


@helper
def _split(bits: int) -> tuple[int, int, int, int]:
    """The place of a float's lowest digit, and its three digits, of which the last is signed."""
    exponent = (bits >> 52) & 0x7FF
    position = max(exponent, 1) - 1
    mantissa = (bits & _MAGNITUDE) - (position << 52)
    sign = bits >> 63
    mantissa = (mantissa ^ sign) - sign
    shift = position & (BITS - 1)
    upper = mantissa >> (BITS - shift)
    return position >> 5, (mantissa << shift) & MASK, upper & MASK, upper >> BITS


@helper
def _places(bits: Integers) -> tuple[int, int]:
    """The half-open range of places at which the non-zero values start, or `NOT_FINITE` twice."""
    least, most = _MAGNITUDE, 0
    for row in range(len(bits)):
        magnitude = bits[row] & _MAGNITUDE
        most = max(most, magnitude)
        least = min(least, (magnitude - 1) & _MAGNITUDE)  # zero wraps round to the top
    if most >> 52 == 0x7FF:
        return NOT_FINITE, NOT_FINITE
    if most == 0:
        return 0, 0
    return _split(least + 1)[0], _split(most)[0] + 1


@helper
def _add_all(digits: Integers, low: int, bits: Integers, first: int, stop: int) -> None:
    """A pass for each place keeps the sums in vector registers."""
    for place in range(first, stop):
        lower = middle = upper = np.int64(0)
        for row in range(len(bits)):
            at, one, two, three = _split(bits[row])
            chosen = -np.int64(at == place)
            lower += one & chosen
            middle += two & chosen
            upper += three & chosen
        digits[0, place - low] += lower
        digits[0, place - low + 1] += middle
        digits[0, place - low + 2] += upper


@helper
def _add_by_slot(digits: Integers, low: int, bits: Integers, slots: Codes, work: Integers) -> None:
    flat, width = digits.reshape(-1), digits.shape[1]
    targets, one, two, three = work[0], work[1], work[2], work[3]
    for row in range(len(bits)):
        place, one[row], two[row], three[row] = _split(bits[row])
        targets[row] = np.int64(slots[row]) * width + max(place - low, 0)
    for row in range(len(bits)):
        at = targets[row]
        flat[unsigned(at)] += one[row]
        flat[unsigned(at + 1)] += two[row]
        flat[unsigned(at + 2)] += three[row]


@helper
def _products(records: Floats, column: int, factors: Floats, factor: int, out: Floats) -> None:
    """The branches on a width of one give the compiler loops that it can vectorise."""
    values, width = records.reshape(-1), records.shape[1]
    if width == 1:
        for row in range(len(out)):
            out[row] = values[row]
    else:
        for row in range(len(out)):
            out[row] = records[row, unsigned(column)]
    if len(factors) and factors.shape[1] == 1:
        weights = factors.reshape(-1)
        for row in range(len(out)):
            out[row] *= weights[row]
    elif len(factors):
        for row in range(len(out)):
            out[row] *= factors[row, unsigned(factor)]


@kernel(writes(i8, 2), i8, reads(f8, 2), i8, reads(f8, 2), i8, reads(u4), i8)
def add(
    digits: Integers,
    low: int,
    records: Floats,
    column: int,
    factors: Floats,
    factor: int,
    slots: Codes,
    resume: int,
) -> tuple[int, int, int]:
    """Add a column, times another if there are `factors`, by slot if there are `slots`.

    Returns the row that it reached. If that is not the last, the digits lack the places that it
    also returns, and the caller resumes there once it has widened them.
    """
    terms, work = np.empty(TILE), np.empty((4, TILE), np.int64)
    bits = terms.view(np.int64)
    for start in range(resume, len(records), TILE):
        end = min(start + TILE, len(records))
        _products(records[start:end], column, factors[start:end], factor, terms[: end - start])
        first, stop = _places(bits[: end - start])
        if first == stop == 0:
            continue
        if first < low or stop + 2 > low + digits.shape[1]:
            return start, first, stop + 2
        if len(slots):
            _add_by_slot(digits, low, bits[: end - start], slots[start:end], work)
        else:
            _add_all(digits, low, bits[: end - start], first, stop)
    return len(records), 0, 0


@helper
def _carry(terms: Integers, carries: Integers, out: Codes) -> None:
    for slot in range(len(out)):
        carried = terms[slot] + carries[slot]
        out[slot], carries[slot] = carried & MASK, carried >> BITS


@helper
def _place(digits: Integers, place: int, total: int, accumulate: bool, out: Integers) -> int:
    if accumulate:
        for slot in range(len(out)):
            out[slot] = total = total + digits[slot, unsigned(place)]
    else:
        for slot in range(len(out)):
            out[slot] = digits[slot, unsigned(place)]
    return total


@kernel(reads(i8, 2, "A"), reads(i8), reads(i8, 2), flag)
def running(digits: Integers, starts: Integers, seeds: Integers, accumulate: bool) -> Codes:
    """Each span's running sums from its seed, or else its numbers, carried, by place."""
    count, width = digits.shape
    out = np.empty((width + 1, count), np.uint32)
    terms, carries, totals = np.empty(TILE, np.int64), np.empty(TILE, np.int64), seeds.copy()
    for span in range(len(starts) - 1):
        for start in range(starts[span], starts[span + 1], TILE):
            stop = min(start + TILE, starts[span + 1])
            tile, own = digits[start:stop], terms[: stop - start]
            carries[: stop - start] = 0
            for place in range(width):
                totals[span, place] = _place(tile, place, totals[span, place], accumulate, own)
                _carry(own, carries, out[place, start:stop])
            own[:] = 0
            _carry(own, carries, out[width, start:stop])
    return out


@kernel(reads(u4, 2), reads(f8))
def to_floats(columns: Codes, scales: Floats) -> Floats:
    """Non-negative carried numbers as floats, within an ulp, whatever zero digits surround them."""
    out = np.zeros(columns.shape[1])
    for place in range(len(columns)):
        line, scale = columns[place], scales[place]
        for slot in range(len(out)):
            out[slot] += line[slot] * scale
    return out


@helper
def _any(digits: Codes) -> bool:
    seen = 0
    for at in range(len(digits)):
        seen |= digits[at]
    return seen != 0


@kernel(reads(u4, 2), reads(u4, 2), reads(i8))
def trapezoids(heights: Codes, edges: Codes, starts: Integers) -> Integers:
    """For each span, the digits of the sum of `heights[i] * (edges[2 i] + edges[2 i + 1])`."""
    out = np.zeros((len(starts) - 1, len(heights) + len(edges)), np.int64)
    for span in range(len(out)):
        first, stop = starts[span], starts[span + 1]
        for i in range(len(heights)):
            height = heights[i, first:stop]
            for j in range(len(edges) if _any(height) else 0):
                edge = edges[j, 2 * first : 2 * stop]
                wrapped = upper = unsigned(0)
                for at in range(len(height)):
                    left = unsigned(height[at]) * unsigned(edge[2 * at])
                    right = unsigned(height[at]) * unsigned(edge[2 * at + 1])
                    wrapped += left + right
                    upper += (left >> unsigned(BITS)) + (right >> unsigned(BITS))
                out[span, i + j] += np.int64(wrapped - (upper << unsigned(BITS)))
                out[span, i + j + 1] += np.int64(upper)
    return out


@kernel(reads(u4, 2, "A"), reads(i8), reads(i8), reads(u4, 2, "A"))
def first_above(columns: Codes, starts: Integers, stops: Integers, targets: Codes) -> Integers:
    """For each target, the first number in its sorted span that exceeds it, or the span's stop."""
    found = np.empty(len(starts), np.int64)
    for target in range(len(starts)):
        low, high = starts[target], stops[target]
        while low < high:
            middle, place = (low + high) >> 1, len(columns) - 1
            while place and columns[place, middle] == targets[place, target]:
                place -= 1
            if columns[place, middle] > targets[place, target]:
                high = middle
            else:
                low = middle + 1
        found[target] = low
    return found
