"""The search's own looks at the rows: sums in the cells of pairs, and exact sums in places."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from lossgauge.analyses.spots.candidates import Place
from lossgauge.analyses.spots.pair_sums import PairTables, from_units, in_units
from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.job import Totals
from lossgauge.kernels.exact.grouped import GroupedSums
from lossgauge.kernels.exact.scaled import Scaled
from lossgauge.kernels.pairs import SIDE, add_by_pair, keep_bits
from lossgauge.kernels.subsets import Subset
from lossgauge.scoring.requests import Cells, Sum
from lossgauge.scoring.rows import Rows, RowValue

OF_LOSSES, OF_ALL_ROWS = "of losses", "of all rows"

_BITS = 6
_HOLDS = (np.arange(SIDE)[:, None] >> np.arange(_BITS)) & 1
"""Whether the rows with each code lie in each of its six places."""


class PairAccumulator:
    """Each measure comes with its total, which sets its unit."""

    def __init__(
        self, tables: PairTables, measures: Mapping[str, Sequence[tuple[RowValue, float]]]
    ) -> None:
        self._tables, self._measures = tables, measures
        self._sums = {kind: tables.zeros(len(each)) for kind, each in measures.items()}

    def add(self, rows: Rows) -> None:
        codes, losses = self._tables.codes(rows.levels, rows.count), rows.loss_rows.rows
        self._add(OF_ALL_ROWS, rows, codes)
        self._add(OF_LOSSES, rows.losses, codes if losses is None else codes.take(losses, axis=1))

    def _add(self, kind: str, rows: Rows, codes: NDArray[np.uint8]) -> None:
        terms = in_units([(rows[value], total) for value, total in self._measures[kind]])
        self._tables.add(self._sums[kind], codes, terms)

    def totals(self) -> Totals:
        return {OF_LOSSES: self._sums[OF_LOSSES], OF_ALL_ROWS: self._sums[OF_ALL_ROWS]}


@dataclass(frozen=True)
class Places:
    """One model's candidates, and what to add up in each."""

    places: Sequence[Place]
    code_counts: Mapping[int, int]
    """For each of their factors."""
    sums: Sequence[Sum]
    expected: tuple[RowValue, float]
    """What their overlaps are measured in, and its total."""

    @cached_property
    def _allowed(self) -> dict[int, NDArray[np.uint64]]:
        """For each factor and code, a bit for each place that the code does not rule out."""
        every = (1 << len(self.places)) - 1
        allowed = {f: np.full(codes, every, np.uint64) for f, codes in self.code_counts.items()}
        for bit, place in enumerate(self.places):
            for factor, codes in place:
                outside = ~np.isin(np.arange(self.code_counts[factor]), codes)
                allowed[factor][outside] ^= np.uint64(1 << bit)
        return allowed

    def bits(self, rows: Rows) -> NDArray[np.uint64]:
        """For each row, a bit for each place that holds it."""
        bits = np.full(rows.count, (1 << len(self.places)) - 1, np.uint64)
        for factor, allowed in self._allowed.items():
            keep_bits(bits, allowed, np.ascontiguousarray(rows.levels[factor], np.uint32))
        return bits

    @property
    def code_count(self) -> int:
        """Six bits make a code, so that a row is added once for each six places."""
        return -(-len(self.places) // _BITS)

    @property
    def code_pairs(self) -> Integers:
        return np.array(list(combinations_with_replacement(range(self.code_count), 2)), np.int64)

    def rows(self, totals: Totals, model: str) -> Integers:
        by_code: Integers = totals[model, "rows"].reshape(-1, SIDE) @ _HOLDS
        return by_code.reshape(-1)[: len(self.places)]

    def sum(self, totals: Totals, model: str, request: Sum) -> Floats:
        """In each place, rounded once."""
        exact = totals[model, self.sums.index(request)].integers()
        by_place = (exact.values.reshape(-1, SIDE) @ _HOLDS.astype(object)).reshape(-1)
        return Scaled(by_place[: len(self.places)], exact.exponent).floats()

    def overlaps(self, totals: Totals, model: str) -> Floats:
        count = self.code_count
        shared = np.zeros((count, _BITS, count, _BITS), np.int64)
        for (one, other), table in zip(self.code_pairs, totals[model, "overlaps"], strict=True):
            shared[one, :, other] = _HOLDS.T @ table.reshape(SIDE, SIDE) @ _HOLDS
            shared[other, :, one] = shared[one, :, other].T
        kept = slice(len(self.places))
        return from_units(shared.reshape(count * _BITS, -1)[kept, kept], self.expected[1])


class PlaceAccumulator:
    def __init__(self, by_model: Mapping[str, Places]) -> None:
        self._by_model = by_model
        self._sums = {
            m: GroupedSums([SIDE] * p.code_count, len(p.sums)) for m, p in by_model.items()
        }
        self._overlaps = {
            model: np.zeros((len(places.code_pairs), SIDE * SIDE, 1), np.int64)
            for model, places in by_model.items()
        }

    def add(self, rows: Rows) -> None:
        for model, places in self._by_model.items():
            bits = places.bits(rows)
            in_any = Subset(np.flatnonzero(bits != 0))
            shifts = _BITS * np.arange(places.code_count, dtype=np.uint64)[:, None]
            codes = (bits[in_any.index] >> shifts).astype(np.uint8) & np.uint8(SIDE - 1)
            inside = rows.without_levels().take(in_any)
            self._sums[model].add([each.term(inside) for each in places.sums], list(codes))
            expected, total = places.expected
            terms = in_units([(inside[expected], total)])
            add_by_pair(self._overlaps[model], places.code_pairs, codes, terms)

    def totals(self) -> Totals:
        totals: Totals = {}
        for model, grouped in self._sums.items():
            totals[model, "rows"], sums = grouped.stacked()
            totals |= {(model, number): each for number, each in enumerate(sums)}
            totals[model, "overlaps"] = self._overlaps[model]
        return totals


@dataclass(frozen=True, eq=False)
class InPlace(Cells):
    """Cell 1 holds the rows of one place, and cell 0 all others."""

    places: Places
    number: int

    __eq__, __hash__ = object.__eq__, object.__hash__

    def codes(self, rows: Rows) -> Codes:
        return (self.places.bits(rows) >> np.uint64(self.number)).astype(np.uint32) & np.uint32(1)
