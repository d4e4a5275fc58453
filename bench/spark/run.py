"""The Spark job with executor processes on this machine, beside `build`. It needs Java 17."""

from collections.abc import Iterator

from bench.harness.setup import Setup
from bench.spark import report, runs


def run(setup: Setup) -> Iterator[str]:
    setup.install_package()
    product, lakes, lopsided = setup.product(), setup.lakes(), setup.scratch / "lopsided"
    runs.write_lopsided(lakes[0].path, lopsided)
    workloads = {f"{lakes[0].size}, lopsided": lopsided} | {str(it.size): it.path for it in lakes}
    yield report.markdown([runs.measure(product, *it, setup.scratch) for it in workloads.items()])
