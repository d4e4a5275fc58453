"""The commands and routes, against DuckDB's reading of the lake."""

import json
import os
import pty
import subprocess
from http.client import HTTPConnection

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.aws.harness.processes import background, free_port, wait_for_port

from .harness.proxy import proxying
from .harness.stub import stub
from .lakes import BINARY, HOURS, index, partitions, write, write_readings


@pytest.fixture
def lake(tmp_path):
    return write_readings(tmp_path / "lake", 0)


def holders(lake, condition):
    files = duckdb.sql(
        f"SELECT DISTINCT filename FROM read_parquet('{lake}/*/*/*') WHERE {condition}"
    )
    return sorted({"/".join(file.split("/")[-3:-1]) for (file,) in files.fetchall()})


def attempt(*arguments, **options):
    return subprocess.run([BINARY, *arguments], capture_output=True, text=True, **options)


def test_lookup_prints_the_partitions_that_hold_a_key(lake):
    write(lake / HOURS[2] / "b", [-5])
    by_id, by_tag = index(lake, "iot.readings"), index(lake, "iot.readings", "TAG")
    assert partitions("lookup", by_id, "4", "-5").split() == holders(lake, "id IN (4, -5)")
    assert partitions("lookup", by_tag, "it's 7").split() == holders(lake, "id = 7")
    assert partitions("lookup", by_id, "404") == ""


def test_a_float16_column_with_nan_is_no_obstacle(lake):
    halves = np.array([1, np.nan], np.float16)
    pq.write_table(pa.table({"half": halves, "id": [98, 99]}), lake / HOURS[0] / "b")
    assert partitions("lookup", index(lake, "iot.readings"), "99").split() == [HOURS[0]]


def test_no_name_commands_the_terminal_or_forges_a_line(tmp_path):
    hostile = "\x1b[2J\x9b\u202e\nerror: forged"
    lake, file = tmp_path / f"lake{hostile}", tmp_path / f"index{hostile}"
    for partition in ("a", "b", hostile):
        write(lake / f"p={partition}" / "a", [1])
    (lake / "p=b" / hostile).write_text("not Parquet")
    table = ["--table", "hive.iot.readings", "--out", file]
    sql = "SELECT 1 FROM hive.iot.readings WHERE id = 2"
    calls = [
        ["build", lake, *table, "--key", hostile],
        ["build", lake, *table, "--key", "id"],
        ["update", file, "--json"],
        ["lookup", file, "1"],
        ["lookup", file, "1", "--json"],
        ["lookup", file, hostile],
        ["rewrite", f"missing{hostile}", sql],
    ]
    shown = [(done := attempt("partitions", *call)).stdout + done.stderr for call in calls]
    with (
        stub(lambda _: None) as trino,
        proxying(BINARY, trino, tmp_path / "log", "--partitions", file) as proxy,
    ):
        lake.rename(tmp_path / "away")
        proxy.rewrite(sql)
    for text in [*shown, proxy.log.read_text()]:
        assert "forged" in text and not text.startswith("error: forged"), text
        assert not any(it in text for it in ["\x1b[2J", "\x9b", "\u202e", "\nerror: forged"]), text


def test_rewrite_escapes_sql_for_a_terminal_but_not_for_a_pipe(lake):
    sql = "SELECT\t'\x1b[2J'"
    call = ["partitions", "rewrite", index(lake, "iot.readings"), sql]
    screen, terminal = pty.openpty()
    subprocess.run([BINARY, *call], stdout=terminal, check=True)
    assert os.read(screen, 100) == b"SELECT\t'\\u{1b}[2J'\r\n"
    assert attempt(*call).stdout == f"{sql}\n"


def test_update_finds_the_lake_from_any_folder(lake, tmp_path):
    options = ["--table", "iot.readings", "--key", "id", "--out", "index"]
    assert attempt("partitions", "build", "lake", *options, cwd=tmp_path).returncode == 0
    write(lake / HOURS[0] / "late", [99])
    (lake / HOURS[1] / "a").unlink()
    report = json.loads(partitions("update", tmp_path / "index", "--json"))
    assert (report["partitions"], report["read"], report["dropped"]) == (12, 1, 1)


def test_rewrite_prints_sql_that_another_engine_agrees_with(lake):
    sql = "-- mine\nSELECT * FROM iot.readings WHERE id = 4 ORDER BY ALL"
    rewritten = partitions("rewrite", index(lake, "iot.readings"), sql, "--catalog", "hive")
    engine = duckdb.connect()
    engine.sql(f"CREATE SCHEMA iot; CREATE VIEW iot.readings AS FROM read_parquet('{lake}/*/*/*')")
    assert "TRY_CAST" in rewritten
    assert engine.sql(rewritten).fetchall() == engine.sql(sql).fetchall() != []


def test_rewrite_without_an_index_gives_the_query_back(tmp_path):
    done = attempt("partitions", "rewrite", tmp_path / "none", "-", input="SELECT 1\n")
    assert (done.returncode, done.stdout) == (0, "SELECT 1\n") and "cannot be read" in done.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("partitions lookup iot.readings.id.index x", 2, "not a 64-bit integer"),
        ("partitions lookup lake 1", 1, "cannot be read"),
        ("partitions update none", 1, "cannot be read"),
        ("partitions build lake --table a.b --key dt --out x", 1, "has id, v, tag; check --key"),
        ("partitions build lake --table a..b --key id --out x", 2, "catalog.schema.table"),
        ("partitions build lake --table a.b --key id --out no/x", 1, "cannot be written"),
        (
            "partitions build lake --table a.b --key id --out x --seal-after soon",
            2,
            "such as 2d, 48h",
        ),
        ("proxy --upstream trino:8080 --partitions x", 2, "such as http://trino:8080"),
    ],
)
def test_a_wrong_call_names_the_remedy(lake, line, status, message):
    index(lake, "iot.readings")
    done = attempt(*line.split(), cwd=lake.parent)
    assert done.returncode == status and message in done.stderr, done.stderr


def test_serve_answers_from_the_file_as_it_is_now(lake, tmp_path):
    files, port = [index(lake, "iot.readings", key) for key in ("id", "tag")], free_port()

    def ask(route, body=None):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST" if body else "GET", f"/v1/{route}", body and json.dumps(body))
        response = connection.getresponse()
        return response.status, json.load(response)

    options = [f"--listen=127.0.0.1:{port}", *(f"--partitions={file}" for file in files)]
    with background([BINARY, "serve", *options], dict(os.environ), tmp_path / "log") as process:
        wait_for_port(port, process, tmp_path / "log")
        route = "partitions?table=readings&key=id&value=99&value=4"
        assert ask(route)[1]["partitions"] == holders(lake, "id = 4")
        write(lake / "dt=2026-06-03/hour=00/a", [99])
        partitions("update", files[0])
        assert ask(route)[1]["partitions"] == holders(lake, "id IN (4, 99)")

        assert ask("rewrite", {"sql": "SELECT 1 FROM hive.iot.readings WHERE id = 4"})[1]["pruned"]
        for wrong in ["partitions?value=4", "partitions?key=id", "partitions?key=id&valeu=4"]:
            assert ask(wrong)[1]["error"]["code"] == "invalid_request"
        assert [ask("rewrite", {"query": ""})[0], ask("rewrite")[0]] == [400, 405]
