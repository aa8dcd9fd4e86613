import io
import logging
import threading
import traceback
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lossgauge.errors import DataError, InputNotFoundError, LossgaugeError, UsageError
from lossgauge.sources import open_source
from lossgauge.sources.base import BATCH_ROWS, Columns
from s3_server import KEY, SECRET, bucket, s3_server  # noqa: F401
from sources.rows import parts_of, read, write, xs

X = Columns(("x",))


@pytest.fixture
def s3(request):
    return request.getfixturevalue("bucket")


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, row_group_size=BATCH_ROWS)
    return buffer.getvalue()


def everything_shown(error):
    """The message with every error behind it, even those that a traceback leaves out."""
    behind = error.__cause__ or error.__context__
    own = "".join(traceback.format_exception_only(error))
    return own + (everything_shown(behind) if behind else "")


def test_a_listing_of_over_a_thousand_objects(s3):
    content = parquet(x=[1.0])
    s3.put_many({f"book/n={number}/a.parquet": content for number in range(1050)})
    s3.put_many({"book/": b"", "book/n=3": b"", "book/_SUCCESS": b"", "book2/a.parquet": content})
    source = open_source(f"{s3.url}/book/", storage_options=s3.storage_options)
    assert [file.keys["n"] for file in source.files] == [str(number) for number in range(1050)]
    assert source.describe()["paths"] == [f"{s3.url}/book"]
    last = open_source(f"{s3.url}/book/", "n >= 1048", s3.storage_options)
    assert read(last, ["n"])["n"].tolist() == [1048, 1049]


def test_files_globs_and_lists_are_listed_afresh(s3):
    values = partial(xs, storage_options=s3.storage_options)
    s3.put("b [1]/é 1.parquet", parquet(x=[1.0]))
    assert values(s3.url) == values(f"{s3.url}/b [1]/é 1.parquet") == [1]
    s3.put("b [1]/é 2.parquet", parquet(x=[2.0]))
    assert values(s3.url) == values(f"{s3.url}/b [1]/*.parquet") == [1, 2]
    assert values([f"{s3.url}/b [1]/é 2.parquet", s3.url]) == [2, 1]
    with pytest.raises(InputNotFoundError, match=f"{s3.url}/absent"):
        values(f"{s3.url}/absent")
    with pytest.raises(UsageError, match="same store"):
        values([s3.url, "local.parquet"])


@pytest.mark.parametrize(
    ("marker", "message"),
    [("_delta_log/0.json", "Delta"), ("data/_temporary/0/a.parquet", "unfinished")],
)
def test_folders_that_are_not_the_table_are_refused(s3, marker, message):
    s3.put_many({"t/data/a.parquet": parquet(x=[1.0]), f"t/{marker}": b"{}"})
    for path in ("t", "t/data", "t/data/*.parquet"):
        with pytest.raises(DataError, match=message):
            open_source(f"{s3.url}/{path}", storage_options=s3.storage_options)


def test_only_the_needed_columns_are_fetched(s3):
    random = np.random.default_rng(0)
    content = parquet(**{name: random.random(100_000) for name in "abcxdefg"})
    s3.put("a.parquet", content)
    s3.server.served.clear()
    assert len(xs(s3.url, storage_options=s3.storage_options)) == 100_000
    fetched = sum(size for method, _, size in s3.server.served if method == "GET")
    assert len(content) / 9 < fetched < len(content) / 6


@pytest.mark.parametrize("batches_before", [0, 1])
@pytest.mark.parametrize("word", ["changed", "vanished"])
def test_an_object_that_changes_is_named(s3, batches_before, word):
    s3.put("a.parquet", parquet(x=np.full(3 * BATCH_ROWS, 1.5)))
    [part] = parts_of(open_source(s3.url, storage_options=s3.storage_options), X)
    batches = part.batches(X)
    for _ in range(batches_before):
        next(batches)
    s3.put("a.parquet", parquet(x=np.full(3 * BATCH_ROWS, 2.5)))
    if word == "vanished":
        s3.delete("a.parquet")
    with pytest.raises(DataError, match=f"{s3.url}/a.parquet {word}"):
        list(batches)


def test_storage_options_are_never_shown(s3, caplog):
    caplog.set_level(logging.INFO)
    s3.put("a.parquet", parquet(x=[1.0]))
    source = open_source(s3.url, storage_options=s3.storage_options)
    shown = [source, source.describe(), source.files, source.partition(X, 9, 1)]
    for url, options in (
        (f"s3://{KEY}:{SECRET}@{s3.name}/a.parquet", {}),
        (f"s3://{KEY}:a/{SECRET}@{s3.name}/a.parquet", {}),
        (f"{s3.url}/absent?token={SECRET}", {}),
        (f"{s3.url}/absent", {}),
        (s3.url, {"client_kwargs": {"region_name": "us-east-1", "aws_session_token": [SECRET]}}),
        (f"unknown://{KEY}:{SECRET}@127.0.0.1/a", {}),
    ):
        with pytest.raises(LossgaugeError) as caught:
            open_source(url, storage_options=s3.storage_options | options)
        shown.append(everything_shown(caught.value))
    text = repr(shown) + caplog.text
    assert KEY not in text
    assert SECRET not in text


class _RangeHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if "Range" not in self.headers:
            return super().do_GET()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with open(self.translate_path(self.path), "rb") as file:
            content = file.read()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content)

    def log_message(self, *_):
        pass


def test_credentials_in_a_url_are_never_shown(tmp_path):
    path = write(tmp_path / "a.parquet", x=[1.0])
    with HTTPServer(("127.0.0.1", 0), partial(_RangeHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        plain = f"127.0.0.1:{server.server_port}/a.parquet"
        url = f"http://{KEY}:{SECRET}@{plain}?signature=a/b={SECRET}"
        source = open_source(url)
        [part] = parts_of(source, X)
        [batch] = part.batches(X)
        assert (batch.numbers["x"].tolist(), batch.origins) == ([1], [(0, f"http://{plain}")])
        assert (source.files[0].name, source.column_names) == ("a.parquet", ["x"])
        path.unlink()
        with pytest.raises(DataError, match="vanished") as vanished:
            list(part.batches(X))
        with pytest.raises(InputNotFoundError) as absent:
            open_source(url)
        server.shutdown()
    errors = everything_shown(vanished.value) + everything_shown(absent.value)
    text = repr([source.describe(), source.files, part]) + errors
    assert KEY not in text
    assert SECRET not in text


def test_another_kind_of_store(tmp_path):
    url = f"memory://{tmp_path.name}"
    with fsspec.open(f"{url}/k=1/a.parquet", "wb") as file:
        file.write(parquet(x=[1.0]))
    assert xs(url, "k = 1") == xs(f"{url}/*/*.parquet") == xs(f"{url}/k=1/a.parquet") == [1]
