"""The allocator is tuned only where no operator has set it."""

import os
from types import SimpleNamespace

import numpy as np
import pytest

from lossgauge.engine import memory
from lossgauge.engine.schedulers import choice
from lossgauge.sources.opening import open_columns

NANNY = {"MALLOC_TRIM_THRESHOLD_": "65536"}


@pytest.fixture
def calls(monkeypatch):
    """Those that reach glibc, in an environment without settings for it."""
    calls = []
    libc = SimpleNamespace(
        mallopt=lambda *arguments: calls.append(arguments),
        malloc_trim=lambda _: calls.append("trim"),
    )
    monkeypatch.setattr(memory, "ctypes", SimpleNamespace(CDLL=lambda _: libc))
    monkeypatch.setattr(memory.platform, "libc_ver", lambda: ("glibc", "2.36"))
    for name in [name for name in os.environ if name.startswith(("MALLOC_", "GLIBC_"))]:
        monkeypatch.delenv(name)
    return calls


@pytest.mark.parametrize(
    ("settings", "tuned"),
    [
        ({}, False),
        (NANNY, True),
        (NANNY | {"MALLOC_ARENA_MAX": "2"}, True),
        ({"MALLOC_TRIM_THRESHOLD_": "0"}, False),
        (NANNY | {"MALLOC_MMAP_THRESHOLD_": "131072"}, False),
        (NANNY | {"GLIBC_TUNABLES": "glibc.malloc.trim_threshold=0"}, False),
    ],
)
def test_an_operators_own_setting_is_respected(monkeypatch, calls, settings, tuned):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    memory.reuse_freed_memory.__wrapped__()
    assert bool(calls) == tuned


@pytest.mark.parametrize(
    ("rows", "settings", "tuned"),
    [(100, {}, True), (99, {}, False), (100, NANNY, False), (100, {"MALLOC_TOP_PAD_": "0"}, False)],
)
def test_a_long_run_keeps_its_heaps_only_until_it_ends(monkeypatch, calls, rows, settings, tuned):
    monkeypatch.setattr(choice, "_LONG_RUN_ROWS", 100)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(KeyboardInterrupt), choice.scheduler_for(None, None, source_of(rows)):
        raise KeyboardInterrupt
    top_pad = -2
    assert calls[2:] == ([(top_pad, 64 << 20), (top_pad, 128 << 10), "trim"] if tuned else [])


def source_of(rows):
    return open_columns({"y": np.zeros(rows)})
