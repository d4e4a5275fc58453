"""An Iceberg table, through `pyiceberg`."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.snapshots import Operation, ancestors_of
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import DateType, StringType, TimestampType, TimestamptzType

from sparse_index import _stores
from sparse_index._tables.table import EPOCH, DataFile, Table, UnreadableError

MICROS_PER_DAY = 86_400_000_000
VERSION = re.compile(r"/metadata/v?(\d+)[^/]*\.metadata\.json$")


class Iceberg(Table):
    def __init__(self, path: str) -> None:
        self._table = StaticTable.from_metadata(_current_version(path))
        self.schema = self._table.schema().as_arrow()

    def snapshot(self) -> tuple[str, str, int | None]:
        metadata = self._table.metadata
        return str(metadata.table_uuid), metadata.location, metadata.current_snapshot_id

    def files_at(self, snapshot: int) -> list[DataFile]:
        # The manifests list the newest files first.
        tasks = reversed(list(self._table.scan(snapshot_id=snapshot).plan_files()))
        return [
            DataFile(
                task.file.file_path,
                task.file.record_count,
                frozenset(it.file_path for it in task.delete_files),
                partial(self._greatest, task),
                partial(self._read, task),
            )
            for task in tasks
        ]

    def history_after(self, snapshot: int | None) -> Mapping[int, bool]:
        later: list[tuple[int, bool]] = []
        for it in ancestors_of(self._table.current_snapshot(), self._table.metadata):
            if it.snapshot_id == snapshot:
                return dict(reversed(later))
            later.append(
                (it.snapshot_id, bool(it.summary and it.summary.operation == Operation.REPLACE))
            )
        raise UnreadableError(f"its snapshot {snapshot} has expired, or was rolled back")

    def _read(self, task: FileScanTask, columns: list[str]) -> Iterator[Any]:
        schema = self._table.schema().select(*columns)
        scan = ArrowScan(self._table.metadata, self._table.io, schema, AlwaysTrue())
        return (pa.Table.from_batches([batch]) for batch in scan.to_record_batches([task]))

    def _greatest(self, task: FileScanTask, column: str) -> object:
        field = self._table.schema().find_field(column)
        kind, spec = field.field_type, self._table.specs()[task.file.spec_id]
        for at, partition in enumerate(spec.fields):
            is_its_own = (
                partition.source_id == field.field_id and partition.transform == IdentityTransform()
            )
            if is_its_own and isinstance(kind, StringType):
                return task.file.partition[at]
        bound = (task.file.upper_bounds or {}).get(field.field_id)
        if bound is None or not isinstance(kind, DateType | TimestampType | TimestamptzType):
            return None
        days = int(from_bytes(kind, bound)) // (1 if isinstance(kind, DateType) else MICROS_PER_DAY)
        return date.fromordinal(min(max(EPOCH + days, 1), date.max.toordinal()))


def _current_version(path: str) -> str:
    """Only a catalog knows for sure. Without one it is the highest, if no other has that number."""
    if path.endswith(".metadata.json"):
        return path
    folder = f"{path.rstrip('/')}/metadata/"
    is_local = "://" not in path
    names = (
        map(str, Path(folder).absolute().iterdir())
        if is_local
        else (it[0] for it in _stores.listing(folder))
    )
    versions = sorted((int(found[1]), name) for name in names if (found := VERSION.search(name)))
    newest = [name for number, name in versions if number == versions[-1][0]]
    if len(newest) != 1:
        raise UnreadableError(
            "its folder does not show which version is current; give the file that its catalog "
            "names as `metadata_location`"
        )
    return newest[0]
