"""The array functions in plain NumPy and Python, short enough to check by eye.

Sums use `math.fsum` and rankings use Python integers, so nothing is rounded before the result.
`lossgauge.metrics` and `lossgauge.evaluate` give the same bits, faster.
"""

import math
import operator
from bisect import bisect_right
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from lossgauge.arrays import BigIntegers, Floats, Integers
from lossgauge.definitions import catalogue, multinomial, ratios, row_metrics
from lossgauge.definitions.arguments import (
    RowFunction,
    check_bucketing,
    row_functions,
)
from lossgauge.definitions.columns import paired, rankable, scorable
from lossgauge.definitions.domains import Domain
from lossgauge.definitions.metric import RowMetric
from lossgauge.errors import DataError

__all__ = catalogue.array_function_names()

# Row metrics


@np.errstate(all="ignore")  # _sum reports an overflow
def mean_loss(metric: RowMetric, y: Any, pred: Any, weight: Any = None) -> float:
    """The figure of any row metric."""
    y, pred, weight = scorable(metric.domain, y, pred, weight)
    mean = _sum(weight * metric.formula(y, pred)) / _sum(weight)
    return float(metric.finish(np.array(mean)))


# mean_poisson_deviance, mean_absolute_error and the rest of definitions/row_metrics.py.
globals().update(row_functions(mean_loss, __name__))
if TYPE_CHECKING:

    def __getattr__(name: str) -> RowFunction: ...


def mean_multinomial_deviance(y: Any, proba: Any, weight: Any = None) -> float:
    """Weighted mean of `-2 log(proba[y])`, for a model of several classes. Lower is better.

    `proba` has a column for each class, and its rows sum to 1. `y` holds column numbers, from 0.
    Probabilities count as at least `1e-12`. This is an array function only: `evaluate` lacks it.

    >>> round(mean_multinomial_deviance([0, 2], [[0.5, 0.3, 0.2], [0.1, 0.4, 0.5]]), 4)
    1.3863
    """
    y, _, weight = paired(y, y, weight)
    return mean_loss(multinomial.DEVIANCE, y, multinomial.of_observed(y, proba), weight)


def d2_tweedie_score(y: Any, pred: Any, weight: Any = None, power: float = 0.0) -> float:
    """`1 - deviance / deviance of the weighted mean of y`. 1 is perfect and 0 is no skill.

    Raises where that mean is itself a perfect or an impossible prediction.

    >>> round(d2_tweedie_score([0, 1, 3], [0.5, 1, 2], power=1), 4)
    0.666
    """
    return _d2(row_metrics.mean_tweedie_deviance(power), y, pred, weight)


def d2_binomial_score(y: Any, pred: Any, weight: Any = None) -> float:
    """`1 - binomial deviance / that of the weighted mean of y`. 1 is perfect and 0 is no skill.

    Raises where `y` is all 0 or all 1.

    >>> round(d2_binomial_score([0, 1], [0.25, 0.75]), 4)
    0.585
    """
    return _d2(row_metrics.mean_binomial_deviance(), y, pred, weight)


@np.errstate(all="ignore")
def _d2(deviance: RowMetric, y: Any, pred: Any, weight: Any) -> float:
    y, pred, weight = scorable(deviance.domain, y, pred, weight)
    mean = np.full(len(y), _sum(weight * y) / _sum(weight))
    if not deviance.domain.pred.accepts_all(mean):
        raise DataError(f"D2 is undefined: {ratios.NO_NULL_MODEL}.")
    null_deviance = mean_loss(deviance, y, mean, weight)
    if not ratios.has_spread(deviance, mean[:1], np.array([null_deviance])):
        raise DataError(f"D2 is undefined: {ratios.NO_SPREAD}.")
    return 1 - mean_loss(deviance, y, pred, weight) / null_deviance


@np.errstate(all="ignore")
def actual_to_expected(y: Any, pred: Any, weight: Any = None) -> float:
    """Weighted sum of `y` over weighted sum of `pred`. Above 1, the model predicts too little.

    >>> actual_to_expected([0, 3], [1, 1])
    1.5
    """
    y, pred, weight = scorable(Domain(), y, pred, weight)
    expected = _sum(weight * pred)
    if expected == 0:
        raise DataError(f"A/E is undefined: {ratios.NO_EXPECTED}.")
    return _sum(weight * y) / expected


# Rankings


def concentration_gini(y: Any, score: Any, weight: Any = None) -> float:
    """Twice the area between the diagonal and the curve of losses, ranked by falling `score`.

    The curve is the cumulative share of `weight * y` against that of `weight`, both clamped at 0.
    Equal scores form one straight segment. Higher is better, and 0 is no skill.

    >>> concentration_gini([0, 1], [1, 2], [3, 1])
    0.75
    """
    columns = rankable(y, score, weight)
    return float(_gini(*columns)) if columns else 0.0


def ordered_gini(y: Any, pred: Any, weight: Any = None) -> float:
    """The concentration Gini of `pred` over that of `y` itself. 1 is a perfect ranking.

    >>> ordered_gini([0, 1, 3], [0.1, 0.2, 0.3])
    1.0
    """
    columns = rankable(y, pred, weight)
    if not columns:
        return 0.0
    y, pred, weight = columns
    perfect = _gini(y, y, weight)
    return float(_gini(y, pred, weight) / perfect) if perfect > ratios.ROUNDING_NOISE else 0.0


def roc_auc(y: Any, pred: Any, weight: Any = None) -> float:
    """The chance that a row with `y = 1` outranks one with `y = 0`. A tie counts half.

    1 is a perfect ranking and 0.5 is no skill. `pred` may be any score. A `y` between 0 and 1
    counts as that share of each. Raises where `y` is all 0 or all 1.

    >>> roc_auc([0, 1, 0, 1], [0.1, 0.3, 0.3, 0.9])
    0.875
    """
    y, pred, weight = scorable(catalogue.describe(catalogue.ROC_AUC).domain, y, pred, weight)
    weights, events = _running_sums(*_ranking(pred), weight, weight * y)
    others = weights - events
    if not (events[-1] and others[-1]):
        raise DataError(f"AUC is undefined: {ratios.NO_SPREAD}.")
    return _twice_area(others, events) / int(2 * events[-1] * others[-1])


def lift_curve(
    y: Any,
    pred: Any,
    weight: Any = None,
    buckets: int = 10,
    *,
    bucket_by: str = "rows",
    ties: str = "share",
) -> list[dict[str, float]]:
    """`bucket`, `rows`, `mean_y`, `mean_pred` and `lift` for each bucket, highest `pred` first.

    Buckets hold equal rows, or equal weight with `bucket_by="weight"`. A tie that crosses a cut
    is shared pro rata, or filled in input order with `ties="row_order"`. `lift` is `mean_y` over
    the overall weighted mean.

    >>> [bucket["lift"] for bucket in lift_curve([0, 3, 0, 5], [1, 1, 1, 2], buckets=2)]
    [1.5, 0.5]
    """
    check_bucketing(buckets, bucket_by, ties)
    columns = rankable(y, pred, weight, buckets)
    if not columns:
        return []
    y, pred, weight = columns
    order, edges = _ranking(pred)
    if ties == "row_order":
        edges = np.arange(len(y) + 1)
    with np.errstate(all="ignore"):
        sums = _running_sums(order, edges, weight, weight * y, weight * pred)
    rows, (weights, losses, _) = edges.astype(object), sums

    measure, buckets = rows if bucket_by == "rows" else weights, int(buckets)
    cuts = [Fraction(cut * measure[-1], buckets) for cut in range(1, buckets)]

    def sums_at(cut: Fraction) -> list[Fraction]:
        """Rows, weight, loss and expected before the cut, with a share of the tie that it meets."""
        whole = math.floor(cut)
        tie = bisect_right(measure, whole) - 1
        into, size = (whole if bucket_by == "rows" else cut) - measure[tie], _step(measure, tie)
        return [
            Fraction(each[tie] * size + into * _step(each, tie), size) for each in (rows, *sums)
        ]

    ends = [[Fraction(each[end]) for each in (rows, *sums)] for end in (0, -1)]
    curve = []
    for bucket, (start, end) in enumerate(pairwise([ends[0], *map(sums_at, cuts), ends[1]]), 1):
        count, mass, loss, expected = map(operator.sub, end, start)
        if count:
            mean_y = loss / mass if mass else 0
            curve.append(
                {
                    "bucket": bucket,
                    "rows": int(count) if bucket_by == "rows" else float(count),
                    "mean_y": float(mean_y),
                    "mean_pred": float(expected / mass) if mass else 0.0,
                    "lift": float(mean_y * weights[-1] / losses[-1]) if losses[-1] else 0.0,
                }
            )
    return curve


def top_bucket_lift(
    y: Any,
    pred: Any,
    weight: Any = None,
    buckets: int = 10,
    *,
    bucket_by: str = "rows",
    ties: str = "share",
) -> float:
    """The `lift` of the first bucket of `lift_curve`; 0 where the curve is empty.

    >>> top_bucket_lift([4, 0, 0, 0], [1, 1, 1, 1], buckets=2)
    1.0
    """
    curve = lift_curve(y, pred, weight, buckets, bucket_by=bucket_by, ties=ties)
    return curve[0]["lift"] if curve else 0.0


@np.errstate(all="ignore")
def _gini(y: Floats, score: Floats, weight: Floats) -> Fraction:
    weights, losses = _running_sums(*_ranking(score), weight, weight * np.maximum(y, 0))
    square = weights[-1] * losses[-1]
    return Fraction(_twice_area(weights, losses), square) - 1 if square else Fraction(0)


def _twice_area(across: BigIntegers, up: BigIntegers) -> int:
    """Under the straight lines that join the points."""
    return int(np.dot(np.diff(across), up[:-1] + up[1:]))


def _ranking(score: Floats) -> tuple[Integers, Integers]:
    """The rows by falling score, and the ranks at which each tie starts and the last one ends."""
    order = np.argsort(-score, kind="stable")
    ranked = score[order]
    return order, np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))


def _running_sums(order: Integers, edges: Integers, *columns: Floats) -> BigIntegers:
    """Each column's exact sum before each edge, as integers in one common unit."""
    fractions, exponents = np.frexp(_finite(np.stack(columns))[:, order])
    mantissas = (fractions * 2**53).astype(np.int64).astype(object)
    integers = mantissas << (exponents - exponents.min()).astype(object)
    sums = np.zeros((len(columns), len(order) + 1), object)
    sums[:, 1:] = integers.cumsum(axis=1)
    return sums[:, edges]


def _step(running: BigIntegers, tie: int) -> int:
    return int(running[tie + 1] - running[tie])


# Sums


def _finite(terms: Floats) -> Floats:
    if not np.isfinite(terms).all():
        raise DataError(ratios.OVERFLOW)
    return terms


def _sum(terms: Floats) -> float:
    try:
        return math.fsum(_finite(terms).tolist())
    except OverflowError:
        raise DataError(ratios.OVERFLOW) from None
