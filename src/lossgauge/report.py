"""What `evaluate` and `impact` return. What draws and writes is imported only when it is used."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lossgauge.definitions import catalogue
from lossgauge.errors import UsageError
from lossgauge.render.result import Result
from lossgauge.sources.values.text import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lossgauge.render.charts.specs import Spec
    from lossgauge.render.view import View


class Report(Result):
    """The figures of one evaluation, as `pyarrow.Table` attributes.

    Each `plot_` method draws the whole portfolio, or one `level` of a `segment`, for every model or
    for one `model`. It returns a Matplotlib figure, which pyplot does not know of.
    """

    _FUNCTION = "evaluate"
    _MAIN_TABLE = "metrics"

    @property
    def models(self) -> list[str]:
        return list(self.settings["options"]["predicted"])

    @property
    def winner(self) -> str | None:
        """The model that is better beyond chance, or None. It needs a `baseline`."""
        rows = self.findings.to_pylist()
        return next((row["model"] for row in rows if row["kind"] == "winner"), None)

    def value(
        self, metric: Any, model: str | None = None, segment: str | None = None, level: Any = None
    ) -> float | None:
        """One figure: of the whole portfolio, or of a `level` of a `segment`. None if undefined.

        `metric` is a name or a metric object. A parameter, as in `mean_pinball_loss:0.9`, is
        optional where there is one such metric, and so is `model` where there is one model. With
        a `segment`, no `level` means the rows whose key is missing.
        """
        from lossgauge.render.view import matching

        if model is None and len(self.models) > 1:
            raise UsageError(f"Name one of the models: {', '.join(self.models)}.")
        model = self.models[0] if model is None else model
        name = self._metric_name(str(getattr(metric, "name", metric)))
        rows = matching(self.metrics, metric=name, model=model, segment=segment, level=label(level))
        found: float | None = rows["value"][0].as_py()
        return found

    def plot_lift(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """Actual against predicted in each bucket, over the bucket's exposure."""
        return self._plot("lift", segment, level, model)

    def plot_lorenz(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """The share of losses against the share of exposure, highest predictions first."""
        return self._plot("lorenz", segment, level, model)

    def plot_double_lift(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """Actual, model and baseline, in buckets of model over baseline."""
        return self._plot("double_lift", segment, level, model)

    def plot_loss_ratio(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """Actual and expected loss ratios, in buckets of expected total over premium."""
        return self._plot("loss_ratio", segment, level, model)

    def plot_reliability(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """Actual against predicted, in the blocks of the isotonic fit."""
        return self._plot("reliability", segment, level, model)

    def plot_actual_to_expected(
        self, segment: str | None = None, level: Any = None, *, model: str | None = None
    ) -> Figure:
        """A/E with its 95% interval, in every level of `segment` (default: the first)."""
        from lossgauge.render.sections.segments import ratio_chart

        view = self._view().of_model(model)
        if segment is None and view.segments:
            segment = view.segments[0]
        return _drawn(ratio_chart(view, segment, label(level)))

    def plot_one_way(self, factor: str, *, model: str | None = None) -> Figure:
        """The actual and each model's predicted rate along one of `factors`, over its exposure."""
        from lossgauge.render.sections.one_way import factor_chart

        return _drawn(factor_chart(self._view().of_model(model), factor))

    def _metric_name(self, typed: str) -> str:
        known = self.settings["metrics"]
        if typed in known:
            return typed
        with suppress(UsageError):  # looking it up in the table then lists the choices
            typed = catalogue.full_name(typed)
        alike: list[str] = [each for each in known if each.partition(":")[0] == typed]
        return alike[0] if len(alike) == 1 else typed

    def _plot(self, table: str, segment: str | None, level: Any, model: str | None) -> Figure:
        from lossgauge.render.section import chart_of

        return _drawn(chart_of(self._view().at(segment, label(level), model), table))

    def _view(self) -> View:
        from lossgauge.render.view import View

        return View(self.tables(), self.settings)

    def _other_schemas(self) -> dict[str, pa.Schema]:
        from lossgauge.analyses.impact import ONE_WAY

        return {"one_way": ONE_WAY}


class Impact(Result):
    """Who pays more or less under the proposed model, as `pyarrow.Table` attributes.

    `changes` has the totals in each band of change, and `one_way` those in each level of each
    factor. Each `plot_` method returns a Matplotlib figure, which pyplot does not know of.
    """

    _FUNCTION = "impact"
    _MAIN_TABLE = "changes"

    def plot_changes(self) -> Figure:
        """The share of rows in each band of change."""
        from lossgauge.render.sections.changes import chart

        return _drawn(chart(self._view()))

    def plot_one_way(self, factor: str) -> Figure:
        """The mean change along one of `factors`, over its exposure."""
        from lossgauge.render.sections.changes_by_factor import factor_chart

        return _drawn(factor_chart(self._view(), factor))

    def _view(self) -> View:
        from lossgauge.render.view import ImpactView

        # This `one_way` has other columns than a report's, and so another section.
        tables = dict(self.tables())
        tables["changes_by_factor"] = tables.pop("one_way")
        return ImpactView(tables, self.settings)

    def _other_schemas(self) -> dict[str, pa.Schema]:
        from lossgauge import analyses, findings
        from lossgauge.scoring.analysis import Analysis

        schemas = {kind.name: kind.schema for kind in analyses.defined(Analysis)}
        schemas["in_sample"] = schemas.pop("metrics")
        return schemas | {"findings": findings.SCHEMA}


def _drawn(spec: Spec) -> Figure:
    from lossgauge.render.charts.drawing import draw

    return draw(spec)
