"""Sample journeys, with times and values, and their answers by brute force."""

import csv
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from . import Json
from .events import Event

# One letter each, so that a path is a string, and a pattern without its spaces is Python's.
NAMES = "abcdef"
DAYS = 40


class Step(NamedTuple):
    tenant: str
    user: str
    name: str
    moment: datetime
    value: float | None

    def event(self) -> Event:
        return Event(self.tenant, self.user, self.name, self.moment.date())


def random_steps(seed: int, tenant: str, users: int, most: int, as_of: date) -> list[Step]:
    """Up to `most` steps for each user. None are tied, and quarters sum exactly."""
    rng, noon = random.Random(seed), datetime.combine(as_of, time(12))
    return [
        Step(
            tenant,
            f"u{user}",
            rng.choice(NAMES),
            noon - timedelta(days=rng.randrange(DAYS), seconds=step),
            rng.randint(-400, 4000) / 4 if rng.random() < 0.3 else None,
        )
        for user in range(users)
        for step in range(rng.randint(1, most))
    ]


def write_csv(steps: Iterable[Step], path: Path) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        header = ("tenant", "user_id", "event_name", "event_time", "price")
        csv.writer(file).writerows([header, *steps])
    return path


class Journey(NamedTuple):
    path: str
    values: list[float]


def journeys(steps: Iterable[Step], tenant: str, since: date) -> list[Journey]:
    by_user: dict[str, list[Step]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.moment):
        if step.tenant == tenant and step.moment.date() >= since:
            by_user[step.user].append(step)
    return [
        Journey("".join(it.name for it in own), [it.value for it in own if it.value is not None])
        for own in by_user.values()
    ]


def figures(question: Json, everyone: Sequence[Journey]) -> Json:
    """What a result has besides its window."""

    def users(expression: str) -> int:
        return sum(re.search(expression, path) is not None for path, _ in everyone)

    prefix = "".join(question.get("prefix", []))
    if term := question.get("where"):
        everyone = [it for it in everyone if it.path.count(term["event"]) >= term["at_least"]]
    match question["op"]:
        case "count":
            return {"users": len(everyone)}
        case "match":
            return {"users": users(question["pattern"].replace(" ", ""))}
        case "funnel":
            steps = question["steps"]
            reached = [users(".*".join(steps[: n + 1])) for n in range(len(steps))]
            return {"steps": _rows(zip(steps, reached, strict=True))}
        case "next":
            start = "^" if question["from_start"] else ""
            after = Counter({name: users(start + prefix + name) for name in NAMES})
            return {"users": users(start + prefix), "next": _rows((+after).most_common())}
        case "values":
            return _values([it for it in everyone if it.path.startswith(prefix)])
        case unknown:
            raise LookupError(f"there is no brute force for {unknown}")


def _rows(counts: Iterable[tuple[str, int]]) -> list[Json]:
    return [{"event": name, "users": users} for name, users in counts]


def _values(chosen: Sequence[Journey]) -> Json:
    values = [value for journey in chosen for value in journey.values]
    return {
        "users": len(chosen),
        "count": len(values),
        "sum": sum(values),
        "avg": sum(values) / len(values) if values else None,
        "min": min(values, default=None),
        "max": max(values, default=None),
    }
