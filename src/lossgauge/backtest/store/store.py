"""The runs of a store, and which of their records stand. A run's own file commits it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any
from uuid import uuid4

from lossgauge.backtest.periods.calendar import Calendar, day_of
from lossgauge.backtest.periods.inventory import FileState, Holding
from lossgauge.backtest.store.files import StoreFiles, digest
from lossgauge.backtest.store.records import IMMATURE, PeriodRecord, RunRecord, records_of, rows_of
from lossgauge.backtest.store.schemas import FORMAT_VERSION, INPUTS, POSTED, RUNS


class Store:
    def __init__(self, place: str, options: Mapping[str, Any]) -> None:
        self.files = StoreFiles(place, options)
        self.shown = self.files.shown
        # Listed first: a run that was committed had already written the format's file.
        self.run_names = sorted(self.files.names(RUNS))
        self._format = self.files.format_version()

    def mark(self) -> None:
        """Record the format, which also shows early that the store can be written."""
        if self._format != FORMAT_VERSION:
            self.files.write_format()

    def next_run_name(self, as_of: date, today: date) -> str:
        """Names rise in the order in which runs start, even if a clock is set back."""
        number = int(self.run_names[-1].partition("_")[0]) + 1 if self.run_names else 1
        started = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
        return f"{number:08}_{started}_{uuid4().hex[:6]}_{min(as_of, today)}"

    def commit(self, records: Sequence[PeriodRecord]) -> None:
        self.files.put(RUNS, {records[0].run.name: rows_of(records)})

    def mark_posted(self, run: RunRecord) -> None:
        self.files.put(POSTED, {run.name: [{"run": run.name}]})

    def unposted(self, records: Sequence[PeriodRecord]) -> set[str]:
        """The periods whose new breach reached no webhook."""
        news = [each for each in records if each.newly_breached]
        posted = self.files.names(POSTED) if news else set()
        return {each.period for each in news if each.run.name not in posted}

    def current(self) -> list[PeriodRecord]:
        """Oldest period first. A run replaces the periods that were due by its `as_of`.

        So an earlier run counts only if it reached further, and only with the latest settings.
        """
        found: dict[str, PeriodRecord] = {}
        settings, reached = None, date.min
        for name in reversed(self.run_names):
            reach = _reach(name)
            if reach <= reached:
                continue
            records = self._records(name)
            settings = settings or records[0].run.settings
            if records[0].run.settings == settings:
                found = {period: each for period, each in found.items() if each.stage != IMMATURE}
                for each in records:
                    if each.due > reached or each.stage == IMMATURE:
                        found.setdefault(each.period, each)
            reached = reach
        return [found[period] for period in sorted(found)]

    def last_run_through(self, period: int, calendar: Calendar) -> list[PeriodRecord]:
        """The records of the last run that was made as of that period or before; none if none."""
        end = calendar.start(period + 1)
        names = [name for name in reversed(self.run_names) if day_of(_reach(name)) < end]
        return self._records(max(names, key=_reach)) if names else []

    def every_record(self) -> Iterator[PeriodRecord]:
        """Oldest run first."""
        for table in self.files.tables(RUNS, self.run_names).values():
            yield from records_of(table)

    def runs(self) -> Iterator[RunRecord]:
        """Newest first. Each is read when it is reached."""
        return (self._records(name)[0].run for name in reversed(self.run_names))

    def put_inputs(self, holdings: Mapping[FileState, Holding], calendar: Calendar) -> str:
        periods = set().union(*(held.periods for held in holdings.values()))
        labels = {period: calendar.label(period) for period in periods}
        rows = [
            {
                "file": file,
                "size": size,
                "version": version,
                "periods": " ".join(labels[period] for period in sorted(held.periods)),
                "undated_rows": held.undated,
                "undated_example": held.example,
                "first_day": held.first_day,
            }
            for (file, size, version), held in holdings.items()
        ]
        name = digest(rows)
        if name not in self.files.names(INPUTS):
            self.files.put(INPUTS, {name: rows})
        return name

    def inputs(self, run: RunRecord) -> dict[FileState, Holding]:
        if run.inputs not in self.files.names(INPUTS):
            return {}
        return {
            (row["file"], row["size"], row["version"]): Holding(
                set(map(run.settings.calendar.named, row["periods"].split())),
                row["undated_rows"],
                row["undated_example"],
                row["first_day"],
            )
            for row in self.files.table(INPUTS, run.inputs).to_pylist()
        }

    def periods_seen(self, run: RunRecord) -> set[int]:
        return set().union(*(held.periods for held in self.inputs(run).values()))

    def _records(self, name: str) -> list[PeriodRecord]:
        return records_of(self.files.table(RUNS, name))


def _reach(run_name: str) -> date:
    """The run's `as_of`, or the day it was made if that is earlier."""
    return date.fromisoformat(run_name.rpartition("_")[2])
