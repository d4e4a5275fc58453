"""What only paths read of a row: its exact time, its order and its value."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.spark.builds import build_both, refusal, skipped, write

IN_LOS_ANGELES = ("--timezone", "America/Los_Angeles", "--as-of", "2026-11-30", "--horizon", "300")
DETAILS = ("--paths", "1", "--value-column", "price", "--order-column", "step")
# Each with its time in UTC.
SPELLINGS = {
    "2026-06-30": "2026-06-30 07:00",
    "2026-06-30 02:30:00.1234569": "2026-06-30 09:30:00.123456",
    "2026/06/30 23:59:60,5": "2026-07-01 06:59:59.5",
    "June 30, 2026 2:30:01.25 PM": "2026-06-30 21:30:01.25",
    "2026-06-30T12:29:59.01+05:30": "2026-06-30 06:59:59.01",
    "2026-06-30 08:59:59.5 Europe/Berlin": "2026-06-30 06:59:59.5",
    # The clock skips the first, and shows the second twice.
    "2026-03-08 02:30": "2026-03-08 10:30",
    "2026-11-01 01:30": "2026-11-01 08:30",
    "20260630": "2026-06-30 07:00",
    "202606300231": "2026-06-30 09:31",
    "20260630023105.5": "2026-06-30 09:31:05.5",
    "20260630256161": "2026-07-01 06:59:59",
    "1782802799.9999999": "2026-06-30 06:59:59.999999",
    "1782802799123.4567": "2026-06-30 06:59:59.123456",
    "1782802799123456.7": "2026-06-30 06:59:59.123456",
    "1782802799123456789": "2026-06-30 06:59:59.123456",
}
VALUES = {
    **{text: text for text in ["-1234.5", "+.5", "7.", "2e3", "1E-2", "0e99", "9" * 15]},
    "123456789012345.123456789012": "123456789012345.123456789012",
    "0.0000000000005": "1e-12",
    "-0.0000000000005": "-1e-12",
    "0.00000000000049": "0",
    "1e-32768": "0",
    f"{'9' * 15}.{'9' * 13}": "1e15",
    **dict.fromkeys(["", " ", "NA"]),
}
NOT_VALUES = [
    "1,50",
    "$3",
    "NaN",
    "inf",
    ".",
    "e5",
    "1e",
    "1e-32769",
    "1e15",
    "1e99",
    "\u0661",
    "1d",
]
NOT_ORDERS = ["1.5", "1e3", ".0", "x", str(2**63)]


def between_anchors(lake: Path, times: dict[str, str], pattern: str = "%F %T.%fZ") -> None:
    """Gives each tenant the events a and z at its time, so that m is between them only then."""
    moments = {tenant: datetime.fromisoformat(time) for tenant, time in times.items()}
    rows = (f'"{t}",u,{name},{at:{pattern}}\n' for t, at in moments.items() for name in "az")
    write(lake, {"anchors.csv": "tenant,user_id,event,event_time\n" + "".join(rows)})


def spelled(lake: Path, times: dict[str, str]) -> None:
    rows = "".join(f'"{time}",u,m,"{time}"\n' for time in times)
    write(lake, {"times.csv": "tenant,user_id,event,event_time\n" + rows})


def assert_exact(lake: Path, times: dict[str, str], *options: str) -> None:
    built = build_both(lake, *IN_LOS_ANGELES, "--paths", "300", *options)
    paths = {tenant: "".join(events) for tenant, _, _, events in built.paths()}
    assert paths == dict.fromkeys(times, "amz")


def test_every_kind_of_time_is_read_to_the_microsecond(lake: Path) -> None:
    time = datetime(2026, 11, 1, 1, 30, 5, 123456)
    nanoseconds = int(time.replace(tzinfo=UTC).timestamp()) * 10**9 + 123456789
    typed = {
        "date": (pa.scalar(date(2026, 6, 30)), "2026-06-30 07:00"),
        "clock": (pa.scalar(time), "2026-11-01 08:30:05.123456"),
        "moment": (pa.scalar(nanoseconds, pa.timestamp("ns", "UTC")), str(time)),
        "integer": (pa.scalar(1782802799123), "2026-06-30 06:59:59.123"),
        "float": (pa.scalar(1782802799.1), "2026-06-30 06:59:59.1"),
    }
    for tenant, (cell, _) in typed.items():
        columns = {"tenant": [tenant], "user_id": ["u"], "event": ["m"]}
        columns["event_time"] = pa.repeat(cell, 1)
        pq.write_table(pa.table(columns), lake / f"{tenant}.parquet")
    times = SPELLINGS | {tenant: in_utc for tenant, (_, in_utc) in typed.items()}
    spelled(lake, SPELLINGS)
    between_anchors(lake, times)
    assert_exact(lake, times)


def test_a_time_format_keeps_the_fraction(lake: Path) -> None:
    times = {
        "30.6.26 8:59:59.1234567 +0200": "2026-06-30 06:59:59.123456",
        "30.6.26 8:59:59 -0030": "2026-06-30 09:29:59",
    }
    spelled(lake, times)
    between_anchors(lake, times, "%d.%m.%y %T.%f +0000")
    assert_exact(lake, times, "--time-format", "%d.%m.%y %T%.f %z")


def test_values_and_orders_in_text(lake: Path) -> None:
    rows = [
        *(f'"is {text}",u,x,"{text}",' for text in [*VALUES, *NOT_VALUES]),
        *(f"bad,u,x,,{text}" for text in NOT_ORDERS),
        *(
            f"ties,u,{name},,{step}"
            for name, step in zip("dcba", ["NA", "-3", "+9.0", "10"], strict=True)
        ),
        # An empty user comes before a flaw.
        "t,,x,$3,",
    ]
    numbers = ["123456789012345.123456789012", "-1.5E+2", "7", '"8.5"', "null", "true", "[1]"]
    lines = (
        f'{{"tenant": {json.dumps(f"json {number}")}, "note": "a\\": 1.5", "user_id": 7.0, '
        f'"event": "x", "Price" : {number}, "step": null}}'
        for number in numbers
    )
    files = {"a.csv": ["tenant,user_id,event,price,step", *rows], "b.jsonl": lines}
    write(lake / "dt=2026-06-30", {name: "\n".join(text) for name, text in files.items()})

    built = build_both(lake, *DETAILS, "--null-value", "NA", "--skip-bad-rows")
    expected = {f"is {text}".strip(): value for text, value in VALUES.items()}
    expected |= {f"json {number}": number.strip('"') for number in numbers[:4]}
    expected |= {"json null": None, "ties": None}
    paths = {key: sums for key, sums in built.paths().items() if key[2] == "whole"}
    assert {key[0]: sums[1:3] for key, sums in paths.items()} == {
        tenant: (0, 0) if value is None else (1, Decimal(value))
        for tenant, value in expected.items()
    }
    assert ("ties", 1, "whole", tuple("dcba")) in paths
    assert skipped(built.report) == {"no_user": 1, "unreadable": len(NOT_VALUES + NOT_ORDERS) + 2}


def test_values_and_orders_of_each_parquet_type(lake: Path) -> None:
    decimals = [Decimal("1.5e-12"), 0, None, 10**15]
    orders = [None, 0, 30_000_000, 30_000_002]
    columns = {
        "double": (pa.array([0.1, float("nan"), 12345678.9, -1.0]), pa.float64()),
        "float": (pa.array([0.1, None, 5.28e11, float("inf")], pa.float32()), pa.int64()),
        "decimal": (pa.array(decimals, pa.decimal128(30, 13)), pa.decimal128(30, 9)),
    }
    for tenant, (prices, order_type) in columns.items():
        events = {"tenant": [tenant] * 4, "user_id": ["u"] * 4, "event": list("dcba")}
        details = {"price": prices, "step": pa.array(orders).cast(order_type)}
        pq.write_table(pa.table(events | details | {"dt": [20260630] * 4}), lake / tenant)
    built = build_both(lake, *DETAILS, "--null-value=-1.0", "--skip-bad-rows")
    paths = {key: sums for key, sums in built.paths().items() if key[2] == "whole"}
    assert {(key[0], "".join(key[3])): sums[1:3] for key, sums in paths.items()} == {
        ("double", "dcba"): (2, Decimal("12345679")),
        ("float", "dcb"): (2, Decimal("528000000000.1")),
        ("decimal", "dcb"): (2, Decimal("2e-12")),
    }


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"price": ["1,50"], "step": [1]}, 'row 1: column "price": "1,50" is not a number such as'),
        ({"price": [10**15], "step": [1]}, "has more than 15 digits before the point"),
        ({"price": [1], "step": [0.5]}, 'column "step": "0.5" is not a whole number'),
        ({"price": [[1]], "step": [1]}, 'column "price" cannot be the value'),
        ({"step": [1]}, 'no value column ("price"): pass --value-column'),
    ],
)
def test_a_flaw_stops_the_job(lake: Path, columns: dict[str, list], expected: str) -> None:
    event = {"tenant": ["t"], "user_id": ["u"], "event": ["x"], "dt": [date(2026, 6, 30)]}
    pq.write_table(pa.table(event | columns), lake / "0.parquet")
    assert expected in refusal(lake, *DETAILS)
