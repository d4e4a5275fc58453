"""The query function behind API Gateway."""

from dataclasses import replace

import pytest

from .checks import assert_answers, assert_error, assert_serves
from .harness.events import BruteForce, random_events

AWKWARD_TENANTS = [
    *["a", "a:180", "a:180:180", ":", "a/b", "a%2Fb", "a+b", "a b", "a,b", "A", "7", "007"],
    *["東京", "München", "متجر", "🛒", "x" * 1_000],
]
REQUEST = {"tenant": "shoes", "days": [7, 180]}


def dynamodb_calls(recorder):
    return [call.operation for call in recorder.take("query") if call.service == "dynamodb"]


def test_before_the_first_load_the_answer_is_503(api):
    reply = api.post("count", REQUEST)
    assert_error(reply, 503, "no_index")
    assert "sparse-index build" in reply.body["error"]["message"]
    assert api.get("status").body["active"] is None


def test_only_a_granted_caller_gets_in(stack, emulator, api):
    assert api.get("status").status == 200
    assert replace(api, identity=None).get("status").status == 403
    operator = emulator.assume(stack.outputs["OperatorRole"])
    assert replace(api, identity=operator).get("status").status == 403


def test_awkward_tenant_ids_work_and_do_not_collide(api, go_live):
    events = random_events(1, AWKWARD_TENANTS, 30)
    generation = go_live(events, "--keep-similar-names")

    assert_serves(api, generation, events, [*AWKWARD_TENANTS, "a:", "x" * 3_000])
    requests = [
        {"tenant": tenant, "days": [7, 180], "any": ["a,b+c", "Add to cart"]}
        for tenant in AWKWARD_TENANTS
    ]
    responses = [api.get("count", **request | {"days": "7,180"}).body for request in requests]
    assert_answers(requests, responses, generation, events)

    pages = [api.get("tenants", limit=4).body]
    while pages[-1]["next"]:
        pages.append(api.get("tenants", limit=4, after=pages[-1]["next"]).body)
    listed = [entry["tenant"] for page in pages for entry in page["tenants"]]
    assert listed == sorted(AWKWARD_TENANTS)


def test_errors_keep_their_status_and_shape(api, go_live):
    go_live(random_events(1, ["shoes"], 30))
    assert_error(api.post("count", REQUEST | {"colour": "red"}), 400, "invalid_request")
    assert_error(api.get("count", tenant="shoes", days=181), 400, "window_past_horizon")
    assert_error(api.get("nothing"), 404, "not_found")
    assert_error(api.post("count", REQUEST | {"generation": "other"}), 409, "generation_mismatch")


def test_an_uncached_tenant_takes_one_read_and_a_cached_one_none(api, recorder, go_live):
    go_live(random_events(1, ["books", "shoes"], 30))
    assert api.get("count", tenant="books", days=7).status == 200
    recorder.take()

    uncached = api.post("count", REQUEST)
    assert dynamodb_calls(recorder) == ["BatchGetItem"]
    assert api.post("count", REQUEST) == uncached
    assert dynamodb_calls(recorder) == []


def test_a_throttled_read_is_an_error_and_is_not_cached(api, recorder, go_live):
    events = random_events(1, ["shoes"], 30)
    go_live(events)
    with recorder.throttling(lambda call: call.operation == "BatchGetItem"):
        assert_error(api.post("count", REQUEST), 503, "store_unavailable")
    assert api.post("count", REQUEST).body["results"] == BruteForce(events).results(REQUEST)


@pytest.mark.parametrize("family", ["EventListCount", "EventListWithFrequency"])
def test_a_lost_page_is_an_error_until_it_is_loaded_again(
    stack, emulator, api, cli, go_live, family
):
    events = random_events(1, ["shoes"], 30)
    generation = go_live(events)
    key = {"PK": {"S": f"{family}:shoes:180"}, "Page": {"N": "0"}}
    emulator.client("dynamodb").delete_item(TableName=stack.pointer()["table"], Key=key)
    assert_error(api.post("count", REQUEST), 500, "index_damaged")

    cli.run("activate", stack.uri, generation)
    assert_serves(api, generation, events)
