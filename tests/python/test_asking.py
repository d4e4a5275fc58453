import inspect
import multiprocessing
import socket
import subprocess
import sys
from datetime import date, datetime, timedelta

import duckdb
import numpy as np
import pandas as pd
import pytest

import sparse_index as si

from .conftest import COMMAND, sql

# A call, and the same on the command line.
QUESTIONS = [
    ("count", {"any": "Purchase", "by": "campaign"}, "--any Purchase --by campaign"),
    ("events", {"none": {"Purchase"}}, "--none Purchase"),
    ("sets", {"properties": {"campaign": [None]}}, "--property campaign="),
    ("frequency", {"of": "PageView", "up_to": np.int64(3)}, "--of PageView --up-to 3"),
    ("retention", {"every": "week", "return_": "Purchase"}, "--every week --return Purchase"),
    (
        "funnel",
        {"steps": ["PageView", "Purchase"], "within": timedelta(days=2), "timing": True},
        "PageView Purchase --within 2d --timing",
    ),
    (
        "attribution",
        {"conversion": "Purchase", "touch": "PageView", "model": "first"},
        "--conversion Purchase --touch PageView --model first",
    ),
    ("next", {"prefix": "PageView"}, "PageView"),
    ("match", {"pattern": "PageView{3}"}, "PageView{3}"),
    ("values", {"of": ["Purchase"]}, "--of Purchase"),
    ("users", {"all": ["Purchase"], "limit": 5}, "--all Purchase --limit 5"),
    ("properties", {"name": "campaign"}, "--name campaign"),
]


def command(*words):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True, check=True).stdout


def test_counts_are_duckdbs(index, events):
    query = """SELECT greatest(date_trunc('week', event_time)::date, DATE '2026-06-03'), campaign,
        count(DISTINCT user_id) FROM events
        WHERE advertiser_id = 12345 AND event_time >= '2026-06-03'
        GROUP BY ALL"""
    expected = set(sql(query, events))
    answer = index.count(tenant=12345, from_=date(2026, 6, 3), every="week", by="campaign")
    assert set(duckdb.sql('SELECT "from", campaign, users FROM answer').fetchall()) == expected
    assert set(answer.to_polars().select("from", "campaign", "users").rows()) == expected
    frame = answer.to_pandas()
    names = [None if pd.isna(name) else name for name in frame["campaign"]]
    assert set(zip(frame["from"].dt.date, names, frame["users"], strict=True)) == expected


@pytest.mark.parametrize(("op", "fields", "words"), QUESTIONS)
def test_each_op_gives_the_commands_rows_here_and_over_http(index, served, op, fields, words):
    csv = command(op, index.location, *f"--tenant 7 --days 30 --format csv {words}".split())
    header, *lines = (
        line.split(",") for line in csv.replace(", ", "+").replace('"', "").splitlines()
    )
    for source in (index, served):
        answer = getattr(source, op)(tenant="7", days=timedelta(days=30), **fields)
        assert answer.columns == header
        shown = [[spelled(value) for value in row.values()] for row in answer]
        assert shown == lines != []


def spelled(value):
    return "" if value is None else str(value).removesuffix(".0").replace(", ", "+")


def test_every_op_and_field_of_the_api_is_there(served):
    api = served._reader._call("openapi.json")
    routes = {path.removeprefix("/v1/") for path, it in api["paths"].items() if len(it) == 2}
    assert routes == {op for op, *_ in QUESTIONS}
    own = {
        name for op, *_ in QUESTIONS for name in inspect.signature(getattr(served, op)).parameters
    }
    own = {name.rstrip("_") for name in own | si.Series.__annotations__.keys()}
    assert set(api["components"]["schemas"]["Request"]["properties"]) - own == {"op", "id", "table"}


def test_all_tenants(index, served, events):
    expected = sql(
        "SELECT advertiser_id::text, count(DISTINCT user_id) FROM events GROUP BY 1 ORDER BY 1",
        events,
    )
    for source in (index, served):
        answer = source.count(all_tenants=True, days=180)
        assert list(zip(answer["tenant"], answer["users"], strict=True)) == expected
        assert source.tenants() == ["12345", "7"]
        assert source.query({"tenant": 7, "days": 180})["results"][0]["users"] == expected[1][1]


def test_ids_come_in_pages(index, events, monkeypatch):
    monkeypatch.setattr(sys.modules["sparse_index.index"], "IDS_PER_PAGE", 64)
    query = "SELECT DISTINCT user_id FROM events WHERE advertiser_id = 7 ORDER BY 1"
    expected = [user for (user,) in sql(query, events)]
    assert index.users(tenant=7, days=180)["user_id"] == expected
    assert (
        index.users(tenant=7, days=180, after=expected[0], limit=130)["user_id"] == expected[1:131]
    )


def test_names_stay_text_in_a_notebook(index):
    html = index.count(tenant=7, days=30, by="campaign")._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html and "$a$" not in html


def test_what_the_rows_do_not_show_is_a_warning(index):
    for fields, note in [
        ({"tenant": 7, "any": "Purchse"}, 'did you mean "Purchase"'),
        ({"all_tenants": True, "any": "Lead"}, 'No user did "Lead"'),
        ({"tenant": 8}, 'no tenant "8"'),
        ({"tenant": 7, "by": "campaign", "limit": 1}, "a limit of 3"),
    ]:
        with pytest.warns(si.ResultWarning, match=note) as caught:
            index.count(days=30, **fields)
        assert [it.filename for it in caught] == [__file__]


@pytest.mark.parametrize(
    ("fields", "kind", "message"),
    [
        ({"days": 400}, si.UsageError, "past the horizon"),
        ({"dayz": 7}, si.UsageError, "dayz"),
        ({"days": timedelta(hours=36)}, si.UsageError, "whole number of days"),
        ({"from_": datetime(2026, 6, 1, 12)}, si.UsageError, "time of day"),
        ({"days": 7, "any": [object()]}, si.UsageError, "cannot hold"),
        ({"days": 7, "generation": "x"}, si.StateError, "not the active one"),
    ],
)
def test_errors(index, served, fields, kind, message):
    for source in (index, served):
        with pytest.raises(kind, match=message):
            source.count(tenant=7, **fields)


def test_a_missing_index_or_server(tmp_path):
    with pytest.raises(si.StateError, match="there is no index"):
        si.open(tmp_path)
    with socket.socket() as unused, pytest.raises(si.StorageError, match="gave no answer"):
        unused.bind(("127.0.0.1", 0))
        si.open(f"http://127.0.0.1:{unused.getsockname()[1]}").status()


def count_afresh(location):
    return si.open(location).funnel(["PageView", "Purchase"], tenant=7, days=30)["users"]


def test_a_forked_process_can_ask(index):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_afresh, [index.location]).get(60) == count_afresh(
            index.location
        )


def test_pandas_polars_and_pyarrow_are_optional(index):
    script = f"""
import sys
sys.modules.update(pandas=None, polars=None, pyarrow=None)
import sparse_index as si
answer = si.open({index.location!r}).count(tenant=7, days=7)
print(answer, answer.__arrow_c_stream__())"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "2026-06-24" in output and "arrow_array_stream" in output
