"""Running a backtest on a cron timetable, each time in a process of its own."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from lossgauge.backtest.config import Config
from lossgauge.backtest.config.reading import readable_webhook
from lossgauge.backtest.config.tables import Webhook
from lossgauge.backtest.output.webhook import notify_of_failure
from lossgauge.backtest.periods.calendar import zone_of
from lossgauge.backtest.summary import ALARM_STATUS
from lossgauge.errors import ExecutionError, UsageError
from lossgauge.io.atomic import PathLike

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5
_OVERDUE_SECONDS = 24 * 3600
_OUTCOMES = {0: "finished", ALARM_STATUS: "raised an alarm"}


def schedule(
    config: PathLike,
    cron: str,
    *,
    timezone: str = "UTC",
    now: bool = False,
    style: str = "table",
    stop: threading.Event | None = None,
) -> None:
    """Run the backtest at each time of `cron`, until SIGTERM, Ctrl-C or `stop`.

    A failed run is reported, and the next goes ahead. Times that pass during a run are skipped.

    Args:
        config: A TOML file. It is read again for each run.
        cron: Such as `"0 6 * * *"`.
        timezone: The clock that `cron` refers to.
        now: Whether to run once at the start as well.
        style: How each run's summary is printed: `"table"` or `"json"`.
        stop: Ends the schedule when it is set.
    """
    zone, path = zone_of(timezone), Path(config).expanduser().absolute()
    next_time(cron, datetime.now(zone))
    webhook = readable_webhook(path)
    try:
        Config.to_run(path)
    except UsageError as error:
        notify_of_failure(webhook, error)
        raise
    stop = stop or threading.Event()
    with _stopping_on_signals(stop):
        if now:
            webhook = _run_and_tell(path, style, webhook, stop)
        while not stop.is_set():
            due = next_time(cron, datetime.now(zone))
            _say(f"The next run is at {due.isoformat(' ')}.")
            # Short naps follow the wall clock, and hold no lock that a signal handler needs.
            while time.time() < due.timestamp() and not stop.is_set():
                time.sleep(_POLL_SECONDS)
            if not stop.is_set():
                webhook = _run_and_tell(path, style, webhook, stop)
    _say("Stopped.")


def next_time(cron: str, after: datetime) -> datetime:
    """As in cron, a job at a fixed hour runs once on the night when the clocks go back."""
    from croniter import croniter

    fields = cron.split()
    advice = "Give the minute, hour, day, month and weekday, as in '0 6 * * *'."
    if len(fields) > 5:
        raise UsageError(
            f"{cron!r} has {len(fields)} fields, which crons read differently. {advice}"
        )
    has_fixed_hour = not fields[1].startswith("*") if len(fields) > 1 else "hourly" not in cron
    try:
        times = croniter(cron, after)
        while True:
            due = datetime.fromtimestamp(times.get_next(float), after.tzinfo)
            if not (due.fold and has_fixed_hour):
                return due
    except ValueError:
        raise UsageError(f"{cron!r} names no time. {advice}") from None


def _run_and_tell(
    path: Path, style: str, webhook: Webhook | None, stop: threading.Event
) -> Webhook | None:
    """Run once, and post what the run itself could not. The last webhook that could be read."""
    with TemporaryDirectory() as folder, _telling_if_overdue(readable_webhook(path) or webhook):
        # On Windows no exit status tells a process that was killed from one that failed.
        receipt = Path(folder, "ended")
        arguments = ["backtest", "run", str(path), "--format", style, "--receipt", str(receipt)]
        status = _run([sys.executable, "-P", "-m", "lossgauge", *arguments], stop)
        was_killed = not receipt.exists()
    if status is None:
        return webhook
    _say(f"The run {_OUTCOMES.get(status, f'failed with status {status}')}.")
    current = readable_webhook(path)
    if was_killed:
        cause = f"It was ended from outside, with status {status}. Was memory short?"
        notify_of_failure(current or webhook, ExecutionError(cause))
    elif current is None:
        try:
            return Config.to_run(path).webhook
        except UsageError as error:
            notify_of_failure(webhook, error)
    return current or webhook


def _run(command: list[str], stop: threading.Event) -> int | None:
    """The exit status, or None if it was stopped. The store is whole either way."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not stop.is_set():
                time.sleep(_POLL_SECONDS)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            process.kill()
    return None if stop.is_set() else process.returncode


@contextmanager
def _telling_if_overdue(webhook: Webhook | None) -> Iterator[None]:
    """A run that hangs would silence the schedule. It is not ended, as it may only be long."""
    error = ExecutionError("It has not ended after a day, and no other run starts until it does.")
    timer = threading.Timer(_OVERDUE_SECONDS, notify_of_failure, [webhook, error])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if in_main else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
