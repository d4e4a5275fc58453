"""Lakes of events for March 2026, in which Los Angeles puts its clocks forward on the 8th."""

import random
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from .lakes import BINARY

ZONE = "America/Los_Angeles"
COLUMNS = (
    "advertiser_id bigint, user_id varchar, event_name varchar, event_time timestamp, "
    "campaign varchar, slot integer, country varchar"
)
SCHEMA = pa.schema(
    {
        "advertiser_id": pa.int64(),
        "user_id": pa.string(),
        "event_name": pa.string(),
        "event_time": pa.timestamp("us", "UTC"),
        "campaign": pa.string(),
        "slot": pa.int32(),
        "country": pa.string(),
    }
)
EVENTS = ["PageView", "Purchase", "it's", 'say "é"\\']
CAMPAIGNS = ["spring", "o'clock", "Spring ", None]
# Midnight in UTC, and in Los Angeles before and after the change, with the moment before each.
EDGES = [timedelta(hours=hour, milliseconds=ms) for hour in (7, 8, 24) for ms in (-1, 0)][:-1]

BEFORE_THE_HORIZON = 1
# Each of these days has one row that the build reads otherwise than SQL does.
ODD_ROWS = {
    2: {"user_id": ""},
    3: {"event_name": None},
    4: {"advertiser_id": None},
    5: {"campaign": ""},
    # Trino rounds it to the next day.
    19: {"event_time": datetime(2026, 3, 19, 23, 59, 59, 999_600, UTC), "user_id": "late"},
}
CLEAN = range(6, 19)
# These have a row with no user, which is all that its advertiser has.
ANONYMOUS = [11, 12]
LAST = 21


def rows_of(day, seed=0):
    draw, midnight = random.Random(day * 100 + seed), datetime(2026, 3, day, tzinfo=UTC)
    times = [timedelta(0), *EDGES, *(timedelta(seconds=draw.randrange(86_400)) for _ in range(40))]
    return [
        {
            "advertiser_id": draw.choice([7, 7, 12345, -3]),
            "user_id": f"u{draw.randrange(150)}{seed or ''}",
            "event_name": draw.choice(EVENTS),
            "event_time": midnight + time,
            "campaign": draw.choice(CAMPAIGNS),
            "slot": draw.choice([2, 10, None]),
            "country": draw.choice(["DE", "US"]),
        }
        for time in times
    ]


def as_table(rows):
    return pa.Table.from_pylist(rows, SCHEMA)


def write(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(as_table(rows), file)


def write_days(lake, days, *, odd=False, folder="dt=2026-03-{:02}/a"):
    for day in days:
        rows = rows_of(day)
        if odd:
            rows += [rows[-1] | ODD_ROWS[day]] if day in ODD_ROWS else []
            rows += [rows[-1] | {"user_id": None, "advertiser_id": 99}] * (day in ANONYMOUS)
        write(lake / folder.format(day), rows)
    return lake


def command(*words):
    done = subprocess.run([BINARY, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def build(lake, *options):
    index = lake.with_suffix(".index")
    properties = ["--property", "campaign", "--property", "slot", "--keep-similar-names"]
    command("build", lake, "--out", index, *properties, *options)
    return index


def ask(endpoint, sql, parameters=None, **session):
    """The columns' names and types, the rows as they were sent, and who answered."""
    with endpoint.connect(legacy_primitive_types=True, **session) as connection:
        said = []
        connection._http_session.hooks["response"].append(
            lambda it, **_: (
                said.append(it.headers.get("X-Sparse-Index-Answered-By"))
                if it.request.method == "POST"
                else None
            )
        )
        cursor = connection.cursor().execute(sql, parameters)
        rows = cursor.fetchall()
        by = {"index", "index+trino"} & set(said)
        return [it[:2] for it in cursor.description], rows, by.pop() if by else said[-1]


def answerer(server, proxy, sql, parameters=None, **session):
    """Who answered through the proxy, which must have given just what Trino does."""
    columns, rows, _ = ask(server, sql, parameters, **session)
    own_columns, own_rows, by = ask(proxy, sql, parameters, **session)
    same = list if "ORDER BY" in sql.rpartition(") q")[2] else Counter
    assert own_columns == columns, sql
    assert same(map(repr, own_rows)) == same(map(repr, rows)), sql
    return by
