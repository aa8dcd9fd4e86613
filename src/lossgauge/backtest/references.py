"""The references that checks compare with. One that is stored outlives its files."""

from typing import Any

import pyarrow as pa

from lossgauge.backtest.periods.calendar import Span, day_of
from lossgauge.backtest.store.records import RunRecord
from lossgauge.backtest.store.schemas import MIXES
from lossgauge.backtest.store.store import Store
from lossgauge.backtest.updating import Updater, scope_of


def reference_fingerprint(updater: Updater, kind: str, name: str) -> str | None:
    """Of a reference's figures or mix; None if neither the data nor the store can give it."""
    span = updater.config.calendar.named_span(name)
    found = _kept(updater, kind, name, span)
    if found is None and updater.periods_with_data(span):
        found = updater.provide(kind, {name: span})[name]
    has_weight = found and _first(updater.store.files.table(kind, found), "weight")
    return found if has_weight else None


def _kept(updater: Updater, kind: str, name: str, span: Span) -> str | None:
    """The latest one that was stored, if the data has lost a period or the first days of it."""
    store, calendar = updater.store, updater.config.calendar
    present, first_day = updater.periods_with_data(span), updater.first_day(span)
    if present == len(span.periods) and day_of(first_day) == calendar.start(span.first):
        return None
    stored, scope = store.files.names(kind), scope_of(updater.config.settings, kind)
    for run in store.runs():
        fingerprint = run.mix if kind == MIXES else run.references.get(name)
        if fingerprint in stored and scope_of(run.settings, kind) == scope:
            table = store.files.table(kind, fingerprint)
            if _first(table, "period") == name:
                covered = _first(table, "periods") or _periods_then(store, run, span)
                began = _first(table, "first_day") or first_day
                return fingerprint if covered > present or began < first_day else None
    return None


def _periods_then(store: Store, run: RunRecord, span: Span) -> int:
    """How many had data for a run of format 1, whose references do not say."""
    return max(len(store.periods_seen(run).intersection(span.periods)), 1)


def _first(table: pa.Table, column: str) -> Any:
    return table[column][0].as_py() if len(table) else None
