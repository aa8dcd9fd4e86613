"""The tasks after the shuffle: they read each group of ranges, and join the pieces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from lossgauge.engine.graphs import MisleadingSampleError
from lossgauge.engine.job import Reading, SortResult
from lossgauge.engine.ranking import row_order
from lossgauge.engine.ranking.curve import Block
from lossgauge.engine.ranking.keyed import keyed_blocks
from lossgauge.engine.ranking.offsets import LevelSums, Sums, take
from lossgauge.engine.ranking.shared import SharedRecords, plus
from lossgauge.engine.ranking.stitch import Stitched
from lossgauge.engine.shuffle.runs import Received, Shard, gather, require_rows
from lossgauge.engine.shuffle.workspace import Layout, Workspace
from lossgauge.engine.sorts import PlannedSort

_PENDING_BYTES = 8 << 20

Offsets = dict[int, Sums]
"""For each shared sort, by its number, sums by level."""


@dataclass(frozen=True)
class Prepared:
    """One sort, once every level's totals are known."""

    sort: PlannedSort
    records: int
    totals: list[LevelSums]
    """For each stack."""
    readings: list[tuple[int, Reading[Any], Any]]
    """The stack, the reading and its context."""

    def merge(self, pieces: Sequence[Sequence[Any]]) -> list[Any]:
        """From each stretch's piece for every reading, in order, one piece for every reading."""
        by_reading = zip(self.readings, zip(*pieces, strict=True), strict=True)
        return [reading.merge(own, context) for (_, reading, context), own in by_reading]


@dataclass(frozen=True)
class Pieces:
    """What some neighbouring groups of one sort gave."""

    records: int
    by_reading: list[Any] | None
    """None if they have no range."""


def subtotal_group(
    stitched: Sequence[Stitched], layout: Layout, group: int, workspace: Workspace, shard: Shard
) -> Offsets:
    """One group's sums by level, in each shared sort. The scans add them up as one level."""
    subtotals: Offsets = {}
    for number, each in enumerate(stitched):
        workspace.check()
        if each.sort.is_shared:
            subtotals[number] = _shared(each, _receive(each, layout, group, shard)).subtotals()
    return subtotals


def add_offsets(left: Offsets, right: Offsets) -> Offsets:
    return {number: plus(sums, right[number]) for number, sums in left.items()}


def prepare(stitched: Sequence[Stitched], shared_totals: Offsets | None) -> list[Prepared]:
    prepared = []
    for number, each in enumerate(stitched):
        sort, totals, readings = each.sort, [], []
        sums = shared_totals[number] if shared_totals and sort.is_shared else each.key_totals()
        for index, stack in enumerate(sort.stacks):
            firsts = sort.firsts[stack.groupings.start : stack.groupings.stop + 1]
            totals.append(LevelSums(take(sums, slice(firsts[0], firsts[-1])), firsts - firsts[0]))
            readings += [
                (index, reading, reading.prepare(totals[-1])) for reading in stack.readings
            ]
        for _, reading, context in readings:
            sent = each.splitters.sent
            if not sent.all() and not sent[reading.needs(each.ranges, context)].all():
                raise MisleadingSampleError("a cut fell in a range that was not sent")
        prepared.append(Prepared(sort, int(each.sent_rows.sum()), totals, readings))
    return prepared


def rank_group(
    stitched: Sequence[Stitched],
    prepared: Sequence[Prepared],
    layout: Layout,
    workspace: Workspace,
    group: int,
    offsets: Offsets | None,
    *shards: Shard,
) -> list[Pieces]:
    """Take every reading of one group of ranges, block by block, for one sort after another.

    `offsets` are the sums of the earlier groups; None for the first.
    """
    shard, found = gather(*shards), []
    for number, (each, plan) in enumerate(zip(stitched, prepared, strict=True)):
        mergers = _receive(each, layout, group, shard)
        pending: list[list[Any]] = []
        pending_bytes, merge_at = 0, _PENDING_BYTES
        for blocks in _blocks(each, mergers, offsets.get(number) if offsets else None):
            workspace.check()
            pending.append([r.read(blocks[stack], context) for stack, r, context in plan.readings])
            pending_bytes += sizeof(pending[-1])
            if pending_bytes > merge_at:
                pending = [plan.merge(pending)]
                pending_bytes = sizeof(pending[0])
                merge_at = max(merge_at, 2 * pending_bytes)
        records = sum(int(merger.rows().sum()) for merger in mergers)
        found.append(Pieces(records, plan.merge(pending) if pending else None))
        del mergers  # before the next sort's records are read
    return found


def join(prepared: Sequence[Prepared], *groups: Sequence[Pieces]) -> list[Pieces]:
    joined = []
    for plan, same in zip(prepared, zip(*groups, strict=True), strict=True):
        pieces = [each.by_reading for each in same if each.by_reading is not None]
        records = sum(each.records for each in same)
        joined.append(Pieces(records, plan.merge(pieces) if pieces else None))
    return joined


def finish(prepared: Prepared, pieces: Pieces) -> Iterator[tuple[int, SortResult]]:
    """The number and the result of each of the sort's groupings."""
    require_rows(np.array(pieces.records), np.array(prepared.records))
    sort, readings = (
        prepared.sort,
        list(zip(prepared.readings, pieces.by_reading or (), strict=True)),
    )
    for index, (stack, totals) in enumerate(zip(sort.stacks, prepared.totals, strict=True)):
        for position, grouping in enumerate(sort.groupings[stack.groupings]):
            levels = slice(*totals.firsts[position : position + 2])
            results = {
                reading: row_order.finish(reading, piece, context, levels)
                for (owner, reading, context), piece in readings
                if owner == index
            }
            yield grouping, SortResult(totals.rows[levels], totals.exact(levels), results)


def _receive(stitched: Stitched, layout: Layout, group: int, shard: Shard) -> list[Received]:
    pairs = zip(stitched.sort.streams, stitched.sent_rows, strict=True)
    return [layout.receive(name, shard, group, rows) for name, rows in pairs]


def _shared(stitched: Stitched, mergers: Sequence[Received]) -> SharedRecords:
    return SharedRecords(stitched.sort, stitched.ranges, stitched.pooled, *mergers)


def _blocks(
    stitched: Stitched, mergers: Sequence[Received], before: Sums | None
) -> Iterator[Sequence[Block]]:
    """Each block, for each stack."""
    sort = stitched.sort
    if not sort.is_shared:
        return ([block] for block in keyed_blocks(sort, stitched.ranges, *mergers))
    if before is None:
        before = {
            name: each.blank(sort.firsts[-1]) for name, each in stitched.ranges.pooled.items()
        }
    return _shared(stitched, mergers).blocks(before)
