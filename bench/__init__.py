"""The benchmarks. `bench/run` starts them."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class BenchError(Exception):
    """A measurement could not be made."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
