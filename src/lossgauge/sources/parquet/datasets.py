"""An Arrow dataset over Parquet files, read file by file rather than through its one schema."""

from collections.abc import Sequence
from typing import Any

import pyarrow.dataset as ds

from lossgauge.errors import DataError
from lossgauge.io.arrow import of_arrow
from lossgauge.io.filesystem import FileInfo, ListableFileSystem, for_each
from lossgauge.io.paths import common_folder, folder_of, local_path
from lossgauge.io.tree import Tree
from lossgauge.sources.files.commits import committed_files
from lossgauge.sources.files.listing import Listing
from lossgauge.sources.files.search import Found
from lossgauge.sources.fragments import Fragment
from lossgauge.sources.values.hive import hive_keys, key_value


def list_dataset(dataset: ds.Dataset) -> tuple[Listing, Any] | None:
    """Its committed files and its own filter; None if it is anything but whole Parquet files."""
    if hasattr(dataset, "filter_expression"):  # a FilteredDataset
        found = list_dataset(dataset.child)
        return found and (found[0], [found[1], dataset.filter_expression, _filter_of(dataset)])
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        if _was_discovered(dataset) or hasattr(dataset, "children"):
            _refuse_uncommitted(dataset)
        return None
    own_filter = _filter_of(dataset)
    pieces = list(dataset.get_fragments() if own_filter is None else dataset._get_fragments(None))
    if not pieces or dataset.filesystem is None:
        return None
    if not _was_discovered(dataset) and not all(map(_is_whole, pieces)):
        return None
    filesystem, paths = _located(dataset, [piece.path for piece in pieces])
    keys = dict(zip(paths, map(_keys, pieces), strict=True))
    files = _inspected(filesystem, list(keys))
    if _was_discovered(dataset):
        files = _committed(filesystem, files, key_levels=max(map(len, keys.values())))
    root = common_folder(map(folder_of, paths))
    if not files:
        raise DataError(f"No file of the Arrow dataset at {root} was committed by its writer.")
    fragments = [
        Fragment(path[len(root) :].lstrip("/"), size, version, keys[path], path)
        for path, size, version, *_ in files
    ]
    return Listing(filesystem, fragments, {"kind": "Parquet", "paths": [root]}), own_filter


def _filter_of(dataset: ds.Dataset) -> ds.Expression | None:
    """After `Dataset.filter`, only private names lead to the filter and to the files."""
    try:
        dataset.get_fragments()
    except ValueError:
        return dataset._scan_options["filter"]
    return None


def _was_discovered(dataset: ds.Dataset) -> bool:
    """Whether Arrow found its files, rather than a table's own reader choosing them."""
    return getattr(dataset, "partitioning", None) is not None


def _refuse_uncommitted(dataset: ds.Dataset) -> None:
    """For a dataset that Arrow will scan itself, so that no file can be left out."""
    for child in [dataset.child] if hasattr(dataset, "child") else getattr(dataset, "children", ()):
        _refuse_uncommitted(child)
    # A member of a union forgets whether it was discovered, so only deltalake's are taken on trust.
    handler = getattr(getattr(dataset, "filesystem", None), "handler", None)
    if not getattr(dataset, "files", None) or type(handler).__module__.startswith("deltalake"):
        return
    filesystem, paths = _located(dataset, dataset.files)
    files = _inspected(filesystem, paths)
    if dead := set(files).difference(_committed(filesystem, files, key_levels=0)):
        raise DataError(
            f"{min(dead).path} is part of the Arrow dataset, but no data that its writer "
            "committed. Pass the folder's path instead."
        )


def _located(dataset: ds.Dataset, paths: Sequence[str]) -> tuple[ListableFileSystem, list[str]]:
    filesystem, prefix = of_arrow(dataset.filesystem)
    whole = [prefix + path for path in paths]
    return filesystem, whole if filesystem.remote else list(map(local_path, whole))


def _inspected(filesystem: ListableFileSystem, paths: Sequence[str]) -> list[FileInfo]:
    files = []
    for path, info in zip(paths, for_each(filesystem, filesystem.stat, paths), strict=True):
        if info is None:
            raise DataError(f"{path} is part of the Arrow dataset, but has vanished.")
        files.append(info)
    return files


def _committed(
    filesystem: ListableFileSystem, files: list[FileInfo], key_levels: int
) -> list[FileInfo]:
    root = common_folder(info.path.rsplit("/", key_levels + 1)[0] for info in files)
    return committed_files(Tree(filesystem), Found(root, files))


def _is_whole(piece: ds.ParquetFileFragment) -> bool:
    return bool(piece.num_row_groups == piece.metadata.num_row_groups)


def _keys(piece: ds.ParquetFileFragment) -> dict[str, str | None]:
    """The dataset's keys, spelled as in the path: Arrow reads both `01` and `1` as 1."""
    spelled = hive_keys(folder_of(piece.path))
    return {
        name: None if value is None else spelled.get(name, key_value(str(value)))
        for name, value in ds.get_partition_keys(piece.partition_expression).items()
    }
