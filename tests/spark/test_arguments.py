import json

import pytest

from sparse_index_spark.glue import own_arguments
from tests.spark.builds import job

FROM_GLUE = [
    *("--JOB_NAME", "nightly", "--JOB_ID", "j_1", "--JOB_RUN_ID", "jr_1", "--enable-metrics"),
    *("--job-bookmark-option", "job-bookmark-disable", "--TempDir", "s3://temp/"),
    *("--tenant-internal", "glue", "--conf", "a=1 --conf b=2", "--enable-job-insights=true"),
]
OWN = ["s3://lake/a", "--out", "s3://index", "--tenant-column", "a b", "s3://lake/b"]


@pytest.mark.parametrize(
    "words",
    [
        [*FROM_GLUE, *OWN],
        [*OWN, *FROM_GLUE],
        ["--arguments", json.dumps(OWN), *FROM_GLUE],
        [*FROM_GLUE, "--new-in-glue", "1", f"--arguments={json.dumps(OWN)}"],
    ],
)
def test_glues_own_arguments_are_passed_over(words: list[str]) -> None:
    assert own_arguments(words) == OWN


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([*OWN, "--horizn", "7", *FROM_GLUE], "--horizn"),
        ([*OWN, "--user-colum", "id"], "--user-colum"),
        (["--arguments", json.dumps([*OWN, "--horizn"]), *FROM_GLUE], "--horizn"),
        (["--arguments", json.dumps(OWN), "--horizn", "7", *FROM_GLUE], "move"),
        (["--arguments", "lake --dry-run"], "JSON list"),
        ([*OWN, "--incremental"], "use `sparse-index build --incremental`"),
        ([*OWN, "--force"], "`sparse-index activate`"),
        ([*OWN, "--max-shrink", "5"], "`sparse-index activate`"),
        ([*OWN, "--table", "events"], "cannot be used with"),
        (["lake"], "--out <INDEX>"),
        (["lake", "--out", "s3://bucket/folder"], "whole bucket"),
        ([*OWN, "--horizon", "3661"], "3660"),
        ([*OWN, "--complete-until-lag", "2"], "such as 2d"),
        ([*OWN, "--memory", "100MB"], "at least 512"),
    ],
)
def test_a_wrong_call_says_what_is_right(words: list[str], expected: str) -> None:
    outcome = job(*words)
    assert outcome.status == 2
    assert expected in outcome.errors
