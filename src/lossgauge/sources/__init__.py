"""Files, frames and arrays as checked batches of float64. Importing this loads only NumPy."""

from typing import TYPE_CHECKING, Any

from lossgauge.sources.columns import as_floats, is_dask
from lossgauge.sources.opening import open_columns, open_source

if TYPE_CHECKING:
    from lossgauge.sources.listing import DataFile
    from lossgauge.sources.parquet import ParquetSource

__all__ = ["DataFile", "ParquetSource", "as_floats", "is_dask", "open_columns", "open_source"]


def __getattr__(name: str) -> Any:
    if name in ("DataFile", "ParquetSource"):
        from lossgauge.sources import parquet

        return getattr(parquet, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
