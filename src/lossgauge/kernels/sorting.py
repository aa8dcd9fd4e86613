"""Sorting keys that are spread about evenly, as those between two splitters are.

NumPy's sort takes ten times as long on Zen 4 processors, whose AVX-512 compress-store is slow.
"""

import numpy as np

from lossgauge.arrays import Codes, Integers
from lossgauge.kernels.compiler import helper, i8, kernel, reads, unsigned, writes

_CROWDED = 16


@helper
def _distribute(keys: Integers, spare: Integers, ends: Codes) -> int:
    """Order the keys by equal steps of their values. Gives how many `ends` it has set."""
    low, high = keys[0], keys[0]
    for row in range(len(keys)):
        spare[row] = key = keys[row]
        low, high = min(low, key), max(high, key)
    if low == high:
        return 0
    shift = unsigned(0)
    while unsigned(high - low) >> shift >= unsigned(2 * len(keys)):
        shift += unsigned(1)
    steps = int(np.int64(unsigned(high - low) >> shift)) + 1
    ends[:steps] = 0
    for row in range(len(keys)):
        ends[unsigned(spare[row] - low) >> shift] += 1
    total = most = 0
    for step in range(steps):
        count = ends[step]
        ends[step] = total
        total, most = total + count, max(most, count)
    for row in range(len(keys)):
        step = unsigned(spare[row] - low) >> shift
        keys[ends[step]] = spare[row]
        ends[step] += 1
    return steps if most > _CROWDED else 0


@helper
def _order_pairs(keys: Integers) -> None:
    for pair in range(len(keys) // 2):
        left, right = keys[2 * pair], keys[2 * pair + 1]
        keys[2 * pair], keys[2 * pair + 1] = min(left, right), max(left, right)


@helper
def _settle(keys: Integers) -> None:
    """An insertion sort, after vectorised swaps have left it few branches to mispredict."""
    for sweep in range(4):
        _order_pairs(keys[sweep & 1 :])
    for row in range(1, len(keys)):
        key, at = keys[unsigned(row)], row
        if keys[unsigned(at - 1)] > key:
            while at and keys[unsigned(at - 1)] > key:
                keys[unsigned(at)] = keys[unsigned(at - 1)]
                at -= 1
            keys[unsigned(at)] = key


@kernel(writes(i8), reads(i8))
def sort_spans(keys: Integers, offsets: Integers) -> Integers:
    """Sort each span in place. Crowded steps are cut again, each time by 4 more bits or so."""
    longest = 0
    for span in range(len(offsets) - 1):
        longest = max(longest, offsets[span + 1] - offsets[span])
    spare, ends = np.empty(longest, np.int64), np.empty(2 * longest, np.uint32)
    waiting = np.empty((longest // _CROWDED + 1, 2), np.int64)
    for span in range(len(offsets) - 1):
        own = keys[offsets[span] : offsets[span + 1]]
        waiting[0, 0], waiting[0, 1], count = 0, len(own), int(len(own) > _CROWDED)
        while count:
            count -= 1
            first = start = waiting[count, 0]
            for step in range(_distribute(own[first : waiting[count, 1]], spare, ends)):
                stop = first + ends[step]
                if stop - start > _CROWDED:
                    waiting[count, 0], waiting[count, 1] = start, stop
                    count += 1
                start = stop
        _settle(own)
    return keys
