"""What every kind of check shares: bounds, the allowance for chance, and the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lossgauge.backtest.config.tables import Check
from lossgauge.definitions.chance import critical_z, student_quantile

OK, WATCH, BREACH, INSUFFICIENT = "ok", "watch", "breach", "insufficient data"


@dataclass(frozen=True)
class Verdict:
    """One check of one figure, in one period and segment level."""

    check: int
    """Its position in the configuration, from 1. It is 0 for `max_excluded`."""
    period: str
    segment: str | None
    level: str | None
    model: str | None
    metric: str
    value: float | None
    stderr: float | None = None
    claims: int | None = None
    low: float | None = None
    high: float | None = None
    reference: float | None = None
    status: str = OK
    reason: str | None = None
    column: str | None = None
    """The factor or model whose PSI it is."""
    provisional: bool = False
    pooled: int = 1
    """How many periods together are past the bound, where the period alone would not do."""
    pooled_value: float | None = None

    @property
    def cell(self) -> tuple[str | None, ...]:
        return self.segment, self.level, self.model, self.metric

    @property
    def is_above(self) -> bool:
        """Whether the bound that it is past is an upper one."""
        return str(self.reason).startswith("above")

    def within(self, bounds: Sequence[Bound]) -> Verdict:
        low = max((each.at for each in bounds if each.side < 0), default=None)
        high = min((each.at for each in bounds if each.side > 0), default=None)
        return replace(self, low=low, high=high)

    def lacking(self, lack: str | None) -> Verdict:
        return replace(self, status=INSUFFICIENT, reason=lack) if lack else self


class Bound(NamedTuple):
    name: str
    at: float
    side: int
    """1 if the figure must stay below it, and -1 if above."""
    relative: bool
    """Whether it follows the reference, and so shares the reference's error."""

    def passed_by(self, value: float) -> float:
        """How far the value is on the wrong side; negative on the right one."""
        return self.side * (value - self.at)

    @property
    def crossed(self) -> str:
        return f"{'above' if self.side > 0 else 'below'} {self.name}"


def bounds_of(check: Check, reference: float | None) -> list[Bound]:
    bounds = []
    for name, side, limit in (("min", -1, check.min), ("max", 1, check.max)):
        if limit is not None:
            bounds.append(Bound(name, limit, side, False))
    for name, side, change in (("max_drop", -1, check.max_drop), ("max_rise", 1, check.max_rise)):
        if change is not None and reference is not None:
            beyond = f"the reference by more than {name}"
            bounds.append(Bound(beyond, reference + side * change, side, True))
    return bounds


class Excess(NamedTuple):
    """How far a figure is past a bound, and how far chance moves it."""

    amount: float
    stderr: float = 0.0
    claims: float | None = None
    """How many claims of one size the standard error rests on; None if it is known."""

    def is_beyond_chance(self, z: float) -> bool:
        if self.claims is not None:
            z = student_quantile(z, max(self.claims - 1, 1))
        return self.amount > z * self.stderr


class Crossing(NamedTuple):
    """A figure that is past a bound."""

    reason: str
    excesses: Sequence[Excess]
    """One for each basis on which it can be read. A breach must hold on all."""
    pooled: int = 1
    pooled_value: float | None = None
    watched: bool = True
    """Whether it is worth a mention if it is within chance."""

    def is_beyond_chance(self, z: float) -> bool:
        return all(each.is_beyond_chance(z) for each in self.excesses)

    def told(self, verdict: Verdict, status: str) -> Verdict:
        verdict = replace(verdict, pooled=self.pooled, pooled_value=self.pooled_value)
        return replace(verdict, status=status, reason=self.reason)


class Case(NamedTuple):
    """A verdict that still awaits the allowance for chance."""

    verdict: Verdict
    crossings: Sequence[Crossing] = ()
    tests: int = 0
    """How many shares of the false-alarm rate it takes."""


def decided(cases: Sequence[Case], false_alarm_rate: float) -> list[Verdict]:
    """All the tests of one period share the rate equally."""
    z = critical_z(sum(case.tests for case in cases), false_alarm_rate, sides=1)
    return [_decided(case, z) for case in cases]


def _decided(case: Case, z: float) -> Verdict:
    for each in case.crossings:
        if each.is_beyond_chance(z):
            return each.told(case.verdict, BREACH)
    for each in case.crossings:
        if each.watched and case.verdict.status == OK:
            return each.told(case.verdict, WATCH)
    return case.verdict
