"""What DynamoDB charges for an item, by the size rules of its developer guide."""

import base64
import math

from tests.aws.harness import Json
from tests.aws.harness.calls import Call

WRITE_UNIT_BYTES = 1024
READ_UNIT_BYTES = 4096


def item_bytes(item: Json) -> int:
    return sum(len(name.encode()) + _value_bytes(value) for name, value in item.items())


def write_units(size: int) -> int:
    return math.ceil(size / WRITE_UNIT_BYTES)


def read_units(size: int) -> int:
    """For a strongly consistent read."""
    return math.ceil(size / READ_UNIT_BYTES)


def items_put(call: Call) -> list[Json]:
    match call.operation:
        case "PutItem":
            return [call.json()["Item"]]
        case "BatchWriteItem":
            [writes] = call.json()["RequestItems"].values()
            return [write["PutRequest"]["Item"] for write in writes if "PutRequest" in write]
        case _:
            return []


def _value_bytes(value: Json) -> int:
    match value:
        case {"S": str(text)}:
            return len(text.encode())
        case {"B": str(encoded)}:
            return len(base64.b64decode(encoded))
        case {"N": str(digits)}:
            return math.ceil(len(digits.strip("0")) / 2) + 1
        case _:
            raise LookupError(f"add the size of {value}")
