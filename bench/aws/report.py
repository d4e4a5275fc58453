"""The results as Markdown, for docs/performance.md."""

from collections.abc import Iterator

from bench.aws.functions import Footprint
from bench.aws.loading import Load
from bench.aws.queries import BATCH_TENANTS, Queries
from bench.aws.streaming import Freshness
from bench.harness.markdown import table
from bench.harness.units import duration, percentile, size


def batch(load: Load, queries: Queries, footprints: list[Footprint]) -> str:
    totals = load.totals
    blocks = [
        "## The workload",
        table(
            ["events", "tenants", "users", "index rows", "generation"],
            [
                [
                    *(f"{n:,}" for n in (totals.events, totals.tenants, totals.users, totals.rows)),
                    f"{size(load.generation_bytes)} in {load.generation_files} files",
                ]
            ],
        ),
        "## A load",
        table(["what", "measured"], _load_rows(load)),
        "## Queries",
        table(["request", "sent", "DynamoDB calls", "median", "p99"], _query_rows(queries)),
        f"{queries.checked} of the answers were compared with DuckDB's, and are equal.",
        "## The functions",
        _footprints(footprints),
    ]
    return "\n\n".join(blocks)


def stream(measured: Freshness, function: Footprint) -> str:
    median, p99, longest = (percentile(measured.seconds, percent) for percent in (50, 99, 100))
    counts = [f"{measured.traffic_per_second:.0f}", str(len(measured.seconds))]
    header = ["other events a second", "samples", "median", "p99", "longest"]
    drawn = table(header, [[*counts, *map(duration, (median, p99, longest))]])
    return f"## From put to visible\n\n{drawn}\n\n{_footprints([function])}"


def _load_rows(load: Load) -> list[list[str]]:
    return [
        ["Items written", f"{len(load.item_sizes):,}, of {size(sum(load.item_sizes))} in all"],
        ["Write units", f"{load.write_units:,}"],
        ["Read units to read each item back", f"{load.read_units:,}"],
        ["`build`, with its upload", duration(load.build_seconds)],
        ["The loader", duration(load.load_seconds)],
        ["Swap", duration(load.swap_seconds)],
        ["From the start of `build` to live", duration(load.seconds)],
    ]


def _query_rows(queries: Queries) -> Iterator[list[str]]:
    for name, asked in [
        ("Cached", queries.cached),
        ("Uncached, each tenant once", queries.uncached),
        ("Uncached, the largest tenant", queries.largest_uncached),
        (f"Uncached, a batch of {BATCH_TENANTS:,} tenants", queries.uncached_batch),
        ("The first after a cold start", queries.first),
    ]:
        sent = len(asked.seconds)
        calls = [
            f"{calls} (for {requests:,})" if requests < sent else str(calls)
            for calls, requests in sorted(asked.calls.items())
        ]
        p99 = duration(percentile(asked.seconds, 99)) if sent >= 100 else ""
        yield [name, f"{sent:,}", ", ".join(calls), duration(percentile(asked.seconds, 50)), p99]


def _footprints(functions: list[Footprint]) -> str:
    header = ["function", "binary", "zipped", "start-up", "peak memory"]
    return table(header, map(_footprint_row, functions))


def _footprint_row(function: Footprint) -> list[str]:
    return [
        function.kind,
        size(function.binary_bytes),
        size(function.zip_bytes),
        duration(function.startup_seconds),
        size(function.peak_bytes),
    ]
