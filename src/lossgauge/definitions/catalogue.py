"""The name, label and direction of every figure, and the set that each target reports."""

from dataclasses import dataclass
from typing import Literal

from lossgauge.definitions.row_metrics import ROW_METRICS

TWEEDIE = "mean_tweedie_deviance"
D2 = "d2_tweedie_score"
ACTUAL_TO_EXPECTED = "actual_to_expected"
CONCENTRATION_GINI = "concentration_gini"
ORDERED_GINI = "ordered_gini"
LIFT_CURVE = "lift_curve"
TOP_LIFT = "top_bucket_lift"
LOSS_RATIO_GINI = "loss_ratio_gini"


@dataclass(frozen=True)
class Description:
    label: str
    better: Literal["lower", "higher", "nearer 1"]
    deviance: bool = False


_OTHERS = {
    TWEEDIE: Description("Tweedie deviance", "lower", deviance=True),
    D2: Description("D2", "higher"),
    ACTUAL_TO_EXPECTED: Description("A/E", "nearer 1"),
    CONCENTRATION_GINI: Description("Concentration Gini", "higher"),
    ORDERED_GINI: Description("Ordered Gini", "higher"),
    LIFT_CURVE: Description("Lift curve", "higher"),
    TOP_LIFT: Description("Top lift", "higher"),
    LOSS_RATIO_GINI: Description("Loss-ratio Gini", "higher"),
}


def function_names() -> list[str]:
    """The array functions, which are also the names that `evaluate` takes as `metrics`."""
    return [*ROW_METRICS, *(name for name in _OTHERS if name != LOSS_RATIO_GINI)]


def describe(name: str) -> Description:
    if metric := ROW_METRICS.get(name):
        return Description(metric.label, "lower", metric.deviance)
    return _OTHERS[name]


@dataclass(frozen=True)
class Target:
    power: float
    metrics: tuple[str, ...]


def _target(power: float, deviance: str, *errors: str) -> Target:
    errors = ("mean_absolute_error", "root_mean_squared_error", *errors)
    ranking = (CONCENTRATION_GINI, ORDERED_GINI, TOP_LIFT)
    return Target(power, (deviance, D2, *errors, ACTUAL_TO_EXPECTED, *ranking))


TARGETS = {
    "frequency": _target(1.0, "mean_poisson_deviance"),
    "severity": _target(2.0, "mean_gamma_deviance", "root_mean_squared_log_error"),
    "cost": _target(1.5, TWEEDIE),
}
