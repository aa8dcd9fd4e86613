import math
from fractions import Fraction

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lossgauge.kernels.marks import Marks, keys_of
from lossgauge.kernels.sums import ExactSums

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
any_float = st.floats(allow_nan=False, allow_infinity=False)
summable = st.lists(st.floats(-1e300, 1e300), max_size=30).map(np.array)


def summed(values, slots=None):
    sums = ExactSums.zeros(1 if slots is None else 3)
    sums.add(values, slots)
    return sums


@seeded
@given(summable, summable, summable)
def test_sums_merge_in_any_order_to_fsum(a, b, c):
    expected = [math.fsum([*a, *b, *c])]
    assert ((summed(a) + summed(b)) + summed(c)).floats().tolist() == expected
    assert (summed(c) + (summed(b) + summed(a))).floats().tolist() == expected


@seeded
@given(summable)
def test_sums_by_slot(values):
    slots = np.arange(len(values), dtype=np.uint32) % 3
    expected = [math.fsum(values[slot::3]) for slot in range(3)]
    assert summed(values, slots).floats().tolist() == expected


@seeded
@given(summable)
def test_running_sums_are_exact(values):
    sums = ExactSums.zeros(len(values))
    sums.add(values, np.arange(len(values), dtype=np.uint32))
    running = sums.running(np.array([0, len(values)]), sums.blank(1)).sums().integers()
    found = [value * Fraction(2) ** running.exponent for value in running.values]
    assert found == [sum(map(Fraction, values[: stop + 1])) for stop in range(len(values))]


@seeded
@given(st.lists(any_float, max_size=40), st.lists(any_float, min_size=1, max_size=40))
def test_rows_find_their_slot_among_any_marks(marked, others):
    scores = np.array(marked + others)
    marks = Marks.of_sorted(np.sort(keys_of(np.array(marked))), np.array([0, len(marked)]))
    distinct = set(marked)
    expected = [2 * sum(m > score for m in distinct) + (score in distinct) for score in scores]
    assert marks.slots_of_mixed(scores, None).tolist() == expected
    assert marks.slots_of_mixed(scores, np.zeros(len(scores), np.uint32)).tolist() == expected
