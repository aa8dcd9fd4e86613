"""Records in scratch files, moved in whole aligned blocks so that they can skip the page cache."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.engine.memory import SlabPool
from lossgauge.errors import ExecutionError

_BLOCK_FLOATS = 512  # 4 KiB, which suits direct transfers to any disk


class Buffers(threading.local):
    """Each thread's space for transfers, cut from slabs that return once all of it is freed."""

    def __init__(self, slabs: SlabPool, slab_floats: int) -> None:
        self._slabs, self._slab_floats = slabs, slab_floats
        self._rest: Floats = np.empty(0)

    def take(self, floats: int) -> Floats:
        """At least this much space, in whole blocks."""
        floats += -floats % _BLOCK_FLOATS
        if floats > len(self._rest):
            self._rest = np.empty(0)  # so that the slab can be the next one too
            self._rest = self._slabs.take(max(floats, self._slab_floats))
        space, self._rest = self._rest[:floats], self._rest[floats:]
        return space


class SpillFile:
    """It has no name, so no one else can open it and it cannot outlive the process."""

    def __init__(self, folder: str, direct: bool) -> None:
        self._handle = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        if direct and sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # a file system without direct transfers
                fcntl.fcntl(self._handle, fcntl.F_SETFL, os.O_DIRECT)

    def append(self, blocks: Floats) -> int:
        """Where the blocks start, in floats."""
        rest = blocks.data.cast("B")
        with self._lock:
            start = self._handle.seek(0, os.SEEK_END)
            while rest:
                rest = rest[self._handle.write(rest) :]
        return start // 8

    def fill(self, blocks: Floats, start: int) -> None:
        rest = blocks.data.cast("B")
        with self._lock:
            self._handle.seek(8 * start)
            while rest:
                if not (read := self._handle.readinto(rest)):
                    raise ExecutionError("A scratch file was cut short during the run.")
                rest = rest[read:]

    def close(self) -> None:
        self._handle.close()


@dataclass(frozen=True)
class Spilled:
    file: SpillFile
    buffers: Buffers
    start: int
    shape: tuple[int, ...]
    nbytes: int = 0  # none of it is in memory

    def __getitem__(self, rows: slice) -> Floats:
        first, stop, _ = rows.indices(self.shape[0])
        width = self.shape[1]
        if first == stop:
            return np.empty((0, width))
        lead, floats = first * width % _BLOCK_FLOATS, (stop - first) * width
        blocks = self.buffers.take(lead + floats)
        self.file.fill(blocks, self.start + first * width - lead)
        return blocks[lead : lead + floats].reshape(-1, width)
