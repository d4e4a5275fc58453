"""The proxy's bytes, seen from a stub in Trino's place."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.client import HTTPConnection, IncompleteRead

import pytest
import requests

from tests.aws.harness.processes import PATIENCE_SECONDS, wait_for

from .harness.proxy import proxying
from .harness.stub import certificate, stub
from .lakes import BINARY, index, partitions, write_readings

SQL = b"SELECT * FROM hive.iot.readings WHERE id = 4"


@pytest.fixture
def index_file(tmp_path):
    return index(write_readings(tmp_path / "lake", 0), "iot.readings")


@pytest.fixture
def before(index_file, tmp_path):
    """Starts the proxy before a stub that gives `answer`."""

    @contextmanager
    def start(answer, *options, tls=None, probes=False, **environment):
        options += () if probes else ("--trust-unmasked",)
        options = ["--partitions", index_file, "--refresh", "0s", *options]
        with (
            stub(answer, tls) as url,
            proxying(BINARY, url, tmp_path / "log", *options, **environment) as proxy,
        ):
            yield proxy

    return start


def send(proxy, method="POST", path="/v1/statement", body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", proxy.port, timeout=PATIENCE_SECONDS)
    connection.request(method, path, body, headers or {})
    return connection.getresponse()


def echo(exchange):
    exchange.reply(exchange.body, headers={"Content-Type": "text/plain"})


def test_what_is_not_rewritten_passes_byte_for_byte(before):
    bodies = [b"", b"SELEC", b"\xff" + SQL, b"EXPLAIN  " + SQL, SQL + b" " * 2_000_000]
    with before(echo) as proxy:
        assert [send(proxy, body=body).read() for body in bodies] == bodies
        assert send(proxy, path="/v1/other", body=SQL).read() == SQL
        assert send(proxy, body=SQL).read() != SQL


def test_a_damaged_or_missing_index_passes_all_through_until_it_is_back(before, index_file):
    whole = index_file.read_bytes()
    with before(echo) as proxy:
        index_file.write_bytes(whole[:-9])
        assert [send(proxy, body=SQL).read() for _ in range(2)] == [SQL, SQL]
        index_file.unlink()
        assert send(proxy, body=SQL).read() == SQL
        assert send(proxy, "GET", "/v1/partitions?value=4").status == 503
        index_file.write_bytes(whole)
        assert send(proxy, body=SQL).read() != SQL
        log = proxy.log.read_text()
        assert log.count("it is damaged") == log.count("cannot be read") == 1


def test_an_index_that_no_one_updates_is_not_trusted(before):
    with before(echo, "--max-age", "1ms") as proxy:
        assert send(proxy, body=SQL).read() == SQL
        assert "raise --max-age" in proxy.log.read_text()


def test_credentials_and_challenges_pass_through(before):
    def answer(exchange):
        seen = json.dumps([(name.lower(), value) for name, value in exchange.headers.items()])
        exchange.reply(seen.encode(), 401, {"WWW-Authenticate": 'Basic realm="Trino"'})

    passed = {"authorization": "Basic dTpw", "cookie": "a=b", "x-trino-session": "a=1, b=2"}
    with before(answer) as proxy:
        response = send(proxy, body=SQL, headers=passed | {"Connection": "hop", "Hop": "1"})
        assert response.status == 401
        assert response.headers["WWW-Authenticate"] == 'Basic realm="Trino"'
        seen = dict(json.load(response))
        assert seen.keys() - passed.keys() == {"host", "content-length"}
        assert passed.items() <= seen.items() and "dTpw" not in proxy.log.read_text()


def test_links_lead_back_the_way_that_the_client_came(before):
    def answer(exchange):
        exchange.reply(b'{"nextUri": "http://trino:8080/v1/statement/queued/1"}')

    balancer = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "sql.example"}
    with before(answer) as proxy:
        for headers, origin in [({}, proxy.url), (balancer, "https://sql.example")]:
            page = json.load(send(proxy, body=SQL, headers=headers))
            assert page == {"nextUri": f"{origin}/v1/statement/queued/1"}


def test_a_balancers_headers_are_sent_only_to_a_trino_that_takes_them(before):
    seen, trino_is = [], {"set to process them": False}

    def answer(exchange):
        seen.append(
            "X-Forwarded-Proto" in exchange.headers or "X-Forwarded-For" in exchange.headers
        )
        refusal = 403 if trino_is["set to process them"] else 406
        status = 200 if seen[-1] == trino_is["set to process them"] else refusal
        link = {"nextUri": "http://trino/v1/statement/1", "sql": exchange.body.decode()}
        exchange.reply(json.dumps(link).encode(), status)

    balancer = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1", "Host": "sql.example"}
    with before(answer) as proxy:
        for _ in range(2):
            page = json.load(send(proxy, body=b"SELECT 1", headers=balancer))
            assert page == {"nextUri": "https://sql.example/v1/statement/1", "sql": "SELECT 1"}
        assert seen == [True, False, False]
        trino_is["set to process them"] = True
        statuses = [send(proxy, body=b"SELECT 1", headers=balancer).status for _ in range(2)]
        assert statuses == [403, 200]


def test_spooled_rows_come_through_the_proxy_unless_they_are_in_storage(before, monkeypatch):
    def segment(uri, home):
        metadata = {"rowOffset": 0, "rowsCount": 1, "segmentSize": 5}
        acknowledgement = f"{home}/v1/spooled/ack/1"
        return {"type": "spooled", "uri": uri, "ackUri": acknowledgement, "metadata": metadata}

    def answer(exchange):
        home = f"http://{exchange.headers['Host']}"
        page = {"id": "1", "infoUri": home, "stats": {}}
        if exchange.command == "POST":
            page["nextUri"] = f"{home}/v1/statement/1"
        elif exchange.path == "/v1/statement/1":
            uris = [f"{home}/v1/spooled/download/1", f"{storage}/bucket/2?signature=a"]
            page["data"] = {"encoding": "json", "segments": [segment(it, home) for it in uris]}
            signature = {"rawType": "bigint", "arguments": []}
            page["columns"] = [{"name": "n", "type": "bigint", "typeSignature": signature}]
        else:
            page = [[1]]
        exchange.reply(json.dumps(page).encode())

    with (
        stub(lambda exchange: exchange.reply(b"[[2]]")) as storage,
        before(answer) as proxy,
        proxy.connect(encoding="json") as connection,
    ):
        urls, send_request = [], requests.Session.send

        def record(session, request, **options):
            urls.append(request.url)
            return send_request(session, request, **options)

        monkeypatch.setattr(requests.Session, "send", record)
        assert connection.cursor().execute("SELECT n").fetchall() == [[1], [2]]
        wait_for("two acknowledgements", lambda: sum("/ack/" in url for url in urls) == 2)
    others = [url for url in urls if not url.startswith(proxy.url)]
    assert others == [f"{storage}/bucket/2?signature=a"]


def test_a_session_without_a_catalog_may_be_in_any(before, index_file, tmp_path):
    partitions("build", tmp_path / "lake", "--table=iot.readings", "--key=id", "--out", index_file)
    sql = SQL.replace(b"hive.", b"")
    with before(echo) as proxy:
        assert send(proxy, body=sql).read() == sql


@pytest.mark.parametrize(
    ("table", "is_pruned"),
    [
        ({}, True),
        ({"columns": [{"column": "id", "masks": []}, {"column": "dt", "mask": None}]}, True),
        ({"columns": [{"column": "id", "masks": ["0"]}]}, False),
        ({"columns": [{"column": "id", "aLaterNameForAMask": "0"}]}, False),
        ({"columns": None}, False),
        ({"catalog": "other"}, False),
        ({"directlyReferenced": False}, False),
    ],
)
def test_only_a_record_without_masks_lets_a_query_be_pruned(before, table, is_pruned):
    def answer(exchange):
        plain = {"catalog": "hive", "schema": "iot", "table": "readings"}
        plain |= {"directlyReferenced": True, "columns": [{"column": "id"}]}
        if exchange.path == "/v1/query/probe":
            exchange.reply(json.dumps({"referencedTables": [plain | table]}).encode())
        else:
            exchange.reply(b'{"id": "probe"}' if b"LIMIT 0" in exchange.body else exchange.body)

    with before(answer, probes=True) as proxy:
        assert (send(proxy, body=SQL).read() != SQL) == is_pruned
        assert send(proxy, body=SQL, headers={"Authorization": "Negotiate YQ=="}).read() == SQL


def test_a_probe_that_stays_queued_is_cancelled(before):
    cancelled = []

    def answer(exchange):
        if exchange.command == "DELETE":
            cancelled.append(exchange.path)
        queued = b'{"id": "probe", "nextUri": "http://trino/v1/statement/queued/1"}'
        exchange.reply(SQL if exchange.body == SQL else queued)

    with before(answer, "--trust-sealed", "--check-timeout", "1s", probes=True) as proxy:
        assert send(proxy, body=SQL).read() == SQL
        assert wait_for("the cancellation", lambda: cancelled) == ["/v1/statement/queued/1"]
        assert "pass --trust-unmasked" in proxy.log.read_text()


def test_it_talks_to_no_other_server(before):
    strays = []
    with stub(strays.append) as other:

        def redirect(exchange):
            exchange.reply(exchange.path.encode(), 307, {"Location": f"{other}/"})

        with before(redirect, http_proxy=other, HTTP_PROXY=other) as proxy:
            host = {"Host": other.removeprefix("http://")}
            for path in ["/a", f"{other}/a", f"//{host['Host']}/a"]:
                response = send(proxy, "GET", path, headers=host)
                assert response.status == 307 and response.read().endswith(b"/a")
    assert not strays


def test_a_page_streams_and_one_that_breaks_off_does_not_look_whole(before):
    start, has_arrived = b'{"data": [[1], ', threading.Event()

    def answer(exchange):
        exchange.begin(200, {"Content-Length": "1000"})
        exchange.wfile.write(start)
        has_arrived.wait(PATIENCE_SECONDS)
        exchange.close_connection = True

    with before(answer) as proxy:
        response = send(proxy, "GET", "/v1/statement/executing/1")
        assert response.read(len(start)) == start
        has_arrived.set()
        with pytest.raises(IncompleteRead):
            response.read()


def test_a_lost_answer_is_retried_for_a_page_but_not_for_a_statement(before):
    with before(lambda exchange: setattr(exchange, "close_connection", True)) as proxy:
        assert send(proxy, "GET", "/v1/statement/executing/1").status == 502
        response = send(proxy, body=b"INSERT INTO t VALUES 1")
        assert response.status == 200 and json.load(response)["stats"]["state"] == "FAILED"


def test_an_https_upstream_must_have_a_trusted_certificate(before, tmp_path):
    own, tls = certificate(tmp_path / "own"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    other = certificate(tmp_path / "other")
    tls.load_cert_chain(own, f"{own}.key")
    for trusted, expected in [(own, b"SELECT 1"), (other, b"invalid peer cert")]:
        with before(echo, tls=tls, SSL_CERT_FILE=trusted, SSL_CERT_DIR="") as proxy:
            assert expected in send(proxy, body=b"SELECT 1").read()
