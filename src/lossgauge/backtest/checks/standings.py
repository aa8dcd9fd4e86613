"""How one period stands: its totals, its verdicts and its status."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lossgauge.backtest.checks.verdicts import BREACH, INSUFFICIENT, OK, WATCH, Verdict
from lossgauge.backtest.store.records import MATURE, PeriodRecord
from lossgauge.backtest.store.schemas import Row

GAP, UNCHECKED = "gap", "not checked"


def status_of(verdicts: Collection[Verdict]) -> str:
    statuses = {each.status for each in verdicts}
    judged = {each.check for each in verdicts if each.status != INSUFFICIENT}
    if BREACH in statuses:
        return BREACH
    if any(each.check not in judged for each in verdicts):
        return INSUFFICIENT
    if WATCH in statuses:
        return WATCH
    return OK if verdicts else UNCHECKED


@dataclass(frozen=True)
class Standing:
    record: PeriodRecord
    whole: Mapping[str, float]
    """The totals of the whole portfolio; empty if it was not scored."""
    drift: Sequence[Row]
    verdicts: Sequence[Verdict]

    @property
    def period(self) -> str:
        return self.record.period

    @property
    def rows(self) -> int:
        return int(self.whole.get("rows", 0))

    @property
    def claims(self) -> int:
        return int(self.whole.get("claims", 0))

    @property
    def excluded(self) -> int:
        return int(self.whole.get("excluded", 0))

    @property
    def is_gap(self) -> bool:
        return self.record.stage == MATURE and not self.rows

    @property
    def status(self) -> str:
        return GAP if self.is_gap and not self.having(BREACH) else status_of(self.verdicts)

    def having(self, status: str) -> list[Verdict]:
        return [each for each in self.verdicts if each.status == status]

    def described(self) -> Row:
        counts = {"rows": self.rows, "claims": self.claims, "excluded_rows": self.excluded}
        return {"period": self.period, "status": self.status, **counts, "stage": self.record.stage}
