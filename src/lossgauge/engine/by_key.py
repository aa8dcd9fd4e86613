"""A pass that brings the rows of each key together, through the shuffle, by a hash of the key."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.engine.job import Totals
from lossgauge.engine.scan import Scanned, ScanTotals, positioned_batches
from lossgauge.engine.shuffle.runs import Shard, Stream, gather
from lossgauge.engine.shuffle.workspace import Layout, Workspace
from lossgauge.engine.shuffle.writer import ShuffleWriter
from lossgauge.engine.spans import batches_of, runs_of
from lossgauge.errors import UsageError
from lossgauge.kernels.hashing import hash_keys, hash_slots
from lossgauge.kernels.scatter import count_slots, to_columns
from lossgauge.kernels.sorting import order_spans
from lossgauge.sources.base import Batch, Columns, Part

STREAM = "by key"

_RANGE_BYTES = 1 << 20
_MOST_RANGES = 1024  # unless there are more tasks; more would slow the scatter
_BLOCK_BYTES = 4 << 20
_COPIES = 6  # of a block: read back, merged, in order, and what the job makes of it


@dataclass(frozen=True)
class KeyBlock:
    """The rows of some keys. Key `k` has `offsets[k]` to `offsets[k + 1]`, in any order."""

    keys: Integers
    payload: Floats
    """One row of this array for each column."""
    offsets: Integers


class KeyedReader(Protocol):
    @property
    def totals(self) -> Totals: ...

    def read(
        self, batch: Batch, position: int
    ) -> tuple[Integers, Sequence[Floats] | Floats] | None:
        """A key for each row to send, and the payload's columns, whose bits travel untouched."""


class Combiner(Protocol):
    """One task's state. Blocks come in no fixed order, so its totals must not depend on one."""

    @property
    def totals(self) -> Totals: ...

    def add(self, block: KeyBlock) -> None: ...


class KeyedJob(Protocol):
    @property
    def columns(self) -> Columns: ...

    @property
    def width(self) -> int:
        """Columns of payload: at least one."""

    def reader(self) -> KeyedReader: ...

    def check(self, totals: Totals) -> None:
        """Raise if the readers' merged totals make the rest pointless."""

    def combiner(self) -> Combiner: ...

    def too_large(self, rows: int) -> str:
        """Why the pass is refused, if one key has about this many rows and they cannot fit."""


def hashed_stream(width: int, moved_bytes: float, groups: int) -> Stream:
    """Every group has the same number of equal ranges of the hash."""
    ranges = min(moved_bytes / _RANGE_BYTES, _MOST_RANGES)
    each = max(math.ceil(ranges / groups), 1)
    return Stream(1 + width, each * np.arange(groups + 1), np.ones(each * groups, bool))


@np.errstate(all="ignore")
def partition_part(
    job: KeyedJob, layout: Layout, part: Part, index: int, workspace: Workspace
) -> Scanned:
    reader, writer = job.reader(), ShuffleWriter(layout, workspace)
    sent = np.zeros(len(layout.streams[STREAM].sent), np.int64)
    for batch, position in positioned_batches(part, index, job.columns, layout, workspace):
        if (rows := reader.read(batch, position)) is not None:
            keys, payload = np.ascontiguousarray(rows[0], np.int64), rows[1]
            slots = hash_slots(keys, len(sent))
            counts = count_slots(slots, 2 * len(sent))[::2]
            writer.write(STREAM, [keys.view(np.float64), *payload], slots, counts)
            sent += counts
    return Scanned(writer.close(), ScanTotals(reader.totals, {STREAM: sent}))


def sent_rows(job: KeyedJob, totals: ScanTotals, budget: int) -> Integers:
    """To each range. Hashing evens them out, so any excess is due to one key."""
    sent: Integers = totals.shuffle[STREAM]
    excess = int(sent.max() - sent.min())
    if _COPIES * 8 * (1 + job.width) * excess > budget:
        raise UsageError(job.too_large(excess))
    return sent


def combine_group(
    job: KeyedJob, sent: Integers, layout: Layout, group: int, workspace: Workspace, *shards: Shard
) -> Totals:
    stream, combiner = layout.streams[STREAM], job.combiner()
    merger = layout.receive(STREAM, gather(*shards), group, sent)
    for chosen in batches_of(merger.rows(), _BLOCK_BYTES // (8 * stream.width)):
        workspace.check()
        run = merger.take(chosen)
        if len(records := run.records[:]):
            hashes, order = order_spans(hash_keys(records[:, 0].view(np.int64)), run.offsets)
            columns = np.empty(records.shape[::-1])
            to_columns(columns, np.arange(len(order)), records, order)
            combiner.add(KeyBlock(columns[0].view(np.int64), columns[1:], runs_of(hashes)))
    return combiner.totals
