"""What a run changed in the history, and which of its breaches are news."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lossgauge.backtest.checks.judging import standings
from lossgauge.backtest.checks.standings import Standing
from lossgauge.backtest.checks.verdicts import BREACH
from lossgauge.backtest.checks.volume import EXCLUDED
from lossgauge.backtest.store.files import StoreFiles
from lossgauge.backtest.store.records import IMMATURE, PeriodRecord
from lossgauge.backtest.store.schemas import CELL, DRIFT
from lossgauge.errors import ExecutionError

_FIGURE = ("value", "stderr", "rows", "weight", "actual")


@dataclass(frozen=True)
class PeriodChanges:
    """From the records that stood before a run to its own."""

    files: StoreFiles
    before: Sequence[PeriodRecord]
    after: Sequence[Standing]
    restated: Sequence[str]
    deleted: Sequence[str]
    touched: frozenset[str]
    """The periods with anything new to judge."""

    @classmethod
    def between(
        cls, files: StoreFiles, before: Sequence[PeriodRecord], after: Sequence[Standing]
    ) -> "PeriodChanges":
        """Periods of another length have nothing in common, so they start a new history."""
        every = after[0].record.run.settings.calendar.every
        before = [each for each in before if each.run.settings.calendar.every == every]
        olds = {each.period: each for each in before}
        restated, deleted, touched = [], [], set()
        for new in (each.record for each in after):
            old = olds.get(new.period)
            if old and _figures_changed(files, old, new):
                touched.add(new.period)
                if old.fingerprint and new.fingerprint:
                    restated.append(new.period)
                elif old.fingerprint and new.stage != IMMATURE:
                    deleted.append(new.period)
            elif not old or old.known_share != new.known_share or _psi_changed(files, old, new):
                touched.add(new.period)
        return cls(files, before, after, restated, deleted, frozenset(touched))

    def newly_breached(self) -> set[str]:
        """The periods that this run added or restated, with a breach that they did not have.

        A first run fills in the past, so only rows that it could not see are news to it.
        """
        suspects = [e for e in self.after if e.period in self.touched and e.having(BREACH)]
        if not self.before:
            verdicts = (verdict for each in suspects for verdict in each.having(BREACH))
            return {each.period for each in verdicts if each.metric == EXCLUDED}
        known = {each.period: _breached(each) for each in self._old_standings(suspects)}
        return {each.period for each in suspects if _breached(each) - known.get(each.period, set())}

    def _old_standings(self, suspects: Sequence[Standing]) -> list[Standing]:
        recorded = {each.period for each in self.before}
        if recorded.isdisjoint(each.period for each in suspects):
            return []
        try:
            return standings(self.files, self.before)
        except ExecutionError:  # a damaged file was removed, and has just been computed again
            return []


def _psi_changed(files: StoreFiles, old: PeriodRecord, new: PeriodRecord) -> bool:
    if old.drift == new.drift or not old.drift or not new.drift:
        return False
    try:
        before = files.table(DRIFT, old.drift)
    except ExecutionError:
        return True
    return not before["psi"].equals(files.table(DRIFT, new.drift)["psi"])


def _figures_changed(files: StoreFiles, old: PeriodRecord, new: PeriodRecord) -> bool:
    """A metric, model or segment that only one version has is no change; a level is."""
    if (old.fingerprint, old.provisional) == (new.fingerprint, new.provisional):
        return False
    try:
        before = old.scored_table(files)
    except ExecutionError:
        return True
    after = new.scored_table(files)
    if before is None or after is None or old.stage != new.stage:
        return True
    olds, news = _by_series(before), _by_series(after)
    if not (olds and news):
        return olds != news
    return any(olds[series] != news[series] for series in olds.keys() & news.keys())


def _by_series(table: pa.Table) -> dict[tuple[str, ...], dict[str, list[float]]]:
    found: dict[tuple[str, ...], dict[str, list[float]]] = {}
    table = table.filter(table["rows"].cast(pa.bool_()))
    columns = (table[name].to_pylist() for name in (*CELL, *_FIGURE))
    for segment, level, model, metric, *figure in zip(*columns, strict=True):
        found.setdefault((segment, model, metric), {})[level] = figure
    return found


def _breached(standing: Standing) -> set[tuple[Any, ...]]:
    return {(*each.cell, each.column, each.is_above) for each in standing.having(BREACH)}
