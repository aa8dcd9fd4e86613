import os
import shutil
from dataclasses import replace
from datetime import datetime

import dask.dataframe as dd
import duckdb
import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from lossgauge.errors import DataError, InputNotFoundError, UsageError
from lossgauge.io.folder import Folder
from lossgauge.sources import open_fragments, open_source, open_sources
from sources.rows import read, write, xs


@pytest.fixture(params=[str, ds.dataset], ids=["folder", "dataset"])
def opened_as(request):
    return request.param


def many_files(folder, count=100):
    for number in range(count):
        write(folder / f"part-{number}.parquet", x=[float(number)])


def test_each_file_is_widened_on_its_own(tmp_path, opened_as):
    write(tmp_path / "a", x=pa.array([0.5], pa.float32()))
    write(tmp_path / "b", x=[0.1])
    write(tmp_path / "c", x=[2**40 + 1])
    write(tmp_path / "d", x=pa.array(["0.35"]).cast(pa.decimal128(9, 2)))
    assert xs(opened_as(tmp_path)) == [0.5, 0.1, 2**40 + 1, 0.35]


@pytest.mark.parametrize("others", [2, 100])
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"X": [1.0]}, r"'x' is missing from .*part-1.parquet.*Did you mean 'X'"),
        ({"x": ["1"]}, r"'x' must hold numbers, but holds text in .*part-1.parquet"),
        ({"x": [[1.0]]}, r"'x' must hold numbers, but holds list.*part-1.parquet"),
    ],
)
def test_a_bad_column_in_one_file_names_it(tmp_path, opened_as, others, columns, message):
    many_files(tmp_path, others)
    write(tmp_path / "part-1.parquet", **columns)
    with pytest.raises(DataError, match=message) as caught:
        xs(opened_as(tmp_path))
    assert not isinstance(caught.value, InputNotFoundError)


def test_a_column_that_one_file_alone_has_is_no_wrong_name(tmp_path):
    for number in range(100):
        write(tmp_path / f"{number}.parquet", **{"x" if number == 37 else "y": [1.0]})
    with pytest.raises(DataError, match=r"missing from .*/0.parquet"):
        xs(tmp_path)


def test_wrong_names_get_a_near_match(tmp_path):
    write(tmp_path / "scored" / "a.parquet", exposure=[1.0])
    with pytest.raises(InputNotFoundError, match="Did you mean 'exposure'"):
        read(open_source(tmp_path), ["Exposur"])
    with pytest.raises(InputNotFoundError, match="Did you mean 'scored'"):
        open_source(tmp_path / "scores")
    with pytest.raises(InputNotFoundError, match="no data files"):
        open_source(tmp_path / "*.parquet")
    with pytest.raises(UsageError, match="empty"):
        open_source([])


def test_markers_are_skipped_and_all_data_is_read(tmp_path):
    stale = write(tmp_path / "a.parquet", x=[1.0])
    pq.read_metadata(stale).write_metadata_file(tmp_path / "_metadata")
    write(tmp_path / "0-empty.parquet", other=pa.array([], pa.string()))
    write(tmp_path / "no_extension", x=[2.0])
    write(tmp_path / ".ipynb_checkpoints" / "a.parquet", x=[9.0])
    (tmp_path / "_temporary" / "0" / "_temporary").mkdir(parents=True)
    for name in ("_SUCCESS", ".a.parquet.crc", "a.crc", "_started_1", "_committed_1", "Thumbs.db"):
        (tmp_path / name).write_text("marker")
    assert xs(tmp_path) == xs(tmp_path / "*") == [1.0, 2.0]


@pytest.mark.parametrize("damage", [lambda whole: whole[:-20], lambda _: b"notes", lambda _: b""])
def test_a_truncated_or_foreign_file_is_named(tmp_path, damage):
    many_files(tmp_path)
    path = tmp_path / "part-50.parquet"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataError, match=r"part-50\.parquet"):
        xs(tmp_path)


def test_a_page_whose_checksum_fails_is_named(tmp_path):
    options = {"write_page_checksum": True, "compression": "none", "use_dictionary": False}
    path = write(tmp_path / "a.parquet", options, x=[1.5] * 1000)
    content = bytearray(path.read_bytes())
    content[4000] ^= 1
    path.write_bytes(content)
    with pytest.raises(DataError, match=r"a\.parquet.*CRC"):
        xs(path)


def test_hive_keys_are_text_from_below_the_root(tmp_path):
    root = tmp_path / "run=5"
    for number, key in enumerate(["01", "1", "__HIVE_DEFAULT_PARTITION__", "a%2Fb%20%C3%A9"]):
        write(root / "_year=2024" / f"k={key}" / "a.parquet", x=[float(number)])
    source = open_source(root)
    assert source.column_names == ["x", "_year", "k"]
    found = read(source, ["_year"], ["k", "_year"])
    assert found["key:k"] == ["01", "1", None, "a/b é"]
    assert (found["_year"].tolist(), found["key:_year"]) == ([2024] * 4, ["2024"] * 4)
    with pytest.raises(DataError, match="'k' must hold numbers"):
        read(source, ["k"])


def test_a_dataset_keeps_the_spelling_of_keys_and_its_filter(tmp_path):
    for key in ("01", "1", "2"):
        write(tmp_path / f"k={key}" / "a.parquet", x=[1.0, 2.0, 3.0])
    dataset = ds.dataset(tmp_path, partitioning="hive").filter(ds.field("k") < 2)
    found = read(open_source(dataset.filter(ds.field("x") > 1), "x < 3"), keys=["k"])
    assert (found["x"].tolist(), found["key:k"]) == ([2, 2], ["01", "1"])


@pytest.mark.skipif(not hasattr(ds, "FilteredDataset"), reason="needs a newer pyarrow")
def test_a_filtered_dataset_holds_only_committed_files(tmp_path):
    write(tmp_path / "a.parquet", x=[1.0, 2.0, 3.0, 4.0])
    write(tmp_path / "old.parquet", x=[2.5])
    (tmp_path / "_committed_1").write_text('{"added": ["a.parquet"], "removed": ["old.parquet"]}')
    x = ds.field("x")
    dataset = ds.FilteredDataset(ds.dataset(tmp_path).filter(x > 1), x < 4)
    assert (xs(dataset), xs(dataset.filter(x < 3))) == ([2, 3], [2])
    with pytest.raises(DataError, match=r"old\.parquet is part of the Arrow dataset"):
        xs(ds.dataset([dataset, dataset]))


def test_datasets_of_other_shapes(tmp_path):
    path = write(tmp_path / "2024" / "a.parquet", {"row_group_size": 1}, x=[1.0, 2.0, 3.0])
    whole = ds.dataset(path)
    groups = next(whole.get_fragments()).split_by_row_group()[1:]
    assert xs(ds.FileSystemDataset(groups, whole.schema, whole.format, whole.filesystem)) == [2, 3]
    assert xs(ds.dataset(tmp_path, partitioning=["year"]), "year = 2024") == [1, 2, 3]
    subtree = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    assert xs(ds.dataset("2024", filesystem=subtree)) == [1, 2, 3]


def test_a_stored_key_wins_over_the_path(tmp_path):
    write(tmp_path / "k=01" / "a.parquet", x=[1.0], k=[1])
    write(tmp_path / "k=02" / "a.parquet", x=[1.0])
    assert read(open_source(tmp_path), keys=["k"])["key:k"] == [1, "02"]


def test_files_come_in_natural_order_with_their_own_dictionaries(tmp_path):
    write(tmp_path / "part-10.parquet", x=[3.0, 4.0], k=pa.array(["b", "a"]).dictionary_encode())
    write(tmp_path / "part-2.parquet", x=[1.0, 2.0], k=["a", "b"])
    found = read(open_source(tmp_path), keys=["k"])
    assert (found["x"].tolist(), found["key:k"]) == ([1, 2, 3, 4], ["a", "b", "b", "a"])


def _by_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(path, partition_by=["k"])


WRITERS = {
    "pyarrow": lambda table, path: pq.write_to_dataset(table, path, partition_cols=["k"]),
    "pandas": lambda table, path: table.to_pandas().to_parquet(path, partition_cols=["k"]),
    "dask": lambda table, path: dd.from_pandas(table.to_pandas(), 2).to_parquet(
        path, partition_on=["k"], write_metadata_file=True
    ),
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path, partition_by="k"),
    "duckdb": _by_duckdb,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_folders_of_real_writers(tmp_path, writer):
    keys = ["Île de France", "a/b=c", "North", None, "50%", "North"]
    if writer == "dask":  # It does not escape keys, so a slash would start a folder.
        keys[1] = "b=c"
    WRITERS[writer](pa.table({"x": [0.1, 1, 2, 3, 4, 5], "k": keys}), str(tmp_path / "out"))
    found = read(open_source(tmp_path / "out"), keys=["k"])
    assert sorted(zip(found["x"], found["key:k"], strict=True)) == list(
        zip([0.1, 1, 2, 3, 4, 5], keys, strict=True)
    )
    assert xs(tmp_path / "out", "k = Île de France") == [0.1]


def test_awkward_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "prévu [v1]" / "a b.parquet", x=[1.0])
    write(tmp_path / "prévu v" / "a b.parquet", x=[2.0])
    write(tmp_path / "~old" / "a.parquet", x=[3.0])
    for path in ("prévu [v1]", "~/prévu [v1]/", "prévu [v1]/*.parquet", "~old/../prévu [v1]"):
        assert xs(path) == [1.0]
    assert xs("prévu [uv]") == xs(f"file://{tmp_path}/prévu v") == [2.0]
    assert xs((tmp_path / "prévu v").as_uri()) == [2.0]
    relative = open_source("~old")
    monkeypatch.chdir("/")
    assert read(relative)["x"].tolist() == [3.0]


def test_a_file_reached_twice_is_read_once(tmp_path):
    first = write(tmp_path / "v1" / "a.parquet", x=[1.0])
    second = write(tmp_path / "v1" / "b.parquet", x=[2.0])
    (tmp_path / "latest").symlink_to(tmp_path / "v1")
    (tmp_path / "v1" / "loop").symlink_to(tmp_path)
    (tmp_path / "v1" / "c.parquet").symlink_to(first)
    assert xs(tmp_path) == [1, 2]
    assert xs([second, str(second), tmp_path / "v1", tmp_path / "v1/*.parquet"]) == [2, 1]


def test_globs_and_lists_keep_their_keys(tmp_path):
    paths = [write(tmp_path / f"year={year}" / "a.parquet", x=[1.0]) for year in (2023, 2024)]
    for data in (paths, tmp_path / "year=*", tmp_path / "**/*.parquet", tmp_path / "**"):
        assert read(open_source(data), keys=["year"])["key:year"] == ["2023", "2024"]


def test_other_formats_get_advice(tmp_path):
    (tmp_path / "a.xlsx").write_text("a workbook")
    with pytest.raises(DataError, match="read_excel"):
        open_source(tmp_path)
    (tmp_path / "a.xlsx").rename(tmp_path / "a.CSV")
    write(tmp_path / "b.parquet", x=[1.0])
    with pytest.raises(DataError, match=r"a\.CSV looks like a CSV file.*glob"):
        open_source(tmp_path)


def test_files_are_stable_when_the_folder_moves(tmp_path):
    for month in (1, 2, 10):
        write(tmp_path / "here" / f"month={month}" / "a.parquet", x=[float(month)])
    before = open_source(tmp_path / "here").fragments
    shutil.move(tmp_path / "here", tmp_path / "there")
    source = open_source(tmp_path / "there")
    assert set(source.fragments) == set(before)
    last, status = source.fragments[-1], os.stat(tmp_path / "there/month=10/a.parquet")
    assert (last.name, last.keys) == ("month=10/a.parquet", {"month": "10"})
    assert (last.size, last.version) == (status.st_size, str(status.st_mtime_ns))


def test_a_hive_key_alone_can_be_read(tmp_path):
    write(tmp_path / "k=2" / "a.parquet", x=pa.nulls(300_000, pa.int8()))
    assert read(open_source(tmp_path), ["k"], ["k"])["k"].sum() == 600_000


def test_a_stored_column_decides_over_its_key(tmp_path):
    for day in range(1, 21):
        hours = [datetime(2024, 1, day, hour) for hour in (9, 10)]
        stored = {"sold": hours} if day < 20 else {}
        write(tmp_path / f"sold=2024-01-{day:02}" / "a.parquet", x=[day, day + 0.5], **stored)
    assert xs(tmp_path, "sold >= 2024-01-18 09:30") == [18.5, 19, 19.5, 20, 20.5]
    assert xs(tmp_path, "sold = 2024-01-03 10:00") == [3.5]
    assert xs(tmp_path, "sold < 2024-01-01 09:30") == [1]


@pytest.mark.parametrize("key", ["k", "année", "k" * 130])
def test_one_file_among_many_may_store_its_key(tmp_path, key):
    for number in range(40):
        stored = {key: [number, 30]} if number == 2 else {}
        write(tmp_path / f"{key}={number}" / "a.parquet", x=[number, number + 0.5], **stored)
    (tmp_path / f"{key}=3" / "a.parquet").write_bytes(b"cut")
    assert xs(tmp_path, f"{key} = 30") == xs(tmp_path, ds.field(key) == 30) == [2.5, 30, 30.5]
    assert xs(tmp_path, f"{key} = 2") == [2]


def test_a_store_is_sampled_for_each_way_of_naming_files(tmp_path):
    store = fsspec.filesystem("memory")
    for number in range(40):
        write(tmp_path / f"k={number}" / f"part-{number}.parquet", x=[number])
    write(tmp_path / "k=2" / "late.parquet", x=[2.5], k=[30])
    store.put(f"{tmp_path}/", f"/{tmp_path.name}", recursive=True)
    assert xs(f"memory://{tmp_path.name}", "k = 30") == [2.5, 30]
    store.rm(f"/{tmp_path.name}", recursive=True)


def test_one_listing_serves_several_filters(tmp_path):
    for key in (1, 2):
        write(tmp_path / f"k={key}" / "a.parquet", x=[float(key)])
    stream = pa.table({"x": [1.0, 2.0], "k": [1, 2]}).to_reader()
    for data in (tmp_path, stream):
        sources = open_sources(data, ["k = 1", "k = 2", None])
        assert [read(source)["x"].tolist() for source in sources] == [[1], [2], [1, 2]]


def test_fragments_are_listed_unopened_and_read_apart(tmp_path):
    write(tmp_path / "k=1" / "a.parquet", {"row_group_size": 2}, x=[1.0, 2.0, 5.0])
    write(tmp_path / "store" / "figures" / "a.parquet", x=[9.0])
    (tmp_path / "k=2").mkdir()
    (tmp_path / "k=2" / "a.parquet").write_text("half written")
    source = open_fragments(tmp_path, left_out=f"{Folder(tmp_path / 'store', {}).shown}/figures")
    first, _ = source.fragments
    assert read(source.subset([replace(first, keys={"j": "7"})]), ["j"])["j"].tolist() == [7] * 3

    def extremes(source, column):
        groups = source.row_groups(first, column)
        return [group.bounds and group.bounds.extremes.to_pylist() for group in groups]

    assert (extremes(source, "x"), extremes(source, "k")) == ([[1, 2], [5, 5]], [["1", "1"]] * 2)
    assert extremes(open_fragments(tmp_path, "x > 3"), "k") == [None]


def test_footers_give_the_range_of_integer_columns(tmp_path):
    write(tmp_path / "a", {"row_group_size": 1}, x=[1.0, 2.0], i=[3, -2], j=[1, 2], k=[1, 2])
    write(tmp_path / "b", {"write_statistics": ["i", "k"]}, i=[9, None], j=[1, 2], k=[0.5, 1])
    [(name, bounds)] = open_source(tmp_path).value_bounds(["x", "i", "j", "k"]).items()
    assert (name, bounds.extremes.to_pylist(), bounds.nulls) == ("i", [-2, 9], True)
