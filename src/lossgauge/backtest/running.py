"""One run: find what changed, score it, judge it, and commit it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from lossgauge.backtest.changes import PeriodChanges
from lossgauge.backtest.checks.judging import standings
from lossgauge.backtest.checks.standings import Standing
from lossgauge.backtest.checks.verdicts import BREACH
from lossgauge.backtest.config import Config
from lossgauge.backtest.config.reading import readable_webhook
from lossgauge.backtest.config.tables import PSI
from lossgauge.backtest.output.webhook import DELIVERED, notify, notify_of_failure
from lossgauge.backtest.periods.inventory import state_of
from lossgauge.backtest.periods.timeline import Timeline
from lossgauge.backtest.recording import period_records
from lossgauge.backtest.references import reference_fingerprint
from lossgauge.backtest.store.records import RunRecord
from lossgauge.backtest.store.schemas import FIGURES, MIXES, REFERENCES, WEAK_SPOTS
from lossgauge.backtest.store.store import Store
from lossgauge.backtest.summary import Summary
from lossgauge.backtest.undated import undated_alarm
from lossgauge.backtest.updating import RESULTS_VERSION, Updater
from lossgauge.errors import UsageError
from lossgauge.io.atomic import PathLike
from lossgauge.version import __version__

_MOST_SEARCHED = 3  # periods of one run whose weak spots are looked for


def run(config: PathLike | Mapping[str, Any], as_of: date | str | None = None) -> Summary:
    """Score the periods that are new or changed, record them, and apply the checks.

    An alarm raises nothing: see the summary's `status` and `exit_status`.

    Args:
        config: A TOML file, or a mapping of the same shape.
        as_of: The date that decides which periods are mature. The default is today.

    Raises:
        UsageError: The configuration is wrong.
        DataError: The rows or files cannot be scored, or the store's format is too new.
        ExecutionError: The cluster, the disk or the store failed.
    """
    try:
        checked = Config.to_run(config)
        today = datetime.now(checked.zone).date()
        return _Backtest(checked, today if as_of is None else _date_of(as_of), today).run()
    except Exception as error:
        notify_of_failure(readable_webhook(config), error)
        raise


def _date_of(as_of: date | str) -> date:
    try:
        return datetime.fromisoformat(str(as_of)).date()
    except ValueError:
        raise UsageError(f"as_of must be a date such as 2025-03-31, not {as_of!r}.") from None


class _Backtest:
    def __init__(self, config: Config, as_of: date, today: date) -> None:
        self._config, self._as_of = config, as_of
        self._timeline = timeline = Timeline(config.periods, as_of, today)
        self._store = Store(config.store, config.store_options)
        # Named before the data is listed, so that the run with the later view of it prevails.
        self._name = self._store.next_run_name(as_of, today)
        self._before = self._store.current()
        looks_ahead = config.periods.development or config.mix_reference
        newest = timeline.newest_finished if looks_ahead else timeline.newest_mature
        self._updater = Updater(config, self._store, newest)

    def run(self) -> Summary:
        summary = self._recorded()
        outcome = notify(self._config.webhook, summary)
        if outcome == DELIVERED and any(each.record.newly_breached for each in summary.periods):
            self._store.mark_posted(summary.run)
        return replace(summary, webhook=outcome)

    def _recorded(self) -> Summary:
        files, webhook = self._store.files, self._config.webhook
        self._store.mark()
        record = self._run_record()
        records = period_records(record, self._timeline, self._updater, self._before)
        judged = standings(files, records)
        changes = PeriodChanges.between(files, self._before, judged)
        if alarm := undated_alarm(record, judged, self._updater, self._timeline.newest_finished):
            record = replace(record, alarms=[*record.alarms, alarm])
        news = changes.newly_breached()
        if webhook and BREACH in webhook.on:
            news |= self._store.unposted(self._before) & {
                e.period for e in judged if e.having(BREACH)
            }
        judged = [_amended(each, run=record, newly_breached=each.period in news) for each in judged]
        if self._config.options.factors:
            judged = self._with_weak_spots(judged)
        self._store.commit([each.record for each in judged])
        lists = {
            "computed": self._updater.computed[FIGURES],
            "restated": changes.restated,
            "deleted": changes.deleted,
        }
        return Summary.of(files, judged, lists)

    def _run_record(self) -> RunRecord:
        config, updater, timeline = self._config, self._updater, self._timeline
        references = {
            name: reference_fingerprint(updater, REFERENCES, name)
            for name in config.figure_references
            if config.calendar.named_span(name).last <= timeline.newest_mature
        }
        lost = [name for name, fingerprint in references.items() if not fingerprint]
        mix, name = None, config.mix_reference
        if name and config.calendar.named_span(name).last <= timeline.newest_finished:
            mix = reference_fingerprint(updater, MIXES, name)
            if mix is None and any(check.metric == PSI for check in config.rules.checks):
                lost.append(name)
        states = {state_of(file): held for file, held in updater.portfolio.holdings.items()}
        return RunRecord(
            self._name,
            self._as_of,
            __version__,
            RESULTS_VERSION,
            config.settings,
            config.rules,
            {name: fingerprint for name, fingerprint in references.items() if fingerprint},
            self._store.put_inputs(states, config.calendar),
            sum(held.undated for held in states.values()),
            mix=mix,
            table_version=updater.portfolio.source.version,
            wording=config.wording,
            alarms=[
                f"The reference {name} has no data, and the store has none for these settings."
                for name in dict.fromkeys(lost)
            ],
        )

    def _with_weak_spots(self, judged: list[Standing]) -> list[Standing]:
        """They are looked for in the periods that alarm now, and kept for those that once did."""
        spans = {
            each.period: each.record.span for each in judged if each.rows and each.having(BREACH)
        }
        alarming = {each.period for each in Summary(judged[0].record.run, judged).breaches}
        wanted = {name: spans[name] for name in sorted(alarming & spans.keys())[-_MOST_SEARCHED:]}
        found = self._updater.stored(WEAK_SPOTS, spans) | self._updater.provide(WEAK_SPOTS, wanted)
        return [_amended(each, weak_spots=found.get(each.period)) for each in judged]


def _amended(standing: Standing, **changes: Any) -> Standing:
    return replace(standing, record=replace(standing.record, **changes))
