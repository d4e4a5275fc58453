"""Hive's `name=value` folders."""

from collections.abc import Iterable
from urllib.parse import unquote

NULLS = ("__HIVE_DEFAULT_PARTITION__", "\\N")


def columns(folders: Iterable[str]) -> list[tuple[str, str]]:
    """The name and the value of each folder that is a column. A null value is empty."""
    pairs = (map(_decode, folder.split("=", 1)) for folder in folders if "=" in folder)
    return [(name, "" if value in NULLS else value) for name, value in pairs]


def _decode(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text
