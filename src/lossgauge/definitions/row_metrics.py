"""Metrics that are a weighted mean of one loss per row.

A decorated formula here becomes a function of `lossgauge.reference` and `lossgauge.metrics`, and
a name that `evaluate` accepts, with segments and standard errors.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.definitions import tweedie
from lossgauge.definitions.domains import NON_NEGATIVE, NON_ZERO, PROBABILITY, Domain

Formula = Callable[[Floats, Floats], Floats]

_PROBABILITY_MARGIN = 1e-12


@dataclass(frozen=True)
class RowMetric:
    """A mean loss, where lower is better."""

    name: str
    label: str
    formula: Formula
    domain: Domain
    root: bool = False
    """Whether the figure is the square root of the mean."""
    deviance: bool = False
    """With an exposure, a deviance compares rates and any other metric compares totals."""
    power: float | None = None
    """The Tweedie power, for that family."""

    @property
    def identity(self) -> str | float:
        """The same for metrics with the same formula."""
        return self.name if self.power is None else float(self.power)

    def finish(self, means: Floats) -> Floats:
        return np.sqrt(means) if self.root else means


ROW_METRICS: dict[str, RowMetric] = {}


def row_metric(
    label: str,
    domain: Domain | None = None,
    *,
    root: bool = False,
    deviance: bool = False,
    power: float | None = None,
) -> Callable[[Formula], Formula]:
    """Register a row formula under its own name; its docstring documents the array functions."""

    def register(formula: Formula) -> Formula:
        name = formula.__name__
        ROW_METRICS[name] = RowMetric(
            name, label, formula, domain or Domain(), root, deviance, power
        )
        return formula

    return register


@row_metric("Poisson deviance", tweedie.domain(1), deviance=True, power=1)
def mean_poisson_deviance(y: Floats, pred: Floats) -> Floats:
    """Weighted mean of `2 (y log(y / pred) - y + pred)`, for claim counts. Lower is better.

    Needs `y >= 0` and `pred > 0`. A row with `y = 0` gives `2 pred`.

    >>> round(mean_poisson_deviance([0, 2], [0.25, 1]), 4)
    0.6363
    """
    return tweedie.unit_deviance(y, pred, 1)


@row_metric("Gamma deviance", tweedie.domain(2), deviance=True, power=2)
def mean_gamma_deviance(y: Floats, pred: Floats) -> Floats:
    """Weighted mean of `2 (y / pred - 1 - log(y / pred))`, for claim sizes. Lower is better.

    Needs `y > 0` and `pred > 0`. It does not change with the currency unit.

    >>> round(mean_gamma_deviance([100, 400], [200, 200]), 4)
    0.5
    """
    return tweedie.unit_deviance(y, pred, 2)


@row_metric("Binomial deviance", Domain(PROBABILITY, PROBABILITY), deviance=True)
def mean_binomial_deviance(y: Floats, pred: Floats) -> Floats:
    """Twice the weighted log loss, for lapse and conversion models. Lower is better.

    Needs both sides between 0 and 1. Predictions are clipped to `[1e-12, 1 - 1e-12]`.

    >>> round(mean_binomial_deviance([0, 1], [0.5, 0.5]), 4)
    1.3863
    """
    chance = np.clip(pred, _PROBABILITY_MARGIN, 1 - _PROBABILITY_MARGIN)
    return -2 * (y * np.log(chance) + (1 - y) * np.log1p(-chance))


@row_metric("MAE")
def mean_absolute_error(y: Floats, pred: Floats) -> Floats:
    """Weighted mean of `|y - pred|`, in the unit of `y`. Lower is better. Zero rows count.

    >>> mean_absolute_error([50, 150], [100, 100])
    50.0
    """
    return np.abs(y - pred)


@row_metric("RMSE", root=True)
def root_mean_squared_error(y: Floats, pred: Floats) -> Floats:
    """Root of the weighted mean of `(y - pred)^2`, in the unit of `y`. Lower is better.

    >>> root_mean_squared_error([0, 2], [1, 1])
    1.0
    """
    return np.square(y - pred)


@row_metric("RMSLE", Domain(NON_NEGATIVE, NON_NEGATIVE), root=True)
def root_mean_squared_log_error(y: Floats, pred: Floats) -> Floats:
    """RMSE of `log(1 + y)` against `log(1 + pred)`. Lower is better.

    Needs both sides at or above zero. It changes with the currency unit.

    >>> round(root_mean_squared_log_error([0, 9], [1, 4]), 4)
    0.6931
    """
    # One logarithm of the ratio keeps the digits that a difference of two would cancel.
    gap: Floats = np.abs(y - pred) / (1 + np.minimum(y, pred))
    return np.square(np.log1p(gap))


@row_metric(
    "MAPE",
    Domain(NON_ZERO, advice="A zero has no percentage error: use MAE, RMSE or Poisson deviance."),
)
def mean_absolute_percentage_error(y: Floats, pred: Floats) -> Floats:
    """Weighted mean of `|y - pred| / |y|`, as a fraction. Lower is better. Any `y = 0` raises.

    >>> mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    return np.abs((y - pred) / y)


def tweedie_deviance(power: float) -> RowMetric:
    """The deviance of any power, which unlike those above takes an argument."""
    power = tweedie.checked_power(power)
    return replace(
        ROW_METRICS["mean_poisson_deviance"],
        name="mean_tweedie_deviance",
        label="Tweedie deviance",
        formula=partial(tweedie.unit_deviance, power=power),
        domain=tweedie.domain(power),
        power=power,
    )
