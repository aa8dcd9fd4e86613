"""A store's figures as tables."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.backtest.config import Config
from lossgauge.backtest.store.files import digest
from lossgauge.backtest.store.records import PeriodRecord
from lossgauge.backtest.store.schemas import DRIFT, FIGURES, HISTORY_COLUMNS, SCHEMAS
from lossgauge.backtest.store.store import Store
from lossgauge.errors import UsageError
from lossgauge.io.atomic import PathLike
from lossgauge.sources.arrow import from_texts


def history(
    store: PathLike, *, all_versions: bool = False, storage_options: Mapping[str, Any] | None = None
) -> pa.Table:
    """The current figures: `period` and the columns of `Report.metrics`. A gap has no rows.

    Args:
        store: The store's folder or URL, or a configuration file that names it.
        all_versions: Also the figures that were replaced. `run` then names the first run that
            recorded each version, and `current` tells whether it stands.
        storage_options: Passed to fsspec for a URL.
    """
    return figures_in(open_store(store, storage_options), all_versions)


def drift(store: PathLike, *, storage_options: Mapping[str, Any] | None = None) -> pa.Table:
    """`period`, `column` and `psi`, for each model's predictions and each factor.

    It covers every finished period, mature or not, and is empty without a reference for PSI.

    Args:
        store: The store's folder or URL, or a configuration file that names it.
        storage_options: Passed to fsspec for a URL.
    """
    opened = open_store(store, storage_options)
    tables = opened.files.tables(DRIFT, (each.drift for each in opened.current()))
    return _joined(DRIFT, tables).select(["period", "column", "psi"])


def open_store(place: PathLike, storage_options: Mapping[str, Any] | None) -> Store:
    place = os.fspath(place)
    if os.path.isfile(place) or (place.endswith(".toml") and "://" not in place):
        config = Config(place)
        place, storage_options = config.store, storage_options or config.store_options
    store = Store(place, storage_options or {})
    if not store.run_names:
        raise UsageError(f"No backtest has been recorded at {store.shown}.")
    return store


def figures_in(store: Store, all_versions: bool = False) -> pa.Table:
    current = store.files.tables(FIGURES, (each.fingerprint for each in store.current()))
    if not all_versions:
        return _with_rows(current).select(HISTORY_COLUMNS)
    firsts = _first_versions(store)
    table = _with_rows(store.files.tables(FIGURES, firsts))
    contents = {_content(each) for each in current.values()}
    standing = [name for name in firsts if _content(store.files.table(FIGURES, name)) in contents]
    runs = from_texts([each.run.name for each in firsts.values()])
    versions = pc.index_in(table["fingerprint"], from_texts(list(firsts)))
    stands = pc.is_in(table["fingerprint"], from_texts(standing))
    table = table.select(HISTORY_COLUMNS)
    return table.append_column("run", runs.take(versions)).append_column("current", stands)


def _first_versions(store: Store) -> dict[str, PeriodRecord]:
    """By period and then by run. Files that were rewritten to the same figures add no version."""
    firsts: dict[str, PeriodRecord] = {}
    for each in sorted(store.every_record(), key=lambda each: each.period):
        if each.fingerprint:
            firsts.setdefault(each.fingerprint, each)
    distinct: dict[str, str] = {}
    for name, table in store.files.tables(FIGURES, firsts).items():
        distinct.setdefault(_content(table), name)
    return {name: firsts[name] for name in distinct.values()}


def _content(table: pa.Table) -> str:
    """Without the intervals, which format 1 lacks."""
    return digest(table.select(HISTORY_COLUMNS[:-2]).to_pydict())


def _joined(kind: str, tables: Mapping[str, pa.Table]) -> pa.Table:
    return pa.concat_tables([pa.Table.from_batches([], SCHEMAS[kind]), *tables.values()])


def _with_rows(figures: Mapping[str, pa.Table]) -> pa.Table:
    """Without the cells whose rows were all left out."""
    table = _joined(FIGURES, figures)
    return table.filter(table["rows"].cast(pa.bool_()))
