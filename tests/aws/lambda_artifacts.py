"""The x86_64 build of docs/deploying.md, deployed unchanged. `scripts/test lambda` runs this."""

import json
import os

from .conftest import caller_of, operator_of
from .harness import ROOT, cdk
from .harness.processes import run
from .harness.source import MAPPING, Source
from .harness.stack import Stack
from .live_index import LiveIndex, recent_events

TENANTS = ["books", "shoes"]


def test_they_load_stream_fold_and_answer(emulator, binaries, csv_of):
    lines = (ROOT / "docs" / "deploying.md").read_text().splitlines()
    [build] = [line for line in lines if line.startswith("cargo lambda") and "--x86-64" in line]
    run(build.split(), emulator.environment)
    artifacts = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "lambda"

    cdk.bootstrap(emulator)
    context = {"prebuiltFunctions": str(artifacts), "architecture": "x86_64"}
    context |= {"stackName": "live", "stream": json.dumps(MAPPING)}
    stack = Stack(emulator, cdk.deploy(emulator, "test/support/app-with-roles.ts", **context))
    live = LiveIndex(stack, operator_of(stack, binaries), caller_of(stack), Source(stack), csv_of)

    built, streamed = recent_events(1, TENANTS, 200), recent_events(2, TENANTS, 20)
    generation = live.build(built)
    live.assert_counts(generation, built)
    live.source.put(streamed)
    live.drain()
    live.assert_counts(generation, built + streamed)
    live.assert_counts(live.fold(), built + streamed)
