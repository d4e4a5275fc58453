"""Whatever rewrites a query looks at the lake first. DuckDB runs the SQL."""

import json
import os
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from tests.aws.harness.processes import PATIENCE_SECONDS, background, free_port, wait_for_port

from .harness.proxy import Proxy, proxying
from .harness.stub import stub
from .lakes import BINARY, HOURS, index, partitions, write, write_readings

SQL = "SELECT count(*) FROM iot.readings WHERE id = {}"


@pytest.fixture
def lake(tmp_path):
    return write_readings(tmp_path / "lake", 0)


def count(lake, outcome):
    assert outcome["rewritten"], outcome
    engine = duckdb.connect()
    engine.sql(f"CREATE SCHEMA iot; CREATE VIEW iot.readings AS FROM read_parquet('{lake}/*/*/*')")
    return engine.sql(outcome["sql"]).fetchall()[0][0]


def rewrite(file, *options):
    return json.loads(
        partitions("rewrite", file, SQL.format(99), "--catalog=hive", "--json", *options)
    )


def test_rewrite_keeps_a_late_file_unless_told_that_there_are_none(lake):
    file = index(lake, "iot.readings")
    write(lake / HOURS[1] / "late", [99])
    assert [count(lake, rewrite(file, *trust)) for trust in ([], ["--trust-sealed"])] == [1, 0]


def test_without_the_lake_only_trust_prunes(lake):
    file = index(lake, "iot.readings")
    shutil.rmtree(lake)
    assert "could not be checked for late files" in rewrite(file)["reason"]
    assert rewrite(file, "--trust-sealed")["rewritten"]


def test_no_query_is_served_by_a_listing_that_began_before_it(lake, tmp_path):
    port, log = free_port(), tmp_path / "log"
    options = [f"--listen=127.0.0.1:{port}", f"--partitions={index(lake, 'iot.readings')}"]

    def add_and_ask(number):
        write(tmp_path / f"draft{number}", [100 + number])
        (tmp_path / f"draft{number}").rename(lake / HOURS[number] / "late")
        return Proxy(port, log, process).rewrite(SQL.format(100 + number))

    with background([BINARY, "serve", *options], dict(os.environ), log) as process:
        wait_for_port(port, process, log)
        with ThreadPoolExecutor(4) as threads:
            outcomes = list(threads.map(add_and_ask, range(10)))
    assert [count(lake, outcome) for outcome in outcomes] == [1] * 10


def test_a_listing_that_hangs_lets_queries_pass_through(lake, tmp_path):
    file, has_ended = index(lake, "iot.readings"), threading.Event()
    # The same index, of a lake on S3 whose name is as long.
    whole, name = file.read_bytes(), bytes(lake)
    sections = whole[12:-4].replace(name, b"s3://lake/".ljust(len(name), b"a"))
    file.write_bytes(whole[:12] + sections + zlib.crc32(sections).to_bytes(4, "little"))

    with stub(lambda _: has_ended.wait(PATIENCE_SECONDS)) as s3:
        aws = {"ENDPOINT_URL": s3, "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
        aws |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
        environment = {f"AWS_{name}": value for name, value in aws.items()}
        options = ["--partitions", file, "--refresh", "0s", "--check-timeout", "200ms"]
        with proxying(BINARY, s3, tmp_path / "log", *options, **environment) as proxy:
            outcomes = [proxy.rewrite(SQL.format(4)) for _ in range(2)]
        has_ended.set()
    assert not any(outcome["rewritten"] for outcome in outcomes)
    assert proxy.log.read_text().count("it took over 200ms") == 2
