"""Run one benchmark, and print its results as Markdown.

Exits 1 if an answer is wrong or a request fails.
"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from bench import ROOT, BenchError
from bench.harness import machine
from bench.harness.lake import Size
from bench.harness.setup import Setup

# The module whose `run` yields blocks of Markdown, and its usual workloads.
BENCHMARKS = {
    "counts": ("bench.counts.run", "10m,100m"),
    "timelines": ("bench.timelines.run", "10m,100m"),
    "exports": ("bench.exports", "10m"),
    "python": ("bench.python", "10m"),
    "spark": ("bench.spark.run", "10m,100m"),
    "live": ("bench.live.run", "100m"),
    "stream": ("bench.stream", "100m"),
    "aws": ("bench.aws.run", "100m"),
    "sql": ("bench.sql", "100m"),
    "partitions": ("bench.partitions.run", ""),
}


def sizes(text: str) -> list[Size]:
    return sorted({Size.parse(name) for name in text.split(",") if name})


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("benchmark", nargs="?", choices=BENCHMARKS, default="counts")
    parser.add_argument("--events", type=sizes, help="the workloads' sizes, such as 500k,10m")
    parser.add_argument(
        "--data",
        type=Path,
        default=ROOT / "target" / "bench" / "data",
        help="holds the lakes, which are made if missing (default: target/bench/data)",
    )
    parser.add_argument("--binaries", type=Path, help="a folder of binaries, to compile none")
    args = parser.parse_args()

    data, binaries = args.data.resolve(), args.binaries and args.binaries.resolve()
    data.mkdir(parents=True, exist_ok=True)
    module, usual_sizes = BENCHMARKS[args.benchmark]
    print(f"Hardware: {machine.hardware()}.")
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=data) as scratch:
        setup = Setup(args.events or sizes(usual_sizes), data, Path(scratch), binaries)
        for block in import_module(module).run(setup):
            print(f"\n{block}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
