"""Each role allows every call that its holder makes, and nothing that it never makes."""

import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from .checks import assert_serves
from .harness.calls import Permission
from .harness.events import random_events
from .harness.processes import wait_for
from .harness.source import batch_of
from .harness.stack import FUNCTIONS, LIVE_FUNCTIONS
from .live_index import recent_events

# Lambda makes these calls itself, with the function's role.
MADE_BY_LAMBDA = {
    "logs:CreateLogStream",
    "logs:PutLogEvents",
    "sqs:SendMessage",
    "dynamodb:DescribeStream",
    "dynamodb:GetRecords",
    "dynamodb:GetShardIterator",
    "dynamodb:ListStreams",
}


def granted(iam, role_arn):
    role = role_arn.rpartition("/")[2]
    assert iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"] == []
    permissions = set()
    for name in iam.list_role_policies(RoleName=role)["PolicyNames"]:
        policy = iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
        for statement in policy["Statement"]:
            assert (statement.keys(), statement["Effect"]) == (
                {"Effect", "Action", "Resource"},
                "Allow",
            )
            permissions |= {
                Permission(action, resource)
                for action in as_list(statement["Action"])
                for resource in as_list(statement["Resource"])
            }
    return permissions


def as_list(value):
    return value if isinstance(value, list) else [value]


def allows(grant, need):
    return grant.action == need.action and fnmatchcase(need.resource, grant.resource)


def do_everything(stack, api, cli, go_live):
    events = random_events(1, ["shoes"], 20)
    # Short invocations wake themselves, and the fourth generation has the first one pruned.
    with stack.short_of_time("loader", "swap"):
        first = go_live(events)
    for _ in range(3):
        generation = go_live(events)
        assert_serves(api, generation, events)
        cli.run("count", stack.uri, "--tenant", "shoes", "--days", "7")
    assert api.get("frequency", tenant="shoes", days=7).status == 200
    wait_for("the pruning", lambda: not any(first in key for key in stack.object_keys()))

    cli.run("rollback", stack.uri)
    stack.wait_until_published(stack.invoke("swap", {"action": "rollback"})["requested"])
    cli.run("activate", stack.uri)
    # This outlasts the query function's copy of the pointer.
    cli.run("status", stack.uri, "--wait")
    assert_serves(api, generation, events)
    more = [events[0]._replace(user="new")]
    assert_serves(api, go_live(more, "--incremental"), events + more)


def mismatches(stack, kinds):
    """What holders needed for the recorded calls and lack, and what they have and did not need."""
    calls = stack.emulator.recorder.take()
    roles = {kind: stack.function(kind)["Role"] for kind in kinds}
    missing, unused = set(), set()
    for holder, role in (roles | {"operator": stack.outputs["OperatorRole"]}).items():
        grants = granted(stack.emulator.client("iam"), role)
        needs = {need for call in calls if call.caller == holder for need in call.permissions()}
        missing |= {(holder, n) for n in needs if not any(allows(g, n) for g in grants)}
        unused |= {(holder, g) for g in grants if not any(allows(g, n) for n in needs)}
    return missing, {(holder, g) for holder, g in unused if g.action not in MADE_BY_LAMBDA}


def test_roles_match_the_calls_made(stack, api, cli, go_live):
    do_everything(stack, api, cli, go_live)
    assert mismatches(stack, FUNCTIONS) == (set(), set())


def test_what_a_stream_adds_to_the_roles_matches_the_calls_made(live):
    events = recent_events(1, ["shoes"], 20)
    live.build(events, sets_only=True)
    complete = ["--complete-until", datetime.now(UTC).isoformat()]
    live.source.put([*recent_events(2, ["shoes"], 20), events[0]._replace(user="")])
    live.drain()
    live.fold()
    live.cli.build(live.csv_of(events), live.stack.uri, "--incremental")
    live.cli.run("status", live.stack.uri, "--wait")
    live.stack.wait_until_published(
        live.cli.build(live.csv_of(events), live.stack.uri, "--reset-options", *complete)
    )
    live.drain()
    live.cli.run("count", live.stack.uri, "--tenant", "shoes", "--days", "7")
    live.discard("batch", batch_of(events))
    live.cli.run("redrive", live.stack.uri)
    live.cli.fail("redrive", live.stack.uri, "--rejected")
    live.cli.run("erase", live.stack.uri, events[0].user, "--all-tenants")

    missing, unused = mismatches(live.stack, LIVE_FUNCTIONS)
    assert missing == set()
    bucket, stream = live.stack.config["bucket"], live.stack.config["stream"]
    deltas, failures = stream["deltaTable"], stream["failureBucket"]
    added = [deltas, failures, stream["function"], "/journal/", "/rejected/"]
    assert {
        (holder, grant.action, re.sub(r"^.*:(table/)?", "", grant.resource))
        for holder, grant in unused
        if holder in ["stream-delta", "fold"] or any(part in grant.resource for part in added)
    } == {
        # Lambda's own, for a batch that it gives up on.
        ("stream-delta", "s3:ListBucket", failures),
        ("stream-delta", "s3:PutObject", f"{failures}/*"),
        # Without it, S3 reports a missing file as a denial.
        ("stream-delta", "s3:ListBucket", bucket),
        # Only when a reader's query passes an event name just before it is written.
        ("query", "dynamodb:BatchGetItem", deltas),
        ("operator", "dynamodb:BatchGetItem", deltas),
        # Only when an erasure leaves some of a file's records.
        ("operator", "s3:PutObject", f"{bucket}/rejected/*"),
    }
