"""The command line of sparse-index, as the benchmark uses it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.harness import process
from bench.harness.process import Cost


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
