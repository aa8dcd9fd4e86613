"""The upper hull of each level's curve, whose slopes are the isotonic fit of loss on score."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossgauge.arrays import Floats, Integers, Mask
from lossgauge.engine.job import LOSS, VALUES, WEIGHT, Reading
from lossgauge.engine.ranking.curve import Block, joined, rows_of, within
from lossgauge.engine.ranking.offsets import LevelSums, Sums
from lossgauge.engine.spans import members, runs_of
from lossgauge.kernels.exact.digits import BITS, SMALLEST_EXPONENT
from lossgauge.kernels.exact.prefixes import prefix_sums
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.hull import pool_edges, rough_floats
from lossgauge.limits import MAX_FIT_BLOCKS, MAX_FIT_BLOCKS_PER_LEVEL

Vertex = tuple[int, int, int]
"""Cumulative weight, loss and first value, each in the unit of the sort's totals."""

_COORDINATES = WEIGHT, LOSS, VALUES[0]


class _Edges(NamedTuple):
    """Consecutive stretches of each level's curve. The hull has no corner inside one."""

    levels: Integers
    digits: Integers
    """The sum of each of `_measures` over the edge."""
    too_many: Mask
    """Marks a row that stands for a grouping whose hulls were given up."""


@dataclass(frozen=True)
class Hull(Reading[list[tuple[int, Vertex]] | None]):
    """The corners of each level's hull, without the origin.

    The hull comes from pooling neighbouring edges until their slopes fall, in any order. Floats
    pool where they are sure, and integers settle the rest. The result is None if there are too
    many corners, as where the score is the outcome itself.
    """

    uses_values = True

    def peak_bytes(self, levels: int, rows: int) -> float:
        """Noisy outcomes leave about the cube root of the rows as corners."""
        return 600 * levels * math.cbrt(rows / levels)

    def read(self, block: Block, context: LevelSums) -> _Edges:
        curve, runs = block.curve, runs_of(block.ranges.levels)
        by_mark = {measure: curve.losses(measure) for measure in (LOSS, context.gain)}
        rises, sizes = np.zeros((2, 2 * len(curve.keys)))  # a gap is flat
        rises[1::2], sizes[1::2] = _rises(by_mark, context.gain)
        starts = 2 * curve.starts[runs]
        offsets, _ = pool_edges(_rough(curve.sums(WEIGHT)), rises, sizes, starts)
        ends = [
            prefix_sums(by_mark[measure].digits, offsets // 2)
            if measure in by_mark
            else prefix_sums(curve.sums(measure).digits, offsets)
            for measure in _measures(context)
        ]
        levels = block.ranges.levels[runs[np.searchsorted(starts, offsets[:-1], "right") - 1]]
        digits: Integers = np.hstack(ends)
        return _Edges(levels, np.diff(digits, axis=0), np.zeros(len(levels), bool))

    def merge(self, pieces: Sequence[_Edges], context: LevelSums) -> _Edges:
        edges = joined(pieces)
        edges, doubtful = _pooled_in_floats(_giving_up(edges, context, edges.too_many), context)
        if _crowded(edges, context).any():
            edges = _pooled_exactly(edges, doubtful, context)
        return _giving_up(edges, context, edges.too_many | _crowded(edges, context))

    def finish(
        self, piece: _Edges, context: LevelSums, levels: slice
    ) -> list[tuple[int, Vertex]] | None:
        edges = within(piece, levels)
        if edges.too_many.any():
            return None
        edges = _pooled_exactly(*_pooled_in_floats(edges, context), context)
        edges = rows_of(edges, np.flatnonzero(context.rough_weights[levels][edges.levels]))
        sums, runs = context.split(edges.digits, _COORDINATES), runs_of(edges.levels)
        corners = (
            each.running(runs[:-1], runs[1:], each.blank(len(runs) - 1)).sums().integers().values
            for each in sums.values()
        )
        return list(zip(edges.levels.tolist(), zip(*corners, strict=True), strict=True))


def _measures(totals: LevelSums) -> list[str]:
    return list(dict.fromkeys([*_COORDINATES, totals.gain]))


def _rough(sums: ExactSums) -> Floats:
    exponents = SMALLEST_EXPONENT + BITS * np.arange(sums.low, sums.high)
    scales = np.ldexp(1.0, np.minimum(exponents, sys.float_info.max_exp - 1))
    return rough_floats(sums.digits, scales)


def _rises(sums: Sums, gain: str) -> tuple[Floats, Floats]:
    """Each loss, and the sum of its positive and negative parts, which bounds its rounding."""
    positive = _rough(sums[gain])
    if gain == LOSS:
        return positive, positive
    negative = _rough(sums[gain] - sums[LOSS])
    return positive - negative, positive + negative


def _pooled(edges: _Edges, offsets: Integers, totals: LevelSums) -> _Edges:
    digits = np.diff(prefix_sums(edges.digits, offsets), axis=0)
    sums = totals.split(digits, _measures(totals)).values()
    digits = np.hstack([each.normalized().digits for each in sums])
    return _Edges(edges.levels[offsets[:-1]], digits, edges.too_many[offsets[:-1]])


def _pooled_in_floats(edges: _Edges, totals: LevelSums) -> tuple[_Edges, Integers]:
    """Also gives the levels in which floats could not decide."""
    sums, runs = totals.split(edges.digits, _measures(totals)), runs_of(edges.levels)
    offsets, doubtful = pool_edges(_rough(sums[WEIGHT]), *_rises(sums, totals.gain), runs)
    return _pooled(edges, offsets, totals), edges.levels[runs[:-1][doubtful]]


def _pooled_exactly(edges: _Edges, doubtful: Integers, totals: LevelSums) -> _Edges:
    first, stop = (np.searchsorted(edges.levels, doubtful, side) for side in ("left", "right"))
    span, index = members(stop - first)
    rows = first[span] + index
    sums = totals.split(edges.digits[rows], (WEIGHT, LOSS)).values()
    runs, rises = (each.integers().values for each in sums)
    is_corner = np.ones(len(edges.levels) + 1, bool)
    stack: list[tuple[int, int, int]] = []
    for row, position, run, rise in zip(rows.tolist(), index.tolist(), runs, rises, strict=True):
        edge = row, run, rise
        if position == 0:
            stack.clear()
        while stack and edge[2] * stack[-1][1] >= stack[-1][2] * edge[1]:
            is_corner[edge[0]] = False
            left_row, left_run, left_rise = stack.pop()
            edge = left_row, left_run + edge[1], left_rise + edge[2]
        stack.append(edge)
    return _pooled(edges, np.flatnonzero(is_corner), totals)


def _crowded(edges: _Edges, totals: LevelSums) -> Mask:
    """The edges of groupings that have more than their limit."""
    counts = np.diff(np.searchsorted(edges.levels, totals.firsts))
    limits = MAX_FIT_BLOCKS + MAX_FIT_BLOCKS_PER_LEVEL * np.diff(totals.firsts)
    return np.repeat(counts > limits, counts)


def _giving_up(edges: _Edges, totals: LevelSums, marked: Mask) -> _Edges:
    """Each grouping that has a marked edge shrinks to one row."""
    if not marked.any():
        return edges
    groupings = np.searchsorted(totals.firsts, edges.levels, "right")
    given_up = np.isin(groupings, groupings[marked])
    kept = ~given_up
    kept[runs_of(groupings)[:-1]] = True
    return rows_of(edges._replace(too_many=given_up), np.flatnonzero(kept))
