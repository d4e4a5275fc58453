"""The partitions of a lake, as `sparse-index partitions` lists them."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from pyspark.sql import SparkSession

from sparse_index_spark import hive
from sparse_index_spark.errors import BuildError
from sparse_index_spark.storage import Storage, path_of, shown

MAX_PARTITIONS = 1_000_000


@dataclass(frozen=True, order=True)
class File:
    # Below the lake.
    path: str
    size: int
    modified_ms: int
    uri: str


@dataclass(frozen=True)
class Partition:
    path: str
    files: list[File]

    def fingerprint(self) -> str:
        listing = "".join(f"{it.path}\n{it.size}\n{it.modified_ms}\n" for it in self.files)
        return hashlib.sha256(listing.encode()).hexdigest()[:16]

    def columns(self) -> list[str]:
        return [name.lower() for name, _ in hive.columns(self.path.split("/"))]


def list_partitions(spark: SparkSession, storage: Storage, lake: str) -> list[Partition]:
    def refusal(problem: str) -> BuildError:
        return BuildError(f"{shown(lake)}: {problem}")

    if storage.find(f"{lake}/_delta_log"):
        raise refusal("this is a Delta table; the index is for Hive tables")
    reader = spark.read.format("binaryFile").options(__globPaths__=False, recursiveFileLookup=True)
    columns = "_metadata.file_path", "length", "unix_millis(modificationTime)"
    files = defaultdict(list)
    for uri, size, modified in reader.load(f"{lake}/").selectExpr(*columns).toLocalIterator():
        *folders, name = (path := path_of(uri).removeprefix(f"{lake}/")).split("/")
        partition = "/".join(takewhile(lambda folder: "=" in folder, folders))
        if partition and size and not name.startswith("_"):
            files[partition].append(File(path, size, modified, uri))

    partitions = [Partition(path, sorted(found)) for path, found in sorted(files.items())]
    if not partitions:
        raise refusal(
            "it has no files in folders such as dt=2026-06-30; pass the folder just above the "
            "partitions of a Hive table"
        )
    if len(partitions) > MAX_PARTITIONS:
        raise refusal(f"it has over {MAX_PARTITIONS} partitions; use coarser ones")
    first = partitions[0]
    if other := next((it for it in partitions if it.columns() != first.columns()), None):
        raise refusal(
            f"the partitions {first.path} and {other.path} have different columns; pass one "
            "table's folder"
        )
    return partitions
