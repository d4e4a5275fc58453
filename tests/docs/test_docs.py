"""The docs' commands work as written, and their links lead somewhere."""

import os
import re
import subprocess
import sys

import duckdb

from ..aws.harness import ROOT
from ..aws.harness.processes import free_port, run
from ..aws.harness.shell import Shell
from . import commands

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
NAMED_PATH = re.compile(
    r"(?<![\w/.(])(?:docs|crates|functions|cdk/lib)/[\w/-]+(?:\.md|\.rs|\.ts|/)(?![\w*])"
)
TRACKED = [ROOT / name for name in run(["git", "ls-files"], dict(os.environ)).splitlines()]


def play(blocks, folder):
    """Runs `sh` blocks in one shell. Each line of a `text` block must be in the last output."""
    port, outputs = free_port(), []
    serving = f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $!; sleep 0.1; done"
    environment = {"PATH": f"{commands.BINARY.parent}:{os.environ['PATH']}"}
    with Shell.start(environment, folder) as shell:
        shell.run(f"cd '{folder}'\n")
        for language, text in blocks:
            if language == "sh":
                text = text.replace(" &\n", f" --listen 127.0.0.1:{port} &\n{serving}\n")
                outputs.append(shell.run(text.replace("localhost:8080", f"127.0.0.1:{port}")))
            else:
                assert [line for line in text.splitlines() if line not in outputs[-1]] == [], (
                    outputs[-1]
                )
    return outputs


def test_the_tutorial_prints_what_it_says(tmp_path):
    blocks = BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text())
    assert len(play(blocks, tmp_path)) >= 10


def readme_blocks():
    return [it for it in BLOCK.findall((ROOT / "README.md").read_text()) if it[0] == "sh"]


def test_the_readme_counts_a_lake(tmp_path):
    lake = tmp_path / "lake"
    run(
        [sys.executable, "bench/workload.py", lake, "--rows", "50000", "--properties"],
        dict(os.environ),
    )
    [output] = play(readme_blocks()[1:], tmp_path)
    [(buyers,)] = duckdb.sql(f"""
        WITH events AS (FROM read_parquet('{lake}/*/*.parquet', hive_partitioning = true))
        SELECT count(DISTINCT user_id) FROM events WHERE advertiser_id = 10000
          AND event_name = 'Purchase' AND dt > (SELECT max(dt) FROM events) - 30""").fetchall()
    assert buyers > 0
    assert f'"users":{buyers}}}]' in output


def test_the_command_reference_is_current():
    assert commands.PAGE.read_text() == commands.reference(), "run python -m tests.docs.commands"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links():
    for file in TRACKED:
        if file.suffix == ".md":
            for link in re.findall(r"\]\((?!http)([^)\s]+)\)", BLOCK.sub("", file.read_text())):
                path, _, anchor = link.partition("#")
                yield file, file.parent / path if path else file, anchor
        if file.suffix in {".md", ".rs", ".py", ".ts"}:
            for path in NAMED_PATH.findall(file.read_text()):
                yield file, ROOT / path, ""


def test_every_link_leads_somewhere():
    found = list(links())
    broken = [
        f"{file.relative_to(ROOT)}: {target.name}#{anchor}"
        for file, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert set((ROOT / "docs").rglob("*.md")) <= {target.resolve() for _, target, _ in found}


# Last, since it leaves a smaller binary in the place of the one above.
def test_the_first_command_of_the_readme_runs_the_demo():
    first = readme_blocks()[0][1].partition("#")[0].replace("--release", "--locked")
    done = subprocess.run(first.split(), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    assert "Try next" in done.stdout
