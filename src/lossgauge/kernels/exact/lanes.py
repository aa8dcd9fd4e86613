"""Terms as fixed-point lanes, so that one vector addition adds a row's measures to a table.

A measure's window is up to three lanes whose units are `u`, `u / 2 ** 44` and `u / 2 ** 88`. A term
is split without error into

    term = lane[0] * u + lane[1] * u / 2 ** 44 + lane[2] * u / 2 ** 88 + rest

with every `|lane| <= 2 ** 43`, so a 64-bit cell takes `MAX_ROWS` terms without overflow. The rest
is zero, except for an outlier: a term too large for the window, too fine for it, or not finite.
"""

from typing import Any

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    MAGNITUDE,
    f8,
    helper,
    i8,
    kernel,
    pointer,
    reads,
    unsigned,
    writes,
)
from lossgauge.kernels.exact.digits import add_shifted, rounder_at
from lossgauge.kernels.exact.vectors import WIDTH, add_vector, transpose_square

LANE_BITS = 44
MAX_ROWS = (1 << 64 - LANE_BITS) - 1
TOP_POSITION = 2045
"""The highest unit to which a term can be rounded, as a power of two above 2^-1074."""

TILE = 2048
"""Enough rows to return to a table's cells many times while they are in the fastest cache."""
STRIDE = TILE + WIDTH
"""The length of a line of lanes. A power of two would put all lines in one set of the cache."""


@helper
def _load(addresses: Integers, start: int, terms: Floats) -> None:
    values = pointer(addresses[0] + 8 * start, np.float64)
    if addresses[1]:
        times = pointer(addresses[1] + 8 * start, np.float64)
        for row in range(len(terms)):
            terms[row] = values[row] * times[row]
    else:
        for row in range(len(terms)):
            terms[row] = values[row]


@helper
def _split_off(rests: Floats, position: int, lane: Integers) -> bool:
    """Move each rest's nearest multiple of the unit to the lane. Gives whether anything remains."""
    rounder, offset = rounder_at(position)
    limit, remains = rounder / 1.5 * 2.0 ** (LANE_BITS - 53), 0
    for row in range(len(rests)):
        rest = rests[row]
        shifted = (rest if abs(rest) <= limit else 0.0) + rounder
        lane[row] = np.float64(shifted).view(np.int64) - offset
        rests[row] = rest = rest - (shifted - rounder)
        remains |= int(np.float64(rest).view(np.int64)) & MAGNITUDE
    return remains != 0


@helper
def note(
    rows: Integers, rests: Floats, found: Integers, measure: int, row: int, rest: float
) -> None:
    """Append an outlier to those of its measure."""
    rows[measure, found[measure]], rests[measure, found[measure]] = row, rest
    found[measure] += 1


@helper
def _add_codes(address: int, dtype: Any, stride: int, cells: Codes) -> None:
    codes = pointer(address, dtype)
    for row in range(len(cells)):
        cells[row] += np.uint32(codes[row]) * np.uint32(stride)


@helper
def _find_cells(codes: Integers, places: Integers, start: int, count: int, cells: Codes) -> None:
    """Each row's cell in each joint table: the sum of its groupings' codes times their strides."""
    for table in range(len(cells)):
        for row in range(count):
            cells[table, row] = 0
    for grouping in range(len(codes)):
        size, stride = codes[grouping, 1], places[grouping, 1]
        address, own = codes[grouping, 0] + size * start, cells[places[grouping, 0], :count]
        if size == 1:
            _add_codes(address, np.uint8, stride, own)
        elif size == 2:
            _add_codes(address, np.uint16, stride, own)
        elif size == 4:
            _add_codes(address, np.uint32, stride, own)


@helper
def _add_block(sums: Integers, starts: Integers, cells: Codes, count: int, work: Integers) -> None:
    """Turn eight lines of lanes into a vector for each row, and add those to every table."""
    lines, vectors = work[:WIDTH], work[WIDTH:]
    for row in range(0, count, WIDTH):
        transpose_square(vectors, WIDTH * row, lines, row, STRIDE)
    for table in range(len(cells)):
        own, chosen = sums[starts[table] :], cells[table]
        for row in range(count):
            add_vector(own, WIDTH * np.int64(chosen[row]), vectors, WIDTH * row)


@kernel(
    writes(i8, 3),
    reads(i8),
    *[reads(i8, 2)] * 4,
    i8,
    i8,
    writes(i8, 2),
    writes(i8, 2),
    writes(f8, 2),
)
def add_rows(
    sums: Integers,
    starts: Integers,
    places: Integers,
    codes: Integers,
    windows: Integers,
    terms: Integers,
    first: int,
    stop: int,
    work: Integers,
    outliers: Integers,
    outlier_rests: Floats,
) -> tuple[int, Integers]:
    """Add rows from `first` to `sums[block, cell, lane]`, whose very first lane counts them.

    - `starts`: each joint table's first cell.
    - `places`, `codes`: each grouping's table and stride; its codes' address and size, or zeros.
    - `windows`, `terms`: each measure's top position and lanes; its two addresses, or one and zero.
    - `work`: room for a block of a tile's lanes, as lines of `STRIDE` and again as vectors.
    - `outliers`, `outlier_rests`: for each measure, filled with its outliers' rows and rests.

    Stops early if another tile's outliers might not fit. Gives the row reached, and their counts.
    """
    buffer, cells = np.empty(TILE), np.empty((len(starts), TILE), np.uint32)
    found, most = np.zeros(len(terms), np.int64), 0
    for start in range(first, stop, TILE):
        if most + TILE > outliers.shape[1]:
            return start, found
        count, lane = min(TILE, stop - start), 1
        _find_cells(codes, places, start, count, cells)
        for row in range(count):
            work[0, row] = 1
        rests = buffer[:count]
        for measure in range(len(terms)):
            _load(terms[measure], start, rests)
            remains = True
            for number in range(windows[measure, 1]):
                if lane % WIDTH == 0:
                    _add_block(sums[lane // WIDTH - 1], starts, cells, count, work)
                position = windows[measure, 0] - LANE_BITS * number
                remains = _split_off(rests, position, work[lane % WIDTH])
                lane += 1
            if remains:
                for row in range(count):
                    if rests[row] != 0:
                        note(outliers, outlier_rests, found, measure, start + row, rests[row])
                most = max(most, found[measure])
        _add_block(sums[-1], starts, cells, count, work)
    return stop, found


@kernel(writes(i8, 2), i8, reads(i8, 1, "A"), reads(i8), reads(i8))
def add_lane(
    digits: Integers, position: int, lane: Integers, cells: Integers, slots: Integers
) -> None:
    """Add `lane[cells] * 2 ** position` to the `slots` of base-2^32 digits."""
    for link in range(len(cells)):
        add_shifted(digits[unsigned(slots[link])], lane[unsigned(cells[link])], position)
