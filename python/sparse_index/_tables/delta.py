"""A Delta table, through `deltalake`."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable

from sparse_index._frames import Frame
from sparse_index._tables.table import EPOCH, DataFile, Table, UnreadableError

# Only the library's own engine reads these, and it cannot be told which files to read.
FOR_THE_ENGINE = {"columnMapping", "deletionVectors"}


class Delta(Table):
    def __init__(self, path: str) -> None:
        self._path = path.rstrip("/")
        self._table = DeltaTable(path)
        self.schema = pa.schema(self._table.schema().to_arrow())
        self._features = FOR_THE_ENGINE.intersection(self._table.protocol().reader_features or [])
        if self._table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
            self._features.add("columnMapping")

    def snapshot(self) -> tuple[str, str, int | None]:
        return str(self._table.metadata().id), self._table.table_uri, self._table.version()

    def files_at(self, snapshot: int) -> list[DataFile]:
        is_current = snapshot == self._table.version()
        table = self._table if is_current else DeltaTable(self._path, version=snapshot)
        fragments = {}
        if not self._features:
            fragments = {
                it.path: it for it in table.to_pyarrow_dataset(schema=self.schema).get_fragments()
            }

        def read(path: str, columns: list[str]) -> list[Any]:
            scanner = fragments[path].scanner(schema=self.schema, columns=columns)
            return [scanner.to_reader()]

        added = pa.table(table.get_add_actions(flatten=True)).to_pylist()
        return [
            DataFile(
                f"{self._path}/{unquote(add['path'])}",
                add.get("num_records") or 0,
                None,
                partial(_greatest, add),
                partial(read, unquote(add["path"])),
            )
            for add in sorted(added, key=lambda add: (add["modification_time"], add["path"]))
        ]

    def history_after(self, snapshot: int | None) -> Mapping[int, bool]:
        if self._features:
            features = " and ".join(sorted(self._features))
            raise UnreadableError(f"with {features}, its new rows cannot be read by themselves")
        versions = range(self._table.version(), snapshot or 0, -1)
        commits = (
            list(islice(self._table.history(len(versions)), len(versions))) if versions else []
        )
        if len(commits) < len(versions) or (snapshot or 0) > self._table.version():
            raise UnreadableError(f"its log no longer reaches version {snapshot}")
        return {it["version"]: it.get("operation") == "OPTIMIZE" for it in reversed(commits)}

    def frames(self, since: tuple[str, int] | None) -> list[Frame]:
        frames = super().frames(since)
        if not self._features or not frames:
            return frames
        predicate = None
        if since and pa.types.is_temporal(self.schema.field(since[0]).type):
            column, day = since[0].replace('"', '""'), date.fromordinal(EPOCH + since[1])
            predicate = f"\"{column}\" >= '{day}'"
        rows = sum(frame.rows for frame in frames)
        return [Frame(self._path, rows, self.schema, lambda it: [self._table.scan(it, predicate)])]


def _greatest(add: Mapping[str, Any], column: str) -> object:
    """The greatest text need not be the latest, so only a partition's is of use."""
    greatest = add.get(f"max.{column}")
    return add.get(f"partition.{column}") or (greatest if isinstance(greatest, date) else None)
