"""Counts through the proxy, against the same on Trino."""

import itertools
import os
import random
import subprocess
from collections import Counter
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa
from trino.exceptions import TrinoUserError
from trino.transaction import IsolationLevel

from .count_generator import generate
from .events import answerer, ask

QUOTES = "'", "''"
DAYS = "dt BETWEEN DATE '2026-03-06' AND DATE '2026-03-10'"
SQL = f"SELECT advertiser_id, count(DISTINCT user_id) AS n FROM ads.events WHERE {DAYS} GROUP BY 1"


def test_generated_queries_give_trinos_rows_names_and_types(server, counting):
    answerers = Counter()
    for seed in range(int(os.environ.get("TRINO_QUERIES", 60))):
        sql, session, expected = generate(random.Random(seed))
        assert answerer(server, counting, sql, **session) == expected, (seed, sql)
        answerers[expected] += 1
    print(answerers)
    assert answerers["index"] + answerers["index+trino"] >= answerers["trino"] > 0


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT * FROM ({SQL}) a JOIN ({SQL} HAVING 1 = 1) b USING (n)", "index+trino"),
        (f"SELECT 1 WHERE EXISTS ({SQL} LIMIT 0) OR EXISTS ({SQL})", "index+trino"),
        (f"({SQL} ORDER BY n DESC LIMIT 9)", "index+trino"),
        (SQL.replace("advertiser_id", "ADS.Events.Advertiser_Id"), "index"),
        (SQL.replace("events", "events e").replace("user_id", "e.user_id"), "index"),
        (
            f"WITH events AS (SELECT * FROM ads.events WHERE slot = 2) "
            f"SELECT * FROM ({SQL.replace('ads.', '')})",
            "trino",
        ),
        (SQL.replace("events", r'events "a\"" b"'), "trino"),
        (f"{SQL} ORDER BY BIGINT '2' DESC, 1 LIMIT 2", "trino"),
        (f"EXECUTE IMMEDIATE '{SQL.replace(*QUOTES)} ORDER BY ? DESC, 1 LIMIT 2' USING 2", "trino"),
        (f"EXPLAIN (TYPE VALIDATE) {SQL}", "trino"),
        (f"{SQL} -- sparse-index: off", "trino"),
        (
            "SELECT date(date_trunc('week', event_time)), count(DISTINCT user_id) FROM events "
            f"WHERE {DAYS} AND advertiser_id = 7 GROUP BY date_trunc('week', event_time)",
            "trino",
        ),
    ],
    ids=itertools.count(),
)
def test_unusual_queries(server, counting, sql, expected):
    assert answerer(server, counting, sql, schema="ads") == expected


def test_a_view_keeps_its_query(server, counting):
    counting.run(f"CREATE VIEW ads.report AS SELECT * FROM ({SQL})")
    assert "count(DISTINCT" in server.run("SHOW CREATE VIEW ads.report")[0][0][0]


@pytest.mark.parametrize("user", ["denied_user", "denied_all"])
@pytest.mark.parametrize("sql", [SQL, f"SELECT max(n) FROM ({SQL})"])
def test_a_caller_whom_trino_denies_gets_trinos_denial(server, counting, user, sql):
    messages = []
    for endpoint in (server, counting):
        with pytest.raises(TrinoUserError, match="Access Denied") as denial:
            endpoint.run(sql, user=user)
        messages.append(denial.value.message)
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        ({"user": "denied_country"}, "index"),
        ({"user": "masked_user"}, "trino"),
        ({"user": "filtered"}, "trino"),
        ({"user": "filtered_for_now"}, "trino"),
        ({"isolation_level": IsolationLevel.READ_UNCOMMITTED}, "trino"),
    ],
)
def test_a_restricted_session_gets_its_own_rows(server, counting, session, expected):
    assert answerer(server, counting, SQL, **session) == expected


@pytest.mark.parametrize("in_headers", [True, False])
def test_prepared_statements_are_answered(server, counting, in_headers):
    sql = """SELECT event_name, count(DISTINCT user_id) FROM ads.events -- why?
        WHERE advertiser_id = ? AND event_name IN (?, '?') AND dt BETWEEN ? AND ? GROUP BY 1"""
    values = [-3, "it's", date(2026, 3, 6), date(2026, 3, 9)]
    session = {"legacy_prepared_statements": in_headers}
    assert answerer(server, counting, sql, values, **session) == "index"
    assert ask(counting, sql, values, **session)[1][0][0] == "it's"


def test_sqlalchemy_is_answered(server, counting):
    def report(endpoint):
        engine = sa.create_engine(f"trino://analyst@127.0.0.1:{endpoint.port}/hive")
        events = sa.Table("events", sa.MetaData(), schema="ads", autoload_with=engine).c
        query = sa.select(events.dt, sa.func.count(events.user_id.distinct())).group_by(events.dt)
        query = query.where(events.dt.between(date(2026, 3, 6), date(2026, 3, 9)))
        query = query.where(events.advertiser_id == 7, events.event_name.in_(["it's", "Purchase"]))
        with engine.connect() as connection:
            rows = connection.execute(query.order_by(events.dt).limit(3))
            return list(rows.keys()), rows.all()

    before = counting.metric("proxy_queries_total", answered_by="index")
    assert report(counting) == report(server)
    assert counting.metric("proxy_queries_total", answered_by="index") == before + 1


def test_the_java_client_of_the_jdbc_driver_is_answered(server, counting):
    prefix = Path(os.environ["TRINO_PREFIX"])
    java = [prefix / "bin" / "java", "-cp", f"{prefix}/opt/trino-server/lib/*"]
    template = SQL.replace("GROUP BY 1", "AND advertiser_id <> ? GROUP BY 1 ORDER BY 1")
    statements = [f"PREPARE statement1 FROM {template}", "EXECUTE statement1 USING BIGINT '7'"]

    def printed(endpoint):
        words = [*java, Path(__file__).with_name("Client.java"), endpoint.url, *statements]
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout

    before = counting.metric("proxy_queries_total", answered_by="index")
    assert printed(counting) == printed(server) != ""
    assert counting.metric("proxy_queries_total", answered_by="index") == before + 1
