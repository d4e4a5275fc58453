"""Measure `build`: of sets beside DuckDB, under a memory limit, and adding an hour."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from bench import BenchError, progress
from bench.harness import group_by
from bench.harness.lake import Lake, duckdb_scan
from bench.harness.markdown import table
from bench.harness.process import Cost
from bench.harness.product import Built, Product
from bench.harness.units import duration, size

REPEATS = 3
SETS = "--sets-only"
LIMITED = "--memory 512MB"


def measure(product: Product, lake: Lake, index: Path) -> Iterator[str]:
    """Leaves a plain index of the lake in `index`."""
    hour, other = index.with_name("hour.parquet"), index.with_name("other")
    lake.write_next_hour(hour)
    builds, group_bys = defaultdict[str, list[Built]](list), []

    def build(inputs: list[Path], out: Path, options: str, base: Path | None = None) -> Built:
        shutil.rmtree(out, ignore_errors=True)
        if base:
            shutil.copytree(base, out)
        os.sync()
        return product.build(inputs, out, *options.split())

    # Taking turns spreads any drift in the machine's speed over all.
    for repeat in range(1, REPEATS + 1):
        progress(f"  builds, {repeat} of {REPEATS}")
        builds[SETS].append(build([lake.path], other, SETS))
        os.sync()
        group_bys.append(group_by.cost(duckdb_scan(lake.path), index.parent))
        builds[""].append(build([lake.path], index, ""))
        builds[LIMITED].append(build([lake.path], other, LIMITED))
        builds["--incremental"].append(build([hour], other, "--incremental", base=index))

    plain, in_full = builds[""][0], build([lake.path, hour], other, SETS)
    if any(it.checksums != plain.checksums for it in builds[SETS] + builds[LIMITED]):
        raise BenchError("the builds did not all give the same index")
    if any(it.checksums["sets"] != in_full.checksums["sets"] for it in builds["--incremental"]):
        raise BenchError("the incremental build's rows differ from a full build's")

    counts = [f"{count:,}" for count in astuple(plain.totals)]
    yield table(["events", "tenants", "users", "sets", "index rows"], [counts])
    rows = [_row("DuckDB, first `GROUP BY`", group_bys, "", "")]
    for options, repeats in builds.items():
        sizes = size(repeats[0].spilled_bytes), size(repeats[0].index_bytes)
        rows.append(_row(f"`build {options}".strip() + "`", [it.cost for it in repeats], *sizes))
    yield table(["job", "time", "peak memory", "spilled", "generation size"], rows)


def _row(job: str, repeats: list[Cost], *others: str) -> list[str]:
    cost = Cost.of_repeats(repeats)
    return [job, duration(cost.seconds), size(cost.peak_bytes), *others]
