"""An account of the rows that are not scored: by rule, and by level."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lossgauge.arrays import Integers
from lossgauge.definitions.ratios import NO_OBSERVATION
from lossgauge.engine.job import Totals
from lossgauge.errors import DataError
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.wording import counted

EXCLUDED = "excluded"


@dataclass(frozen=True)
class Exclusion:
    """The rows that one rule left out, and the first of them."""

    rule: int
    reason: str
    remedy: str
    biases: bool
    """Whether leaving such rows out moves the figures, because it is their outcome that differs."""
    rows: int
    weight: ExactSums
    actual: ExactSums
    example: str
    origin: str

    def __add__(self, other: Exclusion) -> Exclusion:
        weight, actual = self.weight + other.weight, self.actual + other.actual
        return replace(self, rows=self.rows + other.rows, weight=weight, actual=actual)

    def described(self) -> str:
        return (
            f"{self.reason} in {counted(self.rows, 'row')}."
            f" The first is in {self.origin}: {self.example}. {self.remedy}"
        ).strip()


@dataclass(frozen=True)
class LeftOut:
    """In each level of one grouping."""

    rows: Integers
    invalid_rows: Integers
    """Without those that are no observation."""
    invalid_weight: ExactSums
    """The size of their weights, so that a reversal cancels nothing."""

    @classmethod
    def none(cls, levels: int) -> LeftOut:
        return cls(np.zeros(levels, np.int64), np.zeros(levels, np.int64), ExactSums.zeros(levels))

    def __add__(self, other: LeftOut) -> LeftOut:
        return LeftOut(
            self.rows + other.rows,
            self.invalid_rows + other.invalid_rows,
            self.invalid_weight + other.invalid_weight,
        )


def exclusions(totals: Totals) -> list[Exclusion]:
    """In the order of the rules."""
    found = [each for each in totals.values() if isinstance(each, Exclusion)]
    return sorted(found, key=lambda each: each.rule)


def invalid_rows(totals: Totals) -> list[Exclusion]:
    return [each for each in exclusions(totals) if each.reason != NO_OBSERVATION]


def refuse_invalid(totals: Totals) -> None:
    invalid = invalid_rows(totals)
    if not invalid:
        return
    lines = [each.described() for each in invalid]
    if not any(each.biases for each in invalid):
        lines.append(
            'Correct the data, or leave such rows out with on_invalid="drop" (--on-invalid drop),'
            " which counts them in the report."
        )
    raise DataError("\n".join(lines))
