"""A month's cost of a stream, from counted calls. docs/cost.md explains what is assumed."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.harness.markdown import table
from bench.harness.units import GB, size
from bench.live.usage import PRICES, Usage

HOURS = 720
SHARDS = 4
# Events a second, and the batching window in seconds.
CASES = [(10, 1), (1_000, 1), (1_000, 2), (10_000, 1)]
LARGEST_BATCH = 1_000
BATCH_SECONDS = 0.2
REQUESTS = 10e6
READERS = 4
HOURS_PER_ENVIRONMENT = 2
# The shares of an hour whose events a swap replays, and in which writers have two epochs to write.
REPLAYED = 12 / 60
WRITTEN_TWICE = 10 / 60
LOST_RACES = 0.05
FOLD_GB_SECONDS = 720 * 3
LOAD_GB_SECONDS = 180 * 2
DAYS_KEPT = 7
HORIZON_DAYS = 180
INDEX_BYTES_PER_EVENT = 5

GB_SECOND = 0.0000133334
INVOCATION = 0.2 / 1e6
LOG_BYTE = 0.5 / GB
API_REQUEST = 1 / 1e6
S3_BYTE = 0.023 / GB
TABLE_BYTE = 0.25 / GB
MONITORING = 10.0


@dataclass(frozen=True)
class Counted:
    # By its number of events.
    batch: dict[int, Usage]
    # In the delta table, in a full entry.
    event: Usage
    # Of a writer's first hour.
    limits: Usage
    fold: Usage
    load: Usage


def batch_size(rate: int, window: int) -> int:
    return min(LARGEST_BATCH, round(rate / SHARDS * (window + BATCH_SECONDS)))


def batch_sizes() -> list[int]:
    return [batch_size(*case) for case in CASES]


def tables(counted: Counted) -> Iterator[str]:
    units = {f"A batch of {events:,}": usage for events, usage in counted.batch.items()} | {
        "1,000 events in a replay": counted.event.per(1 / 1_000),
        "The limits, in a writer's first hour": counted.limits,
        "The fold of an hour": counted.fold,
        "A load of the table": counted.load,
    }
    yield table(
        ["", "write units", "read units", "S3 writes", "S3 reads", "written"],
        (
            [name, *(f"{getattr(it, unit):,.1f}" for unit in PRICES), size(it.bytes_written)]
            for name, it in units.items()
        ),
    )
    months = [_month(counted, *case) for case in CASES]
    yield table(
        ["a month", *(f"{rate:,} a second, {window} s window" for rate, window in CASES)],
        ([part, *(f"${month[part]:,.2f}" for month in months)] for part in months[0]),
    )


def _month(counted: Counted, rate: int, window: int) -> dict[str, float]:
    events = rate * 3_600 * HOURS
    batches, batch = events / batch_size(rate, window), counted.batch[batch_size(rate, window)]
    in_table, in_s3 = Usage(batch.write_units, batch.read_units), Usage(0, 0, batch.s3_writes)
    starts = HOURS / HOURS_PER_ENVIRONMENT
    logged = events * counted.event.bytes_written
    # Each reader reads every log, a swap's replay included, and each request asks for what is new.
    read_units = REQUESTS + READERS * logged * (1 + REPLAYED) / 4_096
    limits = Usage(counted.limits.write_units * 30, counted.limits.read_units * SHARDS * starts)
    kept, index = DAYS_KEPT * 24 / HOURS, events / 30 * HORIZON_DAYS * INDEX_BYTES_PER_EVENT
    parts = {
        "Writers: DynamoDB": batches * in_table.dollars * (1 + WRITTEN_TWICE + LOST_RACES)
        + limits.dollars,
        "Writers: S3": batches * in_s3.dollars,
        "Writers: Lambda and logs": batches
        * (BATCH_SECONDS * GB_SECOND + INVOCATION + 1_500 * LOG_BYTE),
        "Readers": REQUESTS * (API_REQUEST + INVOCATION + 0.03 * GB_SECOND + 1_000 * LOG_BYTE)
        + Usage(read_units=read_units + REQUESTS * 0.62).dollars,
        "Folds": HOURS * (counted.fold.dollars + FOLD_GB_SECONDS * GB_SECOND)
        + Usage(s3_reads=batches * (1 + 5 / 60)).dollars,
        "Loads and replays": HOURS * (counted.load.dollars + LOAD_GB_SECONDS * GB_SECOND)
        + REPLAYED * (events * counted.event.dollars + Usage(s3_reads=batches).dollars),
        "Storage": logged * (1 + REPLAYED + WRITTEN_TWICE) * kept * TABLE_BYTE
        + (batches * batch.bytes_written + HOURS * counted.fold.bytes_written) * kept * S3_BYTE
        + index * 3 * S3_BYTE,
        "Alarms, metrics and the dashboard": MONITORING,
    }
    return parts | {"In all": sum(parts.values())}
