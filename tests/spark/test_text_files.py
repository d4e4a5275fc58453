import gzip
import re
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from tests.spark.builds import build_both, dry_run_both, job, refusal, skipped, write

HEADER = "user_id,event_name,event_time,note\n"
ROWS = "007,Vïew,2026-06-30 10:00:00,x\n7,Add to cart,2026-06-29,y\nNULL,Vïew,2026-06-28,z\n"
CLEAN = HEADER + ROWS
EVENTS = [
    ("007", "Vïew", date(2026, 6, 30)),
    ("7", "Add to cart", date(2026, 6, 29)),
    ("NULL", "Vïew", date(2026, 6, 28)),
]


def each_line(before: str, separator: str, after: str) -> str:
    return "".join(f"{before}{row.replace(',', separator)}{after}\n" for row in CLEAN.splitlines())


def test_csv_as_people_save_it_reads_like_a_clean_file(lake: Path) -> None:
    variants: dict[str, str | bytes] = {
        "no extension": CLEAN,
        "byte-order mark": f"\ufeff{CLEAN}",
        "UTF-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "CRLF": CLEAN.replace("\n", "\r\n"),
        "no last line end": CLEAN.rstrip(),
        "padded": each_line(" ", " ,  ", "\xa0"),
        "quoted": each_line('"', '","', '"'),
        "padded and quoted": each_line('"', '" , "', '"'),
        "empty rows": CLEAN.replace("\n", "\n\n,,,\n   \n"),
        "trailing separator": each_line("", ",", ","),
        "joined": CLEAN + CLEAN,
        "stray quote": CLEAN.replace(",y", ',5" disk'),
        "line breaks": CLEAN.replace(",x", ',"a\n""b"", c\nu,Lead,2026-06-30,d\n\n"'),
        "title, case, CR": f"Events; June\n\nUser ID;EVENTNAME;event time;Note\n{ROWS}".replace(
            ",", ";"
        ).replace("\n", "\r"),
        "two members.gz": gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
        "packed.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    }
    write(lake, {f"tenant={name}/{name}": content for name, content in variants.items()})
    write(
        lake, {"_SUCCESS": "", "README.md": "x", ".hidden/a": "x", "q.metadata": "x", "empty": ""}
    )
    built = build_both(lake, for_binary=["--quote", '"'])
    assert built.events() == {(tenant, *event) for tenant in variants for event in EVENTS}
    assert not skipped(built.report)


def test_json_lines_keep_ids_exact(lake: Path) -> None:
    lines = r"""
        {"tenant": 7, "user_id": "007", "event": "V\u00efew", "timestamp": "2026-06-30", "x": [{}]}
        {"Event": " padded ", "timestamp": 1782777600000, "UserId": 7.0, "tenant": "7"}

        {"tenant": 7, "user_id": "7.0", "event": "say \"hi\"?", "timestamp": 1.7827776e9}
        {"tenant": true, "user_id": 123456789012345678901234567891, "event": "{", "timestamp": 20260630}
        {"tenant": 7, "user_id": "\ud83d\ude00?", "event": "A", "timestamp": 1782777600.5}
        {"tenant": 7, "user_id": null, "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "user_id": 7.5, "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "user_id": {"id": 1}, "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "user_id": "a", "user_id": "b", "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "user_id": "\ud83d", "event": "A", "timestamp": "2026-06-30"}
        {'tenant': 7, 'user_id': 'a', 'event': 'A', 'timestamp': '2026-06-30'}
        [1]
        {"tenant": 7, "user_id": "a", "event": "A", "timest"""  # noqa: E501
    built = build_both(write(lake, {"events": lines}), "--skip-bad-rows")
    day = date(2026, 6, 30)
    assert built.events() == {
        ("7", "007", "Vïew", day),
        ("7", "7", " padded ", day),
        ("7", "7.0", 'say "hi"?', day),
        ("true", "123456789012345678901234567891", "{", day),
        ("7", "\U0001f600?", "A", day),
    }
    assert skipped(built.report) == {"no_user": 2, "unreadable": 7}
    assert [row["row"] for row in built.report["bad_rows"]] == [10, 11, 12, 13, 14]


def test_another_encoding_must_be_named(lake: Path) -> None:
    write(lake, {"a.csv": CLEAN.replace("007", "€7").encode("cp1252")})
    assert 'a.csv, row 2: column "user_id"' in (error := refusal(lake, "--no-tenant"))
    assert "--encoding" in error
    first = dry_run_both(lake, "--no-tenant", "--encoding", "latin-1")["rows"][0]
    assert first == {
        "tenant": "default",
        "user": "€7",
        "event": "Vïew",
        "time": "2026-06-30 10:00:00",
        "day": "2026-06-30",
    }


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "Report\nwho;Event Name;event_name;dt\n", 'doubled.*\n.* "who", "Event Name"'),
        ("a.json", '[{"user_id": 1}]', "one JSON array"),
        ("a.xlsx", b"PK\x03\x04", "Excel"),
        ("a", gzip.compress(CLEAN.encode()), "end it with .gz"),
        ("a.gz", CLEAN, "not compressed"),
        ("a.gz", gzip.compress(CLEAN.encode())[:-20], "a.gz: .* truncated"),
        ("a.parquet", b"PAR1 and no more", "a.parquet: .* truncated"),
        ("_delta_log/0.json", "{}", "a Delta table.*--table"),
        ("metadata/v1.metadata.json", "{}", "an Iceberg table.*--table"),
        ("_SUCCESS", "", "no event files"),
        ("a.csv", "", "the input has no rows"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_refused(
    lake: Path, name: str, content: str | bytes, expected: str
) -> None:
    assert re.search(expected, refusal(write(lake, {name: content}), "--no-tenant"))


def test_a_file_that_spark_would_pass_over_is_refused(lake: Path) -> None:
    assert "rename it" in refusal(write(lake, {"_a.csv": CLEAN}) / "_a.csv", "--no-tenant")


def test_a_glob_does_not_get_past_a_tables_log(spark: object, tmp_path: Path) -> None:
    table = write(tmp_path / "table", {"_delta_log/0.json": "{}", "dt=1/a.csv": CLEAN})
    assert "a Delta table" in job(table / "*" / "*.csv", "--dry-run").errors
