"""An answer, as tidy rows."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from sparse_index import _drawing, _native

if TYPE_CHECKING:
    import pandas
    import polars


class Answer:
    """A row for each tenant, window, group, and step or event.

    It draws itself in a notebook, and is an Arrow stream, so DuckDB can select from it by name.
    Where the data leaves a figure uncertain, `NAME_at_most` has its upper bound.
    """

    def __init__(self, responses: Sequence[str]) -> None:
        self._json = responses

    @cached_property
    def responses(self) -> list[dict[str, Any]]:
        """What the HTTP API would give, for each tenant."""
        return [json.loads(response) for response in self._json]

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._types)

    @cached_property
    def notes(self) -> list[str]:
        """What the rows do not show, such as an event that no user did. Each was a warning."""
        notes = [response["table"].get("notes", []) for response in self.responses]
        # Among many tenants, an event is worth a note only if none has it.
        unknown = [set(response.get("unknown_events", [])) for response in self.responses]
        known = set[str]().union(*unknown) - set.intersection(*unknown or [set()])
        return list(
            {
                event or note: note
                for response, own in zip(self.responses, notes, strict=True)
                for note, event in zip_longest(own, response.get("unknown_events", []))
                if note and event not in known
            }.values()
        )

    def __len__(self) -> int:
        return sum(len(response["table"]["rows"]) for response in self.responses)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row, by column."""
        for row in zip(*map(self.__getitem__, self._types), strict=True):
            yield dict(zip(self._types, row, strict=True))

    def __getitem__(self, column: str) -> list[Any]:
        """The values of one column."""
        is_date, values = self._types[column] == "date", self._values(column)
        return [date.fromisoformat(day) for day in values] if is_date else values

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a pandas frame, with days as `datetime64`."""
        import pandas

        types = {"text": "string", "integer": "int64", "number": "float64", "date": "datetime64[s]"}
        columns = {}
        for name, kind in self._types.items():
            values = self._values(name)
            # NumPy's integers have no null.
            dtype = "Int64" if kind == "integer" and None in values else types[kind]
            columns[name] = pandas.Series(values, dtype=dtype)
        return pandas.DataFrame(columns)

    def to_polars(self) -> "polars.DataFrame":
        """The rows as a Polars frame."""
        import polars

        return polars.DataFrame(self._arrow())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return _drawing.as_text(self._types, self, len(self), self.notes)

    def _repr_html_(self) -> str:
        return _drawing.as_html(self._types, self, len(self), self.notes)

    def _arrow(self) -> Any:
        return _native.to_arrow(
            [(name, kind, self._values(name)) for name, kind in self._types.items()]
        )

    @cached_property
    def _types(self) -> dict[str, str]:
        widest: list[Any] = max(
            (it["table"]["columns"] for it in self.responses), key=len, default=[]
        )
        return {column["name"]: column["type"] for column in widest}

    def _values(self, column: str) -> list[Any]:
        values: list[Any] = []
        for table in (response["table"] for response in self.responses):
            names = [it["name"] for it in table["columns"]]
            # Only some tenants may have bounds, and an exact figure is its own.
            at = names.index(column if column in names else column.rpartition("_at_")[0])
            values += (row[at] for row in table["rows"])
        return values
