"""TLS, tokens, metrics and stopping."""

import json
import subprocess

import pytest

from tests.aws.harness.processes import PATIENCE_SECONDS, wait_for

from .harness.proxy import proxying
from .harness.stub import certificate, stub
from .lakes import BINARY
from .test_client import MANY_ROWS
from .test_protocol import echo, send

ALL, ONE = "a" * 16, "b" * 16


@pytest.fixture
def start(tmp_path):
    index = [f"--index=hive.ads.events={tmp_path}/none", "--index-user=*"]
    return lambda url, *options: proxying(BINARY, url, tmp_path / "log", *index, *options)


def test_a_query_runs_over_tls(server, start, tmp_path):
    own = certificate(tmp_path / "own")
    with (
        start(server.url, "--tls-cert", own, "--tls-key", f"{own}.key") as proxy,
        proxy.connect(http_scheme="https") as connection,
    ):
        connection._http_session.trust_env, connection._http_session.verify = False, own
        assert len(connection.cursor().execute(MANY_ROWS.format(29)).fetchall()) == 30_000


def test_tokens_guard_the_proxys_own_routes_and_no_others(start, tmp_path):
    tokens = [{"token": ALL}, {"token": ONE, "tenants": ["7"]}]
    (tmp_path / "tokens").write_text("\n".join(map(json.dumps, tokens)))
    with stub(echo) as url, start(url, "--tokens", tmp_path / "tokens") as proxy:
        for path, allowed in [
            ("/v1/metrics", 200),
            ("/v1/partitions?value=1", 503),
            ("/v1/rewrite", 405),
        ]:
            headers = [{"Authorization": f"Bearer {it}"} for it in ("", ONE, ALL)]
            assert [send(proxy, "GET", path, headers=it).status for it in headers] == [
                401,
                403,
                allowed,
            ]
        assert send(proxy, body=b"SELECT 1").read() == b"SELECT 1"
        assert send(proxy, "GET", "/metrics").status == 200


def test_beyond_loopback_it_does_not_start_unguarded():
    words = ["proxy", "--upstream=http://127.0.0.1:1", "--partitions=none", "--listen=0.0.0.0:0"]
    done = subprocess.run(
        [BINARY, *words], capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 2 and "--guarded-elsewhere" in done.stderr


def test_a_missing_partition_index_shows_in_a_metric(start, tmp_path):
    with stub(echo) as url, start(url, "--partitions", tmp_path / "none.idx") as proxy:
        assert send(proxy, body=b"SELECT 1").read() == b"SELECT 1"
        assert proxy.metric("proxy_prunings_total", outcome="index_unusable") == 1
        assert proxy.metric("http_requests_total", route="other", status="200") == 1


def test_huge_and_deep_counts_pass_byte_for_byte(start):
    count = "SELECT count(DISTINCT user_id) FROM hive.ads.events WHERE "
    bodies = [count + "(" * 100_000, count + "NOT " * 30_000 + "a", count + "a = 1 OR " * 200_000]
    bodies.append("(SELECT]" * 24_000 + ")" * 24_000)
    with stub(echo) as url, start(url) as proxy:
        assert all(send(proxy, body=it.encode()).read() == it.encode() for it in bodies)


def test_a_running_query_outlasts_the_signal_to_stop(server, start):
    with start(server.url) as proxy, proxy.connect() as connection:
        cursor = connection.cursor().execute(MANY_ROWS.format(199))
        proxy.process.terminate()
        wait_for("it to turn queries away", lambda: send(proxy, body=b"").status == 503)
        assert len(cursor.fetchall()) == 200_000
        assert proxy.process.wait(PATIENCE_SECONDS) == 0


def test_an_abandoned_query_holds_it_up_only_for_the_stated_time(start):
    def unfinished(exchange):
        exchange.reply(b'{"nextUri": "http://trino/v1/statement/1"}')

    with stub(unfinished) as url, start(url, "--drain-timeout", "1s") as proxy:
        send(proxy, body=b"SELECT 1").read()
        proxy.process.terminate()
        assert proxy.process.wait(PATIENCE_SECONDS) == 0
        assert "still running" in proxy.log.read_text()
