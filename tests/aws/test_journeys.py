"""Repeats, order and values on a live index: exact, never live, and carried through a fold."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from .harness import Json
from .harness.journeys import NAMES, Step, figures, journeys, random_steps, write_csv
from .live_index import LiveIndex, recent_events, today

WINDOWS = [7, 30]
OPTIONS = ["--count-up-to", "4", "--paths", "7,30", "--value-column", "price"]
ITEM_LIMIT = 400 * 1024
QUESTIONS: list[Json] = [
    {"op": "count", "where": {"event": "a", "at_least": 2}},
    {"op": "count", "where": {"event": "f", "at_least": 4}},
    {"op": "funnel", "steps": ["f", "a", "a", "c"]},
    {"op": "next", "prefix": [], "from_start": True},
    {"op": "next", "prefix": ["f"], "from_start": True},
    {"op": "next", "prefix": ["b", "a"], "from_start": False},
    {"op": "match", "pattern": "^ [^a b]* (a [^a b]*){2} b"},
    {"op": "match", "pattern": "(e | f) . $"},
    {"op": "values"},
    {"op": "values", "prefix": ["e"]},
    {"op": "values", "where": {"event": "c", "at_least": 3}},
]


def expected_answers(steps: list[Step], as_of: date) -> list[tuple[Json, list[Json]]]:
    """Each request, with its results."""
    answers = []
    for tenant in sorted({step.tenant for step in steps}):
        windows = []
        for days in WINDOWS:
            since = as_of - timedelta(days - 1)
            window = {"days": days, "from": str(since), "through": str(as_of)}
            windows.append((window, journeys(steps, tenant, since)))
        for question in QUESTIONS:
            results = [window | figures(question, everyone) for window, everyone in windows]
            answers.append((question | {"tenant": tenant, "days": WINDOWS}, results))
    return answers


def assert_answers(
    live: LiveIndex, answers: list[tuple[Json, list[Json]]], generation: str, built_by: str
) -> None:
    requests = [request | {"generation": generation, "live": False} for request, _ in answers]
    status, body = live.api.post("batch", {"requests": requests})
    assert status == 200, body
    for (request, results), response in zip(answers, body["responses"], strict=True):
        assert response.get("results") == results, (request, response)
        assert (response["generation"], response["live"]) == (generation, False)
        assert (response["layer"] == "timelines") == (generation != built_by)
        assert response.get("carried_from") == (None if generation == built_by else built_by)


def slice_sizes(live: LiveIndex, partition: str) -> list[int]:
    items = live.stack.items(live.stack.pointer()["table"])
    return [len(item["Slice"]["B"]) for item in items if item["PK"]["S"] == partition]


def test_journeys_are_exact_across_pages_and_keep_their_date_through_a_fold(
    live: LiveIndex, tmp_path: Path
) -> None:
    as_of = today() - timedelta(days=2)
    steps = random_steps(1, "small", 40, 20, as_of) + random_steps(2, "large:7", 4000, 60, as_of)
    file, now = write_csv(steps, tmp_path / "steps.csv"), datetime.now(UTC).isoformat()
    built = live.cli.build(file, live.stack.uri, "--complete-until", now, *OPTIONS)
    live.stack.wait_until_published(built)

    sizes = slice_sizes(live, "Paths:large:7:30")
    assert max(sizes) < ITEM_LIMIT < sum(sizes)
    answers = expected_answers(steps, as_of)
    assert_answers(live, answers, built, built)

    streamed = [it._replace(name=NAMES[0]) for it in recent_events(3, ["small"], 60)]
    live.source.put(streamed)
    live.drain()
    assert_answers(live, answers, built, built)

    folded = live.fold()
    assert_answers(live, answers, folded, built)
    # The plain counts have moved on, to the streamed events and to today.
    small = [step.event() for step in steps if step.tenant == "small"]
    live.assert_counts(folded, small + streamed, live=False)
