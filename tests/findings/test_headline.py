"""Who wins, and the comparisons that used to mislead."""

import numpy as np
import pytest

import lossgauge
from portfolios import FREQUENCY

COST = FREQUENCY | {"actual": "amount", "target": "cost"}
PAIR = {"predicted": ["noisy", "true"], "baseline": "noisy"}


def found(report, *kinds):
    return [row for row in report.findings.to_pylist() if row["kind"] in kinds]


def headline(report):
    return report.findings.to_pylist()[0]


@pytest.mark.parametrize("baseline", ["noisy", "true"])
def test_the_better_model_wins_from_either_side(policies, baseline):
    labels = {"true": "New GBM", "noisy": "Tariff"}
    report = lossgauge.evaluate(
        policies, **FREQUENCY, **PAIR | {"baseline": baseline}, labels=labels
    )
    assert report.winner == "true"
    assert report.findings.column_names == ["kind", "model", "segment", "level", "text"]
    assert (headline(report)["kind"], headline(report)["model"]) == ("winner", "true")
    assert headline(report)["text"].startswith("New GBM is better than Tariff, beyond chance")


def test_the_headline_stays_when_years_are_cut_into_months(policies):
    years = {name: column[:3000] for name, column in policies.items()}
    months = {name: np.tile(column, 12) for name, column in years.items()}
    months["exposure"] = months["exposure"] / 12
    months["claims"] = (
        np.random.default_rng(0).multinomial(years["claims"], [1 / 12] * 12).T.ravel()
    )
    yearly, monthly = (lossgauge.evaluate(each, **FREQUENCY, **PAIR) for each in (years, months))
    assert (
        yearly.value("mean_poisson_deviance", "true")
        < 0.9
        < monthly.value("mean_poisson_deviance", "true")
    )
    assert headline(yearly) == headline(monthly)
    assert yearly.winner == "true"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"predicted": "true"}, "no other model"),
        (
            {"predicted": ["noisy", "true"]},
            "as the baseline. On these rows the Poisson deviance is",
        ),
        ({"predicted": {"a": "true", "b": "true"}, "baseline": "a"}, "have the same Poisson"),
        (PAIR | {"metrics": "actual_to_expected"}, "No metric that ranks"),
        (PAIR | {"metrics": "top_bucket_lift"}, "no standard error"),
        (PAIR | {"where": "age = 20 and region = A"}, "too few"),
        (PAIR | {"metrics": "d2_tweedie_score", "cap": 2}, "predicted_capped"),
    ],
)
def test_no_winner_without_a_test(policies, options, says):
    report = lossgauge.evaluate(policies, **FREQUENCY, **options)
    assert report.winner is None
    assert headline(report)["kind"] == "undecided"
    assert says in headline(report)["text"]


def test_several_challengers(policies):
    policies["between"] = np.sqrt(policies["true"] * policies["noisy"])
    models = ["noisy", "between", "true"]
    report = lossgauge.evaluate(policies, **FREQUENCY, predicted=models, baseline="noisy")
    assert report.winner == "true"
    assert (
        "true, between and noisy. true was not tested against between" in headline(report)["text"]
    )

    policies["twin"] = policies["true"] * np.where(policies["age"] % 2, 1.01, 0.99)
    report = lossgauge.evaluate(policies, **FREQUENCY, predicted=[*models, "twin"], baseline="true")
    assert report.winner is None


def test_a_users_own_metric_decides(policies):
    squared = lossgauge.RowMetric("squared miss", lambda y, pred: (y - pred) ** 2)
    report = lossgauge.evaluate(policies, **FREQUENCY, **PAIR, metrics=[squared])
    assert report.winner == "true"
    assert "the squared miss is" in headline(report)["text"]


def test_a_cap_does_not_make_a_cut_in_price_better(policies):
    models = {"predicted": {"tariff": "cost", "cut": "cost*0.85"}, "baseline": "tariff"}
    unknown = lossgauge.evaluate(policies, **COST, **models, cap=10_000)
    assert unknown.value("mean_tweedie_deviance", "cut") < unknown.value(
        "mean_tweedie_deviance", "tariff"
    )
    assert unknown.winner is None
    assert not found(unknown, "level", "reversal")
    assert any("on capped and on whole losses" in row["text"] for row in found(unknown, "caveat"))

    whole = lossgauge.evaluate(policies, **COST, **models, cap=10_000, predicted_capped=False)
    assert whole.winner != "cut"
    assert [row["model"] for row in found(whole, "level")] == ["cut"]
    capped = lossgauge.evaluate(policies, **COST, **models, cap=10_000, predicted_capped=True)
    assert capped.winner == "cut"


def test_nor_does_it_on_a_users_metric_where_higher_is_better(policies):
    closeness = lossgauge.RowMetric("closeness", lambda y, pred: -abs(y - pred), better="higher")
    models = {"predicted": {"tariff": "cost", "cut": "cost*0.85"}, "baseline": "tariff"}
    report = lossgauge.evaluate(policies, **COST, **models, metrics=closeness, cap=10_000)
    assert report.value(closeness, "cut") > report.value(closeness, "tariff")
    assert report.winner is None


def test_the_headline_names_a_product_as_the_tables_do(policies):
    models = {"predicted": ["noisy", "true*exposure"], "baseline": "noisy"}
    labels = {"true": "Rate", "exposure": "Years"}
    report = lossgauge.evaluate(policies, **FREQUENCY, **models, labels=labels)
    assert headline(report)["text"].startswith("Rate*Years is better than noisy")
    assert "Rate*Years minus noisy" in str(report)


@pytest.mark.parametrize("false", [0, np.False_])
def test_any_false_says_that_predictions_are_of_whole_losses(policies, false):
    options = COST | {"predicted": "cost", "cap": 10_000}
    report = lossgauge.evaluate(policies, **options, predicted_capped=false, rebase=false)
    whole = policies["amount"].sum() / policies["cost"].sum()
    assert report.value("actual_to_expected") == pytest.approx(whole)
    plain = lossgauge.evaluate(policies, **options, predicted_capped=False)
    assert report.to_json() == plain.to_json()


def test_models_may_come_from_an_iterator(policies):
    report = lossgauge.evaluate(policies, **FREQUENCY, predicted=iter(["noisy", "true"]))
    assert report.models == ["noisy", "true"]


def test_a_level_that_is_off_on_both_bases_is_found(policies):
    report = lossgauge.evaluate(policies, **COST, predicted="cost*2", cap=10_000, intervals=True)
    [level] = found(report, "level")
    assert "too much in total" in level["text"]


def test_an_overfitted_model_is_reversed_at_once_and_loses_on_the_holdout(policies):
    train = policies["age"] < 70
    policies["split"] = np.where(train, "train", "test")
    learnt = 0.5 * policies["true"] + 0.5 * policies["claims"]
    policies["overfit"] = np.where(train, learnt, policies["noisy"])
    models = {"predicted": ["true", "overfit"], "baseline": "true"}
    report = lossgauge.evaluate(policies, **FREQUENCY, **models, by="split")
    first, second, *_ = report.findings.to_pylist()
    assert first["model"] == "overfit"
    assert [second[name] for name in ("kind", "segment", "level")] == ["reversal", "split", "test"]
    assert "true is better than overfit there" in second["text"]

    held_out = lossgauge.evaluate(policies, **FREQUENCY, **models, holdout="split = test")
    assert held_out.winner == "true"
    assert any("overfitting" in row["text"] for row in found(held_out, "caveat"))


def test_a_model_that_loses_only_through_its_level(policies):
    models = {"predicted": {"tariff": "noisy", "new": "true*1.8"}, "baseline": "tariff"}
    report = lossgauge.evaluate(policies, **FREQUENCY, **models)
    assert report.winner == "tariff"
    [level] = found(report, "level")
    assert level["model"] == "new"
    assert "new loses to tariff only through its level" in level["text"]

    rebased = lossgauge.evaluate(policies, **FREQUENCY, **models, rebase=True)
    assert rebased.winner == "new"
    assert not found(rebased, "level")


def test_a_cut_does_not_win_because_large_losses_were_missed(policies):
    claimants = np.flatnonzero(policies["claims"])
    policies["amount"] = policies["claims"] * 1000.0
    policies["amount"][claimants[:2]] = 150_000
    policies["cost"] *= 1.25 * policies["amount"].sum() / policies["cost"].sum()
    models = {"predicted": {"tariff": "cost", "cut": "cost*0.85"}, "baseline": "tariff"}
    report = lossgauge.evaluate(policies, **COST, **models)
    assert report.comparisons["p_value"][0].as_py() < 0.05
    assert report.winner is None
    assert "a few more large losses would undo that" in headline(report)["text"]
