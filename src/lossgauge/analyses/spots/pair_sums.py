"""Sums in the cells of many pairs of factors, in whole numbers so that row order cannot matter."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lossgauge.analyses.spots.axes import Axis
from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.pairs import SIDE, add_by_pair, add_digit

_UNITS = 2.0**52
"""What a measure's total becomes. That leaves room for terms of both signs that mostly cancel."""


@dataclass(frozen=True)
class PairTables:
    """Small axes share one code, so a table of two codes holds the cells of several pairs.

    Thirty factors of eight groups have 435 pairs, but only 105 pairs of codes.
    """

    axes: Mapping[int, Axis]
    pairs: Sequence[tuple[int, int]]
    """Of factors."""

    @cached_property
    def bundles(self) -> list[list[Axis]]:
        """The axes that share each code: the largest first, each in the first code with room."""
        bundles: list[list[Axis]] = []
        for axis in sorted(self.axes.values(), key=lambda axis: -axis.size):
            roomy = (each for each in bundles if math.prod(_sizes(each)) * axis.size <= SIDE)
            if (bundle := next(roomy, None)) is None:
                bundles.append([axis])
            else:
                bundle.append(axis)
        return bundles

    @cached_property
    def _places(self) -> dict[int, tuple[int, int]]:
        """Each factor's code, and its position in it."""
        return {
            axis.factor.number: (code, position)
            for code, bundle in enumerate(self.bundles)
            for position, axis in enumerate(bundle)
        }

    @cached_property
    def _tables(self) -> dict[tuple[int, int], int]:
        """The number of the table of each pair of codes."""
        codes = dict.fromkeys(self._codes_of(*pair) for pair in self.pairs)
        return {pair: number for number, pair in enumerate(codes)}

    def _codes_of(self, first: int, second: int) -> tuple[int, int]:
        low, high = sorted((self._places[first][0], self._places[second][0]))
        return low, high

    @cached_property
    def _digits(self) -> list[list[tuple[int, NDArray[np.uint8]]]]:
        """For each code, its factors and what each of their levels adds to it."""
        return [
            [
                (
                    axis.factor.number,
                    (axis.by_code() * math.prod(_sizes(bundle[n + 1 :]))).astype(np.uint8),
                )
                for n, axis in enumerate(bundle)
            ]
            for bundle in self.bundles
        ]

    def in_rounds(self, most_tables: int) -> Iterator[PairTables]:
        """The same pairs, in as many scans as keep each within so many tables."""
        rounds: dict[int, list[tuple[int, int]]] = {}
        for pair in self.pairs:
            rounds.setdefault(self._tables[self._codes_of(*pair)] // most_tables, []).append(pair)
        return (replace(self, pairs=pairs) for pairs in rounds.values())

    def zeros(self, measures: int) -> Integers:
        return np.zeros((len(self._tables), SIDE * SIDE, measures), np.int64)

    def codes(self, levels: Sequence[Codes | None], rows: int) -> NDArray[np.uint8]:
        codes = np.zeros((len(self.bundles), rows), np.uint8)
        for code, digits in zip(codes, self._digits, strict=True):
            for factor, by_level in digits:
                add_digit(code, by_level, np.ascontiguousarray(levels[factor], np.uint32))
        return codes

    def add(self, tables: Integers, codes: NDArray[np.uint8], terms: Integers) -> None:
        add_by_pair(tables, np.array(list(self._tables), np.int64), codes, terms)

    def of_pair(self, tables: Integers, first: int, second: int) -> Integers:
        """`[measure, group of the first factor, group of the second]`."""
        low, high = self._codes_of(first, second)
        down, across = _sizes(self.bundles[low]), _sizes(self.bundles[high])
        table = tables[self._tables[low, high]].T.reshape(-1, SIDE, SIDE)
        table = table[:, : math.prod(down), : math.prod(across)].reshape(-1, *down, *across)
        wanted = [
            1 + position + (0 if code == low else len(down))
            for code, position in (self._places[first], self._places[second])
        ]
        summed: Integers = np.einsum(table, range(table.ndim), [0, *wanted])
        return summed


def _sizes(axes: Sequence[Axis]) -> list[int]:
    return [axis.size for axis in axes]


def in_units(measures: Sequence[tuple[Floats, float]]) -> Integers:
    """`[row, measure]`: each term as a whole share of its measure's total."""
    terms = np.empty((len(measures[0][0]), len(measures)), np.int64)
    for line, (each, total) in zip(terms.T, measures, strict=True):
        np.clip(each * (_UNITS / total), -256 * _UNITS, 256 * _UNITS, out=line, casting="unsafe")
    return terms


def from_units(sums: Integers, total: float) -> Floats:
    return sums.astype(np.float64) * (total / _UNITS)
