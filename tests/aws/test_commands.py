"""Every command on `stack://NAME`."""

import csv
import json
from dataclasses import replace

from .checks import assert_answers, assert_serves, requests_for
from .harness.api import Api
from .harness.events import BruteForce, random_events
from .harness.processes import background, free_port, wait_for_port

TENANTS = ["a b+c", "books", "shoes"]
OLD = random_events(1, TENANTS, 50)
NEW = random_events(2, TENANTS, 50)


def test_status_waits_until_a_warm_query_function_has_the_build(stack, api, cli, csv_of, go_live):
    old = go_live(OLD)
    assert_serves(api, old, OLD)
    source = csv_of(NEW)
    new = cli.build(source, stack.uri)

    status = cli.json("status", stack.uri, "--wait")

    assert api.get("count", tenant="shoes", days=7).body["generation"] == new
    columns = {"tenant": "tenant", "event": "event_name"}
    recipe = {"source": [str(source)], "options": {}, "columns": columns}
    assert status == api.get("status").body | recipe | {"generations": [old, new]}
    assert (status["active"]["generation"], status["previous"]) == (new, [old])


def test_count_query_and_inspect_read_the_active_generation(stack, cli, go_live):
    generation, truth = go_live(OLD), BruteForce(OLD)

    request = {"tenant": "a b+c", "days": [7, 30], "any": ["Lead"]}
    counted = cli.json("count", stack.uri, "--tenant", "a b+c", "--days", "7,30", "--any", "Lead")
    assert_answers([request], [counted], generation, OLD)

    table = cli.run("count", stack.uri, "--all-tenants", "--days", "7", "--format", "csv")
    assert {row["tenant"]: int(row["users"]) for row in csv.DictReader(table.splitlines())} == {
        tenant: truth.results({"tenant": tenant, "days": [7]})[0]["users"] for tenant in TENANTS
    }

    requests = requests_for([*TENANTS, "nobody"])
    lines = cli.run("query", stack.uri, stdin="\n".join(map(json.dumps, requests))).splitlines()
    assert_answers(requests, map(json.loads, lines), generation, OLD)

    listed = cli.json("inspect", stack.uri)["tenants"]
    assert {entry["tenant"]: entry["users"] for entry in listed} == dict.fromkeys(TENANTS, 50)
    inspected = cli.json("inspect", stack.uri, "--tenant", "shoes", "--days", "7")
    [expected] = truth.results({"op": "sets", "tenant": "shoes", "days": [7]})
    assert inspected["sets"] == expected["sets"]


def test_serve_answers_from_the_stack(stack, cli, go_live, tmp_path):
    generation = go_live(OLD)
    port, log = free_port(), tmp_path / "serve.log"
    command = [cli.binary, "serve", stack.uri, "--listen", f"127.0.0.1:{port}"]
    with background(command, cli.environment, log) as server:
        wait_for_port(port, server, log)
        assert_serves(Api(f"http://127.0.0.1:{port}", None), generation, OLD)


def test_two_rollbacks_and_an_activation(stack, api, cli, go_live):
    builds = [random_events(seed, TENANTS, 50) for seed in range(4)]
    generations = [go_live(events) for events in builds]

    # The first finds its table still filled; the second has to load again.
    for back in [2, 1]:
        assert generations[back] in cli.run("rollback", stack.uri)
        assert_serves(api, generations[back], builds[back])
    assert "no earlier generation" in cli.fail("rollback", stack.uri)

    assert generations[3] in cli.run("activate", stack.uri)
    assert_serves(api, generations[3], builds[3])
    assert not any(generations[0] in key for key in stack.object_keys())


def test_a_forced_build_goes_live_though_it_shrank(stack, api, cli, csv_of, go_live):
    go_live(OLD)
    few = random_events(2, TENANTS, 5)
    generation = cli.build(csv_of(few), stack.uri, "--force")
    stack.wait_until_published(generation)
    assert_serves(api, generation, few)
    assert cli.json("status", stack.uri)["refused"] == []


def test_a_build_cannot_be_stricter_than_the_stack(stack, cli, csv_of):
    failure = cli.fail("build", csv_of(OLD), "--out", stack.uri, "--max-shrink", "10")
    assert "maxShrinkPercent" in failure
    assert stack.object_keys() == []


def test_commands_explain_an_empty_or_unknown_stack(stack, emulator, cli):
    assert cli.json("status", stack.uri, "--wait")["active"] is None
    assert "sparse-index build" in cli.fail("count", stack.uri, "--tenant", "a", "--days", "1")
    assert "no generation to activate" in cli.fail("activate", stack.uri)
    administrator = replace(cli, environment=emulator.environment)
    assert "there is no stack://other in us-east-1" in administrator.fail("status", "stack://other")
