"""How one column divides rows into levels: by its values, in bands, or by the calendar."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from lossgauge.errors import UsageError
from lossgauge.sources.values.calendar import Every, period_label, period_of
from lossgauge.sources.values.text import interval_ends, label, number

if TYPE_CHECKING:
    import pyarrow as pa

MOST_BANDS = 200
_NO_PERIOD = -(1 << 20)  # before any period, and near enough to share a table with them


@dataclass(frozen=True)
class Key:
    """A column whose distinct values are the levels. Values with the same label are one level."""

    column: str

    def described(self) -> str:
        """The text that `by` reads as this key."""
        return self.column

    def coarsen(self, values: pa.Array) -> pa.Array:
        """A key that groups values turns each into its group's number."""
        return values

    def label(self, value: Any) -> str | None:
        """The level of a coarsened value that is a whole number."""
        return label(value)

    def labels_of(self, coarsened: pa.Array) -> list[str | None]:
        import pyarrow as pa

        from lossgauge.sources.values.columns import labels

        if not pa.types.is_integer(coarsened.type):
            return labels(coarsened)
        return [None if value is None else self.label(value) for value in coarsened.to_pylist()]

    def labels(self) -> Sequence[str | None] | None:
        """Every label that a row can have, in order, if that is known without reading any."""
        return None

    def order(self, label: str) -> Any:
        """Numbers and intervals by size, then other text with `2` before `10`."""
        if (size := number(label)) is not None:
            return 0, size, [], label
        if ends := interval_ends(label):
            return 0, ends[0], [], label
        pieces = re.split(r"(\d+)", label)
        pieces[1::2] = [digits.zfill(40) for digits in pieces[1::2]]
        return 1, 0, pieces, label


@dataclass(frozen=True)
class Bands(Key):
    """A numeric column cut at rising edges, for `by` and `factors`.

    `Bands("age", [25, 60])` has the levels `<25`, `[25, 60)` and `>=60`. `Bands("power", count=10)`
    has ten bands of near-equal weight, with round edges. As text, for a flag or a configuration
    file, these are `"age:25,60"` and `"power:count=10"`.
    """

    edges: Sequence[float] = ()
    count: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        try:
            edges = tuple(float(edge) for edge in self.edges)
        except (TypeError, ValueError):
            edges = ()
        rising = all(low < high for low, high in pairwise((-math.inf, *edges, math.inf)))
        if self.count is not None:
            if edges or not isinstance(self.count, Integral) or not 2 <= self.count <= MOST_BANDS:
                raise UsageError(
                    f"The bands of {self.column!r} take either edges or a count from 2 to"
                    f" {MOST_BANDS}, not count={self.count!r}."
                )
        elif not edges or not rising or isinstance(self.edges, str):
            raise UsageError(
                f"The band edges of {self.column!r} must be finite numbers in rising order,"
                f" not {self.edges!r}. For dates, name a period, as in '{self.column}:month'."
            )
        object.__setattr__(self, "edges", edges)

    def described(self) -> str:
        if self.count:
            return f"{self.column}:count={self.count}"
        return f"{self.column}:{','.join(str(label(edge)) for edge in self.edges)}"

    def coarsen(self, values: pa.Array) -> pa.Array:
        from lossgauge.kernels.bands import bands_of
        from lossgauge.sources import arrow
        from lossgauge.sources.values.columns import numbers

        edges = arrow.rounded_like(self.edges, values.type)
        return arrow.from_numpy(bands_of(numbers(values, self.column), edges))

    def label(self, value: Any) -> str | None:
        if value > len(self.edges):
            return None
        sides = [label(edge) for edge in self.edges[max(value - 1, 0) : value + 1]]
        if len(sides) == 2:
            return f"[{sides[0]}, {sides[1]})"
        return f">={sides[0]}" if value else f"<{sides[0]}"

    def labels(self) -> list[str | None] | None:
        return None if self.count else [self.label(band) for band in range(len(self.edges) + 2)]

    def order(self, label: str) -> Any:
        return -math.inf if label[0] == "<" else float(label.lstrip("[>=").partition(",")[0])


@dataclass(frozen=True)
class CalendarBands(Key):
    """A column of dates by day, week, month, quarter or year. As text it is `"sold:month"`."""

    every: Every

    def described(self) -> str:
        return f"{self.column}:{self.every}"

    def coarsen(self, values: pa.Array) -> pa.Array:
        from lossgauge.sources import arrow
        from lossgauge.sources.values.days import NO_DAY, checked_days

        days = checked_days(values, self.column, self.every)
        periods = np.where(days == NO_DAY, _NO_PERIOD, period_of(days, self.every))
        return arrow.from_numpy(periods)

    def label(self, value: Any) -> str | None:
        return None if value == _NO_PERIOD else period_label(value, self.every)
