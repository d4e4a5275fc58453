"""Parquet. Each file's footer is read first, since Spark would take one schema for them all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql import types as st

from sparse_index_spark.cells.calendar import floor_divide
from sparse_index_spark.cells.rules import UnusableColumnError
from sparse_index_spark.columns import ColumnNames, Layout, Place
from sparse_index_spark.read.scan import load
from sparse_index_spark.rows import Verdict
from sparse_index_spark.storage import Entry

BY_PHYSICAL_TYPE: dict[str, st.DataType] = {
    "BOOLEAN": st.BooleanType(),
    "INT32": st.IntegerType(),
    "INT64": st.LongType(),
    "INT96": st.TimestampType(),
    "FLOAT": st.FloatType(),
    "DOUBLE": st.DoubleType(),
    "BINARY": st.BinaryType(),
    "FIXED_LEN_BYTE_ARRAY": st.BinaryType(),
}
BY_LOGICAL_TYPE: dict[str, st.DataType] = {
    **dict.fromkeys(["STRING", "ENUM", "JSON"], st.StringType()),
    **{
        f"INTEGER({bits},{sign})": st.IntegerType()
        for bits in (8, 16)
        for sign in ("true", "false")
    },
    "INTEGER(32,true)": st.IntegerType(),
    "INTEGER(32,false)": st.LongType(),
    "INTEGER(64,true)": st.LongType(),
    "INTEGER(64,false)": st.DecimalType(20),
    "DATE": st.DateType(),
    **{f"TIMESTAMP({unit},true)": st.TimestampType() for unit in ("MILLIS", "MICROS")},
    **{f"TIMESTAMP({unit},false)": st.TimestampNTZType() for unit in ("MILLIS", "MICROS")},
    **{f"TIMESTAMP(NANOS,{is_utc})": st.LongType() for is_utc in ("true", "false")},
}
MAX_DECIMAL_DIGITS = 38
UUID_BYTES = 16


@dataclass(frozen=True)
class StoredColumn:
    place: Place
    physical_type: str
    logical_type: str
    fixed_length: int

    @classmethod
    def of(cls, place: Place, schema: Any) -> Self:
        field = schema.getType(place.position)
        if not field.isPrimitive() or field.getRepetition().name() == "REPEATED":
            return cls(place, "", "nested", 0)
        annotation = field.getLogicalTypeAnnotation()
        logical_type = "" if annotation is None else annotation.toString()
        return cls(place, field.getPrimitiveTypeName().name(), logical_type, field.getTypeLength())

    def spark_type(self) -> st.DataType:
        if not self.logical_type:
            return BY_PHYSICAL_TYPE[self.physical_type]
        decimal = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", self.logical_type)
        if decimal and int(decimal[1]) <= MAX_DECIMAL_DIGITS:
            return st.DecimalType(int(decimal[1]), int(decimal[2]))
        if self.logical_type not in BY_LOGICAL_TYPE:
            raise UnusableColumnError(self.place.role, self.logical_type)
        return BY_LOGICAL_TYPE[self.logical_type]

    def meaning(self, stored: Column) -> Column:
        """Converts what Spark has no type for. The session's zone is UTC."""
        if self.logical_type.startswith("TIMESTAMP(NANOS"):
            time = sf.timestamp_micros(floor_divide(stored, 1_000))
            return time if "true" in self.logical_type else time.cast("timestamp_ntz")
        if self.fixed_length == UUID_BYTES and not self.logical_type:
            groups = "(.{8})(.{4})(.{4})(.{4})"
            return sf.regexp_replace(sf.lower(sf.hex(stored)), groups, "$1-$2-$3-$4-")
        return stored


@dataclass(frozen=True)
class Parquet:
    layout: Layout
    columns: tuple[StoredColumn, ...]

    @classmethod
    def of(cls, schema: Any, names: ColumnNames, folders: Sequence[str]) -> Self:
        header = [schema.getFieldName(at) for at in range(schema.getFieldCount())]
        layout = names.locate(header, folders)
        stored = (StoredColumn.of(place, schema) for place in layout if place.position is not None)
        return cls(layout, tuple(stored))

    def read(self, spark: SparkSession, files: Sequence[Entry]) -> tuple[DataFrame, list[Verdict]]:
        types = {column.place.name: column.spark_type() for column in self.columns}
        schema = st.StructType([st.StructField(*field) for field in types.items()])
        frame = load(spark.read.format("parquet").schema(schema), files).select(
            sf.col("_metadata.file_path").alias("file"),
            sf.lit(0).alias("block"),
            sf.col("_metadata.row_index").alias("position"),
            sf.lit(1).alias("lines"),
            *(c.meaning(named(c.place.name)).alias(c.place.role.raw) for c in self.columns),
        )
        return frame, []


def named(name: str) -> Column:
    """Spark would take a dot or a backtick for syntax."""
    return sf.col("`" + name.replace("`", "``") + "`")
