from datetime import date
from pathlib import Path

import pytest

from tests.spark.builds import build_both, dry_run_both, refusal, skipped, write

ZONE = ("--timezone", "America/Los_Angeles")
JUNE_29, JUNE_30 = date(2026, 6, 29), date(2026, 6, 30)

ON_THE_CLOCK = [
    *("2026-06-30", "2026/6/30", "2026.06.30", "20260630", "202606300230", "20260630023000"),
    *("20260630T023000", "2026-06-30T02:30", "2026-06-30 02:30:00.123456789", "2026-Jun-30 2"),
    *("2026/06/30 23:59:60,5", "2026-06-30 11:59:59 PM", "2026-06-30 12:00\u202fam", "30 Jun 2026"),
    *("30-JUN-2026 02:30", "June 30, 2026", "Tuesday, June 30, 2026 2:30 PM", "30/06/2026"),
    *("6/30/2026 2:30", "30.06.2026"),
]
# Each is in the last seconds of June 29 in Los Angeles.
MOMENTS = [
    *("2026-06-30T06:59:59Z", "2026-06-30 06:59:60.999 UTC", "2026-06-30 06:59:59+00"),
    *("2026-06-30T12:29:59+05:30", "2026-06-30 12:29:59 +0530", "2026-06-30 02:59:59-04"),
    *("2026-06-30 08:59:59 europe/berlin", "2026-06-30T08:59:59+02:00[Europe/Berlin]"),
    *("2026-06-30 06:59:59 +0000 UTC", "2026-06-30 08:59 GMT+2", "Tue, 30 Jun 2026 06:59:59 GMT"),
    *("30/Jun/2026:06:59:59 +0000", "2026-06-30 12:59 AM America/Denver", "1782802799"),
    *("1782802799.99", "1782802799999", "1782802799999999", "1782802799999999999"),
]
NEXT_SECOND = ["2026-06-30T07:00Z", "2026-06-30 9:00 Europe/Berlin", "1782802800000000000"]
NOT_TIMES = [
    *("yesterday", "2026-02-30", "2026-06-30 24:00", "2026-06-30 10:00 CST", "2026-06", "46203"),
    *("1.78279E+12", "2026-06-30T10:00+99", "2026-06-30é", "13/13/2026", "20261340", "2026-06-30|"),
    *("2026-06-30 13:00 PM", "2026-06-30 10:00 Mars/Olympus", "2026-06-30 10:", "9" * 20),
]


def csv(times: list[str]) -> dict[str, str | bytes]:
    rows = "".join(f't,"at {time}",View,"{time}"\n' for time in times)
    return {"times.csv": "tenant,user_id,event_name,event_time\n" + rows}


def test_the_usual_spellings(lake: Path) -> None:
    write(lake, csv(ON_THE_CLOCK + MOMENTS + NEXT_SECOND + NOT_TIMES))
    built = build_both(lake, *ZONE, "--skip-bad-rows")
    days = dict.fromkeys(ON_THE_CLOCK + NEXT_SECOND, JUNE_30) | dict.fromkeys(MOMENTS, JUNE_29)
    assert {user.removeprefix("at "): day for _, user, _, day in built.events()} == days
    assert skipped(built.report) == {"unreadable": len(NOT_TIMES)}


@pytest.mark.parametrize(
    ("pattern", "days"),
    [
        (
            "%a %-d.%b.%y %I:%M%p %z",
            {
                "Tue 30.jun.26 6:59am +0000": "2026-06-29",
                "mon 1.Jun.26  12:00PM -0200": "2026-06-01",
                "Mon 01.Jun.26 12:00AM -0200": "2026-05-31",
                "Wed 30.Jun.26 6:59am +0000": None,
                "Tue 30xJun.26 6:59am +0000": None,
            },
        ),
        ("%s", {"86400": "1970-01-01", "1782802800": "2026-06-30", "1782802800000": None}),
    ],
)
def test_a_time_format(lake: Path, pattern: str, days: dict[str, str | None]) -> None:
    report = dry_run_both(write(lake, csv(list(days))), *ZONE, "--time-format", pattern)
    assert {row["time"]: row["day"] for row in report["rows"]} == days


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("--time-format", "%Y-%j", 'cannot read "%j"'),
        ("--time-format", "dd/MM/yyyy", "needs a year, a month and a day"),
        ("--time-format", "%F %d", "twice"),
        ("--timezone", "PST", "IANA"),
    ],
)
def test_what_spark_cannot_follow_is_refused(
    lake: Path, option: str, value: str, expected: str
) -> None:
    assert expected in refusal(write(lake, csv(["2026-06-30"])), option, value, status=2)
