"""What a run's own file says of the run, and of each period."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any

import pyarrow as pa

from lossgauge.backtest.config.settings import Settings
from lossgauge.backtest.config.tables import Rules
from lossgauge.backtest.periods.calendar import Span
from lossgauge.backtest.store.files import StoreFiles
from lossgauge.backtest.store.schemas import FIGURES, PROVISIONAL, Row

MATURE, IMMATURE, EARLY = "mature", "immature", "early"
"""The stages of a period. An early one is old enough, but precedes the first whole window."""


@dataclass(frozen=True)
class RunRecord:
    name: str
    as_of: date
    version: str
    results_version: int
    settings: Settings
    rules: Rules
    references: Mapping[str, str]
    """The fingerprint of each pooled reference that is mature and has figures."""
    inputs: str
    undated_rows: int
    mix: str | None = None
    """The fingerprint of the bands and shares that PSI compares with."""
    table_version: int | None = None
    wording: Mapping[str, Any] = field(default_factory=dict)
    alarms: Sequence[str] = ()
    """A sentence for each alarm that belongs to no one period."""

    def label(self, name: str) -> str:
        """What the reader calls a model or column."""
        return str(self.wording.get("labels", {}).get(name, name))


@dataclass(frozen=True)
class PeriodRecord:
    """A period as one run found it. Each fingerprint is None where there is no such file."""

    run: RunRecord
    period: str
    due: date
    """A later run replaces it if that run's `as_of` is no earlier than this."""
    stage: str = MATURE
    fingerprint: str | None = None
    provisional: str | None = None
    drift: str | None = None
    weak_spots: str | None = None
    known_share: float | None = None
    """Of an immature period's final losses, after the whole periods that have passed."""
    known_share_now: float | None = None
    """The same with the days since, which a feed that is updated daily already holds."""
    newly_breached: bool = False

    @property
    def is_scored(self) -> bool:
        return bool(self.fingerprint or self.provisional)

    def scored_table(self, files: StoreFiles) -> pa.Table | None:
        """The period's final figures, or else its provisional ones."""
        if self.fingerprint:
            return files.table(FIGURES, self.fingerprint)
        return files.table(PROVISIONAL, self.provisional) if self.provisional else None

    @property
    def span(self) -> Span:
        """The periods of its figures. Provisional ones are of the period alone."""
        last = self.run.settings.calendar.named(self.period)
        return Span(last if self.provisional else last - self.run.settings.window + 1, last)


_OF_A_PERIOD = [each.name for each in fields(PeriodRecord) if each.name != "run"]


def rows_of(records: Sequence[PeriodRecord]) -> list[Row]:
    run = records[0].run
    shared = {
        "run": run.name,
        "as_of": run.as_of,
        "version": run.version,
        "results_version": run.results_version,
        "settings": run.settings.text,
        "rules": run.rules.model_dump_json(exclude_none=True),
        "reference_fingerprints": json.dumps(run.references),
        "inputs": run.inputs,
        "undated_rows": run.undated_rows,
        "mix_fingerprint": run.mix,
        "table_version": run.table_version,
        "wording": json.dumps(run.wording),
        "alarms": json.dumps(run.alarms),
    }
    return [{name: getattr(each, name) for name in _OF_A_PERIOD} | shared for each in records]


def records_of(table: pa.Table) -> list[PeriodRecord]:
    """Columns that the file's format did not have are null, and take their defaults."""
    [first] = table.slice(0, 1).to_pylist()
    run = RunRecord(
        first["run"],
        first["as_of"],
        first["version"],
        first["results_version"] or 1,
        Settings.of(**json.loads(first["settings"])),
        Rules.model_validate_json(first["rules"]),
        json.loads(first["reference_fingerprints"]),
        first["inputs"],
        first["undated_rows"],
        first["mix_fingerprint"],
        first["table_version"],
        json.loads(first["wording"] or "{}"),
        json.loads(first["alarms"] or "[]"),
    )
    return [
        PeriodRecord(run, **{name: value for name, value in row.items() if value is not None})
        for row in table.select(_OF_A_PERIOD).to_pylist()
    ]
