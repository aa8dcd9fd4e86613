"""The weighted mean of a row metric: deviances, errors, and a user's own."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from lossgauge.analyses.estimator import Estimate, Estimator
from lossgauge.arrays import Floats
from lossgauge.definitions.metric import Metric, RowMetric
from lossgauge.scoring.influence import Influence, usable
from lossgauge.scoring.plan import Plan, Scaling
from lossgauge.scoring.requests import Sum
from lossgauge.scoring.results import Results
from lossgauge.scoring.rows import Rows, RowValue


@dataclass(frozen=True)
class RowScore(RowValue):
    identity: Hashable
    y: RowValue
    pred: RowValue
    metric: RowMetric = field(compare=False)

    def compute(self, rows: Rows) -> Floats:
        y, pred = rows[self.y], rows[self.pred]
        return self.metric.row_scores(y, pred, lambda: rows.loss_rows.rows)


@dataclass(frozen=True)
class RowSlope(RowScore):
    by_y: bool

    def compute(self, rows: Rows) -> Floats:
        slopes = self.metric.slopes_by_y if self.by_y else self.metric.slopes_by_pred
        return slopes(rows[self.y], rows[self.pred])


@dataclass(frozen=True)
class MeanLoss(Estimator):
    """With scores `e` and weights `b` of total `B`, a row's influence is `b (e - mean) / B`."""

    metric: RowMetric

    is_mean = True

    @staticmethod
    def estimates(metric: Metric) -> bool:
        return isinstance(metric, RowMetric)

    def requests(self, plan: Plan) -> Iterator[Sum]:
        yield self._sum(plan)
        if plan.options.has_intervals:
            yield from self._slope_sums(plan).values()

    def estimate(self, results: Results) -> Estimate:
        return Estimate.of(results, self.metric.finish(self._means(results)))

    def influence(self, results: Results) -> Influence:
        plan, rows, means = results.plan, results.rows, self._means(results)
        weight = self._total_weight(results)
        by_root = 2 * self.metric.finish(means) if self.metric.root else 1
        correction = 1 if plan.options.policy else np.sqrt(rows / (rows - 1))
        return Influence(
            self._score(plan),
            centres=usable(means),
            scales=usable(correction / weight / by_root),
            weight=self._weight(plan),
            slopes={
                scaling: usable(results.sum(each) / weight / by_root)
                for scaling, each in self._slope_sums(plan).items()
            },
        )

    def _compares_rates(self, plan: Plan) -> bool:
        return self.metric.deviance or plan.options.exposure is None

    def _weight(self, plan: Plan) -> RowValue | None:
        return plan.weight if self._compares_rates(plan) else None

    def _total_weight(self, results: Results) -> Floats:
        return results.weight if self._weight(results.plan) else results.rows.astype(np.float64)

    def _compared(self, plan: Plan) -> tuple[RowValue, RowValue]:
        if self._compares_rates(plan):
            return plan.y, self.model.rate
        return plan.actual, self.model.total

    def _score(self, plan: Plan) -> RowValue:
        return RowScore(self.metric.identity, *self._compared(plan), self.metric)

    def _sum(self, plan: Plan) -> Sum:
        return Sum(self._score(plan), self._weight(plan))

    def _means(self, results: Results) -> Floats:
        return results.sum(self._sum(results.plan)) / self._total_weight(results)

    def _slope_sums(self, plan: Plan) -> dict[Scaling, Sum]:
        """The derivatives of the scores by the logarithm of each factor that they depend on."""
        metric, weight = self.metric, self._weight(plan)
        return {
            scaling: Sum(RowSlope(metric.identity, *self._compared(plan), metric, by_y), weight)
            for scaling, by_y in ((plan.load, True), (self.model.rebasing, False))
            if scaling is not None
        }
