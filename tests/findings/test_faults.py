"""A model's own faults, and what the figures cannot show."""

import numpy as np
import pytest

import lossgauge
from portfolios import FREQUENCY

COST = FREQUENCY | {"actual": "amount", "target": "cost"}


def found(data, kind, **options):
    report = lossgauge.evaluate(data, **FREQUENCY | {"predicted": "true"} | options)
    return [row for row in report.findings.to_pylist() if row["kind"] == kind]


@pytest.mark.parametrize("intervals", [True, False])
@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize("rebase", [True, False])
def test_a_level_with_979_expected_claims_and_none_observed(policies, rows, intervals, rebase):
    policies["region"][:rows], policies["claims"][:rows] = "Z", 0
    policies["true"][:rows] = 979 / rows
    options = {"by": "region", "intervals": intervals, "rebase": rebase}
    worst, *_ = found(policies, "weak spot", **options)
    assert (worst["segment"], worst["level"]) == ("region", "Z")
    assert "predicts too much where region is Z" in worst["text"]


def test_one_claim_in_a_tiny_level_is_no_evidence(policies):
    policies["level"] = np.arange(len(policies["age"])) // 2
    policies["exposure"][:2], policies["claims"][:2] = (1e-3, 1e-6), (1, 0)
    assert not found(
        policies, "weak spot", by="level", intervals=True, metrics="actual_to_expected"
    )


def test_a_wrong_level_overall_is_no_weak_spot(policies):
    options = {"predicted": "true*1.3", "by": "region", "intervals": True}
    assert not found(policies, "weak spot", **options)
    assert not found(policies, "calibration", **options)
    [level] = found(policies, "level", **options)
    assert "too much in total" in level["text"]


def test_many_wrong_levels_are_counted(policies):
    policies["true"] = policies["true"] * np.where(policies["age"] % 2, 0.3, 3)
    spots = found(policies, "weak spot", by="age", intervals=True)
    assert len(spots) == 5
    assert sum("more levels" in each["text"] for each in spots) == 1


@pytest.mark.parametrize("intervals", [True, False])
@pytest.mark.parametrize(("power", "says"), [(0.5, "too close together"), (1.5, "too far apart")])
def test_a_balanced_model_whose_deciles_are_off(policies, power, says, intervals):
    bent = policies["true"] ** power
    policies["bent"] = bent * policies["claims"].sum() / bent.sum()
    [finding] = found(policies, "calibration", predicted="bent", intervals=intervals)
    assert says in finding["text"]
    assert not found(policies, "level", predicted="bent", intervals=intervals)


@pytest.mark.parametrize("buckets", [10, 500])
def test_miscalibration_without_a_trend(policies, buckets):
    middle = np.abs(np.log(policies["true"]) + 1.2) < 0.2
    rate = policies["true"] * np.where(middle, 1.3, 1)
    policies["claims"] = np.random.default_rng(0).poisson(rate)
    [finding] = found(policies, "calibration", intervals=True, buckets=buckets)
    assert "across 10 buckets" in finding["text"]


def test_a_book_without_claims(policies):
    policies["claims"] = policies["claims"] * 0
    [level] = found(policies, "level", intervals=True, by="region")
    assert "A/E is 0, with 0 against" in level["text"]
    assert found(policies, "caveat")[0]["text"].endswith("claims is 0 in every row.")
    assert not found(policies, "level", where="age = 20 and region = A and true < 0.15")


def test_five_equal_years_are_one_policy(policies):
    years = {name: np.tile(column[:3000], 5) for name, column in policies.items()}
    years["id"] = np.tile(np.arange(3000), 5)
    years["true"] *= 0.96 * years["claims"].sum() / years["true"].sum()
    assert found(years, "level", intervals=True)
    assert not found(years, "level", policy="id", intervals=True)


def test_invalid_rows_are_news_and_claim_free_policies_are_not(policies):
    severity = {"actual": "amount", "exposure": "claims", "target": "severity", "predicted": "cost"}
    assert not found(policies, "exclusions", **severity)

    policies["true"][:2000] = np.nan
    [finding] = found(policies, "exclusions", on_invalid="drop")
    lost = policies["claims"][:2000].sum() / policies["claims"].sum()
    assert "2,000 rows" in finding["text"]
    assert f"10.0% of exposure and {100 * lost:#.3g}% of claims" in finding["text"]


def test_a_dominant_claim_is_a_caveat_until_it_is_capped(policies):
    policies["amount"][0] = 1e7

    def says_so(**options):
        caveats = found(policies, "caveat", **COST, predicted="cost", **options)
        return any("the largest, 10,000,000, holds" in row["text"] for row in caveats)

    assert says_so()
    assert says_so(cap=20_000, predicted_capped=False)
    assert not says_so(cap=20_000, predicted_capped=True)


def test_a_level_that_only_the_cap_makes_look_cheap(policies):
    size = np.where(policies["region"] == "A", 5, 1)
    policies |= {"amount": policies["amount"] * size, "cost": policies["cost"] * size}
    options = COST | {"predicted": "cost", "by": "region", "intervals": True, "cap": 10_000}
    assert found(policies, "weak spot", **options, predicted_capped=True)[0]["level"] == "A"
    assert not found(policies, "weak spot", **options)


def test_one_freak_claim_does_not_hide_a_shortfall(policies):
    policies["amount"][0] = 5e6
    [level] = found(policies, "level", **COST, predicted="cost*1.6", intervals=True)
    assert "too much in total" in level["text"]


def test_the_large_rows_of_a_summed_book_are_no_heavy_tail():
    random = np.random.default_rng(0)
    exposure = random.lognormal(3, 2, 500)
    cells = {"exposure": exposure, "true": np.ones(500), "claims": random.poisson(0.95 * exposure)}
    assert found(cells, "level", intervals=True)
    assert not found(cells, "caveat", intervals=True)


def test_one_wrong_level_among_thousands(policies):
    policies["level"] = np.arange(20_000) % 4000
    policies["true"][7::4000], policies["claims"][7::4000] = 10, 0
    [spot] = found(policies, "weak spot", by="level", intervals=True, metrics="actual_to_expected")
    assert spot["level"] == "7"
