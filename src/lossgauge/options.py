"""The arguments of an evaluation, checked once, whether they come from Python, flags or TOML."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from lossgauge.definitions import catalogue
from lossgauge.definitions.arguments import check_bucketing, check_choice
from lossgauge.definitions.tweedie import checked_power
from lossgauge.errors import UsageError, suggest


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to compute. `lossgauge.evaluate` documents each field."""

    actual: str
    predicted: str | Sequence[str] | Mapping[str, str]
    weight: str | None = None
    exposure: str | None = None
    predicted_as: str | None = None
    target: str | None = None
    metrics: str | Sequence[str] | None = None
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

    def __post_init__(self) -> None:
        self._check_columns()
        self._check_metrics()
        check_bucketing(self.buckets, self.bucket_by, self.ties)
        check_choice("on_invalid", self.on_invalid, ("raise", "drop"))
        for name, flag in (("intervals", self.intervals), ("decompose", self.decompose)):
            if flag not in (True, False, None):
                raise UsageError(f"{name} must be true or false, not {flag!r}.")
        if self.buckets < 1:
            raise UsageError(f"buckets must be at least 1, not {self.buckets}.")
        if self.cap is not None and not (isinstance(self.cap, Real) and 0 < self.cap < math.inf):
            raise UsageError(f"cap must be a finite number above zero, not {self.cap!r}.")
        if self.baseline is not None and self.baseline not in list(self.models):
            raise UsageError(
                f"baseline {self.baseline!r} is none of the models: {', '.join(self.models)}."
                + suggest(str(self.baseline), self.models)
            )

    @property
    def models(self) -> dict[str, str]:
        """Each model's name, and its column or product of columns."""
        if isinstance(self.predicted, Mapping):
            return dict(self.predicted)
        return {column: column for column in _listed(self.predicted)}

    @property
    def metric_names(self) -> tuple[str, ...]:
        if self.metrics is not None:
            return tuple(dict.fromkeys(_listed(self.metrics)))
        return catalogue.TARGETS[str(self.target)].metrics

    @property
    def tweedie_power(self) -> float:
        """The power of `mean_tweedie_deviance` and `d2_tweedie_score`."""
        if self.power is not None:
            return checked_power(self.power)
        return catalogue.TARGETS[self.target].power if self.target else 0.0

    @property
    def has_intervals(self) -> bool:
        return bool(self.intervals) or self.baseline is not None

    def described(self) -> dict[str, Any]:
        """As JSON values, with the defaults filled in. `by` is left to its segmentations."""
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.name != "by"
        } | {
            "predicted": self.models,
            "metrics": None if self.metrics is None else list(self.metric_names),
            "power": self.tweedie_power,
            "buckets": int(self.buckets),
            "cap": None if self.cap is None else float(self.cap),
            "intervals": self.has_intervals,
        }

    def _check_columns(self) -> None:
        listed = list(self.predicted) if isinstance(self.predicted, Mapping) else None
        names = listed if listed is not None else _listed(self.predicted)
        if not names or not all(isinstance(name, str) for name in names):
            raise UsageError("predicted must be a column's name, a list of them, or a mapping.")
        if len(set(names)) < len(names):
            raise UsageError(f"predicted names a model twice: {', '.join(names)}.")
        optional = {"weight": self.weight, "exposure": self.exposure, "premium": self.premium}
        given = [(role, name) for role, name in optional.items() if name is not None]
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
            raise UsageError("Give a target ('frequency', 'severity' or 'cost'), or metrics.")
        known = catalogue.function_names()
        for name in () if self.metrics is None else _listed(self.metrics) or [""]:
            if name not in known:
                raise UsageError(
                    f"There is no metric {name!r}.{suggest(str(name), known)}"
                    f" The metrics are {', '.join(known)}."
                )
        power = self.tweedie_power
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


def _listed(names: Any) -> list[Any]:
    if isinstance(names, set | frozenset):
        return sorted(names, key=str)
    return list(names) if hasattr(names, "__iter__") and not isinstance(names, str) else [names]
