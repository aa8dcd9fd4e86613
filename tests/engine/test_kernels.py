import math
from fractions import Fraction
from itertools import accumulate, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lossgauge.kernels.codes import CodePacking
from lossgauge.kernels.exact.digits import trapezoids
from lossgauge.kernels.exact.sums import ExactSums
from lossgauge.kernels.hull import pool_edges
from lossgauge.kernels.search import SortedIndex, keys_of, scores_of
from lossgauge.kernels.sorting import order_spans, sort_spans

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
any_float = st.floats(allow_nan=False, allow_infinity=False)
summable = st.lists(st.floats(-1e300, 1e300), max_size=30).map(np.array)


def summed(values, slots=None):
    sums = ExactSums.zeros(1 if slots is None else 3)
    sums.add(values, slots)
    return sums


def exactly(sums):
    scaled = sums.integers()
    return [value * Fraction(2) ** scaled.exponent for value in scaled.values]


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
    running = sums.running(np.array([0]), np.array([len(values)]), sums.blank(1)).sums()
    assert exactly(running) == list(accumulate(map(Fraction, values)))


@pytest.mark.parametrize("binades", [1, 30, 50, 70, 200])
def test_sums_at_every_alignment_and_both_ends_of_float64(binades):
    random, rows = np.random.default_rng(binades), 1100  # more than two tiles
    slots = random.integers(0, 3, rows, np.uint32)
    for top in (*range(-1074, -1015, 3), *range(-33, 0), *range(1015, 1025)):
        mantissas = random.choice([1 - 2**-53, 0.5, 0.0, *random.uniform(0.5, 1, 5)], rows)
        signs = random.choice([1, -1], rows, p=[1, 0] if top % 2 else None)
        values = np.ldexp(mantissas * signs, top - random.integers(0, binades, rows))
        expected = [sum(map(Fraction, values[slots == slot])) for slot in range(3)]
        assert exactly(summed(values, slots)) == expected
        assert exactly(summed(values)) == [sum(expected)]


@pytest.mark.parametrize("first_top", [-1060, -1000, -40, 0, 13, 31, 985, 1010])
def test_later_tiles_may_leave_the_lanes_that_the_first_one_chose(first_top):
    random, sums, expected = np.random.default_rng(5), ExactSums.zeros(2), [0, 0]
    for rise in (*range(-40, 12, 3), 5, 6, 7):
        exponents = np.r_[np.zeros(512, int), rise - random.integers(0, 3, 600)]
        mantissas = random.choice([1 - 2**-53, 0.5 + 2**-53, -1 + 2**-53], len(exponents))
        values, slots = np.ldexp(mantissas, first_top + exponents), np.uint32(exponents % 2)
        sums.add(values, slots)
        expected = [expected[slot] + sum(map(Fraction, values[slots == slot])) for slot in (0, 1)]
    assert exactly(sums) == expected


def test_terms_that_are_not_negative_leave_no_negative_digit():
    """The hull's rough floats would cancel."""
    random = np.random.default_rng(6)
    for exponent in range(32):
        values = np.ldexp(random.uniform(1, 2, 512), exponent)
        slots = np.r_[1, 2, np.zeros(510)].astype(np.uint32)
        assert summed(values, slots).digits.min() >= 0


@pytest.mark.parametrize("rows", [2**20 - 1, 2**20 + 9])
def test_a_lane_that_takes_the_largest_terms_does_not_overflow(rows):
    values = np.r_[np.ones(512), np.full(rows - 512, 128 - 2**-46)]
    total = exactly(summed(values, np.zeros(rows, np.uint32)))[0]
    assert total == 512 + (rows - 512) * Fraction(values[-1])


@pytest.mark.parametrize("width", [2, 3, 4, 5])
def test_any_column_of_records_times_another(width):
    records = np.random.default_rng(width).normal(size=(1025, width))
    slots = np.zeros(len(records), np.uint32)
    for column, times in product(range(width), [None, *range(width)]):
        sums = ExactSums.zeros(1)
        sums.add_column(records, column, slots, times)
        terms = records[:, column] * (1 if times is None else records[:, times])
        assert sums.floats() == math.fsum(terms)


def test_trapezoids_are_exact_across_tiles_and_spans():
    random, marks, starts = np.random.default_rng(1), 1500, np.array([0, 1, 1200, 1500])
    heights, widths = (10.0 ** random.uniform(-12, 12, size) for size in (marks, 2 * marks))
    by_mark, by_slot = ExactSums.zeros(marks), ExactSums.zeros(2 * marks)
    by_mark.add(heights, np.arange(marks, dtype=np.uint32))
    by_slot.add(widths, np.arange(2 * marks, dtype=np.uint32))
    digits = trapezoids(by_mark.digits, by_slot.digits, starts, by_slot.digits[:3])
    unit = Fraction(2) ** (by_mark.integers().exponent + by_slot.integers().exponent)
    for span, area in enumerate(ExactSums(digits).integers().values):
        first, stop = starts[span : span + 2]
        _, *ends = accumulate(map(Fraction, [widths[span], *widths[2 * first : 2 * stop]]))
        sides = zip(heights[first:stop], ends[::2], ends[1::2], strict=True)
        assert area * unit == sum(Fraction(height) * (a + b) for height, a, b in sides)


@pytest.mark.parametrize("shape", ["even", "ties", "powers", "ends", "falling"])
def test_spans_are_sorted_however_their_keys_crowd(shape):
    random, offsets = np.random.default_rng(3), np.cumsum([0, 0, 1, 2, 16, 17, 33, 0, 500, 20_000])
    rows, limits = offsets[-1], np.iinfo(np.int64)
    keys = {
        "even": random.integers(limits.min, limits.max, rows),
        "ties": random.integers(0, 40, rows) ** 9,
        "powers": random.integers(limits.min, limits.max, rows) >> random.integers(0, 64, rows),
        "ends": random.choice([limits.min, limits.max], rows) ^ random.integers(0, 999, rows),
        "falling": -np.arange(rows),
    }[shape]
    expected = np.concatenate([np.sort(span) for span in np.split(keys, offsets)])
    assert np.array_equal(sort_spans(keys, offsets), expected)


@pytest.mark.parametrize("key_bits", [3, 53, 54, 63])
@pytest.mark.parametrize("outlier", [False, True])
def test_rows_follow_their_keys_however_wide_the_span(key_bits, outlier):
    random, offsets = np.random.default_rng(4), np.array([0, 0, 1, 1024, 1500])  # 10 bits of row
    keys = random.integers(0, 2**key_bits, offsets[-1]) - 2**62
    if outlier:
        keys[5] = np.iinfo(np.int64).max
    ordered, rows = order_spans(keys, offsets)
    assert np.array_equal(rows, np.lexsort((keys, np.repeat(np.arange(4), np.diff(offsets)))))
    assert np.array_equal(ordered, keys[rows])


@pytest.mark.parametrize("level_counts", [[1], [1, 2, 255, 256, 257], [3] * 70, [70_000, 5]])
def test_codes_survive_packing(level_counts):
    random, packing = np.random.default_rng(5), CodePacking(level_counts)
    codes = [random.integers(n, size=5000).astype(np.min_scalar_type(n)) for n in level_counts]
    given = [None if n == 1 else each for n, each in zip(level_counts, codes, strict=True)]
    assert np.array_equal(packing.unpack(np.array(packing.pack(given, 5000))), codes)


def test_one_huge_weight_casts_no_doubt_on_the_edges_after_it():
    random = np.random.default_rng(2)
    runs, rises = random.uniform(0.1, 1, (2, 3000))
    runs[10] = 1e38
    offsets, doubtful = pool_edges(runs, rises, rises, np.array([0, 1000, 3000]))
    assert len(offsets) < 40
    assert not doubtful.any()


@seeded
@given(st.lists(any_float, max_size=40), st.lists(any_float, min_size=1, max_size=40))
def test_rows_find_their_slot_among_any_marks(marked, others):
    scores = np.array(marked + others)
    marks = SortedIndex.of_sorted(np.sort(keys_of(np.array(marked))), np.array([0, len(marked)]))
    assert np.array_equal(scores_of(keys_of(scores)), scores)
    distinct = set(marked)
    expected = [2 * sum(m > score for m in distinct) + (score in distinct) for score in scores]
    assert marks.slots_of_mixed(scores, None).tolist() == expected
    assert marks.own_slots.tolist() == sorted(expected[: len(marked)])
    assert marks.slots_of_mixed(scores, np.zeros(len(scores), np.uint32)).tolist() == expected
