"""Seeing that the store has each result. Only those that it lacks are computed.

A result's fingerprint covers the options that are set, the files that hold its rows, and
`RESULTS_VERSION`. The modules that compute load the compiler, so they are imported when needed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lossgauge.backtest.config import Config
from lossgauge.backtest.config.settings import Settings
from lossgauge.backtest.periods.calendar import Span, date_of
from lossgauge.backtest.periods.inventory import DataFiles, FileState, Holding, state_of
from lossgauge.backtest.store.files import digest
from lossgauge.backtest.store.schemas import (
    DRIFT,
    FIGURES,
    MIXES,
    PROVISIONAL,
    REFERENCES,
    WEAK_SPOTS,
    Row,
)
from lossgauge.backtest.store.store import Store

if TYPE_CHECKING:
    from lossgauge.backtest.computing.mixes import MixScorer

RESULTS_VERSION = 2
"""Raise it with any change that gives other figures, or other periods, for the same files."""

_FURTHER_OPTIONS = {MIXES: ("factors",), WEAK_SPOTS: ("factors", "pairs")}


def scope_of(settings: Settings, kind: str) -> list[Any]:
    """The settings that one kind of result depends on."""
    return [settings.scope, *map(settings.evaluate.get, _FURTHER_OPTIONS.get(kind, ()))]


class Updater:
    """A kind of result is a folder of the store. Spans come, and fingerprints go, by name."""

    def __init__(self, config: Config, store: Store, newest: int) -> None:
        """Takes stock of the data, through the period `newest`."""
        self.config, self.store = config, store
        self.portfolio = DataFiles(config, left_out=f"{store.shown}/{FIGURES}")
        self.portfolio.take_stock(self._known_holdings(), newest)
        if config.options.on_invalid == "raise":
            self.portfolio.refuse_undated()
        states = defaultdict(list)
        for file, held in self.portfolio.holdings.items():
            state = digest(state_of(file))
            for period in held.periods:
                states[period].append(state)
        self._digests = {period: digest(each) for period, each in states.items()}
        self._first_day = min(
            (each.first_day for each in self.portfolio.holdings.values() if each.first_day),
            default=date.min,
        )
        self.with_data = self._digests.keys()
        self.computed: dict[str, list[str]] = defaultdict(list)
        """For each kind, the periods that this run had to compute."""

    def periods_with_data(self, span: Span) -> int:
        return sum(period in self._digests for period in span.periods)

    def first_day(self, span: Span) -> date:
        """The span's own, unless all the data begins later."""
        return max(self._first_day, date_of(self.config.calendar.start(span.first)))

    def stored(self, kind: str, spans: Mapping[str, Span]) -> dict[str, str]:
        """The results that need no computing."""
        names, fingerprints = self.store.files.names(kind), self._fingerprints(kind, spans, ())
        return {name: each for name, each in fingerprints.items() if each in names}

    def provide(
        self, kind: str, spans: Mapping[str, Span], mix: Sequence[Row] = ()
    ) -> dict[str, str]:
        """Drift needs the reference's `mix`."""
        fingerprints = self._fingerprints(kind, spans, mix)
        stored = self.store.files.names(kind) if spans else set()
        lacking = {name: span for name, span in spans.items() if fingerprints[name] not in stored}
        if lacking:
            rows = self._compute(kind, list(lacking.values()), mix)
            for name, span in lacking.items():
                covered = {
                    "periods": self.periods_with_data(span),
                    "first_day": self.first_day(span),
                }
                for row in rows[span]:
                    row.update(covered, period=name, fingerprint=fingerprints[name])
            files = {fingerprints[name]: rows[span] for name, span in lacking.items()}
            self.store.files.put(kind, files)
            self.computed[kind] += lacking
        return fingerprints

    def _compute(
        self, kind: str, spans: Sequence[Span], mix: Sequence[Row]
    ) -> Mapping[Span, list[Row]]:
        if kind == MIXES:
            return {span: self._mix_scorer.reference(span) for span in spans}
        if kind == DRIFT:
            return self._mix_scorer.drift(mix, spans)
        if kind == WEAK_SPOTS:
            from lossgauge.backtest.computing.weak_spots import weak_spots_of

            return {span: weak_spots_of(self.config, self.portfolio, span) for span in spans}
        from lossgauge.backtest.computing.figures import SpanScorer

        scorer = SpanScorer(self.config, self.portfolio)
        ways = {FIGURES: scorer.windows, REFERENCES: scorer.pooled, PROVISIONAL: scorer.provisional}
        return ways[kind](spans)

    @cached_property
    def _mix_scorer(self) -> MixScorer:
        from lossgauge.backtest.computing.mixes import MixScorer

        return MixScorer(self.config, self.portfolio)

    def _fingerprints(
        self, kind: str, spans: Mapping[str, Span], mix: Sequence[Row]
    ) -> dict[str, str]:
        """A mix counts by its content, which late claims in the reference's files do not change."""
        shared = digest([RESULTS_VERSION, scope_of(self.config.settings, kind), mix])
        return {
            name: digest([shared, name, span, [self._digests.get(each) for each in span.periods]])
            for name, span in spans.items()
        }

    def _known_holdings(self) -> Mapping[FileState, Holding]:
        """What the last run found in each file, if it read the files in the same way."""
        last, settings = next(self.store.runs(), None), self.config.settings
        if last is None or last.settings != settings:
            from lossgauge.backtest.computing.figures import check_columns

            check_columns(self.config, self.portfolio)
        if last is None or last.results_version != RESULTS_VERSION:
            return {}
        return self.store.inputs(last) if last.settings.scope == settings.scope else {}
