"""Measure first answers: their time from a folder, and what they read on an emulator."""

import json
import random
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bench import BenchError, progress
from bench.aws import deployment, functions
from bench.aws.queries import ask, event
from bench.counts.mix import SEED, Request
from bench.harness.lake import Tenant
from bench.harness.markdown import table
from bench.harness.product import Product
from bench.harness.units import duration, size
from bench.timelines import mix
from bench.timelines.queries import asking
from tests.aws.harness import Json
from tests.aws.harness.calls import Call
from tests.aws.harness.stack import Stack

# Each call is held this long, so that calls which wait for none arrive together.
DELAY_SECONDS = 0.5
# A reader's first request also finds the active generation, so that one is about no tenant.
WARM_UP = {"tenant": "nobody", "live": False, "days": 7, "every": "day"}


def measure(product: Product, index: Path, tenants: list[Tenant]) -> str:
    with deployment.start(product.binary.parent) as (stack, _):
        progress("  loading the emulator")
        (generation,) = index.glob("generations/*")
        stack.upload(generation)
        while not stack.pointer():
            time.sleep(1)
        rows = list(_rows(product, index, stack, tenants))
    return table(["question", "tenant", "time", "rounds", "requests", "read from S3"], rows)


def _rows(
    product: Product, index: Path, stack: Stack, tenants: list[Tenant]
) -> Iterator[list[str]]:
    for name, question in mix.QUESTIONS.items():
        for which, tenant in {"median": tenants[len(tenants) // 2], "largest": tenants[0]}.items():
            request = {"tenant": str(tenant.id)} | question(random.Random(SEED), tenant)
            if "steps" in request:
                # The steps with the most events.
                request["steps"] = ["PageView", "ViewContent", "AddToCart"]
            with asking(product, index) as ask_folder:
                ask_folder(WARM_UP)
                seconds, answer = ask_folder(request)
            response, calls, rounds = first_answer(stack, request)
            if mix.figures(response["results"]) != answer:
                raise BenchError(f"the function and the folder differ on {request}")
            ranges = [
                it.headers["Range"].removeprefix("bytes=") for it in calls if it.service == "s3"
            ]
            read = sum(int(end) + 1 - int(start) for start, end in (it.split("-") for it in ranges))
            yield [name, which, duration(seconds), str(rounds), str(len(calls)), size(read)]


def first_answer(stack: Stack, request: Request) -> tuple[Json, list[Call], int]:
    """A new reader's response, the calls that it made for it, and in how many rounds."""
    recorder = stack.emulator.recorder

    def delay(_: Call) -> bool:
        time.sleep(DELAY_SECONDS)
        return False

    with functions.start(stack, "query", recorder.server_port) as runtime:
        ask(runtime, event("count", json.dumps(WARM_UP)))
        recorder.take()
        with recorder.throttling(delay):
            _, response = ask(runtime, event(request.get("op", "count"), json.dumps(request)))
    # Now and then it also looks for the active generation, which is no read of the tenant.
    control = stack.config["controlTable"].encode()
    calls = [
        it
        for it in recorder.take(functions.CALLER)
        if it.service != "ssm" and control not in it.body
    ]
    return (
        response,
        calls,
        1 + sum(b.received - a.received > DELAY_SECONDS for a, b in pairwise(calls)),
    )
