"""An `Impact`'s bands of change, and what they come to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lossgauge.render.charts.specs import Shares
from lossgauge.render.section import Chapter, Exhibit, Section, Statement
from lossgauge.render.sections.impact import exhibit, shares, total_change
from lossgauge.render.view import Row, View, column
from lossgauge.wording import counted

_LARGE = 0.2


def chart(view: View) -> Shares:
    current, proposed = view.all_models
    return shares(view, current, proposed, view.select("changes"))


def exhibits(view: View) -> Iterator[Exhibit]:
    bands, (current, proposed) = view.select("changes"), view.all_models
    statements = [
        Statement("moves", _moves(view, bands)),
        Statement("total", total_change(view, bands)),
    ]
    yield replace(exhibit(view, current, proposed, bands), statements=statements)


def _moves(view: View, bands: Sequence[Row]) -> str:
    """The rows beyond the edge on each side that is nearest to a large change."""
    edges = column(bands[1:], "lower")
    moves = []
    if rises := [edge for edge in edges if edge >= 0]:
        edge = min(rises, key=lambda each: abs(each - _LARGE))
        moves.append(
            f"{_rows(view, bands[edges.index(edge) + 1 :])} rise by {100 * edge:g}% or more"
        )
    if falls := [edge for edge in edges if edge < 0]:
        edge = min(falls, key=lambda each: abs(each + _LARGE))
        rows = _rows(view, bands[: edges.index(edge) + 1])
        moves.append(f"{rows} fall by more than {-100 * edge:g}%")
    return f"{', and '.join(moves)}."


def _rows(view: View, bands: Sequence[Row]) -> str:
    rows = sum(column(bands, "rows"))
    return f"{counted(rows, 'row')} ({rows / view.total['rows']:.1%})"


SECTION = Section(table="changes", chapter=Chapter.FIGURES, order=0, exhibits=exhibits)
