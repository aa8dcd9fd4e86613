"""The mix of business: bands that are fixed on a reference, and each period's weight in them."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.backtest.checks.stability import stability
from lossgauge.backtest.computing.mix_passes import (
    SQUARES,
    WEIGHTS,
    LevelWeights,
    MixJob,
    RateHistograms,
)
from lossgauge.backtest.config import Config
from lossgauge.backtest.periods.calendar import Span
from lossgauge.backtest.periods.inventory import DataFiles
from lossgauge.backtest.periods.keys import Spans
from lossgauge.backtest.store.schemas import Row
from lossgauge.grouping.edges import band_edges
from lossgauge.grouping.factors import Factor
from lossgauge.grouping.keys import Bands, CalendarBands
from lossgauge.grouping.levels import are_dates
from lossgauge.grouping.segmentations import Segmentation, segmentations_of
from lossgauge.scoring.plan import Grouping, Plan
from lossgauge.scoring.run import prepared
from lossgauge.sources.base import Source

_CELLS_PER_ROUND = 250_000  # levels times periods, whose sums every part holds
_SERIAL_OVERLAP = 0.2  # of a serial number's weight, in the bands that two periods share


class Banding(NamedTuple):
    """How one model's predictions, or one factor, are divided."""

    column: str
    model: str | None
    bands: str
    """A model's edges as JSON, or a factor as `by` reads it."""


@dataclass
class Mix:
    weights: dict[Banding, dict[str | None, float]]
    """In each level that has any."""
    squares: float
    """The sum of the rows' squared weights."""

    @property
    def effective_rows(self) -> float:
        return math.fsum(next(iter(self.weights.values())).values()) ** 2 / self.squares


class MixScorer:
    def __init__(self, config: Config, portfolio: DataFiles) -> None:
        self._config, self._portfolio = config, portfolio
        # A mix needs no outcome, so nothing may be scaled to one.
        self._options = replace(config.options, rebase=False, predicted_capped=None, policy=None)
        self._weighed: dict[int, Mix] = {}
        """The reference's own periods, which need not be read again for their PSI."""

    def reference(self, span: Span) -> list[Row]:
        """The weight in each level of each column."""
        source = self._portfolio.within([span])
        plan = Plan.of(self._options, source.column_names).with_factors(source)
        bandings, levels = self._bandings(source, plan)
        self._weighed = self._mixes(bandings, levels, span.periods)
        mixes = list(self._weighed.values())
        if not mixes:
            return []
        if plan.factors.takes_all and len(mixes) > 1:
            bandings = [each for each in bandings if not _tells_the_period(each, mixes)]
        weights = {each: _pooled([mix.weights[each] for mix in mixes]) for each in bandings}
        rows = Mix(weights, math.fsum(mix.squares for mix in mixes)).effective_rows
        return [
            each._asdict() | {"level": level, "weight": weight, "effective_rows": rows}
            for each in bandings
            for level, weight in weights[each].items()
        ]

    def drift(self, reference: Sequence[Row], spans: Sequence[Span]) -> dict[Span, list[Row]]:
        """Each span is one period."""
        theirs: dict[Banding, dict[str | None, float]] = defaultdict(dict)
        for row in reference:
            theirs[Banding(row["column"], row["model"], row["bands"])][row["level"]] = row["weight"]
        unread = [span.first for span in spans if span.first not in self._weighed]
        mixes = self._weighed | self._mixes(list(theirs), len(reference), unread)
        found: dict[Span, list[Row]] = {span: [] for span in spans}
        for span in spans:
            if mix := mixes.get(span.first):
                own_rows, their_rows = mix.effective_rows, reference[0]["effective_rows"]
                found[span] = [
                    each._asdict() | stability(mix.weights[each], own_rows, levels, their_rows)
                    for each, levels in theirs.items()
                ]
        return found

    def _bandings(self, source: Source, plan: Plan) -> tuple[list[Banding], int]:
        """Of each model and then each factor, and how many levels the factors have."""
        with prepared(source, plan, [], self._config.runtime) as (session, banded):
            job = MixJob(
                replace(banded, groupings=()), partial(RateHistograms, list(plan.predictions))
            )
            histograms, _ = session.run(job, "Bands")
        factors = [each.factor for each in banded.groupings if each.factor]
        if plan.factors.takes_all:
            factors = [each for each in factors if not _holds_dates(each)]
        bandings = [
            Banding(model, model, json.dumps(band_edges(histograms[model])))
            for model in plan.predictions
        ]
        bandings += [
            Banding(each.name, None, each.key.described())
            for each in factors
            if each.name not in plan.predictions
        ]
        return bandings, sum(len(each.labels) for each in factors)

    def _mixes(
        self, bandings: Sequence[Banding], levels: int, periods: Sequence[int]
    ) -> dict[int, Mix]:
        """Of those periods that have any weight."""
        found: dict[int, Mix] = {}
        step = max(_CELLS_PER_ROUND // max(levels, 1), 1)
        for start in range(0, len(periods), step):
            found |= self._round(bandings, periods[start : start + step])
        return found

    def _round(self, bandings: Sequence[Banding], periods: Sequence[int]) -> dict[int, Mix]:
        config, spans = self._config, tuple(Span(each, each) for each in periods)
        source = self._portfolio.within(spans)
        if not source.fragments:
            return {}
        edges = {each.model: json.loads(each.bands) for each in bandings if each.model}
        factors = [each.bands for each in bandings if not each.model]
        segmentations = [
            Segmentation((Spans(config.periods.column, config.calendar, spans),)),
            *segmentations_of(factors, source.column_names),
        ]
        plan = Plan.of(self._options, source.column_names, list(map(Grouping, segmentations)))
        with prepared(source, plan, [], config.runtime) as (session, plan):
            by_period, *by_factor = plan.groupings
            job = MixJob(plan, partial(LevelWeights, by_period, edges, by_factor))
            totals, _ = session.run(job, "Mix")
        labels = [Bands(model, each).labels() or [] for model, each in edges.items()]
        labels += [[label for (label,) in each.levels] for each in by_factor]
        weights = totals[WEIGHTS].floats().reshape(-1, len(by_period.levels))
        tables = np.split(weights, np.cumsum([len(each) for each in labels])[:-1])
        return {
            period: Mix(dict(zip(bandings, _occupied(labels, tables, index), strict=True)), squares)
            for index, (period, squares) in enumerate(
                zip(periods, totals[SQUARES].floats().tolist(), strict=False)
            )
            if squares
        }


def _occupied(
    labels: Sequence[Sequence[str | None]], tables: Sequence[Floats], period: int
) -> Iterator[dict[str | None, float]]:
    for own, table in zip(labels, tables, strict=True):
        pairs = zip(own, table[:, period].tolist(), strict=True)
        yield {label: weight for label, weight in pairs if weight}


def _pooled(periods: Sequence[Mapping[str | None, float]]) -> dict[str | None, float]:
    levels = sorted({level for each in periods for level in each}, key=str)
    return {level: math.fsum(each.get(level, 0) for each in periods) for level in levels}


def _holds_dates(factor: Factor) -> bool:
    """Dates move with every period, so `"all"` passes over them."""
    texts = [label for label in factor.labels if label is not None]
    return isinstance(factor.key, CalendarBands) or are_dates(texts)


def _tells_the_period(banding: Banding, mixes: Sequence[Mix]) -> bool:
    """As a key such as `year` or `month` does, or a serial number."""
    if banding.model:
        return False
    weights = [mix.weights[banding] for mix in mixes]
    if banding.bands == banding.column:
        return all(len(each) == 1 for each in weights)
    first, last = weights[0], weights[-1]
    totals = math.fsum(first.values()), math.fsum(last.values())
    shared = (min(first[band] / totals[0], last[band] / totals[1]) for band in first.keys() & last)
    return math.fsum(shared) < _SERIAL_OVERLAP
