"""Placing rows among sorted scores in constant time.

The one structure serves the splitters of the sort, the loss rows of a range, and the knots that
standard errors read. Scores are compared as integer keys that rise as the score falls.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import (
    MAGNITUDE,
    TILE,
    helper,
    i8,
    kernel,
    prefetch,
    reads,
    u4,
    unsigned,
)

LAST_KEY = np.iinfo(np.int64).max
"""Above the key of every finite score."""

_ENTRIES_PER_MARK = 8  # at most; so few marks share an entry that one step nearly always does
_CACHED_MARKS = 1 << 15


@dataclass
class SortedIndex:
    """Distinct rising keys for each of several groups, each group closed by a bound on its rows.

    Mark `m` has two slots: `2 m` for the rows between it and the mark before, and `2 m + 1` for
    the rows that tie with it.
    """

    keys: Integers
    starts: Integers
    """Where each group's marks begin, and the last one's end."""
    own_slots: Codes
    """The slot of each key that they were made from."""
    _indexed: tuple[Integers, Codes] | None = None

    @classmethod
    def of_sorted(
        cls, keys: Integers, offsets: Integers, bounds: Integers | None = None
    ) -> SortedIndex:
        """Marks at `keys`, which rise within each group and may repeat."""
        if bounds is None:
            bounds = np.full(len(offsets) - 1, LAST_KEY)
        return cls(*_close_groups(keys, offsets, bounds))

    @property
    def _steps(self) -> tuple[Integers, Codes]:
        if self._indexed is None:  # Python 3.11's cached_property would make threads take turns
            self._indexed = _index(self.keys, self.starts)
        return self._indexed

    @property
    def slot_count(self) -> int:
        return 2 * len(self.keys)

    def slots(self, records: Floats, offsets: Integers) -> Codes:
        """The slot of each record by its first column. Group `g` starts at `offsets[g]`."""
        if not len(records):
            return np.zeros(0, np.uint32)
        return _locate_grouped(self.keys, *self._steps, records.view(np.int64), offsets)

    def slots_of_mixed(self, scores: Floats, groups: Codes | None) -> Codes:
        """The slot of each row, given its group; None if there is one group."""
        if groups is None:
            return self.slots(scores[:, None], np.array([0, len(scores)]))
        bits, groups = scores.view(np.int64), groups.astype(np.uint32, copy=False)
        return _locate_mixed(self.keys, *self._steps, bits, groups)


def keys_of(scores: Floats) -> Integers:
    """The key of each score, or of each record's first column."""
    width = scores.shape[1] if scores.ndim > 1 else 1
    return _keys(np.ascontiguousarray(scores).reshape(-1).view(np.int64), width)


def scores_of(keys: Integers) -> Floats:
    """The inverse of `keys_of`."""
    magnitudes = np.abs(keys).view(np.float64)
    return np.where(keys > 0, -magnitudes, magnitudes)


@helper
def key_of(bits: int) -> int:
    """Minus the signed magnitude, so that 0.0 and -0.0 tie."""
    sign = bits >> 63
    return sign - ((bits & MAGNITUDE) ^ sign)


@helper
def _window(windows: Integers, group: int) -> tuple[int, int, int, int]:
    return windows[group, 0], windows[group, 1], windows[group, 2], windows[group, 3]


@helper
def _entry(key: int, low: int, high: int, shift: int, base: int) -> int:
    step: int = unsigned(min(max(key, low), high) - low) >> unsigned(shift)
    return step + unsigned(base)  # type: ignore[no-any-return]


@helper
def _enter(
    bits: Integers, width: int, window: tuple[int, int, int, int], keys: Integers, at: Codes
) -> None:
    low, high, shift, base = window
    for row in range(len(keys)):
        keys[row] = key = key_of(bits[unsigned(row * width)])
        at[row] = _entry(key, low, high, shift, base)


@helper
def _resolve(
    marks: Integers,
    entries: Codes,
    keys: Integers,
    at: Codes,
    slots: Codes,
    steps: int,
    bits: Integers,
    width: int,
) -> None:
    """From each key's entry to its slot. The first `steps` cannot be mispredicted.

    Meanwhile the next tile of `bits`, whose scores lie `width` apart, comes into the cache.
    """
    for row in range(len(slots)):
        slots[row] = entries[at[row]]
    for row in range(0, len(slots) * width, 8):
        prefetch(bits, TILE * width + row)
    if len(marks) > _CACHED_MARKS:
        for row in range(len(slots)):
            prefetch(marks, slots[row])
    for row in range(len(slots)):
        key, mark = keys[row], np.int64(slots[row])
        for _ in range(steps):
            mark += marks[unsigned(mark)] < key
        found = marks[unsigned(mark)]
        if found < key:
            # Marks crowd into one entry where scores have outliers or both signs.
            left = np.int64(entries[at[row] + unsigned(1)]) - mark
            while left > 1:
                half = left >> 1
                mark += half & -np.int64(marks[unsigned(mark + half)] < key)
                left -= half
            mark += 1
            found = marks[unsigned(mark)]
        slots[row] = 2 * mark + (found == key)


@helper
def _fill_keys(bits: Integers, width: int, keys: Integers) -> None:
    for row in range(len(keys)):
        keys[row] = key_of(bits[unsigned(row * width)])


@kernel(reads(i8), i8)
def _keys(bits: Integers, width: int) -> Integers:
    keys = np.empty(len(bits) // width, np.int64)
    # A constant width gives the compiler a loop that it can vectorise without gathers.
    if width == 2:
        _fill_keys(bits, 2, keys)
    elif width == 3:
        _fill_keys(bits, 3, keys)
    else:
        _fill_keys(bits, width, keys)
    return keys


@kernel(reads(i8), reads(i8), reads(i8))
def _close_groups(
    keys: Integers, offsets: Integers, bounds: Integers
) -> tuple[Integers, Integers, Codes]:
    marks = np.empty(len(keys) + len(bounds), np.int64)
    starts = np.zeros(len(offsets), np.int64)
    slots, count = np.empty(len(keys), np.uint32), 0
    for group in range(len(bounds)):
        bound = previous = bounds[group]
        for row in range(unsigned(offsets[group]), unsigned(offsets[group + 1])):
            key = keys[row]
            marks[unsigned(count)] = key
            count += (key != previous) & (key != bound)
            slots[row], previous = 2 * (count - (key != bound)) + 1, key
        marks[count] = bound
        count += 1
        starts[group + 1] = count
    return marks[:count], starts, slots


@kernel(reads(i8), reads(i8))
def _index(marks: Integers, starts: Integers) -> tuple[Integers, Codes]:
    """Cut each group's keys into equal steps, and note the first mark at or after each step."""
    windows = np.empty((len(starts) - 1, 4), np.int64)
    size = np.int64(0)
    for group in range(len(windows)):
        first, bound = starts[group], starts[group + 1] - 1
        low, high = marks[first], marks[max(first, bound - 1)]
        shift = 0
        while unsigned(high - low) >> unsigned(shift) > unsigned(
            _ENTRIES_PER_MARK * (bound - first)
        ):
            shift += 1
        window = windows[group]
        window[0], window[1], window[2], window[3] = low, high, shift, size
        size += np.int64(unsigned(high - low) >> unsigned(shift)) + 2
    entries = np.zeros(size, np.uint32)
    for group in range(len(windows)):
        low, high, shift, base = _window(windows, group)
        for mark in range(unsigned(starts[group]), unsigned(starts[group + 1] - 1)):
            entries[_entry(marks[mark], low, high, shift, base) + unsigned(1)] += 1
        total = starts[group]
        for entry in range(unsigned(base), _entry(high, low, high, shift, base) + unsigned(2)):
            total += entries[entry]
            entries[entry] = total
    return windows, entries


@kernel(reads(i8), reads(i8, 2), reads(u4), reads(i8, 2), reads(i8))
def _locate_grouped(
    marks: Integers, windows: Integers, entries: Codes, bits: Integers, offsets: Integers
) -> Codes:
    slots = np.empty(len(bits), np.uint32)
    keys, at = np.empty(TILE, np.int64), np.empty(TILE, np.uint32)
    flat, width = bits.reshape(-1), bits.shape[1]
    for group in range(len(windows)):
        window = _window(windows, group)
        for start in range(offsets[group], offsets[group + 1], TILE):
            stop = min(start + TILE, offsets[group + 1])
            tile, own = flat[start * width :], keys[: stop - start]
            # A constant width gives the compiler a loop that it can vectorise.
            if width == 1:
                _enter(tile, 1, window, own, at)
            elif width == 2:
                _enter(tile, 2, window, own, at)
            else:
                _enter(tile, width, window, own, at)
            _resolve(marks, entries, keys, at, slots[start:stop], 1, tile, width)
    return slots


@kernel(reads(i8), reads(i8, 2), reads(u4), reads(i8), reads(u4))
def _locate_mixed(
    marks: Integers, windows: Integers, entries: Codes, bits: Integers, groups: Codes
) -> Codes:
    slots = np.empty(len(bits), np.uint32)
    keys, at = np.empty(TILE, np.int64), np.empty(TILE, np.uint32)
    for start in range(0, len(bits), TILE):
        tile, chosen = bits[start : start + TILE], groups[start : start + TILE]
        for row in range(len(tile)):
            low, high, shift, base = _window(windows, chosen[row])
            keys[row] = key = key_of(tile[row])
            at[row] = _entry(key, low, high, shift, base)
        _resolve(marks, entries, keys, at, slots[start : start + TILE], 2, tile, 1)
    return slots
