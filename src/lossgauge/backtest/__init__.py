"""Score each period of a portfolio, keep the figures, and tell when a model has drifted."""

from lossgauge.backtest.page import report
from lossgauge.backtest.past import history
from lossgauge.backtest.running import run
from lossgauge.backtest.summary import Summary
from lossgauge.backtest.timetable import schedule

__all__ = ["Summary", "history", "report", "run", "schedule"]
