"""Values whose stored form says something other than they mean."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.compute import field

import lossgauge
from lossgauge.errors import UsageError
from lossgauge.sources import open_source
from lossgauge.sources.base import Columns
from lossgauge.sources.values.dates import days_named
from lossgauge.sources.values.days import local_days
from sources.rows import levels, parts_of, write, xs

INT96 = {"use_deprecated_int96_timestamps": True}
SPARK = {**INT96, "store_schema": False}


def keyed(values):
    return pa.table({"x": np.arange(len(values)), "k": values})


def with_file(table, folder):
    pq.write_table(table, folder / "a.parquet", row_group_size=2)
    return table, folder / "a.parquet"


@pytest.mark.parametrize("options", [INT96, SPARK])
def test_int96_does_not_wrap(tmp_path, options):
    ends = [datetime(2024, 3, 1), datetime(2025, 6, 1), *[datetime(9999, 12, 31)] * 2]
    path = write(tmp_path / "a.parquet", options, x=range(4), ends=ends)
    assert xs(path, "ends > 2025-01-01") == [1, 2, 3]
    assert xs(path, field("ends") > datetime(2025, 1, 1)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "zone", "day"),
    [(SPARK, None, "2025-04-01"), (INT96, UTC, "2025-04-01"), (INT96, None, "2025-03-31")],
)
def test_int96_are_instants_unless_their_writer_says_not(tmp_path, options, zone, day):
    path = write(tmp_path / "a.parquet", options, k=[datetime(2025, 3, 31, 23, tzinfo=zone)])
    columns = Columns(keys=("k",))
    [batch] = parts_of(open_source(path), columns)[0].batches(columns)
    assert local_days(batch.keys["k"][0], "Europe/London")[0][0] == days_named(day)[0]


@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_band_edges_are_rounded_like_the_column(kind):
    values = pa.array(np.array([0.5, 0.7, 0.9, 1.0], kind))
    expected = [("<0.7", [0]), ("[0.7, 0.9)", [1]), (">=0.9", [2, 3])]
    assert levels(keyed(values), "k:0.7,0.9") == expected
    assert levels(keyed(pa.DictionaryArray.from_arrays(range(4), values)), "k:0.7,0.9") == expected


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m/%d", "%d%b%Y", "%b %Y", "%Y%m", "%FT%TZ"])
def test_text_is_compared_and_ordered_as_the_dates_that_it_spells(tmp_path, form):
    table = keyed([datetime(2025, month, 1).strftime(form) for month in range(1, 13)])
    pq.write_to_dataset(table, tmp_path / "keys", ["k"])
    for data in (*with_file(table, tmp_path), tmp_path / "keys"):
        for where in ("<= 2025-3", "< 2025/04", "< 2025-Q2", "<= '01MAR2025'", "= 2025Q1"):
            assert sorted(xs(data, f"k {where}")) == [0, 1, 2], where
        assert [rows for _, rows in levels(data)] == [[row] for row in range(12)]
        for unclear in ("01/03/2025", "2025-13", "March", "FY25"):
            with pytest.raises(UsageError, match="no clear date"):
                xs(data, f"k <= {unclear}")


def test_text_that_is_no_clear_date_is_refused():
    with pytest.raises(UsageError, match=r"'01/03/2025' with it\. It is no clear date"):
        xs(keyed(["01/03/2025"]), "k < 2025-02-01")
    assert xs(keyed(["01/03/2025", "02/03/2025"]), "k = 01/03/2025") == [0]
    assert xs(keyed(["2023/24", "2024/25"]), "k >= 2024/25") == [1]


def test_offsets_and_a_day_with_no_midnight():
    eve = datetime(2024, 9, 7, 23, 30, tzinfo=ZoneInfo("America/Santiago"))
    table = keyed([eve, eve + timedelta(hours=1, minutes=30), eve + timedelta(2)])
    assert (xs(table, "k >= 2024-09-08"), xs(table, "k < 2024-09-08")) == ([1, 2], [0])
    texts = keyed(["2024-01-01T23:30:00Z", "2024-01-02T00:30:00+02:00", "2024-01-02T01:00:00"])
    assert xs(texts, "k >= 2024-01-02") == [1, 2]
    assert xs(texts, "k >= 2024-01-01T23:00:00Z") == [0, 2]


def test_hive_keys_of_older_and_other_writers(tmp_path):
    for x, key in enumerate(["2024", "NULL", "2024.0", "10%bonus", "10%25bonus"]):
        write(tmp_path / f"k={key}" / "a.parquet", x=[x])
    assert xs(tmp_path, "k is null") == [1]
    assert sorted(xs(tmp_path, "k = '2024.0'")) == sorted(xs(tmp_path, "k = 2024")) == [0, 2]
    assert levels(tmp_path) == [("2024", [0, 2]), ("10%bonus", [3, 4]), (None, [1])]


def test_a_stored_column_decides_over_its_key(tmp_path):
    hours = [datetime(2024, 1, 1, hour) for hour in (9, 10)]
    write(tmp_path / "sold=2024-01-01" / "a.parquet", x=[0, 1], sold=hours)
    assert xs(tmp_path, "sold >= 2024-01-01 09:30") == [1]


def test_pandas_periods(tmp_path):
    frame = pd.DataFrame({"x": range(3), "k": pd.array(["2024-01", "2024-02", None], "period[M]")})
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=1)
    as_category = frame.astype({"k": "category"})
    for data in (frame, as_category, pa.table(frame), tmp_path, dd.from_pandas(frame, 2)):
        assert levels(data) == [("2024-01", [0]), ("2024-02", [1]), (None, [2])]
        assert xs(data, "k >= 2024-02") == xs(data, "k = '2024-02'") == [1]


@pytest.mark.parametrize(
    ("edges", "right"), [([-10.0, -5, 2, 10], True), ([-np.inf, -5.5, 2.25, np.inf], False)]
)
def test_pandas_intervals(tmp_path, edges, right):
    bands = pd.cut([5, -7, np.nan, 0, 6], edges, right=right)
    frame = pd.DataFrame({"k": bands, "x": range(5), "other": bands[::-1]})
    low, middle, high = bands.categories.astype(str)
    pl.from_pandas(frame).write_parquet(tmp_path / "polars", row_group_size=2)
    frame.astype({"k": str, "other": str}).to_parquet(tmp_path / "text")
    named = frame[["x"]].assign(k=bands.rename_categories(str))
    named.to_parquet(tmp_path / "categories")
    stored = pa.table({"k": pa.table(frame)["k"].chunk(0).dictionary_decode(), "x": range(5)})
    pq.write_table(stored, tmp_path / "arrow", row_group_size=2)
    for data in (frame, pa.table(frame), stored, pl.from_pandas(frame), *tmp_path.iterdir()):
        assert dict(levels(data)) == {low: [1], middle: [3], high: [0, 4], None: [2]}
        assert xs(data, f"k = '{middle}'") == [3]
        assert xs(data, f"k >= '{middle}'") == [0, 3, 4]
        assert xs(data, "k is null") == [2]
        assert [label for label, _ in levels(data)] == [low, middle, high, None]


def test_a_decimal_key_is_text_that_filters_read_as_a_number(tmp_path):
    pq.write_to_dataset(keyed([Decimal("1.50"), Decimal("2.00")]), tmp_path, ["k"])
    write(tmp_path / "k=1.5" / "a.parquet", x=[2])
    assert levels(tmp_path) == [("1.5", [2]), ("1.50", [0]), ("2", [1])]
    assert sorted(xs(tmp_path, "k = 1.5")) == sorted(xs(tmp_path, field("k") == 1.5)) == [0, 2]
    assert xs(tmp_path, "k = '1.50'") == [0]


@pytest.mark.slow
def test_the_statistics_of_periods_are_no_levels(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "k": pd.period_range("2024-01", periods=2, freq="M")})
    frame.to_parquet(tmp_path / "a.parquet")
    report = lossgauge.evaluate(tmp_path, actual="x", predicted="x", metrics="mae", by="k")
    assert report.totals["level"].to_pylist() == [None, "2024-01", "2024-02"]


@pytest.mark.slow
def test_pandas_types_without_pandas(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    frame = pd.DataFrame({"x": [0, 1], "k": months, "band": pd.interval_range(0, 2)})
    frame.to_parquet(tmp_path / "a.parquet")
    script = """if True:
        import sys
        import polars as pl
        from lossgauge.sources import open_source
        from lossgauge.sources.base import Columns

        columns = Columns(keys=("band", "k"))
        for data in (sys.argv[1], pl.read_parquet(sys.argv[1]), pl.scan_parquet(sys.argv[1])):
            [part] = open_source(data, "k > 2024-01").partition(columns, 9, 1).parts
            keys = next(part.batches(columns)).keys
            assert [chunk.to_pylist() for [chunk] in keys.values()] == [["(1, 2]"], ["2024-02"]]
            assert "pandas" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_ordered_categories(tmp_path):
    order, values = ["low", "mid", "high"], ["high", "low", "mid", None]
    frame = pd.DataFrame({"x": range(4), "k": pd.Categorical(values, order, ordered=True)})
    enum = pl.DataFrame({"x": range(4), "k": pl.Series(values, dtype=pl.Enum(order))})
    frame.to_parquet(tmp_path / "pandas", row_group_size=1)
    enum.write_parquet(tmp_path / "polars", row_group_size=1)
    for data in (frame, enum, enum.lazy(), dd.from_pandas(frame, 2), *tmp_path.iterdir()):
        assert [label for label, _ in levels(data)] == [*order, None]
        assert xs(data, "k >= mid") == xs(data, "not k between low and low") == [0, 2]
        with pytest.raises(UsageError, match="none of the ordered categories"):
            xs(data, "k >= medium")


@pytest.mark.parametrize("options", [{"partition_cols": ["k"]}, {"use_dictionary": False}])
def test_an_order_that_was_not_stored_is_not_guessed(tmp_path, options):
    risks = pd.Categorical(["mid", "high", "low"], ["low", "mid", "high"], ordered=True)
    pd.DataFrame({"x": range(3), "k": risks}).to_parquet(tmp_path / "data", **options)
    assert xs(tmp_path / "data", "k = mid") == [0]
    assert [label for label, _ in levels(tmp_path / "data")] == ["high", "low", "mid"]
    with pytest.raises(UsageError, match="do not store their order"):
        xs(tmp_path / "data", "x > 9 or k >= mid")


def test_text_as_flags_and_times():
    assert xs(keyed(["True", "false", None]), "not k") == [1]
    assert xs(keyed(["9:30", "10:15"]), "k < 10:00") == [0]
    for values, where in ((["Y", "N"], "not k"), ([[1], [2]], "k = 1")):
        with pytest.raises(UsageError):
            xs(keyed(values), where)


def test_the_orders_of_several_files_are_combined(tmp_path):
    for x, order in enumerate((["mid", "high"], ["low", "mid"])):
        frame = pd.DataFrame({"x": x, "k": pd.Categorical(order, order, ordered=True)})
        frame.to_parquet(tmp_path / f"{x}.parquet")
    assert [label for label, _ in levels(tmp_path)] == ["low", "mid", "high"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([Decimal(10**20), Decimal("NaN"), 10**20 + 1], [str(10**20), str(10**20 + 1), None]),
        (np.array([2**63, 2**63 + 1, -1], object), ["-1", str(2**63), str(2**63 + 1)]),
        (pl.Series([2**70, 2**70 + 1], dtype=pl.Int128), [str(2**70), str(2**70 + 1)]),
        ([1, 1.0, "1", "3A"], ["1", "3A"]),
        ([date(2024, 1, 1), datetime(2024, 1, 1, 9)], ["2024-01-01", "2024-01-01 09:00:00"]),
        (np.array(["2024-02", "NaT"], "datetime64[M]"), ["2024-02-01", None]),
        (np.array([b"North ", b"North"]), ["North"]),
        ([UUID(int=1)], [str(UUID(int=1))]),
    ],
)
def test_python_and_numpy_keys_keep_every_digit(column, expected):
    data = {"x": np.arange(len(column)), "k": column}
    assert [label for label, _ in levels(data)] == expected


def test_a_duckdb_enum_with_unused_values(tmp_path):
    with duckdb.connect() as connection:
        connection.sql("create type risk as enum ('a', 'b', 'c', 'd')")
        rows = connection.sql("select x, ['c', 'd'][x % 2 + 1]::risk k from range(400) t(x)")
        rows.write_parquet(str(tmp_path / "a.parquet"))
    assert levels(tmp_path) == [("c", [*range(0, 400, 2)]), ("d", [*range(1, 400, 2)])]


def test_bytes_are_text(tmp_path):
    for data in with_file(keyed([b"9", b"10", b"11", b"2"]), tmp_path):
        assert xs(data, "k >= 9") == [0, 1, 2]
        assert levels(data, "k:10") == [("<10", [0, 3]), (">=10", [1, 2])]


def test_padding_is_no_part_of_a_value(tmp_path):
    for data in with_file(keyed(["North ", "North  ", " North", "East", "North", "Z"]), tmp_path):
        assert xs(data, "k != North") == xs(data, "k not in ('North ')") == [3, 5]
        assert xs(data, "k = North") == xs(data, "k like '%th'") == [0, 1, 2, 4]
        assert levels(data) == [("East", [3]), ("North", [0, 1, 2, 4]), ("Z", [5])]
