"""The job's generation against the binary's. The rules themselves are tested in Rust."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparse_index_spark import cluster
from tests.python.conftest import make_events
from tests.spark.builds import ROOT, binary, build_both, job

INPUTS = ROOT / "crates" / "cli" / "tests" / "inputs"
EVERYTHING = "--property campaign --value-column value --count-up-to 3 --paths 7,30"


def test_every_layer_of_a_tenant_that_spans_parts(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "OUTPUTS_PER_FETCH", 1)
    sizes = ["--rows", "30000", "--tenants", "20", "--days", "4", "--properties"]
    subprocess.run([sys.executable, ROOT / "bench" / "workload.py", lake, *sizes], check=True)
    huge = make_events(90_000, days=30).set_column(
        1, "user_id", pa.array(f"{n}" for n in range(90_000))
    )
    pq.write_table(huge.set_column(0, "advertiser_id", pa.repeat(7, 90_000)), lake / "000000_0")
    (lake / "a copy").write_bytes((lake / "000000_0").read_bytes())
    days = ["--timezone", "America/Lima", "--as-of", "2026-06-28", "--horizon", "50"]
    waiting = ["--complete-until", "2026-07-01T00:00:00Z"]
    report = build_both(lake, tmp_path, *EVERYTHING.split(), *days, *waiting)
    [manifest] = tmp_path.glob(f"*/generations/{report['generation']}/manifest.json")
    manifest = json.loads(manifest.read_text())
    assert manifest["users"][-1]["first_tenant"] == "7" and manifest["waiting"]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("amplitude-zip", "--preset amplitude", "'users': 4"),
        ("segment-file-without-tracks", "--preset segment --sets-only", "'users': 4"),
        ("per-file-column-choice", "", "--event-column"),
        ("float-ids-csv", "", "--merge-similar-names"),
        ("spark-csv-backslash-quotes", "", "row 2"),
    ],
)
def test_exports_and_their_errors(spark, tmp_path, name, options, expected):
    assert expected in str(build_both(INPUTS / name, tmp_path, "--no-tenant", *options.split()))


def test_a_row_that_a_later_file_replaces_is_gone(lake, tmp_path):
    header = "id,user_id,event,dt\n"
    (lake / "a.csv").write_text(f"{header}1,é,Lead,2026-06-30\n2,v,View,2026-06-29\n", "cp1252")
    (lake / "b.csv").write_text(f"{header}1,é,View,2026-06-29\n", "cp1252")
    options = ["--no-tenant", "--id-column", "id", "--encoding", "windows-1252"]
    assert build_both(lake, tmp_path, *options)["totals"]["sets"] == 1
    ours, theirs = (
        run(lake, "--dry-run", "--json", *options).json()
        for run in (job, lambda *it: binary("build", *it))
    )
    assert ours == theirs


def test_a_table_of_the_catalog(spark, lake, tmp_path):
    file = tmp_path / "events.parquet"
    pq.write_table(make_events(3_000), file)
    spark.read.parquet(str(file)).repartition(3).write.partitionBy("campaign").saveAsTable("shop")
    build_both(file, tmp_path, *EVERYTHING.split(), instead=["--table", "shop"])
    assert "--user-column" in job("--table", "shop", "--dry-run", "--user-column", "who").errors
    assert "cannot be found" in job("--table", "nowhere", "--dry-run").errors


def test_files_at_a_url(lake, tmp_path):
    pq.write_table(make_events(100), tmp_path / "events")
    build_both(tmp_path / "events", lake, instead=[f"local://{tmp_path}/events"])
