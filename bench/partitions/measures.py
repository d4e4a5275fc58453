"""Each measurement, as rows of a name and a figure."""

import json
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from bench import BenchError
from bench.harness import process, units
from bench.harness.process import Cost
from bench.harness.setup import rust_bench
from bench.partitions import lake as sensors
from tests.trino.harness.proxy import proxying
from tests.trino.harness.server import Endpoint, Server
from tests.trino.harness.stub import Exchange, stub

Row = tuple[str, str]

TABLE = "hive.iot.readings"
REPEATS = 5
WARM_UPS = 2
# Java compiles what a short query runs only after many of them.
SHORT_WARM_UPS = 100
ROUND_TRIPS = 2_000
LOOKUPS = 200_000
TRUST = ["--trust-sealed", "--trust-unmasked"]


def _keys(count: int) -> list[str]:
    draw = random.Random(1)
    return [sensors.sensor(draw.randrange(sensors.SENSORS)) for _ in range(count)]


def _query(key: str) -> str:
    return f"SELECT * FROM {TABLE} WHERE sensor_id = '{key}'"


def building(binary: Path, lake: Path, index: Path) -> Iterator[Row]:
    """Leaves `index` built."""
    build: process.Command = [binary, "partitions", "build", lake, "--out", index, "--json"]
    build = [*build, "--table", TABLE, "--key", "sensor_id"]
    process.run(build)
    updates = []
    for repeat in range(REPEATS):
        late = sensors.write_hour(lake, 100, "late.parquet", seed=sensors.HOURS + repeat)
        try:
            cost, output = process.timed([binary, "partitions", "update", index, "--json"])
        finally:
            late.unlink()
        if json.loads(output)["read"] != 1:
            raise BenchError(f"an update did not read just the changed partition: {output}")
        updates.append(cost)
    builds = [process.timed(build) for _ in range(REPEATS)]
    full, update = Cost.of_repeats([cost for cost, _ in builds]), Cost.of_repeats(updates)
    report = json.loads(builds[-1][1])
    size, keys, share = report["bytes"], report["keys"], update.seconds / full.seconds
    yield "Full build", f"{units.duration(full.seconds)}, {units.size(full.peak_bytes)}"
    yield "Index", f"{units.size(size)} for {keys:,} keys: {size / keys:.1f} bytes a key"
    figure = f"{units.duration(update.seconds)}: {share:.1%} of a full build"
    yield "Update of one partition", figure


def looking_up(index: Path) -> Iterator[Row]:
    keys = index.with_name("keys")
    keys.write_text("\n".join(_keys(LOOKUPS)))
    output = rust_bench("sparse-index-partitions", "lookups", index, keys)
    times = [int(nanoseconds) / 1e9 for nanoseconds in output.split()]
    yield "Look-up, in-process", _spread(times)


def overhead(binary: Path, index: Path) -> Iterator[Row]:
    """Trino's own time varies by far more than the proxy takes, so a stub stands in for it."""

    def answer(exchange: Exchange) -> None:
        link = f"http://{exchange.headers['Host']}/v1/statement/1"
        exchange.reply(json.dumps({"nextUri": link} if exchange.body else {"data": [[1]]}).encode())

    def ask(connection: HTTPConnection, sql: str) -> float:
        started = time.perf_counter()
        connection.request("POST", "/v1/statement", sql.encode())
        connection.request("GET", urlsplit(json.load(connection.getresponse())["nextUri"]).path)
        connection.getresponse().read()
        return time.perf_counter() - started

    log = index.with_name("overhead.log")
    with stub(answer) as url, proxying(binary, url, log, "--partitions", index, *TRUST) as proxy:
        direct, proxied = (HTTPConnection(urlsplit(to).netloc) for to in (url, proxy.url))
        queries = map(_query, _keys(ROUND_TRIPS))
        added = [ask(proxied, sql) - ask(direct, sql) for sql in queries]
    if log.read_text().count("pruned") != ROUND_TRIPS:
        raise BenchError("the proxy did not rewrite every query")
    yield "Added by the proxy, on trust", _spread(added)


@dataclass(frozen=True)
class Scan:
    rows: list[list[object]]
    seconds: float
    bytes_read: int
    # Trino leaves out the files that it reads and then discards by their dictionaries.
    bytes_reported: int
    splits: int

    @classmethod
    def of(cls, sql: str, endpoint: Endpoint, server: Server) -> Self:
        started, before = time.perf_counter(), server.bytes_read()
        rows, figures = endpoint.run(sql)
        seconds, read = time.perf_counter() - started, server.bytes_read() - before
        return cls(
            sorted(rows), seconds, read, figures["physicalInputBytes"], figures["totalSplits"]
        )


def scanning(binary: Path, server: Server, lake: Path, index: Path) -> Iterator[Row]:
    server.add_table("iot.readings", lake, sensors.COLUMNS, sensors.PARTITIONED_BY)
    queries = list(map(_query, _keys(WARM_UPS + REPEATS)))
    with (
        proxying(binary, server.url, index.with_name("scan.log"), "--partitions", index) as proxy,
        proxying(
            binary, server.url, index.with_name("trust.log"), "--partitions", index, *TRUST
        ) as trusting,
        proxying(
            binary, server.url, index.with_name("sealed.log"), "--partitions", index, TRUST[0]
        ) as sealed,
    ):
        ways = {"directly": server, "through the proxy": proxy, TRUST[0]: sealed}
        ways["on trust in both"] = trusting
        for key in _keys(SHORT_WARM_UPS):
            trusting.run(_query(key))
        rounds = [[Scan.of(sql, way, server) for way in ways.values()] for sql in queries]
        length = len(proxy.rewrite(queries[0])["sql"])
    if any(scan.rows != direct.rows for direct, *proxied in rounds for scan in proxied):
        raise BenchError("the proxy changed a query's rows")
    read, medians = [], []
    for position, way in enumerate(ways):
        scans = [each[position] for each in rounds[WARM_UPS:]]
        read.append(statistics.mean(scan.bytes_read for scan in scans))
        medians.append(statistics.median(scan.seconds for scan in scans))
        seconds = f"{units.duration(medians[-1])} ({units.times(medians[0] / medians[-1])})"
        splits = statistics.mean(scan.splits for scan in scans)
        reported = units.size(statistics.mean(scan.bytes_reported for scan in scans))
        figure = (
            f"{seconds}, {splits:,.0f} splits, {units.size(read[-1])} read ({reported} reported)"
        )
        yield f"One sensor's rows, {way}", figure
    yield "Fewer bytes read", units.times(read[0] / read[1])
    yield "A rewritten query", f"{length:,} characters"


def _spread(seconds: list[float]) -> str:
    mean, p99 = statistics.mean(seconds), units.percentile(seconds, 99)
    return f"{units.duration(mean)} on average, {units.duration(p99)} at p99"
