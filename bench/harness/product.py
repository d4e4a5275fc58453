"""The command line of sparse-index, as the benchmark uses it."""

import json
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import BenchError
from bench.harness import process
from bench.harness.process import Cost

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Totals:
    events: int
    tenants: int
    users: int
    sets: int
    rows: int


@dataclass(frozen=True)
class Built:
    cost: Cost
    totals: Totals
    index_bytes: int
    spilled_bytes: int
    checksums: dict[str, list[str]]


@dataclass(frozen=True)
class Product:
    binary: Path

    def run(self, *arguments: str | Path) -> str:
        return process.run([self.binary, *arguments])

    @contextmanager
    def serving(self, index: Path, log: Path, *options: str) -> Iterator[int]:
        """Run `serve`, and yield its port."""
        command = [str(self.binary), "serve", str(index), "--listen", f"{HOST}:0", *options]
        # An unread pipe could fill up and stall the server; a file cannot.
        with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr) as server:
            try:
                while not (found := re.search(r"listening on http://\S+:(\d+)\n", log.read_text())):
                    if server.poll() is not None:
                        raise BenchError(f"`serve` did not start\n{log.read_text()}")
                    time.sleep(0.02)
                yield int(found[1])
            finally:
                server.terminate()

    def build(self, inputs: Sequence[Path], index: Path, *options: str) -> Built:
        command: process.Command = [self.binary, "build", *inputs, "--out", index, "--json"]
        cost, output = process.timed([*command, *options])
        report = json.loads(output)
        totals = report["totals"]
        generation = index / "generations" / report["generation"]
        manifest = json.loads((generation / "manifest.json").read_text())
        return Built(
            cost,
            Totals(
                events=report["rows_read"],
                tenants=totals["tenants"],
                users=totals["users"],
                sets=totals["sets"],
                rows=totals["rows"],
            ),
            index_bytes=report["bytes"],
            spilled_bytes=report["spilled_bytes"],
            checksums={
                kind: [file["sha256"] for file in manifest[kind]] for kind in ("sets", "users")
            },
        )
