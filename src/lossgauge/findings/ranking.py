"""A few findings out of the many levels that may pass a test."""

from collections.abc import Iterator

import numpy as np

from lossgauge.arrays import Floats, Mask
from lossgauge.wording import counted

_MOST_LEVELS = 5


def most_important(importance: Floats, passed: Mask) -> Iterator[tuple[int, str]]:
    """The first few levels that passed. The last comes with a sentence that counts the others."""
    found = np.flatnonzero(passed)
    shown = found[np.argsort(-importance[found], kind="stable")[:_MOST_LEVELS]].tolist()
    others = len(found) - len(shown)
    for index in shown:
        has_note = others and index == shown[-1]
        yield index, f" The like holds in {counted(others, 'more level')}." if has_note else ""
