import json
from pathlib import Path
from typing import Any

from tests.spark.builds import build_both
from tests.spark.export import write_export

MAPPING = {
    "tenant": {"path": "PK", "prefix": "ADV#"},
    "user": {"path": "detail.people[1].id"},
    "event": {"path": r"a\.b'`"},
    "where": [{"path": "SK", "beginsWith": "EVT#"}, {"path": "kind", "equals": ["7", "true"]}],
}


def item(user: dict[str, Any], **changes: Any) -> dict[str, Any]:
    usual = {
        "PK": {"S": "ADV#shoes"},
        "SK": {"S": "EVT#1"},
        "kind": {"N": "7.0"},
        "detail": {"M": {"people": {"L": [{"NULL": True}, {"M": {"id": user}}]}}},
        "a.b'`": {"S": "Lead"},
        "event_time": {"N": "1782820800.75"},
        "tags": {"SS": ["a", "b"]},
    }
    return {name: value for name, value in (usual | changes).items() if value}


def test_items_are_read_as_the_stream_reads_them(lake: Path) -> None:
    numbers = {"7": "7", "-0.0": "0", "1.5E+3": "1500", "-1200e-2": "-12", "9" * 38: "9" * 38}
    strings = ["007", "7.0", ' "用户" ']
    someone = {"S": "u"}
    items = [
        *(item({"N": number}) for number in numbers),
        *(item({"S": text}, kind={"BOOL": True}) for text in strings),
        *(item(someone, SK={"S": "PROFILE"}, PK=None) for _ in range(20)),
        *(item(someone, kind=kind) for kind in [{"N": "7.5"}, {"NULL": True}, None]),
        item({"BOOL": True}, PK={"S": "ADV#"}),
        *(item(user, PK={"S": "wrong"}) for user in [{"NULL": True}, {"S": ""}]),
        item(someone, detail={"M": {"people": {"L": []}}}),
        item(someone, **{"a.b'`": None}),
        item(someone, event_time={"S": " "}),
        *map(item, [{"N": "7.5"}, {"N": "1e127"}, {"B": "Nw=="}, {"S": 7}, {"S": "x" * 1_001}]),
        item(someone, PK={"S": "ORG#1"}),
        item(someone, event_time={"S": "never"}),
    ]
    write_export(lake / "exports", items)
    options = ["--mapping", json.dumps(MAPPING), "--skip-bad-rows", "--keep-similar-names"]
    report = build_both(lake, lake.parent, *options)
    assert report["totals"]["users"] == len(numbers) + len(strings)
    assert report["complete_until"] == "2026-07-01T00:00:00.25Z"
