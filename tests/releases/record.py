"""Makes a release's fixtures with its own binaries. `scripts/record-release` runs this."""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..aws.harness import Json, cdk
from ..aws.harness.emulator import Emulator
from ..aws.harness.events import AS_OF, Event
from ..aws.harness.source import MAPPING, batch_of
from ..aws.harness.stack import Stack
from . import account, samples, surface
from .player import Player, json_values
from .release import HERE, Release

LIVE = {"stackName": "live", "stream": json.dumps(MAPPING | {"lanes": 1})}
GLUE = {"glueBuild": json.dumps({"paths": ["s3://lake/events/"], "completeUntilLagMinutes": 120})}
CONTEXTS = {"sparse-index": {}, "live": LIVE | GLUE}
LAKE = "lake"
KEYS = {"sensor": ["a1", "é2", "none"], "site": ["-3", "4"]}
# What a step that writes takes from the clock.
TIMES = ["activated_at", "fresh_through"]


def make_folder(player: Player) -> list[Json]:
    """Builds the folder `index`, and gives the steps that read all of it."""

    def build(seed: int, users: int) -> None:
        rows = samples.events(seed, AS_OF, users) + samples.waiting(AS_OF)
        source = samples.write(rows, player.workspace / "events.csv")
        days = ["--as-of", str(AS_OF), "--timezone", "America/New_York", "--horizon", "90"]
        until = ["--complete-until", f"{AS_OF}T23:59:00Z"]
        player.run("build", source, "--out", "index", *days, *until, *samples.LAYERS)

    def live(today: str, *calls: Json) -> Json:
        return {"serve": ["index", "--live", "--today", today], "calls": calls}

    build(1, 30)
    build(2, 40)
    bodies = [*map(samples.lines, samples.batches(3, AS_OF)), [{"tenant": "shoes"}]]
    player.play(live(str(AS_OF), *(["ingest", body] for body in bodies)))
    samples.write(samples.events(4, date(2026, 7, 1), 45), player.workspace / "events.csv")

    query = {"run": ["query", "index"], "input": samples.questions()}
    batch = ["batch", [{"requests": samples.questions()}]]
    more = ["ingest", samples.lines(samples.events(5, AS_OF, 45))]
    add = ["build", "events.csv", "--out", "index", "--incremental", "--as-of", "2026-07-02"]
    return [
        *reports("index"),
        query,
        live(str(AS_OF), batch, ["tenants", []], ["status", []], ["count?days=999", []]),
        live(str(AS_OF), more, batch) | {"varies": TIMES},
        live("2026-07-02", batch) | {"varies": TIMES},
        {"run": ["rollback", "index"]},
        query,
        live(str(AS_OF), batch) | {"varies": TIMES},
        {"run": ["activate", "index"]},
        query,
        {"run": add},
        query | {"varies": ["generation"]},
        live("2026-07-09", batch) | {"varies": [*TIMES, "generation"]},
    ]


def reports(index: str) -> list[Json]:
    return [
        {"run": ["status", index, "--json"], "varies": ["live"]},
        {"run": ["inspect", index, "--json"]},
        {"run": ["inspect", index, "--tenant", "shoes", "--days", "7", "--json"]},
        {"run": ["count", index, "--all-tenants", "--days", "7,30", "--format", "csv"]},
    ]


def make_stack(player: Player, stack: Stack) -> list[Json]:
    """Builds twice and folds once, with streamed events before and after the fold."""
    today = datetime.now(UTC).date()
    for seed, users in [(1, 30), (2, 40)]:
        rows = samples.events(seed, today, users) + samples.waiting(today)
        source = samples.write(rows, player.workspace / "built.csv")
        until = ["--complete-until", datetime.now(UTC).isoformat()]
        player.run("build", source, "--out", stack.uri, *until, *samples.LAYERS)
        player.run("status", stack.uri, "--wait")
        (player.workspace / source).unlink()
    stream(stack, samples.events(6, today, 10))
    folded = stack.invoke("fold", {})
    assert "generation" in folded, folded
    stack.wait_until_published(folded["generation"])
    for batch in samples.batches(3, today):
        stream(stack, batch)
    player.run("status", stack.uri, "--wait")

    query = {"stack": "query", "input": samples.questions()}
    later = query | {"varies": TIMES}
    more = {"stack": "ingest", "input": samples.lines(samples.events(5, today, 45))}
    changes = [more, {"stack": "rollback"}, {"stack": "activate"}]
    return [*reports(stack.uri), query, *(step for it in changes for step in [it, later])]


def stream(stack: Stack, events: list[Event]) -> None:
    assert stack.invoke("stream-delta", batch_of(events))["batchItemFailures"] == []


def play_deployed(player: Player, stack: Stack, step: Json) -> Json:
    """Has the release's own functions and command line do what `at-time` will."""
    match step.get("stack"):
        case None:
            return player.play(step)
        case "ingest":
            rows = map(dict.values, step["input"])
            stream(stack, [Event(t, u, name, date.fromisoformat(day)) for t, u, name, day in rows])
            return []
        case action:
            output = player.run(action, stack.uri, lines=step.get("input", []))
            return json_values(output) if action == "query" else []


def make_partitions(player: Player, emulator: Emulator) -> list[Json]:
    """Indexes a key of text and one of integers, and updates each so that it has two segments."""
    s3 = emulator.client("s3")

    def put(day: int, rows: int) -> None:
        numbers, content = range(day, day + rows), pa.BufferOutputStream()
        columns = {"sensor": [f"{'aé'[n % 2 == 0]}{n}" for n in numbers]}
        pq.write_table(pa.table(columns | {"site": [n - 5 for n in numbers]}), content)
        key = f"readings/dt=2026-06-{day:02}/0.parquet"
        s3.put_object(Bucket=LAKE, Key=key, Body=content.getvalue().to_pybytes())

    s3.create_bucket(Bucket=LAKE)
    for day in range(1, 6):
        put(day, 40)
    for key in KEYS:
        table = ["--table", "hive.iot.readings", "--key", key, "--out", f"{key}.idx", "--sealed"]
        player.run("partitions", "build", f"s3://{LAKE}/readings", *table)
    put(9, 2)
    steps: list[Json] = []
    for key, values in KEYS.items():
        update = {"run": ["partitions", "update", f"{key}.idx"]}
        player.play(update)
        lookup = ["partitions", "lookup", f"{key}.idx", "--json", "--"]
        lookups = [{"run": [*lookup, value]} for value in values]
        steps += [*lookups, update, *(it | {"varies": ["unsealed", "listed_at"]} for it in lookups)]
    return steps


def transcript(steps: list[Json], play: Callable[[Json], Json]) -> list[Json]:
    def without(keys: list[str], value: Json) -> Json:
        if isinstance(value, dict):
            return {key: without(keys, it) for key, it in value.items() if key not in keys}
        return [without(keys, it) for it in value] if isinstance(value, list) else value

    return [
        step | {"answer": without(["message", *step.get("varies", [])], play(step))}
        for step in steps
    ]


def record(release: Release, binaries: Path, emulator: Emulator) -> None:
    player = Player(binaries, emulator.scratch / "workspace", emulator.environment)
    player.workspace.mkdir()
    templates = {
        name: {"context": context, "template": surface.template(binaries, emulator, name, context)}
        for name, context in CONTEXTS.items()
    }
    cdk.bootstrap(emulator)
    functions = surface.functions(binaries, emulator)
    stack = Stack(
        emulator, cdk.deploy(emulator, "app/main.ts", prebuiltFunctions=functions, **LIVE)
    )
    steps = {
        "folder": make_folder(player),
        "partitions": make_partitions(player, emulator),
        "stack": make_stack(player, stack),
    }
    release.pack(player.workspace)
    moment = {"index": stack.name, "time": datetime.now(UTC).isoformat()}
    release.write("account", account.dump(stack, LAKE) | moment)
    play = partial(play_deployed, player, stack)
    release.write("answers", {part: transcript(own, play) for part, own in steps.items()})
    release.write("help", surface.help_texts(player))
    release.write("openapi", surface.openapi(player))
    release.write("templates", templates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("binaries", type=Path)
    arguments = parser.parse_args()
    if (target := HERE / arguments.commit).exists():
        parser.error(f"{target} exists, and a release's fixtures are never made again")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "fixtures"
        draft.mkdir()
        with Emulator.start(Path(scratch), enforce_iam=False) as emulator:
            record(Release(draft), arguments.binaries.resolve(), emulator)
        shutil.move(draft, target)


if __name__ == "__main__":
    main()
