"""A result's rows, looked up and named as a reader would."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from lossgauge import wording
from lossgauge.errors import UsageError, suggest
from lossgauge.sources.arrow import from_texts
from lossgauge.wording import counted

Row = dict[str, Any]


def among(table: pa.Table, column: str, texts: Sequence[str | None]) -> pa.Table:
    return table.filter(pc.is_in(table[column], from_texts(texts)))


def matching(table: pa.Table, **wanted: str | None) -> pa.Table:
    """The rows with these texts in these columns. With none, the error lists the choices."""
    for column, name in wanted.items():
        if not (rows := among(table, column, [name])):
            known = distinct(table, column)
            raise UsageError(
                f"The report has no {column} {name!r}.{suggest(name or '', known[:1000])}"
                f" It has: {wording.listed(known, 20) or 'none'}."
            )
        table = rows
    return table


def distinct(table: pa.Table, column: str) -> list[str]:
    """In order of first appearance, without null."""
    return [each for each in pc.unique(table[column]).to_pylist() if each is not None]


def keyed(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], Row]:
    return {tuple(row[column] for column in columns): row for row in rows}


def column(rows: Iterable[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


@dataclass(frozen=True)
class View:
    """The whole portfolio and every model, unless `at` chose a level or one model."""

    tables: Mapping[str, pa.Table]
    settings: Mapping[str, Any]
    digits: int = 6
    """Significant digits in the tables of buckets and levels."""
    most_levels: int = 0
    """How many levels the tables of segments, or of factors, may list together."""
    segment: str | None = None
    level: str | None = None
    model: str | None = None

    def at(self, segment: str | None, level: str | None, model: str | None) -> Self:
        matching(self.tables["totals"], segment=segment, level=level)
        return replace(self.of_model(model), segment=segment, level=level)

    def of_model(self, model: str | None) -> Self:
        if model is not None and model not in self.all_models:
            raise UsageError(f"{model!r} is none of: {', '.join(self.all_models)}.")
        return replace(self, model=model)

    def has(self, table: str) -> bool:
        return table in self.tables and self.tables[table].num_rows > 0

    def select(self, table: str, **wanted: Sequence[str | None]) -> list[Row]:
        """The rows with one of the `wanted` texts in each column."""
        if not self.has(table):
            return []
        found = self.tables[table]
        for name, texts in wanted.items():
            found = among(found, name, texts)
        return list(found.to_pylist())

    def rows(self, table: str, **wanted: Sequence[str | None]) -> list[Row]:
        """The same, of the chosen level."""
        return self.select(table, segment=[self.segment], level=[self.level], **wanted)

    def by_model(self, table: str) -> dict[str, list[Row]]:
        """Of the chosen level, for each chosen model that has any."""
        found = {model: self.rows(table, model=[model]) for model in self.models}
        return {model: rows for model, rows in found.items() if rows}

    @property
    def options(self) -> Mapping[str, Any]:
        options: Mapping[str, Any] = self.settings["options"]
        return options

    @property
    def all_models(self) -> list[str]:
        return list(self.options["predicted"])

    @property
    def models(self) -> list[str]:
        return self.all_models if self.model is None else [self.model]

    @cached_property
    def segments(self) -> list[str]:
        return distinct(self.tables["totals"], "segment")

    @cached_property
    def total(self) -> Row:
        return self.rows("totals")[0]

    @cached_property
    def metrics(self) -> list[str]:
        return distinct(self.tables["metrics"], "metric")

    def metric_label(self, metric: str) -> str:
        return str(self.settings["metrics"][metric]["label"])

    def name(self, name: str) -> str:
        return wording.labelled(name, self.options["labels"])

    @property
    def is_weighted(self) -> bool:
        return bool(self.options["exposure"] or self.options["weight"])

    @property
    def weight_name(self) -> str:
        return self.name(self.options["exposure"] or self.options["weight"] or "rows")

    @property
    def actual_name(self) -> str:
        """Of a sum of actuals."""
        name = self.name(self.options["actual"])
        return f"weighted {name}" if self.options["weight"] else name

    @property
    def rate_name(self) -> str:
        """The unit of a mean actual or prediction."""
        if self.options["exposure"]:
            return f"{self.actual_name} per unit of {self.weight_name}"
        return f"Mean {self.name(self.options['actual'])}"

    @property
    def size_columns(self) -> dict[str, str]:
        """The columns that say how large a group of rows is, with their headings."""
        if self.is_weighted:
            return {"rows": "Rows", "weight": self.weight_name}
        return {"rows": "Rows"}

    def sizes(self, row: Row) -> list[str]:
        rows = wording.amount(row["rows"])
        return [rows, self.figure(row["weight"])] if self.is_weighted else [rows]

    @property
    def title(self) -> str:
        kind = "comparison" if len(self.models) > 1 else "evaluation"
        subject = f"{self.options['target'] or ''} model {kind}".strip().capitalize()
        models = wording.listed([self.name(model) for model in self.models], 3)
        return self.options["title"] or f"{subject}: {models}"

    @property
    def holdout(self) -> list[str]:
        return list(self.options.get("holdout") or ())

    @property
    def filters(self) -> list[str]:
        """Those of `where`. The input was read with the holdout's after them."""
        applied: list[str] = self.settings["data"]["where"]
        return applied[: len(applied) - len(self.holdout)]

    @property
    def scope(self) -> str:
        """What was scored, in one line."""
        sums = []
        if self.is_weighted:
            sums.append(f"{self.weight_name} {wording.amount(self.total['weight'])}")
        if self.options["actual"]:
            sums.append(f"{self.actual_name} {wording.amount(self.total['actual'])}")
        scope = f"{counted(self.total['rows'], 'row')} scored"
        if self.holdout:
            scope += f" in the holdout ({' and '.join(self.holdout)})"
        if self.filters:
            scope += f" where {' and '.join(self.filters)}"
        return f"{scope}: {', '.join(sums)}" if sums else scope

    def figure(self, value: float | None, sign: str = "") -> str:
        return wording.figure(value, self.digits, sign)


class ImpactView(View):
    """Of an `Impact`, whose two models are the current and the proposed one."""

    @property
    def all_models(self) -> list[str]:
        return [self.options["current"], self.options["proposed"]]

    @property
    def title(self) -> str:
        current, proposed = map(self.name, self.all_models)
        return self.options["title"] or f"Impact of moving from {current} to {proposed}"


def interval(low: float | None, high: float | None, sign: str = "") -> str:
    """To four digits, or as many more as tell the ends apart. Blank where there is no width."""
    if low is not None and high is not None:
        for digits in range(4, 9):
            ends = [wording.figure(end, digits, sign) for end in (low, high)]
            if ends[0] != ends[1]:
                return " to ".join(ends)
    return ""
