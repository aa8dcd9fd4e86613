"""One in-memory column of any library, held as a NumPy array or an Arrow chunked array."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

Column: TypeAlias = "np.ndarray[Any, Any] | pa.ChunkedArray"

_NUMBER_KINDS = "biuf"
_NEAREST_IN_ARROW = {
    **{f"datetime64[{unit}]": "datetime64[s]" for unit in "YMWhm"},
    **{f"timedelta64[{unit}]": "timedelta64[s]" for unit in "WDhm"},
    "float128": "float64",
}


def library_of(value: object) -> str:
    """The dataframe library that `value` belongs to, if any, found without importing it."""
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("dask", "pandas", "polars", "pyarrow"):
            return package
    return ""


def is_dask(column: object) -> bool:
    """Whether `column` is a Dask collection."""
    return hasattr(type(column), "__dask_graph__")


def as_floats(column: object, name: str = "The input") -> Floats:
    """One in-memory column as contiguous float64, with NaN for null. It may share memory."""
    held = hold(column, name)
    require_numbers(held, name)
    return widen(held)


def require_numbers(column: Column, name: str) -> None:
    if found := non_numbers(column):
        raise UsageError(f"{name} must hold numbers, but holds {found}.")


def hold(column: Any, name: str) -> Column:
    """`column` in its own type, copied only where its library leaves no other way."""
    if isinstance(column, np.ndarray):
        return _hold_numpy(column, name)
    library = library_of(column)
    if is_dask(column):
        raise UsageError(f"{name} is a Dask collection, but must be in memory here.")
    shape = getattr(column, "shape", (0,))
    if library and shape[1:] == (1,):
        return hold(_only_column(column, library), name)
    if library and len(shape) != 1:
        raise UsageError(f"{name} must be one-dimensional, but is a table. Pass one column of it.")
    if library == "pandas":
        return _hold_pandas(column, name)
    if library == "polars" and hasattr(column, "to_frame"):
        return _hold_polars(column)
    if library == "pyarrow" and hasattr(column, "null_count"):
        return _hold_arrow(column)
    try:
        values = np.asarray(column)
    except ValueError:
        raise UsageError(f"{name} must be one-dimensional, but holds sequences.") from None
    if values.dtype.kind in "US":  # NumPy would turn a NaN among text into "nan".
        values = np.asarray(column, dtype=object)
    return _hold_numpy(values, name)


def arrow_column(table: Any, position: int) -> pa.ChunkedArray:
    """A column of an Arrow table, whose schema may be all that tells a period from an integer."""
    return _hold_arrow(table.column(position), table.schema.field(position).metadata)


def non_numbers(column: Column) -> str:
    """What `column` holds, if not numbers; otherwise empty."""
    if isinstance(column, np.ndarray):
        kind = column.dtype.kind
        return "" if kind in _NUMBER_KINDS else "text" if kind in "OSTU" else str(column.dtype)
    from lossgauge.sources import arrow

    return "" if arrow.is_number(column.type) else arrow.type_name(column.type)


def widen(column: Column) -> Floats:
    """A column of numbers as contiguous float64."""
    if isinstance(column, np.ndarray):
        if type(column) is not np.ndarray and np.ma.isMaskedArray(column):
            return np.asarray(np.ma.filled(column.astype(np.float64), np.nan))
        floats = np.ascontiguousarray(column, np.float64)
        return floats if floats.flags.aligned else floats.copy()
    from lossgauge.sources.arrow import to_floats

    chunks = [to_floats(chunk) for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0), *chunks])


def to_arrow(column: Column) -> pa.ChunkedArray:
    """The column for use as a key or in a filter."""
    if not isinstance(column, np.ndarray):
        return column
    import pyarrow as pa

    kind = column.dtype.newbyteorder("=")
    native = column.astype(_NEAREST_IN_ARROW.get(kind.name, kind), copy=False)
    return pa.chunked_array([pa.array(native, from_pandas=True)])


def _only_column(table: Any, library: str) -> Any:
    if library == "pandas":
        return table.iloc[:, 0]
    return table.to_series() if library == "polars" else arrow_column(table, 0)


def _hold_numpy(values: np.ndarray[Any, Any], name: str) -> Column:
    if values.shape[1:] == (1,):  # A network's predictions come so.
        values = np.asanyarray(values.A if isinstance(values, np.matrix) else values)[:, 0]
    if values.ndim != 1:
        shape = f"has shape {values.shape}" if values.ndim else "is a single value"
        raise UsageError(f"{name} must be one-dimensional, but {shape}.")
    return _hold_objects(values.tolist()) if values.dtype.kind in "OT" else values


def _hold_objects(objects: list[Any]) -> Column:
    """Python objects, such as a list with None in it or the decimals of a database driver."""
    objects = [None if _is_missing(value) else value for value in objects]
    kinds = set(map(type, objects)) - {type(None)}
    if all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
        return _hold_numbers(objects, kinds)
    import pyarrow as pa

    from lossgauge.sources.values.text import label

    if date not in kinds or len(kinds) == 1:  # Beside a date, Arrow would drop a time of day.
        with suppress(pa.ArrowException, OverflowError):
            return pa.chunked_array([pa.array(objects)])
    # Codes such as 1, 2, "3A" from a spreadsheet.
    return pa.chunked_array([[label(value) for value in objects]], pa.string())


def _hold_numbers(objects: list[Any], kinds: set[type]) -> Column:
    """Integers, booleans and decimals keep their type and digits, since they may serve as keys."""
    if kinds and (kinds <= {bool, np.bool_} or all(issubclass(kind, Integral) for kind in kinds)):
        kind = bool if kinds <= {bool, np.bool_} else int
        values = np.array([kind(value or 0) for value in objects])
        if values.dtype.kind in "biu":
            return np.ma.MaskedArray(values, [value is None for value in objects])
    if kinds and kinds <= {int, Decimal}:
        import pyarrow as pa

        with suppress(pa.ArrowException, TypeError):  # It has too many digits, or is infinite.
            return pa.chunked_array([[None if each is None else Decimal(each) for each in objects]])
    return np.array([np.nan if value is None else float(value) for value in objects])


def _is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating | Decimal):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _hold_polars(column: Any) -> Column:
    import polars as pl

    if str(column.dtype).endswith("Int128"):  # Arrow has no such type.
        digits = column.cast(pl.Decimal(38, 0), strict=False)
        column = digits if digits.null_count() == column.null_count() else column.cast(float)
    return arrow_column(column.to_frame().to_arrow(), 0)


def _hold_pandas(column: Any, name: str) -> Column:
    import pandas as pd
    import pyarrow as pa

    column = pd.Series(column, copy=False)
    kind = column.dtype
    if pd.api.types.is_object_dtype(kind) and column.isna().all():  # It could be of any type.
        return pa.chunked_array([pa.nulls(len(column))])
    if isinstance(kind, np.dtype | pd.SparseDtype):
        return _hold_numpy(column.to_numpy(), name)
    if isinstance(kind, pd.IntervalDtype):
        return _hold_pandas(column.astype("category"), name)
    if isinstance(kind, pd.CategoricalDtype):
        levels = kind.categories
        if isinstance(levels, pd.IntervalIndex):  # Bands made by `pd.cut`.
            levels = levels.astype(str)
        codes = column.cat.codes.to_numpy()
        values = to_arrow(_hold_pandas(levels, name)).combine_chunks()
        ordered = bool(kind.ordered)
        return _hold_arrow(pa.DictionaryArray.from_arrays(codes, values, codes < 0, ordered))
    return _hold_arrow(pa.array(column))


def _hold_arrow(column: Any, metadata: Any = None) -> pa.ChunkedArray:
    import pyarrow as pa

    from lossgauge.sources.arrow import decoded, without_views
    from lossgauge.sources.values.pandas_types import text_converter

    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if pa.types.is_run_end_encoded(column.type):  # Arrow cannot select rows of one.
        column = decoded(column)
    if not (to_text := text_converter(pa.field("", column.type, metadata=metadata))):
        return without_views(column)
    if not pa.types.is_dictionary(column.type):
        return pa.chunked_array(map(to_text, column.chunks), pa.string())
    kind = pa.dictionary(column.type.index_type, pa.string(), column.type.ordered)
    chunks = [
        pa.DictionaryArray.from_arrays(each.indices, to_text(each.dictionary), ordered=kind.ordered)
        for each in column.chunks
    ]
    return pa.chunked_array(chunks, kind)
