"""Some rows of a batch, such as those with a loss."""

from typing import Any, TypeVar

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.compiler import f8, kernel, reads, unsigned

Column = TypeVar("Column", Floats, Codes)


class Subset:
    """Each column is taken once, however many metrics and rankings read it."""

    def __init__(self, rows: Integers | None = None) -> None:
        self.rows = rows
        """None for all."""
        self._taken: dict[int, tuple[Any, Any]] = {}

    @classmethod
    def non_zero(cls, values: Floats) -> "Subset":
        rows = _non_zero(values)
        return cls(None if len(rows) == len(values) else rows)

    @property
    def index(self) -> Integers | slice:
        return slice(None) if self.rows is None else self.rows

    def of(self, column: Column) -> Column:
        if self.rows is None:
            return column
        if id(column) not in self._taken:  # the column is held too, so that its id stays its own
            self._taken[id(column)] = column, column.take(self.rows)
        taken: Column = self._taken[id(column)][1]
        return taken


ALL = Subset()


@kernel(reads(f8))
def _non_zero(values: Floats) -> Integers:
    """`np.flatnonzero`, without a branch to mispredict at every claim."""
    rows, count = np.empty(len(values), np.int64), 0
    for row in range(len(values)):
        rows[unsigned(count)] = row
        count += values[row] != 0
    return rows[:count]
