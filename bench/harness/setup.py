"""What a benchmark is given."""

import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bench import ROOT, BenchError, progress
from bench.harness import process
from bench.harness.lake import Lake, Size
from bench.harness.product import Product


@dataclass(frozen=True)
class Setup:
    # Smallest first.
    sizes: list[Size]
    data: Path
    # An empty folder, removed afterwards.
    scratch: Path
    # None to compile them.
    binaries: Path | None

    def lakes(self) -> list[Lake]:
        return [Lake.open_or_make(self.data, size) for size in self.sizes]

    def product(self, *others: str) -> Product:
        """The command line, with the `others` beside it."""
        folder = self.binaries or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
        names = ["sparse-index", *others]
        if not self.binaries:
            progress("Compiling")
            process.run(["cargo", "build", "--release", "--locked", *(f"-p={it}" for it in names)])
        if missing := [name for name in names if not (folder / name).is_file()]:
            raise BenchError(f"{folder} has no {missing[0]}; leave out --binaries to compile it")
        return Product(folder / "sparse-index")

    def install_package(self) -> None:
        """The Python package, unless the binaries are given and it is there too."""
        if not (self.binaries and find_spec("sparse_index")):
            progress("Compiling the wheel")
            process.run([sys.executable, "-m", "pip", "install", "--force-reinstall", ROOT])


def rust_bench(package: str, name: str, *arguments: str | Path) -> str:
    """Run one of the crates' own benchmarks, and return its output."""
    return process.run(
        ["cargo", "bench", "--locked", "-p", package, "--bench", name, "--", *arguments]
    )
