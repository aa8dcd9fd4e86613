"""What sources of listed files share, whatever their format."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Self

import pyarrow as pa

from lossgauge.errors import DataError
from lossgauge.io.filesystem import Item, for_each
from lossgauge.io.paths import name_of
from lossgauge.sources import arrow
from lossgauge.sources.base import Columns, Partitioning
from lossgauge.sources.files.listing import Listing
from lossgauge.sources.fragments import Fragment, RowGroup
from lossgauge.sources.selection import Bounds, Filter, filtered_names, require_columns
from lossgauge.sources.values.parquet_types import lost_orders

FEW_FILES = 64
_SAMPLED_FILES = 8
_SERIAL = re.compile(r"[0-9a-f-]*\d[0-9a-f-]*")  # a part's number, or a UUID


def spread(fragments: Sequence[Fragment]) -> list[Fragment]:
    """A few, evenly spaced, with the first and the last."""
    if len(fragments) <= _SAMPLED_FILES:
        return list(fragments)
    last = len(fragments) - 1
    return [fragments[last * step // (_SAMPLED_FILES - 1)] for step in range(_SAMPLED_FILES)]


def pack(items: Iterable[Item], rows_of: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """Runs of neighbours, each with about `most` rows."""
    run: list[Item] = []
    rows = 0
    for item in items:
        cost = rows_of(item)
        if run and rows + cost / 2 > most:
            yield run
            run, rows = [], 0
        run.append(item)
        rows += cost
    if run:
        yield run


class FileSource(ABC):
    def __init__(
        self,
        listing: Listing,
        filters: Sequence[Filter] = (),
        fragments: Iterable[Fragment] | None = None,
    ) -> None:
        self.fragments: Sequence[Fragment] = tuple(
            listing.fragments if fragments is None else fragments
        )
        self.version = listing.version
        self._listing = listing
        self._filters = filters

    @abstractmethod
    def _schema(self, fragment: Fragment) -> pa.Schema:
        """The columns that the file stores."""

    @abstractmethod
    def _mentions(self, fragment: Fragment, names: Collection[str]) -> bool:
        """False only if the file stores none of these columns. Far quicker than `_schema`."""

    @property
    @abstractmethod
    def estimated_rows(self) -> int: ...

    @abstractmethod
    def partition(self, columns: Columns, part_rows: int, max_slices: int) -> Partitioning: ...

    @abstractmethod
    def row_groups(self, fragment: Fragment, column: str) -> list[RowGroup]: ...

    def filtered(self, where: Any) -> Self:
        """Without the files that keys rule out. No row is read."""
        if where is None:
            return self
        from lossgauge.sources.filters.where import read_where

        keys = {name: {each.keys.get(name) for each in self.fragments} for name in self._key_names}
        schema = cache(self._any_schema)
        filters = read_where(
            where, lambda: schema().names, lambda name: schema().field(name).type, keys
        )
        chosen = {each.path for each in self._allowed_by_keys(self.fragments, filters)}
        dropped = [each for each in self.fragments if each.path not in chosen]
        # A stored column decides over the key of its name, and may hold other values.
        storing = self._without_stored_keys(dropped, set(filtered_names(filters)))
        chosen.update(each.path for each in self._allowed_by_keys(storing, filters))
        return self.subset((each for each in self.fragments if each.path in chosen), filters)

    def subset(self, fragments: Iterable[Fragment], filters: Sequence[Filter] = ()) -> Self:
        return type(self)(self._listing, [*self._filters, *filters], fragments)

    def show(self, fragment: Fragment) -> str:
        return self._listing.filesystem.show(fragment.path)

    @cached_property
    def column_names(self) -> Sequence[str]:
        return self._names_in(self._typical_files)

    def describe(self) -> dict[str, Any]:
        return {
            **self._listing.described,
            "files": len(self.fragments),
            "bytes": sum(fragment.size for fragment in self.fragments),
            "where": [str(condition) for condition in self._filters],
        }

    def check(self) -> None:
        names = filtered_names(self._filters)
        self._require(names)
        if self._filters and self._typical_files:
            from lossgauge.sources.filters.where import check_filters

            schema = self._schema(self._typical_files[-1])
            kinds = dict(zip(schema.names, schema.types, strict=True))
            check_filters(
                self._filters, [*self.column_names, *names], kinds.get, lost_orders(schema)
            )

    def _allowed_by_keys(
        self, fragments: Sequence[Fragment], filters: Sequence[Filter]
    ) -> Sequence[Fragment]:
        @cache
        def is_possible(position: int, keys: tuple[tuple[str, str | None], ...]) -> bool:
            condition = filters[position]
            if len(keys) == len(condition.columns):
                row = {name: self._key_column(name, text, 1) for name, text in keys}
                return bool(condition.mask(row, 1)[0])
            bounds = {name: self._key_bounds(name, text) for name, text in keys}
            return not keys or condition.may_match(bounds)

        for position, condition in enumerate(filters):
            names = condition.columns
            fragments = [
                each
                for each in fragments
                if is_possible(position, tuple((n, each.keys[n]) for n in names if n in each.keys))
            ]
        return fragments

    def _key_column(self, name: str, text: str | None, rows: int) -> pa.Array:
        return arrow.repeated(text, rows)

    def _key_bounds(self, name: str, text: str | None) -> Bounds:
        extremes = arrow.decoded(self._key_column(name, text, 2))
        return Bounds(extremes[:0], nulls=True) if text is None else Bounds(extremes, nulls=False)

    def _without_stored_keys(
        self, fragments: Sequence[Fragment], names: set[str]
    ) -> list[Fragment]:
        """The files that also store one of these keys as a column, each without those keys."""

        def stored_keys(fragment: Fragment) -> set[str]:
            schema = self._readable_schema(fragment)
            return names.intersection(fragment.keys, schema.names if schema else ())

        filesystem = self._listing.filesystem
        if not filesystem.remote:
            fragments = [each for each in fragments if self._mentions(each, names & {*each.keys})]
        elif not any(for_each(filesystem, stored_keys, _of_each_writer(fragments))):
            return []  # Requests for every file would undo the gain of ruling them out.
        found = zip(fragments, for_each(filesystem, stored_keys, fragments), strict=True)
        return [fragment.without_keys(stored) for fragment, stored in found if stored]

    @cached_property
    def _key_names(self) -> list[str]:
        fragments = (*self._listing.fragments, *self.fragments)
        return list(dict.fromkeys(name for fragment in fragments for name in fragment.keys))

    @cached_property
    def _typical_files(self) -> list[Fragment]:
        """The first, and the largest in case the first is empty."""
        fragments = self.fragments or self._listing.fragments
        return [fragments[0], max(fragments, key=lambda each: each.size)] if fragments else []

    def _readable_schema(self, fragment: Fragment) -> pa.Schema | None:
        """A damaged file is no error yet, since the filter may be about to rule it out."""
        try:
            return self._schema(fragment)
        except DataError:
            return None

    def _any_schema(self) -> pa.Schema:
        largest = sorted(self.fragments, key=lambda fragment: -fragment.size)[:FEW_FILES]
        schemas = (schema for schema in map(self._readable_schema, largest) if schema is not None)
        return next(schemas, None) or self._schema(self.fragments[0])

    def _names_in(self, fragments: Sequence[Fragment]) -> list[str]:
        found = for_each(self._listing.filesystem, self._schema, dict.fromkeys(fragments))
        schemas = {id(schema): schema for schema in found}
        stored = (name for schema in schemas.values() for name in schema.names)
        return list(dict.fromkeys([*stored, *self._key_names]))

    def _require(self, names: Sequence[str]) -> None:
        if not set(names) <= set(self.column_names):
            # Only every file can tell a wrong name from a column that some files lack.
            require_columns(names, self._names_in(self.fragments or self._typical_files))


def _of_each_writer(fragments: Sequence[Fragment]) -> set[Fragment]:
    """A few from all over, and one for each way of naming files, since writers differ in that."""
    by_naming = {_SERIAL.sub("", name_of(each.name)): each for each in fragments}
    return {*spread(fragments), *spread(list(by_naming.values()))}
