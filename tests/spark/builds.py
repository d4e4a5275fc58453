"""Runs the Spark job and the binary, and compares what they make of the same input."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import duckdb

from sparse_index_spark import cli
from tests.docs.commands import BINARY

ROOT = Path(__file__).resolve().parents[2]
# How users are cut into files and shards may differ, and so may these.
OWN_FIELDS = {"generation", "bytes", "spilled_bytes", "timelines", "extras"}

Word = str | Path


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    errors: str

    def json(self) -> Any:
        assert self.status == 0, self.errors
        return json.loads(self.output)


def job(*words: Word, main: Callable[[Sequence[str]], int] = cli.build) -> Outcome:
    """In the tests' own session. Rust writes the report, and knows nothing of `sys.stdout`."""
    with tempfile.TemporaryFile("w+") as output, redirect_stderr(StringIO()) as errors:
        usual = os.dup(1)
        os.dup2(output.fileno(), 1)
        try:
            status = main([str(word) for word in words])
        finally:
            os.dup2(usual, 1)
            os.close(usual)
        output.seek(0)
        return Outcome(status, output.read(), errors.getvalue())


def binary(*words: Word, lines: str = "") -> Outcome:
    done = subprocess.run([BINARY, *words], input=lines, capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout, done.stderr)


def build_both(source: Path, folder: Path, *options: Word, instead: Sequence[Word] = ()) -> Any:
    """Gives the report or the error, once the job's is seen to be the binary's."""
    ours, theirs = (Path(tempfile.mkdtemp(prefix="index ", dir=folder)) for _ in range(2))
    built = job(*instead or [source], "--out", ours, "--json", *options)
    expected = binary("build", source, "--out", theirs, "--json", *options)
    if expected.status != 0:
        assert (built.status, built.errors) == (expected.status, expected.errors)
        assert not list(ours.glob("generations/*"))
        return built.errors
    report, expected = built.json(), expected.json()
    for field in expected.keys() - OWN_FIELDS - ({"files"} if instead else set()):
        assert report[field] == expected[field], field
    assert binary("activate", ours).status == 0
    assert contents(ours) == contents(theirs)
    assert answers(ours, report) == answers(theirs, expected)
    return report


def contents(index: Path) -> dict[str, Any]:
    [generation] = index.glob("generations/*")
    found = {"waiting": [file.read_bytes() for file in generation.glob("waiting/*")]}
    for kind in ["users", "sets", "repeats", "paths"]:
        if files := sorted(map(str, generation.glob(f"{kind}/*"))):
            found[kind] = duckdb.execute("FROM read_parquet(?)", [files]).fetchall()
    return found


def answers(index: Path, report: dict[str, Any]) -> Any:
    """Of the timelines, with what they say of themselves."""
    if not (timelines := report.get("timelines")):
        return None
    by = [word for name in timelines["properties"][:1] for word in ("--by", name)]
    questions = [["events", "--every", "month"], ["frequency", *by], ["next"]]
    questions += [["values", *by]] * timelines["has_values"]
    window = ["--all-tenants", "--days", str(report["horizon_days"] - 1 or 1)]
    rows = [binary(op, index, *window, *words) for op, *words in questions]
    assert all(it.status == 0 and it.output for it in rows), rows
    return rows, timelines["totals"]["rows"], {**timelines, "built_by": None, "totals": None}
