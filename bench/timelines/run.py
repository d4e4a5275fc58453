"""Timelines beside ClickHouse. docs/performance.md has the method."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import progress
from bench.harness.setup import Setup
from bench.timelines import builds, cold, peer, queries
from tests.aws.harness.stack import LIVE_FUNCTIONS


def run(setup: Setup) -> Iterator[str]:
    product, lakes = setup.product(*LIVE_FUNCTIONS), setup.lakes()
    for lake in lakes:
        yield f"## {lake.size} events"
        with tempfile.TemporaryDirectory(dir=setup.scratch) as folder:
            index, tenants = Path(folder) / "index", lake.tenants()
            progress("  loading ClickHouse")
            db, seconds = peer.load(lake.path, Path(folder) / "clickhouse")
            yield builds.measure(product, lake, index, seconds)
            yield queries.measure(product, index, db, tenants)
            db.close()
            if lake == lakes[-1]:
                yield cold.measure(product, index, tenants)
