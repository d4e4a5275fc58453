"""Files at URLs such as `hdfs://` and `gs://`, through pyarrow."""

from functools import lru_cache
from pathlib import Path
from shutil import copyfileobj
from typing import Any


def listing(prefix: str) -> list[tuple[str, int, int | None]]:
    """The URL, size and time in milliseconds of the file at `prefix`, or of all that start so."""
    from pyarrow.fs import FileSelector, FileType

    store, path = _locate(prefix)
    found = [store.get_file_info(path)]
    if not found[0].is_file:
        folder = path if found[0].type == FileType.Directory else path.rpartition("/")[0]
        found = store.get_file_info(FileSelector(folder, recursive=True, allow_not_found=True))
    return sorted(
        (prefix + it.path.removeprefix(path), it.size, it.mtime_ns and it.mtime_ns // 1_000_000)
        for it in found
        if it.is_file and it.path.startswith(path)
    )


def read(url: str, start: int, end: int) -> bytes:
    store, path = _locate(url)
    with store.open_input_file(path) as file:
        content: bytes = file.read_at(end - start, start)
    if len(content) != end - start:
        raise OSError("it has changed since it was listed; build again")
    return content


def upload(source: str | Path, url: str) -> None:
    store, path = _locate(url.replace("s3a://", "s3://", 1))
    with Path(source).open("rb") as file, store.open_output_stream(path, compression=None) as out:
        copyfileobj(file, out)


def _locate(url: str) -> tuple[Any, str]:
    """pyarrow would decode the escapes in a name such as `at=a%3Ab`, so it sees only the root."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    store, root = _store(f"{scheme}://{authority}/")
    return store, f"{root.rstrip('/')}/{path}"


@lru_cache
def _store(root: str) -> Any:
    from pyarrow.fs import FileSystem

    return FileSystem.from_uri(root)
