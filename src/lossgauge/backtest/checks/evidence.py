"""One period's stored figures, with what they and earlier periods tell of the size of claims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from lossgauge.backtest.checks.verdicts import Verdict
from lossgauge.backtest.config.tables import Check
from lossgauge.backtest.store.schemas import CELL, Row
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.wording import counted

Cell = tuple[Any, ...]


def cell_of(row: Row) -> Cell:
    return row["segment"], row["level"], row["model"], row["metric"]


@dataclass(frozen=True)
class PeriodEvidence:
    period: str
    rows: Sequence[Row]
    """The whole portfolio's come first."""
    earlier: Sequence[PeriodEvidence] = ()
    """The latest periods that had claims. They speak for one that has few, or none."""
    counts_claims: bool = False
    """Whether `actual` is a number of claims, so that one claim adds about 1."""
    known_shares: Sequence[float] = ()
    """If it is provisional: the least and the most of its final losses that should be known."""

    @property
    def whole(self) -> Row:
        return self.rows[0]

    @property
    def known_share(self) -> float:
        return self.known_shares[0] if self.known_shares else 1.0

    @cached_property
    def by_cell(self) -> dict[Cell, Row]:
        return {cell_of(row): row for row in self.rows}

    @cached_property
    def claim_size(self) -> float | None:
        """The usual actual of a row that has one; None if no claim was ever seen."""
        wholes = [each.whole for each in (*self.earlier, self) if each.has_losses]
        if wholes:
            return float(median(whole["actual"] / whole["claims"] for whole in wholes))
        return 1.0 if self.counts_claims else None

    @property
    def has_losses(self) -> bool:
        return bool(self.whole["claims"] and (self.whole["actual"] or 0) > 0)

    def covered_by(self, check: Check) -> Iterator[Row]:
        for row in self.rows:
            if (
                row["metric"] == check.metric
                and (check.models is None or row["model"] in check.models)
                and (check.segments is None or row["segment"] in (None, *check.segments))
            ):
                yield row

    def claims_counted(self, row: Row) -> float:
        """The larger of the claims that were observed and those that the model expected."""
        if not self.claim_size:
            return float(row["claims"])
        return float(max(row["claims"], expected_of(row) * self.known_share / self.claim_size))

    def lack(self, row: Row | None, least_claims: int) -> str | None:
        """Why a figure cannot be judged, if it cannot."""
        if row is None:
            return "no data"
        if self.claims_counted(row) < least_claims:
            return f"{counted(row['claims'], 'claim')}, fewer than {least_claims:,}"
        if row["value"] is None:
            return str(row["note"] or "undefined")
        return None

    def verdict(self, number: int, row: Row, reference: Row | None) -> Verdict:
        """As yet without bounds or status."""
        value, stderr = (
            None if row[name] is None else row[name] / self.known_share
            for name in ("value", "stderr")
        )
        return Verdict(
            number,
            self.period,
            **{name: row[name] for name in (*CELL, "claims")},
            value=value,
            stderr=stderr,
            reference=reference["value"] if reference else None,
            provisional=bool(self.known_shares),
        )


def expected_of(row: Row) -> float:
    """The model's expected total. Format 1 did not store it, but a row of A/E implies it."""
    if row["expected"] is not None:
        return float(row["expected"])
    is_ratio = row["metric"] == ACTUAL_TO_EXPECTED and row["value"]
    return float(row["actual"] / row["value"]) if is_ratio else 0.0


@dataclass(frozen=True)
class Assignment:
    """One check, as it applies to one period."""

    number: int
    check: Check
    least_claims: int
    compared: bool
    """Whether the period comes after the check's reference."""
    reference: PeriodEvidence | None

    def reference_row(self, row: Row) -> tuple[Row | None, str | None]:
        """The same cell of the reference, or else why it cannot be compared with."""
        if not self.compared:
            return None, None
        if self.reference is None:
            return None, "reference: no data"
        theirs = self.reference.by_cell.get(cell_of(row))
        if lack := self.reference.lack(theirs, self.least_claims):
            return None, f"reference: {lack}"
        return theirs, None
