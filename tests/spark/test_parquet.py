from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

from tests.spark.builds import binary, build_both, job, new_index, refusal, skipped
from tests.spark.generation import Generation

JUNE_29, JUNE_30 = date(2026, 6, 29), date(2026, 6, 30)
# In Los Angeles, that moment is on the evening before.
EARLY = datetime(2026, 6, 30, 2, 30)
SOME_UUID = UUID("123e4567-e89b-12d3-a456-426614174000")


def save(path: Path, columns: dict[str, object], **options: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def test_each_file_is_read_by_its_own_columns_and_types(lake: Path) -> None:
    def typed(tenant: str, users: pa.Array, time: pa.Scalar, **options: object) -> None:
        times = pa.repeat(time, len(users))
        columns = {"Tenant ID": [tenant] * len(users), "user_id": users, "event_time": times}
        save(lake / f"{tenant}.parquet", columns | {"event": [True] * len(users)}, **options)

    floats = pa.array([7.0, float("nan"), None, 7.5, 2.0**53])
    decimals = pa.array([Decimal("7.00"), Decimal("7.01")], pa.decimal128(20, 2))
    typed("floats", floats, pa.scalar(EARLY, pa.timestamp("ns", "UTC")))
    typed("decimals", decimals, pa.scalar(EARLY, pa.timestamp("ms")))
    typed("unsigned", pa.array([2**64 - 1], pa.uint64()), pa.scalar(1782786600000))
    typed("bytes", pa.array([b"caf\xc3\xa9", b"caf\xe9"]), pa.scalar(1782786600.5))
    uuids = pa.array([SOME_UUID.bytes], pa.binary(16))
    typed("int96", uuids, pa.scalar(EARLY), use_deprecated_int96_timestamps=True)
    for tenant in ["a%2Fb", "__HIVE_DEFAULT_PARTITION__"]:
        path = lake / f"Tenant ID={tenant}" / "dt=2026-06-29" / "0"
        save(path, {"UserId": pa.array([7], pa.int8()), "Event Name": ["View"], "x.y": [[1]]})

    either = [f"--event-column={name}" for name in ["event", "Event Name"]]
    either += [f"--time-column={name}" for name in ["event_time", "dt"]]
    options = ["--timezone", "America/Los_Angeles", "--skip-bad-rows"]
    built = build_both(lake, *options, for_binary=either)
    assert built.events() == {
        ("floats", "7", "true", JUNE_29),
        ("decimals", "7", "true", JUNE_30),
        ("unsigned", str(2**64 - 1), "true", JUNE_29),
        ("bytes", "café", "true", JUNE_29),
        ("int96", str(SOME_UUID), "true", JUNE_29),
        ("a/b", "7", "View", JUNE_29),
    }
    assert skipped(built.report) == {"no_tenant": 1, "no_user": 2, "unreadable": 4}
    places = [(Path(row["file"]).stem, row["row"]) for row in built.report["bad_rows"]]
    assert places == [("bytes", 2), ("decimals", 2), ("floats", 4), ("floats", 5)]


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        (pa.array([[1]]), 'column "a.`b" cannot be the user, as its type is nested'),
        (pa.array([EARLY]), 'column "a.`b" cannot be the user, as its type is timestamp'),
        (pa.array([b"caf\xe9"]).view(pa.string()), "bytes that are not UTF-8"),
    ],
    ids=["list", "time", "corrupt"],
)
def test_a_column_that_holds_no_ids_is_refused(lake: Path, users: pa.Array, expected: str) -> None:
    save(lake / "0", {"a.`b": users, "event": ["View"], "dt": [JUNE_30]})
    assert expected in refusal(lake, "--no-tenant", "--user-column", "a.`b")


def test_a_catalog_table(spark: SparkSession, lake: Path) -> None:
    moment = EARLY.replace(tzinfo=UTC)
    columns = {"User ID": [7, 8, None], "event": ["View"] * 3, "timestamp": [moment] * 3}
    save(lake.parent / "table" / "tenant=shoes" / "0.parquet", columns)
    spark.catalog.createTable("events", str(lake.parent / "table"), "parquet")
    spark.catalog.recoverPartitions("events")

    index, before = new_index(lake), datetime.now(UTC)
    options = ["--timezone", "america/los_angeles", "--complete-until-lag", "1h30m", "--scheduled"]
    built = Generation(index, job("--table", "events", "--out", index, "--json", *options).json())
    assert built.events() == {("shoes", user, "View", JUNE_29) for user in "78"}
    assert skipped(built.report) == {"no_user": 1}
    assert built.manifest["timezone"] == "America/Los_Angeles"
    assert built.manifest["origin"] == {"scheduled": True}
    started = datetime.fromisoformat(built.manifest["complete_until"]) + timedelta(minutes=90)
    assert before <= started <= datetime.now(UTC)
    assert binary("activate", index).status == 0
    assert spark.conf.get("spark.sql.ansi.enabled") == "true"

    assert "cannot be found" in job("--table", "no_such_table", "--dry-run").errors
