"""ClickHouse, with a table to suit each question, and several ways to ask some of them."""

import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from bench.counts.clickhouse import ClickHouse
from bench.counts.mix import Request
from bench.harness.lake import quoted
from bench.timelines import mix

STATES = "users AggregateFunction(groupBitmap, UInt32)"
# The columns besides the tenant that each table of bitmaps is keyed by.
BITMAPS = {
    "by_event": "event_name LowCardinality(String), dt Date",
    "by_day": "dt Date",
    "by_campaign": "dt Date, campaign LowCardinality(String)",
}


def load(lake: Path, scratch: Path) -> tuple[ClickHouse, dict[str, float]]:
    """Also gives the seconds that each table took."""
    db, seconds = ClickHouse(lake, scratch), {}
    started = time.perf_counter()
    db.number_users()
    db.execute(f"""
        CREATE TABLE events ({db.KEY_COLUMNS}, user_id UInt32, time UInt32,
                             campaign LowCardinality(String))
        ENGINE = MergeTree ORDER BY (advertiser_id, event_name, dt, user_id)""")
    db.execute("""
        INSERT INTO events SELECT advertiser_id, event_name, dt, dense_id, event_time, campaign
        FROM lake JOIN dense_ids USING (advertiser_id, user_number)
        SETTINGS query_plan_join_swap_table = false""")
    db.execute("DROP TABLE dense_ids")
    db.settle("events")
    seconds["events"] = time.perf_counter() - started
    for name, columns in BITMAPS.items():
        started = time.perf_counter()
        key = ", ".join(["advertiser_id", *(it.split()[0] for it in columns.split(", "))])
        db.execute(f"""
            CREATE TABLE {name} (advertiser_id UInt32, {columns}, {STATES})
            ENGINE = AggregatingMergeTree ORDER BY ({key}) SETTINGS index_granularity = 128""")
        db.execute(f"""
            INSERT INTO {name} SELECT {key}, groupBitmapState(user_id) FROM events GROUP BY ALL
            SETTINGS max_bytes_before_external_group_by = 4000000000""")
        db.settle(name)
        seconds[name] = time.perf_counter() - started
    return db, seconds


def _rows(request: Request, days_before: int = 0, days_after: int = 0) -> str:
    first = date.fromisoformat(request["from"]) - timedelta(days_before)
    last = date.fromisoformat(request["through"]) + timedelta(days_after)
    return f"advertiser_id = {request['tenant']} AND dt BETWEEN '{first}' AND '{last}'"


def _events(names: list[str]) -> str:
    return f"event_name IN ({', '.join(map(quoted, names))})"


def _count(source: str) -> Callable[[Request], str]:
    return lambda it: f"SELECT {source} WHERE {_rows(it)} AND {_events(it['any'])}"


def _by_campaign(source: str) -> Callable[[Request], str]:
    return lambda it: f"SELECT campaign, {source} WHERE {_rows(it)} GROUP BY 1 ORDER BY 1"


def _week(request: Request) -> str:
    return f"toUInt8(intDiv(dt - toDate('{request['from']}'), 7))"


def _retention_by_bitmaps(request: Request) -> str:
    pairs = [(first, later) for first in range(mix.WEEKS) for later in range(first, mix.WEEKS)]
    weeks = ", ".join(
        f"groupBitmapMergeStateIf(users, {_week(request)} = {week}) AS w{week}"
        for week in range(mix.WEEKS)
    )
    cells = ", ".join(f"bitmapAndCardinality(w{first}, w{later})" for first, later in pairs)
    return f"SELECT {cells} FROM (SELECT {weeks} FROM by_day WHERE {_rows(request)})"


def _retention_by_masks(request: Request) -> str:
    return f"""
        SELECT sum(users * (bitAnd(weeks, pair.2) = pair.2)) FROM (
            SELECT weeks, count() AS users FROM (
                SELECT groupBitOr(bitShiftLeft(toUInt16(1), {_week(request)})) AS weeks
                FROM events WHERE {_rows(request)} GROUP BY user_id)
            GROUP BY weeks UNION ALL SELECT 0, 0)
        ARRAY JOIN arrayFlatten(arrayMap(a -> arrayMap(
            b -> (a * 100 + b, bitOr(bitShiftLeft(toUInt16(1), a), bitShiftLeft(toUInt16(1), b))),
            range(a, {mix.WEEKS})), range({mix.WEEKS}))) AS pair
        GROUP BY pair.1 ORDER BY pair.1"""


def _funnel(request: Request) -> str:
    first, *later = (_events([step]) for step in request["steps"])
    steps = ", ".join([f"{first} AND dt <= '{request['through']}'", *later])
    rows = _rows(request, days_after=request["within"] // mix.DAY)
    return f"""
        SELECT countIf(level > 0), countIf(level > 1), countIf(level > 2) FROM (
            SELECT windowFunnel({request["within"]})(time, {steps}) AS level FROM events
            WHERE {rows} AND {_events(request["steps"])} GROUP BY user_id)"""


def _attribution(request: Request) -> str:
    conversions = f"FROM events WHERE {_rows(request)} AND {_events([request['conversion']])}"
    rows = _rows(request, days_before=request["within"] // mix.DAY)
    return f"""
        SELECT touch.campaign, uniqExact(user_id), count()
        FROM (SELECT user_id, time {conversions}) AS conversion ASOF JOIN (
            SELECT user_id, time, campaign FROM events
            WHERE {rows} AND {_events(request["touch"])}
              AND user_id IN (SELECT user_id {conversions})
        ) AS touch ON conversion.user_id = touch.user_id AND conversion.time >= touch.time
        WHERE conversion.time - touch.time <= {request["within"]} GROUP BY 1 ORDER BY 1"""


# For each question, the statement of each way to ask it.
WAYS: dict[object, dict[str, Callable[[Request], str]]] = {
    mix.count: {
        "bitmaps": _count("groupBitmapMerge(users) FROM by_event"),
        "events": _count("uniqExact(user_id) FROM events"),
    },
    mix.retention: {"bitmaps": _retention_by_bitmaps, "events": _retention_by_masks},
    mix.funnel: {"events": _funnel},
    mix.by_campaign: {
        "bitmaps": _by_campaign("groupBitmapMerge(users) FROM by_campaign"),
        "events": _by_campaign("uniqExact(user_id) FROM events"),
    },
    mix.attribution: {"events": _attribution},
}
