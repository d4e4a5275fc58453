"""Writes the command reference from the binary's own help: `python -m tests.docs.commands`."""

import os
import re
from collections.abc import Iterator

from ..aws.harness import ROOT
from ..aws.harness.processes import run

BINARY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "sparse-index"
PAGE = ROOT / "docs" / "reference" / "commands.md"
INTRODUCTION = """# Commands

This page is generated from `--help`. `INDEX` is a folder, or `stack://NAME` for a deployed stack.
"""


def reference() -> str:
    return "\n".join([INTRODUCTION, *_sections()])


def _sections(*command: str) -> Iterator[str]:
    text = run([BINARY, *command, "--help"], {"COLUMNS": "100"})
    text = re.sub(r"^ +-h, --help.*\n( +Print help.*\n)?| +$", "", text, flags=re.M)
    text = text.rstrip().removesuffix("Options:").rstrip()
    yield f"## `{' '.join(command) or 'sparse-index'}`\n\n```text\n{text}\n```\n"
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (?!help )(\S+)", listed, re.M):
        yield from _sections(*command, name)


if __name__ == "__main__":
    PAGE.write_text(reference())
