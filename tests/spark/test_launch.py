"""The job as it is started: shipped as on a cluster, or with something missing."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

from tests.spark.builds import ROOT, binary, job

SUBMIT = Path(pyspark.__file__).parent / "bin" / "spark-submit"


def test_a_submitted_job_that_is_killed_leaves_no_manifest(tmp_path: Path) -> None:
    events = {"tenant": ["t"], "user_id": ["u"], "event": ["View"], "dt": [date(2026, 6, 30)]}
    pq.write_table(pa.table(events), tmp_path / "events.parquet")
    package = shutil.make_archive(
        str(tmp_path / "job"), "zip", ROOT / "spark", "sparse_index_spark"
    )
    command = [
        *(SUBMIT, "--master", "local[1]", "--conf", "spark.ui.enabled=false"),
        *("--driver-java-options", "-XX:TieredStopAtLevel=1", "--py-files", package),
        shutil.copy(ROOT / "spark" / "build.py", tmp_path),
        *("--JOB_RUN_ID", "jr_1", "--arguments", json.dumps(["events.parquet", "--out", "index"])),
    ]
    environment = os.environ | {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(SUBMIT.parents[1]),
    }
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True) as submit:
        while not list(tmp_path.glob("index/generations/*/users/*.parquet")):
            assert submit.poll() is None
            time.sleep(0.02)
        os.killpg(submit.pid, signal.SIGKILL)
    assert not list(tmp_path.glob("index/generations/*/manifest.json"))
    assert binary("activate", tmp_path / "index").status == 1


def test_without_java_the_error_says_so(tmp_path: Path) -> None:
    command = [sys.executable, ROOT / "spark" / "build.py", tmp_path, "--dry-run"]
    environment = os.environ | {"JAVA_HOME": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(
        "error: Spark did not start; install Java 17, or set JAVA_HOME to it\n"
    )


def test_on_glue_a_failure_is_an_exception_with_its_cause(tmp_path: Path) -> None:
    command = [sys.executable, ROOT / "spark" / "build.py", tmp_path, "--dry-run", "--horizn=7"]
    done = subprocess.run([*command, "--JOB_RUN_ID", "jr_1"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "RunFailedError: unrecognized arguments: --horizn=7" in done.stderr.splitlines()[-1]


def test_without_boto3_a_stack_is_given_by_its_bucket(
    lake: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setitem(sys.modules, "boto3", None)
    outcome = job(lake, "--out", "stack://shop")
    assert outcome.status == 1
    assert "--out s3://BUCKET" in outcome.errors
