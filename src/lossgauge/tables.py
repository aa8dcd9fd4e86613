"""The tables of a report, and their columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa


def _schema(text: str, counts: str, numbers: str, notes: str = "") -> pa.Schema:
    kinds = (text, pa.string()), (counts, pa.int64()), (numbers, pa.float64()), (notes, pa.string())
    return pa.schema([(name, kind) for names, kind in kinds for name in names.split()])


SCHEMAS: dict[str, pa.Schema] = {
    "metrics": _schema("segment level model metric", "", "value stderr", "note"),
    "lift": _schema("segment level model", "bucket", "rows weight mean_y mean_pred lift"),
    "lorenz": _schema("segment level model", "", "weight_share actual_share"),
    "totals": _schema("segment level", "rows", "weight actual"),
    "excluded": _schema("reason", "rows", "weight actual"),
    "capping": _schema("segment level", "rows", "cap removed"),
    "comparisons": _schema("segment level model baseline metric", "", "difference stderr p_value"),
    "double_lift": _schema(
        "segment level model baseline",
        "bucket",
        "rows weight actual_index model_index baseline_index",
    ),
    "loss_ratio": _schema(
        "segment level model", "bucket", "rows premium actual loss_ratio expected_loss_ratio"
    ),
    "decomposition": _schema(
        "segment level model metric",
        "",
        "deviance uncertainty discrimination miscalibration",
        "note",
    ),
    "reliability": _schema("segment level model", "block", "weight mean_pred mean_y"),
}


@dataclass(frozen=True, repr=False)
class Tables:
    """Every table has a fixed order of rows, and is empty where it was not asked for.

    `segment` and `level` are both null for the whole portfolio, which comes first. `level` alone
    is null for rows whose key is missing. An undefined figure is null, never NaN.
    """

    metrics: pa.Table
    """Each figure, with its standard error and a note where it needs one."""
    lift: pa.Table
    """Buckets from the highest prediction down. `rows` is a float, as a cut may share a row."""
    lorenz: pa.Table
    """Up to 201 points on the exact curve, from the highest prediction down."""
    totals: pa.Table
    """The rows scored, their weight or exposure, and their actual after any cap."""
    excluded: pa.Table
    """The rows left out, by reason. Values that are not finite add nothing to the sums."""
    capping: pa.Table
    """The rows that `cap` lowered, and the amount that it removed."""
    comparisons: pa.Table
    """Model minus baseline, with the paired standard error and a two-sided p-value."""
    double_lift: pa.Table
    """Buckets from the highest model over baseline down; each index is over its overall mean."""
    loss_ratio: pa.Table
    """Buckets from the highest expected total over premium down."""
    decomposition: pa.Table
    """Deviance = uncertainty - discrimination + miscalibration."""
    reliability: pa.Table
    """The blocks of the isotonic fit behind the decomposition, from the highest prediction down."""
    settings: Mapping[str, Any]
    """As JSON values: `version`, `data`, and the `options` that would repeat the evaluation."""

    def tables(self) -> dict[str, pa.Table]:
        """Every table, by name."""
        return {name: getattr(self, name) for name in SCHEMAS}
