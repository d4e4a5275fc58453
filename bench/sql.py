"""Every advertiser's distinct users: on Trino, through the proxy, on DuckDB and by the command."""

import csv
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from statistics import median

import duckdb

from bench import ROOT, BenchError
from bench.harness import process
from bench.harness.lake import duckdb_scan, last_day
from bench.harness.markdown import table
from bench.harness.setup import Setup
from bench.harness.units import duration, times
from tests.trino.harness.proxy import proxying
from tests.trino.harness.server import running

WARM_UPS = 2
REPEATS = 5
# Java compiles what a short query runs only after many of them.
SHORT_WARM_UPS = 200
COLUMNS = "advertiser_id bigint, user_id varchar, event_name varchar, event_time timestamp"
EVENTS = "'PageView', 'AddToCart', 'Purchase'"

Way = Callable[[str], Iterable[Sequence[str | int]]]


def _seconds(ways: dict[str, Way], sql: str) -> dict[str, float]:
    """The median of each way, which take turns."""
    taken: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(WARM_UPS + REPEATS):
        answers = set()
        for name, way in ways.items():
            started = time.perf_counter()
            rows = way(sql)
            taken[name].append(time.perf_counter() - started)
            answers.add(frozenset((int(tenant), int(users)) for tenant, users in rows))
        if len(answers) != 1:
            raise BenchError(f"the answers differ for {sql}")
    return {name: median(each[WARM_UPS:]) for name, each in taken.items()}


def run(setup: Setup) -> Iterator[str]:
    product, lake, index = setup.product(), setup.lakes()[-1], setup.scratch / "index"
    product.build([lake.path], index)
    trino = Path(process.run([ROOT / "scripts" / "install-trino"]).strip())
    options = [f"--index=hive.ads.events={index}", "--index-user=*"]
    with (
        duckdb.connect() as db,
        running(trino, setup.scratch, for_speed=True) as server,
        proxying(product.binary, server.url, setup.scratch / "log", *options) as proxy,
    ):
        db.execute(f"CREATE VIEW events AS FROM {duckdb_scan(lake.path)}")
        server.add_table("ads.events", lake.path, COLUMNS, {"dt": "date"})
        ways: dict[str, Way] = {
            "Trino": lambda sql: server.run(sql, schema="ads")[0],
            "Through the proxy": lambda sql: proxy.run(sql, schema="ads")[0],
            "DuckDB": lambda sql: db.sql(sql).fetchall(),
            "`sparse-index sql`": lambda sql: csv.reader(
                product.run("sql", index, sql, "--format=csv").splitlines()[1:]
            ),
        }
        sql = f"""SELECT advertiser_id, count(DISTINCT user_id) FROM events
            WHERE dt > DATE '{last_day(lake.path) - timedelta(30)}' AND event_name IN ({EVENTS})
            GROUP BY 1"""
        for _ in range(SHORT_WARM_UPS):
            ways["Through the proxy"](sql)
        seconds = _seconds(ways, sql)
        if proxy.metric("proxy_queries_total", answered_by="trino"):
            raise BenchError(f"the index did not answer every query\n{proxy.log.read_text()}")
    slow, fast, peer, own = seconds.values()
    ratios = ["", times(slow / fast), "", times(peer / own)]
    rows = zip(seconds, map(duration, seconds.values()), ratios, strict=True)
    yield table(["", "time", "faster"], rows)
