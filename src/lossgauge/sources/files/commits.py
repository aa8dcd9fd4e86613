"""Only committed files count: ask each log that a writer left beside them."""

import re
from collections.abc import Collection

from lossgauge.errors import DataError
from lossgauge.io.filesystem import FileInfo, for_each
from lossgauge.io.paths import folder_of, name_of, parents
from lossgauge.io.tree import Tree
from lossgauge.sources.files import databricks, manifests, spark_streaming
from lossgauge.sources.files.search import Found
from lossgauge.sources.files.table_markers import refuse_tables

_BEING_COPIED = re.compile(r"\._COPYING_$|\.inprogress(\.[^/]*)?$")


def committed_files(tree: Tree, found: Found) -> list[FileInfo]:
    """The files of `found` that belong to the data. Raises where that cannot be told."""
    direct = {folder_of(info.path) for info in found.files}
    # Writers mark the top of their output, which lies above the root if that is one partition.
    top = found.root
    while "=" in name_of(top):
        top = folder_of(top)
    inside = found.walked | {up for up in _with_parents(direct) if len(up) >= len(top)}
    tree.prefetch(inside)
    above = sorted(enclosing_folders(tree, {*direct, found.root}))
    refuse_tables(tree, above)
    for folder in sorted(inside):
        _refuse_unfinished_write(tree, folder)

    files = found.files
    logs = for_each(tree.filesystem, tree.find, [f"{up}/{spark_streaming.LOG}" for up in above])
    for sink in {tree.resolve(folder_of(log.path)) for log in logs if log}:
        files = spark_streaming.committed(tree, sink, files, found.walked)
    paths = {info.path for info in files}
    paths -= manifests.not_data(tree, inside, paths)
    for folder in sorted(direct):
        paths -= databricks.uncommitted(tree, folder, paths)
    if path := min(filter(_BEING_COPIED.search, paths), default=None):
        raise _unfinished(tree, folder_of(path), name_of(path))
    return [info for info in files if info.path in paths]


def enclosing_folders(tree: Tree, folders: Collection[str]) -> set[str]:
    """These and all above them, by the way that was given and by where its links lead."""
    return _with_parents({*folders, *map(tree.resolve, folders)})


def _with_parents(folders: Collection[str]) -> set[str]:
    return {up for folder in folders for up in parents(f"{folder}/")}


def _refuse_unfinished_write(tree: Tree, folder: str) -> None:
    children = tree.visible_children(folder)
    if "_temporary" in children and any(
        info.size for info in tree.files_below(f"{folder}/_temporary")
    ):
        raise _unfinished(tree, folder, "_temporary")
    if marker := databricks.unfinished_write(children):
        raise _unfinished(tree, folder, marker)


def _unfinished(tree: Tree, folder: str, name: str) -> DataError:
    return DataError(
        f"{tree.show(folder)} holds an unfinished write ({name}), so rows may be missing. "
        "Wait for the job that writes it, or run that job again."
    )
