"""Which periods each file holds. A version of a file is looked into once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa

from lossgauge.backtest.config import Config
from lossgauge.backtest.periods.calendar import Calendar, Span, date_of
from lossgauge.backtest.periods.joined_keys import with_joined_key
from lossgauge.backtest.periods.keys import Spans, days_of
from lossgauge.errors import DataError
from lossgauge.io.filesystem import in_parallel
from lossgauge.sources import open_fragments
from lossgauge.sources.base import Columns
from lossgauge.sources.fragments import Fragment, FragmentedSource, RowGroup
from lossgauge.sources.selection import Bounds
from lossgauge.sources.values.columns import is_date_or_timestamp, labels
from lossgauge.sources.values.days import NO_DAY
from lossgauge.wording import counted

FileState = tuple[str, int, str]
"""A file's name, size and version."""


@dataclass
class Holding:
    """What one file holds, of the rows that pass `where`."""

    periods: set[int] = field(default_factory=set)
    undated: int = 0
    example: str | None = None
    """An undated value; None if it is null."""
    first_day: date | None = None


def state_of(file: Fragment) -> FileState:
    return file.name, file.size, file.version


class DataFiles:
    """The data files as they are now."""

    def __init__(self, config: Config, left_out: str) -> None:
        """Files in `left_out` are no data, so that the store may lie in the data's folder."""
        self._column, self._calendar = config.periods.column, config.calendar
        source = open_fragments(config.data, config.where, config.storage_options, left_out)
        self.source = source.subset(with_joined_key(source.fragments, self._column))
        self.holdings: dict[Fragment, Holding] = {}
        """In input order, once `take_stock` has found them."""
        self.periods: set[int] = set()
        """Those with data. Of an unopened file, the first that its key names."""

    def within(self, spans: Iterable[Span]) -> FragmentedSource:
        """The rows of these periods alone. No file without any is opened."""
        wanted = {period for span in spans for period in span.periods}
        files = {file: held for file, held in self.holdings.items() if held.periods & wanted}
        if all(held.periods <= wanted and not held.undated for held in files.values()):
            return self.source.subset(files)
        periods = tuple(Span(period, period) for period in sorted(wanted))
        return self.source.subset(files, [Spans(self._column, self._calendar, periods)])

    def take_stock(self, known: Mapping[FileState, Holding], newest: int) -> None:
        """A new file under the key of a period after `newest` stays unopened."""
        new = []
        for file in self.source.fragments:
            if state_of(file) not in known:
                span = self._calendar.span(file.keys.get(self._column) or "")
                if span and span.first > newest:
                    self.periods.add(span.first)
                else:
                    new.append(file)
        found = dict(zip(map(state_of, new), in_parallel(self._look_into, new), strict=True))
        found |= known
        files = self.source.fragments
        self.holdings = {file: found[state_of(file)] for file in files if state_of(file) in found}
        self.periods.update(*(held.periods for held in self.holdings.values()))

    def refuse_undated(self) -> None:
        undated = [(file, held) for file, held in self.holdings.items() if held.undated]
        if not undated:
            return
        file, first = undated[0]
        rows = counted(sum(held.undated for _, held in undated), "row")
        example = "null" if first.example is None else repr(first.example)
        remedy = 'To join hive keys, write column = "{year}-{month}".'
        if self.source.describe()["kind"] == "CSV":
            remedy = 'For other dates, set date_format = "%d/%m/%Y" or the like in [evaluate.csv].'
        raise DataError(
            f"{self._column} names no single {self._calendar.every} in {rows}."
            f" The first is in {self.source.show(file)}: {example}."
            " It takes dates, timestamps, and text such as 2025-03-31, 2025-03 or 2025-Q1, but not"
            f" 01/03/2025, which may be January or March. {remedy}\n"
            'Correct the data, or leave such rows out with on_invalid = "drop",'
            " which counts them in the summary and the store."
        )

    def _look_into(self, file: Fragment) -> Holding:
        finder = _PeriodFinder(self._column, self._calendar)
        for group in self.source.row_groups(file, self._column):
            finder.look_into(group)
        return finder.holding


class _PeriodFinder:
    """Gathers one file's `Holding`, and reads only what statistics do not tell."""

    def __init__(self, column: str, calendar: Calendar) -> None:
        self._column, self._calendar = column, calendar
        self._days: set[int] = set()
        self.holding = Holding()

    def look_into(self, group: RowGroup) -> None:
        bounds, possible = group.bounds, None
        if bounds and not len(bounds.extremes) and bounds.nulls:
            self._add(pa.nulls(1), group.rows)
            return
        if bounds and (possible := self._possible_periods(bounds)):
            self._add(bounds.extremes)
        batches = group.part.batches(Columns(keys=(self._column,)))
        while not (possible and self.holding.periods.issuperset(possible)):
            if (batch := next(batches, None)) is None:
                return
            for chunk in batch.keys[self._column]:
                self._add(chunk)

    def _possible_periods(self, bounds: Bounds) -> range | None:
        """None if a row may be undated, or if the values do not sort as their dates do."""
        extremes = bounds.extremes
        # Statistics ignore NaN.
        if bounds.nulls or not len(extremes) or pa.types.is_floating(extremes.type):
            return None
        low, high = days_of(extremes, self._calendar).tolist()
        in_order = is_date_or_timestamp(extremes.type) or extremes[0].equals(extremes[1])
        if low == NO_DAY or not in_order:
            return None
        return range(self._calendar.period(low), self._calendar.period(high) + 1)

    def _add(self, values: pa.Array, rows_each: int = 1) -> None:
        days = days_of(values, self._calendar)
        if days.min() == NO_DAY:
            undated = days == NO_DAY
            if not self.holding.undated:
                [example] = labels(values.slice(int(undated.argmax()), 1))
                self.holding.example = example and example[:80]
            self.holding.undated += int(undated.sum()) * rows_each
            days = days[~undated]
        if len(days):
            low = days.min()
            new = set((np.flatnonzero(np.bincount(days - low)) + low).tolist()) - self._days
            self._days |= new
            self.holding.first_day = date_of(min(self._days))
            self.holding.periods.update(map(self._calendar.period, new))
