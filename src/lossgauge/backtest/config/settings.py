"""The part of a configuration that a run records, and that decides what it computes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lossgauge.backtest.config.tables import Evaluate, Periods
from lossgauge.backtest.periods.calendar import Calendar

WORDING = ("title", "labels")
"""The options that only the page and the messages read."""

_CHANGE_NO_FIGURE = {"baseline", "decompose", "intervals", "factors", "pairs", "table_version"}
_CHOOSE_SPANS = {"maturity", "window", "development"}


@dataclass(frozen=True)
class Settings:
    """Only the keys that are set, so that a new option with a default changes no history."""

    evaluate: Mapping[str, Any]
    periods: Mapping[str, Any]

    @classmethod
    def of(cls, evaluate: Mapping[str, Any], periods: Mapping[str, Any]) -> Settings:
        """From JSON values, which may spell out defaults."""
        return cls(_set_keys(evaluate, Evaluate), _set_keys(periods, Periods))

    @cached_property
    def text(self) -> str:
        return json.dumps({"evaluate": self.evaluate, "periods": self.periods})

    @cached_property
    def scope(self) -> str:
        """What the figures of a given span of periods depend on, beside its rows."""
        evaluate = {k: v for k, v in self.evaluate.items() if k not in _CHANGE_NO_FIGURE}
        # Each commit to an Iceberg table gives its metadata file a new name.
        evaluate["data"] = [re.sub(r"[^/\\]*\.metadata\.json$", "", p) for p in evaluate["data"]]
        periods = {k: v for k, v in self.periods.items() if k not in _CHOOSE_SPANS}
        return json.dumps([evaluate, periods])

    @cached_property
    def calendar(self) -> Calendar:
        periods = Periods(**self.periods)
        return Calendar(periods.every, periods.timezone)

    @property
    def window(self) -> int:
        return int(self.periods.get("window", 1))

    def scores_like(self, other: Settings) -> bool:
        """Whether the same rows give a period the same figures."""
        return (self.scope, self.window) == (other.scope, other.window)


def _set_keys(values: Mapping[str, Any], table: Any) -> dict[str, Any]:
    defaults = {name: field.default for name, field in table.model_fields.items()}
    return {
        name: values[name]
        for name in sorted(values)
        if name not in WORDING and values[name] is not None and values[name] != defaults.get(name)
    }
