"""Builds, queries and `serve`, beside DuckDB and ClickHouse. docs/performance.md has the method."""

import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from bench.counts import builds, mix, queries, serving
from bench.harness import process
from bench.harness.setup import Setup


def run(setup: Setup) -> Iterator[str]:
    serving.require_wrk()
    product = setup.product()
    clickhouse = process.run([sys.executable, "-c", "import chdb; print(chdb.engine_version)"])
    yield f"DuckDB {version('duckdb')}, ClickHouse {clickhouse.strip()}."
    for lake in setup.lakes():
        yield f"## {lake.size} events"
        with tempfile.TemporaryDirectory(dir=setup.scratch) as folder:
            scratch, requests = Path(folder), mix.draw(lake)
            index = scratch / "index"
            yield from builds.measure(product, lake, index)
            yield queries.of_counts(product, lake, index, requests)
            product.build([lake.path], index)  # A second generation, to swap with.
            yield serving.measure(product, index, requests.general, scratch)
