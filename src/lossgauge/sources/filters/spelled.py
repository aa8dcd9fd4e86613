"""Comparing text, such as a hive key, as the numbers, dates, booleans or bands that it spells."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from lossgauge.sources.values.dates import (
    TimeSpan,
    is_pair_of_years,
    is_unclear_date,
    time_of_day,
    time_span,
)
from lossgauge.sources.values.text import interval_ends, number, truth

_POINTS: tuple[Callable[[str], Any], ...] = (number, truth, time_of_day, interval_ends)


def spells_something(text: str) -> bool:
    return any(read(text) is not None for read in _POINTS) or time_span(text) is not None


def order_of(text: str, bound: str) -> int | None:
    """-1, 0 or 1 as `text` is below, equal to or above `bound`; None if they do not compare."""
    for read in _POINTS:
        pair: tuple[Any, Any] = read(text), read(bound)
        if None not in pair:
            return int(pair[0] > pair[1]) - int(pair[0] < pair[1])
    span, bounding = time_span(text), time_span(bound)
    return _order_in_time(span, bounding) if span and bounding else None


def cannot_order_by_letters(text: str, bound: str) -> bool:
    """Whether a `bound` that spells nothing was probably meant as a date."""
    is_date = time_span(text) is not None and not (len(text) == 4 and text.isdigit())
    return is_unclear_date(bound) or (is_date and not is_pair_of_years(bound))


class SpelledSet:
    """Holds each text for which `order_of` is 0 with any of its values, without trying each."""

    def __init__(self, values: Sequence[str]) -> None:
        points = {read: set(map(read, values)) - {None} for read in _POINTS}
        self._points = {read: found for read, found in points.items() if found}
        self._spans = _spans(values)
        self._spans_of_words = _spans(value for value in values if number(value) is None)

    def __contains__(self, text: str) -> bool:
        if any(read(text) in found for read, found in self._points.items()):
            return True
        bounds = self._spans if number(text) is None else self._spans_of_words
        span = time_span(text) if bounds else None
        return span is not None and any(_order_in_time(span, bound) == 0 for bound in bounds)


def _spans(texts: Iterable[str]) -> list[TimeSpan]:
    return [span for text in texts if (span := time_span(text))]


def _order_in_time(value: TimeSpan, bound: TimeSpan) -> int | None:
    """A value stands at its first instant. A bound with no offset is on the value's clock."""
    time, (start, stop, offset) = value.start, bound.as_bound()
    if offset is not None:
        if offset and value.offset is None:
            return None
        time += offset - (value.offset or 0)
    return int(time >= stop) - int(time < start)
