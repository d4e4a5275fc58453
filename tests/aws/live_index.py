"""A deployed index with a stream, and the events that it should be counting."""

import json
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from .checks import requests_for
from .harness import ROOT, Json
from .harness.api import Api, Reply
from .harness.cli import Cli
from .harness.events import AS_OF, BruteForce, Event, random_events
from .harness.processes import wait_for
from .harness.source import Source
from .harness.stack import Stack

SCHEDULED_EVENT = ROOT / "events" / "fold-schedule.json"


def today():
    return datetime.now(UTC).date()


def recent_events(seed, tenants, users):
    """Events up to today, which is where a live index's windows end."""
    shift = today() - AS_OF
    return [event._replace(day=event.day + shift) for event in random_events(seed, tenants, users)]


@dataclass
class LiveIndex:
    stack: Stack
    cli: Cli
    api: Api
    source: Source
    csv_of: Callable
    began: date = field(default_factory=today)

    def build(
        self, events: list[Event], complete_until: datetime | None = None, sets_only: bool = False
    ) -> str:
        options = ["--complete-until", (complete_until or datetime.now(UTC)).isoformat()]
        options += ["--sets-only"] * sets_only
        generation = self.cli.build(self.csv_of(events), self.stack.uri, *options)
        self.stack.wait_until_published(generation)
        return generation

    def fold(self) -> str:
        """Run the fold as its schedule does, and return its generation once it is published."""
        outcome = self.stack.invoke("fold", json.loads(SCHEDULED_EVENT.read_text()))
        assert "generation" in outcome, outcome
        self.stack.wait_until_published(outcome["generation"])
        return outcome["generation"]

    @contextmanager
    def putting(self, events: list[Event]) -> Iterator[None]:
        """Puts events a few at a time meanwhile, and ends when all of them count."""
        with ThreadPoolExecutor(1) as pool:
            puts = [
                pool.submit(self.source.put, events[n : n + 3]) for n in range(0, len(events), 3)
            ]
            yield
        for put in puts:
            put.result()
        self.drain()

    def drain(self):
        """The emulator's stream has one shard, so all is counted once a last event is."""
        marker = Event(f"marker-{uuid.uuid4()}", "user", "View", today())
        self.source.put([marker])

        def is_counted():
            status, body = self.api.get("count", tenant=marker.tenant, days=7)
            assert status == 200, body
            return body["results"][0]["users"] == 1

        wait_for("the stream to drain", is_counted)

    def assert_counts(self, generation, events, live=True):
        extra = {"generation": generation, "live": live}
        requests = [request | extra for request in requests_for({e.tenant for e in events})]
        reply = self.api.post("batch", {"requests": requests})
        self.assert_answers(requests, reply, generation, events, live)

    def assert_answers(
        self,
        requests: list[Json],
        reply: Reply,
        generation: str,
        events: list[Event],
        live: bool = True,
    ) -> None:
        truth = BruteForce(events)
        status, body = reply
        assert status == 200, body
        for request, response in zip(requests, body["responses"], strict=True):
            assert (response.get("generation"), response.get("live")) == (generation, live), (
                response
            )
            assert ("fresh_through" in response) == live
            truth.as_of = date.fromisoformat(response["results"][0]["through"])
            assert self.began <= truth.as_of <= today()
            assert response["results"] == truth.results(request), request

    def rejected(self):
        s3, bucket = self.stack.emulator.client("s3"), self.stack.config["bucket"]
        keys = [key for key in self.stack.object_keys() if key.startswith("rejected/")]
        files = [s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys]
        return [json.loads(line) for content in files for line in content.splitlines()]

    def discard(self, name, batch):
        """Store a batch as Lambda's guide says that Lambda does, since the emulator does not."""
        record = {
            "requestContext": {"condition": "RetryAttemptsExhausted", "approximateInvokeCount": 11},
            "version": "1.0",
            "DDBStreamBatchInfo": {"shardId": "shardId-01"},
        }
        self.stack.emulator.client("s3").put_object(
            Bucket=self.stack.config["stream"]["failureBucket"],
            Key=f"aws/lambda/mapping/shardId-01/2026/06/30/2026-06-30T12.00.00-{name}",
            Body=json.dumps(record | ({"payload": json.dumps(batch)} if batch else {})),
        )

    def discarded(self):
        keys = self.stack.object_keys(self.stack.config["stream"]["failureBucket"])
        return [key.rpartition("-")[2] for key in keys]
