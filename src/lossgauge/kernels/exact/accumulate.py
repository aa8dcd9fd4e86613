"""Adding floats to base-2^32 digits, without rounding.

Every finite float64 is its mantissa times `2 ** position` times 2^-1074, so it falls on three
neighbouring digits. Digits are added in 64 bits, so carries can wait for 2^31 additions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    MAGNITUDE,
    TILE,
    f8,
    helper,
    i8,
    item_pointer,
    kernel,
    prefetch,
    reads,
    u4,
    unsigned,
    writes,
)
from lossgauge.kernels.exact.digits import BITS, MASK, add_shifted, rounder_at
from lossgauge.kernels.exact.lanes import LANE_BITS, MAX_ROWS
from lossgauge.kernels.exact.vectors import add_two

NOT_FINITE = -1

_WIDE_DIGITS = 4
_LAYER_BITS = 51
_TOP_LAYER = 2044  # the highest position at which a layer can be rounded off without overflow
_LANE_SPAN = 2 * LANE_BITS - 1 - 53  # how far apart the positions of terms in two lanes may lie
_HEADROOM = 6  # of those bits, for terms larger than the first tile's
_ROWS_PER_SLOT = 32  # from which it pays to let terms wait in lanes


@helper
def _position(magnitude: int) -> int:
    return max(magnitude >> 52, 1) - 1


@helper
def _load(values: Floats, width: int, factors: Floats, terms: Floats) -> tuple[int, int]:
    """Take every `width`th value as a term. Gives the least magnitude but zero, and the most."""
    least, most = MAGNITUDE, 0
    for row in range(len(terms)):
        term = values[unsigned(row * width)]
        if len(factors):
            term *= factors[unsigned(row * width)]
        terms[row] = term
        magnitude = int(np.float64(term).view(np.int64)) & MAGNITUDE
        most = max(most, magnitude)
        least = min(least, (magnitude - 1) & MAGNITUDE)  # zero wraps round to the top
    return least + 1, most


@helper
def _add_layer(digits: Integers, low: int, terms: Floats, position: int) -> None:
    """Move each term's nearest multiple of the unit at `position` to the digits."""
    (rounder, offset), total = rounder_at(position), np.int64(0)
    for row in range(len(terms)):
        shifted = terms[row] + rounder
        total += np.float64(shifted).view(np.int64) - offset
        terms[row] -= shifted - rounder
    add_shifted(digits[0], total, position - BITS * low)


@helper
def _add_in_two_lanes(
    waiting: Integers, terms: Floats, position: int, slots: Codes, lanes: Integers
) -> None:
    """Split each term at `LANE_BITS` above `position`, and add both parts to its slot's pair."""
    fine, fine_offset = rounder_at(position)
    coarse, coarse_offset = rounder_at(position + LANE_BITS)
    for row in range(len(terms)):
        shifted = terms[row] + coarse
        rest = terms[row] - (shifted - coarse)
        lanes[2 * row] = np.float64(rest + fine).view(np.int64) - fine_offset
        lanes[2 * row + 1] = np.float64(shifted).view(np.int64) - coarse_offset
    for row in range(len(slots)):
        add_two(waiting, 2 * np.int64(slots[row]), lanes, 2 * row)


@helper
def _align(bits: Integers, place: int, base: int, wide: Integers) -> None:
    """The terms that start in `place` or the next as 128-bit integers from `base`; others as 0."""
    for row in range(len(bits)):
        magnitude, sign = bits[row] & MAGNITUDE, bits[row] >> 63
        position = _position(magnitude)
        mantissa = ((magnitude - (position << 52)) ^ sign) - sign
        mantissa &= -np.int64(unsigned(position - BITS * place) < unsigned(2 * BITS))
        shift = (position - BITS * base) & 63
        wide[2 * row] = mantissa << shift
        wide[2 * row + 1] = mantissa >> 1 >> (63 - shift)


@intrinsic  # type: ignore[untyped-decorator]
def _add_wide(typing: Any, digits: Any, at: Any, wide: Any, row: Any) -> Any:
    """Add the four digits of a 128-bit integer in one instruction, which Numba would not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        halves, wholes = (ir.VectorType(ir.IntType(bits), _WIDE_DIGITS) for bits in (BITS, 64))
        source = item_pointer(context, builder, wide, arguments[2:], halves)
        term = builder.sext(builder.load(source, align=8), wholes)
        term = builder.and_(term, ir.Constant(wholes, [MASK, MASK, MASK, -1]))  # the last is signed
        sums = item_pointer(context, builder, digits, arguments[:2], wholes)
        builder.store(builder.add(builder.load(sums, align=8), term), sums, align=8)

    return types.void(digits, i8, wide, i8), generate


@helper
def _add_by_slot(
    digits: Integers,
    low: int,
    bits: Integers,
    place: int,
    slots: Codes,
    wide: Integers,
    values: Floats,
    step: int,
) -> None:
    """Meanwhile the next tile of `values`, whose terms lie `step` apart, comes into the cache."""
    width = digits.shape[1]
    base = min(place, low + width - _WIDE_DIGITS)
    _align(bits, place, base, wide)
    for row in range(len(slots)):
        prefetch(values, (TILE + row) * step)
        _add_wide(digits, slots[row] * width + base - low, wide, 2 * row)


@kernel(writes(i8, 2), i8, reads(f8), reads(f8), i8, reads(u4), i8)
def add(
    digits: Integers,
    low: int,
    values: Floats,
    factors: Floats,
    width: int,
    slots: Codes,
    resume: int,
) -> tuple[int, int, int]:
    """Add every `width`th value, times its factor if there are any, by slot if there are `slots`.

    Returns zeros when it is done. Otherwise the digits lack some places: it returns the row at
    which to resume, and the places to cover first, or `NOT_FINITE` twice.

    Where slots are few, tiles whose terms fit two fixed-point lanes wait in those until the end.
    """
    buffer, wide = np.empty(TILE), np.empty(2 * TILE, np.int64)
    rows = (len(values) + width - 1) // width
    has_lanes = _ROWS_PER_SLOT * len(digits) <= len(slots) - resume <= MAX_ROWS
    waiting, unit, outcome = np.zeros((len(digits) * has_lanes, 2), np.int64), -1, (0, 0, 0)
    for start in range(resume, rows, TILE):
        terms = buffer[: min(TILE, rows - start)]
        own, by = values[start * width :], factors[start * width :]
        # A constant width gives the compiler a loop that it can vectorise.
        if width == 1:
            least, most = _load(own, 1, by, terms)
        elif width == 2:
            least, most = _load(own, 2, by, terms)
        elif width == 3:
            least, most = _load(own, 3, by, terms)
        else:
            least, most = _load(own, width, by, terms)
        if most >> 52 == 0x7FF:
            outcome = start, NOT_FINITE, NOT_FINITE
            break
        if most == 0:
            continue
        bottom, top = _position(least), _position(most)
        in_layers = len(slots) == 0 and top + 2 <= _TOP_LAYER
        top += 2 * in_layers
        first, last = bottom >> 5, top >> 5
        if first < low or last + 3 > low + digits.shape[1] or digits.shape[1] < _WIDE_DIGITS:
            outcome = start, first, max(last + 3, first + _WIDE_DIGITS)
            break
        if has_lanes and unit < 0:
            highest = min(BITS * (low + digits.shape[1] - 2) - 1, _TOP_LAYER) - LANE_BITS
            unit = min(max(top + _HEADROOM - _LANE_SPAN, BITS * low), highest)
        if in_layers:
            for position in range(top, bottom - _LAYER_BITS, -_LAYER_BITS):
                _add_layer(digits, low, terms, max(position, bottom))
        elif has_lanes and BITS * low <= unit <= bottom and top <= unit + _LANE_SPAN:
            _add_in_two_lanes(waiting, terms, unit, slots[start : start + TILE], wide)
        else:
            chosen = slots[start : start + TILE] if len(slots) else np.zeros(len(terms), np.uint32)
            for place in range(first, last + 1, 2):
                _add_by_slot(digits, low, terms.view(np.int64), place, chosen, wide, own, width)
    if unit >= BITS * low:
        for slot in range(len(waiting)):
            # With the carry, terms that are not negative leave no negative digit.
            carry, fine = divmod(waiting[slot, 0], 1 << LANE_BITS)
            add_shifted(digits[slot], fine, unit - BITS * low)
            add_shifted(digits[slot], waiting[slot, 1] + carry, unit + LANE_BITS - BITS * low)
    return outcome
