"""Measure a day of hourly increments beside the full build that they add to."""

import os
import statistics
from pathlib import Path

from bench import progress
from bench.harness.lake import Lake, last_day
from bench.harness.markdown import table
from bench.harness.product import Product
from bench.harness.units import duration, size, times
from bench.timelines.builds import PROPERTIES


def measure(product: Product, lake: Lake, index: Path) -> str:
    progress("  a full build, and a day of hours")
    full = product.build([lake.path], index, *PROPERTIES.split()).cost.seconds
    whole, seconds, written = _newest_bytes(index), [], []
    for hour in range(24):
        file = index.with_name(f"hour-{hour}.parquet")
        lake.write_again(
            file, f"dt = '{last_day(lake.path)}' AND hour(event_time) = {hour}", "1 DAY"
        )
        os.sync()
        seconds.append(product.build([file], index, "--incremental").cost.seconds)
        written.append(_newest_bytes(index))
    rows = {
        "The full build": (full, whole),
        "The first hour, which compacts": (seconds[0], written[0]),
        "The median hour": (statistics.median(seconds), statistics.median(written)),
        "The mean of the 24": (statistics.mean(seconds), statistics.mean(written)),
    }
    return table(
        ["build", "time", "as fast as the full one", "written", "of the index"],
        (
            [name, duration(took), times(full / took), size(wrote), f"{wrote / whole:.1%}"]
            for name, (took, wrote) in rows.items()
        ),
    )


def _newest_bytes(index: Path) -> float:
    """Of the newest generation's own folder, and of the table's file if it was loaded for it."""
    newest = max(index.glob("generations/*"))
    since = min(file.stat().st_mtime for file in newest.rglob("*"))
    files = [file.stat() for file in index.rglob("*") if file.is_file()]
    return sum(file.st_size for file in files if file.st_mtime >= since)
