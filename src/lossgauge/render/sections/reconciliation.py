"""The reconciliation: what was read equals what was left out, capped and scored."""

from collections.abc import Iterator
from math import fsum

from lossgauge import wording
from lossgauge.render.section import Chapter, Exhibit, Section
from lossgauge.render.text.grid import Grid
from lossgauge.render.view import Row, View
from lossgauge.wording import counted


def exhibits(view: View) -> Iterator[Exhibit]:
    columns = view.size_columns
    if view.options["actual"]:
        columns["actual"] = view.actual_name
    lines: dict[str, Row] = {f"Excluded: {row['reason']}": row for row in view.select("excluded")}
    if not lines:
        lines["Excluded"] = {}
    for row in view.rows("capping"):
        cap, rows = wording.amount(row["cap"]), counted(row["rows"], "row")
        lines[f"Removed by the cap of {cap}, from {rows}"] = {"actual": row["removed"]}
    if view.has("capping") and view.options["predicted_capped"] is False:
        lines["Spread back as a large-loss load"] = {"actual": -view.rows("capping")[0]["removed"]}
    lines["Scored"] = view.total
    read = {name: fsum(line.get(name) or 0 for line in lines.values()) for name in columns}
    cells = [
        [label, *(wording.amount(line.get(name) or 0) for name in columns)]
        for label, line in ({"Read": read} | lines).items()
    ]
    yield Exhibit(grids=[Grid("Reconciliation", ["", *columns.values()], cells)])


SECTION = Section(table="totals", chapter=Chapter.EXCLUSIONS, order=0, exhibits=exhibits)
