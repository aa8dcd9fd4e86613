"""The figures of many spans of periods, from shared scans."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lossgauge.analyses.capping import Uncapped
from lossgauge.analyses.metrics import Metrics
from lossgauge.analyses.totals import Totals
from lossgauge.backtest.computing.rows import rows_by_level
from lossgauge.backtest.config import Config
from lossgauge.backtest.periods.calendar import Span
from lossgauge.backtest.periods.inventory import DataFiles
from lossgauge.backtest.periods.keys import Spans
from lossgauge.backtest.store.schemas import Row
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.errors import UsageError
from lossgauge.grouping.keys import Bands
from lossgauge.grouping.segmentations import Segmentation, segmentations_of
from lossgauge.options import Options
from lossgauge.scoring.plan import Grouping, Plan
from lossgauge.scoring.run import scoring
from lossgauge.sources.selection import require_columns

logger = logging.getLogger(__name__)

# The groupings of a round share one read and one sort, and each adds to the memory of every row.
# So they are counted before any level is known, unlike the levels of `scoring.rounds`.
_MOST_GROUPINGS, _BYTES_PER_GROUPING = 32, 32 << 20

Figures = dict[Span, list[Row]]


def check_columns(config: Config, portfolio: DataFiles) -> None:
    portfolio.source.check()
    names = portfolio.source.column_names
    by = segmentations_of(config.options.by, names)
    for key in (key for each in by for key in each.keys):
        if isinstance(key, Bands) and key.count:
            raise UsageError(
                f"by {key.described()!r} would have other bands in each period."
                f" Give their edges, as in '{key.column}:10,20,30'."
            )
    plan = Plan.of(config.options, names, list(map(Grouping, by)))
    factors = [key.column for key in plan.with_factors(portfolio.source).factors.keys]
    columns = [config.periods.column, *plan.columns.numbers, *plan.columns.keys, *factors]
    require_columns([*columns, *filter(None, [config.options.policy])], names)


class SpanScorer:
    """Each span gets the rows of `metrics` that `evaluate` would give for it, and their totals."""

    def __init__(self, config: Config, portfolio: DataFiles) -> None:
        self._config, self._portfolio = config, portfolio

    def windows(self, spans: Sequence[Span]) -> Figures:
        """A window's `invalid_share` is that of its last period, which the others would dilute."""
        figures = self.pooled(spans)
        diluted = [
            span
            for span, rows in figures.items()
            if span.first < span.last and rows[0]["invalid_share"]
        ]
        options = replace(self._config.options, by=None, rebase=False, predicted_capped=None)
        lasts = self._together([Span(span.last, span.last) for span in diluted], options)
        for span in diluted:
            share = lasts[Span(span.last, span.last)][0]["invalid_share"]
            figures[span] = [row | {"invalid_share": share} for row in figures[span]]
        return figures

    def pooled(self, spans: Sequence[Span]) -> Figures:
        return self._scaled(spans, self._config.options)

    def provisional(self, spans: Sequence[Span]) -> Figures:
        """A/E alone. An invalid row fails no run before its period is mature."""
        options = replace(
            self._config.options, metrics=ACTUAL_TO_EXPECTED, premium=None, on_invalid="drop"
        )
        return self._scaled(spans, options)

    def _scaled(self, spans: Sequence[Span], options: Options) -> Figures:
        """A factor that rebases or loads is that of all the rows scored, so each span goes alone.

        One without losses has no such factor, and keeps its figures as they are.
        """
        is_loaded = options.predicted_capped is False
        if not (options.rebase or is_loaded):
            return self._together(spans, options)
        capped = True if is_loaded else options.predicted_capped
        figures = self._together(spans, replace(options, rebase=False, predicted_capped=capped))
        for span, rows in list(figures.items()):
            wholes = [row for row in rows if row["segment"] is None]
            if all(row["rows"] and row["actual"] > 0 and row["expected"] > 0 for row in wholes):
                figures |= self._together([span], options)
        return figures

    def _together(self, spans: Iterable[Span], options: Options) -> Figures:
        layers = _layers(sorted(spans))
        figures: Figures = {span: [] for layer in layers for span in layer}
        if not layers:
            return figures
        by = segmentations_of(options.by, self._portfolio.within(layers[0]).column_names)
        affordable = (self._config.runtime.memory_bytes or math.inf) / _BYTES_PER_GROUPING
        step = math.ceil(min(affordable, _MOST_GROUPINGS) / (1 + len(by)))
        for start in range(0, len(layers), step):
            chosen = layers[start : start + step]
            logger.debug("Scoring %d of %d layers of spans", len(chosen), len(layers))
            for span, rows in self._round(chosen, options):
                figures[span] += rows
        return figures

    def _round(
        self, layers: Sequence[Sequence[Span]], options: Options
    ) -> Iterator[tuple[Span, list[Row]]]:
        """Each layer is a grouping by span, and one more for each entry of `by`."""
        config = self._config
        spans = [span for layer in layers for span in layer]
        source = self._portfolio.within(spans)
        by = [Segmentation(), *segmentations_of(options.by, source.column_names)]
        keys = [Spans(config.periods.column, config.calendar, tuple(layer)) for layer in layers]
        crossed = [(key, segmentation) for key in keys for segmentation in by]
        # The rows of a single span need no key to tell them apart, and score faster without one.
        is_keyed = len(spans) > 1
        groupings = [
            Grouping(
                Segmentation((key, *segmentation.keys)) if is_keyed else segmentation,
                portfolio=index - index % len(by),
            )
            for index, (key, segmentation) in enumerate(crossed)
        ]
        # A/E tells how many claims count, so it is computed even if it was not asked for.
        metrics = (*options.asked_metrics, ACTUAL_TO_EXPECTED)
        plan = Plan.of(replace(options, metrics=metrics), source.column_names, groupings)
        with scoring(source, plan, [Metrics(), Uncapped(), Totals()], config.runtime) as scores:
            for index, (key, segmentation) in enumerate(crossed):
                for level, rows in rows_by_level(scores, index, options):
                    position, *labels = level if is_keyed else ("0", *level)
                    if position is not None and (rows[0]["rows"] or not segmentation.keys):
                        text = segmentation.text(tuple(labels))
                        for row in rows:
                            row.update(segment=segmentation.name, level=text)
                        yield key.spans[int(position)], rows


def _layers(spans: Iterable[Span]) -> list[list[Span]]:
    """Rising spans in as few groups as keep those of one group apart: a window's phases."""
    layers: list[list[Span]] = []
    for span in spans:
        layer = next((each for each in layers if each[-1].last < span.first), None)
        if layer is None:
            layers.append([span])
        else:
            layer.append(span)
    return layers
