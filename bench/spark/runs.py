"""One workload, built by Spark and by the binary."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import ROOT, BenchError, progress
from bench.harness import process
from bench.harness.lake import duckdb_scan, quoted
from bench.harness.product import Product
from bench.spark import event_log
from bench.spark.event_log import Stage

HEAP = "4g"
CONTENT = {
    "users": "tenant, user, events, days",
    "sets": "tenant, list_sort(events), unnest(days), unnest(users)",
}


@dataclass(frozen=True)
class Run:
    workload: str
    events: int
    largest_tenant_share: float
    seconds: float
    build_seconds: float
    stages: list[Stage]


def write_lopsided(lake: Path, out: Path) -> None:
    """The same events, with half of the users moved to the largest tenant."""
    tenant = "if(hash(user_id) % 2 = 0, 10000, advertiser_id)"
    with duckdb.connect() as db:
        db.sql(f"""
            COPY (SELECT * REPLACE ({tenant} AS advertiser_id) FROM {duckdb_scan(lake)})
            TO {quoted(out)} (FORMAT parquet, PARTITION_BY dt)""")


def measure(product: Product, workload: str, lake: Path, scratch: Path) -> Run:
    progress(f"Building {workload}")
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        cost, _ = process.timed(_submit(lake, folder))
        built = product.build([lake], folder / "binary", "--sets-only")
        product.run("activate", folder / "spark")
        _require_equal(folder / "spark", folder / "binary")
        (log,) = folder.glob("local-*")
        return Run(
            workload=workload,
            events=built.totals.events,
            largest_tenant_share=_largest_tenant_share(lake),
            seconds=cost.seconds,
            build_seconds=built.cost.seconds,
            stages=event_log.stages(log),
        )


def _submit(lake: Path, folder: Path) -> process.Command:
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder,
        "spark.local.dir": folder,
    }
    return [
        *("spark-submit", "--master", "local[*]", "--driver-memory", HEAP),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        *(ROOT / "spark" / "build.py", lake, "--out", folder / "spark"),
    ]


def _require_equal(ours: Path, theirs: Path) -> None:
    with duckdb.connect() as db:
        for kind, columns in CONTENT.items():
            files = (quoted(index / f"generations/*/{kind}/*.parquet") for index in (ours, theirs))
            a, b = (f"SELECT {columns} FROM read_parquet({pattern})" for pattern in files)
            differing = db.sql(f"({a} EXCEPT ALL {b}) UNION ALL ({b} EXCEPT ALL {a}) LIMIT 1")
            if rows := differing.fetchall():
                raise BenchError(f"Spark's {kind} differ from the binary's, such as {rows[0]}")


def _largest_tenant_share(lake: Path) -> float:
    with duckdb.connect() as db:
        sizes = f"SELECT count(*) AS events FROM {duckdb_scan(lake)} GROUP BY advertiser_id"
        return float(db.sql(f"SELECT max(events) / sum(events) FROM ({sizes})").fetchall()[0][0])
