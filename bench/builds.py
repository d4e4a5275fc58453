"""Measure `build`: beside DuckDB, under a memory limit, and as users are added."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import group_by, progress
from bench.lake import Lake, duckdb_scan
from bench.process import Cost
from bench.product import Built, Product, Totals

REPEATS = 3
MEMORY_LIMIT_MB = 512
ADDED_USERS = 1_000_000


@dataclass(frozen=True)
class Builds:
    totals: Totals
    index_bytes: int
    product: Cost
    spilled_bytes: int
    duckdb: Cost
    limited: Built
    limit_keeps_index: bool

    @property
    def speedup(self) -> float:
        return self.duckdb.seconds / self.product.seconds


@dataclass(frozen=True)
class Growth:
    added_users: int
    added_rows: int


def measure(product: Product, lake: Lake, index: Path, scratch: Path) -> Builds:
    """Leaves an index of one generation in `index`."""
    builds, group_bys = [], []
    # Taking turns spreads any drift in the machine's speed over both.
    for repeat in range(1, REPEATS + 1):
        progress(f"  build and GROUP BY, {repeat} of {REPEATS}")
        shutil.rmtree(index, ignore_errors=True)
        os.sync()
        builds.append(product.build([lake.path], index))
        os.sync()
        group_bys.append(group_by.cost(duckdb_scan(lake.path), scratch))

    progress(f"  build in {MEMORY_LIMIT_MB} MB")
    limited = product.build([lake.path], scratch / "limited", "--memory", f"{MEMORY_LIMIT_MB}MB")
    return Builds(
        totals=builds[-1].totals,
        index_bytes=builds[-1].index_bytes,
        product=Cost.of_repeats([build.cost for build in builds]),
        spilled_bytes=max(build.spilled_bytes for build in builds),
        duckdb=Cost.of_repeats(group_bys),
        limited=limited,
        limit_keeps_index=all(build.checksums == limited.checksums for build in builds),
    )


def add_users(product: Product, lake: Lake, before: Totals, scratch: Path) -> Growth:
    """Build again with more users, whose set and day the index already has."""
    progress(f"  build with {ADDED_USERS:,} more users")
    lookalikes = scratch / "lookalikes"
    lake.write_lookalikes(lookalikes, ADDED_USERS)
    after = product.build([lake.path, lookalikes], scratch / "grown").totals
    return Growth(after.users - before.users, after.rows - before.rows)
