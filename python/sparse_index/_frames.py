"""Hands a data frame to the build as Arrow."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sparse_index.errors import wrong

PANDAS_BATCH_ROWS = 262_144


@dataclass(frozen=True)
class Frame:
    """Rows that can be read again, and of which only some columns need be."""

    name: str
    rows: int
    """About how many, or 0 if that is not known."""
    schema: Any
    read: Callable[[list[str]], Iterable[Any]]
    """Gives Arrow streams with these columns."""


def frame_of(events: Any) -> object:
    """A `Frame`, or an Arrow stream."""
    if "pandas" in sys.modules and isinstance(events, sys.modules["pandas"].DataFrame):
        return _of_pandas(events)
    if hasattr(type(events), "collect_batches"):
        schema = events.collect_schema()
        return Frame("the frame", 0, schema, lambda names: events.select(names).collect_batches())
    if not hasattr(events, "__arrow_c_stream__"):
        raise wrong(
            f"cannot read events from a {type(events).__name__}; pass paths, a pandas or Polars "
            "frame, a DuckDB relation, or an Arrow table or reader"
        )
    return events


def _of_pandas(frame: Any) -> Frame:
    try:
        import pyarrow as pa
    except ImportError:
        raise wrong("a pandas frame needs pyarrow; pip install 'sparse-index[pandas]'") from None

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(str(name), frame.index.get_level_values(name).to_series()) for name in levels]
    columns += [(str(name), column) for name, column in frame.items()]
    types = [_arrow_type(column) for _, column in columns]

    def read(names: list[str]) -> Iterator[Any]:
        wanted = [(*it, own) for it, own in zip(columns, types, strict=True) if it[0] in names]
        for start in range(0, len(frame), PANDAS_BATCH_ROWS):
            rows = slice(start, start + PANDAS_BATCH_ROWS)
            arrays = [_to_arrow(column.iloc[rows], own) for _, column, own in wanted]
            yield pa.table(arrays, names=[name for name, *_ in wanted])

    fields = [
        (name, own or pa.large_string()) for (name, _), own in zip(columns, types, strict=True)
    ]
    return Frame("the frame", len(frame), pa.schema(fields), read)


def _arrow_type(column: Any) -> Any:
    """`None` for a column whose cells need not be of one type."""
    import pyarrow as pa

    try:
        own = None if column.dtype == object else pa.array(column.iloc[:0]).type
    except (pa.ArrowException, TypeError):
        return None
    return None if isinstance(own, pa.BaseExtensionType) else own


def _to_arrow(column: Any, own_type: Any) -> Any:
    """Cells of mixed types become the text that a file would have, and so follow its rules."""
    import pyarrow as pa
    from pandas.api.types import infer_dtype

    if own_type is not None:
        return pa.array(column, own_type)
    column = column.astype(object)
    if infer_dtype(column) != "string":
        cells = zip(column, column.isna(), strict=True)
        column = [None if is_null else _text(cell) for cell, is_null in cells]
    return pa.array(column, pa.large_string(), from_pandas=True)


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, dict | list) or getattr(cell, "ndim", False):
        return json.dumps(
            cell, default=lambda it: it.tolist() if hasattr(it, "tolist") else str(it)
        )
    return str(cell)
