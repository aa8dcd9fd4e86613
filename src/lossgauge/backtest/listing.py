"""A store's figures as the command prints them."""

import json
from collections import defaultdict

from lossgauge.backtest.page import period_grid
from lossgauge.backtest.past import figures_in, standings
from lossgauge.backtest.store import Store
from lossgauge.backtest.summary import cell_name
from lossgauge.definitions import catalogue
from lossgauge.render.grid import Grid
from lossgauge.render.text import figure


def as_json(store: Store, all_versions: bool) -> str:
    periods = [each.described() for each in standings(store, store.current())]
    return json.dumps({"periods": periods, "metrics": figures_in(store, all_versions).to_pylist()})


def as_text(store: Store, all_versions: bool, segments: bool) -> str:
    """The periods, then a line for each period and model, with a column for each metric."""
    from lossgauge.render.terminal import tables

    lines: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for row in figures_in(store, all_versions).to_pylist():
        if segments or row["segment"] is None:
            labels = [row["period"], cell_name(row["segment"], row["level"]), row["model"]]
            if all_versions:
                labels += [row["run"], "current" if row["current"] else "replaced"]
            lines[tuple(labels)][row["metric"]] = figure(row["value"], 4)
    metrics = list(dict.fromkeys(name for line in lines.values() for name in line))
    header = ["Period", "Segment", "Model", *["Run", "Version"] * all_versions]
    figures = Grid(
        "Figures",
        [*header, *(catalogue.describe(name).label for name in metrics)],
        [[*labels, *(line.get(name, "") for name in metrics)] for labels, line in lines.items()],
        labels=len(header),
    )
    return tables([period_grid(standings(store, store.current())), figures])
