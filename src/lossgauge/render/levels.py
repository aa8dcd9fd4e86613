"""The levels of a segment or factor: which share a point in a chart, and which a table lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import accumulate
from math import fsum

from lossgauge.render.view import Row, View
from lossgauge.wording import counted, level_name

EXPORT_HINT = "The exports hold them all: --output FILE.csv, or report.write()."

_OTHER = "Other"
_MOST_ORDERED = 120
_MOST_UNORDERED = 40
_BANDS = 30
_FEWEST_LISTED = 101  # every value of a numeric factor that is not banded, and the missing one
_NUMBER = r"-?(\d[\d,]*(\.\d+)?(e[-+]?\d+)?|inf)"
_DATE = r"\d{4}-[QWH]?\d[-+\d:. TZ]*"
_HAS_ORDER = re.compile(rf"{_NUMBER}|{_DATE}|(<|>=) ?({_NUMBER}|{_DATE})|\[.+, .+\)")


@dataclass(frozen=True)
class ChartAxis:
    """The points of a chart. Every level is in exactly one."""

    names: Sequence[str]
    members: Sequence[Sequence[int]]
    """Each point's levels, by index."""
    ordered: int
    """How many leading points follow one another, so that a line may join them."""
    note: str = ""

    def sums(self, values: Sequence[float]) -> list[float]:
        return [fsum(values[index] for index in indices) for indices in self.members]

    def ratios(self, over: Sequence[float], under: Sequence[float]) -> list[float | None]:
        pairs = zip(self.sums(over), self.sums(under), strict=True)
        return [top / bottom if bottom else None for top, bottom in pairs]

    def unpooled(self, values: Sequence[float | None]) -> list[float | None]:
        """Of a figure that does not add up, such as an end of an interval: None where pooled."""
        return [values[indices[0]] if len(indices) == 1 else None for indices in self.members]

    @property
    def remark(self) -> str:
        return self.note or counted(len(self.names), "level")

    def label(self, name: str) -> str:
        return f"{name} ({self.note})" if self.note else name


def axis_of(levels: Sequence[Row]) -> ChartAxis:
    """Too many numbers or dates are banded, and too many texts pool the smallest as "Other"."""
    known = [index for index, row in enumerate(levels) if row["level"] is not None]
    missing = [[index] for index, row in enumerate(levels) if row["level"] is None]
    ordered = all(_has_order(levels[index]) for index in known)
    groups, note = [[index] for index in known], ""
    if ordered and len(known) > _MOST_ORDERED:
        groups, note = _bands(levels, known), f"{len(known):,} levels, in bands without intervals"
    names = [_span(levels, group) for group in groups]
    if not ordered and len(known) > _MOST_UNORDERED:
        candidates = (index for index in known if levels[index]["level"] != _OTHER)
        kept = _heaviest(levels, candidates, _MOST_UNORDERED - 1)
        groups = [*([index] for index in kept), sorted(set(known) - set(kept))]
        names = [*(names[index] for index in kept), _OTHER]
        note = f"{_OTHER} pools {counted(len(groups[-1]), 'small level')}"
    names += [level_name(None) for _ in missing]
    return ChartAxis(names, groups + missing, len(groups) if ordered else 0, note)


def largest(levels: Sequence[Row], most: int) -> tuple[list[int], list[str]]:
    """The levels that a table lists, by index and in order, and a note if it is not all."""
    kept = _heaviest(levels, range(len(levels)), most)
    if len(kept) == len(levels):
        return kept, []
    return kept, [f"The table lists the {most:,} largest of {len(levels):,} levels. {EXPORT_HINT}"]


def misfit(levels: Sequence[Row]) -> float:
    """The amount by which one model misses its own overall A/E, beyond each level's interval.

    It only puts the charts in order: sum(expected * distance from overall A/E to [low, high]).
    """
    expected = fsum(row["expected"] for row in levels)
    overall = fsum(row["actual"] for row in levels) / (expected or 1)
    return fsum(
        row["expected"] * max(row["low"] - overall, overall - row["high"], 0)
        for row in levels
        if row["low"] is not None and row["high"] is not None
    )


def levels_each(view: View, tables: int) -> int:
    """How many levels each of so many tables lists. They share the budget, to keep a page small."""
    return max(_FEWEST_LISTED, view.most_levels // tables)


def _heaviest(levels: Sequence[Row], indices: Iterable[int], most: int) -> list[int]:
    return sorted(nlargest(most, indices, key=lambda index: levels[index]["weight"]))


def _has_order(row: Row) -> bool:
    is_band = row.get("lower") is not None or row.get("upper") is not None
    return is_band or _HAS_ORDER.fullmatch(row["level"]) is not None


def _bands(levels: Sequence[Row], known: list[int]) -> list[list[int]]:
    """Runs of near-equal weight."""
    *starts, total = accumulate((levels[index]["weight"] for index in known), initial=0.0)
    bands = defaultdict(list)
    for index, start in zip(known, starts, strict=True):
        bands[min(int(_BANDS * start / (total or 1)), _BANDS - 1)].append(index)
    return list(bands.values())


def _span(levels: Sequence[Row], group: Sequence[int]) -> str:
    first, last = (level_name(levels[index]["level"]) for index in (group[0], group[-1]))
    if len(group) == 1:
        return first
    return f"{first} to {last}" if len(first + last) <= 12 else f"from {first}"
