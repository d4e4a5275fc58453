"""The index's bytes, as in docs/internals/formats.md. Executors get this module by value."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile

MAGIC = b"SPIXPART"
VERSION = 1
WHOLE_KEY_EVERY = 16


def entries(rows: Iterable[Sequence[bytes | Sequence[int]]]) -> Iterator[tuple[bytes, int, int]]:
    """Packs keys in order, with their ids. Gives the bytes, and the numbers of keys and ids.

    The first key is whole, so the bytes of consecutive ranges join into one segment.
    """
    packed, before, keys, pairs = bytearray(), b"", 0, 0
    for stored, ids in rows:
        key, runs = bytes(stored), _runs(ids)
        shared = _shared(before, key) if keys % WHOLE_KEY_EVERY else 0
        packed += _number(shared) + _sized(key[shared:]) + _sized(runs)
        before, keys, pairs = key, keys + 1, pairs + len(ids)
    yield bytes(packed), keys, pairs


def file(header: Mapping[str, object], segment: Sequence[bytes]) -> list[bytes]:
    """The file's pieces, in order."""
    body = []
    for section in [[json.dumps(header).encode()], segment]:
        body += [sum(map(len, section)).to_bytes(8, "little"), *section]
    checksum = 0
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    return [MAGIC, VERSION.to_bytes(4, "little"), *body, checksum.to_bytes(4, "little")]


def _shared(before: bytes, key: bytes) -> int:
    return sum(takewhile(bool, map(int.__eq__, before, key)))


def _runs(ids: Sequence[int]) -> bytes:
    packed, end = bytearray(), 0
    for _, members in groupby(enumerate(ids), lambda member: member[1] - member[0]):
        (_, first), *more = members
        packed += _number((first - end) << 1 | bool(more))
        packed += _number(1 + len(more)) if more else b""
        end = first + 1 + len(more)
    return bytes(packed)


def _sized(content: bytes) -> bytes:
    return _number(len(content)) + content


def _number(value: int) -> bytes:
    packed = bytearray()
    while value >= 0x80:
        packed.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*packed, value])
