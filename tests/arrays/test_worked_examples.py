"""Inputs small enough to work out on paper."""

import math

import numpy as np
import pytest

MAE, RMSE = "mean_absolute_error", "root_mean_squared_error"
RMSLE, TWEEDIE = "root_mean_squared_log_error", "mean_tweedie_deviance"
COUNTS, STEADY, ERRATIC = [0, 1, 3, 4], [0.5, 0.5, 2.5, 3.5], [0.1, 0.1, 2.5, 5.5]
AMOUNTS, ESTIMATES = [9, 99, 999], [19, 49, 499]
TIED = [0, 2, 0, 2, 2, 4], [1, 1, 2, 2, 3, 3], [1, 0.5, 1, 1, 0.5, 1]
FIRST_ROW_CLAIMS = [4, 0, 0, 0], [1, 1, 1, 1]

CLOSE = {
    "every error is a half": (MAE, (COUNTS, STEADY), {}, 0.5),
    "RMSE equals MAE when errors are alike": (RMSE, (COUNTS, STEADY), {}, 0.5),
    "uneven errors": (MAE, (COUNTS, ERRATIC), {}, 0.75),
    "RMSE exceeds MAE when errors are uneven": (RMSE, (COUNTS, ERRATIC), {}, math.sqrt(0.83)),
    "MAE of amounts": (MAE, (AMOUNTS, ESTIMATES), {}, 560 / 3),
    "RMSE of amounts": (RMSE, (AMOUNTS, ESTIMATES), {}, math.sqrt(84200)),
    "each amount plus one is off by a factor of two": (
        RMSLE,
        (AMOUNTS, ESTIMATES),
        {},
        math.log(2),
    ),
    "the worse frequency model": (MAE, ([0, 1, 2], [0.2, 0.8, 1.5]), {}, 0.3),
    "the better frequency model": (MAE, ([0, 1, 2], [0.05, 1.1, 1.8]), {}, 0.35 / 3),
    "the worse frequency model on cost": (MAE, ([0, 120, 800], [40, 120, 600]), {}, 80),
    "the better frequency model on cost": (MAE, ([0, 120, 800], [10, 550, 1080]), {}, 240),
    "a policy without claims counts": (MAE, ([0, 1, 3], [0.2, 0.5, 2]), {}, 1.7 / 3),
    "opposite errors do not cancel in RMSE": (RMSE, ([0, 2], [1, 1]), {}, 1),
    "opposite errors do not cancel in MAE": (MAE, ([50, 150], [100, 100]), {}, 50),
    "RMSLE takes a zero": (RMSLE, ([0, 9], [1, 4]), {}, math.log(2)),
    "Poisson takes a zero": ("mean_poisson_deviance", ([0, 2], [0.25, 1]), {}, math.log(4) - 0.75),
    "just above Poisson": (TWEEDIE, ([3], [2]), {"power": 1 + 1e-12}, 0.4327906486486259),
    "just below Gamma": (TWEEDIE, ([3], [2]), {"power": 2 - 1e-12}, 0.18906978378382697),
    "the curve runs along weight": ("concentration_gini", ([0, 1], [1, 2], [3, 1]), {}, 0.75),
    "weighted ties": ("concentration_gini", TIED, {}, 0.35),
    "weighted ties against the best order": ("ordered_gini", TIED, {}, 0.7),
    "a flat model lifts nothing": ("top_bucket_lift", FIRST_ROW_CLAIMS, {"buckets": 2}, 1),
    "row order flatters a flat model": (
        "top_bucket_lift",
        FIRST_ROW_CLAIMS,
        {"buckets": 2, "ties": "row_order"},
        2,
    ),
    "a third of a tie": ("top_bucket_lift", ([0, 3, 0, 5], [1, 1, 1, 2]), {"buckets": 2}, 1.5),
    "a square past int32": (RMSE, (np.int32([0]), np.int32([50_000])), {}, 50_000),
    "D2 with a zero": (
        "d2_tweedie_score",
        ([0, 1, 3], [0.5, 1, 2]),
        {"power": 1},
        1 - (3 * math.log(1.5) - 0.5) / (math.log(0.75) + 3 * math.log(2.25)),
    ),
}


@pytest.mark.parametrize(("name", "columns", "options", "expected"), CLOSE.values(), ids=CLOSE)
def test_value(functions, name, columns, options, expected):
    value = getattr(functions, name)(*columns, **options)
    assert type(value) is float
    assert value == pytest.approx(expected, rel=1e-13, abs=1e-13)


def test_exact_zeros(functions):
    assert functions.mean_tweedie_deviance([100], [100], power=1.1) == 0
    assert functions.concentration_gini([3, 0, 0], [1, 1, 1]) == 0


def test_signed_zeros_tie_and_neighbouring_floats_do_not(functions):
    assert functions.concentration_gini([1, 0], [0.0, -0.0]) == 0
    assert functions.concentration_gini([1, 0], [np.nextafter(1, 2), 1]) == 0.5
    assert functions.concentration_gini([1, 0], [5e-324, 0]) == 0.5


def test_empty_buckets_are_left_out(functions):
    curve = functions.lift_curve([1, 0, 5], [2, 1, 3], buckets=10)
    assert curve == [
        {"bucket": 4, "rows": 1, "mean_y": 5, "mean_pred": 3, "lift": 2.5},
        {"bucket": 7, "rows": 1, "mean_y": 1, "mean_pred": 2, "lift": 0.5},
        {"bucket": 10, "rows": 1, "mean_y": 0, "mean_pred": 1, "lift": 0},
    ]


def test_equal_weight_buckets_split_a_row(functions):
    top, bottom = functions.lift_curve([4, 0], [2, 1], [1, 3], 2, bucket_by="weight")
    assert top == {"bucket": 1, "rows": 4 / 3, "mean_y": 2, "mean_pred": 1.5, "lift": 2}
    assert bottom == {"bucket": 2, "rows": 2 / 3, "mean_y": 0, "mean_pred": 1, "lift": 0}


def test_gini_clamps_actuals_and_weights_but_lift_only_weights(functions):
    assert functions.concentration_gini([-9, 1, 7], [1, 2, 3], [1, 1, -1]) == 0.5
    curve = functions.lift_curve([-1, 3, 7, 7], [1, 2, 3, 0], [1, 1, -1, -1], buckets=2)
    assert [bucket["lift"] for bucket in curve] == [3, -1]
