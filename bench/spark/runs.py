"""One workload, built by Spark and by the binary."""

import json
import os
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyspark

from bench import ROOT, BenchError, progress
from bench.harness import process
from bench.harness.lake import Lake, Size, duckdb_scan, quoted
from bench.harness.product import Product
from bench.spark import event_log
from bench.spark.event_log import Stage
from bench.timelines.mix import QUESTIONS

HEAP = "1g"
OPTIONS = ("--property", "campaign", "--value-column", "value")
COMPARED_REQUESTS = 100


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
        built = product.build([lake], folder / "binary", *OPTIONS)
        product.run("activate", folder / "spark")
        _require_equal(product, lake, folder)
        (log,) = folder.glob("app-*")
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
        "spark.executor.memory": HEAP,
        "spark.ui.enabled": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": folder,
        "spark.local.dir": folder,
    }
    return [
        *("env", f"SPARK_HOME={Path(pyspark.__file__).parent}", "SPARK_SCALA_VERSION=2.12"),
        *("SPARK_LOCAL_IP=127.0.0.1", f"PYSPARK_PYTHON={sys.executable}", "spark-submit"),
        # An executor process for each core, with a gigabyte.
        *("--master", f"local-cluster[{os.cpu_count()},1,1024]", "--driver-memory", HEAP),
        *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
        *(ROOT / "spark" / "build.py", lake, "--out", folder / "spark", *OPTIONS),
    ]


def _require_equal(product: Product, lake: Path, folder: Path) -> None:
    """Every tenant's sets, and a sample of what timelines answer."""
    draw, tenants = random.Random(1), Lake(Size(0, ""), lake).tenants()
    sample = draw.choices(tenants, [it.events for it in tenants], k=COMPARED_REQUESTS)
    requests = [{"op": "sets", "tenant": it.id, "days": [1, 30, 180]} for it in tenants]
    requests += [ask(draw, it) | {"tenant": it.id} for ask in QUESTIONS.values() for it in sample]
    (folder / "requests").write_text("\n".join(map(json.dumps, requests)))
    ours, theirs = (
        product.run("query", folder / it, folder / "requests") for it in ("spark", "binary")
    )
    for request, *lines in zip(requests, ours.splitlines(), theirs.splitlines(), strict=True):
        if json.loads(lines[0])["results"] != json.loads(lines[1])["results"]:
            raise BenchError(f"Spark's generation gives another answer to {request}")


def _largest_tenant_share(lake: Path) -> float:
    with duckdb.connect() as db:
        sizes = f"SELECT count(*) AS events FROM {duckdb_scan(lake)} GROUP BY advertiser_id"
        return float(db.sql(f"SELECT max(events) / sum(events) FROM ({sizes})").fetchall()[0][0])
