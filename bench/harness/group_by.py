"""Print the seconds that DuckDB takes for just the first step of a build.

python -m bench.harness.group_by ROWS_AS_SQL SCRATCH
"""

import sys
import time
from pathlib import Path

import duckdb

from bench.harness import process
from bench.harness.process import Cost


def cost(rows: str, scratch: Path) -> Cost:
    whole, seconds = process.timed(process.module("harness.group_by", rows, scratch / "spill"))
    # DuckDB is not charged for starting Python.
    return Cost(float(seconds), whole.peak_bytes)


def main(rows: str, scratch: str) -> None:
    db = duckdb.connect(config={"temp_directory": scratch})
    db.execute("SET enable_progress_bar = false")
    started = time.perf_counter()
    # The outer aggregates make DuckDB compute every group, and spare it from storing any.
    db.execute(f"""
        SELECT count(*), max(last_day)
        FROM (SELECT advertiser_id, user_id, event_name, max(dt) AS last_day
              FROM {rows} GROUP BY ALL)""").fetchall()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
