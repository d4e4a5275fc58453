"""Measure live counts of the largest tenant while `serve --live` takes that tenant's events."""

import json
import random
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from bench import BenchError, progress
from bench.harness.lake import Lake, duckdb_scan, last_day, query
from bench.harness.markdown import table
from bench.harness.product import HOST, Product
from bench.harness.units import duration, percentile

TENANT = 10_000
RATE = 50_000
SECONDS = 30
LINES_PER_BODY = 2_500
PAUSE_SECONDS = 0.0002
NAMES = ["PageView", "ViewContent", "AddToCart", "Purchase"]


def measure(product: Product, lake: Lake, index: Path) -> str:
    """`index` ends on the day after the lake."""
    progress("  posting events")
    today = last_day(lake.path) + timedelta(1)
    bodies, options = _bodies(lake, today), ["--live", "--today", str(today)]
    with (
        product.serving(index, index.with_name("serve.log"), *options) as port,
        ProcessPoolExecutor(1) as pool,
        socket.create_connection((HOST, port)) as asker,
    ):
        before, rng, seconds = _events_today(port), random.Random(1), []
        _count(asker, rng)
        posting = pool.submit(_post, port, bodies)
        while not posting.done():
            time.sleep(PAUSE_SECONDS)
            seconds.append(_count(asker, rng))
        took, slowest = posting.result()
        sent = sum(body.count(b"\n") for body in bodies)
        if (counted := _events_today(port) - before) != sent:
            raise BenchError(f"{sent} events were posted, and {counted} count")
    waits = [duration(percentile(seconds, percent)) for percent in (50, 99)]
    return table(
        ["events", "a second", "slowest post", "counts", "median", "p99"],
        [[f"{sent:,}", f"{sent / took:,.0f}", duration(slowest), f"{len(seconds):,}", *waits]],
    )


def _bodies(lake: Lake, today: date) -> list[bytes]:
    """The tenant's latest events, each at a time of its own today, and half from new users."""
    rows = query(f"""
        SELECT json_object(
            'advertiser_id', advertiser_id, 'event_name', event_name,
            'user_id', if(user_id < '8', reverse(user_id), user_id),
            'event_time', epoch_ms(DATE '{today}') + 50 * row_number() OVER () + 1,
            'country', country, 'device', device, 'campaign', campaign
        ) FROM (
            FROM {duckdb_scan(lake.path)} WHERE advertiser_id = {TENANT}
            ORDER BY event_time DESC LIMIT {RATE * SECONDS}
        )""")
    starts = range(0, len(rows), LINES_PER_BODY)
    return ["".join(f"{it}\n" for (it,) in rows[n : n + LINES_PER_BODY]).encode() for n in starts]


def _post(port: int, bodies: list[bytes]) -> tuple[float, float]:
    """Post at the rate, and return the time that all took, and the slowest."""
    with closing(HTTPConnection(HOST, port)) as connection:
        started, slowest = time.monotonic(), 0.0
        for number, body in enumerate(bodies):
            time.sleep(max(0, started + number * LINES_PER_BODY / RATE - time.monotonic()))
            sent = time.monotonic()
            connection.request("POST", "/v1/ingest", body)
            response = connection.getresponse()
            if (reply := response.read()) and response.status != HTTPStatus.OK:
                raise BenchError(f"a post failed: {reply.decode()}")
            slowest = max(slowest, time.monotonic() - sent)
        return time.monotonic() - started, slowest


def _count(asker: socket.socket, rng: random.Random) -> float:
    """Time one count. Python's HTTP client would take longer than the answer does."""
    names = "".join(f"&any={name}" for name in rng.sample(NAMES, 2))
    target = f"/v1/count?tenant={TENANT}&days={rng.choice([1, 7, 30, 60, 180])}{names}"
    started = time.perf_counter()
    asker.sendall(f"GET {target} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
    reply = asker.recv(1 << 16)
    took = time.perf_counter() - started
    if b'"results"' not in reply or b"not_live_reason" in reply:
        raise BenchError(f"a count failed: {reply.decode()}")
    return took


def _events_today(port: int) -> int:
    with closing(HTTPConnection(HOST, port)) as connection:
        connection.request("GET", f"/v1/frequency?tenant={TENANT}&days=1")
        return int(json.load(connection.getresponse())["results"][0]["total"])
