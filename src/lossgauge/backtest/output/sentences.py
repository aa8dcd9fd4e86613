"""A summary in words. The terminal, the page and the webhook all say these."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from lossgauge.backtest.checks.standings import GAP, status_of
from lossgauge.backtest.checks.verdicts import BREACH, INSUFFICIENT, OK, WATCH, Verdict
from lossgauge.backtest.checks.volume import EXCLUDED
from lossgauge.backtest.config.tables import PSI
from lossgauge.backtest.periods.calendar import day_of
from lossgauge.backtest.store.records import EARLY, RunRecord
from lossgauge.backtest.store.schemas import Row
from lossgauge.definitions import catalogue
from lossgauge.wording import counted, figure, level_name, listed, percent

if TYPE_CHECKING:
    from lossgauge.backtest.summary import Summary

_MOST_OF_A_KIND = 5
_OUTCOMES = {
    BREACH: "breached",
    WATCH: "to watch",
    OK: "passed",
    INSUFFICIENT: "with insufficient data",
}
_LABELS = {PSI: "PSI", "rows": "Rows", "weight": "Weight", EXCLUDED: "Share dropped"}


def metric_label(metric: str) -> str:
    return _LABELS.get(metric) or catalogue.describe(metric).label


def cell_name(run: RunRecord, segment: str | None, level: str | None) -> str:
    return "Whole portfolio" if segment is None else f"{run.label(segment)} = {level_name(level)}"


def pool_text(verdict: Verdict) -> str:
    return f"{figure(verdict.pooled_value, 4)} over the last {verdict.pooled} periods"


def headlines(summary: Summary) -> list[str]:
    lines, newest = [], summary.newest
    verdicts = list(dict.fromkeys([*summary.verdicts, *summary.breaches]))
    if summary.run.alarms and not summary.breaches:
        lines.append(f"BREACH: {summary.run.alarms[0]}")
    elif verdicts:
        status, counts = status_of(verdicts), Counter(each.status for each in verdicts)
        periods = _ranges(summary, {each.period for each in verdicts if each.status == status})
        tally = [f"{counts[each]:,} {words}" for each, words in _OUTCOMES.items() if counts[each]]
        lines.append(f"{status.upper()} in {periods}. Checks: {listed(tally)}.")
    elif summary.checked:
        lines.append(f"NOT CHECKED in {summary.checked.period}. No check applies to it.")
    elif newest.record.stage == EARLY:
        lines.append(f"NOT CHECKED: the data fills no mature window by {newest.period}.")
    if newest.is_gap:
        gap = f"GAP: {newest.period}, the newest mature period, has nothing to score."
        lines.insert(len(lines) if summary.status == BREACH else 0, gap)
    return lines


def reasons(summary: Summary) -> list[str]:
    run = summary.run
    watched = [each for each in summary.verdicts if each.status == WATCH]
    groups = [
        list(run.alarms if summary.breaches else run.alarms[1:]),
        [_crossing(run, each) for each in _whole_first(summary.breaches or watched)],
        [_move(run, row) for row in _newest_of_each_column(summary.moved)],
        [_spot(run, row) for row in summary.spots],
    ]
    lines = []
    for sentences in groups:
        lines += sentences[:_MOST_OF_A_KIND]
        if (more := len(sentences) - _MOST_OF_A_KIND) > 0:
            lines.append(f"And {more:,} more.")
    return lines


def remarks(summary: Summary) -> Iterator[str]:
    periods, alarming = summary.periods, {each.period for each in summary.breaches}
    lists = {name.capitalize(): labels for name, labels in summary.changes.items()} | {
        "Gaps": [each.period for each in periods if each.status == GAP],
        "Earlier breaches": {e.period for e in periods if e.status == BREACH} - alarming,
        "Provisional": [each.period for each in periods if each.record.provisional],
    }
    for name, labels in lists.items():
        if labels or name == "Computed":
            yield f"{name}: {_ranges(summary, labels) or 'nothing new'}."
    calendar = summary.run.settings.calendar
    finished = calendar.label(calendar.period(day_of(summary.run.as_of)) - 1)
    if (summary.run.mix or lists["Provisional"]) and periods[-1].period < finished:
        yield f"There is no data yet after {periods[-1].period}."
    if summary.run.table_version is not None:
        yield f"Read version {summary.run.table_version} of the table."
    if summary.run.undated_rows:
        yield f"Left out for want of a date: {counted(summary.run.undated_rows, 'row')}."
    if dropped := _ranges(summary, [each.period for each in periods if each.excluded]):
        yield f"Rows that are invalid or no observation were left out of {dropped}."
    if summary.webhook:
        yield f"Webhook: {summary.webhook}."


def _ranges(summary: Summary, labels: Collection[str]) -> str:
    return listed(summary.run.settings.calendar.ranges(sorted(labels)))


def _newest_of_each_column(moved: Sequence[Row]) -> list[Row]:
    newest: dict[str, Row] = {}
    for row in moved:
        newest.setdefault(row["column"], row)
    return list(newest.values())


def _whole_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda each: each.segment is not None)


def _crossing(run: RunRecord, verdict: Verdict) -> str:
    if verdict.metric == EXCLUDED:
        return (
            f"{verdict.period}: invalid rows that were dropped hold {percent(verdict.value)} of its"
            f" rows or weight, above max_excluded ({percent(verdict.high)})."
        )
    subject = metric_label(verdict.metric)
    if verdict.provisional:
        subject = f"provisional {subject}"
    if owner := verdict.column or verdict.model:
        subject += f" of {run.label(owner)}"
    if verdict.segment is not None:
        subject += f" in {cell_name(run, verdict.segment, verdict.level)}"
    bound = verdict.high if verdict.is_above else verdict.low
    found = f"{verdict.reason} ({figure(bound, 4)})"
    if verdict.pooled > 1:
        found = f"and {pool_text(verdict)}, {found}"
    if verdict.status == WATCH:
        found += ", but within chance"
    value = (
        "infinite, as nothing was expected" if verdict.value is None else figure(verdict.value, 4)
    )
    return f"{verdict.period}: {subject} is {value}, {found}."


def _move(run: RunRecord, row: Row) -> str:
    return (
        f"{row['period']}: {run.label(row['column'])} has moved, with a PSI of"
        f" {figure(row['psi'], 3)}. The share of {level_name(row['level'])} went from"
        f" {percent(row['reference_share'])} to {percent(row['share'])}."
    )


def _spot(run: RunRecord, row: Row) -> str:
    found = f"{row['period']}: {run.label(row['model'])} has a weak spot where {row['where']}"
    if not row["expected"]:
        return f"{found}: it expects nothing there."
    overall = (row["actual"] - row["excess"]) / row["expected"]
    there = figure(row["actual_to_expected"], 3)
    return f"{found}: its A/E is {there} there, and {figure(overall, 3)} overall."
