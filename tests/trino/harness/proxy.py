"""`sparse-index proxy` as a process of its own."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from tests.aws.harness.processes import PATIENCE_SECONDS, background, wait_for

from .server import Endpoint


@dataclass(frozen=True)
class Proxy(Endpoint):
    log: Path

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
            return re.search(r"listening on http://127.0.0.1:(\d+)\n", log.read_text())

        proxy = Proxy(int(wait_for("the proxy to listen", address)[1]), log)
        # It answers once its first update is done.
        proxy.rewrite("")
        yield proxy
