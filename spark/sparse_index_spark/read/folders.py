"""Hive folders, such as `dt=2026-06-30`, as columns."""

import json
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from sparse_index_spark import hive
from sparse_index_spark.cells.rules import CellRules
from sparse_index_spark.columns import Layout
from sparse_index_spark.storage import Entry, Storage


def hive_columns(file: Entry) -> dict[str, str]:
    return dict(hive.columns(file.path.split("/")[:-1]))


def with_folder_cells(
    frame: DataFrame, files: Sequence[Entry], layout: Layout, rules: CellRules, storage: Storage
) -> DataFrame:
    """A folder's cell is read once for each file, not once for each row."""
    places = [place for place in layout if place.position is None]
    if not places:
        return frame
    by_file = [
        {"file": storage.uri(file.path)}
        | {place.role.raw: hive_columns(file)[place.name] for place in places}
        for file in files
    ]
    # `createDataFrame` would start Python on the executors.
    schema = f"array<struct<{', '.join(f'{name}: string' for name in by_file[0])}>>"
    table = sf.inline(sf.from_json(sf.lit(json.dumps(by_file)), schema))
    folders = frame.sparkSession.range(1, numPartitions=1).select(table)
    folders = rules.read(folders, [place.role for place in places])
    joined = frame.join(sf.broadcast(folders), "file", "left")
    # An inner join would lose rows in silence, should a Spark spell its paths in another way.
    is_matched = sf.col(places[0].role.raw).isNotNull()
    unknown = sf.concat(sf.lit("Spark read a file that was not listed: "), "file")
    return joined.where(sf.assert_true(is_matched, unknown).isNull())
