"""Today's code opens all that each release stored, and still offers all that it offered."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from ..aws.harness import ROOT
from ..aws.harness.emulator import Emulator
from . import account, compare, surface
from .player import Player, json_values
from .release import Release

BINARIES = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


@pytest.fixture(scope="module", params=Release.all(), ids=lambda release: release.folder.name)
def release(request: pytest.FixtureRequest) -> Release:
    assert isinstance(request.param, Release)
    return request.param


@pytest.fixture(scope="module")
def emulator(release: Release, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Emulator]:
    with Emulator.start(tmp_path_factory.mktemp("emulator"), enforce_iam=False) as emulator:
        account.restore(emulator, release.read("account"))
        yield emulator


@pytest.fixture
def player(release: Release, emulator: Emulator, tmp_path: Path) -> Player:
    release.unpack(tmp_path / "workspace")
    return Player(BINARIES, tmp_path / "workspace", emulator.environment)


def test_the_first_release_is_among_them() -> None:
    assert "7dc8742" in [release.folder.name for release in Release.all()]


@pytest.mark.parametrize("part", ["folder", "stack", "partitions"])
def test_what_it_stored_gives_the_same_answers(release: Release, player: Player, part: str) -> None:
    recorded = release.read("account")
    for number, step in enumerate(release.read("answers")[part]):
        if "stack" in step:
            arguments = recorded["time"], recorded["index"], step["stack"]
            output = player.run(*arguments, lines=step.get("input", []), program="at-time")
            answer = json_values(output)
        elif part == "folder" and step.get("run") == ["query", "index"]:
            # The changelog's step, now that commands answer from a folder's journal too.
            answer = player.play(step | {"input": [it | {"live": False} for it in step["input"]]})
        else:
            answer = player.play(step)
        assert list(compare.in_answer(step["answer"], answer, f"step {number}")) == []


def test_its_commands_and_options_remain(release: Release, player: Player) -> None:
    lost = [
        f"{command}: {loss}"
        for command, text in release.read("help").items()
        for loss in compare.in_help(text, player.run(*command.split(), "--help"))
    ]
    assert lost == []


def test_its_api_remains(release: Release, player: Player) -> None:
    assert list(compare.in_openapi(release.read("openapi"), surface.openapi(player))) == []


def test_a_redeploy_replaces_no_table_bucket_or_parameter(
    release: Release, emulator: Emulator
) -> None:
    for stack, recorded in release.read("templates").items():
        template = surface.template(BINARIES, emulator, stack, recorded["context"])
        assert list(compare.in_template(recorded["template"], template)) == []
