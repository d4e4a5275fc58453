"""`waiting/`: events dated after the as-of day, which a live index counts once that has come."""

import json

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from sparse_index_spark import limits
from sparse_index_spark.errors import BuildError
from sparse_index_spark.storage import Storage
from sparse_index_spark.write.files import ANY_NUMBER, DataFile, checksums, describe

FILE_NAME = "part-00000.v1.jsonl"
TOO_MANY = (
    f"more than {limits.MAX_WAITING_EVENTS} distinct events, or {limits.MAX_FILE_BYTES >> 20} MiB "
    "of them, are dated after the as-of day, and cannot all wait for their day; check the time "
    "column, or pass a later --as-of, or --as-of without --complete-until to leave them out"
)


class Waiting:
    """At least one such event."""

    def __init__(self, events: DataFrame) -> None:
        event = sf.struct(
            "tenant",
            sf.col("user").alias("user_id"),
            sf.col("event").alias("event_name"),
            sf.date_from_unix_date("day").cast("string").alias("event_time"),
        )
        self._lines = events.distinct().select(sf.to_json(event).alias("line"))
        sizes = sf.count("*"), sf.sum(sf.octet_length("line") + 1), sf.min("line")
        count, size, self._first_line = self._lines.agg(*sizes).collect()[0]
        if count > limits.MAX_WAITING_EVENTS or size > limits.MAX_FILE_BYTES:
            raise BuildError(TOO_MANY)

    def write(self, folder: str, storage: Storage) -> DataFile:
        in_order = self._lines.repartition(1).sortWithinPartitions("line")
        in_order.write.options(compression="none", maxRecordsPerFile=ANY_NUMBER).text(folder)
        ((name, checksum),) = checksums(in_order.sparkSession, folder).items()
        storage.rename(f"{folder}/{name}", f"{folder}/{FILE_NAME}")
        return describe(folder, FILE_NAME, checksum, json.loads(self._first_line)["tenant"])
