"""Event files, of any mix of formats and columns."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

from pyspark.sql import DataFrame, SparkSession

from sparse_index_spark import rows
from sparse_index_spark.cells.rules import CellRules, UnusableColumnError
from sparse_index_spark.errors import BuildError, quote
from sparse_index_spark.options import Options
from sparse_index_spark.read.folders import with_folder_cells
from sparse_index_spark.read.formats import Format, format_of
from sparse_index_spark.read.parquet import Parquet
from sparse_index_spark.rows import Source
from sparse_index_spark.storage import Entry, Storage

# Looking into a file is mostly waiting for its store.
FILES_AT_ONCE = 16


def read_files(
    spark: SparkSession,
    storage: Storage,
    files: Sequence[Entry],
    rules: CellRules,
    options: Options,
) -> Source:
    with ThreadPoolExecutor(FILES_AT_ONCE) as threads:
        formats = list(threads.map(lambda file: format_of(file, storage, options), files))
    groups: dict[Format, list[Entry]] = defaultdict(list)
    empty: list[Entry] = []
    for file, kind in zip(files, formats, strict=True):
        (groups[kind] if kind else empty).append(file)
    if not groups:
        raise BuildError("there are no events to index: the input has no rows")

    warnings = [f"{len(empty)} file(s) are empty, such as {min(empty)}"] if empty else []
    frames = [_read_group(spark, storage, kind, alike, rules) for kind, alike in groups.items()]
    choices = {tuple(rows.names(kind.layout).items()) for kind in groups}
    return Source(
        rows=reduce(DataFrame.unionByName, frames),
        files=len(files),
        columns=[dict(choice) for choice in sorted(choices)],
        is_text=not all(isinstance(kind, Parquet) for kind in groups),
        first_file=storage.uri(next(iter(groups.values()))[0].path),
        warnings=warnings,
    )


def _read_group(
    spark: SparkSession, storage: Storage, kind: Format, files: list[Entry], rules: CellRules
) -> DataFrame:
    layout = kind.layout
    try:
        cells, verdicts = kind.read(spark, files)
        cells = rules.read(cells, [place.role for place in layout if place.position is not None])
    except UnusableColumnError as error:
        name = rows.names(layout)[error.role]
        raise BuildError(f"{files[0]}: column {quote(name)} {error}") from None
    cells = with_folder_cells(cells, files, layout, rules, storage)
    return rows.judge(cells, rows.blame_columns(layout), *verdicts)
