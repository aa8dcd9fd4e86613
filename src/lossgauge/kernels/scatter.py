"""Counting and moving records. Only rows in even slots move: a tie with a splitter is pooled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    address_of,
    f8,
    i8,
    kernel,
    pointer,
    prefetch,
    reads,
    u4,
    unsigned,
    writes,
)

_SKIP = -1  # the cursor of a range whose rows are not wanted
_LINE = 8  # floats in a cache line


@kernel(reads(u4), i8)
def count_slots(slots: Codes, slot_count: int) -> Integers:
    """`np.bincount`, which would first widen and scan the slots."""
    counts = np.zeros(slot_count, np.int64)
    for row in range(len(slots)):
        counts[slots[row]] += 1
    return counts


@kernel(reads(f8), reads(u4))
def by_slot(values: Floats, slots: Codes) -> Floats:
    """`values.take(slots)`, which would first widen and check the slots."""
    out = np.empty(len(slots))
    for row in range(len(slots)):
        out[row] = values[slots[row]]
    return out


def scatter(records: Floats, offsets: Integers, slots: Codes, columns: Sequence[Floats]) -> None:
    """Write each row in slot `2 r` as a record of range `r`, unless `offsets` leave that empty."""
    columns = [np.ascontiguousarray(each, np.float64) for each in columns]
    if any(len(each) != len(slots) for each in columns):  # the kernel reads by address
        raise ValueError("The columns of a batch differ in length.")
    cursors = np.where(offsets[:-1] < offsets[1:], offsets[:-1], _SKIP)
    addresses = np.array([address_of(each) for each in columns], np.int64)
    _scatter(records.reshape(-1), cursors, slots, addresses)


@kernel(writes(f8), writes(i8), reads(u4), reads(i8))
def _scatter(flat: Floats, cursors: Integers, slots: Codes, columns: Integers) -> None:
    width = len(columns)
    first, last = pointer(columns[0], np.float64), pointer(columns[-1], np.float64)
    for row in range(len(slots)):
        slot = slots[row]
        target = unsigned(slot >> 1)
        if slot & 1 or cursors[target] == _SKIP:
            continue
        at = cursors[target] * width
        cursors[target] += 1
        prefetch(flat, at + width + _LINE - 1)  # the range's next cache line
        flat[unsigned(at)] = first[row]
        for column in range(1, width - 1):
            flat[unsigned(at + column)] = pointer(columns[column], np.float64)[row]
        if width > 1:
            flat[unsigned(at + width - 1)] = last[row]


@intrinsic  # type: ignore[untyped-decorator]
def _copy_bytes(typing: Any, target: Any, source: Any, size: Any) -> Any:
    """`memcpy` between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, start = (builder.inttoptr(each, ir.IntType(8).as_pointer()) for each in arguments[:2])
        kinds = [to.type, start.type, arguments[2].type]
        memcpy = builder.module.declare_intrinsic("llvm.memcpy", kinds)
        builder.call(memcpy, [to, start, arguments[2], ir.IntType(1)(0)])

    return types.void(i8, i8, i8), generate


@kernel(i8, writes(i8), reads(i8), reads(i8, 2), reads(i8), i8)
def collect(
    target: int,
    cursors: Integers,
    sources: Integers,
    offsets: Integers,
    spans: Integers,
    width: int,
) -> None:
    """Copy some spans of each source's records, of `width` floats each, to the spans' cursors.

    `target` and `sources` are addresses, whose arrays the caller keeps alive.
    """
    size = 8 * width
    for source in range(len(sources)):
        for span in range(len(cursors)):
            start = offsets[source, spans[span]]
            rows = offsets[source, spans[span] + 1] - start
            _copy_bytes(target + cursors[span] * size, sources[source] + start * size, rows * size)
            cursors[span] += rows


@kernel(reads(f8, 2), reads(i8))
def take_records(records: Floats, rows: Integers) -> Floats:
    """`records[rows]`, which would make a call for each row."""
    width = records.shape[1]
    taken = np.empty((len(rows), width))
    source, target = records.reshape(-1), taken.reshape(-1)
    for row in range(len(rows)):
        start, at = rows[row] * width, row * width
        target[unsigned(at)] = source[unsigned(start)]
        target[unsigned(at + 1)] = source[unsigned(start + 1)]
        target[unsigned(at + 2)] = source[unsigned(start + 2)]
        for column in range(3, width):
            target[unsigned(at + column)] = source[unsigned(start + column)]
    return taken


@kernel(writes(f8, 2), reads(i8), reads(f8, 2), reads(i8))
def to_columns(columns: Floats, places: Integers, records: Floats, rows: Integers) -> None:
    """`columns[:width, places] = records[rows].T`, a few records at a time."""
    for start in range(0, len(rows), 256):
        stop = min(start + 256, len(rows))
        for column in range(records.shape[1]):
            target = columns[column]
            for row in range(unsigned(start), unsigned(stop)):
                target[unsigned(places[row])] = records[unsigned(rows[row]), column]
