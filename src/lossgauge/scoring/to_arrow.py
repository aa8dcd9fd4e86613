"""Sheets as Arrow tables, built from buffers: `pyarrow.array` would load pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lossgauge.scoring.figures import Figures
from lossgauge.scoring.run import Scores
from lossgauge.scoring.sheets import SHEETS, Sheet
from lossgauge.sources.arrow import from_integers, from_texts
from lossgauge.tables import SCHEMAS


@np.errstate(all="ignore")
def tables_of(scores: Scores) -> dict[str, pa.Table]:
    pieces: dict[str, list[pa.Table]] = {name: [] for name in SHEETS}
    for figures in scores.figures:
        segmentation = figures.grouping.segmentation
        labels = from_texts([segmentation.text(level) for level in figures.grouping.levels])
        for name, sheets in SHEETS.items():
            pieces[name].append(_by_level(SCHEMAS[name], list(sheets(figures)), figures, labels))
    excluded = {
        "reason": np.array([each.reason for each in scores.excluded], object),
        "rows": np.array([each.rows for each in scores.excluded], np.int64),
        "weight": np.array([each.weight.floats()[0] for each in scores.excluded]),
        "actual": np.array([each.actual.floats()[0] for each in scores.excluded]),
    }
    tables = {name: pa.concat_tables(each) for name, each in pieces.items()}
    columns = [_column(values) for values in excluded.values()]
    return {**tables, "excluded": pa.Table.from_arrays(columns, schema=SCHEMAS["excluded"])}


def _by_level(
    schema: pa.Schema, sheets: Sequence[Sheet], figures: Figures, labels: pa.Array
) -> pa.Table:
    """The sheets' rows, level by level, without the levels in which no row was scored."""
    if not sheets:
        return pa.Table.from_batches([], schema)
    levels = np.concatenate([sheet["level"] for sheet in sheets])
    order = np.argsort(levels, kind="stable")
    order = order[figures.first.rows[levels[order]] > 0]
    sheet_of = np.repeat(np.arange(len(sheets)), [len(sheet["level"]) for sheet in sheets])[order]
    columns = [
        from_texts([figures.grouping.segmentation.name]).take(from_integers(np.zeros_like(order))),
        labels.take(from_integers(levels[order])),
    ]
    for name in schema.names[2:]:
        values = [sheet[name] for sheet in sheets]
        if isinstance(values[0], str):
            columns.append(from_texts(values).take(from_integers(sheet_of)))
        else:
            columns.append(_column(np.concatenate(values)[order]))
    return pa.Table.from_arrays(columns, schema=schema)


def _column(values: np.ndarray[Any, Any]) -> pa.Array:
    if values.dtype == object:
        return from_texts(values.tolist())
    if values.dtype != np.float64:
        return from_integers(values)
    valid = np.packbits(np.isfinite(values), bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)
