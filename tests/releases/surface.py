"""What programs are written against: the help, the OpenAPI document and the stack's template."""

import json
import shlex
from pathlib import Path

from ..aws.harness import Json, cdk, wheel
from ..aws.harness.emulator import Emulator
from ..aws.harness.processes import run
from ..aws.harness.stack import LIVE_FUNCTIONS
from .compare import commands_in
from .player import Player


def help_texts(player: Player, *command: str) -> dict[str, str]:
    text = player.run(*command, "--help")
    texts = {" ".join(command): text}
    for name in commands_in(text):
        texts |= help_texts(player, *command, name)
    return texts


def openapi(player: Player) -> Json:
    [reply] = player.serve(["no-index"], [["openapi.json", []]])
    return reply["body"]


def functions(binaries: Path, emulator: Emulator) -> str:
    """A folder for `prebuiltFunctions`, of scripts that start the binaries."""
    folder = emulator.scratch / "functions"
    for kind in LIVE_FUNCTIONS:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        bootstrap = folder / kind / "bootstrap"
        bootstrap.write_text(f"#!/bin/sh\nexec {shlex.quote(str(binaries / kind))}\n")
        bootstrap.chmod(0o755)
    (folder / wheel.NAME).touch()
    return str(folder)


def template(binaries: Path, emulator: Emulator, stack: str, context: dict[str, str]) -> Json:
    context = context | {"prebuiltFunctions": functions(binaries, emulator)}
    output = emulator.scratch / "synthesised"
    command = [str(cdk.FOLDER / "node_modules/.bin/cdk"), "synth", stack, f"--output={output}"]
    command += ["--quiet", "--no-notices", "--no-asset-metadata"]
    command += [f"--context={key}={value}" for key, value in context.items()]
    run(command, emulator.environment | {"CDK_VALIDATION": "false"}, folder=cdk.FOLDER)
    return json.loads((output / f"{stack}.template.json").read_text())
