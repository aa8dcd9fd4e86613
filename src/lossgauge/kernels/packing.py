"""A row's score and weight in one word, without loss.

The word's low bits are the weight's place in a hash table of common weights. Above them are the low
bits of the score's key. In a narrow range, the range's bound tells the key's other bits.
"""

import numpy as np
from numba import types

from lossgauge.arrays import Codes, Integers, Mask
from lossgauge.kernels.compiler import (
    MAGNITUDE,
    helper,
    i8,
    kernel,
    reads,
    u4,
    unsigned,
    writes,
)
from lossgauge.kernels.search import key_of

_GOLDEN = 0x9E3779B1  # a prime near 2 ** 32 over the golden ratio


@helper
def _place(weight: int, place_bits: int) -> int:
    """A hash in 32 bits, whose products every processor takes in vectors."""
    mixed = np.uint32(np.uint32(weight ^ (weight >> 32)) * np.uint32(_GOLDEN))
    return np.int64(mixed >> unsigned(32 - place_bits))  # type: ignore[return-value]


@kernel(writes(i8), reads(i8), i8)
def fill_table(table: Integers, weights: Integers, place_bits: int) -> None:
    """Of several weights with one place, the last keeps it."""
    for weight in weights:
        table[_place(weight, place_bits)] = weight


@kernel(reads(i8), reads(i8), reads(u4), reads(types.boolean), reads(i8), i8)
def pack(
    scores: Integers,
    weights: Integers,
    slots: Codes,
    is_wide: Mask,
    table: Integers,
    place_bits: int,
) -> tuple[Integers, Integers]:
    """From the floats' bits: each row's word, and the rows with a wide slot or a rare weight."""
    words, misfits, count = np.empty(len(slots), np.int64), np.empty(len(slots), np.int64), 0
    for row in range(len(slots)):  # apart from the look-ups, this runs in vectors
        words[row] = key_of(scores[row]) << place_bits | _place(weights[row], place_bits)
    mask = unsigned(len(table) - 1)
    for row in range(len(slots)):
        if is_wide[slots[row]] or table[unsigned(words[row]) & mask] != weights[row]:
            misfits[unsigned(count)] = row
            count += 1
    return words, misfits[:count]


@kernel(writes(i8, 2), reads(i8), reads(i8, 2), reads(i8), reads(i8), reads(i8), i8)
def unpack(
    records: Integers,
    starts: Integers,
    packed: Integers,
    offsets: Integers,
    bounds: Integers,
    table: Integers,
    place_bits: int,
) -> None:
    """Write the whole records of each span of `packed` ones, from that span's start."""
    width, shift, mask = packed.shape[1], unsigned(place_bits), unsigned(len(table) - 1)
    for span in range(len(starts)):
        own, out = packed[offsets[span] : offsets[span + 1]], records[starts[span] :]
        bound = bounds[span]
        top = unsigned(bound) << shift | mask
        for row in range(len(own)):
            word = unsigned(own[row, 0])
            key = bound - np.int64((top - word) >> shift)
            out[row, 0] = key | ~MAGNITUDE if key > 0 else -key
            out[row, 1] = table[word & mask]
        for column in range(1, width):
            for row in range(len(own)):
                out[row, column + 1] = own[row, column]
