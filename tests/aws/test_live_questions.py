"""Random questions about single events get brute force's answers, from each kind of source."""

import json
import random
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.request import urlopen

import pytest

from bench import timecheck

from .conftest import caller_of, operator_of
from .harness.cli import Cli
from .harness.processes import wait_for
from .harness.stack import Stack
from .live_index import today

OPTIONS = ["--property", "campaign", "--id-column", "id"]
DETAILS = {"properties": {"campaign": "campaign"}, "id": "id"}
OPS = ["count", "frequency", "retention", "funnel", "attribution"]


def random_rows(rng, count):
    midnight = datetime.combine(today(), datetime.min.time(), UTC)
    return [
        {
            "id": f"event-{number}",
            "tenant": rng.choice(["shoes", "shoes", "books" if number < count / 2 else "new"]),
            "user_id": str(rng.randrange(10 + number // 20)),
            "event": rng.choice(["view", "view", "cart", "buy"]),
            "timestamp": (
                midnight
                - timedelta(rng.choice([0, 0, rng.randrange(60)]), -rng.randrange(3_000), number)
            ).isoformat(),
            "campaign": rng.choice(["spring", "summer", None]),
        }
        for number in range(count)
    ]


def assert_agrees(index, rows, rng):
    tenants = {}
    for row in sorted(rows, key=lambda row: datetime.fromisoformat(row["timestamp"])):
        time = datetime.fromisoformat(row["timestamp"])
        micros = (time - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
        event = timecheck.Event(micros, row["event"], time.date(), {"campaign": row["campaign"]})
        tenants.setdefault(row["tenant"], {}).setdefault(row["user_id"], []).append(event)
    tenants = {tenant: list(users.values()) for tenant, users in tenants.items()}
    horizon = (today() - timedelta(179), today())
    requests = [
        {"tenant": tenant} | timecheck.question(rng, op, users, horizon)
        for tenant, users in tenants.items()
        for op in OPS * 4
    ]
    for request, response in zip(requests, index.ask(requests), strict=True):
        truth = timecheck.expected(request, tenants[request["tenant"]], horizon)
        assert response.get("live"), response
        assert timecheck.covers(response["results"], truth), (request, response, truth)


class Folder:
    def __init__(self, binary, path):
        self.cli, self.uri, self.server = Cli(binary, {}), path, None

    def kill(self):
        self.stop()
        command = [self.cli.binary, "serve", self.uri, "--live", "--listen", "127.0.0.1:0"]
        self.server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.url = self.server.stderr.readline().split()[-1]

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.communicate()

    def post(self, route, body):
        with urlopen(f"{self.url}/v1/{route}", body.encode()) as reply:
            return json.load(reply)

    def put(self, rows):
        def is_acknowledged():
            try:
                return self.post("ingest", "\n".join(map(json.dumps, rows)))
            except (OSError, ValueError):
                return None

        assert wait_for("the server", is_acknowledged)["rejected"] == 0

    def ask(self, requests):
        return self.post("batch", json.dumps({"requests": requests}))["responses"]

    def fold(self):
        """The server does so by itself, which the command line's own tests cover."""


class Deployed:
    def __init__(self, stack, binaries):
        self.stack, self.uri = stack, stack.uri
        self.cli, self.api = operator_of(stack, binaries), caller_of(stack)

    def kill(self):
        for kind in ["stream-delta", "query"]:
            self.stack.restart(kind)

    def ask(self, requests):
        return self.api.post("batch", {"requests": requests}).body["responses"]

    def fold(self):
        self.stack.wait_until_published(self.stack.invoke("fold", {})["generation"])


class Table(Deployed):
    def put(self, rows):
        for row in rows:
            item = {name: {"S": value} for name, value in row.items() if value}
            self.stack.emulator.client("dynamodb").put_item(
                TableName=self.stack.outputs["SourceTableName"],
                Item=item | {"PK": {"S": str(uuid.uuid4())}, "SK": {"S": "event"}},
            )


class Kinesis(Deployed):
    def put(self, rows):
        records = [{"Data": json.dumps(row), "PartitionKey": "all"} for row in rows]
        self.stack.emulator.client("kinesis").put_records(StreamName="events", Records=records)


@pytest.fixture
def folder(binaries, tmp_path):
    index = Folder(binaries / "sparse-index", tmp_path / "index")
    yield index
    index.stop()


@pytest.fixture
def table(live, binaries):
    with live.stack.setting("stream-delta", SPARSE_INDEX_MAPPING=json.dumps(DETAILS)):
        yield Table(live.stack, binaries)


@pytest.fixture
def kinesis(emulator, deploy, binaries):
    client = emulator.client("kinesis")
    client.create_stream(StreamName="events", ShardCount=1)
    arn = client.describe_stream(StreamName="events")["StreamDescription"]["StreamARN"]
    stream = json.dumps(DETAILS | {"streamArn": arn})
    return Kinesis(Stack(emulator, deploy(stackName="kinesis", stream=stream)), binaries)


@pytest.mark.parametrize("source", ["folder", "table", "kinesis"])
def test_through_overlapping_builds_redelivery_kills_and_a_rollback(source, request, tmp_path):
    index, rng = request.getfixturevalue(source), random.Random(1)
    rows, file = random_rows(rng, 1_000), tmp_path / "events.jsonl"

    def active():
        return (index.cli.json("status", index.uri)["active"] or {}).get("generation")

    def build(count, *options):
        file.write_text("\n".join(map(json.dumps, rows[:count])))
        until = ["--complete-until", datetime.now(UTC).isoformat()]
        generation = index.cli.build(file, index.uri, *until, *options)
        wait_for("the swap", lambda: active() == generation)

    def stream(stretch, meanwhile):
        """One shard brings events in order, so all count once a last one does."""
        last = rows[0] | {"tenant": str(uuid.uuid4())}
        with ThreadPoolExecutor(1) as pool:
            puts = [pool.submit(index.put, stretch[n : n + 10]) for n in range(0, len(stretch), 10)]
            puts[len(puts) // 3].result()
            meanwhile()
        for put in puts:
            put.result()
        index.put([last])
        marker = {"tenant": last["tenant"], "days": 180, "generation": active()}
        wait_for("the stream", lambda: index.ask([marker])[0].get("results", [{}])[0].get("users"))

    build(300, *OPTIONS)
    index.kill()
    for stretch, meanwhile in [
        (rows[250:500], lambda: None),
        (rows[450:650], lambda: build(550)),
        (rows[600:800][::-1], index.kill),
        (rows[800:900], lambda: index.cli.run("rollback", index.uri)),
        (rows[850:950], lambda: (index.cli.run("resume", index.uri), index.fold())),
        (rows[950:] + rows[400:450], lambda: build(1_000, "--incremental")),
    ]:
        stream(stretch, meanwhile)
        assert_agrees(index, rows[: max(map(rows.index, stretch)) + 1], rng)
