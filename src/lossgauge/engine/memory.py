"""Fresh pages cost more than the arithmetic done on them, so batches must reuse the last ones'."""

import ctypes
import mmap
import os
import platform
import threading
import weakref
from contextlib import suppress

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.sources.base import BATCH_ROWS, MOST_BATCH_ROWS

MIB = 1 << 20
READER_BYTES_PER_ROW = 512
"""A thread's decoded pages, batches and intermediate columns, for each row of a batch."""

_READER_SHARE = 16
_IDLE_SECONDS = 10  # as in jemalloc
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def batch_rows_for(thread_bytes: int) -> int:
    """As many rows as a thread can afford. Threads take turns at the Python around each batch."""
    affordable = thread_bytes // (_READER_SHARE * READER_BYTES_PER_ROW)
    return min(max(1 << affordable.bit_length() >> 1, BATCH_ROWS), MOST_BATCH_ROWS)


def reuse_freed_memory() -> None:
    """Let glibc keep a few batches' worth of freed memory, which it would return at once."""
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        np.empty(31 * MIB, np.uint8)  # freeing one large block raises its own thresholds
    elif platform.libc_ver()[0] == "glibc":  # a Dask worker, whose nanny has pinned them low
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 8 * MIB)
        libc.mallopt(_M_TRIM_THRESHOLD, 32 * MIB)


def releasable(size: int) -> Floats:
    """Space that goes back to the system when it is freed, as Dask expects of what it spills."""
    return np.empty(size) if size < 1 << 14 else np.frombuffer(_pages(size))


def _pages(floats: int) -> mmap.mmap:
    pages = mmap.mmap(-1, 8 * floats, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # a system without huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


class SlabPool:
    """Freed slabs wait here for the next pass or run, for a few seconds, as in any allocator."""

    def __init__(self) -> None:
        self._free: list[mmap.mmap] = []
        self._timer: threading.Timer | None = None

    def take(self, size: int) -> Floats:
        try:
            while len(pages := self._free.pop()) != 8 * size:
                pass
        except IndexError:
            pages = _pages(size)
        slab = np.frombuffer(pages)
        weakref.finalize(slab, self._free.append, pages).atexit = False
        return slab

    def hold(self) -> None:
        if self._timer:
            self._timer.cancel()

    def release(self) -> None:
        self._free.clear()
        self._free = []  # slabs that are still in use, as by a traceback, will not come back

    def release_soon(self) -> None:
        self.hold()
        self._timer = threading.Timer(_IDLE_SECONDS, self.release)
        self._timer.daemon = True
        self._timer.start()
