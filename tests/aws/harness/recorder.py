"""A proxy in front of the emulator, which records calls and throttles some on request."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from .calls import Call

THROTTLED = json.dumps({"__type": "ThrottlingException", "message": "Rate exceeded"}).encode()
QUIET_SECONDS = 2
FRAMING = {"connection", "content-length", "expect", "transfer-encoding"}


class Recorder(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, emulator_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.emulator_port = emulator_port
        self.calls: list[Call] = []
        self.is_throttled: Callable[[Call], bool] | None = None

    @contextmanager
    def serving(self) -> Iterator[None]:
        Thread(target=self.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()
            self.server_close()

    def take(self, caller: str | None = None) -> list[Call]:
        """Empty the record, and return the calls that it had: all, or those of one caller."""
        calls, self.calls = self.calls, []
        return [call for call in calls if caller in (None, call.caller)]

    def wait_until_quiet(self) -> None:
        """Wait until no one has made a call for a while."""
        count = None
        while count != (count := len(self.calls)):
            time.sleep(QUIET_SECONDS)

    @contextmanager
    def throttling(self, is_throttled: Callable[[Call], bool]) -> Iterator[None]:
        """Refuse some calls, as DynamoDB and SSM do under load."""
        self.is_throttled = is_throttled
        try:
            yield
        finally:
            self.is_throttled = None

    def handle_error(self, request: object, client_address: object) -> None:
        # A function that is stopped drops its connections.
        if not isinstance(sys.exception(), ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    server: Recorder
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self) -> None:
        call = Call(self.command, self.path, self.headers, self.read_body())
        self.server.calls.append(call)
        if (is_throttled := self.server.is_throttled) and is_throttled(call):
            self.reply(400, [("Content-Type", "application/x-amz-json-1.0")], THROTTLED)
            return
        # This proxy stands where AWS ends TLS, without which the bucket's policy refuses a call.
        headers = {**self.headers, "X-Forwarded-Proto": "https"}
        with closing(HTTPConnection("127.0.0.1", self.server.emulator_port)) as emulator:
            is_chunked = "Transfer-Encoding" in self.headers
            emulator.request(
                call.method, call.target, call.body, headers, encode_chunked=is_chunked
            )
            response = emulator.getresponse()
            call.reply.extend(response.read())
            self.reply(response.status, response.getheaders(), bytes(call.reply))

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = forward  # noqa: N815

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def reply(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in FRAMING:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
