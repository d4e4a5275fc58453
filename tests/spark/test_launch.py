"""The job as it is started with something missing. tests/aws starts it as Glue does."""

import os
import subprocess
import sys
from pathlib import Path

from tests.spark.builds import ROOT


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
    assert "RunFailedError: unexpected argument '--horizn'" in done.stderr
