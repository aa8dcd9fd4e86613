"""One batch of rows, and the values that are computed from its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lossgauge.arrays import Codes, Floats
from lossgauge.kernels.subsets import ALL, Subset


@dataclass(frozen=True)
class RowValue:
    """A number for each row, as a recipe. Equal recipes are computed once for each batch.

    Arithmetic makes new ones: `weight * y` is the recipe for each row's loss.
    """

    by_cell: ClassVar[bool] = False
    """Whether it serves one grouping only, and so is not kept for the next."""

    def compute(self, rows: Rows) -> Floats:
        raise NotImplementedError

    def __add__(self, other: RowValue | float) -> RowValue:
        return Operation(np.add, self, other)

    def __sub__(self, other: RowValue | float) -> RowValue:
        return Operation(np.subtract, self, other)

    def __mul__(self, other: RowValue | float) -> RowValue:
        return Operation(np.multiply, self, other)

    def __truediv__(self, other: RowValue | float) -> RowValue:
        return Operation(np.divide, self, other)


class UniqueRowValue(RowValue):
    """A recipe that holds arrays, and so equals only itself. Declare it with `eq=False`."""

    __eq__, __hash__ = object.__eq__, object.__hash__


@dataclass(frozen=True)
class Column(RowValue):
    name: str

    def compute(self, rows: Rows) -> Floats:
        return rows.column(self.name)


@dataclass(frozen=True)
class Constant(RowValue):
    value: float

    def compute(self, rows: Rows) -> Floats:
        return np.full(rows.count, self.value)


@dataclass(frozen=True)
class Operation(RowValue):
    """A NumPy function of two values. A comparison gives 0 or 1."""

    function: np.ufunc
    left: RowValue
    right: RowValue | float

    def compute(self, rows: Rows) -> Floats:
        right = rows.once(self.right) if isinstance(self.right, RowValue) else self.right
        return np.asarray(self.function(rows.once(self.left), right), np.float64)


def columns_of(value: RowValue | float) -> list[str]:
    """The stored columns that a sum of products reads."""
    if isinstance(value, Operation):
        return [*columns_of(value.left), *columns_of(value.right)]
    return [value.name] if isinstance(value, Column) else []


class Rows:
    """Index it by a `RowValue`. What it gives is shared, so it must not be written to."""

    def __init__(
        self, count: int, numbers: Mapping[str, Floats], levels: Sequence[Codes | None], y: RowValue
    ) -> None:
        self.count, self.numbers, self._y = count, numbers, y
        self.levels = levels
        """For each grouping, each row's level; None for the whole portfolio."""
        self._known: dict[RowValue, Floats] = {}
        self._loss_rows: Subset | None = None
        self._losses: Rows | None = None

    def __getitem__(self, value: RowValue) -> Floats:
        known = self._known[value] = self.once(value)
        return known

    def once(self, value: RowValue) -> Floats:
        """The same without keeping it, for a step on the way to another value."""
        known = self._known.get(value)
        return value.compute(self) if known is None else known

    def column(self, name: str) -> Floats:
        return self.numbers[name]

    def forget_cell_values(self) -> None:
        for value in [each for each in self._known if each.by_cell]:
            del self._known[value]

    def without_levels(self) -> Rows:
        return Rows(self.count, self.numbers, (), self._y)

    def take(self, chosen: Subset) -> Rows:
        """A copy of some of the rows."""
        if chosen.rows is None:
            return self
        numbers = {name: chosen.of(column) for name, column in self.numbers.items()}
        return Rows(len(chosen.rows), numbers, _taken(self.levels, chosen), self._y)

    @property
    def loss_rows(self) -> Subset:
        """The rows whose actual is not zero."""
        if self._loss_rows is None:
            self._loss_rows = Subset.non_zero(self[self._y])
        return self._loss_rows

    @property
    def losses(self) -> Rows:
        """Those rows, which most sums of losses need alone."""
        if self.loss_rows.rows is None:
            return self
        if self._losses is None:
            self._losses = _LossRows(self, len(self.loss_rows.rows))
        return self._losses


class _LossRows(Rows):
    """They take what the whole batch has computed, and compute the rest for themselves alone."""

    def __init__(self, batch: Rows, count: int) -> None:
        super().__init__(count, batch.numbers, _taken(batch.levels, batch.loss_rows), batch._y)
        # Not the batch itself, which a cycle would keep in memory until the next collection.
        self._chosen, self._batch_knows, self._loss_rows = batch.loss_rows, batch._known, ALL

    def once(self, value: RowValue) -> Floats:
        if value not in self._known and value in self._batch_knows:
            return self._chosen.of(self._batch_knows[value])
        return super().once(value)

    def column(self, name: str) -> Floats:
        return self._chosen.of(self.numbers[name])


def _taken(levels: Sequence[Codes | None], chosen: Subset) -> list[Codes | None]:
    return [None if each is None else chosen.of(each) for each in levels]
