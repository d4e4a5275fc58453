"""What every question takes, and how Python's values are written in a request."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, TypedDict

from sparse_index.errors import wrong

Name = str | int
Names = Name | Iterable[Name]
Day = date | str
Days = int | timedelta
Duration = timedelta | str | int

DAY = timedelta(days=1)
SECOND = timedelta(seconds=1)


class Filters(TypedDict, total=False):
    """Whom a question is about, and on which days. Give `days` or `from_`."""

    tenant: Name
    """Not needed if the index was built with `no_tenant`."""
    all_tenants: bool
    """Answers for every tenant, from one generation."""
    days: Days | Sequence[Days]
    """The window's length, or several. 1 is the last day alone."""
    from_: Day
    """The window's first day."""
    since: Day
    """The same as `from_`."""
    through: Day
    """The window's last day. By default, the index's."""
    any: Names
    """Users did at least one of these events."""
    all: Names
    """Users did all of these events."""
    none: Names
    """Users did none of these events."""
    where: Name | Mapping[str, Any]
    """Any other filter, such as `{"or": ["Lead", {"event": "Search", "at_least": 4}]}`."""
    properties: Mapping[str, Name | Iterable[Name | None] | None]
    """The question sees only events with one of these values. `None` is no value."""
    live: bool
    """`False` leaves streamed events out."""
    generation: str
    """Fails the question if another generation is active."""


class Series(Filters, total=False):
    """Filters, and how one question becomes many rows."""

    every: Literal["day", "week", "month"]
    """A result for each period. Weeks begin on Monday."""
    rolling: Days
    """With `every`: each result covers so many days, up to its period's last."""
    by: str
    """A group for each value of this property."""
    limit: int
    """The most groups, sets or next events to list. By default, 100."""


def request_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments as a request's fields."""
    request = {}
    for name, value in fields.items():
        if value is None:
            continue
        if name in ("days", "rolling"):
            value = whole_days(value)
        elif name in ("any", "all", "none", "prefix", "steps") and isinstance(value, Name):
            value = [value]
        request[name.removesuffix("_")] = value
    return request


def whole_days(days: Any) -> Any:
    if isinstance(days, timedelta):
        return _whole(days, DAY, "days")
    return [whole_days(it) for it in days] if isinstance(days, list | tuple) else days


def day_of(day: date) -> str:
    if not isinstance(day, datetime):
        return day.isoformat()
    if day.time() != time():
        raise wrong(f"windows are whole days, and {day} has a time of day; pass its .date()")
    return day.date().isoformat()


def _whole(length: timedelta, unit: timedelta, units: str) -> int:
    if length % unit:
        raise wrong(f"{length} is not a whole number of {units}")
    return length // unit


def _plain(value: object) -> object:
    if isinstance(value, date):
        return day_of(value)
    if isinstance(value, timedelta):
        return _whole(value, SECOND, "seconds")
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise wrong(f"a request cannot hold {value!r}; give text, a number, a date or a list")


to_json = json.JSONEncoder(default=_plain, check_circular=False).encode
