"""Arithmetic without rounding, on numbers held as base-2^32 digits of a multiple of 2^-1074."""

import math

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    TILE,
    f8,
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

OWN, RUNNING, _BEFORE_PLUS_AFTER = range(3)
"""The ways to read a span of numbers: each alone, as prefix sums, or as `trapezoids` needs."""


@helper
def add_shifted(number: Integers, term: int | np.int64, position: int) -> None:
    """Add `term * 2 ** position`, which falls on three digits."""
    own, shift = number[unsigned(position // BITS) :], position % BITS
    upper = term >> (BITS - shift)
    own[0] += (term << shift) & MASK
    own[1] += upper & MASK
    own[2] += upper >> BITS


@helper
def rounder_at(position: int) -> tuple[float, int]:
    """`r = 1.5 * 2 ** 52` units of `2 ** (position - 1074)`, and its bits.

    For `|term| < 2 ** 51` units, `term + r` rounds to whole units, its bits less those of `r` count
    them, and `term - (term + r - r)` is the exact remainder.
    """
    bits = (position + 1) << 52 | 1 << 51
    return np.int64(bits).view(np.float64), bits


@helper
def _propagate(number: Integers) -> None:
    for place in range(1, len(number)):
        number[place] += number[place - 1] >> BITS
        number[place - 1] &= MASK


@kernel(writes(i8, 2))
def propagate_carries(digits: Integers) -> None:
    """Bring every digit of each row but its last into `[0, 2 ** 32)`."""
    for slot in range(len(digits)):
        _propagate(digits[slot])


@kernel(reads(i8, 2, "A"), i8)
def nearest_floats(digits: Integers, low: int) -> Floats:
    """Each row rounded to nearest, ties to even; infinite where it is too large.

    The three leading digits hold at least 65 bits, so the digits below them can only break a tie:
    they become one sticky bit. The leading digit and a half, and the rest, are then each exact as
    a float, and adding the two is the only rounding.
    """
    out, places = np.zeros(len(digits)), digits.shape[1]
    number = np.empty(places + 3, np.int64)  # two zeros below, and room for a carry above
    for slot in range(len(digits)):
        for sign in (1, -1):
            number[:] = 0
            for place in range(places):
                number[place + 2] = sign * digits[slot, place]
            _propagate(number)
            if number[-1] >= 0:
                break
        top = len(number) - 1
        while top > 2 and number[top] == 0:
            top -= 1
        sticky = 0
        for place in range(top - 2):
            sticky |= number[place] != 0
        upper = number[top] << 16 | number[top - 1] >> 16
        lower = (number[top - 1] & 0xFFFF) << 33 | number[top - 2] << 1 | sticky
        exponent = BITS * (low + top - 4) - 1 + SMALLEST_EXPONENT
        out[slot] = sign * math.ldexp(upper * 2.0**49 + lower, exponent)
    return out


@helper
def _carry(terms: Integers, carries: Integers, out: Codes) -> bool:
    """One place of many numbers. Gives whether any of its digits is not zero."""
    seen = 0
    for slot in range(len(out)):
        total = terms[slot] + carries[slot]
        out[slot], carries[slot] = total & MASK, total >> BITS
        seen |= total & MASK
    return seen != 0


@helper
def _place(digits: Integers, place: int, reading: int, total: int, out: Integers) -> int:
    """One place of a reading, before carries. `total` is the prefix sum so far, and is returned."""
    if reading == OWN:
        for slot in range(len(out)):
            out[slot] = digits[slot, unsigned(place)]
    elif reading == RUNNING:
        for slot in range(len(out)):
            out[slot] = total = total + digits[slot, unsigned(place)]
    else:
        for mark in range(len(out)):
            tie = digits[2 * mark + 1, unsigned(place)]
            total += digits[2 * mark, unsigned(place)] + tie
            out[mark] = 2 * total - tie
    return total


@helper
def _carry_tile(
    digits: Integers, reading: int, totals: Integers, out: Codes, start: int, work: Integers
) -> int:
    """Write a reading of a tile from column `start` on. Gives the places in use."""
    count, used = len(digits) >> (reading == _BEFORE_PLUS_AFTER), 0
    terms, carries = work[0, :count], work[1, :count]
    carries[:] = 0
    for place in range(len(out)):
        if place < len(totals):
            totals[place] = _place(digits, place, reading, totals[place], terms)
        else:
            terms[:] = 0
        if _carry(terms, carries, out[place, start : start + count]):
            used = place + 1
    return used


@kernel(reads(i8, 2, "A"), reads(i8), reads(i8), reads(i8, 2), i8)
def running(
    digits: Integers, starts: Integers, stops: Integers, seeds: Integers, reading: int
) -> Codes:
    """Each span's running sums from its seed, or else its own numbers, normalized, by place."""
    out = np.empty((digits.shape[1] + 1, (stops - starts).sum()), np.uint32)
    totals, work, done = seeds.copy(), np.empty((2, TILE), np.int64), 0
    for span in range(len(starts)):
        for start in range(starts[span], stops[span], TILE):
            tile = digits[start : min(start + TILE, stops[span])]
            _carry_tile(tile, reading, totals[span], out, done, work)
            done += len(tile)
    return out


@kernel(reads(u4, 2), reads(f8))
def to_floats(columns: Codes, scales: Floats) -> Floats:
    """Non-negative numbers as floats, within an ulp, whatever zero digits surround them."""
    out = np.zeros(columns.shape[1])
    for place in range(len(columns)):
        line, scale = columns[place], scales[place]
        for slot in range(len(out)):
            out[slot] += line[slot] * scale
    return out


@helper
def _dot(left: Codes, right: Codes) -> tuple[np.int64, np.int64]:
    """The sum of products, as two digits."""
    wrapped = upper = unsigned(0)
    for at in range(len(left)):
        product = unsigned(left[at]) * unsigned(right[at])
        wrapped += product
        upper += product >> unsigned(BITS)
    return np.int64(wrapped - (upper << unsigned(BITS))), np.int64(upper)


@kernel(reads(i8, 2, "A"), reads(i8, 2), reads(i8), reads(i8, 2))
def trapezoids(heights: Integers, widths: Integers, starts: Integers, seeds: Integers) -> Integers:
    """For each span of marks, the sum of height times (the running width before + after the tie).

    `widths` has two slots for each mark, its gap and its tie. With `after[m]` the span's seed plus
    all widths up to and including the tie of mark `m`, that is

        sum over m of heights[m] * (2 * after[m] - tie[m])

    The product is long multiplication, a tile at a time: the dot product of the heights' place
    `i` with the widths' place `j` goes to place `i + j` of the result.
    """
    left = np.empty((heights.shape[1] + 1, TILE), np.uint32)
    right = np.empty((widths.shape[1] + 1, TILE), np.uint32)
    out = np.zeros((len(seeds), len(left) + len(right)), np.int64)
    totals, unused = seeds.copy(), np.zeros(heights.shape[1], np.int64)
    work = np.empty((2, TILE), np.int64)
    for span in range(len(out)):
        for start in range(starts[span], starts[span + 1], TILE):
            stop = min(start + TILE, starts[span + 1])
            slots = widths[2 * start : 2 * stop]
            places = _carry_tile(slots, _BEFORE_PLUS_AFTER, totals[span], right, 0, work)
            for i in range(_carry_tile(heights[start:stop], OWN, unused, left, 0, work)):
                for j in range(places):
                    lower, upper = _dot(left[i, : stop - start], right[j])
                    out[span, i + j] += lower
                    out[span, i + j + 1] += upper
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
