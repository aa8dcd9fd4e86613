"""PSI, and how a breach says where."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from backtest_books import RATIO, replaced, with_first
from lossgauge import UsageError, backtest

PSI = {"metric": "psi", "max": 0.1, "reference": ["2024-01", "2024-02"]}
WATCHING = {"evaluate": {"factors": ["region"]}, "periods": {"maturity": 2}, "checks": [PSI]}


def northern(book, month):
    """Four rows in five are in the North, and no claim is known yet."""
    table = with_first(book.month(month), "region", "North", rows=1200)
    return replaced(table, "claims", pa.nulls(len(table), pa.int64()))


def psi(book, column):
    rows = backtest.drift(book.store).to_pylist()
    return {row["period"]: row["psi"] for row in rows if row["column"] == column}


def test_a_change_of_mix_is_flagged_in_its_month_before_any_claim(book):
    book.fill(1, 2, 3)
    book.put("4.parquet", northern(book, 4))
    assert book.run("2024-04-01", **WATCHING).exit_status == 0
    summary = book.run("2024-05-01", **WATCHING)
    assert summary.exit_status == 3
    assert [(each.period, each.column) for each in summary.breaches] == [("2024-04", "region")]
    assert "region has moved" in str(summary)
    assert list(book.recorded()) == ["2024-01", "2024-02"]


def test_psi_is_the_sum_over_shares_of_weight(book):
    tables = [book.month(1), book.month(2), northern(book, 3)]
    book.put("all.parquet", pa.concat_tables(tables))
    book.run("2024-04-01", **WATCHING | {"periods": {"maturity": 1}})
    assert backtest.drift(book.store).column_names == ["period", "column", "psi"]
    weights = [each.to_pandas().groupby("region").exposure.sum() for each in tables]
    q = (weights[0] + weights[1]) / (weights[0] + weights[1]).sum()
    expected = [((w / w.sum() - q) * np.log(w / w.sum() / q)).sum() for w in weights]
    assert list(psi(book, "region").values()) == pytest.approx(expected, rel=1e-9)


def test_predictions_are_banded_on_the_reference_as_rates(book):
    for month, factor in ((1, 1), (2, 1), (3, 1), (4, 1.5)):
        table = book.month(month).to_pandas()
        table[["glm", "gbm"]] = table[["glm", "gbm"]].mul(table.exposure, axis=0)
        book.put(f"{month}.parquet", pa.Table.from_pandas(table.assign(gbm=table.gbm * factor)))
    totals = {"predicted_as": "total", "predicted": {"glm": "glm", "new": "gbm*2"}}
    summary = book.run(evaluate=totals, checks=[PSI])
    assert [(each.period, each.model) for each in summary.breaches] == [("2024-04", "new")]
    # Lognormal rates that move by d standard deviations have an index of d squared.
    assert psi(book, "new")["2024-04"] == pytest.approx((np.log(1.5) / 0.5) ** 2, rel=0.15)
    assert book.run(evaluate=totals, checks=[PSI | {"models": "glm"}]).status == "ok"


@pytest.mark.parametrize(
    ("column", "value"), [("region", "Abroad"), ("region", None), ("gbm", None)]
)
def test_a_new_level_or_missing_values_are_a_change(book, column, value):
    book.fill(1, 2, 3)
    book.put("4.parquet", with_first(book.month(4), column, value, rows=300))
    [moved] = book.run(**WATCHING).described()["moved"]
    assert (moved["column"], moved["level"], moved["reference_share"]) == (column, value, 0)


def test_psi_does_not_depend_on_the_layout_or_on_when_it_was_computed(book):
    book.fill(1, 2, 3, 4)
    for as_of in ("2024-03-01", "2024-04-01", "2024-05-01"):
        book.run(as_of, **WATCHING)
    nightly = backtest.drift(book.store)
    shutil.rmtree(book.root)
    whole = pa.concat_tables(map(book.month, (1, 2, 3, 4)))
    book.put("all.parquet", whole.take(np.random.default_rng(1).permutation(len(whole))))
    book.run(**WATCHING)
    assert backtest.drift(book.store) == nightly


def test_psi_covers_every_finished_period_alone_whatever_the_window(book):
    book.fill(1, 2, 3, 4, 5)
    book.run(checks=[PSI])
    alone = psi(book, "gbm")
    book.run(periods={"window": 3, "maturity": 1}, checks=[PSI])
    assert psi(book, "gbm") == alone
    assert list(alone) == ["2024-01", "2024-02", "2024-03", "2024-04"]


def test_the_bands_outlive_the_references_files(book):
    book.fill(1, 2, 3)
    book.run("2024-04-01", **WATCHING)
    shutil.rmtree(book.data / "month=2024-01")
    book.put("4.parquet", northern(book, 4))
    assert [each.column for each in book.run(**WATCHING).breaches] == ["region"]
    shutil.rmtree(book.store)
    shutil.rmtree(book.data / "month=2024-02")
    assert "The reference 2024-01 to 2024-02 has no data" in str(book.run(**WATCHING))


def test_all_factors_are_not_the_dates(book):
    for month in (1, 2, 3):
        book.put(f"year=2024/month={month}/a.parquet", book.month(month))
    assert book.run("2024-04-01", evaluate={"factors": "all"}, checks=[PSI]).status == "ok"
    assert set(pd.DataFrame(backtest.drift(book.store).to_pydict()).column) == {
        "glm",
        "gbm",
        "region",
    }


def test_a_wrong_factor_is_named_before_the_reference_has_ended(book):
    book.fill(1)
    with pytest.raises(UsageError, match="Did you mean 'region'"):
        book.run("2024-02-01", evaluate={"factors": "regoin"}, checks=[PSI])


def test_a_breach_names_the_factors_that_moved_and_the_weak_spots(book):
    book.fill(1, 2, 3)
    april = book.month(4, north_drift=2)
    north = april.filter(pa.array(april["region"].to_numpy() == "North"))
    book.put("4.parquet", pa.concat_tables([april, north]))
    settings = {"evaluate": {"factors": "region", "by": None}, "checks": [RATIO, PSI | {"max": 9}]}
    for _ in range(2):
        described = book.run(**settings).described()
        assert "region" in {row["column"] for row in described["moved"]}
        assert {row["model"] for row in described["weak_spots"]} == {"gbm"}
        assert "gbm has a weak spot where region" in " ".join(described["reasons"])


def test_all_factors_are_not_the_serial_numbers(book):
    for month in (1, 2, 3):
        ages = np.random.default_rng(month).uniform(18, 90, 2000)
        table = book.month(month).append_column("age", pa.array(ages))
        serials = pa.array(np.arange(2000) + 2000 * month)
        book.put(f"{month}.parquet", table.append_column("policy_id", serials))
    assert book.run("2024-04-01", evaluate={"factors": "all"}, checks=[PSI]).status == "ok"
    assert set(backtest.drift(book.store)["column"].to_pylist()) == {"glm", "gbm", "region", "age"}


def test_a_look_back_calls_no_period_deleted_for_being_immature(book):
    book.fill(1, 2, 3, 4)
    book.run(**WATCHING)
    assert book.run("2024-04-01", **WATCHING).changes["deleted"] == []
    assert list(book.recorded()) == ["2024-01", "2024-02"]


def test_a_run_replaces_an_outdated_psi_whose_file_is_gone(book):
    book.fill(1, 2, 3, 4)
    book.run(**WATCHING)
    shutil.rmtree(book.store / "_drift")
    book.put("month=2024-04/part-0.parquet", northern(book, 4))
    assert [each.column for each in book.run(**WATCHING).breaches] == ["region"]
