"""The command line."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NoReturn

from sparse_index_spark import glue, limits
from sparse_index_spark.columns import NEEDED, ColumnNames, Role
from sparse_index_spark.errors import UsageError
from sparse_index_spark.options import ExtraOptions, Options
from sparse_index_spark.read.encodings import Encoding

CLOCK_MARGIN = timedelta(minutes=5)
DEFAULT_PATH_LENGTH = 256
# Spark refuses to start with less.
MIN_MEMORY_BYTES = 512 << 20
SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
NO_TIMELINES = "the job builds no timelines; `sparse-index build` does"
ONLY_WRITES = "the job only writes a generation; pass it to `sparse-index activate`"
REFUSED = {
    "incremental": "Spark builds in full; use `sparse-index build --incremental`",
    "force": ONLY_WRITES,
    "max-shrink": ONLY_WRITES,
    "reset-options": "the job keeps no options of an earlier build",
    "keep-similar-names": "the job always keeps them apart",
    "sets-only": NO_TIMELINES,
    "property": NO_TIMELINES,
    "id-column": NO_TIMELINES,
} | dict.fromkeys(
    [
        *["preset", "records", "no-header", "quote", "escape", "decimal-comma"],
        *["input-timezone", "exclude", "merge-similar-names"],
    ],
    "the job does not have it; use `sparse-index build`, or convert the input to flat Parquet",
)


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; --help lists the options")

    def own(self, given: Sequence[str]) -> list[str]:
        """The words that are not Glue's."""
        return glue.own_arguments(given, re.findall(r"--[a-z-]+", self.format_usage()))


def parse(given: Sequence[str]) -> Options:
    parser = _parser()
    words = _attach_null_values(parser.own(given))
    found = parser.parse_intermixed_args(words)
    for flag in (f"--{role}-column" for role in Role):
        if sum(word.partition("=")[0] == flag for word in words) > 1:
            raise UsageError(f"the job takes {flag} once; `sparse-index build` takes fallbacks")
    _check(found)
    started = datetime.now(UTC)
    lag = found.complete_until_lag
    names = {role: getattr(found, f"{role}_column") for role in Role}
    return Options(
        started=started,
        paths=found.paths,
        table=found.table,
        out=None if found.dry_run else found.out,
        as_json=found.json,
        is_scheduled=found.scheduled,
        memory_bytes=found.memory,
        columns=ColumnNames(
            given={role: name for role, name in names.items() if name is not None},
            has_tenant=not found.no_tenant,
        ),
        time_format=found.time_format,
        mapping=found.mapping,
        null_values=found.null_value,
        encoding=found.encoding,
        skip_bad_rows=found.skip_bad_rows,
        as_of=found.as_of,
        horizon_days=found.horizon,
        timezone=found.timezone,
        complete_until=found.complete_until if lag is None else started - lag,
        extras=ExtraOptions(
            count_up_to=found.count_up_to,
            path_windows=sorted(set(found.path_windows)),
            max_path_length=found.max_path_length or DEFAULT_PATH_LENGTH,
            has_values=found.value_column is not None,
        ),
    )


def _check(found: Namespace) -> None:
    for name, reason in REFUSED.items():
        if getattr(found, name.replace("-", "_")) is not None:
            raise UsageError(f"--{name} does not apply: {reason}")
    if bool(found.paths) == (found.table is not None):
        raise UsageError("give either PATH... or --table NAME")
    if not found.out and not found.dry_run:
        raise UsageError("give --out INDEX, or --dry-run")
    _check_paths(found)


def _check_paths(found: Namespace) -> None:
    windows = set(found.path_windows)
    for name in ["max-path-length", "value-column", "order-column"]:
        if not windows and getattr(found, name.replace("-", "_")) is not None:
            raise UsageError(f"--{name} is for paths; also pass their windows, as in --paths 7,30")
    if too_long := [days for days in windows if days > found.horizon]:
        raise UsageError(
            f"--paths {min(too_long)} is past the horizon of {found.horizon} days; pass a longer "
            "--horizon"
        )
    if len(windows) > limits.MAX_PATH_WINDOWS:
        raise UsageError(f"--paths takes at most {limits.MAX_PATH_WINDOWS} windows")


def _attach_null_values(words: Sequence[str]) -> list[str]:
    """argparse would take a null value such as `-NA-` for a flag."""
    attached: list[str] = []
    for word in words:
        if attached[-1:] == ["--null-value"]:
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def _parser() -> Parser:
    parser = Parser(
        prog="build.py",
        description="Write a generation of a sparse index, as `sparse-index build` would.",
        epilog="--arguments takes the whole command line as a JSON list of strings, for Glue.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, folders, globs, or a DynamoDB export")
    add("--table", metavar="NAME", help="a table of Spark's catalog, instead of paths")
    add("--out", metavar="INDEX", help="a folder, s3://BUCKET or stack://NAME")
    add("--dry-run", action="store_true", help="show how the input is read; write nothing")
    add("--json", action="store_true", help="print the report as JSON")
    add("--scheduled", action="store_true", help="a schedule started it, so it undoes no rollback")
    add("--memory", type=_memory, metavar="SIZE", help="Spark's heap, without spark-submit")
    for name in REFUSED:
        add(f"--{name}", nargs="?", const="", help=SUPPRESS)
    _add_rows(parser)
    _add_days(parser)
    _add_extras(parser)
    return parser


def _add_rows(parser: ArgumentParser) -> None:
    rows = parser.add_argument_group("rows")
    tenant = rows.add_mutually_exclusive_group()
    tenant.add_argument("--no-tenant", action="store_true", help="one tenant, named `default`")
    for role in NEEDED:
        (tenant if role is Role.TENANT else rows).add_argument(
            f"--{role}-column", metavar="NAME", help=f"default: {', '.join(role.usual_names)}"
        )
    add = rows.add_argument
    add("--time-format", metavar="FORMAT", help="a strftime pattern; default: the usual spellings")
    add("--mapping", metavar="JSON|FILE", help="where an export's items have their event")
    add("--null-value", action="append", default=[], metavar="TEXT", help="means a missing value")
    add("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="of text files")
    add("--skip-bad-rows", action="store_true", help="count unreadable rows instead of stopping")


def _add_days(parser: ArgumentParser) -> None:
    days = parser.add_argument_group("days")
    add = days.add_argument
    add("--as-of", type=_date, metavar="DATE", help="default: the newest day, at most today")
    horizon = _up_to(limits.MAX_HORIZON_DAYS)
    add("--horizon", type=horizon, default=180, metavar="DAYS", help="default: %(default)s")
    add("--timezone", default="UTC", metavar="ZONE", help="an IANA name; default: %(default)s")
    add = days.add_mutually_exclusive_group().add_argument
    add(
        "--complete-until",
        type=_past_time,
        metavar="TIME",
        help="the input has every event from before this time, such as 2026-07-01T00:00:00Z",
    )
    add(
        "--complete-until-lag",
        type=duration,
        metavar="DURATION",
        help="the same, as a time before the job's start, such as 2h",
    )


def _add_extras(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("repeats, order and values").add_argument
    add(
        "--count-up-to",
        type=_up_to(limits.MAX_COUNT_UP_TO),
        default=1,
        metavar="N",
        help="count each event up to so many times, for `at_least`",
    )
    add(
        "--paths",
        dest="path_windows",
        type=_windows,
        action="extend",
        default=[],
        metavar="DAYS",
        help="keep users' events in order for these windows, such as 7,30",
    )
    add(
        "--max-path-length",
        type=_up_to(limits.MAX_PATH_LENGTH),
        metavar="N",
        help=f"cut a path after so many events; default: {DEFAULT_PATH_LENGTH}",
    )
    add("--value-column", metavar="NAME", help="keep this column's numbers, for `values`")
    add("--order-column", metavar="NAME", help="whole numbers that order events with equal times")


def _memory(text: str) -> int:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mgt])(i?)b?", text.lower()):
        size = float(match[1]) * (1024 if match[3] else 1000) ** ("mgt".index(match[2]) + 2)
        if size >= MIN_MEMORY_BYTES:
            return int(size)
    raise ArgumentTypeError(f"give a size of at least {MIN_MEMORY_BYTES >> 20} MiB, such as 4GB")


def _encoding(name: str) -> Encoding:
    if encoding := Encoding.named(name):
        return encoding
    raise ArgumentTypeError("give a name such as utf-8, utf-16le, windows-1252 or shift_jis")


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("give a date such as 2026-06-30") from None


def _up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and 1 <= int(text) <= most):
            raise ArgumentTypeError(f"give a number from 1 to {most}")
        return int(text)

    return number


def _windows(text: str) -> list[int]:
    if not all(days.isdecimal() and int(days) > 0 for days in text.split(",")):
        raise ArgumentTypeError("give numbers of days, such as 7,30")
    return [int(days) for days in text.split(",")]


def _past_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
        is_past = time <= datetime.now(UTC) + CLOCK_MARGIN
    except (ValueError, TypeError):
        raise ArgumentTypeError("give a time and its offset, as in 2026-07-01T00:00:00Z") from None
    if not is_past:
        raise ArgumentTypeError("it is in the future; give the time of the input's export")
    return time


def duration(text: str) -> timedelta:
    if not re.fullmatch(r"(\d{1,5}[smhd] ?){1,4}", text):
        raise ArgumentTypeError("give a duration such as 90m, 2h or 1d12h")
    parts = re.findall(r"(\d+)(\w)", text)
    return timedelta(seconds=sum(int(number) * SECONDS[unit] for number, unit in parts))
