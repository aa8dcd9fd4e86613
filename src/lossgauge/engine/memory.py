"""Sizes of batches, and the allocator: fresh pages cost more than the arithmetic done on them."""

import ctypes
import functools
import mmap
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from lossgauge.arrays import Floats
from lossgauge.sources.base import BATCH_ROWS, MOST_BATCH_ROWS

MIB = 1 << 20
READER_BYTES_PER_ROW = 512
"""A thread's decoded pages, batches and intermediate columns, for each row of a batch."""

_READER_SHARE = 16
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_HEAP_BYTES, _USUAL_TOP_PAD = 64 * MIB, MIB // 8
_NANNY_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": "65536"}
_CGROUP_LIMITS = "memory.max", "memory.high", "memory/memory.limit_in_bytes"


@functools.cache
def machine_bytes() -> int:
    """Of the machine or container. Dask knows too, but `distributed` takes 0.5 s to import."""
    limits = [int(psutil.virtual_memory().total)]
    for name in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def batch_rows_for(thread_bytes: int) -> int:
    """As many rows as a thread can afford. Threads take turns at the Python around each batch."""
    affordable = thread_bytes // (_READER_SHARE * READER_BYTES_PER_ROW)
    return min(max(1 << affordable.bit_length() >> 1, BATCH_ROWS), MOST_BATCH_ROWS)


@functools.cache
def reuse_freed_memory() -> None:
    """Let glibc keep a few batches' worth of freed memory, unless the operator has tuned it.

    Tasks call this in the process where they run. Importing lossgauge does not.
    """
    settings = _malloc_settings()
    if settings == {}:
        np.empty(31 * MIB, np.uint8)  # freeing one large block makes glibc raise its own thresholds
    elif settings == _NANNY_SETTINGS:  # Dask's default for a worker, which pins them low
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 8 * MIB)
        libc.mallopt(_M_TRIM_THRESHOLD, 32 * MIB)


@contextmanager
def keeping_heaps() -> Iterator[None]:
    """Let glibc keep a thread's heap that falls empty, unless the operator has tuned it.

    A heap holds 64 MiB. A batch whose arrays reach into the next one would otherwise map that,
    fault it in and unmap it each time, which can add half to the run.
    """
    if _malloc_settings() != {}:
        yield
        return
    libc = ctypes.CDLL(None)
    # Any setting stops glibc from raising its thresholds, so they go to where it would take them.
    libc.mallopt(_M_MMAP_THRESHOLD, _HEAP_BYTES // 2)
    libc.mallopt(_M_TRIM_THRESHOLD, _HEAP_BYTES)
    libc.mallopt(_M_TOP_PAD, _HEAP_BYTES)
    try:
        yield
    finally:
        libc.mallopt(_M_TOP_PAD, _USUAL_TOP_PAD)
        release_freed_memory()


def _malloc_settings() -> dict[str, str] | None:
    """Those in the environment. None for another allocator, or for one with tunables."""
    if platform.libc_ver()[0] != "glibc" or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", ""):
        return None
    settings = {name: value for name, value in os.environ.items() if name.startswith("MALLOC_")}
    settings.pop("MALLOC_ARENA_MAX", None)  # which leaves the thresholds alone
    return settings


def release_freed_memory() -> None:
    """Give back what glibc holds between blocks in use, which would count against the limit."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def releasable(floats: int) -> Floats:
    """Space that goes back to the system when it is freed, as Dask expects of what it spills."""
    if floats < 1 << 14:
        return np.empty(floats)
    pages = mmap.mmap(-1, 8 * floats, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # a system without huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages)
