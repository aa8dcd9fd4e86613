"""Counting and moving records. Only rows in even slots move: a tie with a splitter is pooled."""

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import f8, i8, kernel, reads, u4, unsigned, writes

MAX_WIDTH = 5


@kernel(reads(u4), i8)
def count_slots(slots: Codes, slot_count: int) -> Integers:
    """`np.bincount`, which would first widen and scan the slots."""
    counts = np.zeros(slot_count, np.int64)
    for row in range(len(slots)):
        counts[slots[row]] += 1
    return counts


@kernel(writes(f8, 2), writes(i8), reads(u4), *[reads(f8)] * MAX_WIDTH)
def scatter(
    records: Floats,
    cursors: Integers,
    slots: Codes,
    a: Floats,
    b: Floats,
    c: Floats,
    d: Floats,
    e: Floats,
) -> None:
    """Write each row at its range's cursor. Columns past the records' width are not read."""
    flat, width = records.reshape(-1), records.shape[1]
    for row in range(len(slots)):
        slot = slots[row]
        if slot & 1:
            continue
        target = unsigned(slot >> 1)
        at = cursors[target] * width
        cursors[target] += 1
        flat[unsigned(at)] = a[row]
        flat[unsigned(at + 1)] = b[row]
        if width > 2:
            flat[unsigned(at + 2)] = c[row]
            if width > 3:
                flat[unsigned(at + 3)] = d[row]
                if width > 4:
                    flat[unsigned(at + 4)] = e[row]


@kernel(writes(f8, 2), writes(i8), reads(f8, 2), reads(i8), reads(i8))
def append_spans(
    target: Floats, cursors: Integers, source: Floats, starts: Integers, stops: Integers
) -> None:
    """Copy each span of `source` to its cursor in `target`, and advance the cursor."""
    into, out_of, width = target.reshape(-1), source.reshape(-1), target.shape[1]
    for span in range(len(cursors)):
        rows = stops[span] - starts[span]
        to, start = unsigned(cursors[span] * width), unsigned(starts[span] * width)
        for at in range(unsigned(rows * width)):
            into[to + at] = out_of[start + at]
        cursors[span] += rows
