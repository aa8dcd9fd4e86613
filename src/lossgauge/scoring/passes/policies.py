"""The variance pass where a policy has several rows, which are then no independent evidence.

Valid rows go through the shuffle by their policy, so that each policy's influences can be summed
before they are squared. A row without an identifier stands alone, and stays where it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.by_key import KeyBlock
from lossgauge.engine.job import Totals
from lossgauge.grouping.policies import policy_identities
from lossgauge.kernels.codes import CodePacking
from lossgauge.kernels.policies import canonical_order, split_by_cell, sum_by
from lossgauge.kernels.scatter import by_slot
from lossgauge.kernels.subsets import Subset
from lossgauge.scoring.passes.variance import Units, VarianceAccumulator, VariancePass
from lossgauge.scoring.plan import Plan
from lossgauge.scoring.requests import Cells
from lossgauge.scoring.rows import Rows
from lossgauge.scoring.validation import RowValidator
from lossgauge.sources.base import Batch, Columns


def with_policy(plan: Plan) -> Columns:
    """The plan's columns, and any that identifies policies."""
    keys = (*plan.columns.keys, *filter(None, [plan.options.policy]))
    return Columns(plan.columns.numbers, tuple(dict.fromkeys(keys)))


@dataclass(frozen=True)
class PolicyShuffle:
    """A job for `Session.run_by_key`. A record is a row's numbers, and then its packed levels."""

    plan: Plan
    variance: VariancePass

    @property
    def columns(self) -> Columns:
        return with_policy(self.plan)

    @cached_property
    def packing(self) -> CodePacking | None:
        groupings = self.plan.groupings
        if all(each.is_whole for each in groupings):
            return None
        return CodePacking([len(each.levels) for each in groupings])

    @property
    def width(self) -> int:
        return len(self.plan.columns.numbers) + (self.packing.words if self.packing else 0)

    def reader(self) -> _Reader:
        return _Reader(self)

    def combiner(self) -> _Combiner:
        return _Combiner(self)

    def check(self, totals: Totals) -> None:
        """The first pass has refused any invalid rows."""

    def too_large(self, rows: int) -> str:
        return (
            f"About {rows:,} rows share one policy identifier, too many for memory_limit."
            " If it is a placeholder, make it null: such rows then stand alone."
        )


class _Reader:
    def __init__(self, job: PolicyShuffle) -> None:
        self._job, self._validator = job, RowValidator(job.plan)
        self._alone: VarianceAccumulator | None = None

    def read(self, batch: Batch, position: int) -> tuple[Integers, Sequence[Floats]] | None:
        rows, job = self._validator.rows(batch), self._job
        if rows is None:
            return None
        valid = self._validator.kept.index
        policies, missing = policy_identities(batch.keys[str(job.plan.options.policy)])
        policies, missing = policies[valid], missing[valid]
        if missing.any():
            self._alone = self._alone or VarianceAccumulator(job.variance)
            self._alone.add(rows.take(Subset(np.flatnonzero(missing))))
            if missing.all():
                return None
            rows, policies = rows.take(Subset(np.flatnonzero(~missing))), policies[~missing]
        numbers = [rows.column(name) for name in job.plan.columns.numbers]
        words = job.packing.pack(rows.levels, rows.count) if job.packing else []
        return policies, numbers + words

    @property
    def totals(self) -> Totals:
        return self._alone.totals() if self._alone else {}


class _Combiner:
    def __init__(self, job: PolicyShuffle) -> None:
        self._job, self._accumulator = job, _PolicyAccumulator(job.variance)

    def add(self, block: KeyBlock) -> None:
        plan, packing = self._job.plan, self._job.packing
        names = plan.columns.numbers
        order = canonical_order(block.payload[: len(names)].view(np.int64), block.offsets)
        payload = block.payload.take(order, axis=1)
        levels: list[Codes | None] = [None] * len(plan.groupings)
        if packing:
            unpacked = zip(plan.groupings, packing.unpack(payload[len(names) :]), strict=True)
            levels = [None if g.is_whole else codes.astype(np.uint32) for g, codes in unpacked]
        numbers = dict(zip(names, payload, strict=False))
        self._accumulator.policies = _Policies(block.offsets)
        self._accumulator.add(Rows(len(order), numbers, levels, plan.unscaled.y))

    @property
    def totals(self) -> Totals:
        return self._accumulator.totals()


class _Policies(Units):
    """Whole policies, which are the units where there is one cell."""

    def __init__(self, offsets: Integers) -> None:
        super().__init__(len(offsets) - 1, None)
        self.offsets = offsets
        self._of_row = np.repeat(np.arange(self.count, dtype=np.uint32), np.diff(offsets))

    def in_cell(self, influences: Floats) -> Floats:
        return sum_by(influences, self._of_row, self.count)

    in_all_cells = in_cell


class _PoliciesInCells(Units):
    def __init__(self, policies: _Policies, cells: Cells, codes: Codes) -> None:
        self._policies = policies
        self._of_row, unit_cells, self._policy = split_by_cell(
            codes.astype(np.uint32, copy=False), cells.size, policies.offsets
        )
        super().__init__(len(unit_cells), unit_cells)

    def in_cell(self, influences: Floats) -> Floats:
        return sum_by(influences, self._of_row, self.count)

    def in_all_cells(self, influences: Floats) -> Floats:
        return by_slot(self._policies.in_cell(influences), self._policy)


class _PolicyAccumulator(VarianceAccumulator):
    policies: _Policies
    """Those of the rows in hand."""

    def units(self, rows: Rows, cells: Cells, codes: Codes | None) -> Units:
        return self.policies if codes is None else _PoliciesInCells(self.policies, cells, codes)
