"""Exact sums of many measures in the levels of many groupings, for little more than one's price."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.kernels.compiler import address_of, aligned_zeros
from lossgauge.kernels.exact import lanes
from lossgauge.kernels.exact.joint import JointTables
from lossgauge.kernels.exact.tables import (
    OUTLIER_ROOM,
    LaneSums,
    LevelCodes,
    OpenTables,
    checked,
)
from lossgauge.kernels.exact.vectors import WIDTH
from lossgauge.kernels.exact.windows import MAX_LANES, SAMPLE, window_for

Term = tuple[Floats, Floats | None]
"""Values, and perhaps a factor for each. The product is rounded, and then added exactly."""

_PLACES = 7  # digits that hold the widest window


def grouped_bytes(level_counts: Sequence[int], measures: int) -> tuple[int, int]:
    """Upper bounds on the memory of a `GroupedSums` or `SquareSums` at work, and of its result.

    They hold while a measure's terms span 23 powers of ten. Each ten more add a digit to its sums.
    """
    result = 8 * sum(level_counts) * (1 + _PLACES * measures)
    width = MAX_LANES * WIDTH * (measures // WIDTH + 1)
    tables = JointTables.of(level_counts)
    scratch = 16 * lanes.STRIDE * (2 * WIDTH + len(tables.starts))
    scratch += 16 * OUTLIER_ROOM * (measures + len(level_counts))
    return result + 8 * tables.cell_count * width + 2 * tables.cells.nbytes + scratch, result


class GroupedSums(LaneSums):
    """Adds each row's terms to its level in every grouping, and counts the rows.

    A row's lanes lie side by side, so eight of them cost one addition for each joint table.
    """

    def add(
        self, terms: Sequence[Term], codes: Sequence[LevelCodes | None], rows: int | None = None
    ) -> None:
        """Add a batch: a term for each measure, and codes for each grouping (None for level 0).

        `rows` is needed only if there is no measure.
        """
        self._check(len(terms), len(codes))
        rows = len(terms[0][0]) if rows is None else rows
        if len(self._counts) > 1:
            self._add(_Products(terms, codes, rows, self._tables))
            return
        self._counts += rows
        for sums, (values, times) in zip(self._sums, terms, strict=True):
            sums.add(values, None, times)

    def _lines(self, sums: Integers) -> Iterator[Integers]:
        return (block[:, lane] for block in sums for lane in range(WIDTH))


class _Products:
    def __init__(
        self,
        terms: Sequence[Term],
        codes: Sequence[LevelCodes | None],
        rows: int,
        tables: JointTables,
    ) -> None:
        self.rows, self._tables = rows, tables
        self.codes: Sequence[LevelCodes | None] = [
            None if each is None else checked(each, rows, np.uint32 if each.itemsize > 4 else None)
            for each in codes
        ]
        self._terms = [
            (checked(values, rows), None if times is None else checked(times, rows))
            for values, times in terms
        ]

    def open(self) -> OpenTables:
        step = max(self.rows // SAMPLE, 1)
        windows = [
            window_for(values[::step] if times is None else values[::step] * times[::step])
            for values, times in self._terms
        ]
        blocks = sum(count for _, count in windows) // WIDTH + 1  # one lane more counts the rows
        return OpenTables(windows, aligned_zeros(blocks, self._tables.cell_count, WIDTH))

    def add(self, opened: OpenTables, first: int, stop: int) -> tuple[int, Integers]:
        codes = [(0, 0) if c is None else (address_of(c), c.itemsize) for c in self.codes]
        terms = [(address_of(v), 0 if t is None else address_of(t)) for v, t in self._terms]
        return lanes.add_rows(
            opened.sums,
            self._tables.starts,
            self._tables.places,
            np.array(codes, np.int64),
            opened.windows,
            np.array(terms, np.int64).reshape(-1, 2),
            first,
            stop,
            aligned_zeros(2 * WIDTH, lanes.STRIDE),
            opened.outliers,
            opened.rests,
        )
