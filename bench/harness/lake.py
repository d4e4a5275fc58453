"""The reference workload on disk, and the facts that the measurements need from it."""

import re
import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import duckdb

from bench import BenchError, progress
from bench.harness import process


@dataclass(frozen=True, order=True)
class Size:
    events: int
    name: str

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (match := re.fullmatch(r"([1-9][0-9]*)([km])", name)):
            raise ValueError(f"{name!r} is not a size such as 500k or 10m")
        return cls(int(match[1]) * {"k": 1_000, "m": 1_000_000}[match[2]], name)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Tenant:
    id: int
    events: int
    event_names: list[str]


@dataclass(frozen=True)
class Lake:
    size: Size
    path: Path

    @classmethod
    def open_or_make(cls, data: Path, size: Size) -> Self:
        path = data / size.name
        if not path.exists():
            progress(f"Making the workload of {size} events in {path}")
            # An interrupted run must not leave what looks like a whole lake.
            partial = path.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            process.run(
                process.module("workload", partial, "--rows", str(size.events), "--properties")
            )
            partial.rename(path)
        if not any(path.glob("dt=*/*.parquet")):
            raise BenchError(f"{path} is not a lake; remove it, or pass another --data")
        return cls(size, path)

    def tenants(self) -> list[Tenant]:
        """Every tenant, largest first."""
        with duckdb.connect() as db:
            rows = db.sql(f"""
                SELECT advertiser_id, sum(events), list(event_name ORDER BY event_name)
                FROM (SELECT advertiser_id, event_name, count(*) AS events
                      FROM {duckdb_scan(self.path)} GROUP BY ALL)
                GROUP BY ALL ORDER BY 2 DESC, 1""").fetchall()
        return [Tenant(*row) for row in rows]

    def write_next_hour(self, out: Path) -> None:
        """Write the first hour after the lake: its last noon again."""
        self.write_again(out, f"dt = '{last_day(self.path)}' AND hour(event_time) = 12", "12 HOUR")

    def write_again(self, out: Path, rows: str, later: str) -> None:
        """Write the rows that meet a condition as if they came later, half from new users."""
        query(f"""
            COPY (
                SELECT * EXCLUDE (dt) REPLACE (
                    event_time + INTERVAL {later} AS event_time,
                    if(user_id < '8', reverse(user_id), user_id) AS user_id
                ) FROM {duckdb_scan(self.path)} WHERE {rows}
            ) TO {quoted(out)} (FORMAT parquet)""")


def query(sql: str) -> list[tuple[Any, ...]]:
    with duckdb.connect() as db:
        # Not in `config`, which is read before the time zones' extension is loaded.
        db.execute("SET TimeZone = 'UTC'")
        return db.execute(sql).fetchall()


def quoted(text: object) -> str:
    """Spell a value as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def last_day(lake: Path) -> date:
    return max(date.fromisoformat(day.name.removeprefix("dt=")) for day in lake.glob("dt=*"))


def files(lake: Path) -> str:
    """The pattern of a lake's files, as an SQL string."""
    return quoted(lake / "dt=*" / "*.parquet")


def duckdb_scan(lake: Path) -> str:
    return f"read_parquet({files(lake)}, hive_partitioning = true)"
