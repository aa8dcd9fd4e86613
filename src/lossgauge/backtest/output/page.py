"""The history as one HTML page that needs no network."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lossgauge.backtest.checks.judging import standings
from lossgauge.backtest.checks.standings import Standing
from lossgauge.backtest.checks.verdicts import BREACH, INSUFFICIENT, OK, WATCH
from lossgauge.backtest.output.grids import period_grid, spot_grid, verdict_grid
from lossgauge.backtest.output.panels import panels_of
from lossgauge.backtest.store.files import StoreFiles
from lossgauge.backtest.store.history import open_store
from lossgauge.backtest.summary import Summary
from lossgauge.io.atomic import PathLike, destination, write_text
from lossgauge.render.text.grid import Grid

_MOST_SEGMENT_CHARTS = 40
_MOST_LINES = 500
_TONES = {OK: "good", WATCH: "amber"}


def report(
    store: PathLike, output: PathLike, *, storage_options: Mapping[str, Any] | None = None
) -> Path:
    """Write the status and its reasons, each metric over time and a map of PSI. Returns the path.

    Args:
        store: The store's folder or URL, or a configuration file that names it.
        output: An `.html` file.
        storage_options: Passed to fsspec for a URL.
    """
    from lossgauge.render.html.pages import fill

    file = destination(output, (".html",))
    opened = open_store(store, storage_options)
    summary = Summary.of(opened.files, standings(opened.files, opened.current()), {})
    run = summary.run
    settings = json.loads(run.settings.text) | run.rules.model_dump(exclude_none=True)
    values = {
        "title": run.wording.get("title", "Backtest history"),
        "summary": summary,
        "tone": "alarm" if summary.exit_status else _TONES.get(summary.status, "unsure"),
        "grids": [grid for grid in _grids(summary) if grid.rows],
        "periods": period_grid(summary.periods[::-1]),
        "settings": json.dumps(settings, indent=2, ensure_ascii=False).splitlines(),
        **_charts(opened.files, summary.periods),
    }
    write_text(file, fill("backtest/history.html", **values))
    return file


def _grids(summary: Summary) -> list[Grid]:
    breaches = [verdict for each in reversed(summary.periods) for verdict in each.having(BREACH)]
    grids = [verdict_grid("Breaches", summary.run, breaches, _MOST_LINES)]
    for title, status in (("To watch", WATCH), ("Insufficient data", INSUFFICIENT)):
        verdicts = [each for each in summary.verdicts if each.status == status]
        grids.append(verdict_grid(title, summary.run, verdicts, _MOST_LINES))
    spots = sorted(summary.weak_spots, key=lambda row: row["period"], reverse=True)
    return [*grids, spot_grid(summary.run, spots[:_MOST_LINES])]


def _charts(files: StoreFiles, periods: Sequence[Standing]) -> dict[str, Any]:
    """Every metric of the whole portfolio; of segments, those that are checked, if any is."""
    from lossgauge.backtest.output.charts import over_time, psi_map

    panels = panels_of(files, periods)
    models = list(periods[-1].record.run.settings.evaluate["predicted"])
    unchecked = []
    if any(panel.verdicts for panel in panels):
        unchecked = [each for each in panels if each.segment is None and not each.verdicts]
        panels = [each for each in panels if each.verdicts]
    segments = [each for each in panels if each.segment is not None]
    groups = {
        "whole": [each for each in panels if each.segment is None],
        "segments": segments[:_MOST_SEGMENT_CHARTS],
        "unchecked": unchecked,
    }
    return {
        **{name: [over_time(e, periods, models) for e in group] for name, group in groups.items()},
        "not_drawn": len(segments[_MOST_SEGMENT_CHARTS:]),
        "psi": psi_map(periods) if any(each.drift for each in periods) else None,
    }
