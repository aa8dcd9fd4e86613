import gzip
from datetime import date, datetime

import duckdb
import numpy as np
import pytest

from lossgauge.errors import DataError, InputNotFoundError, UsageError
from lossgauge.sources import open_source
from lossgauge.sources.csv import staging
from lossgauge.sources.formats import Csv, Delta, Iceberg, with_format
from s3_server import bucket, s3_server  # noqa: F401
from sources.rows import read, xs

pytestmark = pytest.mark.slow

CLEAN = "id,x,k,age\n#1,0.1,01,30\n'2,1250.5,10,41\nZoë's,3,1,\n"
ROWS = {"x": [0.1, 1250.5, 3], "key:id": ["#1", "'2", "Zoë's"], "key:k": ["01", "10", "1"]}
ROWS["key:age"] = [30, 41, None]


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="book.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        content = text.encode(encoding)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    return saved


def rows_of(data):
    found = read(open_source(data), keys=["id", "k", "age"])
    return found | {"x": found["x"].tolist()}


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2) + "  \n",
    "spaces": CLEAN.replace(",", ", "),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n'", "\n\n,,,\n'") + ",,,\n\n",
    "a title": "Motor book, 2024\n\n" + CLEAN,
    "a padded title": "\ufeffMotor book,,,\nRun:,today,,\n,,,\n" + CLEAN,
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": CLEAN.replace("\n", ",,,,,\n"),
    "an index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
def test_how_a_file_was_saved_changes_no_row(saved, form):
    assert rows_of(saved(FORMS[form])) == ROWS


@pytest.mark.parametrize("name", ["a [1] 'b'.CSV", "a.csv.gz", "a.txt"])
def test_names(saved, name):
    assert rows_of(saved(CLEAN, name)) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding", "message", "options"),
    [
        (CLEAN, "cp1252", "encoding=", {"encoding": "cp1252"}),
        (CLEAN, "utf-16", "encoding=", {"encoding": "utf-16"}),
        (CLEAN, "utf-16-le", "encoding=", {"encoding": "utf-16-le"}),
        (
            CLEAN.replace(",", ";").replace(".", ","),
            "utf-8",
            "'x' must hold numbers, but is '0,1' in .*book.csv, line 2.*decimal=\",\"",
            {"decimal": ","},
        ),
        (CLEAN.replace("1250.5", '"1,250.5"'), "utf-8", 'thousands=","', {"thousands": ","}),
        (
            CLEAN.replace(",", ";").replace("1250.5", "1.250,5").replace("0.1", "0,1"),
            "utf-8",
            "decimal=",
            {"decimal": ",", "thousands": "."},
        ),
        (CLEAN + "NA,NA,NA,NA\n", "utf-8", 'missing="NA"', {"missing": "NA"}),
    ],
)
def test_what_is_unclear_names_the_option_that_settles_it(saved, text, encoding, message, options):
    path = saved(text, encoding=encoding)
    with pytest.raises(DataError, match=message):
        rows_of(path)
    assert rows_of(Csv(path, **options)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "4,1\n", "line 5 has fewer cells"),
        (CLEAN + "a,4,1,2,3\n", "line 5 has more cells"),
        (CLEAN + "a,£4,1,2\n", "currency"),
        (CLEAN.replace("age", "x"), "several columns named 'x'"),
        (CLEAN + "id,x,k,age,more\n" + "a,4,1,2,3\n" * 9, "line 5"),
        ("", "is empty"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(DataError, match=message):
        xs(saved(text))


def test_a_point_is_no_decimal_mark_beside_a_comma(saved):
    with pytest.raises(DataError, match=r"'1\.250'.*thousands=\"\.\""):
        xs(Csv(saved("x;k\n0,5;a\n1.250;b\n"), decimal=","))


def test_a_header_that_was_not_found_says_where_it_looked(saved):
    path = saved("a,b\n" + "x,k\n1,2\n")
    with pytest.raises(InputNotFoundError, match=r"line 1.*skip="):
        xs(path)
    assert xs(with_format([str(path)], {"skip": "1"})) == [1]


@pytest.mark.parametrize("copied_below", [0, 1 << 24])
def test_a_leading_zero_far_down_keeps_a_column_text(saved, monkeypatch, copied_below):
    monkeypatch.setattr(staging, "_LARGE", copied_below)
    x = np.random.default_rng(0).lognormal(0, 9, 150_000)
    path = saved("x,k\n" + "".join(f"{value},1\n" for value in x.tolist()) + "2,01\n")
    found = read(open_source(path), keys=["k"])
    assert (found["x"].tolist(), found["key:k"][-2:]) == ([*x, 2], ["1", "01"])
    assert xs(path, "k = '01'") == [2]


def test_long_identifiers_are_never_merged(saved):
    policies = ["12345678901234567890123", "12345678901234567890124"]
    path = saved("x,k\n" + "".join(f"1,{policy}\n" for policy in policies))
    if not duckdb.__version__.startswith("1."):
        assert read(open_source(path), keys=["k"])["key:k"] == policies
    path = saved(path.read_text() + "1,0.5\n")
    with pytest.raises(DataError, match='text="k"'):
        read(open_source(path), keys=["k"])
    assert read(open_source(Csv(path, text="k")), keys=["k"])["key:k"] == [*policies, "0.5"]


def test_keys_keep_their_spelling_and_flags_count_as_numbers(saved):
    found = read(open_source(saved("x,sex\nTRUE,F\nfalse,F\n")), keys=["sex"])
    assert (found["x"].tolist(), found["key:sex"]) == ([1, 0], ["F", "F"])
    tariffs = Csv(saved("x,k\n1,1.10\n2,1.1\n"), text="k")
    assert read(open_source(tariffs), keys=["k"])["key:k"] == ["1.10", "1.1"]


def test_dates_are_iso_unless_their_format_is_given(saved):
    def sold(text, **options):
        return read(open_source(Csv(saved(f"x,sold\n1,{text}\n"), **options)), keys=["sold"])

    assert sold("2024-02-01")["key:sold"] == [date(2024, 2, 1)]
    assert sold("01/02/2024")["key:sold"] == ["01/02/2024"]
    assert sold("01/02/2024", date_format="%d/%m/%Y")["key:sold"] == [date(2024, 2, 1)]
    timed = sold("01/02/2024 09:30", date_format="%d/%m/%Y %H:%M")
    assert timed["key:sold"] == [datetime(2024, 2, 1, 9, 30)]
    with pytest.raises(DataError, match="date_format="):
        sold("01-02-24")


def test_each_file_of_a_folder_has_its_own_layout(saved, tmp_path):
    saved("x,k\n1,a\n", "year=2023/a.csv")
    saved("k;x\nb;2\n", "year=2024/a.csv")
    saved("k;x\n", "year=2024/b.csv")
    saved("", "year=2024/c.csv")
    assert xs(tmp_path) == xs(tmp_path / "*/*.csv") == [1, 2]
    assert xs(tmp_path, "year = 2024") == xs(tmp_path, "k = b") == [2]
    saved("k,X\nb,2\n", "year=2024/d.csv")
    with pytest.raises(DataError, match=r"'x' is missing from .*d\.csv.*'X'"):
        xs(tmp_path)


def test_a_file_that_changes_is_named(saved):
    source = open_source(saved(CLEAN))
    saved(CLEAN + "4,4,4,4\n")
    with pytest.raises(DataError, match=r"book\.csv changed"):
        read(source)


@pytest.mark.parametrize(
    "options",
    [{"decimals": ","}, {"decimal": ";"}, {"encoding": "x"}, {"skip": -1}, {"thousands": "."}],
)
def test_wrong_options_are_refused(saved, options):
    with pytest.raises(UsageError, match=r"option|encoding"):
        open_source(with_format([str(saved(CLEAN))], options))


def test_a_command_line_names_a_format():
    assert with_format(["a"]) == ["a"]
    assert with_format(["a"], table_version=0) == Delta("a", 0)
    assert with_format(["v1.metadata.json"], table_version=3) == Iceberg("v1.metadata.json", 3)
    assert with_format(["motor.book"], catalog="lake") == Iceberg("motor.book", catalog="lake")


def test_files_on_s3(bucket):  # noqa: F811
    bucket.put_many({"in/a.csv": b"x,k\n1,a\n", "in/b.csv.gz": gzip.compress(b"x;k\n2;b\n")})
    assert xs(f"{bucket.url}/in/*", storage_options=bucket.storage_options) == [1, 2]


def test_one_file_among_many_may_store_its_key(tmp_path, saved):
    for number in range(40):
        saved(f"x,week\n{number},1\n", f"k={number}/a.csv")
    saved("x,k\n2,2\n2.5,30\n", "k=2/a.csv")
    assert xs(tmp_path, "k = 30") == [2.5, 30]
