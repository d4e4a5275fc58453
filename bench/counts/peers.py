"""The peers, each set up for counts.

    python -m bench.counts.peers NAME LAKE REQUESTS SCRATCH

That loads one, and prints its answer to each request with the seconds it took, as JSON.

Those that load the events store user ids as 64-bit integers. That is their fastest form, and it
loses nothing, because the workload's ids are 16 hex digits.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb

from bench.counts.clickhouse import ClickHouse
from bench.harness.lake import duckdb_scan, last_day, quoted

# Gives the users of a request.
Count = Callable[[dict[str, Any]], list[int]]


@dataclass(frozen=True)
class Peer:
    name: str
    # Given the lake and an empty folder, returns what answers a request.
    load: Callable[[Path, Path], Count]
    # Slow peers are asked fewer, to keep the run short.
    requests: int


def duckdb_on_lake(lake: Path, scratch: Path) -> Count:
    db = _duckdb(scratch)
    db.execute("SET parquet_metadata_cache = true")
    db.execute(f"CREATE VIEW events AS FROM {duckdb_scan(lake)}")
    return _counter(lake, "count(DISTINCT user_id) FROM events", _duckdb_numbers(db))


def duckdb_sorted(lake: Path, scratch: Path) -> Count:
    db = _duckdb(scratch)
    db.execute(f"CREATE TYPE event AS ENUM (SELECT DISTINCT event_name FROM {duckdb_scan(lake)})")
    db.execute(f"""
        CREATE TABLE events AS
        SELECT advertiser_id::INTEGER AS advertiser_id, dt, event_name::event AS event_name,
               ('0x' || user_id)::UBIGINT AS user_id
        FROM {duckdb_scan(lake)} ORDER BY 1, 2""")
    # Compared with plain text, the enum would be turned back into text for every row.
    return _counter(lake, "count(DISTINCT user_id) FROM events", _duckdb_numbers(db), "::event")


def clickhouse_uniq_exact(lake: Path, scratch: Path) -> Count:
    db = ClickHouse(lake, scratch)
    db.execute(f"""
        CREATE TABLE events ({db.KEY_COLUMNS}, user_id UInt64)
        ENGINE = MergeTree ORDER BY (advertiser_id, event_name, dt)""")
    db.execute("INSERT INTO events SELECT advertiser_id, event_name, dt, user_number FROM lake")
    db.settle("events")
    return _counter(lake, "uniqExact(user_id) FROM events", db.numbers)


def clickhouse_bitmaps(lake: Path, scratch: Path) -> Count:
    db = ClickHouse(lake, scratch)
    db.execute(f"""
        CREATE TABLE bitmaps ({db.KEY_COLUMNS}, users AggregateFunction(groupBitmap, UInt32))
        ENGINE = AggregatingMergeTree ORDER BY (advertiser_id, event_name, dt)
        SETTINGS index_granularity = 128""")
    db.number_users()
    db.execute("""
        INSERT INTO bitmaps
        SELECT advertiser_id, event_name, dt, groupBitmapState(dense_id)
        FROM lake JOIN dense_ids USING (advertiser_id, user_number) GROUP BY ALL
        SETTINGS query_plan_join_swap_table = false""")
    db.execute("DROP TABLE dense_ids")
    db.settle("bitmaps")
    return _counter(lake, "groupBitmapMerge(users) FROM bitmaps", db.numbers)


COUNTING = [
    Peer("DuckDB on the Parquet lake", duckdb_on_lake, requests=20),
    Peer("DuckDB, sorted table", duckdb_sorted, requests=300),
    Peer("ClickHouse, `uniqExact`", clickhouse_uniq_exact, requests=600),
    Peer("ClickHouse, `groupBitmap` states", clickhouse_bitmaps, requests=1500),
]


def _counter(lake: Path, select: str, numbers: Callable[[str], list[int]], cast: str = "") -> Count:
    today = last_day(lake)

    def count(request: dict[str, Any]) -> list[int]:
        first_day = today - timedelta(days=request["days"] - 1)
        events = ", ".join(quoted(event) + cast for event in request["any"])
        return numbers(
            f"SELECT {select} WHERE advertiser_id = {request['tenant']}"
            f" AND event_name IN ({events}) AND dt >= '{first_day}'"
        )

    return count


def _duckdb(scratch: Path) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"temp_directory": str(scratch)})


def _duckdb_numbers(db: duckdb.DuckDBPyConnection) -> Callable[[str], list[int]]:
    return lambda sql: list(db.execute(sql).fetchall()[0])


def main(name: str, lake: Path, requests_file: Path, scratch: Path) -> None:
    ask = next(peer for peer in COUNTING if peer.name == name).load(lake, scratch)
    requests = list(map(json.loads, requests_file.read_text().splitlines()))
    os.sync()  # Or the load's writes would reach the disk during the timing.
    for request in requests[: len(requests) // 4]:  # Warms code and caches.
        ask(request)
    answers = []
    for request in requests:
        started = time.perf_counter()
        answers.append([ask(request), time.perf_counter() - started])
    print(json.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
