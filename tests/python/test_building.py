import os
import re
import signal
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sparse_index as si

from .conftest import daily_users, expected_daily_users, make_events
from .test_asking import command

AS = {
    "table": lambda events: events,
    "reader": lambda events: events.to_reader(max_chunksize=333),
    "pandas": lambda events: events.to_pandas(),
    "objects": lambda events: events.to_pandas().astype(object),
    "categories": lambda it: it.to_pandas().astype({"event_name": "category"}).set_index("user_id"),
    "polars": lambda events: pl.DataFrame(events).cast({"event_name": pl.Categorical}),
    "lazy": lambda events: pl.DataFrame(events).lazy(),
    "duckdb": lambda events: duckdb.connect().from_arrow(events),
}


@pytest.mark.parametrize("kind", AS)
def test_any_frame_gives_duckdbs_answers(events, tmp_path, kind):
    assert daily_users(si.build(AS[kind](events), tmp_path)) == expected_daily_users(events)
    report = si.dry_run(AS[kind](events))
    assert (report["rows_read"], report["rows"][0]["user"]) == (4_000, events["user_id"][0].as_py())


def test_one_huge_batch_is_cut_with_the_right_row_numbers(tmp_path):
    days = ["2026-06-30"] * 140_000 + ["never"]
    frame = pa.table({"user_id": range(len(days)), "event": ["a"] * len(days), "dt": days})
    with pytest.raises(si.InputError, match="the frame, row 140001"):
        si.build(frame, tmp_path, no_tenant=True)


def outcome(events, folder, **options):
    try:
        index = si.build(events, folder, no_tenant=True, **options)
    except si.Error as error:
        return type(error), re.sub(r"^(the frame|\S+)(, row \d+)?: ", "", str(error))
    return index.report["rows_skipped"], index.users(days=180)["user_id"], index.report["as_of"]


NAIVE = [datetime(2026, 6, 30, 2)] * 3


@pytest.mark.parametrize(
    ("changes", "file", "options", "expected"),
    [
        ({"user_id": [1.0, float("nan"), 2.0]}, "parquet", {}, "['1', '2']"),
        ({"user_id": [1.0, 1.5, 2.0]}, "parquet", {}, "is not a whole number"),
        ({"user_id": [1, "1", "x"]}, "csv", {}, "['1', 'x']"),
        ({"user_id": [1, "a", 1.0]}, "csv", {}, "--merge-similar-names"),
        ({"timestamp": [NAIVE[0], "2026-06-29", "soon"]}, "csv", {}, "--time-format"),
        ({}, "parquet", {"timezone": ZoneInfo("America/Los_Angeles")}, "2026-06-30"),
        ({}, "parquet", {"timezone": "America/Lima", "input_timezone": "UTC"}, "2026-06-29"),
        ({}, "parquet", {"user_column": "who"}, "--user-column"),
        ({"a": [{"id": 5}, None, {"id": 6}]}, "parquet", {"user_column": "a.id"}, "['5', '6']"),
    ],
)
def test_a_frame_follows_the_rules_of_a_file(tmp_path, changes, file, options, expected):
    frame = pd.DataFrame({"user_id": list("abc"), "event": "View", "timestamp": NAIVE} | changes)
    getattr(frame, f"to_{file}")(tmp_path / "events", index=False)
    ours = outcome(frame, tmp_path / "ours", **options)
    assert ours == outcome(tmp_path / "events", tmp_path / "theirs", **options)
    assert expected in str(ours)


def test_the_fields_of_a_null_struct_are_null(tmp_path):
    actor = pa.StructArray.from_arrays([pa.array([5, 9])], ["id"], mask=pa.array([False, True]))
    frame = pa.table({"actor": actor, "event": ["a"] * 2, "dt": [date(2026, 6, 30)] * 2})
    assert outcome(frame, tmp_path, user_column="actor.id")[1] == ["5"]


def test_every_option_of_the_command_is_there():
    flags = set(re.findall(r"^ +--([a-z-]+)", command("build", "--help"), re.M))
    own = {name.replace("_", "-") for name in si.BuildOptions.__annotations__}
    assert (flags - own, own - flags) == ({"out", "dry-run", "json", "property"}, {"properties"})


def test_options_take_pythons_values(events, tmp_path):
    pq.write_table(events, tmp_path / "-a.parquet")
    options = {"as_of": date(2026, 6, 20), "horizon": timedelta(days=45), "paths": [7, 30]}
    index = si.build(
        [tmp_path / "-a.parquet"], tmp_path / "i", properties={"ad": "campaign"}, **options
    )
    active = index.status()["active"]
    assert (active["as_of"], active["horizon_days"]) == ("2026-06-20", 45)
    assert (active["timelines"]["properties"], active["extras"]["path_windows"]) == (
        ["ad"],
        [7, 30],
    )
    for wrong, message in [({"horizon": 0}, "--horizon"), ({"horizn": 7}, "no option 'horizn'")]:
        with pytest.raises(si.UsageError, match=message):
            si.build(events, tmp_path / "i", **wrong)
    with pytest.raises(si.UsageError, match="from a dict"):
        si.build({}, tmp_path / "i")


@pytest.mark.parametrize("is_interrupted", [True, False])
def test_a_stream_that_fails_or_ctrl_c_leaves_the_index_as_it_was(events, tmp_path, is_interrupted):
    # A job in the background inherits a SIGINT that is ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    before = si.build(events, tmp_path).status()
    [batch] = make_events(100).to_batches()

    def endless():
        yield from [batch, batch]
        if not is_interrupted:
            raise RuntimeError("the source is gone")
        # The build's thread can run this only because the caller's has let go of the GIL.
        os.kill(os.getpid(), signal.SIGINT)
        for _ in range(30_000):
            time.sleep(0.002)
            yield batch
        raise RuntimeError("the build went on")

    with pytest.raises(KeyboardInterrupt if is_interrupted else si.InputError):
        si.build(pa.RecordBatchReader.from_batches(batch.schema, endless()), tmp_path, force=True)
    assert si.open(tmp_path).status() == before
    assert len(list((tmp_path / "generations").iterdir())) == 1


def test_progress_and_warnings(events, tmp_path, capsys):
    with pytest.warns(si.ResultWarning, match="most rows were skipped") as caught:
        si.build(events, tmp_path, horizon=2, progress=True)
    assert caught[0].filename == __file__
    assert "reading" in capsys.readouterr().err


def test_any_url_that_pyarrow_knows(events, tmp_path):
    pq.write_to_dataset(events, tmp_path / "lake", partition_cols=["advertiser_id"])
    index = si.build(f"file://{tmp_path}/lake/*/*.parquet", tmp_path / "index")
    assert daily_users(index) == expected_daily_users(events)
