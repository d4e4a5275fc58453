"""What recorded calls would be charged for."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self

from bench.aws.capacity import item_bytes, items_put, read_units, write_units
from tests.aws.harness.calls import Call

# In dollars a million. docs/cost.md lists the prices.
PRICES = {"write_units": 0.625, "read_units": 0.125, "s3_writes": 5.0, "s3_reads": 0.4}


@dataclass(frozen=True)
class Usage:
    write_units: float = 0
    read_units: float = 0
    s3_writes: float = 0
    s3_reads: float = 0
    bytes_written: float = 0
    bytes_read: float = 0

    @classmethod
    def of(cls, calls: Iterable[Call]) -> Self:
        return cls(*map(sum, zip(*(astuple(_usage(call)) for call in calls), strict=True)))

    def per(self, count: float) -> Self:
        return type(self)(*(figure / count for figure in astuple(self)))

    @property
    def dollars(self) -> float:
        return float(sum(getattr(self, name) * price for name, price in PRICES.items())) / 1e6


def _usage(call: Call) -> Usage:
    """Every read is taken as strongly consistent, and a write that failed as one that did not."""
    if call.service == "s3":
        is_read = call.operation == "GetObject"
        return Usage(0, 0, int(not is_read), int(is_read), len(call.body), len(call.reply))
    if call.service != "dynamodb":
        return Usage()
    if written := [item_bytes(item) for item in items_put(call)]:
        return Usage(write_units=sum(map(write_units, written)), bytes_written=sum(written))
    match json.loads(call.reply or "{}"):
        case {"Responses": tables}:
            sizes = [item_bytes(item) for items in tables.values() for item in items]
        case {"Items": items}:
            sizes = [sum(map(item_bytes, items))]
        case reply:
            sizes = [item_bytes(reply.get("Item", {}))]
    return Usage(read_units=max(1, sum(map(read_units, sizes))), bytes_read=sum(sizes))
