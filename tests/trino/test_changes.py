"""Lakes that change under the proxy, and partitions of every type."""

import shutil
from contextlib import contextmanager

import pytest

from tests.aws.harness.processes import wait_for

from .harness.proxy import proxying
from .lakes import BINARY, COLUMNS, HOURS, index, partitions, same_rows, write, write_readings

KEY = 99


@pytest.fixture
def table(request):
    return f"iot.t{abs(hash(request.node.name))}"


@contextmanager
def indexed(server, lake, table, types, *options, refresh="0s"):
    server.add_table(table, lake, COLUMNS, types)
    options = ["--partitions", index(lake, table), "--refresh", refresh, *options]
    with proxying(BINARY, server.url, lake.with_name("log"), *options) as proxy:
        yield proxy


@pytest.mark.parametrize("types", [("date", "integer"), ("varchar", "varchar")])
def test_partitions_added_after_indexing_are_scanned_at_once(server, tmp_path, table, types):
    lake = write_readings(tmp_path / "lake", 0)
    with indexed(server, lake, table, dict(zip(["dt", "hour"], types, strict=True))) as proxy:
        # Before, after and in the gaps between those that the index knows.
        added = ["05-31/hour=07", "06-01/hour=01", "06-03/hour=07", "06-05/hour=00"]
        added += ["06-01/hour=__HIVE_DEFAULT_PARTITION__"]
        added += ["06-01-redo/hour=07", "06-01/hour=07b"] * (types[0] == "varchar")
        for partition in added:
            write(lake / f"dt=2026-{partition}" / "a", [KEY])
        write(lake / HOURS[-1] / "still being written", [KEY])
        server.sync(table)
        rows, has_read_less = same_rows(server, proxy, f"SELECT * FROM {table} WHERE id = {KEY}")
        assert len(rows) == len(added) + 1 and has_read_less


@pytest.mark.parametrize(
    ("types", "trust"), [(("date", "integer"), []), (("varchar", "varchar"), ["--trust-sealed"])]
)
def test_whole_sealed_days_are_skipped_and_nothing_else(server, tmp_path, table, types, trust):
    lake, types = tmp_path / "lake", dict(zip(["dt", "hour"], types, strict=True))
    hours = [(day, hour) for day in (1, 2, 3, 4, 5, 7, 8, 9) for hour in range(24)]
    for day, hour in set(hours) - {(8, 9)}:
        write(lake / f"dt=2026-06-0{day}/hour={hour:02}/a", [day * 100 + hour])
    with indexed(server, lake, table, types, *trust) as proxy:
        added = ["2026-05-31/hour=07", "2026-06-06/hour=00", "2026-06-08/hour=09"]
        added += ["__HIVE_DEFAULT_PARTITION__/hour=01"]
        added += ["2026-06-01/hour=__HIVE_DEFAULT_PARTITION__"] * (not trust)
        sql = f"SELECT * FROM {table} WHERE id IN ({KEY}, 100, 317, 523, 701)"
        assert "NOT BETWEEN DATE '2026-06-01' AND DATE '2026-06-05'" in proxy.rewrite(sql)["sql"]
        for partition in added:
            write(lake / f"dt={partition}" / "a", [KEY])
        server.sync(table)
        rows, has_read_less = same_rows(server, proxy, sql)
        assert len(rows) == len(added) + 4 and has_read_less


@pytest.mark.parametrize("file", [f"{HOURS[1]}/late", f"{HOURS[1]}/a", "dt=2026-06-01/hour=7/a"])
def test_a_late_file_is_seen_at_once_though_its_time_is_old(server, tmp_path, table, file):
    lake, sql = write_readings(tmp_path / "lake", 0), f"SELECT * FROM {table} WHERE id = {KEY}"
    with indexed(server, lake, table, {"dt": "varchar", "hour": "varchar"}) as proxy:
        assert same_rows(server, proxy, sql) == ([], True)
        write(lake / file, [KEY])
        server.sync(table)
        rows, has_read_less = same_rows(server, proxy, sql)
        assert len(rows) == 1 and has_read_less


def test_on_trust_a_late_file_is_seen_after_the_next_refresh(server, tmp_path, table):
    lake, sql = write_readings(tmp_path / "lake", 0), f"SELECT * FROM {table} WHERE id = {KEY}"
    types = {"dt": "date", "hour": "integer"}
    with indexed(server, lake, table, types, "--trust-sealed", refresh="100ms") as proxy:
        before = proxy.rewrite(sql)["pruned"][0]["scanned"]
        write(lake / HOURS[1] / "late", [KEY])
        wait_for("a refresh", lambda: proxy.rewrite(sql)["pruned"][0]["scanned"] == before + 1)
        rows, has_read_less = same_rows(server, proxy, sql)
        assert len(rows) == 1 and has_read_less

        # A lake that cannot be listed may have late files too.
        shutil.move(lake, tmp_path / "away")
        wait_for("a failed refresh", lambda: not proxy.rewrite(sql)["rewritten"])
        shutil.move(tmp_path / "away", lake)
        wait_for("a good refresh", lambda: proxy.rewrite(sql)["rewritten"])
        assert "Queries pass through until" in proxy.log.read_text()


def test_an_update_by_another_job_counts_from_the_next_query(server, tmp_path, table):
    lake = write_readings(tmp_path / "lake", 0)
    with indexed(server, lake, table, {"dt": "date", "hour": "integer"}, "--trust-sealed") as proxy:
        write(lake / HOURS[1] / "late", [KEY])
        partitions("update", tmp_path / f"{table}.id.index")
        rows, has_read_less = same_rows(server, proxy, f"SELECT * FROM {table} WHERE id = {KEY}")
        assert len(rows) == 1 and has_read_less


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            "varchar",
            ["it%27s", "a%22b", "a%5Cb", "a%2Fb", "100%25", "a+b c", ".*", "[é]", "%27)--"],
        ),
        ("varchar", ["__HIVE_DEFAULT_PARTITION__", "null", "US", "us", "eu", "x", "y"]),
        ("smallint", ["-1", "007", "7", "10", "11", "12"]),
        ("bigint", [str(2026060100 + hour) for hour in range(70)]),
        ("timestamp", [f"2026-06-01 0{hour}%3A00%3A00" for hour in range(5)]),
        ("varchar", [f"2026-06-01 0{hour}%3A00%3A00.000" for hour in range(5)]),
        ("decimal(3, 2)", ["1.5", "1.50", "1.25", "1.75", "2.25", "3.25"]),
    ],
)
def test_partition_values_stay_data(server, tmp_path, table, kind, values):
    for key, value in enumerate(values):
        write(tmp_path / "lake" / f"p={value}" / "a", [key])
    with indexed(server, tmp_path / "lake", table, {"p": kind}) as proxy:
        keys = range(len(values))
        for wanted in (keys[::2], keys[1::2], keys[:-3]):
            sql = f"SELECT * FROM {table} WHERE id IN ({', '.join(map(str, wanted))})"
            rows, has_read_less = same_rows(server, proxy, sql)
            assert len(rows) == len(wanted) and has_read_less
