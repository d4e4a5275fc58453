"""Measure a build with timelines: plain, with properties, and where few hold most of the events."""

import os
import shutil
from pathlib import Path

from bench import progress
from bench.harness.lake import Lake
from bench.harness.markdown import table
from bench.harness.product import Product
from bench.harness.units import duration, size

PROPERTIES = "--property country --property device --property campaign"
# The last is left in the index. The workload has three devices, of which one has half the events.
JOBS = {
    "No options": "",
    "One tenant": "--no-tenant",
    "One user has half": "--no-tenant --user-column device",
    "Three properties": PROPERTIES,
}


def measure(product: Product, lake: Lake, index: Path, peer_seconds: dict[str, float]) -> str:
    rows = []
    for job, options in JOBS.items():
        progress(f"  {job}")
        shutil.rmtree(index, ignore_errors=True)
        os.sync()
        built = product.build([lake.path], index, *options.split())
        stored = sum(file.stat().st_size for file in index.glob("generations/*/timelines/*"))
        cost = [duration(built.cost.seconds), size(built.cost.peak_bytes)]
        rows.append([job, *cost, f"{stored / built.totals.events:.2f}"])
    rows.append(["ClickHouse, the table of events", duration(peer_seconds["events"]), "", ""])
    rows.append(["ClickHouse, all four tables", duration(sum(peer_seconds.values())), "", ""])
    return table(["build", "time", "peak memory", "timelines, bytes an event"], rows)
