"""Generations go live through the real triggers, and the API answers from them."""

import json
from itertools import groupby

import pytest

from .checks import asking_throughout, assert_answers, assert_serves, generation_of
from .harness import ROOT
from .harness.events import NAMES, random_events
from .harness.processes import wait_for

TENANTS = ["books", "shoes"]
# Names too long for one page, and users who each have sets of their own.
WIDE_NAMES = [f"{number:03}" + "x" * 990 for number in range(280)]
MANY_NAMES = NAMES + [f"e{number}" for number in range(70)]


def large_tenant(seed):
    wide = random_events(seed, ["large"], 1, WIDE_NAMES[:1])[0]
    return random_events(seed, ["large"], 4_000, MANY_NAMES, most=16) + [
        wide._replace(user=f"wide{number}", name=name) for number, name in enumerate(WIDE_NAMES)
    ]


def test_a_tenant_of_several_pages_is_answered_exactly(stack, api, go_live):
    events = large_tenant(1)
    generation = go_live(events)

    items = stack.items(stack.pointer()["table"])
    [count] = [item for item in items if item["PK"]["S"] == "EventListCount:large:180"]
    assert int(count["MappingPages"]["N"]) > 1
    assert int(count["FrequencyPages"]["N"]) > 1
    requests = [
        {"op": "events", "tenant": "large", "days": [180]},
        {"op": "sets", "tenant": "large", "days": [7, 180], "all": ["View", "e69"]},
        {"op": "count", "tenant": "large", "days": [1, 30], "any": ["e3", WIDE_NAMES[-1]]},
    ]
    responses = [api.post(request["op"], request).body for request in requests]
    assert_answers(requests, responses, generation, events)


def test_a_reader_sees_only_whole_generations_through_a_swap_and_a_rollback(
    stack, api, cli, go_live
):
    old_events = random_events(1, [*TENANTS, "leaver"], 200) + large_tenant(1)
    new_events = random_events(2, [*TENANTS, "joiner"], 200) + large_tenant(2)
    requests = [
        {"tenant": tenant, "days": [7, 180], "any": ["View", "Lead"]}
        for tenant in [*TENANTS, "leaver", "joiner", "large"]
    ]
    old = go_live(old_events)

    def reader_sees(generation):
        wait_for(generation, lambda: replies and generation_of(replies[-1]) == generation)

    with asking_throughout(api, requests) as replies:
        reader_sees(old)
        new = go_live(new_events)
        reader_sees(new)
        cli.run("rollback", stack.uri)
        reader_sees(old)

    assert [generation for generation, _ in groupby(map(generation_of, replies))] == [old, new, old]
    for body in map(json.loads, {json.dumps(reply.body) for reply in replies}):
        generation = body["responses"][0]["generation"]
        events = {old: old_events, new: new_events}[generation]
        assert_answers(requests, body["responses"], generation, events)


def test_a_tenant_that_left_is_swept_from_the_refilled_table(stack, api, go_live):
    go_live(random_events(1, [*TENANTS, "leaver"], 50))
    table = stack.pointer()["table"]
    go_live(random_events(2, TENANTS, 50))
    assert stack.pointer()["table"] != table
    events = random_events(3, TENANTS, 50)
    generation = go_live(events)

    assert stack.pointer()["table"] == table
    assert {item["Generation"]["S"] for item in stack.items(table)} == {generation}
    assert_serves(api, generation, events, [*TENANTS, "leaver"])


def test_a_repeated_s3_event_does_not_undo_a_rollback(stack, api, go_live):
    events = random_events(1, TENANTS, 50)
    old = go_live(events)
    new = go_live(random_events(2, TENANTS, 50))
    assert stack.invoke("swap", {"action": "rollback"})["requested"] == old
    stack.wait_until_published(old)

    arrival = json.loads((ROOT / "events" / "loader-s3.json").read_text())
    arrival["Records"][0]["s3"]["object"]["key"] = f"generations/{new}/manifest.json"
    assert stack.invoke("loader", arrival)["next"] == "idle"
    assert_serves(api, old, events)


def test_a_load_continues_over_many_short_invocations(stack, api, recorder, go_live):
    events = random_events(1, [f"tenant-{number}" for number in range(1_100)], 1)
    with stack.short_of_time("loader", "swap"):
        generation = go_live(events)

    wakes = [(call.caller, call.target) for call in recorder.take() if call.operation == "Invoke"]
    assert {caller for caller, target in wakes if f"-{caller}/" in target} == {"loader", "swap"}
    requests = [{"tenant": f"tenant-{number}", "days": [7, 180]} for number in range(100, 1_100)]
    responses = api.post("batch", {"requests": requests}).body["responses"]
    assert_answers(requests, responses, generation, events)


def test_the_schedule_s_event_republishes_a_lost_pointer(stack, emulator, api, go_live):
    events = random_events(1, TENANTS, 50)
    generation = go_live(events)
    published = stack.pointer()
    stack.reset_pointer()
    assert_serves(api, generation, events)

    # The rule itself fires only after five minutes.
    bridge, swap = emulator.client("events"), stack.function("swap")["FunctionArn"]
    rules = [
        bridge.list_targets_by_rule(Rule=rule["Name"]) for rule in bridge.list_rules()["Rules"]
    ]
    [target] = [target for rule in rules for target in rule["Targets"] if target["Arn"] == swap]
    stack.invoke("swap", json.loads(target["Input"]))
    assert stack.pointer() == published


def test_a_redeploy_keeps_the_live_pointer(stack, api, deploy, go_live):
    events = random_events(1, TENANTS, 50)
    generation = go_live(events)
    published = stack.pointer()

    assert deploy(maxShrinkPercent="49") == stack.outputs

    config = stack.variables("swap")["SPARSE_INDEX_CONFIG"]
    assert json.loads(config) == stack.config | {"maxShrinkPercent": 49}
    assert stack.pointer() == published
    assert_serves(api, generation, events)

    with pytest.raises(RuntimeError, match="leaves off:\n  maxShrinkPercent=49"):
        deploy()
