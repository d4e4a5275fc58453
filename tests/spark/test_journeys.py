"""Repeats, paths and values: against the binary and brute force, as stored and as answered."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from sparse_index_spark import limits
from tests.spark.builds import binary, build_both, build_pair, job, new_index
from tests.spark.generation import Generation
from tests.spark.journeys import Step, journeys, paths_of, repeats_of

AS_OF, HORIZON, MOST, LENGTH = date(2026, 6, 30), 40, 3, 5
MIDNIGHT = datetime(2026, 6, 30, tzinfo=UTC)
# UTF-16 would put the last one first.
NAMES = ["view", "View", "cart", "buy", "\uff21", "\U0001f600"]
SETTINGS = {
    "spark.sql.shuffle.partitions": "4",
    # Spark would hand so little data to one task.
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}
JOB_GROUP = "journeys"


def hard_shapes() -> Iterator[Step]:
    chance = random.Random(1)
    for user in range(5_000):
        for step, name in enumerate(chance.choices(["view", "buy"], k=3)):
            yield Step("huge", f"u{user}", name, MIDNIGHT + timedelta(microseconds=step))
    # Few times, so that many are equal; they lie on both sides of each window's ends.
    times = [
        MIDNIGHT - timedelta(days=days, microseconds=early)
        for days in (-1, 0, 6, 29, HORIZON - 1)
        for early in (0, 1)
    ]
    for tenant, users in [("shop", 200), ("用户", 20), ("one", 1)]:
        for user in range(users):
            for _ in range(chance.randint(1, 16)):
                price = chance.choice([None, Decimal(chance.randint(-(10**14), 10**15)) / 10**12])
                position = chance.choice([None, -(2**63), -1, 0, 10, 9])
                step = Step(tenant, f"u{user}", chance.choice(NAMES), chance.choice(times))
                yield from [step._replace(position=position, price=price)] * chance.randint(1, 2)
    yield Step("lapsed", "u", "view", MIDNIGHT - timedelta(days=35))


STEPS = list(hard_shapes())


def save(lake: Path, steps: list[Step]) -> Path:
    shuffled = random.Random(2).sample(steps, len(steps))
    pq.write_table(pa.Table.from_pylist([step._asdict() for step in shuffled]), lake / "0.parquet")
    return lake


@pytest.fixture(scope="module")
def pair(spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> tuple[Generation, ...]:
    options = (
        f"--as-of {AS_OF} --horizon {HORIZON} --count-up-to {MOST} --paths 30,1 --paths 7,30 "
        f"--max-path-length {LENGTH} --value-column Price --order-column position"
    )
    for key, value in SETTINGS.items():
        spark.conf.set(key, value)
    spark.sparkContext.setJobGroup(JOB_GROUP, "")
    try:
        return build_pair(save(tmp_path_factory.mktemp("journeys"), STEPS), *options.split())
    finally:
        spark.sparkContext.setJobGroup("", "")
        for key in SETTINGS:
            spark.conf.unset(key)


def test_repeats_are_those_of_brute_force(pair: tuple[Generation, ...]) -> None:
    assert pair[0].index_rows("repeats") == repeats_of(STEPS, AS_OF, HORIZON, MOST)


def test_paths_are_those_of_brute_force(pair: tuple[Generation, ...]) -> None:
    windows = (paths_of(STEPS, AS_OF, days, LENGTH, MOST) for days in (1, 7, 30))
    expected = {key: sums for window in windows for key, sums in window.items()}
    assert pair[0].paths() == expected
    assert {kind for _, _, kind, _ in expected} == {"whole", "cut", "set"}


def test_no_task_is_sent_half_of_the_largest_tenant(
    spark: SparkSession, pair: tuple[Generation, ...]
) -> None:
    tracker, store = spark.sparkContext.statusTracker(), spark.sparkContext._jsc.sc().statusStore()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(JOB_GROUP))
    received = []
    for stage in {stage for found in jobs for stage in found.stageIds}:
        tasks = store.taskList(stage, 0, 100)
        metrics = (tasks.apply(n).taskMetrics().get() for n in range(tasks.size()))
        received += [task.shuffleReadMetrics().recordsRead() for task in metrics]
    events = sum(step.tenant == "huge" for step in STEPS)
    assert events > len(STEPS) / 2
    assert events / 4 <= max(received) < events / 2


def test_it_activates_and_answers_as_the_binarys_does(
    pair: tuple[Generation, ...], tmp_path: Path
) -> None:
    thrice = {"event": "view", "at_least": 3}
    questions = [
        {"op": "count", "where": thrice},
        {"op": "funnel", "steps": ["view", "view", "buy"]},
        {"op": "next", "prefix": ["view"]},
        {"op": "next", "prefix": [], "from_start": True},
        {"op": "match", "pattern": "^view [^cart]* buy$"},
        {"op": "values", "where": thrice},
        {"op": "values", "prefix": ["cart"]},
    ]
    tenants = ["shop", "huge", "用户", "one", "lapsed"]
    requests = [q | {"tenant": tenant, "days": [30, 7, 1]} for tenant in tenants for q in questions]
    (tmp_path / "requests").write_text("\n".join(map(json.dumps, requests)))
    activation = binary("activate", pair[0].index)
    assert activation.status == 0, activation.errors
    outputs = (binary("query", built.index, tmp_path / "requests").output for built in pair)
    ours, theirs = ([json.loads(line)["results"] for line in out.splitlines()] for out in outputs)
    for request, own, expected in zip(requests, ours, theirs, strict=True):
        # The others have ties and cut paths, which the binary's timelines answer better.
        if "where" in request or request["tenant"] in ("huge", "lapsed"):
            assert own == expected, request

    users = [own for (tenant, _), own in journeys(STEPS, AS_OF, 30).items() if tenant == "shop"]
    keen = [own for own in users if sum(step.event == "view" for step in own) >= 3]
    prices = [step.price for own in keen for step in own if step.price is not None]
    assert ours[0][0]["users"] == len(keen) > 0
    assert ours[5][0]["sum"] == float(sum(prices))


def test_the_cap_halves_only_the_windows_that_pass_it(
    lake: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The cap is lowered, since an input that reaches the real one is large."""
    monkeypatch.setattr(limits, "MAX_PATH_EVENTS", 12)
    paths = {
        "fits": ["abcdef", "abcdef", "bcdefa"],
        # At 3 there are 12 events: a whole path counts apart from a cut one.
        "once": ["abc", "abcd", "abce", "bcdefab", "cab"],
        "twice": ["abc", "abcd", "bcd", "cde", "def"],
        "never fits": list("abcdefghijklm"),
    }
    steps = [
        Step(tenant, str(user), name, MIDNIGHT - timedelta(days=1, seconds=-at), price=Decimal(at))
        for tenant, own in paths.items()
        for user, path in enumerate(own)
        for at, name in enumerate(path)
    ]
    steps += [Step("once", "today", name, MIDNIGHT) for name in "abcd"]
    index = new_index(save(lake, steps))
    options = ["--paths", "1,2", "--max-path-length", "7", "--value-column", "price"]
    built = Generation(index, job(lake, "--out", index, "--json", *options).json())

    expected = paths_of(steps, AS_OF, 1, 7, 1)
    for tenant, length in {"fits": 7, "once": 3, "twice": 1, "never fits": 1}.items():
        expected |= paths_of([step for step in steps if step.tenant == tenant], AS_OF, 2, length, 1)
    assert built.paths() == expected
    (warning,) = built.report["warnings"]
    assert "3 tenant(s) have over 12 events" in warning
    assert 'those of "never fits" in 2 days to 1 events' in warning
    assert binary("activate", index).status == 0


def test_windows_with_no_events_have_no_files(lake: Path) -> None:
    save(lake, [Step("t", "u", "view", MIDNIGHT, price=Decimal(1))])
    options = ["--as-of", "2026-07-09", "--paths", "7"]
    built = build_both(lake, *options)
    assert "paths" not in built.manifest
    assert built.report["paths"] == [{"days": 7, "users": 0, "paths": 0, "cut_users": 0}]
    report = job(
        lake, "--out", new_index(lake), "--json", *options, "--value-column", "price"
    ).json()
    assert report["warnings"] == ["no event within --paths has a value; check --value-column"]
    assert binary("activate", built.index).status == 0


def test_the_report_says_how_sparse_the_paths_are(lake: Path) -> None:
    save(lake, [Step("t", user, "view", MIDNIGHT) for user in "aabbcd"])
    options = ["--count-up-to", "2", "--paths", "7", "--max-path-length", "1"]
    lines = [
        "Repeats      up to 2 times, as of 2026-06-30",
        "Paths        of 7 days, as of 2026-06-30",
        "             7 days: 2 paths (50.00 per 100 users), 2 users cut",
    ]
    assert "\n".join(lines) in job(lake, "--out", new_index(lake), *options).output
    assert "\n".join(lines) in binary("build", lake, "--out", new_index(lake), *options).output
