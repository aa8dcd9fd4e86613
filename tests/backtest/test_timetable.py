import subprocess
import sys
import threading
from datetime import datetime
from itertools import accumulate
from zoneinfo import ZoneInfo

import pytest

from clusters import wait_until
from lossgauge import UsageError, backtest
from lossgauge.backtest import timetable


def times(cron, start, count):
    start = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo("Europe/London"))
    found = accumulate(range(count), lambda last, _: timetable.next_time(cron, last), initial=start)
    return [f"{each:%d %H:%M %Z}" for each in found][1:]


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 1 * * *", "2025-10-25 12:00", ["26 01:30 BST", "27 01:30 GMT"]),
        ("0 6 * * *", "2025-10-25 12:00", ["26 06:00 GMT", "27 06:00 GMT"]),
        ("30 * * * *", "2025-10-26 00:45", ["26 01:30 BST", "26 01:30 GMT", "26 02:30 GMT"]),
        ("@hourly", "2025-10-26 00:45", ["26 01:00 BST", "26 01:00 GMT", "26 02:00 GMT"]),
        ("30 1 * * *", "2025-03-29 12:00", ["30 02:00 BST", "31 01:30 BST"]),
        ("0 6 * * *", "2025-03-29 12:00", ["30 06:00 BST", "31 06:00 BST"]),
    ],
)
def test_a_job_runs_once_a_night_when_the_clocks_change(cron, start, expected):
    assert times(cron, start, len(expected)) == expected


@pytest.mark.parametrize(
    ("cron", "message"),
    [
        *((text, "names no time") for text in ("", "daily", "0 25 * * *", "0 6 31 2 *")),
        ("0 0 6 * * *", "has 6 fields"),
    ],
)
def test_a_cron_text_that_names_no_one_time_is_refused(book, cron, message):
    with pytest.raises(UsageError, match=message):
        backtest.schedule(book.toml(), cron)


@pytest.fixture
def schedule(book, hook, monkeypatch):
    """Make a run for each step, with no wait between them. A step prepares its run."""

    def run(*steps):
        stop, config, real = threading.Event(), book.toml(webhook={"url": hook.url}), timetable._run
        waiting = list(steps)

        def step_and_run(command, stop):
            status = real(waiting.pop(0)(config) or command, stop)
            if not waiting:
                stop.set()
            return status

        monkeypatch.setattr(timetable, "next_time", lambda cron, after: after)
        monkeypatch.setattr(timetable, "_run", step_and_run)
        backtest.schedule(config, "0 6 * * *", stop=stop)
        return [post["message"] for post in hook.posts]

    return run


@pytest.mark.slow
def test_each_failed_run_is_posted_once_and_the_schedule_goes_on(schedule):
    def dies_as_on_windows(config):
        return [sys.executable, "-c", "import os; os._exit(1)"]

    def loses_its_file(config):
        config.unlink()

    killed, no_data, no_file = schedule(dies_as_on_windows, lambda config: None, loses_its_file)
    assert "ended from outside, with status 1" in killed
    assert "There is no file or folder" in no_data
    assert "Cannot read" in no_file


@pytest.mark.slow
def test_a_run_that_does_not_end_is_posted(schedule, hook, monkeypatch):
    def hangs(config):
        wait_until(lambda: hook.posts)
        return [sys.executable, "-c", ""]

    monkeypatch.setattr(timetable, "_OVERDUE_SECONDS", 0.01)
    assert "has not ended after a day" in schedule(hangs)[0]


@pytest.mark.slow
def test_the_command_runs_now_and_stops_on_sigterm(book):
    book.fill(1)
    config = book.toml(allow_gaps=True)
    backtest.run(config)
    arguments = ["-m", "lossgauge", "backtest", "schedule", config, "--cron", "0 6 * * *", "--now"]
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as job:
        try:
            assert job.stderr.readline() == "The run finished.\n"
        finally:
            job.terminate()
        assert job.stderr.read().endswith("Stopped.\n")
    assert job.returncode == 0
