"""The stack on an emulator of its own, with functions compiled for this machine."""

import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import progress
from bench.harness import process
from tests.aws.harness import cdk
from tests.aws.harness.cli import Cli
from tests.aws.harness.emulator import Emulator
from tests.aws.harness.stack import LIVE_FUNCTIONS, Stack


@contextmanager
def start(binaries: Path, **context: str) -> Iterator[tuple[Stack, Cli]]:
    progress("Deploying")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Emulator.start(Path(scratch), enforce_iam=False) as emulator,
    ):
        for kind in LIVE_FUNCTIONS:
            packaged = bootstrap(emulator, kind)
            packaged.parent.mkdir(parents=True)
            # As cargo-lambda does.
            process.run(["strip", "-o", packaged, binaries / kind])
        cdk.bootstrap(emulator)
        outputs = cdk.deploy(
            emulator,
            "app/main.ts",
            architecture="arm64" if platform.machine() == "aarch64" else "x86_64",
            prebuiltFunctions=str(_functions(emulator)),
            **context,
        )
        yield Stack(emulator, outputs), Cli(binaries / "sparse-index", emulator.environment)


def bootstrap(emulator: Emulator, kind: str) -> Path:
    """The binary that a function was deployed with."""
    return _functions(emulator) / kind / "bootstrap"


def _functions(emulator: Emulator) -> Path:
    return emulator.scratch / "functions"
