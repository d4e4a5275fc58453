"""`sparse-index proxy` as a process of its own."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from tests.aws.harness.processes import PATIENCE_SECONDS, background, wait_for

from .server import Endpoint


@dataclass(frozen=True)
class Proxy(Endpoint):
    log: Path
    process: subprocess.Popen[bytes]

    def metric(self, name: str, **labels: str) -> float:
        """The sum of its series that have these labels."""
        with urlopen(f"{self.url}/v1/metrics") as response:
            lines = response.read().decode().splitlines()
        wanted = [f"sparse_index_{name}{{", *(f'{key}="{it}"' for key, it in labels.items())]
        return sum(float(line.split()[-1]) for line in lines if all(it in line for it in wanted))

    def rewrite(self, sql: str) -> Any:
        """What the proxy would do with a query of the usual session."""
        connection = HTTPConnection("127.0.0.1", self.port)
        request = {"sql": sql, "catalog": "hive", "schema": "iot"}
        connection.request("POST", "/v1/rewrite", json.dumps(request))
        with connection.getresponse() as response:
            answer = json.load(response)
        connection.close()
        return answer


@contextmanager
def proxying(
    binary: Path, upstream: str, log: Path, *options: str | Path, **environment: str
) -> Iterator[Proxy]:
    command = [str(binary), "proxy", "--upstream", upstream, "--listen", "127.0.0.1:0"]
    if "--check-timeout" not in options:
        command += ["--check-timeout", f"{PATIENCE_SECONDS}s"]
    with background([*command, *options], os.environ | environment, log) as process:

        def address() -> re.Match[str] | None:
            if process.poll() is not None:
                raise RuntimeError(f"the proxy ended with {process.returncode}\n{log.read_text()}")
            return re.search(r"listening on https?://127.0.0.1:(\d+)\n", log.read_text())

        proxy = Proxy(int(wait_for("the proxy to listen", address)[1]), log, process)
        if "--partitions" in options:
            # It answers once its first update is done.
            proxy.rewrite("")
        yield proxy
