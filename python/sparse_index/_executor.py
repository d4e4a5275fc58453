"""What Spark's executors run, through `mapInArrow`. It is here so that the wheel is all they need.

Each gives batches of `OUTPUT`. Its input is a column of tasks, or else the rows of a table.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import Broadcast, TaskContext

from sparse_index import _native

OUTPUT = "position int, content binary"

Batches = Iterable[Any]


def run(job: Broadcast[bytes], is_a_table: bool, batches: Batches) -> Batches:
    for position, share in _shares(is_a_table, batches):
        yield _batch([(position, _native.run_task(job.value, share))])


def scatter(job: Broadcast[bytes], is_a_table: bool, batches: Batches) -> Batches:
    for _, share in _shares(is_a_table, batches):
        yield from (_batch(pieces) for pieces in _native.scatter(job.value, share) if pieces)


def gather(job: Broadcast[bytes], batches: Batches) -> Batches:
    pieces = _rows(batches)
    if first := next(pieces, None):
        yield from (_batch([it]) for it in _native.gather(job.value, chain([first], pieces)))


def read_keys(batches: Batches) -> Batches:
    for position, task in _rows(batches):
        yield _batch([(position, _native.read_keys(task))])


def _shares(is_a_table: bool, batches: Batches) -> Iterator[tuple[int, object]]:
    batches = iter(batches)
    if not is_a_table:
        yield from _rows(batches)
    elif (first := next(batches, None)) is not None and (context := TaskContext.get()):
        rows = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
        yield context.partitionId(), (context.partitionId(), rows)


def _rows(batches: Batches) -> Iterator[tuple[int, bytes]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _batch(rows: list[tuple[int, bytes]]) -> Any:
    positions, contents = zip(*rows, strict=True)
    columns = [pa.array(positions, pa.int32()), pa.array(contents, pa.binary())]
    return pa.record_batch(columns, names=["position", "content"])
