"""What a run found, as JSON and as text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from lossgauge.backtest.checks import BREACH, INSUFFICIENT, OK, Verdict
from lossgauge.backtest.past import GAP, Standing
from lossgauge.backtest.store import Run
from lossgauge.errors import counted
from lossgauge.render.grid import Grid
from lossgauge.render.text import figure, listed, printable

BREACH_STATUS = 3
_MOST_LINES = 40


@dataclass(frozen=True)
class Summary:
    """The outcome of a run. `str` of it is what the command prints."""

    run: Run
    periods: Sequence[Standing]
    """Through the newest mature period, gaps included."""
    changes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The periods that were `computed`, `restated` and `deleted` in this run."""
    webhook: str | None = None
    """`"delivered"`, or why the delivery failed; None if nothing was to be sent."""

    @property
    def checked(self) -> Standing | None:
        """The newest mature period that has data: a feed that stops must not clear an alarm."""
        return next((each for each in reversed(self.periods) if each.status != GAP), None)

    @property
    def breaches(self) -> list[Verdict]:
        return self.checked.having(BREACH) if self.checked else []

    @property
    def status(self) -> str:
        """`breach`, `gap`, `insufficient data`, `ok` or `not checked`."""
        return BREACH if self.breaches else self.periods[-1].status

    @property
    def exit_status(self) -> int:
        return BREACH_STATUS if self.breaches else 0

    def headlines(self) -> list[str]:
        lines, newest = [], self.periods[-1]
        if checked := self.checked:
            outcomes = {BREACH: "breached", OK: "passed", INSUFFICIENT: "with insufficient data"}
            counts = [
                f"{len(found):,} {words}"
                for status, words in outcomes.items()
                if (found := checked.having(status))
            ]
            detail = f"Checks: {listed(counts)}." if counts else "No check applies to it."
            lines.append(f"{checked.status.upper()} in {checked.period}. {detail}")
        if newest is not checked:
            lines.append(f"GAP: {newest.period}, the newest mature period, has nothing to score.")
        return lines if self.breaches else lines[::-1]

    def remarks(self) -> Iterator[str]:
        earlier = [each for each in self.periods if each is not self.checked]
        lists = {name.capitalize(): labels for name, labels in self.changes.items()} | {
            "Gaps": [each.period for each in earlier if each.status == GAP],
            "Earlier breaches": [each.period for each in earlier if each.status == BREACH],
        }
        for name, labels in lists.items():
            if labels or name == "Computed":
                yield f"{name}: {listed(self.run.calendar.ranges(labels)) or 'nothing new'}."
        if self.run.undated_rows:
            yield f"Left out for want of a date: {counted(self.run.undated_rows, 'row')}."
        if dropped := [each.period for each in self.periods if each.excluded]:
            periods = listed(self.run.calendar.ranges(dropped))
            yield f"Rows that are invalid or no observation were left out of {periods}."
        if self.webhook:
            yield f"Webhook: {self.webhook}."

    def described(self) -> dict[str, Any]:
        checked = self.checked
        return {
            "status": self.status,
            "exit_status": self.exit_status,
            "message": " ".join(self.headlines()),
            "run": self.run.name,
            "as_of": str(self.run.as_of),
            "version": self.run.version,
            "newest_period": self.periods[-1].period,
            "checked_period": checked.period if checked else None,
            **{name: list(labels) for name, labels in self.changes.items()},
            "gaps": [each.period for each in self.periods if each.status == GAP],
            "undated_rows": self.run.undated_rows,
            "periods": [each.described() for each in self.periods],
            "breaches": list(map(asdict, self.breaches)),
            "checks": list(map(asdict, checked.verdicts)) if checked else [],
            "webhook": self.webhook,
        }

    def to_json(self) -> str:
        return json.dumps(self.described(), allow_nan=False)

    def __str__(self) -> str:
        from lossgauge.render.terminal import table

        lines = [*self.headlines(), f"As of {self.run.as_of}.", *self.remarks()]
        blocks = ["\n".join(map(printable, lines))]
        for status in (BREACH, INSUFFICIENT):
            if self.checked and (found := self.checked.having(status)):
                blocks.append(table(verdict_grid(status.capitalize(), found, _MOST_LINES)))
        return "\n\n".join(blocks)


def cell_name(segment: str | None, level: str | None) -> str:
    if segment is None:
        return "Whole portfolio"
    return f"{segment} = {'(missing)' if level is None else level}"


def verdict_grid(title: str, verdicts: Iterable[Verdict], most: int) -> Grid:
    rows = [
        [
            *(each.period, cell_name(each.segment, each.level), each.model, each.metric),
            *(each.reason or "", figure(each.value, 4), figure(each.stderr, 2)),
            *("" if bound is None else figure(bound, 4) for bound in (each.low, each.high)),
        ]
        for each in verdicts
    ]
    header = ["Period", "Segment", "Model", "Metric", "Why", "Value", "Std error", "Low", "High"]
    more = [f"And {len(rows) - most:,} more."] * (len(rows) > most)
    return Grid(title, header, rows[:most], labels=5, notes=more)
