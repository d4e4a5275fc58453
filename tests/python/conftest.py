import random
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import duckdb
import pyarrow as pa
import pytest

import sparse_index as si

COMMAND = [sys.executable, "-m", "sparse_index"]
END = datetime(2026, 6, 30, 23, tzinfo=UTC)


def make_events(rows, seed=1, days=60, end=END):
    draw = random.Random(seed)
    return pa.table(
        {
            "advertiser_id": [draw.choice([12345, 12345, 7]) for _ in range(rows)],
            "user_id": [f"u{draw.randrange(rows // 8 + 1)}" for _ in range(rows)],
            "event_name": draw.choices(["PageView", "AddToCart", "Purchase"], [6, 2, 1], k=rows),
            "event_time": [
                end - timedelta(seconds=draw.randrange(days * 86_400)) for _ in range(rows)
            ],
            "campaign": draw.choices(["spring", "<b>$a$</b>", None], k=rows),
            "value": [draw.randrange(100) for _ in range(rows)],
        }
    )


def sql(query, events):
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        db.register("events", events)
        return db.sql(query).fetchall()


def daily_users(index):
    answer = index.events(all_tenants=True, days=180, every="day")
    return {(it["tenant"], it["from"], it["event"], it["users"]) for it in answer}


def expected_daily_users(events):
    query = """SELECT advertiser_id::text, event_time::date AS day, event_name,
        count(DISTINCT user_id) FROM events
        WHERE day > (SELECT max(event_time)::date - 180 FROM events)
        GROUP BY ALL"""
    return set(sql(query, events))


@pytest.fixture(scope="session")
def events():
    return make_events(4_000)


@pytest.fixture(scope="session")
def index(events, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    return si.build(events, folder, properties=["campaign"], value_column="value")


@pytest.fixture(scope="module")
def served(index):
    words = ["serve", index.location, "--listen", "127.0.0.1:0", "--allow-user-ids"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as server:
        yield si.open(re.search(r"http://[\d.:]+", server.stderr.readline())[0])
        server.terminate()
