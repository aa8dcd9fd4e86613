"""A CSV file as DuckDB can read it with no extension: local, unpacked and in UTF-8."""

import codecs
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from glob import has_magic
from itertools import islice
from pathlib import Path

import pyarrow as pa

from lossgauge.errors import DataError
from lossgauge.io.filesystem import FileSystem
from lossgauge.io.scratch import scratch_folder
from lossgauge.sources.csv.faults import wrong_encoding
from lossgauge.sources.fragments import Fragment

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_HEAD_CHARACTERS = 1 << 16
_BUFFER = 1 << 22
_LARGE = 1 << 24


def compression_of(name: str) -> str | None:
    return _COMPRESSIONS.get(Path(name).suffix.lower())


def read_head(filesystem: FileSystem, path: str, encoding: str) -> tuple[str, bool]:
    """The first lines, and whether they are all."""
    with _decoded(filesystem, path, encoding, 2 * _HEAD_CHARACTERS) as text:
        head = "".join(map(_tidy, text.readlines(_HEAD_CHARACTERS)))
        if "\0" in head[:2] or head.count("\0") > len(head) / 4:  # as in UTF-16
            raise wrong_encoding(filesystem.show(path), encoding)
        return head, not text.read(1)


def first_lines(filesystem: FileSystem, path: str, encoding: str, count: int) -> str:
    """`count` lines, not counting blank ones."""
    with _decoded(filesystem, path, encoding, io.DEFAULT_BUFFER_SIZE) as text:
        return "".join(islice(filter(str.strip, text), count))


@contextmanager
def staged_text(text: str) -> Iterator[str]:
    with _scratch_file() as copy:
        copy.write_text(text, "utf-8", newline="")
        yield str(copy)


@contextmanager
def staged(filesystem: FileSystem, fragment: Fragment, encoding: str) -> Iterator[str]:
    """The path of a private copy, or of the file itself if that will do and a copy is dear."""
    path = fragment.path
    is_plain = codecs.lookup(encoding).name == "utf-8" and not compression_of(path)
    # DuckDB takes every path for a glob.
    if is_plain and fragment.size > _LARGE and not filesystem.remote and not has_magic(path):
        yield path
        return
    with _scratch_file() as copy:
        with (
            _decoded(filesystem, path, encoding, _BUFFER) as text,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            target.writelines(map(_tidy, text))
        yield str(copy)


def _tidy(line: str) -> str:
    """DuckDB passes over an empty line, but not one of spaces."""
    return "\n" if line.isspace() else line


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lossgauge-csv-", dir=scratch_folder()) as folder:
        yield Path(folder, "text.csv")


@contextmanager
def _decoded(
    filesystem: FileSystem, path: str, encoding: str, buffer: int
) -> Iterator[io.TextIOWrapper]:
    shown = filesystem.show(path)
    try:
        with filesystem.open(path) as file:
            stream = pa.input_stream(file, compression_of(shown), buffer_size=buffer)
            yield io.TextIOWrapper(stream, encoding)  # Every line then ends alike.
    except UnicodeError:
        raise wrong_encoding(shown, encoding) from None
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {shown}: {error}") from None
