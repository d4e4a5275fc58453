"""What both formats share: which files a build must read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from sparse_index._frames import Frame

EPOCH = date(1970, 1, 1).toordinal()


class UnreadableError(Exception):
    """The table cannot be read as was asked."""


@dataclass(frozen=True)
class DataFile:
    name: str
    rows: int
    deletes: Hashable
    """Changes when rows are deleted from it."""
    greatest: Callable[[str], object]
    """A column's latest date or time, or its one value in a partition, or else `None`."""
    read: Callable[[list[str]], Iterable[Any]]


class Table(ABC):
    """One snapshot. Days are numbers of days since 1970."""

    schema: Any

    @abstractmethod
    def snapshot(self) -> tuple[str, str, int | None]:
        """The table's id, its location, and this snapshot's id."""

    @abstractmethod
    def files_at(self, snapshot: int) -> list[DataFile]:
        """The live files of a snapshot, oldest first."""

    @abstractmethod
    def history_after(self, snapshot: int | None) -> Mapping[int, bool]:
        """Each later snapshot in order, and whether it only compacted files."""

    @cached_property
    def files(self) -> list[DataFile]:
        current = self.snapshot()[2]
        return [] if current is None else self.files_at(current)

    def keep_appended(self, since: int | None) -> None:
        """A compaction rewrites old rows with new ones, so the files are compared between those."""
        if since is None:
            return
        appended, start, end = [], since, since
        for snapshot, is_a_compaction in self.history_after(since).items():
            if is_a_compaction:
                appended += self._added(start, end)
                start = snapshot
            end = snapshot
        self.files = appended + self._added(start, end)

    def newest(self, column: str) -> int | None:
        days = (last_day(file, column) for file in self.files)
        return max((day for day in days if day is not None), default=None)

    def frames(self, since: tuple[str, int] | None) -> list[Frame]:
        def is_wanted(file: DataFile) -> bool:
            return not since or (day := last_day(file, since[0])) is None or day >= since[1]

        return [Frame(it.name, it.rows, self.schema, it.read) for it in self.files if is_wanted(it)]

    def _added(self, start: int, end: int) -> list[DataFile]:
        if start == end:
            return []
        before, after = {(it.name, it.deletes) for it in self.files_at(start)}, self.files_at(end)
        if not before <= {(it.name, it.deletes) for it in after}:
            raise UnreadableError("rows of it were removed or changed since the last build")
        return [it for it in after if (it.name, it.deletes) not in before]


def last_day(file: DataFile, column: str) -> int | None:
    greatest = file.greatest(column)
    if isinstance(greatest, str):
        try:
            greatest = datetime.strptime(greatest, "%Y-%m-%d")
        except ValueError:
            return None
    return greatest.toordinal() - EPOCH if isinstance(greatest, date) else None
