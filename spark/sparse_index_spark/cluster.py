"""Spark, as the Rust driver sees it: a way to run tasks, and to shuffle what they give."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_type

from sparse_index import _executor
from sparse_index._executor import OUTPUT
from sparse_index._frames import Frame
from sparse_index_spark.session import explained, open_session

SAMPLE_ROWS = 1_000
OUTPUTS_PER_FETCH = 64


class Cluster(ExitStack):
    """Tasks of `None` stand for the partitions of the table."""

    _spark: SparkSession
    _table: DataFrame

    def start(self, memory_bytes: int | None, has_catalog: bool) -> int:
        """Gives the number of tasks that run at once."""
        self._spark = self.enter_context(open_session(memory_bytes, has_catalog))
        return self._spark.sparkContext.defaultParallelism

    def open_table(self, name: str) -> Frame:
        """Gives its first rows. The columns last read of those are the ones that tasks get."""
        with explained():
            whole = self._spark.table(name)
        fields = [it for it in whole.schema.fields if _arrow_type(it.dataType) is not None]
        schema = pa.schema([(it.name, _arrow_type(it.dataType)) for it in fields])

        def read(columns: list[str]) -> list[Any]:
            self._table = whole.select(*("`{}`".format(it.replace("`", "``")) for it in columns))
            with explained():
                batches = self._table.limit(SAMPLE_ROWS)._collect_as_arrow()
            return [pa.Table.from_batches([batch]) for batch in batches]

        return Frame(name, 0, schema, read)

    def map(self, step: str, job: bytes, tasks: Sequence[bytes] | None) -> Iterator[bytes]:
        run = partial(_executor.run, self._share(step, job), tasks is None)
        return self._in_order(self._input(tasks).mapInArrow(run, OUTPUT), len(tasks or []))

    def shuffle(self, job: bytes, tasks: Sequence[bytes] | None, parts: int) -> Iterator[bytes]:
        shared = self._share("build", job)
        scatter = partial(_executor.scatter, shared, tasks is None)
        count = int(self._spark.conf.get("spark.sql.shuffle.partitions", None) or parts)
        pieces = self._input(tasks).mapInArrow(scatter, OUTPUT).repartition(count, "position")
        return self._in_order(pieces.mapInArrow(partial(_executor.gather, shared), OUTPUT), parts)

    def read_keys(self, tasks: Sequence[bytes]) -> list[bytes]:
        self._spark.sparkContext.setJobDescription("read keys")
        outputs = self._input(tasks).mapInArrow(_executor.read_keys, OUTPUT)
        return list(self._in_order(outputs, len(tasks)))

    def _share(self, step: str, job: bytes) -> Any:
        self._spark.sparkContext.setJobDescription(step)
        shared = self._spark.sparkContext.broadcast(job)
        self.callback(shared.unpersist)
        return shared

    def _input(self, tasks: Sequence[bytes] | None) -> DataFrame:
        if tasks is None:
            return self._table
        each = self._spark.sparkContext.parallelize(list(enumerate(tasks)), max(len(tasks), 1))
        return self._spark.createDataFrame(each, OUTPUT)

    def _in_order(self, outputs: DataFrame, about: int) -> Iterator[bytes]:
        """The driver holds only some at a time."""
        with explained():
            if not 0 < about <= OUTPUTS_PER_FETCH:
                outputs = outputs.persist(StorageLevel.DISK_ONLY)
                self.callback(outputs.unpersist)
                fetches = outputs.count() // OUTPUTS_PER_FETCH + 1
                outputs = outputs.repartitionByRange(fetches, "position")
                rows = outputs.sortWithinPartitions("position").toLocalIterator()
            else:
                rows = iter(sorted(outputs.collect(), key=lambda row: row.position))
            yield from (bytes(row.content) for row in rows)


def _arrow_type(spark_type: Any) -> Any:
    """`None` for one that Arrow lacks, which then cannot be a build's column."""
    try:
        return to_arrow_type(spark_type)
    except TypeError:
        return None
