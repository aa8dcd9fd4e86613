"""From the `where` argument to checked filters."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.errors import UsageError
from lossgauge.sources.filters.comparison import Comparison
from lossgauge.sources.filters.complement import Complement
from lossgauge.sources.filters.conditions import TruthTest
from lossgauge.sources.filters.grammar import parse
from lossgauge.sources.selection import Filter, filtered_names, require_columns


def read_where(
    where: Any,
    stored_names: Callable[[], Sequence[str]],
    type_of: Callable[[str], pa.DataType],
    hive_keys: Mapping[str, Collection[str | None]] | None = None,
) -> list[Filter]:
    """The conditions that must all hold. Stored columns are looked at only if there is need."""
    filters: list[Filter] = []
    for condition in _flattened(where):
        if isinstance(condition, str):
            filters += parse(condition, stored_names, hive_keys or {})
        elif isinstance(condition, Complement):
            members = read_where(condition.where, stored_names, type_of, hive_keys)
            filters.append(TruthTest(tuple(members), wants_true=False))
        elif isinstance(condition, pc.Expression):
            from lossgauge.sources.filters.expressions import bind

            filters.append(bind(condition, stored_names, type_of, hive_keys or {}))
        else:
            raise UsageError(
                "where takes strings such as 'year >= 2024', Arrow expressions or a list of them, "
                f"not a value of type {type(condition).__name__}."
            )
    return filters


def check_filters(
    filters: Sequence[Filter],
    names: Sequence[str],
    type_of: Callable[[str], pa.DataType | None],
    lost_orders: Collection[str] = (),
) -> None:
    """Refuse a filter that fits neither the names nor the types of the data, before any work."""
    require_columns(filtered_names(filters), names)
    _refuse_lost_orders(filters, lost_orders)
    for condition in filters:
        condition.check_words(names)
        kinds = {name: type_of(name) for name in condition.columns}
        if None not in kinds.values():
            condition.mask({name: pa.nulls(1, kind) for name, kind in kinds.items()}, 1)


def _refuse_lost_orders(filters: Sequence[Filter], names: Collection[str]) -> None:
    """`names` are ordered categories whose order was lost, so that `<` would compare letters."""
    for condition in filters:
        _refuse_lost_orders(getattr(condition, "members", ()), names)
        is_ordering = isinstance(condition, Comparison) and condition.orders_by_letters
        if is_ordering and condition.columns[0] in names:
            raise UsageError(
                f"The filter {condition} compares ordered categories, but these files do not store"
                f" their order. List the ones that you want: {condition.columns[0]} in (...)."
            )


def _flattened(where: Any) -> Iterator[Any]:
    if isinstance(where, list | tuple):
        for condition in where:
            yield from _flattened(condition)
    elif where is not None:
        yield where
