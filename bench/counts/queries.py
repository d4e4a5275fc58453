"""Measure `query` and the peers on the same requests, and compare their answers."""

import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import BenchError, progress
from bench.counts import mix
from bench.counts.mix import Mix, Request
from bench.counts.peers import COUNTING, Peer
from bench.harness import process
from bench.harness.lake import Lake
from bench.harness.markdown import table
from bench.harness.process import Cost
from bench.harness.product import Product
from bench.harness.units import duration, percentile, size, times

REPEATS = 3
FEWEST_FOR_P99 = 100
PEER_LARGEST_TENANT_REQUESTS = 9
COLUMNS = ["engine", "requests", "mean", "relative", "p99", "largest tenant", "peak memory"]

# A request, and the product's result.
Answered = list[tuple[Request, Request]]


def of_counts(product: Product, lake: Lake, index: Path, requests: Mix) -> str:
    return table(COLUMNS, _rows(product, lake, index, requests))


def _rows(product: Product, lake: Lake, index: Path, requests: Mix) -> Iterator[list[str]]:
    name = "sparse-index"
    progress(f"  {name}")
    cost, general = _ask_product(product, index, requests.general)
    largest_cost, largest = _ask_product(product, index, requests.largest_tenant)
    mean, of_largest = cost.seconds / len(general), duration(largest_cost.seconds / len(largest))
    yield [name, f"{len(general):,}", duration(mean), "", "", of_largest, size(cost.peak_bytes)]
    for peer in COUNTING:
        progress(f"  {peer.name}")
        expected = general[: peer.requests] + largest[:PEER_LARGEST_TENANT_REQUESTS]
        cost, all_seconds = _ask_peer(peer, lake, expected, index.parent)
        seconds, largest_seconds = all_seconds[: peer.requests], all_seconds[peer.requests :]
        yield [
            peer.name,
            f"{len(seconds):,}",
            duration(statistics.fmean(seconds)),
            times(statistics.fmean(seconds) / mean),
            duration(percentile(seconds, 99)) if len(seconds) >= FEWEST_FOR_P99 else "",
            duration(statistics.median(largest_seconds)),
            size(cost.peak_bytes),
        ]


def _ask_product(product: Product, index: Path, requests: list[Request]) -> tuple[Cost, Answered]:
    file = mix.write(requests, index.with_name("requests.jsonl"))
    os.sync()
    runs = [process.timed([product.binary, "query", index, file]) for _ in range(REPEATS)]
    results = [json.loads(line)["results"][0] for line in runs[-1][1].splitlines()]
    return Cost.of_repeats([cost for cost, _ in runs]), list(zip(requests, results, strict=True))


def _ask_peer(peer: Peer, lake: Lake, known: Answered, scratch: Path) -> tuple[Cost, list[float]]:
    """Run a peer in a process of its own, and give the seconds of each request."""
    file = mix.write((request for request, _ in known), scratch / "requests.jsonl")
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        cost, output = process.timed(
            process.module("counts.peers", peer.name, lake.path, file, folder)
        )
    answers = json.loads(output)
    for (request, result), (users, _) in zip(known, answers, strict=True):
        if users != [result["users"]]:
            raise BenchError(f"{peer.name} gives {users} for {request}, against {result}")
    return cost, [seconds for _, seconds in answers]
