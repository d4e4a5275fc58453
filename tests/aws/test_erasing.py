"""`erase` on a stack, with no more permissions than an operator has."""

from datetime import UTC, datetime, timedelta

from .harness.events import Event
from .harness.processes import wait_for
from .harness.source import batch_of, item_of
from .live_index import recent_events, today


def test_no_stream_fold_build_or_rollback_brings_an_erased_user_back(live):
    kept, streamed = recent_events(1, ["shoes"], 20), recent_events(2, ["shoes"], 25)
    theirs = [Event("shoes", "forget-me", name, today()) for name in ["View", "Lead", "Wish"]]
    earlier = [live.build(kept + theirs[:1]) for _ in range(2)]
    live.source.put([*streamed, theirs[1]])
    live.source.put_items([item_of(it) | {"at": {"S": "never"}} for it in [theirs[0], kept[0]]])
    live.drain()
    wait_for("the rejected records", lambda: len(live.rejected()) == 2)
    live.discard("late", batch_of(theirs[2:]))

    report = live.cli.json("erase", live.stack.uri, "forget-me", "--tenant", "shoes")
    assert (report["users_removed"], report["records_removed"]) == (1, 1)
    assert datetime.fromisoformat(report["gone_by"]) < datetime.now(UTC) + timedelta(11)
    assert (live.discarded(), len(live.rejected())) == ([], 1)
    assert "forget-me" not in str(live.rejected())
    live.assert_counts(report["generation"], kept + streamed)

    live.source.put(theirs)
    live.drain()
    live.assert_counts(live.fold(), kept + streamed)
    for _ in range(2):
        live.cli.run("rollback", live.stack.uri)
    returned_to = live.cli.json("status", live.stack.uri)["active"]["generation"]
    assert returned_to.startswith(f"{earlier[0]}-")
    live.assert_counts(returned_to, kept + streamed)
    live.assert_counts(live.build(kept + theirs), kept + streamed)
