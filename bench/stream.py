"""The stream's logic, over a store in memory."""

from collections.abc import Iterator

from bench.harness.markdown import paragraph, table
from bench.harness.setup import Setup, rust_bench


def run(setup: Setup) -> Iterator[str]:
    for lake in setup.lakes():
        for block in rust_bench("sparse-index-update", "stream", lake.path).strip().split("\n\n"):
            header, *rows = (line.split("\t") for line in block.splitlines())
            yield table(header, rows) if "\t" in block else paragraph(block)
