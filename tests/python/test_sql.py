import json
import random
import subprocess
from collections import Counter
from datetime import date, timedelta

import duckdb
import pytest

import sparse_index as si

from .conftest import COMMAND, make_events, sql

USERS = "count(DISTINCT user_id)"
DAY = "CAST(event_time AS DATE)"
KEYS = [["advertiser_id"], ["event_name"], ["campaign"]]
KEYS += [[DAY, *(f"CAST(date_trunc('{it}', event_time) AS DATE)" for it in ["week", "month"])]]


def condition(draw):
    day = date(2026, 7, 3) - timedelta(draw.randrange(70))
    return draw.choice(
        [
            f"{DAY} {draw.choice(['=', '<', '<=', '>', '>='])} DATE '{day}'",
            f"{DAY} BETWEEN DATE '{day}' - INTERVAL '9' DAY AND DATE '{day}'",
            f"event_time {draw.choice(['<', '>='])} TIMESTAMP '{day} 00:00:00'",
            "event_name IN ('Purchase', 'AddToCart', 'it''s')",
            "event_name <> 'PageView'",
            "(event_name = 'Purchase' OR event_name < 'B')",
            "event_name = 'Nothing'",
            "campaign = 'spring'",
            "NOT campaign = 'spring'",
            "campaign IS NULL",
            "(campaign NOT IN ('spring') OR campaign IS NULL)",
            "advertiser_id IN (7, 8)",
            "advertiser_id > 100",
            "user_id IS NOT NULL",
        ]
    )


def query(draw):
    keys = [draw.choice(it) for it in KEYS if draw.random() < 0.4]
    where = [condition(draw) for _ in range(draw.randrange(3))]
    if "advertiser_id" not in keys:
        where.append(f"advertiser_id = {draw.choice([12345, 12345, 7, 404])}")
    counts = [
        USERS,
        f"{USERS} FILTER (WHERE {condition(draw)})",
        f"count(DISTINCT CASE WHEN {condition(draw)} THEN user_id END)",
    ]
    columns = keys + draw.sample(counts, draw.randint(1, 3))
    text = f"SELECT {', '.join(columns)} FROM events"
    text += f" WHERE {' AND '.join(where)}" * bool(where)
    text += f" GROUP BY {', '.join(keys)}" * bool(keys)
    if draw.random() < 0.3:
        text += f" HAVING {draw.choice(counts)} {draw.choice(['>', '<='])} {draw.randrange(9)}"
    if draw.random() < 0.5:
        orders = ["NULLS FIRST", "NULLS LAST", "DESC NULLS LAST"]
        positions = draw.sample(range(1, len(columns) + 1), len(columns))
        text += f" ORDER BY {', '.join(f'{at} {draw.choice(orders)}' for at in positions)}"
        text += f" LIMIT {draw.randrange(20)}"
    return text


def rows(answer):
    return [tuple(row.values()) for row in answer]


def test_generated_queries_give_duckdbs_rows(index, events):
    draw, answered = random.Random(1), 0
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        db.register("events", events)
        for _ in range(500):
            text = query(draw)
            same = list if "ORDER BY" in text else Counter
            ours = rows(index.sql(text))
            assert same(ours) == same(db.sql(text).fetchall()), text
            answered += bool(ours)
    assert answered > 300


def test_days_are_those_of_the_indexs_zone(events, tmp_path):
    index = si.build(events, tmp_path, timezone="America/Los_Angeles", sets_only=True)
    text = f"""SELECT advertiser_id, {USERS} FROM events
        WHERE CAST(event_time AT TIME ZONE 'America/Los_Angeles' AS DATE) >= DATE '2026-06-29'
        GROUP BY 1 ORDER BY 1"""
    assert rows(index.sql(text)) == sql(text, events)
    with pytest.raises(si.UsageError, match="has the days of America/Los_Angeles"):
        index.sql(text.replace("America/Los_Angeles", "UTC"))


def test_a_folder_of_days_is_a_column(events, tmp_path):
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        db.register("events", events)
        db.execute(f"COPY (SELECT *, {DAY} dt FROM events) TO '{tmp_path}/lake' (PARTITION_BY dt)")
    text = f"SELECT {USERS} FROM events WHERE advertiser_id = 7 AND dt >= '2026-06-25'"
    index = si.build(tmp_path / "lake", tmp_path / "index")
    assert rows(index.sql(text)) == sql(text.replace("dt", DAY), events)


def test_the_command_and_the_api_give_the_same(index, served, events):
    text = f"SELECT advertiser_id, {USERS} AS users FROM events GROUP BY 1 ORDER BY users"
    expected = [{"advertiser_id": id, "users": users} for id, users in sql(text, events)]
    assert list(served.sql(text)) == expected
    words = [*COMMAND, "sql", index.location, text, "--format", "jsonl"]
    printed = subprocess.run(words, check=True, capture_output=True).stdout
    assert [json.loads(line) for line in printed.splitlines()] == expected


def test_a_null_among_integers_reaches_pandas(tmp_path):
    events = make_events(2).append_column("slot", [[4, None]])
    index = si.build(events, tmp_path, no_tenant=True, properties=["slot"])
    slots = index.sql(f"SELECT slot, {USERS} FROM t GROUP BY 1 ORDER BY 1").to_pandas()["slot"]
    assert (slots[0], slots.isna().tolist()) == (4, [False, True])


def test_explain_gives_requests_that_answer_the_same(index):
    text = f"SELECT {USERS} FROM t WHERE advertiser_id = 7 AND event_name = 'Purchase'"
    [request] = map(json.loads, index.sql(f"EXPLAIN {text}")["request"])
    [request["tenant"]] = request.pop("tenants")
    assert [index.query(request)["results"][0]["users"]] == index.sql(text)["_col0"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"SELECT {USERS} FROM t", "group by advertiser_id"),
        ("SELECT count(*) FROM t", r"`count\(\*\)`"),
        (f"SELECT {USERS} FROM t JOIN u USING (id)", "no join"),
        (f"SELECT {USERS} FROM t WHERE country = 'DE'", "`country`: the index has no such column"),
        (f"SELECT {USERS} FROM t WHERE event_name = 'a' OR campaign = 'b'", "on one column"),
        (f"SELECT {USERS} FROM t WHERE event_time >= TIMESTAMP '2026-06-01 12:00:00'", "midnight"),
        (f"SELECT {USERS} FROM t WHERE event_time <= DATE '2026-06-01'", "whole days"),
        (f"SELECT DISTINCT {USERS} FROM t", "`DISTINCT"),
        (f"SELECT {'(' * 50_000}1{')' * 50_000}", "nested"),
        (f"SELECT {USERS} FROM t WHERE {'campaign IS NULL OR ' * 1000} true", "1000 conditions"),
        ("DELETE FROM t", "only SELECT"),
    ],
    ids=lambda it: it[:40],
)
def test_anything_else_is_refused_with_its_clause(index, text, fault):
    with pytest.raises(si.UsageError, match=fault):
        index.sql(text)


def test_days_that_the_index_left_out_are_refused(events, tmp_path):
    index = si.build(events, tmp_path, horizon=30)
    with pytest.raises(si.UsageError, match="30 days"):
        index.sql(f"SELECT {USERS} FROM t WHERE advertiser_id = 7")
