"""The alarm about dropped rows that have no date, and so count against no period."""

from collections.abc import Sequence
from statistics import fmean

from lossgauge.backtest.checks.standings import Standing
from lossgauge.backtest.store.records import RunRecord
from lossgauge.backtest.updating import Updater
from lossgauge.wording import percent


def undated_alarm(
    run: RunRecord, judged: Sequence[Standing], updater: Updater, newest_finished: int
) -> str | None:
    """Those that came in the current period count against the periods that came with them.

    One night's would be too few to notice beside a whole period.
    """
    if not run.undated_rows:
        return None
    store, undated, periods = updater.store, run.undated_rows, updater.portfolio.periods
    sizes = [each.rows / len(each.record.span.periods) for each in judged if each.rows]
    if periods and not sizes:  # they count once a period has been scored, and so has a size
        return None
    then = store.last_run_through(newest_finished, run.settings.calendar)
    if any(each.is_scored for each in then) and then[0].run.settings.scope == run.settings.scope:
        undated -= then[0].run.undated_rows
        periods = updater.with_data - store.periods_seen(then[0].run)
    count = max(len(periods), 1)
    dated = count * fmean(sizes[-count:] or [0])
    if undated <= 0 or undated <= run.rules.max_excluded * (undated + dated):
        return None
    return f"{percent(undated / (undated + dated))} of the new rows have no date, and were dropped."
