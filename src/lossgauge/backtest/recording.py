"""A run's record of each period, with every result that the record names put in the store."""

from collections.abc import Sequence
from dataclasses import replace

from lossgauge.backtest.periods.calendar import Span
from lossgauge.backtest.periods.timeline import Timeline
from lossgauge.backtest.store.records import EARLY, IMMATURE, MATURE, PeriodRecord, RunRecord
from lossgauge.backtest.store.schemas import DRIFT, FIGURES, MIXES, PROVISIONAL
from lossgauge.backtest.updating import Updater


def period_records(
    run: RunRecord, timeline: Timeline, updater: Updater, before: Sequence[PeriodRecord]
) -> list[PeriodRecord]:
    """Oldest first, from the first whole window or the first period that had figures until now.

    A period outside the mature ones is recorded only if it has a result.
    """
    label = run.settings.calendar.label
    before = [each for each in before if each.run.settings.scores_like(run.settings)]
    starts = [period + run.settings.window - 1 for period in updater.with_data]
    starts += [run.settings.calendar.named(each.period) for each in before if each.fingerprint]
    mature = timeline.mature(starts)
    is_young = all(start > mature[-1] for start in starts) and _is_new(updater, before, mature[-1])
    stage = EARLY if is_young else MATURE
    finished = [period for period in updater.with_data if period <= timeline.newest_finished]
    shares = {period: known for period in finished if (known := timeline.known_shares(period))}
    windows = {label(last): span for last, span in timeline.windows(updater.with_data).items()}
    figures = updater.provide(FIGURES, windows)
    provisional = updater.provide(PROVISIONAL, {label(each): Span(each, each) for each in shares})
    drift = {}
    if run.mix:
        mix = updater.store.files.table(MIXES, run.mix)
        mix = mix.drop_columns(["fingerprint", "periods", "first_day"])
        spans = {label(each): Span(each, each) for each in sorted(finished)}
        drift = updater.provide(DRIFT, spans, mix.to_pylist())
    records = []
    for period in sorted({*mature, *shares, *(finished if run.mix else ())}):
        name = label(period)
        record = PeriodRecord(run, name, timeline.due(period), stage, drift=drift.get(name))
        if period in mature:
            record = replace(record, fingerprint=figures.get(name))
        else:
            record = replace(record, stage=EARLY if period < mature.start else IMMATURE)
        if period in shares:
            least, most = shares[period]
            record = replace(
                record, provisional=provisional[name], known_share=least, known_share_now=most
            )
        records.append(record)
    return records


def _is_new(updater: Updater, before: Sequence[PeriodRecord], newest: int) -> bool:
    """Whether a feed that fills no mature window has only just begun.

    One that has lost its past, or that drops each period before it matures, holds the same data.
    """
    settings = updater.config.settings
    label = settings.calendar.label(newest)
    is_alive = any(period >= newest for period in updater.portfolio.periods)
    if not is_alive or any(each.stage == MATURE and each.period <= label for each in before):
        return False
    long_ago = updater.store.last_run_through(newest - settings.window + 1, settings.calendar)
    return not (long_ago and long_ago[0].run.settings.scores_like(settings))
