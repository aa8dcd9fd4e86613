"""Actual against predicted in buckets of the prediction, and the lift of the top one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lossgauge.analyses.actual_to_expected import ActualToExpected
from lossgauge.analyses.estimator import Estimate, Estimator
from lossgauge.analyses.orders import bucket_columns, buckets, with_expected
from lossgauge.arrays import Codes, Floats
from lossgauge.definitions import catalogue, ratios
from lossgauge.definitions.chance import Z_95
from lossgauge.definitions.metric import Metric
from lossgauge.engine.job import LOSS, VALUES, WEIGHT
from lossgauge.engine.ranking.buckets import BucketSums
from lossgauge.engine.spans import runs_of
from lossgauge.kernels.bands import bands_of
from lossgauge.scoring.analysis import Analysis
from lossgauge.scoring.assembly import TableColumns
from lossgauge.scoring.influence import Influence, Variance, usable
from lossgauge.scoring.plan import Grouping, Model, Plan
from lossgauge.scoring.requests import Cells, CellSum, FollowUp, Request, Sort, Sum
from lossgauge.scoring.results import Results
from lossgauge.scoring.rows import Rows, RowValue
from lossgauge.tables import schema


def _sort(plan: Plan, model: Model) -> Sort:
    return with_expected(plan, model, buckets(plan, plan.options.ties == "row_order"))


def _sums(results: Results, model: Model) -> BucketSums:
    sort = _sort(results.plan, model)
    sums: BucketSums = results.sorted(sort.order)[sort.reading]
    return sums


class Lift(Analysis):
    """Buckets from the highest prediction down. `rows` is a float, as a cut may share a row.

    `lower` and `upper` are the range of a bucket's predictions, and `low` and `high` the 95%
    interval of its `mean_y`.
    """

    name = "lift"
    schema = schema(
        "segment:text level:text model:text bucket:count rows weight mean_y mean_pred lift"
        " lower upper low high"
    )

    def covers(self, plan: Plan, grouping: Grouping) -> bool:
        wanted = plan.options.wants(catalogue.LIFT_CURVE, catalogue.TOP_LIFT)
        return wanted and not grouping.is_factor

    def requests(self, plan: Plan, grouping: Grouping) -> Iterator[Request]:
        for model in plan.models:
            yield _sort(plan, model)
            if plan.options.has_intervals:
                yield from ActualToExpected.of(model).requests(plan)

    def follow_ups(self, results: Results) -> Iterator[FollowUp]:
        plan = results.plan
        if not (plan.options.has_intervals and results.grouping.is_whole):
            return
        for model in plan.models:
            yield from ActualToExpected.of(model).dispersion_requests(results)
            sums = _sums(results, model)
            lowers, first = np.unique(sums.lower, return_index=True)
            score = results.score(_sort(plan, model).order)
            cells = _Bands(len(lowers), score, tuple(lowers[1:].tolist()))
            residuals = Influence(plan.loss, usable(sums.ratio(LOSS, WEIGHT))[first], plan.weight)
            yield Variance(("band residuals", model.name), cells, residuals)
            yield CellSum(("band weight", model.name), cells, Sum(plan.weight_or_one))

    def rows_per_level(self, plan: Plan, rows: float) -> float:
        return len(plan.models) * min(plan.options.buckets, rows)

    def columns(self, results: Results) -> Iterator[TableColumns]:
        for model in results.plan.models:
            sums = _sums(results, model)
            weight, mean_y = sums.amount(WEIGHT), sums.ratio(LOSS, WEIGHT)
            mean_pred = sums.ratio(VALUES[0], WEIGHT)
            margins = Z_95 * np.sqrt(self._variances(results, model, mean_pred) / weight)
            yield bucket_columns(model, sums) | {
                "weight": weight,
                "mean_y": mean_y,
                "mean_pred": mean_pred,
                "lift": sums.relative_ratio(LOSS, WEIGHT),
                "low": np.where(mean_y >= 0, np.maximum(mean_y - margins, 0), mean_y - margins),
                "high": mean_y + margins,
            }

    def _variances(self, results: Results, model: Model, mean_pred: Floats) -> Floats:
        """Per unit of weight: the portfolio's dispersion times the prediction or, in the whole
        portfolio's buckets, their own variance if that is larger."""
        if not results.plan.options.has_intervals:
            return np.full(len(mean_pred), np.nan)
        sums = _sums(results, model)
        pooled = ActualToExpected.of(model).dispersion(results)[sums.levels] * np.abs(mean_pred)
        if not results.grouping.is_whole:
            return pooled
        residuals, weight = (
            results.followed_up[name, model.name] for name in ("band residuals", "band weight")
        )
        bands = np.unique(sums.lower, return_inverse=True)[1]
        own: Floats = (residuals / weight)[bands]
        return np.where(np.isnan(pooled), pooled, np.fmax(own, pooled))


@dataclass(frozen=True)
class _Bands(Cells):
    """Each row is in the first bucket that holds its score. Buckets within one tie share a cell."""

    score: RowValue
    edges: tuple[float, ...]

    def codes(self, rows: Rows) -> Codes:
        return bands_of(rows[self.score], np.array(self.edges))


@dataclass(frozen=True)
class TopLift(Estimator):
    @staticmethod
    def estimates(metric: Metric) -> bool:
        return metric.name == catalogue.TOP_LIFT

    def requests(self, plan: Plan) -> list[Sort]:
        return [_sort(plan, self.model)]

    def estimate(self, results: Results) -> Estimate:
        top = _sums(results, self.model)
        top = top.take(runs_of(top.levels)[:-1])
        values = np.full(results.size, np.nan)
        values[top.levels] = top.relative_ratio(LOSS, WEIGHT)
        loss = results.sorted(_sort(results.plan, self.model).order).totals[LOSS]
        no_weight = np.isnan(values), "the top bucket has no weight"
        return Estimate.of(results, values, (loss.values == 0, ratios.NO_LOSSES), no_weight)
