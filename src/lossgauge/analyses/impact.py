"""Who pays more or less if one model replaces another: the totals in bands of the change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lossgauge.analyses.totals import actual_sum
from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.kernels.bands import bands_of
from lossgauge.kernels.exact.grouped import GroupedSums
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.min_max import extremes
from lossgauge.scoring.analysis import Analysis
from lossgauge.scoring.assembly import TableColumns, table_of
from lossgauge.scoring.plan import Grouping, Model, Plan
from lossgauge.scoring.requests import Levels, Reduction, Sum
from lossgauge.scoring.results import Results
from lossgauge.scoring.rows import Rows
from lossgauge.scoring.run import Scores
from lossgauge.tables import schema

EDGES = (-0.5, -0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.5)
TOTALS = "rows:count weight current proposed"
OUTCOMES = "actual actual_to_current actual_to_proposed"
ONE_WAY = schema(f"factor:text level:text lower upper {TOTALS} change {OUTCOMES}")

_ROUNDING = 2.0**-46  # how far below an edge float64's rounding may leave a ratio that is on it


class ChallengerImpact(Analysis):
    """With a `baseline`: the totals in bands of `model / baseline - 1`, from `lower` up to `upper`.

    `current` is the baseline's expected total, and `proposed` the model's.
    """

    name = "impact"
    schema = schema(f"model:text baseline:text lower upper {TOTALS} {OUTCOMES}")

    def covers(self, plan: Plan, grouping: Grouping) -> bool:
        return grouping.is_whole

    def requests(self, plan: Plan, grouping: Grouping) -> Iterator[Changes]:
        for model, baseline in plan.comparisons:
            yield Changes.of(plan, baseline, model)

    def table(self, scores: Scores) -> pa.Table:
        tables = [pa.Table.from_batches([], self.schema)]
        for model, baseline in scores.plan.comparisons:
            columns = Changes.of(scores.plan, baseline, model).columns(scores.results[0])
            for column, each in (("model", model), ("baseline", baseline)):
                columns[column] = [each.name for _ in columns["rows"]]
            tables.append(table_of(self.schema, columns))
        return pa.concat_tables(tables)


def total_sums(plan: Plan, current: Model, proposed: Model) -> tuple[Sum, ...]:
    """The requests whose answers `total_columns` takes."""
    totals = (Sum(model.total) for model in (current, proposed))
    return Sum(plan.weight_or_one), *totals, actual_sum(plan)


def total_columns(plan: Plan, rows: Integers, sums: Sequence[Floats]) -> TableColumns:
    weight, current, proposed, actual = sums
    if not plan.options.actual:
        actual = np.full(len(rows), np.nan)
    return {
        "rows": rows,
        "weight": weight,
        "current": current,
        "proposed": proposed,
        "change": proposed / current - 1,
        "actual": actual,
        "actual_to_current": actual / current,
        "actual_to_proposed": actual / proposed,
    }


@dataclass(frozen=True)
class Changes(Reduction):
    """The request for the totals in each band. A band includes its lower edge."""

    current: Model
    proposed: Model
    edges: tuple[float, ...]
    sums: tuple[Sum, ...]

    @classmethod
    def of(
        cls, plan: Plan, current: Model, proposed: Model, edges: tuple[float, ...] = EDGES
    ) -> Changes:
        return cls(current, proposed, edges, total_sums(plan, current, proposed))

    def start(self, levels: Levels) -> _BandSums:
        bands = len(self.edges) + 1
        return _BandSums(self, GroupedSums([bands], len(self.sums) - 1), ExactSums.zeros(bands))

    def columns(self, results: Results) -> TableColumns:
        rows, sums = results.reduced(self).stacked()
        ends = {"lower": [np.nan, *self.edges], "upper": [*self.edges, np.nan]}
        return ends | total_columns(results.plan, rows, [each.floats() for each in sums])

    def bands(self, rows: Rows) -> Codes:
        """By the ratio, since 120 / 100 - 1 falls short of 0.2 in floats.

        From a prediction below zero the change is relative to its size, and 0 to 0 is none.
        """
        current, proposed = rows[self.current.predicted], rows[self.proposed.predicted]
        ratios = proposed / current
        if not extremes(current)[0] > 0:
            changes = np.where(proposed == current, 0, (proposed - current) / np.abs(current))
            ratios = np.where(current > 0, ratios, 1 + changes)
        edges = 1 + np.array(self.edges)
        return bands_of(ratios, edges - _ROUNDING * np.maximum(np.abs(edges), 1))


@dataclass
class _BandSums:
    changes: Changes
    totals: GroupedSums
    actual: ExactSums
    """The last of the sums, which only rows with a loss add to."""

    def add(self, rows: Rows) -> None:
        *totals, actual = self.changes.sums
        bands = self.changes.bands(rows)
        self.totals.add([each.term(rows) for each in totals], [bands])
        self.actual.add(rows.losses[actual.values], rows.loss_rows.of(bands))

    def __add__(self, other: _BandSums) -> _BandSums:
        return _BandSums(self.changes, self.totals + other.totals, self.actual + other.actual)

    def stacked(self) -> tuple[Integers, list[ExactSums]]:
        rows, totals = self.totals.stacked()
        return rows, [*totals, self.actual]
