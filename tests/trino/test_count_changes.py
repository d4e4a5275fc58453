"""Tables and indexes that change under the proxy, and the operator's options."""

import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from .events import (
    COLUMNS,
    answerer,
    as_table,
    ask,
    build,
    command,
    rows_of,
    write,
    write_days,
)
from .harness.proxy import proxying
from .lakes import BINARY, LONG_AGO


class Scene:
    """A table with the 6th to the 8th, and its index."""

    def __init__(self, server, folder):
        self.server, self.table = server, "changes." + re.sub(r"\W", "_", folder.name)
        self.lake = write_days(folder / "lake", range(6, 9))
        self.index = build(self.lake)
        server.add_table(self.table, self.lake, COLUMNS, {"dt": "date"})

    def sql(self, days=""):
        where = days and f"WHERE {days}"
        return f"SELECT advertiser_id, count(DISTINCT user_id) FROM {self.table} {where} GROUP BY 1"

    def proxy(self, *options):
        options = [f"--index=hive.{self.table}={self.index}", "--index-user=*", *options]
        return proxying(BINARY, self.server.url, self.lake.with_name("log"), *options)

    def answerer(self, proxy, days=""):
        return answerer(self.server, proxy, self.sql(days))


@pytest.fixture
def scene(server, tmp_path):
    return Scene(server, tmp_path)


def add(lake):
    write(lake / "dt=2026-03-08/b", rows_of(8, seed=1))


def replace(lake):
    write(lake / "dt=2026-03-08/a", [it | {"user_id": "one"} for it in rows_of(8)])


def remove(lake):
    (lake / "dt=2026-03-08/a").unlink()


@pytest.mark.parametrize("change", [add, replace, remove])
def test_only_the_days_of_a_changed_file_go_to_trino(scene, change):
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "index"
        change(scene.lake)
        assert scene.answerer(proxy) == "trino"
        assert scene.answerer(proxy, "dt < DATE '2026-03-08'") == "index"
        assert scene.answerer(proxy, "event_time < DATE '2026-03-08'") == "index"
        assert proxy.metric("proxy_queries_total", reason="unproven") == 1


def test_an_increment_covers_its_files_once_the_catalog_has_them(scene):
    write_days(scene.lake, [9])
    command("build", scene.lake / "dt=2026-03-09", "--out", scene.index, "--incremental")
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "trino"
        scene.server.sync(scene.table)
        assert scene.answerer(proxy) == "index"


def test_an_erased_user_is_still_in_trinos_count(scene, tmp_path):
    row = rows_of(8)[0]
    command("erase", scene.index, "--tenant", row["advertiser_id"], row["user_id"])
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "trino"
    build(scene.lake)
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "trino"


@pytest.mark.parametrize(
    "options",
    [
        ["--user-column", "user_id", "--user-column", "country"],
        ["--null-value", "u1"],
        ["--id-column", "country"],
        ["--as-of", "2026-03-07"],
    ],
    ids=lambda it: it[0],
)
def test_a_build_with_rules_of_its_own_answers_nothing(scene, options):
    build(scene.lake, "--force", *options)
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "trino"


def test_windows_of_equal_size_in_two_zones_are_told_apart(server, tmp_path):
    first = rows_of(10)[0]
    hours = [first["event_time"] + timedelta(hours=it) for it in range(120)]
    rows = [first | {"event_time": it, "user_id": f"u{min(at, 50)}"} for at, it in enumerate(hours)]
    write(tmp_path / "lake" / "a", rows)
    server.add_table("changes.hourly", tmp_path / "lake", COLUMNS, {})
    index = f"--index=hive.changes.hourly={build(tmp_path / 'lake', '--timezone', 'Asia/Tokyo')}"
    sql = """SELECT advertiser_id, count(DISTINCT user_id) FROM changes.hourly
        WHERE date(event_time) = DATE '2026-03-12' GROUP BY 1"""
    with proxying(BINARY, server.url, tmp_path / "log", index, "--index-user=*") as proxy:
        assert answerer(server, proxy, sql) == "trino"


def test_a_stated_staleness_passes_over_only_new_files(scene):
    before = ask(scene.server, scene.sql() + " ORDER BY 1")[1]
    add(scene.lake)
    with scene.proxy("--max-staleness", "1h") as proxy:
        assert ask(proxy, scene.sql() + " ORDER BY 1")[1:] == (before, "index")
        os.utime(scene.lake / "dt=2026-03-08/b", (LONG_AGO, LONG_AGO))
        assert scene.answerer(proxy) == "trino"


def test_an_estimate_is_made_exact_on_request(scene):
    exact = scene.sql() + " ORDER BY 1"
    with scene.proxy("--exact-approx-distinct") as proxy:
        answer = ask(proxy, exact.replace("count(DISTINCT ", "approx_distinct("))
    assert answer == (*ask(scene.server, exact)[:2], "index")


def test_the_shadow_reports_differences_and_changes_nothing(scene):
    with scene.proxy("--shadow", "--max-staleness", "1h") as proxy:
        assert scene.answerer(proxy) == "trino"
        add(scene.lake)
        assert scene.answerer(proxy) == "trino"
        assert [proxy.metric("proxy_shadows_total", result=it) for it in ("same", "different")] == [
            1,
            1,
        ]
        assert "differs: 3 rows are only the index's, and 3 only Trino's" in proxy.log.read_text()


@pytest.mark.parametrize("is_missing", [True, False])
def test_without_a_sound_index_trino_answers_and_a_metric_says_so(scene, is_missing):
    [ledger] = scene.index.rglob("ledger.v1.json")
    ledger.write_text(ledger.read_text().replace("46", "47"))
    if is_missing:
        shutil.rmtree(scene.index)
    with scene.proxy() as proxy:
        assert scene.answerer(proxy) == "trino"
        assert proxy.metric("proxy_queries_total", reason="index_unusable") == 1


def test_columns_that_trino_finds_elsewhere_are_not_answered(server, tmp_path):
    rows = as_table(rows_of(6))
    renamed = rows.rename_columns({"campaign": "cam_paign"})
    for name, file, content in [("moved", "advertiser_id=8/a", rows), ("renamed", "a", renamed)]:
        lake, folders = tmp_path / name, {"advertiser_id": "bigint"} if name == "moved" else {}
        (lake / file).parent.mkdir(parents=True)
        pq.write_table(content, lake / file)
        columns = COLUMNS.partition(", ")[2] if folders else COLUMNS
        server.add_table(f"changes.{name}", lake, columns, folders)
        options = [f"--index=hive.changes.{name}={build(lake)}", "--index-user=*"]
        sql = f"""SELECT advertiser_id, campaign, count(DISTINCT user_id) FROM changes.{name}
            GROUP BY 1, 2"""
        with proxying(BINARY, server.url, tmp_path / "log", *options) as proxy:
            assert answerer(server, proxy, sql) == "trino"


def test_a_delta_table_is_answered_until_it_changes(server, tmp_path):
    def register(folder, rows):
        write_deltalake(folder, as_table(rows))
        server.run(f"CALL delta.system.register_table('ads', 'events', 'file://{folder}')")

    server.run("CREATE SCHEMA delta.ads")
    register(tmp_path / "first", rows_of(6))
    words = ["-m", "sparse_index", "build", tmp_path / "first", "--out", tmp_path / "index"]
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    sql = """SELECT advertiser_id, count(DISTINCT user_id) FROM delta.ads.events
        WHERE date(event_time) >= DATE '2026-03-01' GROUP BY 1"""
    options = [f"--index=delta.ads.events={tmp_path}/index", "--index-user=*"]
    with proxying(BINARY, server.url, tmp_path / "log", *options) as proxy:
        assert answerer(server, proxy, sql) == "index"
        DeltaTable(tmp_path / "first").update({"user_id": "'one'"})
        assert answerer(server, proxy, sql) == "trino"
        # Another table has the same name, version and number of rows.
        server.run("DROP TABLE delta.ads.events")
        register(tmp_path / "second", [it | {"user_id": "one"} for it in rows_of(6)])
        assert answerer(server, proxy, sql) == "trino"
