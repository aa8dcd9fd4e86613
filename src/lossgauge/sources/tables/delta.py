"""List a Delta table's live files, with deltalake."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from lossgauge.arrays import Integers
from lossgauge.errors import DataError, InputNotFoundError, UsageError
from lossgauge.io import s3_options
from lossgauge.io.filesystem import FileSystem
from lossgauge.io.locations import locate
from lossgauge.io.paths import is_url, natural_order
from lossgauge.io.tree import Tree
from lossgauge.io.urls import Secrets
from lossgauge.sources import arrow
from lossgauge.sources.files.table_markers import DELTA, is_table
from lossgauge.sources.formats import Delta, require_library
from lossgauge.sources.parquet.table_files import TableColumn, TableFile
from lossgauge.sources.tables.planning import planning
from lossgauge.sources.tables.source import TableListing, TableSource, file_version, meaning_of

_NEWEST_READER_VERSION = 3
# deltalake lists a table's files whatever its features, so any other could change what they mean.
_READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}


@dataclass(frozen=True)
class _DeletionVector:
    bits: bytes = field(repr=False)
    """One for each deleted row, packed and compressed."""

    def positions(self, filesystem: FileSystem) -> Integers:
        return np.flatnonzero(np.unpackbits(np.frombuffer(zlib.decompress(self.bits), np.uint8)))


def open_delta(given: Any, options: Mapping[str, Any]) -> TableSource:
    """`given` is a `Delta` or a `deltalake.DeltaTable`."""
    if isinstance(given, Delta):
        return _of_table(_load(given, options), str(given.path), options)
    if not hasattr(given, "get_add_actions"):
        raise UsageError(f"Pass a DeltaTable or its path, not a {type(given).__name__}.")
    # deltalake has no public way to get at the options with which a table was opened.
    own = getattr(given, "_storage_options", None) or {}
    url = given.table_uri
    return _of_table(given, unquote(url) if is_url(url) else url, options or own)


def _load(given: Delta, options: Mapping[str, Any]) -> Any:
    place, version = str(given.path), given.version
    if not (isinstance(version, datetime | None) or (type(version) is int and version >= 0)):
        raise UsageError(f"A Delta table's version is a number or a datetime, not {version!r}.")
    filesystem, [root] = locate([place], options)
    shown = filesystem.show(root)
    if not filesystem.stat(root) or not is_table(Tree(filesystem), root, DELTA):
        raise InputNotFoundError(f"There is no Delta table at {shown}: it has no _delta_log.")
    deltalake = require_library("deltalake", "delta", f"the Delta table {shown}")
    url = place if filesystem.remote else root
    theirs = s3_options.for_deltalake(options) if s3_options.is_s3(url) else _as_texts(options)

    def load() -> Any:
        if not isinstance(version, datetime):
            return deltalake.DeltaTable(url, version=version, storage_options=theirs)
        table = deltalake.DeltaTable(url, storage_options=theirs)
        table.load_as_version(_version_at(table, version))
        return table

    at = "" if version is None else f" at version {version}"
    return planning(load, f"the Delta table {shown}{at}", Secrets(place, options))


def _version_at(table: Any, time: datetime) -> int:
    """deltalake goes by the age of the log's files, which a copy resets, and then takes the
    oldest version if none is old enough."""
    milliseconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000
    for commit in table.history():
        committed = commit.get("inCommitTimestamp") or commit.get("timestamp")
        if committed is None:
            raise ValueError(f"version {commit['version']} has no time. Give a version's number.")
        if committed <= milliseconds:
            return int(commit["version"])
    raise ValueError("its log holds no version that is so old.")


def _of_table(table: Any, url: str, options: Mapping[str, Any]) -> TableSource:
    filesystem, [root] = locate([url], options)
    subject = f"the Delta table {filesystem.show(root)}"
    _refuse_unknown_features(table.protocol(), subject)

    def list_files() -> TableListing:
        columns = _columns(table)
        files = sorted(_files(table, root, columns, options), key=lambda f: natural_order(f.name))
        described = {"kind": DELTA, "paths": [filesystem.show(root)], "version": table.version()}
        return TableListing(filesystem, files, described, table.version(), columns)

    return TableSource(planning(list_files, subject, Secrets(url, options)))


def _as_texts(options: Mapping[str, Any]) -> dict[str, str]:
    """On Azure, fsspec and deltalake mostly agree on names. On Google, `token` may be a file."""
    texts = {name: str(value) for name, value in options.items() if isinstance(value, str | bool)}
    if texts.get("token", "").endswith(".json"):
        texts["google_service_account"] = texts.pop("token")
    return texts


def _refuse_unknown_features(protocol: Any, subject: str) -> None:
    unknown = sorted(set(protocol.reader_features or ()) - _READER_FEATURES)
    if protocol.min_reader_version > _NEWEST_READER_VERSION:
        unknown.append(f"reader version {protocol.min_reader_version}")
    if unknown:
        raise DataError(
            f"Cannot read {subject}: it needs {', '.join(unknown)}, which lossgauge does not "
            "know. Read it with Spark, and export it to plain Parquet."
        )


def _columns(table: Any) -> dict[str, TableColumn]:
    """Under column mapping a name says nothing of the files: two may even have been swapped."""
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    types = pa.schema(table.schema().to_arrow())
    columns = {}
    for each in json.loads(table.schema().to_json())["fields"]:
        name, metadata = each["name"], each["metadata"]
        stored = name if mode == "none" else metadata["delta.columnMapping.physicalName"]
        field_id = metadata["delta.columnMapping.id"] if mode == "id" else None
        columns[name] = TableColumn(types.field(name).type, field_id, (stored,))
    return columns


def _files(
    table: Any, root: str, columns: Mapping[str, TableColumn], options: Mapping[str, Any]
) -> Iterator[TableFile]:
    actions = pa.RecordBatchReader.from_stream(table.get_add_actions(flatten=True)).read_all()
    if not actions.num_rows:
        return
    keys = {name: _partition_values(actions, name) for name in table.metadata().partition_columns}
    vectors, meaning = _deletion_vectors(table), meaning_of(columns)
    url = unquote(table.table_uri).rstrip("/")
    listed = zip(actions["path"].to_pylist(), actions["size_bytes"].to_pylist(), strict=True)
    for position, (logged, size) in enumerate(listed):
        name = unquote(logged)  # The log escapes a path once more than the folder does.
        # A shallow clone names the files of another table in full.
        is_foreign = ":/" in logged
        path = _foreign_path(logged, options) if is_foreign else f"{root}/{name}"
        vector = vectors.pop(name if is_foreign else f"{url}/{name}", None)
        version = file_version(meaning, vector.bits if vector else b"")
        values = {key: texts[position] for key, texts in keys.items()}
        yield TableFile(name, size, version, values, path, columns, vector)
    if vectors:
        raise ValueError(f"the deletion vector of {min(vectors)} fits none of its files")


def _foreign_path(logged: str, options: Mapping[str, Any]) -> str:
    return locate([logged if logged.startswith("file:") else unquote(logged)], options)[1][0]


def _partition_values(actions: pa.Table, name: str) -> list[str | None]:
    values: list[str | None] = actions[f"partition.{name}"].cast(pa.string()).to_pylist()
    return values


def _deletion_vectors(table: Any) -> dict[str, _DeletionVector]:
    """By the unescaped URL of their files."""
    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return {}
    vectors = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for url, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            bits = np.packbits(~arrow.to_mask(kept.values))
            vectors[unquote(url)] = _DeletionVector(zlib.compress(bits.tobytes(), 1))
    return vectors
