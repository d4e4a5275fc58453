"""Events that reach every part of the stored formats, and questions that read them all."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

from ..aws.harness import Json
from ..aws.harness.events import NAMES, Event, random_events

LAYERS = ["--count-up-to", "3", "--paths", "7,30", "--value-column", "price"]
LAYERS += ["--max-path-length", "4"]
TENANTS = ["shoes", "Shoes", "книги: 7"]


def events(seed: int, last_day: date, users: int) -> list[Event]:
    """The tenant `wide` has more names than a bitmask holds."""
    usual = random_events(seed, TENANTS, users)
    wide = random_events(seed, ["wide"], users, [f"e{n}" for n in range(90)], most=12)
    shift = last_day - usual[0].day
    return [event._replace(day=event.day + shift) for event in usual + wide]


def waiting(last_day: date) -> list[Event]:
    return [Event("shoes", f"early{n}", "Lead", last_day + timedelta(n)) for n in [1, 2, 9]]


def batches(seed: int, last_day: date) -> list[list[Event]]:
    """Enough commits for a checkpoint, and enough names for a value in parts."""
    singles = [[Event("shoes", f"single{n}", NAMES[n % 3], last_day)] for n in range(70)]
    long_names = [Event("long", f"u{n}", f"{n:01000}", last_day) for n in range(30)]
    return [events(seed, last_day, 25), *singles, long_names]


def write(rows: list[Event], path: Path) -> str:
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["tenant", "user_id", "event_name", "event_time", "price"])
        for tenant, user, name, day in rows:
            price = rng.randrange(-500, 99_999) / 100 if name == "Purchase" else ""
            writer.writerow([tenant, user, name, f"{day}T{rng.randrange(8, 23):02}:30:00Z", price])
    return path.name


def lines(rows: list[Event]) -> list[Json]:
    return [
        {"tenant": tenant, "user_id": user, "event_name": name, "event_time": str(day)}
        for tenant, user, name, day in rows
    ]


def questions() -> list[Json]:
    windows = {"days": [1, 7, 30, 90]}
    asked: list[Json] = [
        {"tenant": "long", **windows, "none": [f"{7:01000}"]},
        {"tenant": "nobody", **windows},
        {"tenant": "wide", **windows, "op": "events"},
        {"tenant": "wide", **windows, "any": ["e1", "e88", "e89"]},
        {"tenant": "shoes", **windows, "live": False},
    ]
    on_sets: list[Json] = [
        {"op": "sets"},
        {"any": ["Lead", "a,b+c"], "none": ["Purchase"]},
        {"all": ["View"], "where": {"or": ["Search", {"not": "Lead"}]}},
        {"where": {"event": "View", "at_least": 2}},
    ]
    on_paths: list[Json] = [
        {"op": "funnel", "steps": ["View", "Purchase"]},
        {"op": "next", "prefix": ["Search"]},
        {"op": "match", "pattern": '^(View | Search) .* "Add to cart"'},
        {"op": "values", "any": ["Purchase"]},
        {"op": "values", "prefix": ["View"]},
    ]
    for tenant in TENANTS:
        asked += [{"tenant": tenant, **windows, **question} for question in on_sets]
        asked += [{"tenant": tenant, "days": [7, 30], **question} for question in on_paths]
    return asked
