"""Builds from one large text file, beside DuckDB's first GROUP BY on it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import BenchError, progress
from bench.harness import group_by, units
from bench.harness.lake import Lake, duckdb_scan
from bench.harness.markdown import table
from bench.harness.process import Cost
from bench.harness.product import Product
from bench.harness.setup import Setup

REPEATS = 5
TIME = "strftime(event_time AT TIME ZONE 'UTC', '%Y-%m-%dT%H:%M:%S.%gZ')"


@dataclass(frozen=True)
class Export:
    name: str
    # What DuckDB writes it from, and then groups.
    columns: str
    rows: str
    options: tuple[str, ...] = ()


EXPORTS = [
    Export(
        "events.csv",
        f"advertiser_id, user_id, event_name, {TIME} AS event_time, value",
        "SELECT advertiser_id, user_id, event_name, event_time::DATE AS dt FROM read_csv('{}')",
    ),
    Export(
        "events.jsonl",
        f"""uuid() AS message_id, 'track' AS type, event_name AS event, {TIME} AS timestamp,
        {{'id': user_id, 'locale': 'en-US'}} AS actor,
        {{'advertiser_id': advertiser_id, 'library': {{'name': 'web', 'version': '4.1.0'}},
          'page': {{'path': '/shop/' || event_name, 'referrer': ''}}}} AS context,
        {{'value': value, 'currency': 'USD'}} AS properties""",
        """SELECT context.advertiser_id AS advertiser_id, actor.id AS user_id, event AS event_name,
        timestamp::DATE AS dt FROM read_json('{}')""",
        ("--tenant-column", "context.advertiser_id", "--user-column", "actor.id"),
    ),
]


def measure(product: Product, lake: Lake, export: Export, scratch: Path) -> Iterator[list[str]]:
    file, index = scratch / export.name, scratch / "index"
    progress(f"Writing {export.name}")
    with duckdb.connect() as db:
        db.execute(f"COPY (SELECT {export.columns} FROM {duckdb_scan(lake.path)}) TO '{file}'")
    expected = product.build([lake.path], index, "--sets-only").checksums
    builds, group_bys = [], []
    for _ in range(REPEATS):
        shutil.rmtree(index)
        os.sync()
        builds.append(product.build([file], index, "--sets-only", *export.options))
        group_bys.append(group_by.cost(f"({export.rows.format(file)})", scratch))
    if any(build.checksums != expected for build in builds):
        raise BenchError(f"{export.name} gives another index than the lake")
    shutil.rmtree(index)
    size = units.size(file.stat().st_size)
    costs = {"`build --sets-only`": [it.cost for it in builds], "DuckDB": group_bys}
    for job, repeats in costs.items():
        cost = Cost.of_repeats(repeats)
        yield [export.name, size, job, units.duration(cost.seconds), units.size(cost.peak_bytes)]
    file.unlink()


def run(setup: Setup) -> Iterator[str]:
    product = setup.product()
    for lake in setup.lakes():
        rows = (row for it in EXPORTS for row in measure(product, lake, it, setup.scratch))
        yield table(["file", "size", "job", "time", "peak memory"], rows)
