"""Measure the query function: its DynamoDB calls and its time, with and without its cache."""

import json
import random
from collections import Counter
from dataclasses import dataclass

import duckdb

from bench import ROOT, BenchError, progress
from bench.aws import functions
from bench.aws.runtime import Runtime
from bench.counts import mix
from bench.counts.mix import Request
from bench.harness.lake import Lake, duckdb_scan
from bench.workload import LAST_DAY
from tests.aws.harness import Json
from tests.aws.harness.stack import Stack

CACHED_REQUESTS = 20_000
BATCH_TENANTS = 1_000
CHECKED_REQUESTS = 200
EVENT = json.loads((ROOT / "events" / "query-batch.json").read_text())


@dataclass(frozen=True)
class Pass:
    seconds: list[float]
    # How many requests made each number of DynamoDB calls.
    calls: Counter[int]


@dataclass(frozen=True)
class Queries:
    first: Pass
    uncached: Pass
    largest_uncached: Pass
    cached: Pass
    uncached_batch: Pass
    checked: int
    peak_bytes: int


def measure(stack: Stack, lake: Lake) -> Queries:
    progress("  queries")
    rng = random.Random(mix.SEED)
    each_tenant: list[Request] = [
        {"tenant": str(tenant.id), "days": rng.randint(1, mix.HORIZON_DAYS)}
        | {"any": rng.choices(tenant.event_names, k=3)}
        for tenant in lake.tenants()
    ]
    largest = each_tenant[0]
    rng.shuffle(each_tenant)
    # The function's first request also reads the control item, so that goes to an unknown tenant.
    warm_up = event("count", json.dumps({"tenant": "nobody", "days": 1}))
    uncached = [event("count", json.dumps(request)) for request in each_tenant]
    cached = [event("count", json.dumps(r)) for r in mix.draw(lake).general[:CACHED_REQUESTS]]
    entries = ",".join(json.dumps(request) for request in each_tenant[:BATCH_TENANTS])
    batch = event("batch", f'{{"requests": [{entries}]}}')
    large = event("count", json.dumps(largest))

    asker = _Asker(stack)
    _, uncached_pass, cached_pass = asker.passes([warm_up], uncached, cached)
    answers, peak_bytes = asker.answers[1], asker.peak_bytes
    first, large_pass, batch_pass = asker.passes(uncached[-1:], [large], [batch])

    checked = [*range(min(CHECKED_REQUESTS, len(each_tenant))), each_tenant.index(largest)]
    users = [answers[position]["results"][0]["users"] for position in checked]
    if users != _by_duckdb(lake, [each_tenant[position] for position in checked]):
        raise BenchError("the function's answers differ from DuckDB's")
    return Queries(
        first, uncached_pass, large_pass, cached_pass, batch_pass, len(checked), peak_bytes
    )


class _Asker:
    """Keeps the answers and the peak memory of its last run."""

    answers: list[list[Json]]
    peak_bytes: int

    def __init__(self, stack: Stack) -> None:
        self.stack = stack

    def passes(self, *groups: list[Json]) -> list[Pass]:
        """Send groups of events to a new function, twice: the recorder would add to the times."""
        emulator = self.stack.emulator
        with functions.start(self.stack, "query", emulator.recorder.server_port) as runtime:
            calls = [Counter(self._calls(runtime, sent) for sent in group) for group in groups]
        with functions.start(self.stack, "query", emulator.port) as runtime:
            timed = [[ask(runtime, sent) for sent in group] for group in groups]
            self.peak_bytes = functions.peak(runtime.pid)
        self.answers = [[answer for _, answer in group] for group in timed]
        return [
            Pass([seconds for seconds, _ in group], counted)
            for group, counted in zip(timed, calls, strict=True)
        ]

    def _calls(self, runtime: Runtime, sent: Json) -> int:
        ask(runtime, sent)
        calls = self.stack.emulator.recorder.take(functions.CALLER)
        return sum(call.service == "dynamodb" for call in calls)


def event(route: str, body: str) -> Json:
    path = f"/v1/{route}"
    context = EVENT["requestContext"] | {"http": EVENT["requestContext"]["http"] | {"path": path}}
    return EVENT | {"rawPath": path, "requestContext": context, "body": body}


def ask(runtime: Runtime, sent: Json) -> tuple[float, Json]:
    seconds, response = runtime.invoke(sent)
    if response["statusCode"] != 200 or '"error"' in response["body"]:
        raise BenchError(f"a request failed: {response['body'][:500]}")
    return seconds, json.loads(response["body"])


def _by_duckdb(lake: Lake, requests: list[Request]) -> list[int]:
    with duckdb.connect() as db:
        db.sql("CREATE TABLE asked (number INT, tenant BIGINT, days INT, events TEXT[])")
        rows = [(number, *r.values()) for number, r in enumerate(requests)]
        db.executemany("INSERT INTO asked VALUES (?, ?, ?, ?)", rows)
        counts = db.sql(f"""
            SELECT number, count(DISTINCT user_id)
            FROM {duckdb_scan(lake.path)} JOIN asked ON advertiser_id = tenant
            WHERE dt > DATE '{LAST_DAY}' - days AND list_contains(events, event_name)
            GROUP BY ALL""").fetchall()
    return [dict(counts).get(number, 0) for number in range(len(requests))]
