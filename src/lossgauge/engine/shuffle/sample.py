"""A sample of the scores, from which to choose the sort's splitters."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lossgauge.arrays import Floats, Integers, Mask
from lossgauge.engine.job import Job, SortBatch, first_position
from lossgauge.engine.memory import reuse_freed_memory
from lossgauge.engine.sorts import LOSS_ROW_WORK, PlannedSort, batches_by_sort
from lossgauge.kernels.codes import AnyCodes
from lossgauge.kernels.search import keys_of
from lossgauge.sources.base import Part

if TYPE_CHECKING:
    from lossgauge.engine.shuffle.workspace import Workspace


class Sample(NamedTuple):
    """Rows of one sort, in input order."""

    levels: Integers
    scores: Floats
    weights: Floats
    has_loss: Mask
    rows: Floats
    """How many rows each one stands for."""

    @classmethod
    def joined(cls, samples: Sequence[Sample]) -> Sample:
        nothing = cls(*(np.zeros(0, kind) for kind in (np.int64, float, float, bool, float)))
        return cls(*map(np.concatenate, zip(nothing, *samples, strict=True)))

    def take(self, chosen: Integers | Mask, scale: float = 1.0) -> Sample:
        taken = Sample._make(column[chosen] for column in self)
        return taken._replace(rows=taken.rows * scale)

    @property
    def keys(self) -> Integers:
        return keys_of(self.scores)

    def work(self) -> Floats:
        return self.rows * np.where(self.has_loss, LOSS_ROW_WORK, 1)

    def record_bytes(self, width: int) -> Floats:
        return self.rows * (width + self.has_loss) * 8


class PartSample(NamedTuple):
    identity: int
    """Equal for parts that offered the same rows."""
    by_sort: list[Sample]


@np.errstate(all="ignore")
def sample_part(
    job: Job,
    sorts: Sequence[PlannedSort],
    part: Part,
    index: int,
    workspace: Workspace,
    quota: int,
    whole: bool,
) -> PartSample:
    """About `quota` random rows of each sort, however long the part turns out to be."""
    reuse_freed_memory()
    reader, random = job.reader(sampling=True), np.random.default_rng(index)
    kept: list[list[Sample]] = [[] for _ in sorts]
    strides, position, checksum = [1.0] * len(sorts), first_position(index), 0
    for batch, stands_for in part.sample(job.columns, whole):
        workspace.check()
        for number, rows in batches_by_sort(sorts, reader.read(batch, position)):
            if not whole:
                checksum = _checksum(checksum, rows.columns[0], sorts[number].key_codes(rows))
            strides[number] = max(strides[number], len(rows.columns[0]) * stands_for / quota)
            kept[number].append(_draw(sorts[number], rows, stands_for, strides[number], random))
            if sum(len(sample.rows) for sample in kept[number]) > 2 * quota:
                strides[number] *= 2
                everything = Sample.joined(kept[number])
                kept[number] = [everything.take(random.random(len(everything.rows)) < 0.5, 2)]
        position += batch.rows
    return PartSample(index if whole else checksum, [Sample.joined(each) for each in kept])


def without_repeats(parts: Sequence[PartSample]) -> list[list[Sample]]:
    """For each sort, the samples of distinct rows, which then stand for their repeats too.

    Slices of one row group all offer its head, whose every score would then look like a tie.
    """
    same: dict[int, list[list[Sample]]] = {}
    for part in parts:
        same.setdefault(part.identity, []).append(part.by_sort)
    distinct = (
        [sample._replace(rows=sample.rows * len(repeats)) for sample in repeats[0]]
        for repeats in same.values()
    )
    return [list(samples) for samples in zip(*distinct, strict=True)]


def _checksum(checksum: int, scores: Floats, codes: AnyCodes | None) -> int:
    checksum = zlib.crc32(scores.data, checksum)
    return checksum if codes is None else zlib.crc32(codes.data, checksum)


def _draw(
    sort: PlannedSort,
    batch: SortBatch,
    stands_for: float,
    stride: float,
    random: np.random.Generator,
) -> Sample:
    """One random row from each step, so that no period in the data can hide from the sample."""
    scores, step = batch.columns[0], max(1, int(stride / stands_for))
    chosen = np.arange(0, len(scores), step)
    chosen += random.integers(step, size=len(chosen))
    chosen = chosen[chosen < len(scores)]
    has_loss = np.zeros(len(scores), bool)
    has_loss[batch.loss_rows.index] = True
    codes = sort.key_codes(batch)
    levels = np.zeros(len(chosen)) if codes is None else codes[chosen]
    rows = np.full(len(chosen), step * stands_for)
    weights = batch.columns[1][chosen]
    return Sample(levels.astype(np.int64), scores[chosen], weights, has_loss[chosen], rows)


def is_well_mixed(samples: Sequence[Sample], whole: bool) -> bool:
    """Whether each part's sample sits in the middle of them all, as sorted rows do not.

    Unless `whole` parts were read, each half of each sample must do so too.
    """
    pooled = np.sort(np.concatenate([sample.keys[::8] for sample in samples]))
    for sample in samples:
        for keys in np.array_split(sample.keys[::8], 1 if whole else 2):
            if len(keys):
                ranks = np.searchsorted(pooled, keys) + np.searchsorted(pooled, keys, "right")
                if abs(ranks.mean() / len(pooled) - 1) > 0.1 + 2.5 / np.sqrt(len(keys)):
                    return False
    return True
