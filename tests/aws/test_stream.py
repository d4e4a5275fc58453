"""Items put into the source table change the API's answers, through the real trigger."""

import json
from threading import Barrier

from .harness.events import Event
from .harness.processes import wait_for
from .harness.source import batch_of, item_of
from .live_index import recent_events, today

TENANTS = ["books", "shoes"]


def test_counts_stay_exact_through_duplicates_a_rebuild_and_a_rollback(live):
    """Without timelines. `test_live_questions` does the same with them."""
    built = recent_events(1, TENANTS, 60)
    first = live.build(built, sets_only=True)
    live.assert_counts(first, built)

    # Users of the generation, new users and a new tenant; then all again, and the build's own too.
    streamed = recent_events(2, [*TENANTS, "newcomer"], 80)
    for events in [streamed, streamed[::-1] + built[:100]]:
        live.source.put(events)
        live.drain()
        live.assert_counts(first, built + streamed)
    live.assert_counts(first, built, live=False)

    rebuilt = built + streamed[::2] + recent_events(3, ["shoes"], 100)
    during_swap, during_rollback = (recent_events(seed, TENANTS, 90) for seed in [4, 5])
    with live.putting(during_swap):
        second = live.build(rebuilt)
    live.assert_counts(second, rebuilt + streamed + during_swap)

    with live.putting(during_rollback):
        live.cli.run("rollback", live.stack.uri)
    live.assert_counts(first, built + streamed + during_swap + during_rollback)
    counted = live.cli.json("count", live.stack.uri, "--tenant", "newcomer", "--days", "180")
    assert (counted["live"], counted["results"][0]["users"]) == (True, 80)


def test_two_writers_give_a_new_name_one_id(live, recorder):
    built = recent_events(1, ["shoes"], 20)
    generation = live.build(built)
    by_table = [Event("shoes", "u1", "Wish", today())]
    by_other_shard = [Event("shoes", "u2", name, today()) for name in ["Share", "Wish"]]
    both_ready, claims = Barrier(2, timeout=60), []

    def hold_first_claims(call):
        if call.operation == "PutItem" and b":EventMapping:5:shoes:" in call.body:
            claims.append(call.json()["Item"]["Position"])
            if len(claims) <= 2:
                both_ready.wait()
        return False

    with recorder.throttling(hold_first_claims):
        live.source.put(by_table)
        assert (
            live.stack.invoke("stream-delta", batch_of(by_other_shard))["batchItemFailures"] == []
        )
        live.drain()

    assert claims[0] == claims[1]
    live.assert_counts(generation, built + by_table + by_other_shard)


def test_a_bad_item_is_set_aside_and_counts_once_the_mapping_is_fixed(live):
    built = recent_events(1, ["shoes"], 20)
    generation = live.build(built)
    old, new, misplaced = (Event("shoes", user, "Lead", today()) for user in ["old", "new", "odd"])
    changed = item_of(old)
    live.source.put_items(
        [
            item_of(misplaced) | {"PK": {"S": "ADVERTISER#shoes"}},
            item_of(new) | {"at": {"S": "yesterday"}, "PK": {"S": "ADVERTISER#shoes"}},
            {"PK": {"S": "ADV#shoes"}, "SK": {"S": "PROFILE"}},
            changed,
        ]
    )
    live.source.put_items([item_of(new) | {"SK": changed["SK"]}])
    live.source.delete_item(changed)
    live.drain()

    live.assert_counts(generation, [*built, old, new])
    no_prefix = 'its tenant (PK) does not begin with "ADV#"'
    bad_time = 'its time (at) does not begin with "DAY#"'
    wait_for("the rejected records", lambda: len(live.rejected()) == 2)
    assert no_prefix in live.cli.fail("redrive", live.stack.uri, "--rejected")
    assert [line["reason"] for line in live.rejected()] == [no_prefix] * 2

    mapping = json.loads(live.stack.variables("stream-delta")["SPARSE_INDEX_MAPPING"])
    mapping["tenant"]["prefix"] = "ADVERTISER#"
    with live.stack.setting("stream-delta", SPARSE_INDEX_MAPPING=json.dumps(mapping)):
        assert bad_time in live.cli.fail("redrive", live.stack.uri, "--rejected")
    assert [line["reason"] for line in live.rejected()] == [bad_time]
    live.assert_counts(generation, [*built, old, new, misplaced])


def test_redrive_applies_discarded_batches_and_keeps_those_that_fail(live):
    built, missed = recent_events(1, ["shoes"], 20), recent_events(2, ["shoes"], 30)
    generation = live.build(built)
    live.discard("first", batch_of(missed[:40]))
    live.discard("second", batch_of(missed[30:]))
    assert live.cli.run("redrive", live.stack.uri) == "Batches sent again: 2\n"
    assert live.discarded() == []
    live.assert_counts(generation, built + missed)

    late = [Event("shoes", "late", "Lead", today())]
    keys_only = {"eventName": "INSERT", "dynamodb": {"StreamViewType": "KEYS_ONLY"}}
    live.discard("empty", None)
    live.discard("failing", {"Records": [keys_only]})
    live.discard("good", batch_of(late))
    complaint = live.cli.fail("redrive", live.stack.uri)
    assert "it holds no batch" in complaint
    assert "view type is KEYS_ONLY" in complaint
    assert live.discarded() == ["empty", "failing"]
    live.assert_counts(generation, built + missed + late)


def test_a_generation_that_does_not_say_until_when_it_is_complete_is_not_live(live, csv_of):
    generation = live.cli.build(csv_of(recent_events(1, ["shoes"], 20)), live.stack.uri)
    live.stack.wait_until_published(generation)
    answer = live.api.get("count", tenant="shoes", days=7).body
    assert answer["live"] is False
    assert "--complete-until" in answer["not_live_reason"]
    wait_for("the metric", lambda: any(line.get("NotLive") for line in live.stack.log("swap")))


def test_redrive_needs_a_stream(stack, cli):
    assert "has no stream" in cli.fail("redrive", stack.uri)
