"""Builds an index from files, tables or frames."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo
from typing import Any, Literal, Protocol, TypedDict, Unpack

from sparse_index import _native
from sparse_index._frames import frame_of
from sparse_index._progress import Progress
from sparse_index.errors import wrong
from sparse_index.index import Index
from sparse_index.requests import Day, Days, day_of, whole_days

Path = str | os.PathLike[str]
Columns = str | Sequence[str]


class ArrowStream(Protocol):
    """A pandas or Polars frame, a DuckDB relation, a pyarrow table or reader, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class LazyFrame(Protocol):
    """A Polars query."""

    def collect_batches(self) -> Any: ...


Events = Path | Sequence[Path] | ArrowStream | LazyFrame


class BuildOptions(TypedDict, total=False):
    """The options of `sparse-index build`. A build keeps those that the index was last built with.

    A column may be a path such as `actor.id`. Of several, a row takes the first that has a value.
    """

    preset: Literal["segment", "amplitude", "mixpanel", "posthog", "snowplow", "ga4"]
    """The columns, zone and quirks of a known export."""
    tenant_column: Columns
    """By default `advertiser_id`, `tenant_id` or `tenant`."""
    no_tenant: bool
    """Puts every row in the tenant `default`, which questions need not name."""
    user_column: Columns
    """By default `user_id`."""
    event_column: Columns
    """By default `event_name`, `event_type` or `event`."""
    time_column: Columns
    """By default `event_time`, `event_timestamp`, `timestamp`, `event_date` or `dt`."""
    time_format: str
    """A strftime pattern, `epoch-days` or `excel`, in place of the usual spellings."""
    input_timezone: str | tzinfo
    """The zone of times that have none. By default, the index's."""
    null_value: Columns
    """Text that stands for a missing value."""
    mapping: Path | Mapping[str, Any]
    """Where a DynamoDB export's items have their events, or a file that says so."""
    merge_similar_names: bool
    """Counts names as one if they differ only by case, spaces or Unicode form."""
    keep_similar_names: bool
    """Keeps such names apart. By default they stop the build."""
    skip_bad_rows: bool
    """Counts unreadable rows instead of stopping at the first."""
    as_of: Day
    """The index's last day. By default, the newest that has an event and is not after today."""
    horizon: Days
    """The longest window. By default, 180 days."""
    timezone: str | tzinfo
    """Where days begin: an IANA name or a `ZoneInfo`. By default, UTC."""
    complete_until: datetime | str
    """The input has every event from before this time, which needs a zone."""
    exclude: Columns
    """Globs of files or folders to leave out."""
    records: str
    """The rows are in this list of each JSON document."""
    no_header: bool
    """Text files have no header, so columns are named by position, from 1."""
    quote: str
    """What encloses a cell of a text file, or `none`."""
    escape: str
    """What escapes a quote there. By default, the quote is doubled."""
    decimal_comma: bool
    """Values in text files are written as 1.234,5."""
    encoding: str
    """Of text files that have no byte-order mark. By default, UTF-8."""
    properties: Columns | Mapping[str, str]
    """The columns to filter and group by, or a mapping from a name to its column."""
    value_column: Columns
    """Numbers to keep, for `values` and `attribution`."""
    order_column: Columns
    """Whole numbers that order events with equal times."""
    id_column: Columns
    """Each event's own id, so that one that comes twice counts once."""
    sets_only: bool
    """Keeps no single events, and so answers only counts of windows that end on the last day."""
    count_up_to: int
    """Makes `at_least` faster, up to so many times."""
    paths: Days | Sequence[Days]
    """Makes plain `funnel`, `next`, `match` and `values` faster for these windows."""
    max_path_length: int
    """Cuts those paths after so many events. By default, 256."""
    incremental: bool
    """Merges the input into the active generation, instead of starting afresh."""
    reset_options: bool
    """Starts from the default options, not from those that the index was built with."""
    memory: str | int
    """Spills to disk past this, such as `"512MB"` or a number of bytes."""
    force: bool
    """Accepts a generation that is older or much smaller than the active one."""
    max_shrink: int
    """Refuses one whose users or tenants fell by more than this percentage. By default, 50."""


def build(
    events: Events, out: Path, *, progress: bool | None = None, **options: Unpack[BuildOptions]
) -> Index:
    """Builds a generation of `out`, a folder or `stack://NAME`, and makes it the active one.

    `events` are paths as the command takes them, or a frame, which is read batch by batch.
    `progress` shows by default in a terminal or a notebook. Ctrl-C leaves the index as it was.
    """
    report = _run(events, [f"--out={os.fspath(out)}"], options, progress)
    index = Index(out)
    index.report = report
    return index


def dry_run(
    events: Events,
    out: Path | None = None,
    *,
    progress: bool | None = None,
    **options: Unpack[BuildOptions],
) -> dict[str, Any]:
    """Gives the columns that `build` would choose, a few rows as read, and what it would skip."""
    words = ["--dry-run"] if out is None else ["--dry-run", f"--out={os.fspath(out)}"]
    return _run(events, words, options, progress)


def _run(
    events: Events, words: list[str], options: Mapping[str, Any], progress: bool | None
) -> dict[str, Any]:
    words += [word for name, value in options.items() for word in _words(name, value)]
    paths = [events] if isinstance(events, str | os.PathLike) else events
    frame = None
    if (
        isinstance(paths, list | tuple)
        and paths
        and all(isinstance(it, str | os.PathLike) for it in paths)
    ):
        words += ["--", *map(os.fspath, paths)]
    else:
        frame = frame_of(events)
    with Progress(progress) as watcher:
        report: dict[str, Any] = json.loads(_native.build(words, frame, watcher))
    return report


def _words(name: str, value: Any) -> Iterator[str]:
    """An option as the command takes it, so that one parser checks both."""
    if name not in BuildOptions.__annotations__:
        raise wrong(f"there is no option {name!r}; `help(sparse_index.BuildOptions)` lists them")
    flag = "--property" if name == "properties" else f"--{name.replace('_', '-')}"
    if isinstance(value, Mapping):
        value = json.dumps(dict(value)) if name == "mapping" else list(map("=".join, value.items()))
    for one in value if isinstance(value, list | tuple) else [value]:
        if one is True:
            yield flag
        elif name == "as_of" and isinstance(one, date):
            yield f"{flag}={day_of(one)}"
        elif one is not None and one is not False:
            yield f"{flag}={whole_days(one)}"
