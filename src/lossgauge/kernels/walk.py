"""One walk down sorted rows, which serves every level of many groupings.

`codes[g, row]` is a row's level in grouping `g`. The levels of all groupings are numbered end to
end, so that it is level `firsts[g] + codes[g, row]` of them all. As in `search.py`, a level has a
mark at each distinct key of its loss rows, a closing mark at the bound, and two slots a mark.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from lossgauge.arrays import Codes, Integers
from lossgauge.kernels.compiler import helper, i8, item_pointer, kernel, reads, unsigned, writes

ShortCodes = NDArray[np.uint16]

PLACES = 4
"""The digits that one vector addition takes."""

_CODES = reads(types.uint16, 2)


@kernel(_CODES, reads(i8), reads(i8), i8)
def mark_losses(
    codes: ShortCodes, firsts: Integers, keys: Integers, bound: int
) -> tuple[Integers, Integers, Codes]:
    """From the loss rows alone: the marks' keys, each level's first mark, and each row's marks."""
    marks = np.empty((len(keys), len(codes)), np.uint32)
    counts, latest = np.zeros(firsts[-1], np.int64), np.full(firsts[-1], bound)
    for row in range(len(keys)):
        key = keys[row]
        for grouping in range(len(codes)):
            level = unsigned(firsts[grouping] + codes[grouping, row])
            counts[level] = count = counts[level] + ((latest[level] != key) & (key != bound))
            marks[row, grouping], latest[level] = count - (key != bound), key
    starts = np.zeros(len(counts) + 1, np.int64)
    for level in range(len(counts)):
        starts[level + 1] = starts[level] + counts[level] + 1
    mark_keys = np.full(starts[-1], bound)
    for row in range(len(keys)):
        for grouping in range(len(codes)):
            mark = marks[row, grouping] + starts[unsigned(firsts[grouping] + codes[grouping, row])]
            marks[row, grouping], mark_keys[unsigned(mark)] = mark, keys[row]
    return mark_keys, starts, marks


@intrinsic  # type: ignore[untyped-decorator]
def _add_digits(typing: Any, sums: Any, at: Any, digits: Any) -> Any:
    """`sums.flat[at : at + PLACES] += digits` in one instruction, which Numba would not find."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.IntType(64), PLACES)
        vector = ir.Constant(kind, None)
        for place in range(PLACES):
            digit = builder.extract_value(arguments[2], place)
            vector = builder.insert_element(vector, digit, ir.IntType(32)(place))
        target = item_pointer(context, builder, sums, arguments[:2], kind)
        builder.store(builder.add(builder.load(target, align=8), vector), target, align=8)

    return types.void(sums, i8, digits), generate


@helper
def _digits(numbers: Integers, row: int) -> tuple[int, int, int, int]:
    own = numbers[unsigned(row)]
    return own[0], own[1], own[2], own[3]


@helper
def _add_row(
    pending: Integers, codes: ShortCodes, firsts: Integers, row: int, digits: tuple[int, ...]
) -> None:
    for grouping in range(len(codes)):
        _add_digits(pending, PLACES * (firsts[grouping] + codes[grouping, unsigned(row)]), digits)


@helper
def _flush(pending: Integers, level: int, sums: Integers, slot: int, place: int) -> None:
    _add_digits(sums, slot * sums.shape[1] + place, _digits(pending, level))
    for each in range(PLACES):
        pending[unsigned(level), each] = 0


@kernel(
    *[writes(i8, 2)] * 2,
    i8,
    reads(i8, 2),
    _CODES,
    *[reads(i8)] * 4,
    reads(types.uint32, 2),
    i8,
)
def add_by_slot(
    sums: Integers,
    pending: Integers,
    place: int,
    terms: Integers,
    codes: ShortCodes,
    firsts: Integers,
    keys: Integers,
    loss_rows: Integers,
    starts: Integers,
    marks: Codes,
    bound: int,
) -> None:
    """Add each row's `PLACES` digits to its slot in every grouping, from `place` on.

    A level's terms wait in `pending`, which is small enough for the cache and starts as zeros.
    Each tie with a loss flushes its loss rows' levels twice: to the gap before its own rows are
    added, and to the tie after. The closing marks flush every level.
    """
    row = loss = 0
    while True:
        key = keys[loss_rows[loss]] if loss < len(loss_rows) else bound
        stop = loss
        while stop < len(loss_rows) and keys[unsigned(loss_rows[stop])] == key:
            stop += 1
        for tied in range(2):
            while row < len(keys) and keys[unsigned(row)] <= key - 1 + tied:
                _add_row(pending, codes, firsts, row, _digits(terms, row))
                row += 1
            if key == bound:
                for level in range(len(pending)):
                    _flush(pending, level, sums, 2 * (starts[level + 1] - 1) + tied, place)
                continue
            for each in range(unsigned(loss), unsigned(stop)):
                at = unsigned(loss_rows[each])
                for grouping in range(len(codes)):
                    level = firsts[grouping] + codes[grouping, at]
                    _flush(pending, level, sums, 2 * marks[each, grouping] + tied, place)
        if key == bound:
            return
        loss = stop


@kernel(_CODES, reads(i8), reads(i8), reads(i8))
def rows_of_levels(
    codes: ShortCodes, firsts: Integers, levels: Integers, offsets: Integers
) -> Integers:
    """The rows of some rising `levels`, in order, those of `levels[i]` from `offsets[i]` on."""
    count = offsets[-1]
    rows = np.empty(count + 1, np.int64)  # the rows of all other levels go to the last
    cursors, steps = np.full(firsts[-1], count), np.zeros(firsts[-1], np.int64)
    for index in range(len(levels)):
        cursors[levels[index]], steps[levels[index]] = offsets[index], 1
    for grouping in range(len(codes)):
        own, line = slice(firsts[grouping], firsts[grouping + 1]), codes[grouping]
        cursor, step = cursors[own], steps[own]
        if step.any():
            for row in range(len(line)):
                at = cursor[line[row]]
                rows[unsigned(at)], cursor[line[row]] = row, at + step[line[row]]
    return rows[:count]


@kernel(reads(i8), reads(i8), reads(i8), reads(i8))
def slot_offsets(marks: Integers, starts: Integers, keys: Integers, offsets: Integers) -> Integers:
    """Where the keys of each slot begin, given the sorted marks and keys of each span."""
    found = np.zeros(2 * len(marks) + 1, np.int64)
    for span in range(len(starts) - 1):
        row, stop = offsets[span], offsets[span + 1]
        for mark in range(starts[span], starts[span + 1]):
            for tied in range(2):
                while row < stop and keys[unsigned(row)] <= marks[mark] - 1 + tied:
                    row += 1
                found[2 * mark + tied + 1] = row
    return found
