"""The sums behind an A/E, which add up over periods, and how far chance moves their ratio."""

from __future__ import annotations

import math
from statistics import median
from typing import NamedTuple

from lossgauge.backtest.checks.evidence import Cell, PeriodEvidence, cell_of, expected_of
from lossgauge.backtest.checks.verdicts import Bound, Excess
from lossgauge.backtest.store.schemas import Row
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.definitions.chance import effective_claims

_CAPPED, _UNCAPPED = ("value", "stderr"), ("uncapped_value", "uncapped_stderr")
_MOST_CAUTION = 3  # times the median dispersion


class Experience(NamedTuple):
    actual: float
    expected: float
    variance: float
    """Of `actual`, from the cell's own rows."""
    usual_variance: float
    """Of `actual` at an A/E of 1: the portfolio's dispersion times `expected`."""
    cautious_variance: float
    """The same at the highest recent dispersion, which has seen more of the tail."""
    claims: float
    """The larger of those observed and those expected."""

    @property
    def ratio(self) -> float:
        return self.actual / self.expected

    def plus(self, other: Experience) -> Experience:
        return Experience(*map(float.__add__, self, other))

    def stderr_at(self, ratio: float) -> float:
        """Of the A/E, if its true value is `ratio`.

        A cell that chance left short of claims has a low A/E and also a small variance of its own,
        so the variance is `max(own, dispersion * ratio * expected)`.
        """
        return math.sqrt(max(self.variance, self.usual_variance * ratio)) / self.expected

    def excess(self, bound: Bound, reference: Experience | None) -> Excess:
        stderr = self.stderr_at(bound.at)
        claims = min(self.claims, float(effective_claims(max(self.ratio, bound.at), stderr)))
        if bound.side < 0 < bound.at:
            # Under a heavy tail most periods miss the largest claims, and so fall short together.
            stderr = max(stderr, math.sqrt(self.cautious_variance * bound.at) / self.expected)
        if reference and bound.relative:
            # If the two are truly alike, the reference may be the one that fell short.
            theirs = reference.stderr_at(reference.ratio + max(self.ratio - bound.at, 0))
            stderr = math.hypot(stderr, theirs)
        return Excess(bound.passed_by(self.ratio), stderr, claims)


Bases = list[Experience]
"""One cell's experience on each basis on which its A/E can be read.

With `cap`, predictions may be of capped or of whole losses. An immature period may have developed
to the end of the last whole period, or to this day.
"""


def experiences(evidence: PeriodEvidence) -> dict[Cell, Bases]:
    """Of each cell that has an A/E."""
    rows = [row for row in evidence.rows if row["metric"] == ACTUAL_TO_EXPECTED]
    dispersions: dict[tuple[str, tuple[str, str]], tuple[float, float]] = {}
    found: dict[Cell, Bases] = {}
    for row in rows:
        expected = expected_of(row)
        if expected <= 0 or row["value"] is None:
            continue
        bases = found[cell_of(row)] = []
        for basis in (_CAPPED,) if row["uncapped_value"] is None else (_CAPPED, _UNCAPPED):
            if (row["model"], basis) not in dispersions:
                dispersions[row["model"], basis] = _dispersions(evidence, row["model"], basis)
            actual, variance = _totals(row, basis)
            claims = evidence.claims_counted(row)
            for share in evidence.known_shares or (1.0,):
                known, (usual, cautious) = expected * share, dispersions[row["model"], basis]
                variances = variance, usual * known, cautious * known
                bases.append(Experience(actual, known, *variances, claims))
    return found


def _totals(row: Row, basis: tuple[str, str]) -> tuple[float, float]:
    """The actual total, and its variance."""
    value, stderr = ((row[name] or 0.0) * expected_of(row) for name in basis)
    return value, stderr**2


def _dispersions(
    evidence: PeriodEvidence, model: str, basis: tuple[str, str]
) -> tuple[float, float]:
    """The portfolio's variance per unit of actual: the usual one, and the cautious one.

    They are the median and the highest of recent periods, and neither is below this period's. The
    highest is limited, so that one huge claim does not blind the months after it.
    """
    seen = []
    for each in (*evidence.earlier, evidence):
        if row := each.by_cell.get((None, None, model, ACTUAL_TO_EXPECTED)):
            actual, variance = _totals(row, basis)
            if actual > 0:
                seen.append(variance / actual)
    seen = seen or [evidence.claim_size or 0.0]
    usual = max(seen[-1], median(seen)) if evidence.has_losses else median(seen)
    return usual, max(usual, min(max(seen), _MOST_CAUTION * median(seen)))
