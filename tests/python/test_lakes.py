"""Tables that their own libraries wrote, against DuckDB on the rows that should be live."""

import json
import shutil
import struct
import subprocess
import zlib
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

import sparse_index as si
from tests.docs.commands import BINARY

from .conftest import END, daily_users, expected_daily_users, make_events
from .test_asking import command


class Delta:
    def __init__(self, folder):
        self.path = folder / "my table"

    def append(self, rows):
        write_deltalake(self.path, rows, mode="append", partition_by=["campaign"])

    def overwrite(self, rows):
        write_deltalake(self.path, rows, mode="overwrite")

    def delete(self, predicate):
        DeltaTable(self.path).delete(predicate)


class Iceberg:
    def __init__(self, folder):
        catalog = SqlCatalog(
            "test", uri=f"sqlite:///{folder}/catalog", warehouse=f"file://{folder}"
        )
        catalog.create_namespace("shop")
        self.table = catalog.create_table("shop.events", make_events(50).schema)
        with self.table.update_spec() as spec:
            spec.add_identity("advertiser_id")
        self.path = Path(self.table.location().removeprefix("file://"))
        self.append, self.overwrite, self.delete = (
            self.table.append,
            self.table.overwrite,
            self.table.delete,
        )


@pytest.fixture(params=[Delta, Iceberg])
def table(request, tmp_path):
    return request.param(tmp_path)


def test_only_live_rows_count(table, tmp_path):
    first, second, third = (make_events(500, seed) for seed in range(3))
    table.append(first)
    table.overwrite(second)
    table.append(third)
    table.delete("value < 30")
    live = pa.concat_tables([second, third]).filter(pc.field("value") >= 30)
    command("build", table.path, "--out", tmp_path / "index")
    assert daily_users(si.open(tmp_path / "index")) == expected_daily_users(live)


def test_an_increment_reads_only_what_was_appended(table, tmp_path):
    parts, out = [make_events(500, seed) for seed in range(4)], tmp_path / "index"
    table.append(parts[0])
    si.build(table.path, out)
    table.append(parts[1])
    if isinstance(table, Delta):
        assert DeltaTable(table.path).optimize.compact()["numFilesRemoved"] > 0
    table.append(parts[2])
    assert si.build(table.path, out, incremental=True).report["rows_read"] == 1_000
    si.build(parts[3], out, incremental=True)
    index = si.build(table.path, out, incremental=True)
    assert index.report["rows_read"] == 0
    assert daily_users(index) == expected_daily_users(pa.concat_tables(parts))

    table.delete("value = 5")
    with pytest.raises(si.InputError, match=r"rows of it were removed.*build in full"):
        si.build(table.path, out, incremental=True)


@pytest.mark.filterwarnings("ignore::sparse_index.ResultWarning")
def test_rows_that_as_of_left_out_are_never_passed_over(table, tmp_path):
    table.append(make_events(500))
    si.build(table.path, tmp_path / "index", as_of="2026-06-20")
    with pytest.raises(si.InputError, match="--as-of left some of its rows out"):
        si.build(table.path, tmp_path / "index", incremental=True)


def test_files_outside_the_horizon_are_not_opened(table, tmp_path):
    table.append(make_events(100, end=END - timedelta(days=190)))
    for file in table.path.rglob("*.parquet"):
        file.write_bytes(b"")
    recent = make_events(500, days=200)
    table.append(recent)
    assert daily_users(si.build(table.path, tmp_path / "index")) == expected_daily_users(recent)


@pytest.mark.filterwarnings("ignore::sparse_index.ResultWarning")
def test_new_rows_that_do_not_count_move_no_horizon(table, tmp_path):
    old, new = make_events(500, end=END - timedelta(days=190)), make_events(50)
    table.append(old)
    table.append(new.set_column(1, "user_id", pa.nulls(50, pa.string())))
    assert daily_users(si.build(table.path, tmp_path / "index")) == expected_daily_users(old)


def test_a_table_is_never_read_as_plain_files(table, tmp_path):
    table.append(make_events(10))
    with pytest.raises(si.InputError, match="give the table's own folder"):
        si.dry_run(next(table.path.rglob("*.parquet")))
    done = subprocess.run(
        [BINARY, "build", table.path, "--dry-run"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "sparse-index[lakes]" in done.stderr


def test_two_versions_of_one_number_need_the_catalogs_word(tmp_path):
    table = Iceberg(tmp_path)
    table.append(make_events(10))
    current = table.table.metadata_location.removeprefix("file://")
    shutil.copy(current, current.replace(".metadata", "0.metadata"))
    with pytest.raises(si.InputError, match="metadata_location"):
        si.dry_run(table.path)
    assert si.dry_run(current)["rows_read"] == 10


def commit(table, version, *actions):
    (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def protocol(feature):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": [feature], "writerFeatures": [feature]}}


def test_a_deletion_vector_is_honoured(tmp_path):
    """The library writes none, so this one follows the Delta protocol's own description."""
    rows, path, deleted = make_events(100), tmp_path / "table", range(40)
    write_deltalake(path, rows)
    si.build(path, tmp_path / "index")
    actions = map(json.loads, (path / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    [add] = [it["add"] for it in actions if "add" in it]
    roaring = struct.pack(f"<IIHHI{len(deleted)}H", 12346, 1, 0, len(deleted) - 1, 16, *deleted)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + roaring
    stored = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (path / "vector.bin").write_bytes(stored)
    vector = {"storageType": "p", "pathOrInlineDv": (path / "vector.bin").as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}
    remove = {"remove": {"path": add["path"], "dataChange": True}}
    commit(path, 1, protocol("deletionVectors"), remove, {"add": add | {"deletionVector": vector}})

    with pytest.raises(si.InputError, match="deletionVectors"):
        si.build(path, tmp_path / "index", incremental=True)
    assert daily_users(si.build(path, tmp_path / "new")) == expected_daily_users(rows.slice(40))


def test_an_unknown_feature_is_refused_by_name(tmp_path):
    write_deltalake(tmp_path, make_events(10))
    commit(tmp_path, 1, protocol("timeTravelForwards"))
    with pytest.raises(si.InputError, match="timeTravelForwards"):
        si.dry_run(tmp_path)
