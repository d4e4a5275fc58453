"""Time each question, warm, on `query` and on ClickHouse, and compare their answers."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from bench import BenchError, progress
from bench.counts.clickhouse import ClickHouse
from bench.counts.mix import Request
from bench.harness.lake import Tenant
from bench.harness.markdown import table
from bench.harness.product import Product
from bench.harness.units import duration, percentile, times
from bench.timelines import mix, peer

# ClickHouse takes so long that it answers only the first requests. The means are of those.
PEER_REQUESTS = 300
# Its fastest way to ask each question is chosen on so many.
TRIAL_REQUESTS = 40

# Gives the seconds of an answer, and its cells.
Ask = Callable[[Request], tuple[float, list[str]]]


@dataclass(frozen=True)
class Timed:
    seconds: list[float]
    answers: list[list[str]]


@contextmanager
def asking(product: Product, index: Path) -> Iterator[Ask]:
    """One request at a time through the pipes of `query`, whose round trip is part of the time."""
    command = [str(product.binary), "query", str(index)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(request: Request) -> tuple[float, list[str]]:
            assert process.stdin and process.stdout
            line, started = f"{json.dumps(request)}\n".encode(), time.perf_counter()
            process.stdin.write(line)
            process.stdin.flush()
            line, ended = process.stdout.readline(), time.perf_counter()
            if (response := json.loads(line)).get("layer") != "timelines":
                raise BenchError(f"timelines did not answer {request}: {response}")
            return ended - started, mix.figures(response["results"])

        yield ask


def _asking_peer(db: ClickHouse, statement: Callable[[Request], str]) -> Ask:
    def ask(request: Request) -> tuple[float, list[str]]:
        sql, started = statement(request), time.perf_counter()
        cells = db.cells(sql)
        return time.perf_counter() - started, cells

    return ask


def warm(ask: Ask, requests: list[Request]) -> Timed:
    """Each request's better time of two passes, after one that fills the caches."""
    first, *later = ([ask(request) for request in requests] for _ in range(3))
    seconds = [min(seconds for seconds, _ in passes) for passes in zip(*later, strict=True)]
    return Timed(seconds, [cells for _, cells in first])


def measure(product: Product, index: Path, db: ClickHouse, tenants: list[Tenant]) -> str:
    rows = []
    for name, question in mix.QUESTIONS.items():
        progress(f"  {name}")
        requests = mix.draw(tenants, question)
        with asking(product, index) as ask:
            ours, our_largest = warm(ask, requests.general), warm(ask, requests.largest_tenant)
        ways = {way: _asking_peer(db, sql) for way, sql in peer.WAYS[question].items()}
        trial, shared = requests.general[:TRIAL_REQUESTS], requests.general[:PEER_REQUESTS]
        best = min(ways, key=lambda way: sum(warm(ways[way], trial).seconds))
        theirs, their_largest = warm(ways[best], shared), warm(ways[best], requests.largest_tenant)
        if theirs.answers + their_largest.answers != (
            ours.answers[:PEER_REQUESTS] + our_largest.answers
        ):
            raise BenchError(f"ClickHouse gives other answers for: {name}")
        means = fmean(ours.seconds[:PEER_REQUESTS]), fmean(theirs.seconds)
        p99 = [percentile(it.seconds, 99) for it in (ours, theirs)]
        largest = [median(it.seconds) for it in (our_largest, their_largest)]
        pairs = [", ".join(map(duration, pair)) for pair in (means, p99, largest)]
        rows.append([name, times(means[1] / means[0]), *pairs, best])
    return table(["question", "as fast", "mean", "p99", "largest tenant", "its table"], rows)
