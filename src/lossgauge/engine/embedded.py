"""Dask's threaded scheduler, within a memory limit. It starts no process and opens no port."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import dask
import dask.threaded
from dask.system import CPU_COUNT

from lossgauge.engine.graphs import Graph
from lossgauge.engine.progress import Progress
from lossgauge.engine.scan import Workspace
from lossgauge.engine.scratch import Scratch

MIB = 1 << 20
_LIBRARY_BYTES = 256 * MIB  # Python, Arrow and the compiler
_READER_BYTES = 64 * MIB  # a thread's decoded pages and batches
_CHUNKS_IN_USE = 3  # a thread's copies of the chunk in hand


class Embedded:
    shared_memory = True

    def __init__(self, memory_limit: int | None) -> None:
        self._memory_limit = memory_limit
        self.threads: int = dask.config.get("num_workers", None) or CPU_COUNT
        if memory_limit is not None:
            self.threads = max(1, min(self.threads, memory_limit // (3 * _READER_BYTES)))

    def _limit(self, moved_bytes: float) -> float:
        if self._memory_limit is not None:
            return self._memory_limit
        if moved_bytes < 256 * MIB:  # not worth the half second that the import below takes
            return _LIBRARY_BYTES + self.threads * 3 * _READER_BYTES + 512 * MIB
        from distributed.system import MEMORY_LIMIT

        return MEMORY_LIMIT / 2

    def chunk_bytes(self, moved_bytes: float) -> int:
        # Every task reads a piece of every run, and pieces should not shrink as the data grows.
        wanted = max(math.sqrt(moved_bytes * MIB / 2), 16 * MIB)
        return int(max(min(wanted, self._limit(moved_bytes) / (16 * self.threads)), MIB))

    def workspace(self, moved_bytes: float) -> closing[Scratch]:
        in_use = self.threads * (_READER_BYTES + _CHUNKS_IN_USE * self.chunk_bytes(moved_bytes))
        budget = self._limit(moved_bytes) - _LIBRARY_BYTES - in_use
        return closing(Scratch(budget, dask.config.get("temporary-directory", None)))

    def run(self, graph: Graph, workspace: Workspace, progress: Progress) -> Sequence[Any]:
        milestones = set(graph.milestones)

        def after_task(key: Any, *_: Any) -> None:
            progress.advance(key in milestones)

        pool = ThreadPoolExecutor(self.threads, "lossgauge")
        try:
            callbacks = [(None, None, None, after_task, None)]
            return list(
                dask.threaded.get(graph.tasks, graph.outputs, pool=pool, callbacks=callbacks)
            )
        finally:
            workspace.abandon()
            pool.shutdown(cancel_futures=True)
