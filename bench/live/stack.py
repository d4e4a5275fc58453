"""Count a stack's calls on an emulator: for a load, an hour of streamed events and a fold."""

import base64
import itertools
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from bench import BenchError, progress
from bench.aws import deployment, functions
from bench.aws.runtime import Runtime
from bench.harness.lake import Lake, duckdb_scan, last_day, query, quoted
from bench.harness.markdown import table
from bench.harness.product import Product
from bench.harness.units import duration, size
from bench.live import month
from bench.live.posting import TENANT
from bench.live.usage import Usage
from bench.timelines.cold import first_answer
from tests.aws.harness.calls import Call
from tests.aws.harness.stack import Stack

HOUR = 1_000 * 3_600
SAMPLES = 30
# The hour goes in far larger batches than Lambda makes, or the emulator would need hours for it.
BULK = 150_000
LINES_PER_RECORD = 1_000

_sequence_numbers = itertools.count(10**21)


def measure(product: Product, lake: Lake, scratch: Path) -> Iterator[str]:
    file, sampled = _ending_today(lake, scratch), SAMPLES * sum(month.batch_sizes())
    lines = _lines(lake, HOUR + sampled)
    with deployment.start(product.binary.parent, stream="{}") as (stack, cli):
        progress("  build, load and swap")
        recorder, now = stack.emulator.recorder, datetime.now(UTC).isoformat()
        generation = cli.build(file, stack.uri, "--complete-until", now)
        stack.wait_until_published(generation)
        load = Usage.of(call for call in recorder.take() if call.service == "dynamodb")

        with functions.start(stack, "stream-delta", recorder.server_port) as writer:
            progress("  an hour of events")
            own_hour, calls = lake.size.events // (180 * 24), []
            cold: list[tuple[int, int, Usage]] = []
            for stretch in (lines[sampled:][:own_hour], lines[sampled:][own_hour:]):
                calls += _send(stack, writer, stretch, BULK)
                cold.append(_cold_count(stack, sum(it[0] for it in cold[-1:]) + len(stretch)))
            yield table(
                ["events since the fold", "rounds", "read"],
                ([f"{events:,}", str(rounds), size(it.bytes_read)] for events, rounds, it in cold),
            )
            progress("  single batches")
            unsent, batches = iter(lines[:sampled]), {}
            for events in month.batch_sizes():
                sent = _send(
                    stack, writer, list(itertools.islice(unsent, SAMPLES * events)), events
                )
                batches[events] = Usage.of(it for it in sent if not _is_for_limits(it)).per(SAMPLES)

        progress("  a fold")
        with functions.start(stack, "fold", recorder.server_port) as fold:
            seconds, outcome = fold.invoke({})
            peak = functions.peak(fold.pid)
        folding = Usage.of(recorder.take(functions.CALLER))
        stack.wait_until_published(outcome["generation"])
    yield table(
        ["events folded", "time", "peak memory", "written"],
        [[f"{outcome['events']:,}", duration(seconds), size(peak), size(folding.bytes_written)]],
    )
    logged = (it for it in calls if it.service == "dynamodb" and not _is_for_limits(it))
    limits, event = Usage.of(filter(_is_for_limits, calls)), Usage.of(logged).per(cold[-1][0])
    yield from month.tables(month.Counted(batches, event, limits, folding, load))


def _ending_today(lake: Lake, scratch: Path) -> Path:
    """A stack goes by the real date."""
    file, days = scratch / "today.parquet", (datetime.now(UTC).date() - last_day(lake.path)).days
    query(f"""
        COPY (
            SELECT advertiser_id, user_id, event_name,
                   event_time + INTERVAL {days} DAY AS event_time
            FROM {duckdb_scan(lake.path)}
        ) TO {quoted(file)} (FORMAT parquet)""")
    return file


def _lines(lake: Lake, count: int) -> list[str]:
    """The latest events again, a millisecond apart from today's start, and half from new users."""
    rows = query(f"""
        SELECT json_object(
            'advertiser_id', advertiser_id, 'event_name', event_name,
            'user_id', if(user_id < '8', reverse(user_id), user_id),
            'event_time', epoch_ms(current_date) + row_number() OVER ()
        ) FROM (FROM {duckdb_scan(lake.path)} ORDER BY event_time DESC LIMIT {count})""")
    return [line for (line,) in rows]


def _send(stack: Stack, writer: Runtime, lines: list[str], per_batch: int) -> list[Call]:
    """Hand events to the function as Kinesis's trigger does, and return the calls that it made."""
    for batch in _chunks(lines, per_batch):
        records = [
            {
                "sequenceNumber": str(next(_sequence_numbers)),
                "approximateArrivalTimestamp": time.time(),
                "data": base64.b64encode("\n".join(record).encode()).decode(),
            }
            for record in _chunks(batch, LINES_PER_RECORD)
        ]
        _, reply = writer.invoke({"Records": [{"kinesis": record} for record in records]})
        if reply["batchItemFailures"]:
            raise BenchError(f"the stream function failed: {reply}")
    return stack.emulator.recorder.take(functions.CALLER)


def _cold_count(stack: Stack, events: int) -> tuple[int, int, Usage]:
    response, calls, rounds = first_answer(stack, {"tenant": str(TENANT), "days": 30})
    if not response["live"]:
        raise BenchError(f"the count is not live: {response}")
    return events, rounds, Usage.of(calls)


def _is_for_limits(call: Call) -> bool:
    return call.service == "dynamodb" and b'"limits-' in call.body


def _chunks(lines: list[str], length: int) -> Iterator[list[str]]:
    return (lines[start : start + length] for start in range(0, len(lines), length))
