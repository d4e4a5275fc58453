"""Timelines on the stack: a signed client gets what a local index answers."""

import json
import random
from datetime import UTC, datetime, timedelta

from .harness.processes import wait_for

OPTIONS = ["--property", "campaign", "--value-column", "price"]
MAY = {"tenant": "shoes", "from": "2026-05-01", "through": "2026-05-31"}
REQUESTS = [
    MAY | fields
    for fields in [
        {"op": "count", "every": "week", "rolling": 14, "by": "campaign"},
        {"op": "events", "properties": {"campaign": ["7", None]}},
        {"op": "sets", "where": {"not": {"event": "buy", "days": 60}}},
        {"op": "frequency", "of": ["view"]},
        {"op": "retention", "every": "week", "start": "view", "first_time": True},
        {"op": "funnel", "steps": ["view", "cart", "buy"], "within": "9d", "timing": True},
        {"op": "attribution", "conversion": "buy", "touch": "view", "by": "campaign"},
        {"op": "next", "prefix": ["view"]},
        {"op": "match", "pattern": "view .* buy"},
        {"op": "values", "of": "buy"},
        {"op": "properties", "name": "campaign"},
    ]
]


def write_events(path, seed, days=range(100)):
    rng, lines = random.Random(seed), ["tenant,user_id,event,timestamp,campaign,price"]
    for _ in range(60 * len(days)):
        time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(rng.choice(days), rng.randrange(86_400))
        event, campaign = rng.choice(["view", "view", "cart", "buy"]), rng.choice(["7", "8", ""])
        lines.append(f"shoes,{rng.randrange(900)},{event},{time},{campaign},{rng.randrange(99)}")
    path.write_text("\n".join(lines))
    return path


def answers_of(cli, index):
    lines = cli.run("query", index, stdin="".join(f"{json.dumps(it)}\n" for it in REQUESTS))
    return [json.loads(line)["results"] for line in lines.splitlines()]


def assert_answers(api, generation, expected):
    for request, results in zip(REQUESTS, expected, strict=True):
        status, body = api.post(request["op"], request | {"generation": generation})
        assert (status, body.get("layer"), body.get("results")) == (200, "timelines", results), body


def test_every_op_agrees_across_a_swap_a_rollback_and_pruning(stack, api, cli, tmp_path):
    def build(seed, days, *options):
        events = write_events(tmp_path / f"{seed}.csv", seed, days)
        cli.build(events, tmp_path / "index", *options)
        generation = cli.build(events, stack.uri, *options)
        stack.wait_until_published(generation)
        return generation, answers_of(cli, tmp_path / "index")

    first = build(1, range(100), *OPTIONS)
    assert_answers(api, *first)
    second = build(2, range(90, 92), "--incremental")
    assert second[1] != first[1]
    assert_answers(api, *second)
    assert answers_of(cli, stack.uri) == second[1]
    cli.run("rollback", stack.uri)
    assert_answers(api, *first)

    cli.run("activate", stack.uri)
    for seed in (3, 4):
        last = build(seed, range(90, 92), "--incremental")
    manifest = f"generations/{first[0]}/manifest.json"
    wait_for("the pruning", lambda: manifest not in stack.object_keys())
    stack.restart("query")
    assert_answers(api, *last)
    assert api.post("users", MAY).status == 403


def test_a_cold_answer_reads_the_table_once_and_then_the_files(stack, api, cli, recorder, tmp_path):
    generation = cli.build(write_events(tmp_path / "events.csv", 1), stack.uri, *OPTIONS)
    stack.wait_until_published(generation)

    def reads(request):
        recorder.take()
        assert api.post(request["op"], request).status == 200
        operations = [call.operation for call in recorder.take("query")]
        return [it for it in operations if it in ("BatchGetItem", "GetObject")]

    assert reads(REQUESTS[5]) == ["BatchGetItem", "GetObject"]
    assert reads(REQUESTS[5]) == []
    stack.restart("query")
    assert reads({"op": "count", "tenant": "shoes", "days": 30}) == ["BatchGetItem"]
