"""Checks of A/E: each period alone, and with the periods before it, which shows a slow drift."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lossgauge.backtest.checks.evidence import Assignment, Cell, PeriodEvidence, cell_of
from lossgauge.backtest.checks.experience import Bases, Experience, experiences
from lossgauge.backtest.checks.verdicts import Bound, Case, Crossing, Excess, bounds_of

MOST_POOLED = 12


@dataclass(frozen=True)
class Lookback:
    """An earlier period that a pool may take in."""

    period: str
    periods: int
    """How many periods a pool spans that reaches back to it."""
    cells: Mapping[Cell, Bases]
    breached: frozenset[Cell]
    """The cells that breached without the help of a pool."""


def ratio_cases(
    task: Assignment,
    evidence: PeriodEvidence,
    cells: Mapping[Cell, Bases],
    past: Sequence[Lookback],
    rebased: bool,
) -> Iterator[Case]:
    """`past` runs backwards in time."""
    check = task.check
    references = experiences(task.reference) if task.reference else {}
    for row in evidence.covered_by(check):
        cell = cell_of(row)
        theirs, their_lack = task.reference_row(row)
        bounds = bounds_of(check, theirs["value"] if theirs else None)
        verdict = evidence.verdict(task.number, row, theirs).within(bounds)
        lack = evidence.lack(row, task.least_claims)
        if rebased and row["segment"] is None and evidence.has_losses:
            yield Case(verdict.lacking("rebased, so always 1"))
        elif row["expected"] == 0 and row["actual"] > 0 and row["claims"] >= task.least_claims:
            # The A/E is undefined, but past any upper bound.
            passed = [Crossing(e.crossed, [Excess(math.inf)]) for e in bounds if e.side > 0]
            yield Case(verdict.lacking(lack), passed)
        elif cell not in cells or not (row["claims"] or evidence.claim_size):
            yield Case(verdict.lacking(lack or "no claim has been seen yet"))
        else:
            judged = _CellCheck(task, cell, cells[cell], references.get(cell) if theirs else None)
            earlier = [each for each in past if cell in each.cells and check.allow_for_chance]
            crossings, tests = judged.crossings(earlier)
            yield Case(verdict.lacking(lack or their_lack), crossings, tests)


class _CellCheck:
    """One cell against the bounds of one check."""

    def __init__(self, task: Assignment, cell: Cell, own: Bases, reference: Bases | None) -> None:
        self._task, self._cell, self._own = task, cell, own
        # Each basis has its own reference, and so its own bounds.
        self._references = _aligned(reference, own) if reference else [None] * len(own)
        bounds = [bounds_of(task.check, each and each.ratio) for each in self._references]
        self._bounds: list[tuple[Bound, ...]] = list(zip(*bounds, strict=True))

    def crossings(self, past: Sequence[Lookback]) -> tuple[list[Crossing], int]:
        """The bounds that the period or a pool is past, shortest first, and the tests made."""
        found, tests = [], {-1: 0, 1: 0}
        for bounds in self._bounds:
            pools = [
                (periods, bases)
                for periods, bases in self._pools(bounds, past)
                if bases[0].claims >= self._task.least_claims
            ]
            tests[bounds[0].side] += len(pools)
            for periods, bases in pools:
                if _is_past(bases, bounds):
                    watched = periods in (1, pools[-1][0])
                    found.append(self._crossing(bases, bounds, periods, watched))
        found.sort(key=lambda crossing: crossing.pooled)
        if not self._task.check.allow_for_chance:
            return found, 0
        return found, max(tests.values()) if self._sides_are_apart() else sum(tests.values())

    def _pools(
        self, bounds: Sequence[Bound], past: Sequence[Lookback]
    ) -> Iterator[tuple[int, Bases]]:
        """The period alone, then with one more before it each time.

        Once the period is back inside the bound, those that breached alone are left out: they have
        been reported, and would keep the alarm on for a year after a model was put right.
        """
        pool, recovered = self._own, not _is_past(self._own, bounds)
        yield 1, pool
        for each in past:
            if bounds[0].relative and not self._task.check.follows_reference(each.period):
                return
            if not (recovered and self._cell in each.breached):
                pool = list(map(Experience.plus, pool, _aligned(each.cells[self._cell], pool)))
                yield each.periods, pool

    def _crossing(
        self, bases: Bases, bounds: Sequence[Bound], periods: int, watched: bool
    ) -> Crossing:
        if self._task.check.allow_for_chance:
            excesses = list(map(Experience.excess, bases, bounds, self._references))
        else:
            excesses = [Excess(bounds[0].passed_by(bases[0].ratio))]
        pooled_value = bases[0].ratio if periods > 1 else None
        return Crossing(bounds[0].crossed, excesses, periods, pooled_value, watched)

    def _sides_are_apart(self) -> bool:
        """A true A/E cannot be near two bounds that are far apart, so they take one share."""
        lows = [each[0].at for each in self._bounds if each[0].side < 0]
        highs = [each[0].at for each in self._bounds if each[0].side > 0]
        if not (lows and highs):
            return True
        return min(highs) - max(lows) > self._own[0].stderr_at(min(highs))


def _is_past(bases: Bases, bounds: Sequence[Bound]) -> bool:
    return all(bound.passed_by(each.ratio) > 0 for each, bound in zip(bases, bounds, strict=True))


def _aligned(bases: Bases, like: Bases) -> list[Experience]:
    """A mature period has one share where a provisional one has two, so its bases repeat."""
    return [bases[index * len(bases) // len(like)] for index in range(len(like))]
