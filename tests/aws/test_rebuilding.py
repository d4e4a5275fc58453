"""A live index starts from its table's export, and stays exact as it is rebuilt."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import groupby

import pytest

from .checks import asking_throughout, generation_of, refusal_of, requests_for
from .harness import Json
from .harness.events import Event
from .harness.export import BUCKET, Export
from .harness.processes import wait_for
from .harness.source import batch_of, item_of
from .harness.stack import LIVE_FUNCTIONS, Stack
from .live_index import LiveIndex, recent_events, today

TENANTS = ["books", "shoes"]


def other_items() -> list[Json]:
    """What else a table of several item types holds. The last would count but for its key."""
    lookalike = item_of(Event("shoes", "drafted", "View", today())) | {"SK": {"S": "DRAFT#1"}}
    return [
        {"PK": {"S": "ADV#shoes"}, "SK": {"S": "PROFILE"}, "tags": {"SS": ["new", "small"]}},
        {"PK": {"S": "USER#u1"}, "SK": {"S": "AVATAR"}, "height": {"N": "64"}},
        lookalike,
    ]


def generations(stack: Stack) -> set[str]:
    return {key.split("/")[1] for key in stack.object_keys() if key.startswith("generations/")}


def is_held(live: LiveIndex) -> bool:
    return bool(live.cli.json("status", live.stack.uri).get("held"))


def upload_as_scheduled(live: LiveIndex, events: list[Event]) -> str:
    """A full build arrives, marked as the Glue job's schedule marks it."""
    file = live.csv_of(events)
    index, now = file.with_suffix(".index"), datetime.now(UTC).isoformat()
    folder = index / "generations" / live.cli.build(file, index, "--complete-until", now)
    manifest = folder / "manifest.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"origin": {"scheduled": True}})
    )
    live.stack.upload(folder)
    return folder.name


def test_counts_stay_exact_from_an_export_through_the_stream_and_its_folds(live: LiveIndex) -> None:
    events = recent_events(1, TENANTS, 60)
    live.stack.empty_table(live.source.table)
    live.source.put(events)
    live.source.put_items(other_items())
    export = Export.of_source(live.stack)
    during_export = recent_events(2, TENANTS, 70)
    live.source.put(during_export)

    first = live.cli.build(export.url, live.stack.uri)
    live.stack.wait_until_published(first)
    complete_until = live.stack.pointer()["slot"]["summary"]["complete_until"]
    assert datetime.fromisoformat(complete_until) == export.time
    live.assert_counts(first, events, live=False)

    streamed = recent_events(3, [*TENANTS, "newcomer"], 80)
    live.source.put(streamed)
    live.drain()
    events += during_export + streamed
    requests = requests_for([*TENANTS, "newcomer"])
    with asking_throughout(live.api, requests) as replies:
        wait_for("a first answer", lambda: replies)
        second = live.fold()
        wait_for(second, lambda: generation_of(replies[-1]) == second)
    assert [name for name, _ in groupby(map(generation_of, replies))] == [first, second]
    for reply in replies:
        live.assert_answers(requests, reply, generation_of(reply), events)
    live.assert_counts(second, events, live=False)

    before_fold, during_fold = (recent_events(seed, TENANTS, 90) for seed in [4, 5])
    live.source.put(before_fold)
    with live.putting(during_fold):
        third = live.fold()
    live.assert_counts(third, events + before_fold + during_fold)


def test_an_incomplete_export_is_refused_and_its_missing_file_named(live: LiveIndex) -> None:
    events = recent_events(1, TENANTS, 5)
    active = live.build(events)
    live.source.put(events)
    live.drain()
    export = Export.of_source(live.stack)
    lost = export.data_keys[-1]
    live.stack.emulator.client("s3").delete_object(Bucket=BUCKET, Key=lost)

    assert lost.rpartition("/")[2] in live.cli.fail("build", export.url, "--out", live.stack.uri)
    assert generations(live.stack) == {active}


@pytest.fixture
def old_stream(live: LiveIndex) -> Iterator[None]:
    """The functions tell from a stream's ARN when it began, and the emulator's is minutes old."""
    arn = live.stack.config["stream"]["arn"]
    older = f"{arn.rpartition('/')[0]}/{today() - timedelta(days=2)}T00:00:00.000"
    # The emulator would keep an environment that is still busy, with its old settings.
    recorder = live.stack.emulator.recorder
    recorder.wait_until_quiet()
    with ExitStack() as changes:
        for kind in LIVE_FUNCTIONS:
            config = live.stack.variables(kind)["SPARSE_INDEX_CONFIG"].replace(arn, older)
            changes.enter_context(live.stack.setting(kind, SPARSE_INDEX_CONFIG=config))
        yield
        recorder.wait_until_quiet()


@pytest.mark.usefixtures("old_stream")
def test_an_event_from_before_a_fold_counts_though_a_lagging_shard_brings_it_after(
    live: LiveIndex,
) -> None:
    built, prompt, late = (recent_events(seed, ["shoes"], 20 + seed) for seed in [1, 2, 3])
    now = datetime.now(UTC)
    live.build(built, complete_until=now - timedelta(hours=2))
    live.stack.invoke("stream-delta", batch_of(prompt))
    folded = live.fold()

    live.stack.invoke("stream-delta", batch_of(late, arrived=now - timedelta(hours=1)))
    live.assert_counts(folded, built + prompt + late)
    live.assert_counts(folded, built + prompt, live=False)
    live.assert_counts(live.fold(), built + prompt + late, live=False)


def test_no_schedule_undoes_a_rollback_until_the_index_is_resumed(live: LiveIndex) -> None:
    built, streamed, bad = (recent_events(seed, TENANTS, 20 + seed) for seed in [1, 2, 3])
    live.build(built)
    good = live.fold()
    live.build(built + bad)
    live.cli.run("rollback", live.stack.uri)
    assert is_held(live)

    live.stack.invoke("stream-delta", batch_of(streamed))
    before = generations(live.stack)
    assert "resume" in live.stack.invoke("fold", {})["skipped"]
    assert generations(live.stack) <= before
    assert "held" in refusal_of(live.api, upload_as_scheduled(live, built + bad))
    assert live.api.get("status").body["held"] is True
    live.assert_counts(good, built + streamed)

    live.cli.run("resume", live.stack.uri)
    assert not is_held(live)
    live.assert_counts(live.fold(), built + streamed, live=False)


def test_an_incremental_build_adds_files_to_a_fold(live: LiveIndex) -> None:
    built, streamed = recent_events(1, TENANTS, 30), recent_events(2, TENANTS, 40)
    live.build(built)
    live.stack.invoke("stream-delta", batch_of(streamed))
    live.fold()

    added = built[:50] + recent_events(3, ["shoes", "newcomer"], 50)
    generation = live.cli.build(live.csv_of(added), live.stack.uri, "--incremental")
    live.stack.wait_until_published(generation)
    live.assert_counts(generation, built + streamed + added, live=False)
    live.assert_counts(generation, built + streamed + added)


def test_a_fold_says_whether_the_index_has_outgrown_it(live: LiveIndex) -> None:
    def outgrown() -> list[int]:
        return [line["FoldOutgrown"] for line in live.stack.log("fold") if "FoldOutgrown" in line]

    earlier = len(outgrown())
    assert "skipped" in live.stack.invoke("fold", {})
    first = live.build(recent_events(1, TENANTS, 20))
    with live.stack.setting("fold", SPARSE_INDEX_DISK_MB="0"):
        assert "outgrown" in live.stack.invoke("fold", {})["skipped"]
    assert generations(live.stack) == {first}
    live.fold()

    wait_for("both runs' logs", lambda: len(outgrown()) >= earlier + 2)
    assert outgrown()[earlier:] == [1, 0]
