"""Agreement with scikit-learn, t-boost, and arithmetic of much higher precision."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from sklearn import metrics as sklearn
from t_boost import metrics as t_boost

from lossgauge import reference
from portfolios import ACTUALS, SCORES, arrays


@pytest.mark.parametrize("power", [-1.5, 0, 1, 1.3, 1.9, 2, 3.5])
@pytest.mark.parametrize("name", ["mean_tweedie_deviance", "d2_tweedie_score"])
def test_tweedie_family_against_scikit_learn(functions, name, power):
    actuals = "recoveries" if power <= 0 else "few claims" if power < 2 else "every row a claim"
    y, pred, weight = arrays(1, 2000, actuals=actuals)
    expected = getattr(sklearn, name)(y, pred, sample_weight=weight, power=power)
    assert getattr(functions, name)(y, pred, weight, power) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "mean_poisson_deviance",
        "mean_gamma_deviance",
        "mean_absolute_error",
        "root_mean_squared_error",
        "root_mean_squared_log_error",
        "mean_absolute_percentage_error",
    ],
)
def test_row_metrics_against_scikit_learn(functions, name):
    y, pred, weight = arrays(2, 2000, actuals="every row a claim")
    expected = getattr(sklearn, name)(y, pred * 5000, sample_weight=weight)
    assert getattr(functions, name)(y, pred * 5000, weight) == pytest.approx(expected, rel=1e-12)


def test_binomial_deviance(functions):
    y, pred, weight = arrays(3, 2000, actuals="lapses")
    pred = np.minimum(pred, 0.9)
    expected = 2 * sklearn.log_loss(y, pred, sample_weight=weight)
    assert functions.mean_binomial_deviance(y, pred, weight) == pytest.approx(expected, rel=1e-12)
    certain = [0, 1, 1], [1, 0, 1]
    expected = t_boost.mean_binomial_deviance(*certain)
    assert functions.mean_binomial_deviance(*certain) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("scores", ["distinct", "tariff", "constant"])
@pytest.mark.parametrize("actuals", ["few claims", "recoveries"])
def test_against_t_boost(functions, scores, actuals):
    y, pred, weight = arrays(4, 1503, scores, actuals)
    for name in ("mean_poisson_deviance", "mean_gamma_deviance", "mean_tweedie_deviance"):
        columns = np.abs(y) + 0.1, pred, weight
        assert getattr(functions, name)(*columns) == pytest.approx(
            getattr(t_boost, name)(*columns), rel=1e-12
        )
    weight[::50] *= -1
    for name in ("concentration_gini", "ordered_gini"):
        expected = getattr(t_boost, name)(y, pred, weight)
        assert getattr(functions, name)(y, pred, weight) == pytest.approx(expected, abs=1e-12)
    curve = functions.lift_curve(y, pred, weight, 7, ties="row_order")
    assert curve == [
        pytest.approx(row, abs=1e-12) for row in t_boost.lift_curve(y, pred, weight, 7)
    ]
    top = functions.top_bucket_lift(y, pred, weight, ties="row_order")
    assert top == pytest.approx(t_boost.top_bucket_lift(y, pred, weight), abs=1e-12)


@pytest.mark.parametrize("power", [-2, 1, 1 + 1e-13, 1.5, 2 - 1e-13, 2, 2 + 1e-13, 6])
def test_deviance_keeps_its_digits(power):
    gaps = 10.0 ** np.arange(-15, 0, 0.25)
    with mpmath.workdps(120):
        p = mpmath.mpf(power) + mpmath.mpf(10) ** -40
        for y in 3.7 * np.concatenate([1 + gaps, 1 - gaps, [1e-9, 1e9]]):
            a, m = mpmath.mpf(y), mpmath.mpf(3.7)
            exact = a ** (2 - p) / (1 - p) / (2 - p) - a * m ** (1 - p) / (1 - p)
            exact = float(2 * (exact + m ** (2 - p) / (2 - p)))
            value = reference.mean_tweedie_deviance([y], [3.7], power=power)
            assert value == pytest.approx(exact, rel=1e-12, abs=0)


def rational_gini(y, score, weight):
    """From every pair of rows, with no sort at all."""
    losses = [w * max(each, 0) for w, each in zip(weight, y, strict=True)]
    agreement = sum(
        loss * w * (int(high > low) - int(high < low))
        for loss, high in zip(losses, score, strict=True)
        if loss
        for w, low in zip(weight, score, strict=True)
    )
    return agreement / (sum(losses) * sum(weight)) if any(losses) else 0


def rational_top_lift(y, score, weight, buckets):
    size, mass, loss = len(y) // buckets, 0, 0
    for each, own, w in zip(y, score, weight, strict=True):
        ahead, tied = int((score > own).sum()), int((score == own).sum())
        share = Fraction(min(max(size - ahead, 0), tied), tied)
        mass, loss = mass + share * w, loss + share * w * each
    overall = sum(w * each for w, each in zip(weight, y, strict=True)) / sum(weight)
    return loss / mass / overall if overall else 0


@pytest.mark.parametrize("scores", SCORES)
def test_rankings_against_rational_arithmetic(scores):
    for actuals in ACTUALS:
        y, score, weight = columns = arrays(5, 45, scores, actuals)
        exact_y, exact_weight = ([Fraction(value) for value in each] for each in (y, weight))
        gini, best = (rational_gini(exact_y, each, exact_weight) for each in (score, y))
        assert reference.concentration_gini(*columns) == pytest.approx(gini, abs=1e-14)
        assert reference.ordered_gini(*columns) == pytest.approx(best and gini / best, abs=1e-14)
        lift = rational_top_lift(exact_y, score, exact_weight, 4)
        assert reference.top_bucket_lift(*columns, 4) == pytest.approx(lift, abs=1e-14)
