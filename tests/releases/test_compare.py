"""The comparisons pass additions and rewording, and nothing else."""

import json
from collections.abc import Callable, Iterator

import pytest

from ..aws.harness import Json
from . import compare
from .release import HERE, Release

RELEASE = Release(HERE / "7dc8742")
ANSWER = {"live": True, "results": [{"users": 1}]}
TEMPLATE = RELEASE.read("templates")["live"]["template"]
OPENAPI = RELEASE.read("openapi")
HELP = RELEASE.read("help")


@pytest.mark.parametrize(
    ("losses", "recorded", "old", "new", "is_loss"),
    [
        (compare.in_answer, ANSWER, '"users": 1', '"users": 1, "of": 2', False),
        (compare.in_answer, ANSWER, '"users": 1', '"users": 2', True),
        (compare.in_answer, ANSWER, '"users": 1', '"users": true', True),
        (compare.in_answer, ANSWER, '"users": 1', '"users": 1}, {"users": 1', True),
        (compare.in_answer, ANSWER, "live", "fresh", True),
        (compare.in_help, HELP[""], "  rollback ", "  undo ", True),
        (compare.in_help, HELP["serve"], "Take events", "Accept events", False),
        (compare.in_help, HELP["serve"], "      --live", "      --new\\n      --live", False),
        (compare.in_help, HELP["serve"], "      --live", "      --alive", True),
        (compare.in_help, HELP["serve"], "      --live", "      --live <HOW>", True),
        (compare.in_help, HELP["serve"], "8080", "80", True),
        (compare.in_help, HELP["serve"], "[INDEX]", "<INDEX>", True),
        (compare.in_help, HELP["count"], "table, csv,", "table, tsv, csv,", False),
        (compare.in_help, HELP["count"], "jsonl]", "tsv]", True),
        (compare.in_openapi, OPENAPI, '"description": "', '"description": "Now ', False),
        (compare.in_openapi, OPENAPI, '"paths": {', '"paths": {"/v1/new": {}, ', False),
        (compare.in_openapi, OPENAPI, '"enum": [', '"enum": ["new", ', False),
        (compare.in_openapi, OPENAPI, '"/v1/sets"', '"/v2/sets"', True),
        (compare.in_openapi, OPENAPI, '"fresh_through"', '"fresh"', True),
        (compare.in_openapi, OPENAPI, '"integer"', '"string"', True),
        (compare.in_template, TEMPLATE, '"PAY_PER_REQUEST"', '"PROVISIONED"', False),
        (compare.in_template, TEMPLATE, "IndexStorageBlue", "IndexBlue", True),
        (compare.in_template, TEMPLATE, '"Position"', '"Offset"', True),
        (compare.in_template, TEMPLATE, '"BillingMode"', '"TableName": "t", "BillingMode"', True),
        (compare.in_template, TEMPLATE, '"BucketEncryption"', '"BucketName"', True),
        (compare.in_template, TEMPLATE, '/config"', '/settings"', True),
        (compare.in_template, TEMPLATE, '"Value": "none"', '"Value": "none", "Tier": "x"', True),
        (compare.in_template, TEMPLATE, '"Retain"', '"Delete"', True),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_edit(
    losses: Callable[[Json, Json], Iterator[str]], recorded: Json, old: str, new: str, is_loss: bool
) -> None:
    edited = json.loads(json.dumps(recorded).replace(old, new))
    assert repr(edited) != repr(recorded)
    assert any(losses(recorded, edited)) == is_loss
