"""The Python package, beside the command."""

import json
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import pyarrow.dataset

from bench import BenchError
from bench.harness import process
from bench.harness.markdown import table
from bench.harness.setup import Setup
from bench.harness.units import duration

REQUESTS = 100_000
RUNS = 3


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(setup: Setup) -> Iterator[str]:
    setup.install_package()
    import sparse_index as si

    product, lake = setup.product(), setup.lakes()[-1]
    rows = pyarrow.dataset.dataset(lake.path, partitioning="hive").to_table()
    inputs = {"Parquet files": lake.path, "An Arrow table": rows}
    build = partial(si.build, out=setup.scratch / "index", properties=["campaign"])
    builds = [[_seconds(partial(build, it)) for it in inputs.values()] for _ in range(RUNS)]
    medians = (duration(median(each)) for each in zip(*builds, strict=True))
    yield table(
        [f"a build of {lake.size} from", "time"], map(list, zip(inputs, medians, strict=True))
    )

    draw, tenants, index = random.Random(1), lake.tenants(), si.open(setup.scratch / "index")
    asked = [
        (str(it.id), draw.choice([1, 7, 30, 60, 180]), draw.sample(it.event_names, 2))
        for it in draw.choices(tenants, [it.events for it in tenants], k=REQUESTS)
        if len(it.event_names) > 1
    ]
    requests = [{"tenant": tenant, "days": days, "any": names} for tenant, days, names in asked]
    file = setup.scratch / "requests"
    file.write_text("\n".join(map(json.dumps, requests)))
    command: process.Command = [product.binary, "query", index.location, file]
    expected = [json.loads(it)["results"][0]["users"] for it in process.run(command).splitlines()]

    def query() -> list[int]:
        return [index.query(it)["results"][0]["users"] for it in requests]

    def count() -> None:
        for tenant, days, names in asked:
            index.count(tenant=tenant, days=days, any=names)

    if query() != expected:
        raise BenchError("Python's counts differ from the command's")
    ways: dict[str, Callable[[], float]] = {
        "`sparse-index query`, the whole process": lambda: process.timed(command)[0].seconds,
        "`index.count(...)`": partial(_seconds, count),
        "`index.query(...)`, with its figure taken out": partial(_seconds, query),
    }
    each = (
        [way, duration(median(it() for _ in range(RUNS)) / len(asked))] for way, it in ways.items()
    )
    yield table(["a count by", "mean"], each)
