"""Index arithmetic on consecutive spans of an array."""

import numpy as np

from lossgauge.arrays import Floats, Integers


def offsets_of(counts: Integers) -> Integers:
    """Where each span starts, and the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def members(counts: Integers) -> tuple[Integers, Integers]:
    """For every item of every span, its span and its index within it."""
    span = np.repeat(np.arange(len(counts)), counts)
    return span, np.arange(len(span)) - offsets_of(counts)[span]


def runs_of(values: Integers) -> Integers:
    """The offsets of the runs of equal values."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return np.concatenate([[0], changes, [len(values)]]) if len(values) else np.zeros(1, np.int64)


def even_shares(sizes: Floats | Integers, count: int) -> Integers:
    """The offsets of `count` spans of about equal total size. Some may be empty."""
    middles = np.cumsum(sizes) - sizes / 2
    offsets = np.searchsorted(middles, np.linspace(0, sizes.sum(), count + 1))
    offsets[-1] = len(sizes)
    return offsets
