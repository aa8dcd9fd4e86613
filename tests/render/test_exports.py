import csv
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.csv import write_csv

from lossgauge import UsageError, evaluate, wording
from lossgauge.render.exports import workbook


def test_parquet_holds_every_table_and_leaves_no_stale_one(report, score, tmp_path):
    report.write(tmp_path / "r.parquet")
    assert pq.read_table(tmp_path / "r.parquet") == report.metrics
    assert pq.read_table(tmp_path / "r.double_lift.parquet") == report.double_lift
    (tmp_path / "r.mine.parquet").touch()
    written = score("good", metrics="mean_absolute_error").write(tmp_path / "r.parquet")
    assert set(tmp_path.iterdir()) == {*written, tmp_path / "r.mine.parquet"}
    assert tmp_path / "r.double_lift.parquet" not in written


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("theirs", [b"", b"my notes", b"reason,rows,weight,actual\nx,1,1.0,1.0\n"])
def test_a_file_of_the_users_is_never_changed(report, tmp_path, suffix, theirs):
    unneeded, needed = tmp_path / f"r.excluded.{suffix}", tmp_path / f"r.totals.{suffix}"
    for file in (unneeded, needed):
        file.write_bytes(theirs)
    with pytest.raises(UsageError, match=f"r.totals.{suffix}, and lossgauge did not write"):
        report.write(tmp_path / f"r.{suffix}")
    assert {file.read_bytes() for file in tmp_path.iterdir()} == {theirs}
    needed.unlink()
    assert report.write(tmp_path / f"r.{suffix}") == report.write(tmp_path / f"r.{suffix}")
    assert unneeded.read_bytes() == theirs


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["lift", "uncapped"])
def test_another_report_is_no_side_file(report, impact, tmp_path, suffix, name):
    theirs = report.write(tmp_path / f"r.{name}.{suffix}")
    with pytest.raises(UsageError, match="did not write"):
        report.write(tmp_path / f"r.{suffix}")
    for _ in range(2):
        written = impact.write(tmp_path / f"r.{suffix}")
        assert set(tmp_path.iterdir()) == {*theirs, *written}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_report_and_an_impact_replace_each_other(report, pack, impact, score, tmp_path, suffix):
    mine = tmp_path / f"r.advice.{suffix}"
    mine.write_text("text\nmy notes\n")
    for result in (impact, report, impact, pack, impact, score("good", holdout="age > 40"), impact):
        written = result.write(tmp_path / f"r.{suffix}")
        assert set(tmp_path.iterdir()) == {*written, mine}


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "a note\r\n",
        lambda text: text.replace(".0,", ","),  # as a spreadsheet saves whole numbers
        lambda text: text.replace("\r\n", ",mine\r\n"),
    ],
)
def test_an_edited_table_is_the_users(report, score, tmp_path, edit):
    report.write(tmp_path / "r.csv")
    edited = tmp_path / "r.capping.csv"
    edited.write_bytes(edit(edited.read_bytes().decode()).encode())
    written = score("good").write(tmp_path / "r.csv")
    assert set(tmp_path.iterdir()) == {*written, edited}


def test_tables_of_version_0_1_are_replaced(report, tmp_path):
    header = "segment,level,model,bucket,rows,weight,mean_y,mean_pred,lift"
    (tmp_path / "r.lift.csv").write_text(f"{header}\n,,a,1,2.0,2.0,0.5,0.4,1.5\n", "utf-8-sig")
    assert tmp_path / "r.lift.csv" in report.write(tmp_path / "r.csv")


@pytest.mark.parametrize(
    ("data", "file"),
    [
        ("book", "book/year=1/m=2/rows.csv"),
        ("book/**/*.csv", "book/year=1/m=2/rows.csv"),
        ("book/**/*.parquet", "book/year=1/m=2/rows.parquet"),
        ("book/**/*.parquet", "book/rows.parquet"),
        ("book/year=*", "book/year=1/m=2/rows.parquet"),
        ("book[1]/*", "book[1]/rows.parquet"),
        ("links", "links/rows.parquet"),
    ],
)
def test_no_export_replaces_or_joins_its_input(tmp_path, monkeypatch, data, file):
    monkeypatch.chdir(tmp_path)
    file, table = Path(file), pa.table({"n": [1, 0], "p": [0.5, 0.25]})
    file.parent.mkdir(parents=True)
    if data == "links":
        file.symlink_to(tmp_path / "elsewhere.parquet")
    (pq.write_table if file.suffix == ".parquet" else write_csv)(table, file)
    rows = file.read_bytes()
    report = evaluate(data, actual="n", predicted="p", metrics="mae")
    for output in (file, file.with_stem("new")):
        with pytest.raises(UsageError, match="replace the input"):
            report.write(output)
    assert [each.read_bytes() for each in file.parent.glob("*.*")] == [rows]
    assert report.write(file.name)[0] == Path(file.name)


def test_csv_keeps_text_as_text_and_numbers_exact(report, tmp_path):
    report.to_csv(tmp_path / "r.csv")
    with open(tmp_path / "r.comparisons.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {"'=1+1", "-5", "東京", ""} <= {row["level"] for row in rows}
    differences = report.comparisons["difference"].to_pylist()
    assert min(differences) < 0
    assert [float(row["difference"]) for row in rows] == differences


def test_json_has_null_for_undefined(score):
    printed = json.loads(score("good", actual="none").to_json(), parse_constant=pytest.fail)
    assert None in [row["value"] for row in printed["metrics"]]
    assert all(isinstance(row, dict) for rows in printed.values() for row in rows)


def test_failed_write_changes_nothing(report, tmp_path, monkeypatch):
    (tmp_path / "r.parquet").write_text("earlier")
    write = pq.write_table

    def until_the_disk_fills(table, path):
        write(table, path)
        if "bucket" in table.column_names:
            raise OSError("No space left on device")

    monkeypatch.setattr(pq, "write_table", until_the_disk_fills)
    with pytest.raises(OSError, match="No space"):
        report.write(tmp_path / "r.parquet")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_permissions_are_normal_or_kept(report, tmp_path):
    (tmp_path / "normal").touch()
    (file,) = report.write(tmp_path / "r.json")
    assert file.stat().st_mode == (tmp_path / "normal").stat().st_mode
    file.chmod(0o600)
    report.write(file)
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(UsageError, match="must end in"):
        report.write(tmp_path / "r.txt")


def test_workbook_holds_every_table_with_the_findings_first(report, tmp_path):
    (file,) = report.write(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(file, read_only=True)
    assert book.sheetnames[0] == "findings"
    assert set(book.sheetnames) == {*report.tables(), "settings"}
    for name in ("findings", "metrics", "totals"):
        header, *rows = book[name].values
        table = report.tables()[name]
        assert list(header) == table.column_names
        for row, values in zip(rows, table.to_pylist(), strict=True):
            cells = (float(f"{v:.16g}") if isinstance(v, float) else v for v in values.values())
            assert row == tuple(cells)


def test_workbook_keeps_text_as_text_and_long_tables_whole(report, tmp_path, monkeypatch):
    texts = ["=1+1", "{=A1}", "007", "https://example.com", "<r><t>x</t></r>", "#N/A", " a&b "]
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    workbook.write({"t": pa.table({"level": texts})}, report.settings, tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    cells = [*book["t"]["A"][1:], *book["t 2"]["A"][1:]]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [(t, "s", None) for t in texts]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.0963, "0.0963000"),
        (0.99999999, "1.00000"),
        (-5.9e-5, "-0.0000590000"),
        (30229.524, "30,229.5"),
        (59909216.6, "59,909,217"),
        (1.5e-12, "1.50000e-12"),
        (None, "n/a"),
    ],
)
def test_figures_have_six_digits(value, shown):
    assert wording.figure(value) == shown
