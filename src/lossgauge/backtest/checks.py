"""Whether a period's figures are past their bounds by more than chance explains."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

from lossgauge.backtest.config import Check, Rules
from lossgauge.backtest.store import Row
from lossgauge.definitions import catalogue
from lossgauge.errors import counted

OK, BREACH, INSUFFICIENT = "ok", "breach", "insufficient data"

_CELL = ("segment", "level", "model", "metric")


@dataclass(frozen=True)
class Verdict:
    """One check of one model, in one period and segment level."""

    check: int
    """Its position in the configuration, from 1."""
    period: str
    segment: str | None
    level: str | None
    model: str
    metric: str
    value: float | None
    stderr: float | None
    claims: int
    low: float | None
    high: float | None
    reference: float | None
    status: str
    reason: str | None


@dataclass(frozen=True)
class _Bound:
    name: str
    at: float
    side: int
    """1 if the figure must stay below it, and -1 if above."""
    claims: float
    """How many claims of one size the evidence is worth."""
    reference_stderr: float = 0.0


def judge(
    rules: Rules, period: str, rows: Sequence[Row], references: Mapping[str, Sequence[Row]]
) -> list[Verdict]:
    """`rows` start with the whole portfolio's. All bounds share the false-alarm rate equally."""
    cells = [
        (check, *cell)
        for number, check in enumerate(rules.checks, 1)
        for cell in _cells(rules, number, period, rows, references.get(check.reference_name, ()))
    ]
    tests = sum(len(bounds) for check, _, bounds in cells if check.allow_for_chance)
    z = -NormalDist().inv_cdf(rules.false_alarm_rate / max(tests, 1))
    verdicts = []
    for check, verdict, bounds in cells:
        for bound in bounds:
            assert verdict.value is not None
            margin = _margin(verdict, bound, z) if check.allow_for_chance else 0.0
            if bound.side * (verdict.value - bound.at) > margin:
                reason = f"{'above' if bound.side > 0 else 'below'} {bound.name}"
                verdict = replace(verdict, status=BREACH, reason=reason)
        verdicts.append(verdict)
    return verdicts


def _cells(
    rules: Rules, number: int, period: str, rows: Sequence[Row], references: Iterable[Row]
) -> Iterator[tuple[Verdict, list[_Bound]]]:
    """Each cell that a check covers, as not yet breached, with the bounds that can be tested."""
    check = rules.checks[number - 1]
    least = rules.min_claims if check.min_claims is None else check.min_claims
    compared = bool(check.reference) and period > check.reference[-1]
    if not compared and check.min is None and check.max is None:
        return
    by_cell = {tuple(row[name] for name in _CELL): row for row in references}
    for row in filter(lambda row: _covers(check, row), rows):
        cell = tuple(row[name] for name in _CELL)
        reference = by_cell.get(cell) if compared else None
        lack = own_lack = _lack(row, check, least)
        if compared and (lacking := _lack(reference, check, least)):
            reference, lack = None, lack or f"reference: {lacking}"
        bounds = list(_bounds(check, _effective_claims(row, rows[0]), reference))
        verdict = Verdict(
            number,
            period,
            **{name: row[name] for name in (*_CELL, "value", "stderr", "claims")},
            low=max((each.at for each in bounds if each.side < 0), default=None),
            high=min((each.at for each in bounds if each.side > 0), default=None),
            reference=reference["value"] if reference else None,
            status=INSUFFICIENT if lack else OK,
            reason=lack,
        )
        yield verdict, [] if own_lack else bounds


def _covers(check: Check, row: Row) -> bool:
    return (
        row["metric"] == check.metric
        and (check.models is None or row["model"] in check.models)
        and (check.segments is None or row["segment"] in (None, *check.segments))
    )


def _lack(row: Row | None, check: Check, least_claims: int) -> str | None:
    if row is None:
        return "no data"
    if row["claims"] < least_claims:
        return f"{counted(row['claims'], 'claim')}, fewer than {least_claims:,}"
    if row["value"] is None:
        return str(row["note"] or "undefined")
    if check.allow_for_chance and (row["stderr"] is None or row["claims"] < 2):
        return "too few claims for a standard error"
    return None


def _effective_claims(cell: Row, whole: Row) -> float:
    """A cell that has not yet seen a large claim overrates itself, but the portfolio may have."""
    share = whole["effective_claims"] / max(whole["claims"], 1)
    return float(min(cell["effective_claims"], share * cell["claims"]))


def _bounds(check: Check, claims: float, reference: Row | None) -> Iterator[_Bound]:
    for name, side, limit in (("min", -1, check.min), ("max", 1, check.max)):
        if limit is not None:
            yield _Bound(name, limit, side, claims)
    for name, side, change in (("max_drop", -1, check.max_drop), ("max_rise", 1, check.max_rise)):
        if change is not None and reference:
            at = reference["value"] + side * change
            fewest = min(claims, reference["effective_claims"])
            beyond = f"the reference by more than {name}"
            yield _Bound(beyond, at, side, fewest, reference["stderr"] or 0.0)


def _margin(verdict: Verdict, bound: _Bound, z: float) -> float:
    """How far past its bound chance may carry a figure."""
    assert verdict.value is not None
    assert verdict.stderr is not None
    stderr, theirs = verdict.stderr, bound.reference_stderr
    # A cell that chance left short of claims has a low figure and also a small standard error.
    # So where the error grows with the figure, it is taken at the bound.
    grows = catalogue.describe(verdict.metric).better != "higher"
    if grows and 0 < verdict.value < bound.at:
        stderr *= bound.at / verdict.value
    elif grows and 0 < bound.at < verdict.value:
        theirs *= verdict.value / bound.at
    return _student(z, max(bound.claims - 1, 1)) * math.hypot(stderr, theirs)


def _student(z: float, freedom: float) -> float:
    """Student's quantile for the normal one, by Wallace's approximation."""
    widened = z * (8 * freedom + 3) / (8 * freedom + 1)
    return math.sqrt(freedom * math.expm1(widened**2 / freedom))
