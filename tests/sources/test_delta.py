import shutil
import sys
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake

from lossgauge.errors import DataError, InputNotFoundError, LossgaugeError, UsageError
from lossgauge.sources import open_fragments, open_source
from lossgauge.sources.formats import Delta
from s3_server import SECRET, bucket, s3_server  # noqa: F401
from sources import table_edits as edits
from sources.rows import read, xs

pytestmark = pytest.mark.slow

VECTORS = {"delta.enableDeletionVectors": "true"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book 100%"


def append(path, options=None, **columns):
    write_deltalake(path, pa.table(columns), mode="append", **(options or {}))


def test_every_version_has_the_rows_that_deltalake_reads(path):
    by_key = {"partition_by": ["k"]}
    append(path, by_key, x=[1.0, 2.0, 3.0, 4.0], k=["a b/%", "01", None, "01"])
    append(path, by_key, x=[5.0, 6.0], k=["NULL", "01"])
    DeltaTable(path).delete("x = 2")
    DeltaTable(path).update({"x": "x + 10"}, predicate="x >= 4")
    DeltaTable(path).create_checkpoint()
    append(path, by_key, x=[7.0], k=["01"])
    DeltaTable(path).optimize.compact()
    for version in range(6):
        source = open_source(Delta(path, version=version))
        found, theirs = read(source, keys=["k"]), DeltaTable(path, version).to_pyarrow_dataset()
        assert dict(zip(found["x"], found["key:k"], strict=True)) == {
            row["x"]: row["k"] for row in theirs.to_table().to_pylist()
        }
        assert source.describe()["version"] == version
    newest = [path, path.as_uri(), DeltaTable(path), Delta(path, datetime(2999, 1, 1, tzinfo=UTC))]
    for data in [*newest, DeltaTable(path).to_pyarrow_dataset()]:
        assert sorted(xs(data)) == [1, 3, 7, 14, 15, 16]


@pytest.mark.parametrize(
    ("values", "where"),
    [
        ([9, 10], "k > 9"),
        ([0.5, 1.0], "k = 1"),
        ([False, True], "k = true"),
        ([Decimal("1.50"), Decimal("10.25")], "k > 2"),
        ([date(2024, 1, 31), date(2024, 2, 1)], "k >= 2024-02"),
        ([datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (9, 10)], "k > 2024-01-01 09:30"),
        (["1", "01"], pc.field("k") == "01"),
    ],
)
def test_partition_values_keep_their_type_and_rule_out_files(path, values, where):
    append(path, {"partition_by": ["k"]}, x=[1.0, 2.0, 3.0], k=[*values, None])
    found = read(open_source(path), keys=["k"])
    assert dict(zip(found["x"], found["key:k"], strict=True)) == {
        1: values[0],
        2: values[1],
        3: None,
    }
    assert (xs(path, where), xs(path, "k is null")) == ([2], [3])
    assert len(open_source(path, where).fragments) == 1


def test_a_column_that_was_added_is_missing_from_older_rows(path):
    append(path, x=[1.0])
    append(path, {"schema_mode": "merge"}, x=[2.0], y=[5], k=["a"])
    assert (xs(path, "y is null"), xs(path, "y > 0"), xs(path, "k != b")) == ([1], [2], [2])
    assert np.isnan(read(open_source(path, "x = 1"), ["y"])["y"]).all()
    with pytest.raises(InputNotFoundError, match="no column 'y'"):
        read(open_source(Delta(path, version=0)), ["y"])


@pytest.mark.parametrize("mode", ["name", "id"])
def test_columns_that_swapped_names_are_followed(path, mode):
    mapped = {"configuration": {"delta.columnMapping.mode": mode}, "partition_by": ["k"]}
    append(path, mapped, x=[1.0, 2.0], y=[30.0, 40.0], k=["a", "b"])
    before = open_fragments(path).fragments

    def rename(fields):
        fields["x"]["name"], fields["y"]["name"] = "y", "x"

    edits.change_delta_fields(path, rename)
    assert (xs(path, "y > 1"), xs(path, "k = a"), xs(Delta(path, 0), "y > 30")) == ([40], [30], [2])
    assert set(before).isdisjoint(open_fragments(path).fragments)


def test_a_widened_column_is_compared_in_its_new_type(path):
    append(path, x=pa.array([0.7], pa.float32()))
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    protocol = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features}
    edits.change_delta_fields(path, lambda fields: fields["x"].update(type="double"), protocol)
    assert xs(path, "x < 0.7") == [float(np.float32(0.7))]


@pytest.mark.parametrize("part_rows", [1 << 20, 70])
def test_deletion_vectors_are_applied(path, part_rows):
    x = np.arange(1000.0)
    options = {"configuration": VECTORS, "partition_by": ["k"]}
    options["writer_properties"] = WriterProperties(max_row_group_size=200)
    append(path, options, x=x, k=["a b%"] * 1000)
    states = {*open_fragments(path).fragments}
    for deleted in ([3], [0, 3, 199, *range(400, 600), 601, 850]):
        edits.add_deletion_vector(path, deleted)
        states.update(open_fragments(path).fragments)
    live = np.delete(x, deleted)
    assert xs(path, part_rows=part_rows) == live.tolist()
    skipping = "x < 100 or x > 599"
    assert xs(path, skipping, part_rows=part_rows) == live[(live < 100) | (live > 599)].tolist()
    assert len(read(open_source(path), [], ["k"], part_rows=part_rows)["key:k"]) == len(live)
    assert len(states) == 3
    source = open_fragments(path)
    assert {group.bounds for group in source.row_groups(source.fragments[0], "k")} == {None}


def test_a_shallow_clone_reads_the_files_of_its_origin(tmp_path, path):
    append(path, x=[1.0])
    append(tmp_path / "clone", x=[2.0])
    [add] = edits.delta_actions(path, "add")
    edits.commit_to_delta(
        tmp_path / "clone", {"add": add | {"path": (path / add["path"]).as_uri()}}
    )
    assert sorted(xs(tmp_path / "clone")) == [1, 2]


@pytest.mark.parametrize("feature", ["catalogManaged", "rowsAreHidden"])
def test_an_unknown_reader_feature_is_refused(path, feature):
    append(path, x=[1.0])
    features = {"readerFeatures": [feature], "writerFeatures": [feature, "inCommitTimestamp"]}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7} | features
    edits.commit_to_delta(path, {"protocol": protocol})
    with pytest.raises(DataError, match=r"(?i)rowsAreHidden|catalog.?Managed"):
        open_source(path)


def test_faults_are_named(path, monkeypatch):
    with pytest.raises(InputNotFoundError, match="no Delta table"):
        open_source(Delta(path))
    assert not path.exists()
    append(path, x=[1.0])
    DeltaTable(path).delete()
    assert xs(path, "x > 0") == []
    with pytest.raises(DataError, match="at version 7"):
        open_source(Delta(path, version=7))
    with pytest.raises(UsageError, match="not -1"):
        open_source(Delta(path, version=-1))
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(DataError, match="VACUUM"):
        xs(Delta(path, version=0))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(UsageError, match=r"pip install 'lossgauge\[delta\]'"):
        open_source(path)


def test_a_table_on_s3(path, bucket):  # noqa: F811
    options = {"configuration": VECTORS, "partition_by": ["k"]}
    append(path, options, x=[1.0, 2.0, 3.0], k=["a b%"] * 3)
    edits.add_deletion_vector(path, [1])
    bucket.upload(path, "lake/t 1")
    url = f"{bucket.url}/lake/t 1"
    for spelling in (bucket.storage_options, bucket.deltalake_options):
        assert xs(url, storage_options=spelling) == [1, 3]
    assert xs(DeltaTable(url, 0, bucket.deltalake_options)) == [1, 2, 3]
    with pytest.raises(LossgaugeError) as caught:
        open_source(Delta(url, version=9), None, bucket.storage_options)
    source = open_source(url, None, bucket.storage_options)
    assert SECRET not in repr([caught.value, source.describe(), source.fragments])


def test_a_time_is_that_of_the_commits_even_in_a_copy(tmp_path):
    times = []
    for x in (1.0, 2.0, 3.0):
        append(tmp_path / "table", x=[x])
        times.append(datetime.now(UTC))
        time.sleep(0.01)
    copy = shutil.copytree(tmp_path / "table", tmp_path / "copy", copy_function=shutil.copy)
    assert [sorted(xs(Delta(copy, each))) for each in times] == [[1], [1, 2], [1, 2, 3]]
    assert sorted(xs(Delta(copy, times[1].replace(tzinfo=None)))) == [1, 2]
    with pytest.raises(DataError, match="no version that is so old"):
        xs(Delta(copy, datetime(2001, 1, 1)))
