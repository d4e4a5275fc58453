import json

import pytest

from sparse_index_spark.arguments import parse
from sparse_index_spark.columns import Role
from tests.spark.builds import job

FROM_GLUE = [
    *("--JOB_NAME", "nightly", "--JOB_ID", "j_1", "--JOB_RUN_ID", "jr_1", "--enable-metrics"),
    *("--job-bookmark-option", "job-bookmark-disable", "--TempDir", "s3://temp/"),
    *("--tenant-internal", "glue", "--conf", "a=1 --conf b=2", "--enable-job-insights=true"),
]
OWN = ["s3://lake/a", "--out", "s3://index", "--tenant-column", "--not a flag", "s3://lake/b"]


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
    options = parse(words)
    assert (options.paths, options.out) == (["s3://lake/a", "s3://lake/b"], "s3://index")
    assert options.columns.given == {Role.TENANT: "--not a flag"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([*OWN, "--horizn", "7", *FROM_GLUE], "--horizn"),
        ([*OWN, "--user-colum", "id"], "--user-colum"),
        (["--arguments", json.dumps([*OWN, "--horizn"]), *FROM_GLUE], "--horizn"),
        (["--arguments", json.dumps(OWN), "--horizn", "7", *FROM_GLUE], "move"),
        (["--arguments", "lake --dry-run"], "JSON list"),
        ([*OWN, "--incremental"], "use `sparse-index build --incremental`"),
        ([*OWN, "--preset", "segment"], "the job does not have it"),
        ([*OWN, "--merge-similar-names"], "the job does not have it"),
        ([*OWN, "--input-timezone=UTC"], "the job does not have it"),
        ([*OWN, "--user-column=a", "--user-column", "b"], "takes --user-column once"),
        ([*OWN, "--force"], "`sparse-index activate`"),
        ([*OWN, "--table", "events"], "either PATH... or --table"),
        ([*OWN, "--no-tenant"], "not allowed with"),
        (["lake"], "--out INDEX"),
        ([*OWN, "--horizon", "3661"], "from 1 to 3660"),
        ([*OWN, "--as-of", "30/06/2026"], "such as 2026-06-30"),
        ([*OWN, "--encoding", "rot13"], "such as utf-8"),
        ([*OWN, "--complete-until", "2026-06-30T00:00:00"], "offset"),
        ([*OWN, "--complete-until", "2999-06-30T00:00:00Z"], "in the future"),
        ([*OWN, "--complete-until-lag", "2"], "such as 90m"),
        ([*OWN, "--count-up-to", "33"], "from 1 to 32"),
        ([*OWN, "--paths", "7,0"], "such as 7,30"),
        ([*OWN, "--paths", "7,181"], "--paths 181 is past the horizon of 180 days"),
        ([*OWN, "--paths", ",".join(map(str, range(1, 18)))], "at most 16 windows"),
        ([*OWN, "--paths", "7", "--max-path-length", "10001"], "from 1 to 10000"),
        ([*OWN, "--max-path-length", "9"], "as in --paths 7,30"),
        ([*OWN, "--value-column", "price"], "as in --paths 7,30"),
        ([*OWN, "--order-column", "step"], "as in --paths 7,30"),
    ],
)
def test_a_wrong_call_says_what_is_right(words: list[str], expected: str) -> None:
    outcome = job(*words)
    assert outcome.status == 2
    assert expected in outcome.errors
