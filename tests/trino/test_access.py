"""Users from whom Trino denies or masks a column, and tables of one name in two catalogs."""

import pytest
from trino.exceptions import TrinoUserError
from trino.transaction import IsolationLevel

from .harness.proxy import proxying
from .lakes import BINARY, partitions, same_rows, write

SQL = "SELECT id, v FROM readings WHERE id = 4"


@pytest.mark.parametrize(
    ("user", "sql", "is_pruned"),
    [
        ("denied_tag", SQL, True),
        ("denied_tag", "SELECT * FROM (SELECT count(*) FROM readings r WHERE r.id = 4)", True),
        ("denied_tag", "SELECT s.* FROM sensors s LEFT JOIN readings r ON r.id = 4", True),
        ("denied_hour", SQL, False),
        ("masked_id", SQL, False),
        ("masked_hour", SQL, False),
        ("masked_v", "SELECT * FROM readings WHERE id = 4", True),
    ],
)
def test_a_restricted_user_gets_the_same_rows(server, proxy, user, sql, is_pruned):
    rows, has_read_less = same_rows(server, proxy, sql, user=user)
    assert rows and has_read_less == is_pruned


def test_the_log_names_the_masked_column(proxy):
    proxy.run(SQL, user="masked_id")
    assert 'did not prune hive.iot.readings: its column "id" is masked' in proxy.log.read_text()


def test_a_denied_column_stays_denied(proxy):
    with pytest.raises(TrinoUserError, match="Access Denied"):
        proxy.run("SELECT tag FROM readings WHERE id = 4", user="denied_tag")


def test_a_refused_probe_leaves_the_users_transaction_open(server, proxy):
    session = {"user": "denied_hour", "isolation_level": IsolationLevel.READ_UNCOMMITTED}
    assert same_rows(server, proxy, SQL, **session)[0]


@pytest.mark.parametrize("trust", [[], ["--trust-unmasked"]])
def test_an_index_without_a_catalog_prunes_no_catalogs_table(server, proxy, tmp_path, trust):
    for day in range(1, 5):
        write(tmp_path / "lake" / f"dt=2026-06-0{day}/hour=07/a", [day + 100])
    file = tmp_path / "index"
    partitions("build", tmp_path / "lake", "--table=iot.readings", "--key=id", "--out", file)
    with proxying(BINARY, server.url, tmp_path / "log", "--partitions", file, *trust) as other:
        for name in ("readings", "iot.readings", "hive.iot.readings"):
            rows, has_read_less = same_rows(server, other, SQL.replace("readings", name))
            assert rows and not has_read_less
        assert "--table CATALOG.SCHEMA.TABLE" in other.log.read_text()
