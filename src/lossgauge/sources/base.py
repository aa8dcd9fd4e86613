"""What the engine asks of any input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from lossgauge.arrays import Floats

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 1 << 17
MOST_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class Columns:
    """The columns that one pass reads. A name may stand in both."""

    numbers: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    """Consecutive rows that passed the filter: at least one."""

    rows: int
    numbers: Mapping[str, Floats]
    """Contiguous float64, perhaps read-only, with NaN for null. Never overwritten later."""
    keys: Mapping[str, Sequence[pa.Array]]
    """Each key column as consecutive chunks, whose types may differ from file to file."""
    origins: Sequence[tuple[int, str]]
    """Where the rows came from: the first row and the name of each file, in order."""


class Part(Protocol):
    """The rows that one task reads. It pickles small and gives the same rows on every read."""

    def batches(self, columns: Columns, batch_rows: int = BATCH_ROWS) -> Iterator[Batch]:
        """Every row, in input order, at most `batch_rows` at a time."""

    def sample(self, columns: Columns, whole: bool) -> Iterator[tuple[Batch, float]]:
        """Rows to choose splitters from, with the number of rows that each one stands for.

        With `whole`, every row. Otherwise whatever is cheap to read.
        """


@dataclass(frozen=True)
class Partitioning:
    """A source cut into parts, in input order."""

    parts: Sequence[Any]
    """Each is a `Part`, or a `dask.task_spec.TaskRef` to a task of `graph` that returns one."""
    graph: Mapping[Any, Any] = field(default_factory=dict)


class Source(Protocol):
    """An input that has been found and checked, but not read."""

    @property
    def column_names(self) -> Sequence[str]:
        """The stored columns and hive keys."""

    @property
    def estimated_rows(self) -> int | None:
        """Rows before filtering, roughly; None where only computing the input would tell."""

    def describe(self) -> dict[str, Any]:
        """What a reader needs to find this input again, as JSON values, without credentials."""

    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning:
        """Check that `columns` exist, and cut the input into parts of about `part_rows` rows.

        A larger row group is cut into at most `max_slices` parts, since each of them must decode
        the rows before its own.
        """
