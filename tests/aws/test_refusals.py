"""A bad generation is refused with its reason, and the active one serves on."""

import json

import pytest

from .checks import assert_serves, refusal_of
from .harness.events import random_events
from .harness.processes import wait_for

TENANTS = ["books", "plants", "shoes"]
GOOD = random_events(1, TENANTS, 50)
OTHER = random_events(2, TENANTS, 50)


def corrupt_a_file(generation):
    file = min(generation.glob("sets/*"))
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def remove_a_file(generation):
    min(generation.glob("users/*")).unlink()


def cut_the_manifest(generation):
    manifest = generation / "manifest.json"
    manifest.write_bytes(manifest.read_bytes()[:100])


def raise_the_format(generation):
    edit_manifest(generation, lambda manifest: manifest.update(format=99))


def overstate_the_users(generation):
    edit_manifest(generation, lambda manifest: manifest["totals"].update(users=151))


def edit_manifest(generation, edit):
    path = generation / "manifest.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (corrupt_a_file, "fails its checksum"),
        (remove_a_file, "is missing"),
        (cut_the_manifest, "its manifest is damaged"),
        (raise_the_format, "it has format 99"),
        (overstate_the_users, "but its manifest says"),
    ],
)
def test_a_damaged_generation_is_refused(stack, api, cli, go_live, build_aside, damage, reason):
    active = go_live(GOOD)
    damaged = build_aside(OTHER)
    damage(damaged)
    stack.upload(damaged)

    assert reason in refusal_of(api, damaged.name)
    assert reason in cli.run("status", stack.uri)
    assert_serves(api, active, GOOD)


def test_an_older_generation_is_refused_unless_forced(stack, api, cli, go_live, build_aside):
    older = build_aside(OTHER)
    # An activation ends by removing older generations, which this one must not be among.
    relic = "generations/20000101T000000.000Z-00000000/relic"
    stack.emulator.client("s3").put_object(Bucket=stack.config["bucket"], Key=relic, Body=b"")
    active = go_live(GOOD)
    wait_for("old generations to be removed", lambda: relic not in stack.object_keys())
    stack.upload(older)

    assert "older" in refusal_of(api, older.name)
    assert "older" in cli.fail("activate", stack.uri, older.name)
    assert_serves(api, active, GOOD)
    cli.run("activate", stack.uri, older.name, "--force")
    assert_serves(api, older.name, OTHER)


def test_a_shrunken_generation_is_refused_unless_forced(stack, api, cli, csv_of, go_live):
    active = go_live(GOOD)
    few = random_events(2, TENANTS, 5)
    shrunken = cli.build(csv_of(few), stack.uri)

    assert "users fell from 150 to 15" in cli.fail("status", stack.uri, "--wait")
    assert_serves(api, active, GOOD)
    cli.run("activate", stack.uri, "--force")
    assert_serves(api, shrunken, few)


def test_an_upload_without_its_manifest_is_passed_over(stack, api, build_aside):
    whole, unfinished = build_aside(GOOD), build_aside(OTHER)
    (unfinished / "manifest.json").unlink()
    stack.upload(unfinished)
    stack.upload(whole)

    stack.wait_until_published(whole.name)
    assert_serves(api, whole.name, GOOD)


def test_an_overlong_tenant_id_stops_the_build(stack, cli, csv_of):
    events = csv_of(random_events(1, ["x" * 1_001], 1))
    assert "1000 bytes" in cli.fail("build", events, "--out", stack.uri).replace(",", "")
    assert stack.object_keys() == []
