"""Tables of each library behind one face. A column is converted only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from lossgauge.errors import DataError, UsageError
from lossgauge.sources.frames.columns import Column, arrow_column, hold


class Frame(Protocol):
    kind: str
    names: Sequence[str]
    rows: int | None

    def load(self, names: Sequence[str]) -> tuple[dict[str, Column], int]:
        """The columns of these names, and the number of rows."""

    def empty(self, names: Sequence[str]) -> dict[str, Column]:
        """The same columns with no rows, for their types."""


class EagerFrame:
    def __init__(
        self, kind: str, names: Sequence[str], rows: int, column_at: Callable[[int], Any]
    ) -> None:
        self.kind = kind
        self.names = names
        self.rows: int | None = rows
        self._column_at = column_at
        self._held: dict[str, Column] = {}

    def load(self, names: Sequence[str]) -> tuple[dict[str, Column], int]:
        for name in set(names) - set(self._held):
            if self.names.count(name) > 1:
                raise DataError(f"The data has several columns named {name!r}. Rename them.")
            self._held[name] = hold(self._column_at(self.names.index(name)), f"Column {name!r}")
        return {name: self._held[name] for name in names}, self.rows or 0

    def empty(self, names: Sequence[str]) -> dict[str, Column]:
        return {name: column[:0] for name, column in self.load(names)[0].items()}


def common_length(lengths: Mapping[str, int]) -> int:
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {rows:,}" for name, rows in lengths.items())
        raise UsageError(f"The columns must have the same length, but {found} rows.")
    return next(iter(lengths.values()), 0)


def of_columns(columns: Mapping[str, Any]) -> Frame:
    held = [hold(column, name) for name, column in columns.items()]
    rows = common_length(dict(zip(columns, map(len, held), strict=True)))
    return EagerFrame("arrays", list(columns), rows, held.__getitem__)


def of_arrow(table: Any) -> Frame:
    column_at = partial(arrow_column, table)
    return EagerFrame("Arrow table", table.schema.names, table.num_rows, column_at)


def of_polars(frame: Any) -> Frame:
    return EagerFrame("Polars DataFrame", frame.columns, frame.height, frame.to_series)


def of_pandas(frame: Any) -> Frame:
    """Named index levels count as columns, as they would in a Parquet file."""
    stored = [str(label) for label in frame.columns]
    levels = [name for name in frame.index.names if name is not None and str(name) not in stored]

    def column_at(position: int) -> Any:
        if position < len(stored):
            return frame.iloc[:, position]
        return frame.index.get_level_values(levels[position - len(stored)])

    return EagerFrame("pandas DataFrame", [*stored, *map(str, levels)], len(frame), column_at)
