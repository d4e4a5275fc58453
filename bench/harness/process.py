"""Running other programs, and finding what they cost."""

import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from bench import ROOT, BenchError

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int

    @classmethod
    def of_repeats(cls, repeats: Sequence[Self]) -> Self:
        """The median time and the highest peak."""
        return cls(
            statistics.median(repeat.seconds for repeat in repeats),
            max(repeat.peak_bytes for repeat in repeats),
        )


def module(name: str, *arguments: str | Path) -> Command:
    """The command that runs one of the benchmark's modules in a process of its own."""
    return [sys.executable, "-m", f"bench.{name}", *arguments]


def run(command: Command) -> str:
    """Run a command to its end, and return its output."""
    return _run(command, subprocess.PIPE)


def timed(command: Command) -> tuple[Cost, str]:
    """Run a command with its output going to a file, and return its cost and that output."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.TemporaryFile("w+") as output:
        stopwatch = [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("stopwatch.py")),
            report.name,
        ]
        _run(command, output, launcher=stopwatch)
        seconds, peak_bytes = report.read().split()
        output.seek(0)
        return Cost(float(seconds), int(peak_bytes)), output.read()


def _run(command: Command, stdout: int | IO[str], launcher: Command = ()) -> str:
    try:
        done = subprocess.run(
            [*launcher, *command], cwd=ROOT, stdout=stdout, stderr=subprocess.PIPE, text=True
        )
    except OSError as error:
        raise BenchError(f"could not run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        spelled = shlex.join(map(str, command))
        raise BenchError(f"`{spelled}` ended with status {done.returncode}\n{done.stderr.strip()}")
    return done.stdout
