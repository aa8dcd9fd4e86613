"""The concentration Gini, and the ordered Gini, which is that over the perfect ranking's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lossgauge.analyses.estimator import Estimate, Estimator
from lossgauge.analyses.gini_influence import GiniInfluence, GiniTable
from lossgauge.analyses.orders import by_prediction
from lossgauge.arrays import Floats
from lossgauge.definitions import catalogue, ratios
from lossgauge.definitions.metric import Metric
from lossgauge.engine.job import POSITIVE_LOSS, WEIGHT
from lossgauge.engine.ranking.area import Area
from lossgauge.engine.ranking.knots import Knots
from lossgauge.kernels.exact.scaled import Scaled
from lossgauge.scoring.influence import Influence, usable
from lossgauge.scoring.plan import Plan
from lossgauge.scoring.requests import Order, Request, Sort, Sum
from lossgauge.scoring.results import Results
from lossgauge.scoring.rows import Operation
from lossgauge.wording import counted


class LossCurve:
    """One order's curve of positive loss against weight in each level, in exact integers."""

    def __init__(self, results: Results, order: Order, of_all_rows: Order | None = None) -> None:
        """An order of the loss rows alone takes the total weight from one `of_all_rows`."""
        self._results, self._order, self._sorted = results, order, results.sorted(order)
        self.loss = self._sorted.totals[POSITIVE_LOSS]
        self.weight = results.sorted(of_all_rows or order).totals[WEIGHT]

    @staticmethod
    def requests(plan: Plan, order: Order) -> Iterator[Sort]:
        yield Sort(order, Area())
        if plan.options.has_intervals:
            yield Sort(order, Knots())

    @property
    def excess_area(self) -> Scaled:
        """The Gini times loss times weight. Rows left out come last, at the curve's full height."""
        return self._sorted[Area()] + (self.weight - self._sorted.totals[WEIGHT]) * self.loss

    @property
    def gini(self) -> Floats:
        return self.excess_area.over(self.loss * self.weight)

    def influence(self) -> GiniInfluence:
        return self._results.remembered(("gini", self._order), self._influence)

    def _influence(self) -> GiniInfluence:
        results, knots = self._results, self._sorted[Knots()]
        sorted_share = self._sorted.totals[WEIGHT].over(self.weight)[knots.levels]
        knots = knots._replace(
            weight_before=knots.weight_before * sorted_share,
            weight_after=knots.weight_after * sorted_share,
        )
        table = GiniTable.of_knots(knots, self.gini, self.loss.floats(), self.weight.floats())
        order = replace(self._order, score=results.score(self._order))
        positive_loss = Operation(np.maximum, results.plan.loss, 0.0)
        return GiniInfluence(table, order, positive_loss, results.cells)


@dataclass(frozen=True)
class ConcentrationGini(Estimator):
    @staticmethod
    def estimates(metric: Metric) -> bool:
        return metric.name == catalogue.CONCENTRATION_GINI

    def order(self, plan: Plan) -> Order:
        return by_prediction(plan, self.model)

    def requests(self, plan: Plan) -> list[Request]:
        return [*LossCurve.requests(plan, self.order(plan)), _negatives(plan)]

    def estimate(self, results: Results) -> Estimate:
        curve = LossCurve(results, self.order(results.plan))
        no_losses = curve.loss.values == 0, ratios.NO_LOSSES
        return _noting_clamps(results, Estimate.of(results, curve.gini, no_losses))

    def influence(self, results: Results) -> Influence:
        return Influence(LossCurve(results, self.order(results.plan)).influence())


@dataclass(frozen=True)
class OrderedGini(Estimator):
    """`G / P`, on which a row has the influence `(u_G - u_P G / P) / P`."""

    @staticmethod
    def estimates(metric: Metric) -> bool:
        return metric.name == catalogue.ORDERED_GINI

    def requests(self, plan: Plan) -> list[Request]:
        own = LossCurve.requests(plan, by_prediction(plan, self.model))
        return [*own, *LossCurve.requests(plan, _by_actual(plan)), _negatives(plan)]

    def estimate(self, results: Results) -> Estimate:
        own, perfect = self._curves(results)
        best, square = perfect.excess_area, own.loss * own.weight
        no_spread = (best * round(1 / ratios.ROUNDING_NOISE) - square).values <= 0
        estimate = Estimate.of(
            results,
            own.excess_area.over(best * np.where(no_spread, 0, 1).astype(object)),
            (own.loss.values == 0, ratios.NO_LOSSES),
            (no_spread, ratios.NO_SPREAD),
        )
        return _noting_clamps(results, estimate)

    def influence(self, results: Results) -> Influence:
        own, perfect = self._curves(results)
        ordered = usable(self.estimate(results).values)
        return Influence(own.influence(), ordered, perfect.influence(), usable(1 / perfect.gini))

    def _curves(self, results: Results) -> tuple[LossCurve, LossCurve]:
        order = by_prediction(results.plan, self.model)
        return LossCurve(results, order), LossCurve(results, _by_actual(results.plan), order)


def _by_actual(plan: Plan) -> Order:
    """Rows without a loss come last, where the curve is already flat, so they need no sort."""
    return Order(plan.y, plan.weight_or_one, of_losses=True)


def _negatives(plan: Plan) -> Sum:
    return Sum(Operation(np.less, plan.y, 0.0), of_losses=True)


def _noting_clamps(results: Results, estimate: Estimate) -> Estimate:
    negative = results.sum(_negatives(results.plan))
    for level in np.flatnonzero(negative):
        clamped = f"{counted(int(negative[level]), 'negative actual')} counted as 0"
        estimate.notes[level] = "; ".join(filter(None, (estimate.notes[level], clamped)))
    return estimate
