"""A report's rows, looked up for testing and named as they read inside a sentence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lossgauge import wording
from lossgauge.arrays import Floats
from lossgauge.definitions.chance import ENOUGH
from lossgauge.sources.arrow import from_texts, to_floats
from lossgauge.tables import Tables

Row = dict[str, Any]

ROUNDING = 1e-7
"""The relative gap that storing one model twice, once as float32, can leave."""

_PROPER_NOUNS = ("Poisson", "Gamma", "Tweedie", "Brier")


class Finding(NamedTuple):
    """A row of `report.findings`."""

    kind: str
    model: str | None
    segment: str | None
    level: str | None
    text: str


@dataclass(frozen=True)
class Evidence:
    tables: Tables

    def select(self, table: str, **texts: str | None) -> pa.Table:
        """The rows with these texts in these columns. `segment=None` is the whole portfolio."""
        found = getattr(self.tables, table)
        if texts.get("segment", "") is None:
            found = found.slice(0, found["segment"].null_count)  # its rows come first
        matches = (pc.is_in(found[column], from_texts([text])) for column, text in texts.items())
        return found.filter(reduce(pc.and_, matches))

    def whole(self, table: str, **texts: str | None) -> Row | None:
        """The whole portfolio's row, if the table has one."""
        rows: list[Row] = self.select(table, segment=None, **texts).to_pylist()
        return rows[0] if rows else None

    def value(self, model: str, metric: str, table: str = "metrics") -> float | None:
        row = self.whole(table, model=model, metric=metric)
        return row["value"] if row else None

    @property
    def options(self) -> Mapping[str, Any]:
        options: Mapping[str, Any] = self.tables.settings["options"]
        return options

    @property
    def models(self) -> list[str]:
        return list(self.options["predicted"])

    @property
    def challengers(self) -> list[str]:
        baseline = self.options["baseline"]
        return [model for model in self.models if baseline not in (None, model)]

    @cached_property
    def segments(self) -> list[str]:
        return list(filter(None, pc.unique(self.tables.totals["segment"]).to_pylist()))

    @cached_property
    def total(self) -> Row:
        row: Row = self.tables.totals.slice(0, 1).to_pylist()[0]
        return row

    @cached_property
    def losses(self) -> Row:
        """The row of `large_losses` for the losses as they were scored."""
        row: Row = self.tables.large_losses.to_pylist()[0]
        return row

    @cached_property
    def whole_losses(self) -> Row:
        """The same before any cap."""
        row: Row = self.tables.large_losses.to_pylist()[-1]
        return row

    @property
    def predicted_losses(self) -> Row:
        """The same for the losses that the models are said to predict."""
        return self.whole_losses if self.options["predicted_capped"] is False else self.losses

    @property
    def lead_metric(self) -> str | None:
        """The metric that models are judged on."""
        name: str | None = self.tables.settings["lead_metric"]
        return name

    @property
    def basis_unknown(self) -> bool:
        return bool(self.tables.settings["basis_unknown"])

    @property
    def on_capped_losses(self) -> str:
        """What a finding adds if it could not be tested on whole losses too."""
        return " This is on capped losses." if self.basis_unknown else ""

    @property
    def is_thin(self) -> bool:
        return bool(self.losses["rows"] < ENOUGH)

    def badness(self, metric: str) -> int:
        """The sign of a change for the worse."""
        return 1 if self.better(metric) == "lower" else -1

    def better(self, metric: str) -> str:
        return str(self.tables.settings["metrics"][metric]["better"])

    def scores(self, metric: str, table: str = "metrics") -> dict[str, float]:
        """Of the models that have the figure, best first. Lower is better."""
        values = {model: self.value(model, metric, table) for model in self.models}
        scores = {m: self.badness(metric) * v for m, v in values.items() if v is not None}
        return dict(sorted(scores.items(), key=itemgetter(1)))

    def name(self, column: str) -> str:
        return wording.labelled(column, self.options["labels"])

    def noun(self, metric: str) -> str:
        label: str = self.tables.settings["metrics"][metric]["label"]
        is_word = label[1:2].islower() and not label.startswith(_PROPER_NOUNS)
        return label[0].lower() + label[1:] if is_word else label

    def place(self, segment: str, level: str | None) -> str:
        """Such as `where Region is North`."""
        columns = [segment] if segment in (self.options["labels"] or {}) else segment.split("*")
        return f"where {' / '.join(map(self.name, columns))} is {wording.level_name(level)}"


def floats(table: pa.Table, *columns: str) -> Iterator[Floats]:
    """Each column, with NaN for null."""
    return (to_floats(table[column].combine_chunks()) for column in columns)


def ratio_text(ratio: float) -> str:
    return wording.figure(ratio, 3) if ratio >= 100 or 0 < ratio < 0.01 else f"{ratio:.2f}"


def total_text(total: float) -> str:
    """Claims or money, without the decimals that a sentence has no use for."""
    return wording.amount(round(total, 1 if abs(total) < 100 else 0) if abs(total) > 1 else total)
