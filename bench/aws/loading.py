"""Measure a first load: from the start of `build` until the pointer names its generation."""

import time
from dataclasses import dataclass

from bench import BenchError, progress
from bench.aws import capacity
from bench.harness.lake import Lake
from bench.harness.product import Totals
from tests.aws.harness.calls import Call
from tests.aws.harness.cli import Cli
from tests.aws.harness.stack import Stack


@dataclass(frozen=True)
class Load:
    totals: Totals
    generation_bytes: int
    generation_files: int
    # Of every item written, to the index table and the control table.
    item_sizes: list[int]
    build_seconds: float
    load_seconds: float
    swap_seconds: float

    @property
    def write_units(self) -> int:
        return sum(map(capacity.write_units, self.item_sizes))

    @property
    def read_units(self) -> int:
        return sum(map(capacity.read_units, self.item_sizes))

    @property
    def seconds(self) -> float:
        return self.build_seconds + self.load_seconds + self.swap_seconds


def measure(stack: Stack, cli: Cli, lake: Lake) -> Load:
    progress("  build, load and swap")
    recorder = stack.emulator.recorder
    recorder.take()
    started = time.monotonic()
    built = cli.json("build", lake.path, "--out", stack.uri, "--sets-only")
    uploaded = time.monotonic()
    stack.wait_until_published(built["generation"])
    calls = recorder.take()

    handed_over, published = _time_of("Invoke", calls), _time_of("PutParameter", calls)
    return Load(
        Totals(events=built["rows_read"], **built["totals"]),
        generation_bytes=built["bytes"],
        generation_files=len(stack.object_keys()),
        item_sizes=[
            capacity.item_bytes(item) for call in calls for item in capacity.items_put(call)
        ],
        build_seconds=uploaded - started,
        load_seconds=handed_over - uploaded,
        swap_seconds=published - handed_over,
    )


def _time_of(operation: str, calls: list[Call]) -> float:
    times = [call.received for call in calls if call.operation == operation]
    if len(times) != 1:
        raise BenchError(f"the load made {len(times)} calls of {operation} instead of one")
    return times[0]
