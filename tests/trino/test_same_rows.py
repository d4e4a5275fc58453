"""The real client gets the same rows through the proxy as from Trino."""

import os
import random

import pytest

from .generator import Generator
from .lakes import same_rows

PRUNED = [
    "SELECT * FROM readings WHERE id = 4",
    "SELECT * FROM hive.iot.readings r WHERE r.id IN (4, 5, NULL) AND hour < 20",
    "SELECT * FROM readings WHERE id = 4 AND v > 0 OR 7 = id",
    "SELECT * FROM readings WHERE tag = 'it''s 4'",
    "SELECT * FROM readings WHERE tag IN ('it''s 4', 'it''s 5') AND id IN (4, 7)",
    "SELECT count(*) FROM readings WHERE id = 404",
    "-- id = 5\nSELECT 'readings é', Readings.v FROM /* é */ \"READINGS\" WHERE id = 4 -- end",
    "SELECT * FROM sensors s LEFT JOIN readings r ON r.v = s.v AND r.id = 4",
    "SELECT * FROM readings r RIGHT JOIN sensors s ON r.v = s.v WHERE r.id = 4",
    "SELECT * FROM readings r FULL JOIN sensors s ON r.v = s.v WHERE r.id = 4",
    "SELECT * FROM readings a JOIN readings b ON a.v = b.v WHERE a.id = 4",
    "SELECT * FROM readings a FULL JOIN readings b USING (id) WHERE id = 4",
    "SELECT v, sum(v) OVER (ORDER BY dt, hour) FROM readings WHERE id = 4",
    "SELECT * FROM (SELECT id, sum(v) OVER (PARTITION BY id) FROM readings) WHERE id = 4",
    "WITH c AS (SELECT id k, count(*) FROM readings GROUP BY 1) SELECT * FROM c WHERE k = 4",
    "WITH readings AS (SELECT v id FROM readings WHERE id = 4) SELECT * FROM readings",
    "SELECT * FROM sensors WHERE v NOT IN (SELECT coalesce(v, 0) FROM readings WHERE id = 4)",
    "SELECT r.* FROM sensors s LEFT JOIN (readings) r ON r.v = s.v AND r.id = 4",
    "SELECT id, a.v, b.* FROM (readings a) JOIN readings AS b USING (id) WHERE id = 4",
    "SELECT (SELECT count(*) FROM readings r WHERE r.id = 4 AND r.v = s.v) FROM sensors s",
    "SELECT * FROM other.readings o JOIN readings r ON o.v = r.v WHERE r.id = 4",
]
UNTOUCHED = [
    "SELECT * FROM readings WHERE id = 4 OR v = 2",
    "SELECT * FROM readings WHERE NOT id = 4",
    "SELECT * FROM readings WHERE NOT (id = 4 AND v = 2)",
    "SELECT * FROM readings WHERE (id = 4) IS NULL",
    "SELECT * FROM readings r LEFT JOIN sensors s ON r.v = s.v AND r.id = 4",
    "SELECT * FROM readings r FULL JOIN sensors s ON r.v = s.v AND r.id = 4",
    "SELECT * FROM sensors s LEFT JOIN readings r USING (v) WHERE r.id = 4 OR r.id IS NULL",
    "SELECT * FROM (SELECT id, rank() OVER (ORDER BY v) FROM readings) WHERE id = 4",
    "WITH readings AS (SELECT v id FROM iot.readings) SELECT * FROM readings WHERE id = 4",
    "SELECT * FROM other.readings WHERE id = 4",
    "SELECT * FROM readings WHERE id = 4 /* /* */ OR true /* */",
    "SELECT * FROM readings WHERE id = 4 --\rOR true",
    "SELECT * FROM readings semi JOIN sensors s ON s.v = semi.v WHERE semi.id = 4",
    "SELECT * FROM sensors sample RIGHT JOIN readings r ON r.v = sample.v AND r.id = 4",
    "SELECT * FROM readings global WHERE id = 4",
    "SELECT * FROM (SELECT *, 5 interval FROM readings) WHERE id = 4 AND v < interval OR (v > 1)",
    'SELECT "$path" FROM readings WHERE id = 4',
    "SELECT iot.readings.v FROM iot.readings WHERE id = 4",
]


@pytest.mark.parametrize("sql", PRUNED)
def test_a_query_for_some_keys_reads_less(server, proxy, sql):
    rows, has_read_less = same_rows(server, proxy, sql)
    assert rows and has_read_less


@pytest.mark.parametrize("sql", UNTOUCHED)
def test_a_query_that_proves_no_key_is_left_alone(server, proxy, sql):
    assert proxy.rewrite(sql)["sql"] == sql
    assert same_rows(server, proxy, sql)[0]


def test_the_sessions_schema_decides_which_table_is_meant(server, proxy):
    sql = "SELECT * FROM readings WHERE id = 4"
    rows, has_read_less = same_rows(server, proxy, sql, schema="other")
    assert rows and not has_read_less


def test_generated_queries_find_no_difference(server, proxy):
    wanted = int(os.environ.get("TRINO_QUERIES", 60))
    queries = (Generator(random.Random(seed)).statement() for seed in range(wanted * 20))
    rewritten = [sql for sql in queries if proxy.rewrite(sql)["rewritten"]][:wanted]
    with_rows = [sql for sql in rewritten if same_rows(server, proxy, sql)[0]]
    assert len(rewritten) == wanted and len(with_rows) > wanted / 2
