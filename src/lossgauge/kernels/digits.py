"""Arithmetic without rounding, on numbers held as base-2^32 digits.

Every finite float64 is a whole multiple of 2^-1074, and its mantissa falls on three neighbouring
digits of that multiple. Digits are added in 64 bits, so carries can wait for 2^31 additions.
"""

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import TILE, f8, helper, i8, kernel, reads, u4, unsigned, writes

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


@kernel(reads(f8))
def places(values: Floats) -> tuple[int, int]:
    """The half-open range of places at which the non-zero values start, or `NOT_FINITE` twice."""
    bits = values.view(np.int64)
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


@kernel(writes(i8), i8, reads(f8), i8, i8)
def add_all(digits: Integers, low: int, values: Floats, first: int, stop: int) -> None:
    """Add every value to one number. A pass for each place keeps the sums in vector registers."""
    bits = values.view(np.int64)
    for place in range(first, stop):
        lower = middle = upper = np.int64(0)
        for row in range(len(bits)):
            at, one, two, three = _split(bits[row])
            chosen = -np.int64(at == place)
            lower += one & chosen
            middle += two & chosen
            upper += three & chosen
        digits[place - low] += lower
        digits[place - low + 1] += middle
        digits[place - low + 2] += upper


@kernel(writes(i8, 2), i8, reads(i8, 1, "A"), reads(u4))
def add_by_slot(digits: Integers, low: int, bits: Integers, slots: Codes) -> None:
    """Add each float, given as its bits, to the number in its slot."""
    flat, width = digits.reshape(-1), digits.shape[1]
    targets, parts = np.empty(TILE, np.uint64), np.empty((3, TILE), np.int64)
    one, two, three = parts[0], parts[1], parts[2]
    for start in range(0, len(slots), TILE):
        values, chosen = (
            np.ascontiguousarray(bits[start : start + TILE]),
            slots[start : start + TILE],
        )
        for row in range(len(values)):
            place, one[row], two[row], three[row] = _split(values[row])
            targets[row] = np.int64(chosen[row]) * width + max(place - low, 0)
        for row in range(len(values)):
            at = targets[row]
            flat[at] += one[row]
            flat[at + unsigned(1)] += two[row]
            flat[at + unsigned(2)] += three[row]


@kernel(reads(i8, 2, "A"), reads(i8), reads(i8, 2), i8)
def running(digits: Integers, starts: Integers, seeds: Integers, keep: int) -> Codes:
    """Each span's running sums from its seed, carried, as one row for each place.

    With `keep` 0 instead of 1, nothing accumulates and the numbers are only carried.
    """
    count, width = digits.shape
    out = np.empty((width + 1, count), np.uint32)
    carries = np.zeros(count, np.int64)
    kept = -keep
    for span in range(len(starts) - 1):
        for place in range(width):
            total, line = seeds[span, place], out[place]
            for slot in range(unsigned(starts[span]), unsigned(starts[span + 1])):
                total = (total & kept) + digits[slot, place]
                carried = total + carries[slot]
                line[slot] = carried & MASK
                carries[slot] = carried >> BITS
    for slot in range(count):
        out[width, slot] = carries[slot] & MASK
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


@kernel(reads(u4, 2), reads(u4, 2), reads(i8))
def trapezoids(heights: Codes, edges: Codes, starts: Integers) -> Integers:
    """For each span, the digits of the sum of `heights[i] * (edges[2 i] + edges[2 i + 1])`."""
    out = np.zeros((len(starts) - 1, len(heights) + len(edges)), np.int64)
    for span in range(len(out)):
        first, stop = starts[span], starts[span + 1]
        for i in range(len(heights)):
            height = heights[i, first:stop]
            for j in range(len(edges)):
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
