"""What AWS Glue changes: the command line that it passes, and how a run must fail."""

import json
import re
import sys
from collections.abc import Sequence
from difflib import get_close_matches

from sparse_index import BuildOptions, UsageError

GLUE_FLAG = re.compile(
    r"""--(
        JOB_[A-Z_]+ | WORKFLOW_[A-Z_]+ | SECURITY_CONFIGURATION | (Redshift)?TempDir
      | scriptLocation | class | conf | datalake-formats | encryption-type | library-set
      | tenant-internal | user-jars-first
      | ( additional | auto-scale | continuation | continuous-log | custom(er)? | disable | enable
        | executor | extra | glue | internal | job | python | spark | use | write-shuffle )-[\w-]+
    )""",
    re.VERBOSE,
)
OWN_FLAGS = [
    *(f"--{name.replace('_', '-')}" for name in BuildOptions.__annotations__),
    *["--out", "--table", "--key", "--dry-run", "--json", "--scheduled", "--property"],
    *["--complete-until-lag", "--seal-after", "--sealed"],
]


class RunFailedError(Exception):
    """Ends a run on Glue, with the text that becomes the run's `ErrorMessage`."""


def fail_run(cause: str) -> None:
    """Raise if this is a run on Glue, which would report an exit only as "SystemExit: 1"."""
    if _is_on_glue(sys.argv):
        raise RunFailedError(cause) from None


def _is_on_glue(given: Sequence[str]) -> bool:
    return any(_flag(group) == "--JOB_RUN_ID" for group in _by_flag(given))


def own_arguments(given: Sequence[str]) -> list[str]:
    """Drop Glue's flags with their values, and unpack `--arguments`."""
    rest = [word for group in _by_flag(given) for word in _without_glue(group)]
    groups = _by_flag(rest)
    packed = next((group for group in groups if _flag(group) == "--arguments"), None)
    if packed is None:
        return rest
    groups.remove(packed)
    for flag in map(_flag, groups):
        # Glue's releases add flags that it does not document, which must not break a schedule.
        if not _is_on_glue(given) or get_close_matches(flag, OWN_FLAGS, cutoff=0.8):
            raise UsageError(f"--arguments is the whole command line; move {flag!r} into it")
    return _unpack(" ".join(packed).removeprefix("--arguments").removeprefix("="))


def _by_flag(words: Sequence[str]) -> list[list[str]]:
    """Each flag with the words up to the next."""
    groups: list[list[str]] = []
    for word in words:
        if word.startswith("--") or not groups:
            groups.append([])
        groups[-1].append(word)
    return groups


def _flag(group: list[str]) -> str:
    return group[0].partition("=")[0]


def _without_glue(group: list[str]) -> list[str]:
    if not GLUE_FLAG.fullmatch(_flag(group)):
        return group
    return group[1:] if "=" in group[0] else group[2:]


def _unpack(text: str) -> list[str]:
    try:
        words = json.loads(text)
    except ValueError:
        words = None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise UsageError('--arguments takes a JSON list of strings, such as ["lake", "--dry-run"]')
    return words
