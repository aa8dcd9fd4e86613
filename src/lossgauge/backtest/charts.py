"""One metric over time, with its intervals, bounds and breaches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import FuncFormatter, MaxNLocator

from lossgauge.backtest.checks import BREACH, INSUFFICIENT, Verdict
from lossgauge.backtest.past import GAP, Standing
from lossgauge.backtest.store import Row
from lossgauge.render import canvas

_Z_95 = 1.96
_RING: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "mec": "#c00000", "mew": 1.6}
_HOLLOW: dict[str, Any] = {"marker": "x", "ms": 8, "color": canvas.GREY}


def over_time(
    title: str,
    periods: Sequence[Standing],
    rows: Mapping[str, Sequence[Row]],
    verdicts: Sequence[Verdict],
) -> Markup:
    """`rows` holds each model's figures for one metric and segment level."""
    position = {each.period: index for index, each in enumerate(periods)}
    x = np.arange(len(periods))
    chart = canvas.new_chart(8.6, 3.1)
    axes = chart.subplots()
    keys: dict[str, Any] = {}
    models = []

    def series(points: Sequence[tuple[str, float | None]]) -> Any:
        values = np.full(len(x), np.nan)
        for period, value in points:
            values[position[period]] = np.nan if value is None else value
        return values

    for index, (model, own) in enumerate(rows.items()):
        style = canvas.model_style(index)
        values, errors = (series([(r["period"], r[n]) for r in own]) for n in ("value", "stderr"))
        models.append((axes.plot(x, values, ms=3.5, lw=1.2, **style)[0], model))
        spread = values - _Z_95 * errors, values + _Z_95 * errors
        axes.vlines(x, *spread, color=style["color"], alpha=0.3, lw=3)
        for check in sorted({each.check for each in verdicts}):
            judged = [each for each in verdicts if (each.model, each.check) == (model, check)]
            # A bound that follows a reference is the model's own.
            colour = style["color"] if any(each.reference for each in judged) else canvas.INK
            for side in ("low", "high"):
                bound = series([(each.period, getattr(each, side)) for each in judged])
                if not np.isnan(bound).all():
                    edges = np.repeat(x, 2) + np.tile([-0.5, 0.5], len(x))
                    [line] = axes.plot(edges, np.repeat(bound, 2), "--", lw=0.9, color=colour)
                    keys.setdefault("bound", line)
    for status, mark in ((BREACH, _RING), (INSUFFICIENT, _HOLLOW)):
        marked = [each for each in verdicts if each.status == status and each.value is not None]
        if marked:
            at = [position[each.period] for each in marked]
            [keys[status]] = axes.plot(at, np.array([e.value for e in marked]), ls="", **mark)
    gaps = np.array([False, *(each.status == GAP for each in periods), False])
    for start, stop in np.flatnonzero(np.diff(gaps)).reshape(-1, 2):
        keys[GAP] = axes.axvspan(start - 0.5, stop - 0.5, color=canvas.PALE, lw=0)
    axes.set_xlim(-0.5, len(x) - 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
    names = dict(enumerate(position))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: names.get(round(at), "")))
    canvas.label(axes, title, "", "")
    canvas.legend(chart, [*models, *((artist, name) for name, artist in keys.items())])
    return canvas.inline_svg(chart)
