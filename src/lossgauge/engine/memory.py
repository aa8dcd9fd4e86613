"""Fresh pages cost more than the arithmetic done on them, so batches must reuse the last ones'."""

import ctypes
import mmap
import os
import platform
from contextlib import suppress

import numpy as np

from lossgauge.arrays import Floats

MIB = 1 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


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
    if size < 1 << 14 or not hasattr(mmap, "MADV_HUGEPAGE"):
        return np.empty(size)
    pages = mmap.mmap(-1, 8 * size, mmap.MAP_PRIVATE)
    with suppress(OSError):  # a kernel without huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages)
