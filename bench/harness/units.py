"""Figures as the tables show them. Sizes are decimal: a megabyte is a million bytes."""

import math
from collections.abc import Sequence

MB = 1_000_000
GB = 1_000_000_000


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{_figure(seconds)} s"
    if seconds >= 1e-3:
        return f"{_figure(seconds * 1e3)} ms"
    return f"{_figure(seconds * 1e6)} µs"


def size(byte_count: float) -> str:
    if byte_count >= GB:
        return f"{_figure(byte_count / GB)} GB"
    if byte_count >= MB / 10:
        return f"{_figure(byte_count / MB)} MB"
    return f"{_figure(byte_count / 1_000)} kB" if byte_count else "0"


def times(ratio: float) -> str:
    return f"{_figure(ratio)}\N{MULTIPLICATION SIGN}"


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _figure(value: float) -> str:
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:,.{decimals}f}"
