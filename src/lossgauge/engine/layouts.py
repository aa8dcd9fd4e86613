"""Sizing a shuffle: how many tasks receive its records, and which ranges each one takes."""

from __future__ import annotations

import logging
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from lossgauge.engine.by_key import STREAM, hashed_stream
from lossgauge.engine.memory import MIB
from lossgauge.engine.scan import Plan
from lossgauge.engine.schedulers.base import Scheduler
from lossgauge.engine.shuffle.packing import WeightPacking
from lossgauge.engine.shuffle.runs import Stream
from lossgauge.engine.shuffle.sample import Sample
from lossgauge.engine.shuffle.splitters import Splitters
from lossgauge.engine.shuffle.workspace import PACKED, Layout
from lossgauge.engine.sorts import PlannedSort

_log = logging.getLogger(__name__)


def for_sorts(
    layout: Layout,
    scheduler: Scheduler,
    sorts: Sequence[PlannedSort],
    samples: Sequence[Sample],
    send_all: bool,
) -> tuple[Plan, Layout]:
    """Each task takes an equal share of every sort."""
    pairs = list(zip(sorts, samples, strict=True))
    all_bytes = sum(sample.record_bytes(sort.width).sum() for sort, sample in pairs)
    chunk = scheduler.chunk_bytes(all_bytes)
    plan = [(sort, Splitters.choose(sort, sample, chunk, send_all)) for sort, sample in pairs]
    moved_bytes = float(sum(splitters.moved_bytes.sum() for _, splitters in plan))
    layout = _sized(layout, scheduler, moved_bytes, chunk)
    streams: dict[Hashable, Stream] = {}
    packings: dict[Hashable, WeightPacking] = {}
    for (sort, splitters), sample in zip(plan, samples, strict=True):
        _log.debug("%s has %d ranges", sort, len(splitters.sent))
        starts = splitters.groups(layout.groups)
        for name, of_losses in zip(sort.streams, (False, True), strict=True):
            streams[name] = whole = Stream(sort.width + of_losses, starts, splitters.sent)
            if packing := WeightPacking.choose(sample, splitters, of_losses):
                _log.debug("%s packs its scores and weights", sort)
                streams[name, PACKED], packings[name] = (
                    replace(whole, width=whole.width - 1),
                    packing,
                )
    return plan, replace(layout, streams=streams, packings=packings)


def for_keys(layout: Layout, scheduler: Scheduler, width: int, rows: int) -> Layout:
    moved_bytes = 8.0 * (1 + width) * rows
    layout = _sized(layout, scheduler, moved_bytes, scheduler.chunk_bytes(moved_bytes))
    return replace(layout, streams={STREAM: hashed_stream(width, moved_bytes, layout.groups)})


def _sized(layout: Layout, scheduler: Scheduler, moved_bytes: float, chunk_bytes: int) -> Layout:
    group_bytes = scheduler.chunk_bytes(moved_bytes)
    has_room = scheduler.has_room(moved_bytes + layout.reserved_bytes)
    if has_room:  # a task then takes no memory of its own, and each run costs it time
        fewest = scheduler.groups_per_thread * scheduler.threads
        group_bytes = max(group_bytes, math.ceil(moved_bytes / fewest))
    busy = min(scheduler.threads, math.ceil(moved_bytes / MIB))
    return replace(
        layout,
        run_bytes=chunk_bytes * 5 // 4,
        groups=max(math.ceil(moved_bytes / group_bytes), busy, 1),
        group_bytes=group_bytes,
        moved_bytes=moved_bytes,
        has_room=has_room,
    )
