"""Looking up rows' influences on a sorted curve."""

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import f8, helper, i8, kernel, prefetch, reads, u4, unsigned
from lossgauge.kernels.search import key_of

_AHEAD = 128  # rows, which take about as long as a load from memory
_CACHED_KNOTS = 1 << 13


@helper
def _at(slot: int, knot_count: int) -> int:
    return 2 * (int(slot >> 1) + int(slot & 1) * knot_count)


@kernel(reads(i8), reads(f8, 4), reads(u4), reads(f8), reads(f8), reads(f8))
def interpolated(
    knots: Integers, table: Floats, slots: Codes, scores: Floats, losses: Floats, weights: Floats
) -> Floats:
    """`loss * p + weight * q` for each row, where `p` and `q` are linear within its slot.

    `table[0, tied, knot]` holds `p` at the knot and its slope, per key towards the knot before, and
    `table[1]` the same for `q`. Memory takes the time, so what most rows read lies together:
    few of them tie, and those without a loss read the first `p` whatever their slot.
    """
    bits, out, last = scores.view(np.int64), np.empty(len(slots)), len(slots) - 1
    ps, qs = table[0].reshape(-1), table[1].reshape(-1)
    for row in range(len(slots)):
        if len(knots) > _CACHED_KNOTS:
            ahead = unsigned(min(row + _AHEAD, last))
            at = _at(slots[ahead], len(knots))
            prefetch(knots, slots[ahead] >> 1)
            prefetch(ps, at * (losses[ahead] != 0))
            prefetch(qs, at)
        at = _at(slots[row], len(knots))
        distance = np.float64(unsigned(knots[unsigned(slots[row] >> 1)] - key_of(bits[row])))
        q = qs[unsigned(at)] + distance * qs[unsigned(at + 1)]
        at *= losses[row] != 0
        p = ps[unsigned(at)] + distance * ps[unsigned(at + 1)]
        out[row] = losses[row] * p + weights[row] * q
    return out
