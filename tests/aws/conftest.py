"""One emulator and two deployments, one with a stream, serve all tests. Each starts empty."""

import itertools
import json
import os
import shlex

import pytest

from .harness import ROOT, cdk, wheel
from .harness.api import Api
from .harness.cli import Cli
from .harness.emulator import Emulator
from .harness.events import write_csv
from .harness.source import MAPPING, Source
from .harness.stack import FUNCTIONS, LIVE_FUNCTIONS, Stack

pytest.register_assert_rewrite(f"{__package__}.checks", f"{__package__}.live_index")


@pytest.fixture(scope="session")
def binaries():
    folder = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    for name in ["sparse-index", *LIVE_FUNCTIONS]:
        assert (folder / name).is_file(), f"{name} is not built; run `scripts/test aws`"
    return folder


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    with Emulator.start(tmp_path_factory.mktemp("emulator"), enforce_iam=True) as emulator:
        yield emulator


@pytest.fixture(scope="session")
def deploy(emulator, binaries, tmp_path_factory):
    """Deploys the stack, with any further context, and returns its outputs."""
    functions = tmp_path_factory.mktemp("functions")
    for kind in LIVE_FUNCTIONS:
        # A script spares zipping a large debug binary, and names the caller to the recorder.
        bootstrap = functions / kind / "bootstrap"
        bootstrap.parent.mkdir()
        binary = shlex.quote(str(binaries / kind))
        bootstrap.write_text(f"#!/bin/sh\nAWS_SDK_UA_APP_ID={kind} exec {binary}\n")
        bootstrap.chmod(0o755)
    wheel.write(binaries, functions)
    cdk.bootstrap(emulator)
    app, events = "test/support/app-with-roles.ts", emulator.client("events")

    def deploy(**context):
        outputs = cdk.deploy(emulator, app, prebuiltFunctions=str(functions), **context)
        # Tests run what is scheduled by hand, so that it comes at no other time.
        for rule in events.list_rules()["Rules"]:
            events.disable_rule(Name=rule["Name"])
        return outputs

    return deploy


@pytest.fixture(scope="session")
def deployment(emulator, deploy):
    return Stack(emulator, deploy())


@pytest.fixture
def stack(deployment):
    """The deployed index, with no data, no warm function and no recorded call."""
    for kind in FUNCTIONS:
        deployment.restart(kind)
    deployment.empty()
    deployment.emulator.recorder.take()
    return deployment


@pytest.fixture(scope="session")
def live_stack(emulator, deploy):
    stream = json.dumps(MAPPING | {"lanes": 2})
    glue_build = json.dumps({"paths": ["s3://glue-lake/events/"], "completeUntilLagMinutes": 120})
    return Stack(emulator, deploy(stackName="live", stream=stream, glueBuild=glue_build))


@pytest.fixture
def live(live_stack, emulator, binaries, csv_of):
    """The index with a stream, as empty as `stack`, with its own `cli` and `api`."""
    # Only after pytest has been told to rewrite its assertions.
    from .live_index import LiveIndex

    for kind in LIVE_FUNCTIONS:
        live_stack.restart(kind)
    live_stack.empty()
    emulator.recorder.take()
    cli, api = operator_of(live_stack, binaries), caller_of(live_stack)
    return LiveIndex(live_stack, cli, api, Source(live_stack), csv_of)


@pytest.fixture
def recorder(emulator):
    return emulator.recorder


def operator_of(stack, binaries):
    """The command line, with no more permissions than `grantOperate` gives."""
    operator = stack.emulator.assume(stack.outputs["OperatorRole"])
    return Cli(binaries / "sparse-index", operator | {"AWS_SDK_UA_APP_ID": "operator"})


def caller_of(stack):
    """A caller with no more permissions than `grantQuery` gives."""
    return Api(stack.outputs["ApiUrl"], stack.emulator.assume(stack.outputs["CallerRole"]))


@pytest.fixture
def cli(stack, binaries):
    return operator_of(stack, binaries)


@pytest.fixture
def api(stack):
    return caller_of(stack)


@pytest.fixture
def csv_of(tmp_path):
    """Writes events to a new file."""
    numbers = itertools.count()
    return lambda events: write_csv(events, tmp_path / f"events-{next(numbers)}.csv")


@pytest.fixture
def go_live(stack, cli, csv_of):
    """Builds events into the stack, and returns their generation once it is published."""

    def go_live(events, *options):
        generation = cli.build(csv_of(events), stack.uri, *options)
        stack.wait_until_published(generation)
        return generation

    return go_live


@pytest.fixture
def build_aside(cli, csv_of):
    """Builds events into a folder of their own, and returns the generation's, for `upload`."""

    def build_aside(events):
        source = csv_of(events)
        index = source.with_suffix(".index")
        return index / "generations" / cli.build(source, index)

    return build_aside
