"""A server in Trino's place, for what the real one cannot be made to do."""

import ssl
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    body: bytes

    def reply(self, body: bytes, status: int = 200, headers: Mapping[str, str] = {}) -> None:
        self.begin(status, {"Content-Length": str(len(body)), **headers})
        self.wfile.write(body)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """The tests say what went wrong."""


@contextmanager
def stub(answer: Callable[[Exchange], None], tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Gives its URL."""

    def handle(exchange: Exchange) -> None:
        exchange.body = exchange.rfile.read(int(exchange.headers.get("Content-Length", 0)))
        answer(exchange)

    methods = {f"do_{method}": handle for method in ("GET", "POST", "DELETE")}
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Exchange,), methods)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def certificate(file: Path) -> str:
    """One for 127.0.0.1, whose key is beside it with `.key` added."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stub -addext "
    command += "subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false"
    files = ["-out", str(file), "-keyout", f"{file}.key"]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return str(file)
