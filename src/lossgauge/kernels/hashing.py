"""Spreading 64-bit keys evenly, however they cluster."""

from typing import Any

import numpy as np

from lossgauge.arrays import Codes, Integers
from lossgauge.kernels.compiler import helper, i8, kernel, reads, unsigned


@helper
def mixed(key: Any) -> Any:
    """The finalizer of SplitMix64: one to one, and each bit moves all the others."""
    state = unsigned(key)
    state = (state ^ (state >> unsigned(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> unsigned(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> unsigned(31))


@kernel(reads(i8, 1, "A"))
def hash_keys(keys: Integers) -> Integers:
    hashes = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        hashes[row] = mixed(keys[row])
    return hashes


@kernel(reads(i8), i8)
def hash_slots(keys: Integers, ranges: int) -> Codes:
    """Slot `2 r` for a key whose hash lies in the `r`th of so many equal ranges."""
    slots = np.empty(len(keys), np.uint32)
    for row in range(len(keys)):
        share = (mixed(keys[row]) >> unsigned(32)) * unsigned(ranges) >> unsigned(32)
        slots[row] = share << unsigned(1)
    return slots
