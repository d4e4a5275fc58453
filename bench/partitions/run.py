"""The partition index of a year of readings, and Trino with and without the proxy."""

from collections.abc import Iterator
from pathlib import Path

from bench import ROOT
from bench.harness import process
from bench.harness.markdown import table
from bench.harness.setup import Setup
from bench.partitions import lake as sensors
from bench.partitions import measures
from tests.trino.harness.server import running


def run(setup: Setup) -> Iterator[str]:
    binary, index = setup.product().binary, setup.scratch / "index"
    trino = Path(process.run([ROOT / "scripts" / "install-trino"]).strip())
    lake = sensors.open_or_make(setup.data / "sensors")
    rows = [*measures.building(binary, lake, index), *measures.looking_up(index)]
    rows += measures.overhead(binary, index)
    with running(trino, setup.scratch, for_speed=True) as server:
        rows += measures.scanning(binary, server, lake, index)
    yield table(["", "measured"], rows)
