"""The arguments of an evaluation, checked once, whether they come from Python, flags or TOML."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral, Real
from typing import Any

from lossgauge.definitions import catalogue
from lossgauge.definitions.arguments import check_bucketing, check_choice
from lossgauge.definitions.foreign import ForeignFormula
from lossgauge.definitions.metric import Metric, RowMetric
from lossgauge.definitions.tweedie import checked_power
from lossgauge.errors import UsageError, suggest

_CHOICES = ("predicted_as", "target", "bucket_by", "ties", "on_invalid")
_FLAGS = ("intervals", "decompose", "rebase", "predicted_capped", "pairs")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to compute. `lossgauge.evaluate` documents each field."""

    actual: str
    predicted: str | Sequence[str] | Mapping[str, str]
    weight: str | None = None
    exposure: str | None = None
    predicted_as: str | None = None
    target: str | None = None
    metrics: Any = None
    power: float | None = None
    buckets: int = 10
    bucket_by: str = "rows"
    ties: str = "share"
    by: Any = None
    cap: float | None = None
    on_invalid: str = "raise"
    intervals: bool = False
    baseline: str | None = None
    premium: str | None = None
    decompose: bool | None = None
    rebase: bool = False
    predicted_capped: bool | None = None
    holdout: Any = None
    policy: str | None = None
    factors: Any = None
    pairs: bool = True
    title: str | None = None
    labels: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        for name in _CHOICES:
            if isinstance(choice := getattr(self, name), str):
                object.__setattr__(self, name, choice.strip().lower())
        if not isinstance(self.predicted, str | Mapping):  # an iterator can be read only once
            object.__setattr__(self, "predicted", _listed(self.predicted))
        if self.metrics is not None:
            object.__setattr__(self, "metrics", tuple(map(_guarded, _listed(self.metrics))))
        self._check_columns()
        self._check_metrics()
        check_bucketing(self.buckets, self.bucket_by, self.ties)
        check_choice("on_invalid", self.on_invalid, ("raise", "drop"))
        self._check_wording()
        for name in _FLAGS:
            if (flag := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_flag(name, flag))
        if self.buckets < 1:
            raise UsageError(f"buckets must be at least 1, not {self.buckets}.")
        if self.cap is not None and not (isinstance(self.cap, Real) and 0 < self.cap < math.inf):
            raise UsageError(f"cap must be a finite number above zero, not {self.cap!r}.")
        if self.predicted_capped is not None and self.cap is None:
            raise UsageError("predicted_capped only has a meaning with cap. Add it, or drop it.")
        if self.baseline is not None and self.baseline not in list(self.models):
            raise UsageError(
                f"baseline {self.baseline!r} is none of the models: {', '.join(self.models)}."
                + suggest(str(self.baseline), self.models)
            )

    @property
    def models(self) -> dict[str, str]:
        """Each model's name, and its column or sum of products."""
        if isinstance(self.predicted, Mapping):
            return dict(self.predicted)
        return {column: column for column in _listed(self.predicted)}

    @cached_property
    def asked_metrics(self) -> tuple[Metric, ...]:
        """Those of `metrics`, or else the target's."""
        given = (
            catalogue.TARGETS[str(self.target)].metrics if self.metrics is None else self.metrics
        )
        by_name: dict[str, Metric] = {}
        for metric in map(self._metric, given):
            first = by_name.setdefault(metric.name, metric)
            if first != metric and isinstance(getattr(metric, "formula", None), ForeignFormula):
                raise UsageError(f"Two of the metrics are named {metric.name!r}. Rename one.")
        return tuple(by_name.values())

    @property
    def metric_names(self) -> tuple[str, ...]:
        return tuple(metric.name for metric in self.asked_metrics)

    @cached_property
    def reported_metrics(self) -> tuple[Metric, ...]:
        """Those that have rows in a report's `metrics`."""
        reported = [each for each in self.asked_metrics if each.name != catalogue.LIFT_CURVE]
        if self.premium is not None:
            reported.append(catalogue.describe(catalogue.LOSS_RATIO_GINI))
        return tuple(reported)

    @property
    def lead_metric(self) -> Metric | None:
        """The one that models are judged on: a deviance if there is one, else the first."""
        ranking = [each for each in self.reported_metrics if each.better != "nearer 1"]
        return max(ranking, key=lambda each: (each.deviance, each.has_stderr), default=None)

    def wants(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.metric_names)

    @property
    def tweedie_power(self) -> float:
        """The power of `mean_tweedie_deviance` and `d2_tweedie_score`."""
        if self.power is not None:
            return checked_power(self.power)
        return catalogue.TARGETS[self.target].power if self.target else 0.0

    @property
    def has_intervals(self) -> bool:
        return bool(self.intervals) or self.baseline is not None

    @property
    def basis_unknown(self) -> bool:
        """Whether losses are capped, and the predictions may be of capped or of whole losses."""
        return self.cap is not None and self.predicted_capped is None

    def described(self) -> dict[str, Any]:
        """As JSON values, with the defaults filled in. `by` and `factors` need the columns."""
        unread = ("by", "factors")
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.name not in unread
        } | {
            "predicted": self.models,
            "metrics": None if self.metrics is None else list(self.metric_names),
            "power": self.tweedie_power,
            "buckets": int(self.buckets),
            "cap": None if self.cap is None else float(self.cap),
            "intervals": self.has_intervals,
            "holdout": None if self.holdout is None else list(map(str, _listed(self.holdout))),
            "labels": None if self.labels is None else dict(self.labels),
        }

    def _metric(self, given: Any) -> Metric:
        if isinstance(given, str):
            return catalogue.describe(catalogue.full_name(given), power=self.tweedie_power)
        if not isinstance(given, Metric):
            raise UsageError(
                "metrics takes names, and objects such as RowMetric(name, formula) and"
                f" PinballLoss(0.9), not {given!r}."
            )
        return given

    def _check_wording(self) -> None:
        if not isinstance(self.title, str | None):
            raise UsageError(f"title must be text, not {self.title!r}.")
        if self.labels is not None and not (
            isinstance(self.labels, Mapping)
            and all(isinstance(text, str) for pair in self.labels.items() for text in pair)
        ):
            raise UsageError('labels must map names to text, as in {"glm": "Current tariff"}.')

    def _check_columns(self) -> None:
        names = _listed(self.predicted)
        if not names or not all(isinstance(name, str) for name in names):
            raise UsageError("predicted must be a column's name, a list of them, or a mapping.")
        if len(set(names)) < len(names):
            raise UsageError(f"predicted names a model twice: {', '.join(names)}.")
        optional = ("weight", "exposure", "premium", "policy")
        given = [(role, name) for role in optional if (name := getattr(self, role)) is not None]
        predicted = [("predicted", column) for column in self.models.values()]
        for role, name in (("actual", self.actual), *predicted, *given):
            if not isinstance(name, str):
                raise UsageError(f"{role} must be a column's name, not a {type(name).__name__}.")
        if self.exposure is None:
            if self.predicted_as is not None:
                raise UsageError(
                    "predicted_as only has a meaning with exposure. Add it, or drop it."
                )
        elif self.weight is not None:
            raise UsageError(
                "Give weight or exposure, not both: weight if actual is already a rate,"
                " exposure if it is a total."
            )
        elif self.predicted_as is None:
            raise UsageError(
                "With exposure, predicted_as is required: 'rate' if predictions are per unit of"
                " exposure, 'total' if they already include each row's exposure."
            )
        else:
            check_choice("predicted_as", self.predicted_as, ("rate", "total"))

    def _check_metrics(self) -> None:
        if self.target is not None:
            check_choice("target", self.target, tuple(catalogue.TARGETS))
        elif self.metrics is None:
            targets = " or ".join(map(repr, catalogue.TARGETS))
            raise UsageError(f"Give a target ({targets}), or metrics.")
        if not self.asked_metrics:
            raise UsageError(
                f"metrics names no metric. Choose from {', '.join(catalogue.function_names())}."
            )
        power = self.tweedie_power
        if self.target == "probability" and self.metrics is None and power:
            raise UsageError("target 'probability' has no Tweedie power. Leave power out.")
        if self.target in ("frequency", "severity") and power != (
            fixed := catalogue.TARGETS[self.target].power
        ):
            raise UsageError(
                f"target {self.target!r} has power {fixed:g}, not {power:g}."
                " For another power, use target 'cost' or name the metrics."
            )


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """Where and how to compute. Nothing here changes a figure."""

    client: Any = field(default=None, repr=False)
    memory_limit: int | str | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if (limit := self.memory_bytes) is not None and limit < 1 << 20:
            raise UsageError(
                f"memory_limit {self.memory_limit!r} is only {limit:,} bytes."
                " Give it a unit, as in '2GiB'."
            )

    def opening(self, data: Any) -> AbstractContextManager[Any]:
        """Pairing Dask columns may count their rows, which only their own client can do."""
        is_paired = hasattr(self.client, "as_current") and isinstance(data, Mapping)
        context: AbstractContextManager[Any] = (
            self.client.as_current() if is_paired else nullcontext()
        )
        return context

    @property
    def memory_bytes(self) -> int | None:
        if self.memory_limit is None:
            return None
        if isinstance(self.memory_limit, Integral):
            return int(self.memory_limit)
        from dask.utils import parse_bytes

        try:
            return int(parse_bytes(self.memory_limit))
        except (ValueError, AttributeError, OverflowError):
            raise UsageError(
                f"memory_limit must be a size such as '2GiB', not {self.memory_limit!r}."
            ) from None


def checked_flag(name: str, flag: Any) -> bool:
    """As a `bool`, since 0 and NumPy's false equal `False` but are not `False`."""
    if flag not in (True, False):
        raise UsageError(f"{name} must be true or false, not {flag!r}.")
    return bool(flag)


def _guarded(metric: Any) -> Any:
    """A user's own row metric, with its formula checked and ready to travel; else as it is."""
    if not isinstance(metric, RowMetric):
        return metric
    home = getattr(getattr(metric.formula, "func", metric.formula), "__module__", None) or ""
    if home.startswith("lossgauge."):
        return metric
    if metric.name in (*catalogue.function_names(), catalogue.LOSS_RATIO_GINI):
        raise UsageError(f"{metric.name!r} is the name of a built-in metric. Choose another.")
    return metric.changed(formula=ForeignFormula(metric.name, metric.formula))


def _listed(names: Any) -> list[Any]:
    if isinstance(names, set | frozenset):
        return sorted(names, key=str)
    return list(names) if hasattr(names, "__iter__") and not isinstance(names, str) else [names]
