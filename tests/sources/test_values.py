from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lossgauge.sources.values.calendar import EVERY, first_day, period_label, period_of
from lossgauge.sources.values.columns import labels
from lossgauge.sources.values.dates import days_named, is_unclear_date
from lossgauge.sources.values.days import NO_DAY, local_days
from lossgauge.sources.values.hive import hive_keys
from lossgauge.sources.values.pandas_types import period_text


def day(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


SPELLINGS = {
    ("2025-03-01", "2025-03-01"): (
        "2025-03-01|2025/03/01|2025-3-1|20250301|01MAR2025|1 March 2025|01-Mar-2025|Mar 1, 2025|"
        "01.03.2025|2025-W09-6|01MAR2025:09:30:00|2025-03-01 00:00:00 UTC|2025-03-01T23:59:59.5Z|"
        "20250301T0930|2025-03-01 11:30 PM|2025-03-01 00:00:00+01|2025-03-01 09:30:00 +0000 UTC"
    ),
    ("2025-03-01", "2025-03-31"): "2025-03|2025-3|2025/03|202503|202503.0|03/2025|MAR2025|2025M03",
    ("2025-04-01", "2025-06-30"): "2025-Q2|2025q2|Q2 2025|2025-04/2025-06",
    ("2025-07-01", "2025-12-31"): "2025-H2",
    ("2024-12-30", "2025-01-05"): "2025-W01|2024-12-30/2025-01-05",
    ("2024-01-01", "2024-12-31"): "2024|2024.0| 2024 ",
    ("9999-12-31", "9999-12-31"): "9999-12-31|31DEC9999",
}


@pytest.mark.parametrize(("days", "texts"), SPELLINGS.items())
def test_spellings_of_dates_and_periods(days, texts):
    assert {text: days_named(text) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), tuple(map(day, days))
    )


def test_unclear_dates_name_no_day():
    for text in ("01/03/2025", "1-3-25", "01MAR25", "Mar-25", "March", "2025-13", "2025-02-30"):
        assert (days_named(text), is_unclear_date(text)) == (None, True), text
    for text in ("North", "Marseille", "2024/25", "3A", "12", "1.2.3", ""):
        assert (days_named(text), is_unclear_date(text)) == (None, False), text


@pytest.mark.parametrize(
    "values",
    [
        pa.array([datetime(2025, 3, 31, 23, tzinfo=UTC), None]),
        pa.array([datetime(2025, 3, 31, 23, tzinfo=UTC), None]).dictionary_encode(),
        pa.array(["2025-03-31T23:00:00Z", "soon"]),
        pa.array([b"01APR2025 ", None]),
        pa.array([20250401.0, float("nan")]),
        pa.array([date(2025, 4, 1), None], pa.date64()),
        pa.array(pd.array(["2025-04-01", None], "period[D]")),
    ],
    ids=lambda values: str(values.type),
)
def test_any_column_as_local_days(values):
    first, last = local_days(values, "Europe/London")
    assert first.tolist() == last.tolist() == [day("2025-04-01"), NO_DAY]


@pytest.mark.parametrize(
    "frequency",
    ["D", "M", "Q", "Y", "h", "min", "s", "Q-MAR", "Y-JUN", "W", "W-MON", "W-WED", "W-THU"],
)
def test_pandas_periods_cover_the_days_that_pandas_says(frequency):
    for start in ("1965-05-17", "2024-02-29 13:00"):
        for period in pd.period_range(start, periods=5, freq=frequency):
            text = period_text(period.ordinal, period.freqstr)
            ends = (str(end.date()) for end in (period.start_time, period.end_time))
            assert days_named(text) == tuple(map(day, ends))
            assert text == str(period) or frequency in ("Q-MAR", "Y-JUN")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("NULL", None),
        ("__HIVE_DEFAULT_PARTITION__", None),
        ("NaN", None),
        ("None", "None"),
        ("10%bonus", "10%bonus"),
        ("10%deductible", "10%deductible"),
        ("10%25bonus", "10%bonus"),
        ("a%2Fb%20%C3%A9", "a/b é"),
        ("2024.0", "2024"),
        ("01", "01"),
        ("1.10", "1.10"),
        ("2024-01-01%2000%3A00%3A00.000000", "2024-01-01"),
        ("2024-01-01 10:30:00.000+01:00", "2024-01-01 09:30:00+00:00"),
    ],
)
def test_hive_keys(text, value):
    assert hive_keys(f"data/k={text}/more") == {"k": value}


@pytest.mark.parametrize("every", EVERY)
def test_a_day_lies_in_the_period_that_its_label_names(every):
    days = np.random.default_rng(0).integers(day("1000-01-08"), day("2999-12-20"), 200)
    for one, period in zip(days.tolist(), period_of(days, every).tolist(), strict=True):
        first, last = days_named(period_label(period, every))
        assert first_day(period, every) == first <= one <= last == first_day(period + 1, every) - 1


def test_labels():
    uuid = UUID(int=1)
    cases = [
        (pa.array([Decimal(1), Decimal(10**20), Decimal(0)]), ["1", str(10**20), "0"]),
        (pa.array([Decimal("1.50"), Decimal("0.00")], pa.decimal32(5, 2)), ["1.5", "0"]),
        (pa.array([None, uuid.bytes, None], pa.uuid())[1:], [str(uuid), None]),
        (pa.array([uuid.bytes, b"North".ljust(16)], pa.binary(16)), [str(uuid), "North"]),
        (
            pa.array([uuid.bytes, b"a", "Île-de-France 1".encode()]),
            [str(uuid), "a", "Île-de-France 1"],
        ),
        (pa.array([b"9 ", b"caf\xe9", None]), ["9", "caf\\xe9", None]),
        (pa.array(np.float16([0.1, 2])), ["0.1", "2"]),
        (pa.array([1, 0], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001", "1970-01-01"]),
        (pa.array([0], pa.timestamp("s", "Europe/Paris")), ["1970-01-01 00:00:00+00:00"]),
    ]
    for values, expected in cases:
        assert labels(values) == expected
