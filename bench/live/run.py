"""Increments, `serve --live`, and a stack's stream. docs/performance.md has the method."""

from collections.abc import Iterator

from bench.harness.setup import Setup
from bench.live import increments, posting, stack
from tests.aws.harness.stack import LIVE_FUNCTIONS


def run(setup: Setup) -> Iterator[str]:
    product = setup.product(*LIVE_FUNCTIONS)
    for lake in setup.lakes():
        yield f"## {lake.size} events"
        index = setup.scratch / f"index-{lake.size}"
        yield increments.measure(product, lake, index)
        yield posting.measure(product, lake, index)
        yield from stack.measure(product, lake, setup.scratch)
