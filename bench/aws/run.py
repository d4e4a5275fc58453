"""Loads, queries and the stream of the deployed stack, on an emulator. It needs Linux."""

import sys
from collections.abc import Iterator
from importlib.metadata import version

from bench import BenchError
from bench.aws import deployment, functions, loading, queries, report, streaming
from bench.harness.setup import Setup
from tests.aws.harness.stack import FUNCTIONS, LIVE_FUNCTIONS


def run(setup: Setup) -> Iterator[str]:
    if sys.platform != "linux":
        raise BenchError("the functions' binaries run only on Linux")
    binaries = setup.product(*LIVE_FUNCTIONS).binary.parent
    yield f"Emulator: ministack {version('ministack')}."
    for lake in setup.lakes():
        with deployment.start(binaries) as (stack, cli):
            load = loading.measure(stack, cli, lake)
            peaks = {kind: functions.deployed_peak(stack, kind) for kind in ("loader", "swap")}
            asked = queries.measure(stack, lake)
            peaks["query"] = asked.peak_bytes
            footprints = [functions.measure(stack, kind, peaks[kind]) for kind in FUNCTIONS]
        yield report.batch(load, asked, footprints)
    with deployment.start(binaries, **streaming.CONTEXT) as (stack, cli):
        freshness = streaming.measure(stack, cli)
        peak = functions.deployed_peak(stack, "stream-delta")
        yield report.stream(freshness, functions.measure(stack, "stream-delta", peak))
