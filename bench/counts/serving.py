"""Measure `serve` under load from wrk, at first undisturbed and then while generations swap."""

import json
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode

from bench import BenchError, progress
from bench.counts.mix import Request
from bench.harness.markdown import table
from bench.harness.product import HOST, Product
from bench.harness.units import duration

CONNECTIONS = 32
LOAD_SECONDS = 8
# The longest that a swap or a load may take.
PATIENCE_SECONDS = 60
POLL_SECONDS = 0.02
# Leaves each generation time to serve, so that swaps neither merge nor take all the cores.
SECONDS_BETWEEN_SWAPS = 1


def require_wrk() -> None:
    if not shutil.which("wrk"):
        raise BenchError("wrk is not installed; try `apt install wrk` or `brew install wrk`")


def measure(product: Product, index: Path, requests: Sequence[Request], scratch: Path) -> str:
    """The index needs two generations, the newer one active."""
    paths = scratch / "paths.txt"
    paths.write_text("".join(f"{_url(request)}\n" for request in requests))
    with product.serving(index, scratch / "serve.log") as port:
        progress("  serve")
        with _wrk(port, paths, LOAD_SECONDS) as wrk:
            steady = _summary(wrk, 0)

        progress("  serve while swapping")
        with _wrk(port, paths, PATIENCE_SECONDS) as wrk:
            swaps = _swap_back_and_forth(product, index, port, requests[0])
            if wrk.poll() is not None:
                raise BenchError("the load ended before the swaps did")
            wrk.send_signal(signal.SIGINT)  # wrk stops, and reports as usual.
            swapping = _summary(wrk, swaps)
    return table(["swaps", "duration", "requests a second", "p99"], [steady, swapping])


def _url(request: Request) -> str:
    return f"/v1/count?{urlencode(request, doseq=True)}"


def _swap_back_and_forth(product: Product, index: Path, port: int, probe: Request) -> int:
    """Return the number of swaps, each of which was seen in the server's answers."""
    swaps, end = 0, time.monotonic() + LOAD_SECONDS
    time.sleep(SECONDS_BETWEEN_SWAPS)
    while time.monotonic() < end:
        for command in ("rollback", "activate"):
            before = _served_generation(port, probe)
            product.run(command, index)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while _served_generation(port, probe) == before:
                if time.monotonic() > deadline:
                    raise BenchError(f"generation {before} is still served after `{command}`")
                time.sleep(POLL_SECONDS)
            swaps += 1
            time.sleep(SECONDS_BETWEEN_SWAPS)
    return swaps


def _served_generation(port: int, probe: Request) -> str:
    try:
        with closing(HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", _url(probe))
            response = connection.getresponse()
            body = response.read().decode()
    except (OSError, HTTPException) as error:
        raise BenchError(f"`serve` did not answer: {error}") from error
    if response.status != HTTPStatus.OK:
        raise BenchError(f"`serve` answered {response.status}: {body}")
    return str(json.loads(body)["generation"])


@contextmanager
def _wrk(port: int, paths: Path, seconds: int) -> Iterator[subprocess.Popen[str]]:
    options = ["--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s"]
    script = Path(__file__).with_name("load.lua")
    command = ["wrk", *options, f"--script={script}", f"http://{HOST}:{port}", "--", str(paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            yield wrk
        finally:
            wrk.kill()


def _summary(wrk: subprocess.Popen[str], swaps: int) -> list[str]:
    output, _ = wrk.communicate()
    if wrk.returncode != 0:
        raise BenchError(f"wrk ended with status {wrk.returncode}\n{output}")
    summary = json.loads(output.splitlines()[-1])
    if summary["errors"]:
        raise BenchError(f"{summary['errors']} requests to `serve` failed")
    seconds, p99 = summary["duration_us"] / 1e6, summary["p99_us"] / 1e6
    return [str(swaps), duration(seconds), f"{summary['requests'] / seconds:,.0f}", duration(p99)]
