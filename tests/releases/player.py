"""Performs the steps of a transcript. A step is JSON, so each release keeps its own.

{"run": ARGUMENTS, "input": LINES}          the command line
{"serve": ARGUMENTS, "calls": [[ROUTE, LINES], ...]}    a server; a call without lines is a GET
{"stack": ACTION, "input": LINES}           `at-time`, on the stack
"""

import csv
import json
import subprocess
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from ..aws.harness import Environment, Json
from ..aws.harness.processes import PATIENCE_SECONDS, background, free_port, wait_for_port


@dataclass(frozen=True)
class Player:
    binaries: Path
    workspace: Path
    environment: Environment

    def play(self, step: Json) -> Json:
        if "serve" in step:
            return self.serve(step["serve"], step["calls"])
        output = self.run(*step["run"], lines=step.get("input", []))
        if "csv" in step["run"]:
            return list(csv.DictReader(output.splitlines()))
        return json_values(output) if {"query", "--json"} & set(step["run"]) else None

    def run(self, *arguments: str, lines: Json = (), program: str = "sparse-index") -> str:
        done = subprocess.run(
            [self.binaries / program, *arguments],
            cwd=self.workspace,
            env=self.environment,
            input=json_lines(lines),
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{arguments} failed\n{done.stdout[-999:]}{done.stderr}")
        return done.stdout

    def serve(self, arguments: list[str], calls: list[Json]) -> list[Json]:
        """The server is killed afterwards, so its files are those of a crash."""
        port, log = free_port(), self.workspace.with_suffix(".log")
        index, *options = arguments
        command = [str(self.binaries / "sparse-index"), "serve", str(self.workspace / index)]
        command += [*options, "--listen", f"127.0.0.1:{port}"]
        with background(command, self.environment, log) as server:
            wait_for_port(port, server, log)
            return [_call(port, route, lines) for route, lines in calls]


def json_lines(values: Json) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def json_values(text: str) -> list[Json]:
    values = []
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


def _call(port: int, route: str, lines: list[Json]) -> Json:
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST" if lines else "GET", f"/v1/{route}", json_lines(lines) or None)
        response = connection.getresponse()
        return {"status": response.status, "body": json.load(response)}
