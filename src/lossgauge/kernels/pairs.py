"""Small codes made from rows' levels, and whole-number sums in the cells of pairs of them."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from lossgauge.arrays import Codes, Integers
from lossgauge.kernels.compiler import helper, i8, kernel, reads, u4, unsigned, writes
from lossgauge.kernels.exact.vectors import add_two

SIDE = 64
"""The values of a code. One measure's table of two codes then fits the fastest cache."""


@helper
def _add_rows(table: Integers, cells: NDArray[np.uint16], terms: Integers, measures: int) -> None:
    for row in range(len(cells)):
        at, start = measures * np.int64(cells[row]), measures * row
        for measure in range(0, measures - 1, 2):
            add_two(table, at + measure, terms, start + measure)
        if measures % 2:
            table[unsigned(cells[row]), unsigned(measures - 1)] += terms[
                row, unsigned(measures - 1)
            ]


@kernel(writes(i8, 3), reads(i8, 2), reads(types.uint8, 2), reads(i8, 2))
def add_by_pair(
    tables: Integers, pairs: Integers, codes: NDArray[np.uint8], terms: Integers
) -> None:
    """For pair `t` of codes `i` and `j`: `tables[t, 64 codes[i] + codes[j]] += terms[row]`."""
    cells, measures = np.empty(codes.shape[1], np.uint16), terms.shape[1]
    for pair in range(len(pairs)):
        first, second = codes[pairs[pair, 0]], codes[pairs[pair, 1]]
        for row in range(len(cells)):
            cells[row] = SIDE * first[row] + second[row]
        table = tables[pair]
        # A constant count of measures gives the compiler a loop that it can unroll.
        if measures == 1:
            _add_rows(table, cells, terms, 1)
        elif measures == 2:
            _add_rows(table, cells, terms, 2)
        else:
            _add_rows(table, cells, terms, measures)


@kernel(writes(types.uint8), reads(types.uint8), reads(u4))
def add_digit(code: NDArray[np.uint8], by_level: NDArray[np.uint8], levels: Codes) -> None:
    """`code += by_level[levels]`."""
    for row in range(len(code)):
        code[row] += by_level[unsigned(levels[row])]


@kernel(writes(types.uint64), reads(types.uint64), reads(u4))
def keep_bits(bits: NDArray[np.uint64], by_level: NDArray[np.uint64], levels: Codes) -> None:
    """`bits &= by_level[levels]`."""
    for row in range(len(bits)):
        bits[row] &= by_level[unsigned(levels[row])]
