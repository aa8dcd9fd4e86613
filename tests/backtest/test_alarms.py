"""A run never says ok about something that it did not see."""

import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from backtest_books import ONE_RATIO, RATIO, replaced, steady, with_first
from lossgauge import UsageError, backtest

pytestmark = pytest.mark.slow

DROP = {"metric": "concentration_gini", "max_drop": 0.1, "reference": ["2024-01", "2024-02"]}
DROPPING = {"on_invalid": "drop"}


@pytest.fixture
def run(book, hook):
    """What a run alarms about; None if it does not. An alarm, and nothing else, must be posted."""

    def run(as_of="2024-05-01", **changes):
        hook.posts.clear()
        summary = book.run(as_of, webhook={"url": hook.url}, **{"checks": [RATIO]} | changes)
        assert (summary.exit_status, len(hook.posts)) in {(0, 0), (3, 1)}
        return " ".join([hook.posts[0]["text"], *hook.posts[0]["reasons"]]) if hook.posts else None

    return run


def test_the_only_new_period_may_hold_a_row_that_is_left_out(book):
    book.fill(1)
    book.run("2024-02-01")
    book.put("2.parquet", with_first(with_first(book.month(2), "exposure", 0), "claims", 0))
    assert book.run("2024-03-01").checked.excluded == 1


@pytest.mark.parametrize("target", ["frequency", None])
def test_no_claims_where_1500_are_expected(book, run, target):
    book.put("4.parquet", steady(4, claims=0, expected=1500))
    assert "A/E of glm is 0, below min" in run(evaluate=ONE_RATIO | {"target": target})


def test_no_costs_where_earlier_periods_tell_how_many_claims_to_expect(book, run):
    for month, claims in ((3, 1500), (4, 0)):
        table = steady(month, claims, expected=1500 * 2000)
        book.put(f"{month}.parquet", replaced(table, "claims", table["claims"].to_numpy() * 2000))
    assert "2024-04: A/E of glm is 0, below min" in run(evaluate=ONE_RATIO | {"target": "cost"})


def test_no_claims_where_few_are_expected_is_insufficient_data(book):
    book.put("4.parquet", steady(4, claims=0, expected=20))
    assert book.run(checks=[RATIO]).status == "insufficient data"


def test_a_feed_that_stopped(book, run):
    book.fill(1)
    assert "GAP: 2024-12" in run("2025-01-01")
    assert run("2025-01-01", allow_gaps=True) is None


@pytest.mark.parametrize("periods", [{"window": 6}, {"maturity": 6, "column": "month"}])
def test_a_young_feed_is_no_gap_until_it_stops(book, run, periods):
    book.fill(3, 4)
    assert run(periods=periods) is None
    assert book.run(periods=periods).status == "not checked"
    assert "GAP" in run("2025-01-01", periods=periods)


@pytest.mark.parametrize("window", [1, 4])
@pytest.mark.parametrize(("null_rows", "share"), [(1900, "95.0%"), (50, "2.50%"), (2000, "100%")])
def test_null_predictions_that_were_dropped(book, run, null_rows, share, window):
    book.fill(1, 2, 3)
    april = book.month(4)
    nulls = pa.array([None] * null_rows + april["gbm"].to_pylist()[null_rows:], pa.float64())
    book.put("4.parquet", replaced(replaced(april, "gbm", nulls), "exposure", [0.75] * 2000))
    settings = {"evaluate": DROPPING, "periods": {"window": window}, "allow_gaps": True}
    for _ in range(2):
        assert f"2024-04: invalid rows that were dropped hold {share}" in run(**settings)
    assert run(**settings, max_excluded=1, checks=[]) is None


def test_a_first_run_tells_once_of_rows_that_an_earlier_period_lost(book, run):
    book.put("3.parquet", with_first(book.month(3), "gbm", None, rows=500))
    book.fill(4)
    assert "2024-03: invalid rows that were dropped" in run(evaluate=DROPPING)
    assert run(evaluate=DROPPING) is None


def test_one_dropped_row_with_much_of_the_exposure(book, run):
    book.put("4.parquet", with_first(with_first(book.month(4), "gbm", None), "exposure", 100))
    assert "invalid rows that were dropped" in run(evaluate=DROPPING)


def test_rows_that_are_no_observation_are_not_missed(book, run):
    book.put(
        "4.parquet", with_first(with_first(book.month(4), "claims", 0, 900), "exposure", 0, 900)
    )
    assert run() is None


def test_new_rows_without_a_date(book, run):
    book.fill(1, 2, 3)
    assert run("2024-04-01", evaluate=DROPPING) is None
    book.put("4.parquet", with_first(book.month(4), "inception", None, 60))
    assert "3.00% of the new rows have no date" in run(evaluate=DROPPING)


def test_late_claims_that_double_an_earlier_ratio(book, run):
    book.fill(1, 2, 3, 4)
    assert run() is None
    book.fill(3, north_drift=2)
    assert "BREACH in 2024-03" in run()
    assert "BREACH in 2024-03" in backtest.report(book.store, book.root / "a.html").read_text()
    assert run() is None
    book.fill(3, north_drift=2.001)
    assert run() is None


def test_two_periods_mature_between_runs_and_the_first_breaches(book, run):
    book.fill(1, 2, 4)
    book.fill(3, north_drift=2)
    assert run("2024-03-01") is None
    assert "BREACH in 2024-03" in run()


def test_neither_a_backfill_nor_a_new_check_alarms_about_the_past(book, run):
    book.fill(1, north_drift=2)
    book.fill(2, 3, 4)
    assert run() is None
    assert run(checks=[RATIO, DROP]) is None


@pytest.mark.parametrize("deleted", [[1], [1, 2]])
def test_a_reference_outlives_its_files(book, run, deleted):
    book.fill(1, 2, 3)
    references = [each.reference for each in book.run("2024-04-01", checks=[DROP]).verdicts]
    for month in deleted:
        shutil.rmtree(book.data / f"month=2024-0{month}")
    april = book.month(4)
    book.put("4.parquet", replaced(april, "gbm", april["gbm"].to_numpy()[::-1]))
    assert run(checks=[]) is None
    assert "below the reference by more than max_drop" in run(checks=[DROP])
    assert [each.reference for each in book.run(checks=[DROP]).verdicts] == references


def test_a_reference_outlives_rows_that_are_deleted_day_by_day(book):
    checks = [DROP | {"reference": ["2024-01", "2024-01"]}]
    january = book.month(1)

    def references(rows):
        book.put("1.parquet", rows)
        return [each.reference for each in book.run(checks=checks).verdicts]

    book.fill(2, 3, 4)
    late = january.filter(pc.day(january["inception"]).to_numpy() >= 3)
    first = references(late)
    assert (corrected := references(late[200:])) != first
    for day in (10, 10, 28):
        assert references(late.filter(pc.day(late["inception"]).to_numpy() >= day)) == corrected
    assert references(january) not in (first, corrected)


def test_a_reference_that_is_gone_and_was_never_stored(book, run):
    book.fill(4)
    assert "The reference 2024-01 to 2024-02 has no data" in run(checks=[RATIO, DROP])


@pytest.mark.parametrize(
    ("right", "typo", "message"),
    [
        ("exposure =", "exposur =", "evaluate.exposur is not a known key"),
        ('"frequency"', "frequency", "Cannot read"),
        ('"claims"', '"claim"', "Did you mean 'claims'?"),
        ("[webhook]", "[webhook]\nfromat = 'json'", "webhook.fromat is not a known key"),
    ],
)
def test_a_typo_in_the_configuration_is_posted(book, hook, right, typo, message):
    book.fill(4)
    config = book.toml(webhook={"url": hook.url}, checks=[RATIO])
    config.write_text(config.read_text().replace(right, typo))
    with pytest.raises(UsageError):
        backtest.run(config)
    [post] = hook.posts
    assert post["status"] == "failure"
    assert message in post["text"]


def test_a_feed_that_loses_its_past_does_not_pass_for_a_young_one(book, run):
    book.fill(1, 2, 3, 4, 5)
    assert run() is None
    for month in (1, 2, 3, 4):
        shutil.rmtree(book.data / f"month=2024-0{month}")
    for day in (2, 3, 4):
        assert "GAP: 2024-04" in run(f"2024-05-0{day}")


@pytest.mark.parametrize("column", ["month", "inception"])
def test_a_feed_that_drops_each_period_before_it_matures(book, run, column):
    alarms = []
    for month in (1, 2, 3, 4):
        shutil.rmtree(book.data, ignore_errors=True)
        book.fill(month)
        alarms.append(run(f"2024-0{month}-28", periods={"column": column, "maturity": 1}))
    assert alarms[:2] == [None, None]
    assert "GAP: 2024-01" in alarms[2]
    assert "GAP: 2024-02" in alarms[3]


def test_rows_without_a_date_add_up_over_the_nights_of_a_period(book, run):
    book.fill(3, 4)
    assert run("2024-04-30", evaluate=DROPPING) is None
    alarms = []
    for day in (1, 2, 3):
        book.put(f"5-{day}.parquet", with_first(book.month(5, rows=65), "inception", None, 8))
        alarms.append(run(f"2024-05-0{day}", evaluate=DROPPING))
    assert alarms[:2] == [None, None]
    assert "1.19% of the new rows have no date" in alarms[2]
    book.fill(5)
    assert run("2024-06-01", evaluate=DROPPING) is None


def test_restated_periods_do_not_hide_new_rows_without_a_date(book, run):
    book.fill(1, 2, 3)
    assert run("2024-04-01", evaluate=DROPPING) is None
    book.fill(1, 2, 3, seed=1)
    book.put("4.parquet", with_first(book.month(4), "inception", None, 60))
    assert "3.00% of the new rows have no date" in run(evaluate=DROPPING)


@pytest.mark.parametrize(("undated", "alarms"), [(10, False), (60, True)])
def test_rows_without_a_date_count_against_immature_periods_too(book, run, undated, alarms):
    for month in (1, 2, 3, 4):
        book.put(f"{month}.parquet", with_first(book.month(month), "inception", None, undated))
    settings = {"evaluate": DROPPING, "periods": {"maturity": 3}}
    assert run("2024-04-30", **settings) is None
    assert ("3.00% of the new rows" in (run(**settings) or "")) == alarms
    assert book.run(**settings).exit_status == 3 * alarms


def test_a_feed_in_which_no_row_has_a_date(book, run):
    book.put("4.parquet", replaced(book.month(4), "inception", pa.nulls(2000, pa.date32())))
    assert "100% of the new rows have no date" in run(evaluate=DROPPING, allow_gaps=True)


def test_claims_where_a_model_expects_nothing(book, run):
    book.put("4.parquet", replaced(book.month(4), "gbm", [0.0] * 2000))
    told = run(evaluate={"metrics": "A/E"})
    assert "A/E of gbm is infinite, as nothing was expected, above max (1.100)" in told
    assert "BREACH in 2024-04" in backtest.report(book.store, book.root / "a.html").read_text()


def test_an_earlier_breach_that_changes_sides_is_news(book, run):
    book.put("3.parquet", steady(3, claims=250, expected=500))
    book.put("4.parquet", steady(4, claims=500, expected=500))
    assert run() is None
    book.put("3.parquet", steady(3, claims=1000, expected=500))
    assert "2024-03: A/E of glm is 2.000, above max" in run()


def test_a_breach_whose_post_failed_is_raised_until_one_arrives(book, run, hook):
    book.fill(1, 2, 3, 4)
    assert run() is None
    book.fill(3, north_drift=2)
    hook.answers = [404]
    for _ in range(2):
        assert "BREACH in 2024-03" in run()
    hook.answers = [200]
    assert "BREACH in 2024-03" in run()
    assert run() is None


def test_a_breach_that_was_stored_and_never_posted(book, run):
    book.fill(1, 2, 3, 4)
    assert run() is None
    book.fill(3, north_drift=2)
    assert book.run(checks=[RATIO]).exit_status == 3
    assert "BREACH in 2024-03" in run()
    assert run() is None
