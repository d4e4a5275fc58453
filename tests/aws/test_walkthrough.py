"""Runs the commands of docs/internals/local-functions.md, and checks what they print."""

import json
import re

import duckdb

from .harness import ROOT
from .harness.environment import client, confined
from .harness.processes import free_port
from .harness.shell import Shell

DOCUMENT = ROOT / "docs" / "internals" / "local-functions.md"


def blocks_by_section(text, language):
    sections = (section.split("\n", 1) for section in text.split("\n## ")[1:])
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return {heading: fence.findall(body) for heading, body in sections}


def download_users(environment, folder):
    """The demo keeps no events, but its generation has each user's last day of each."""
    s3 = client("s3", environment)
    config = client("ssm", environment).get_parameter(Name="/sparse-index/local/config")
    bucket = json.loads(config["Parameter"]["Value"])["bucket"]
    folder.mkdir()
    for number, entry in enumerate(s3.list_objects_v2(Bucket=bucket)["Contents"]):
        if "/users/" in entry["Key"]:
            s3.download_file(bucket, entry["Key"], folder / f"{number}.parquet")
    return folder


def assert_counts(response, users, tenant, windows, events, newcomers=0):
    sql = """
        SELECT count(DISTINCT "user")
        FROM (SELECT tenant, "user", unnest(events) AS event, unnest(days) AS day
              FROM read_parquet($files))
        WHERE tenant = $tenant AND list_contains($events, event) AND day > $through::DATE - $days"""
    fixed = {"files": str(users / "*"), "tenant": tenant, "events": events}
    for days, result in zip(windows, response["results"], strict=True):
        window = {"days": days, "through": result["through"]}
        [expected] = duckdb.execute(sql, fixed | window).fetchone()
        assert result["users"] - newcomers == expected > 0


def test_the_walkthrough_works_as_written(tmp_path):
    storage_port = free_port()
    environment = confined(storage_port, tmp_path)
    text = DOCUMENT.read_text().replace("4566", str(storage_port))
    text = text.replace("9000", str(free_port()))
    commands = blocks_by_section(text, "sh")
    # scripts/test has installed and built the same.
    del commands["Install"]
    fold, stop = commands.pop("Fold it in"), commands.pop("Stop")

    with Shell.start(environment, tmp_path) as shell:
        printed = {heading: list(map(shell.run, blocks)) for heading, blocks in commands.items()}
        sent_again = [shell.run(block) for block in commands["Stream an event"]]
        users = download_users(environment, tmp_path / "users")
        folded, _, counted_by_fold = (json.loads(shell.run(block)) for block in fold)
        shell.run(*stop)

    too_early = json.loads(printed["Upload a generation"][1])
    assert too_early["statusCode"] == 503
    assert json.loads(too_early["body"])["error"]["code"] == "no_index"
    promised = blocks_by_section(text, "json")
    assert list(map(json.loads, printed["Load it"])) == list(map(json.loads, promised["Load it"]))
    invoked, curled = map(json.loads, printed["Ask"])
    question = ("shoes", [7, 30], ["AddToCart", "Purchase"])
    assert_counts(json.loads(invoked["body"]), users, *question)
    assert_counts(curled, users, "books", [90], ["Lead"])
    for acknowledged, counted in [printed["Stream an event"], sent_again]:
        assert json.loads(acknowledged) == json.loads(*promised["Stream an event"])
        assert_counts(json.loads(json.loads(counted)["body"]), users, *question, newcomers=1)
    assert (counted_by_fold["generation"], counted_by_fold["live"]) == (folded["generation"], False)
    assert_counts(counted_by_fold, users, *question, newcomers=1)
