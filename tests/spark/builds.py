"""Runs the Spark job and the binary, and compares what they make of the same input."""

import io
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparse_index_spark.cli import main
from tests.spark.generation import Generation

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SPARSE_INDEX_BINARY", ROOT / "target" / "debug" / "sparse-index"))
# The other fields must be equal.
OWN_FIELDS = {"generation", "bytes", "spilled_bytes", "bad_rows", "rows", "extras"}

# The job keeps no options, builds no timelines, and never stops for similar names.
BINARYS_OWN_FIELDS = {"recipe", "timelines", "directories", "blocks"}
AS_THE_JOB = "--keep-similar-names"

Word = str | Path


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    errors: str

    def json(self) -> Any:
        assert self.status == 0, self.errors
        return json.loads(self.output)


def job(*words: Word) -> Outcome:
    """In the tests' own session."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        status = main([str(word) for word in words])
    return Outcome(status, output.getvalue(), errors.getvalue())


def binary(*words: Word) -> Outcome:
    done = subprocess.run([BINARY, *words], capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout, done.stderr)


def new_index(beside: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix="index ", dir=beside.parent))


def build_both(source: Path, *options: Word, for_binary: Sequence[Word] = ()) -> Generation:
    """Gives Spark's generation, if it equals the binary's."""
    return build_pair(source, *options, for_binary=for_binary)[0]


def build_pair(
    source: Path, *options: Word, for_binary: Sequence[Word] = ()
) -> tuple[Generation, Generation]:
    """Gives Spark's generation and the binary's, if they are equal."""
    ours, theirs = new_index(source), new_index(source)
    built = Generation(ours, job(source, "--out", ours, "--json", *options).json())
    for_binary = [AS_THE_JOB, *_layers_of_the_job(options), *for_binary]
    report = binary("build", source, "--out", theirs, "--json", *options, *for_binary).json()
    expected = Generation(theirs, report)
    assert_same(built, expected)
    return built, expected


def _layers_of_the_job(options: Sequence[Word]) -> list[str]:
    """The binary builds no paths without timelines."""
    return [] if "--paths" in options else ["--sets-only"]


def assert_same(built: Generation, expected: Generation) -> None:
    assert built.states() == expected.states()
    assert built.index_rows() == expected.index_rows()
    assert built.waiting() == expected.waiting()
    assert built.index_rows("repeats") == expected.index_rows("repeats")
    assert built.paths() == expected.paths()
    assert built.manifest.keys() == expected.manifest.keys() - BINARYS_OWN_FIELDS
    if extras := expected.manifest.get("extras"):
        own = extras | {"built_by": built.report["generation"]}
        assert built.manifest["extras"] == built.report["extras"] == own
    assert_same_report(built.report, expected.report)


def dry_run_both(source: Path, *options: Word) -> dict[str, Any]:
    report = job(source, "--dry-run", "--json", *options).json()
    expected = binary(
        "build", source, "--dry-run", "--json", *options, *_layers_of_the_job(options)
    ).json()
    assert_same_report(report, expected)
    return report


def assert_same_report(report: dict[str, Any], expected: dict[str, Any]) -> None:
    assert report.keys() == expected.keys() - BINARYS_OWN_FIELDS
    for field in report.keys() - OWN_FIELDS:
        assert report[field] == expected[field], field
    assert len(report["bad_rows"]) == len(expected["bad_rows"])


def refusal(source: Path, *options: Word, status: int = 1) -> str:
    """The error of a job that must fail, and leave nothing behind."""
    index = new_index(source)
    outcome = job(source, "--out", index, *options)
    assert (outcome.status, outcome.output) == (status, ""), outcome.errors
    assert outcome.errors.startswith("error: ")
    assert "\tat " not in outcome.errors
    assert not list(index.glob("generations/*"))
    return outcome.errors


def write(folder: Path, files: dict[str, str | bytes]) -> Path:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def skipped(report: dict[str, Any]) -> dict[str, int]:
    return {cause: rows for cause, rows in report["rows_skipped"].items() if rows}
