"""Calendar periods as consecutive integers, and their labels. Days count from 1970-01-01."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

Every = Literal["day", "week", "month", "quarter", "year"]

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MONDAY_TO_EPOCH = 3
_LABEL = re.compile(
    r"(?P<year>\d{4})(-?Q(?P<quarter>[1-4])|-?W(?P<week>\d\d)|(-|(?=\d\d))(?P<month>\d\d?))?", re.I
)


class Span(NamedTuple):
    """Periods that are scored together, from the first through the last."""

    first: int
    last: int

    @property
    def periods(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True)
class Calendar:
    every: Every
    timezone: str | None = None

    def period(self, day: int) -> int:
        if self.every in _MONTHS:
            moment = date_of(day)
            return (moment.year * 12 + moment.month - 1) // _MONTHS[self.every]
        return (day + _MONDAY_TO_EPOCH) // 7 if self.every == "week" else day

    def start(self, period: int) -> int:
        if self.every in _MONTHS:
            year, month = divmod(period * _MONTHS[self.every], 12)
            return day_of(date(year, month + 1, 1))
        return period * 7 - _MONDAY_TO_EPOCH if self.every == "week" else period

    def label(self, period: int) -> str:
        """Labels sort as their periods do."""
        start = date_of(self.start(period))
        year, week, _ = start.isocalendar()
        return {
            "day": start.isoformat(),
            "week": f"{year:04}-W{week:02}",
            "month": start.isoformat()[:7],
            "quarter": f"{start.year:04}-Q{start.month // 3 + 1}",
            "year": f"{start.year:04}",
        }[self.every]

    def span(self, text: str) -> Span | None:
        """The periods that a label, or an ISO date or time, touches."""
        return _span(self, text)

    def named(self, label: str) -> int:
        span = self.span(label)
        assert span
        return span.first

    def ranges(self, labels: Iterable[str]) -> list[str]:
        """The labels, with each unbroken run of them as `first to last`."""
        runs: list[list[str]] = []
        for label in labels:
            if runs and self.named(label) == self.named(runs[-1][-1]) + 1:
                runs[-1][1:] = [label]
            else:
                runs.append([label])
        return [" to ".join(run) for run in runs]


def day_of(moment: date) -> int:
    return moment.toordinal() - _EPOCH


def date_of(day: int) -> date:
    return date.fromordinal(day + _EPOCH)


@lru_cache(maxsize=1 << 16)
def _span(calendar: Calendar, text: str) -> Span | None:
    try:
        first, last = _days(text.strip(), calendar.timezone)
    except (ValueError, OverflowError):
        return None
    return Span(calendar.period(day_of(first)), calendar.period(day_of(last)))


def _days(text: str, timezone: str | None) -> tuple[date, date]:
    if not (label := _LABEL.fullmatch(text)):
        moment = datetime.fromisoformat(text)
        if moment.tzinfo and timezone:
            moment = moment.astimezone(ZoneInfo(timezone))
        return moment, moment
    year = int(label["year"])
    if week := label["week"]:
        return date.fromisocalendar(year, int(week), 1), date.fromisocalendar(year, int(week), 7)
    first, last = 1, 12
    if quarter := label["quarter"]:
        first, last = 3 * int(quarter) - 2, 3 * int(quarter)
    elif label["month"]:
        first = last = int(label["month"])
    end = date(year, 12, 31) if last == 12 else date_of(day_of(date(year, last + 1, 1)) - 1)
    return date(year, first, 1), end
