"""Applying to each period the checks of the run that recorded it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.backtest.checks.evidence import Assignment, Cell, PeriodEvidence
from lossgauge.backtest.checks.experience import Bases, experiences
from lossgauge.backtest.checks.figures import figure_cases
from lossgauge.backtest.checks.ratios import MOST_POOLED, Lookback, ratio_cases
from lossgauge.backtest.checks.stability import stability_cases
from lossgauge.backtest.checks.standings import Standing
from lossgauge.backtest.checks.verdicts import BREACH, Case, Verdict, decided
from lossgauge.backtest.checks.volume import exclusion_cases, volume_cases
from lossgauge.backtest.config.tables import PSI, VOLUMES
from lossgauge.backtest.store.files import StoreFiles
from lossgauge.backtest.store.records import PeriodRecord, RunRecord
from lossgauge.backtest.store.schemas import DRIFT, FIGURES, PROVISIONAL, REFERENCES, Row
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.sources.arrow import from_texts


def standings(files: StoreFiles, records: Sequence[PeriodRecord]) -> list[Standing]:
    """`records` rise in time, since a period is judged with those before it."""
    files.tables(FIGURES, (each.fingerprint for each in records))
    files.tables(PROVISIONAL, (each.provisional for each in records))
    files.tables(DRIFT, (each.drift for each in records))
    judge = _Judge(files)
    return [judge.standing(each) for each in records]


class _Judge:
    """Takes the periods in order, and remembers what later ones are judged with."""

    def __init__(self, files: StoreFiles) -> None:
        self._files = files
        self._references: dict[tuple[str, str], PeriodEvidence | None] = {}
        self._with_losses: deque[PeriodEvidence] = deque(maxlen=MOST_POOLED)
        self._previous: PeriodEvidence | None = None
        self._past: dict[int, tuple[str, dict[Cell, Bases], frozenset[Cell]]] = {}

    def standing(self, record: PeriodRecord) -> Standing:
        run = record.run
        position = run.settings.calendar.named(record.period)
        drift = self._files.table(DRIFT, record.drift).to_pylist() if record.drift else []
        evidence = self._evidence(record)
        cells = experiences(evidence) if evidence else {}
        cases = list(exclusion_cases(run.rules, evidence)) if evidence else []
        for number, check in enumerate(run.rules.checks, 1):
            compared = check.follows_reference(record.period)
            if check.metric == PSI:
                cases += stability_cases(number, check, record.period, drift if compared else [])
            elif evidence and evidence.whole["rows"] and check.applies_to(record.period):
                least = run.rules.min_claims if check.min_claims is None else check.min_claims
                reference = self._reference(run, check.reference_name) if compared else None
                task = Assignment(number, check, least, compared, reference)
                cases += self._cases(task, run, position, evidence, cells)
        verdicts = decided(cases, run.rules.false_alarm_rate)
        if evidence:
            self._remember(position, evidence, cells, verdicts)
        return Standing(record, evidence.whole if evidence else {}, drift, verdicts)

    def _cases(
        self,
        task: Assignment,
        run: RunRecord,
        position: int,
        evidence: PeriodEvidence,
        cells: Mapping[Cell, Bases],
    ) -> Iterator[Case]:
        if task.check.metric == ACTUAL_TO_EXPECTED:
            window = run.settings.window
            past = [] if evidence.known_shares and window > 1 else self._lookbacks(position, window)
            yield from ratio_cases(task, evidence, cells, past, "rebase" in run.settings.evaluate)
        elif evidence.known_shares:
            return
        elif task.check.metric in VOLUMES:
            yield from volume_cases(task, evidence, self._previous, run.settings.window)
        else:
            yield from figure_cases(task, evidence)

    def _lookbacks(self, position: int, window: int) -> list[Lookback]:
        """Windows overlap, so only every `window`-th is pooled."""
        found = []
        for step in range(window, MOST_POOLED - window + 1, window):
            if earlier := self._past.get(position - step):
                found.append(Lookback(earlier[0], step + window, *earlier[1:]))
        return found

    def _remember(
        self,
        position: int,
        evidence: PeriodEvidence,
        cells: dict[Cell, Bases],
        verdicts: list[Verdict],
    ) -> None:
        alone = frozenset(e.cell for e in verdicts if e.status == BREACH and e.pooled == 1)
        self._past[position] = evidence.period, cells, alone
        self._past.pop(position - MOST_POOLED, None)
        self._previous = evidence
        if evidence.has_losses:
            wholes = [row for row in evidence.rows if row["segment"] is None]
            self._with_losses.append(PeriodEvidence(evidence.period, wholes))

    def _evidence(self, record: PeriodRecord) -> PeriodEvidence | None:
        table = record.scored_table(self._files)
        if table is None or not len(table):
            return None
        rows = _checked_rows(table, record.run)
        shares = [each for each in (record.known_share, record.known_share_now) if each]
        counts = _counts_claims(record.run, rows[0])
        return PeriodEvidence(record.period, rows, tuple(self._with_losses), counts, shares)

    def _reference(self, run: RunRecord, name: str) -> PeriodEvidence | None:
        if (run.name, name) not in self._references:
            found = None
            if name in run.references:
                rows = _checked_rows(self._files.table(REFERENCES, run.references[name]), run)
                if rows and rows[0]["periods"] is None:  # format 1 did not count them
                    rows[0]["periods"] = len(run.settings.calendar.named_span(name).periods)
                found = PeriodEvidence(name, rows) if rows else None
            self._references[run.name, name] = found
        return self._references[run.name, name]


def _checked_rows(table: pa.Table, run: RunRecord) -> list[Row]:
    """Those of the metrics that are checked. Any one metric has each level's totals."""
    metrics = [check.metric for check in run.rules.checks]
    metrics += table["metric"][:1].to_pylist()
    rows: list[Row] = table.filter(pc.is_in(table["metric"], from_texts(metrics))).to_pylist()
    return rows


def _counts_claims(run: RunRecord, whole: Row) -> bool:
    """Without a target, a model that expects less than 1 for each row is not one of money."""
    if target := run.settings.evaluate.get("target"):
        return target in ("frequency", "probability")
    return bool((whole["expected"] or 0) < whole["rows"])
