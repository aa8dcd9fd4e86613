"""List an Iceberg table's live files, with pyiceberg."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyiceberg import types
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.expressions.visitors import bind
from pyiceberg.io.pyarrow import expression_to_pyarrow, schema_to_pyarrow
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.transforms import IdentityTransform

from lossgauge.errors import InputNotFoundError, UsageError
from lossgauge.io.filesystem import FileSystem
from lossgauge.io.local import LocalFileSystem
from lossgauge.io.locations import locate
from lossgauge.io.paths import is_url, natural_order
from lossgauge.io.urls import Secrets, without_credentials
from lossgauge.sources.files.table_markers import ICEBERG
from lossgauge.sources.formats import Iceberg
from lossgauge.sources.parquet.table_files import TableColumn, TableFile
from lossgauge.sources.tables.iceberg_deletes import PositionDeletes
from lossgauge.sources.tables.iceberg_io import CatalogFileSystem, OptionsFileIO, place_of
from lossgauge.sources.tables.planning import planning
from lossgauge.sources.tables.source import TableListing, TableSource, file_version, meaning_of

# Partition values of other types have no text that Arrow reads back, so the stored ones are used.
_KEY_TYPES = (
    types.BooleanType,
    types.IntegerType,
    types.LongType,
    types.StringType,
    types.DateType,
    types.TimestampType,
    types.TimestamptzType,
    types.FloatType,
    types.DoubleType,
    types.DecimalType,
)


def open_iceberg(given: Any, options: Mapping[str, Any]) -> TableSource:
    """`given` is an `Iceberg`, or a pyiceberg table or scan."""
    if isinstance(given, Iceberg):
        return _of_name(given, options)
    if hasattr(given, "metadata_location"):
        scan, location = given.scan(), given.metadata_location
    elif hasattr(given, "snapshot") and given.limit is None:
        scan, location = given, given.table_metadata.location
    else:
        raise UsageError("Pass a pyiceberg table, or a scan of one snapshot without a limit.")
    return _of_scan(scan, options, {"paths": [without_credentials(place_of(location))]})


def _of_name(given: Iceberg, options: Mapping[str, Any]) -> TableSource:
    name = str(given.table)
    if given.catalog is None:
        filesystem, [path] = locate([name], options)
        if not filesystem.stat(path):
            raise InputNotFoundError(f"There is no metadata file {filesystem.show(path)}.")
        name = name if filesystem.remote else path

    def load() -> Any:
        if given.catalog is not None:
            from pyiceberg.catalog import load_catalog

            return load_catalog(given.catalog, **options).load_table(name)
        file_io = OptionsFileIO(options)
        metadata = FromInputFile.table_metadata(file_io.new_input(name))
        return StaticTable(("static", "table"), metadata, name, file_io, NoopCatalog("static"))

    shown = without_credentials(name)
    table = planning(load, f"the Iceberg table {shown}", Secrets(name, options))
    described = {"paths": [shown]} | ({"catalog": given.catalog} if given.catalog else {})
    return _of_scan(table.scan(snapshot_id=given.version), options, described)


def _of_scan(scan: Any, options: Mapping[str, Any], described: dict[str, Any]) -> TableSource:
    subject = f"the Iceberg table {described['paths'][0]}"
    secrets = Secrets("", {**options, **scan.io.properties})
    return planning(lambda: _plan(scan, options, described), subject, secrets)


def _plan(scan: Any, options: Mapping[str, Any], described: dict[str, Any]) -> TableSource:
    metadata, schema = scan.table_metadata, scan.update(selected_fields=("*",)).projection()
    columns = _columns(schema, metadata.name_mapping())
    tasks = list(scan.plan_files())
    filesystem, path_of = _filesystem(scan.io, tasks, options)
    meaning, specs, root = meaning_of(columns), metadata.specs(), metadata.location.rstrip("/")

    def file_of(task: FileScanTask) -> TableFile:
        _refuse_other_formats(task)
        location = task.file.file_path
        deleted = sorted((each.file_path, each.file_format) for each in task.delete_files)
        deletes = PositionDeletes(
            location,
            [path_of(path) for path, kind in deleted if kind == FileFormat.PARQUET],
            [path_of(path) for path, kind in deleted if kind == FileFormat.PUFFIN],
        )
        return TableFile(
            without_credentials(location.removeprefix(f"{root}/")),
            task.file.file_size_in_bytes,
            file_version(meaning, " ".join(path for path, _ in deleted).encode()),
            _partition_values(task, specs[task.file.spec_id], schema),
            path_of(location),
            columns,
            deletes if deleted else None,
        )

    files = sorted(map(file_of, tasks), key=lambda file: natural_order(file.name))
    version = snapshot.snapshot_id if (snapshot := scan.snapshot()) else None
    about = {"kind": ICEBERG, **described, "version": version}
    unselected = frozenset(columns) - {each.name for each in scan.projection().fields}
    listing = TableListing(filesystem, files, about, version, columns, unselected)
    return TableSource(listing).filtered(_row_filter(scan, schema))


def _row_filter(scan: Any, schema: Schema) -> Any:
    """Planning only rules out files. Their rows must still be filtered."""
    if scan.row_filter == AlwaysTrue():
        return None
    return expression_to_pyarrow(bind(schema, scan.row_filter, scan.case_sensitive), schema)


def _columns(schema: Schema, name_mapping: Any) -> dict[str, TableColumn]:
    """Columns match by field id. A name mapping is for files that were written without any."""
    names = {each.field_id: tuple(each.names) for each in name_mapping or ()}
    arrow_schema = schema_to_pyarrow(schema, include_field_ids=False)
    return {
        each.name: TableColumn(
            arrow_schema.field(each.name).type,
            each.field_id,
            names.get(each.field_id, ()),
            _text(each.field_type, each.initial_default),
        )
        for each in schema.fields
    }


def _filesystem(
    file_io: Any, tasks: Sequence[FileScanTask], options: Mapping[str, Any]
) -> tuple[FileSystem, Callable[[str], str]]:
    """Also the function from a file's location to its path there."""
    url = next((task.file.file_path for task in tasks if is_url(task.file.file_path)), None)
    if url is None:
        return LocalFileSystem(), place_of
    if not isinstance(file_io, OptionsFileIO):
        return CatalogFileSystem(file_io), str
    return locate([url], options)[0], lambda location: locate([location], options)[1][0]


def _partition_values(task: FileScanTask, spec: Any, schema: Schema) -> dict[str, str | None]:
    fields = {each.field_id: each for each in schema.fields}
    return {
        field.name: _text(field.field_type, task.file.partition[position])
        for position, each in enumerate(spec.fields)
        if isinstance(each.transform, IdentityTransform)
        and (field := fields.get(each.source_id))
        and isinstance(field.field_type, _KEY_TYPES)
    }


def _text(kind: types.IcebergType, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return IdentityTransform().to_human_string(kind, value)


def _refuse_other_formats(task: FileScanTask) -> None:
    if task.file.file_format != FileFormat.PARQUET:
        raise ValueError(f"{task.file.file_path} is not Parquet. Rewrite the table's files.")
    for each in task.delete_files:
        if each.content != DataFileContent.POSITION_DELETES:
            raise ValueError("it has equality deletes. Rewrite the table's files.")
        if each.file_format not in (FileFormat.PARQUET, FileFormat.PUFFIN):
            raise ValueError(f"{each.file_path} is not Parquet. Rewrite the table's files.")
