"""Reads each role's column by its type."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql import types as st

from sparse_index_spark.cells import details, numbers, spellings
from sparse_index_spark.cells.calendar import MICROS_PER_SECOND, Calendar, midnight, millionths
from sparse_index_spark.cells.cell import MOMENT, Cell, TimeCell, null
from sparse_index_spark.cells.ids import read_id
from sparse_index_spark.cells.text import trimmed
from sparse_index_spark.cells.time_format import TimeFormat
from sparse_index_spark.columns import DETAILS, Role

# How MySQL, Hive, ClickHouse and PostgreSQL write a null in text.
ESCAPED_NULL = "\\N"


class UnusableColumnError(Exception):
    """The column of a role has a type that cannot play it."""

    def __init__(self, role: Role, data_type: str) -> None:
        super().__init__(f"cannot be the {role}, as its type is {data_type}; pass --{role}-column")
        self.role = role


class CellRules:
    def __init__(
        self,
        calendar: Calendar,
        time_format: str | None,
        null_values: Sequence[str],
        keeps_moments: bool,
    ) -> None:
        self.calendar = calendar
        self._format = None if time_format is None else TimeFormat(time_format)
        self._null_values = [*null_values, ESCAPED_NULL]
        self._keeps_moments = keeps_moments

    def read(self, frame: DataFrame, roles: Sequence[Role]) -> DataFrame:
        """From the column `role.raw`, adds the columns `role` and `role.flaw`.

        A time is a day, and also gives the column `MOMENT` if those are kept.
        """
        types = {field.name: field.dataType for field in frame.schema}
        for role in roles:
            if role is Role.TIME:
                frame = self._read_time(frame, types[role.raw])
            elif role in DETAILS:
                frame = self._read_detail(frame, role, types[role.raw])
            else:
                frame = self._as_text(role, types[role.raw]).add_to(frame, role)
        return frame

    def _as_text(self, role: Role, data_type: st.DataType) -> Cell:
        if cell := read_id(sf.col(role.raw), data_type, self._null_values):
            return cell
        raise UnusableColumnError(role, data_type.typeName())

    def _read_detail(self, frame: DataFrame, role: Role, data_type: st.DataType) -> DataFrame:
        if (text := details.as_text(sf.col(role.raw), data_type, self._null_values)) is None:
            raise UnusableColumnError(role, data_type.typeName())
        read = details.read_value if role is Role.VALUE else details.read_order
        cell = read(sf.col(f"{role}_text"))
        return _computed_once(cell.add_to(frame.withColumn(f"{role}_text", text), role), role)

    def _read_time(self, frame: DataFrame, data_type: st.DataType) -> DataFrame:
        raw, calendar = sf.col(Role.TIME.raw), self.calendar
        match data_type:
            case st.DateType():
                cell = TimeCell(sf.unix_date(raw), null(), calendar.moment_of(midnight(raw)))
            case st.TimestampNTZType():
                cell = TimeCell(sf.unix_date(raw.cast("date")), null(), self._moment_on_clock(raw))
            case st.TimestampType():
                cell = TimeCell(calendar.day_of(sf.unix_seconds(raw)), null(), sf.unix_micros(raw))
            case st.IntegerType() | st.LongType() if self._format is None:
                cell = numbers.numbered_time(raw.cast("long"), sf.lit(0), calendar)
            case st.FractionalType():
                return self._parse(frame, Cell(numbers.float_text(raw.cast("double")), null()))
            case _:
                return self._parse(frame, self._as_text(Role.TIME, data_type))
        return self._add_time(frame, cell)

    def _moment_on_clock(self, time: Column) -> Column:
        """By its fields, since a cast would go through the session's zone."""
        minute = midnight(time.cast("date")) + sf.hour(time) * 3_600 + sf.minute(time) * 60
        micros = (sf.date_part(sf.lit("second"), time) * MICROS_PER_SECOND).cast("long")
        return self.calendar.moment_of(minute, micros)

    def _add_time(self, frame: DataFrame, cell: TimeCell) -> DataFrame:
        frame = cell.add_to(frame, Role.TIME)
        if not self._keeps_moments:
            return frame
        return frame.withColumn(MOMENT, sf.when(sf.col(Role.TIME).isNotNull(), cell.moment))

    def _parse(self, frame: DataFrame, source: Cell) -> DataFrame:
        text = sf.col("time_text")
        frame = frame.withColumn("time_text", trimmed(source.value))
        if self._format:
            frame = frame.withColumns(self._format.parts.of(text))
        else:
            number = sf.when(text.rlike(numbers.NUMBER), text.cast("long"))
            frame = frame.withColumn("time_number", number)
            spelling = sf.when(sf.col("time_number").isNull(), text)
            frame = frame.withColumns(spellings.PARTS.of(spelling))
        flaw = sf.when(text.isNull(), source.flaw).when(text != "", self._parsed.flaw)
        return _computed_once(self._add_time(frame, replace(self._parsed, flaw=flaw)), Role.TIME)

    @cached_property
    def _parsed(self) -> TimeCell:
        if self._format:
            return self._format.time(self.calendar)
        number = sf.col("time_number")
        fraction = millionths(sf.split_part("time_text", sf.lit("."), sf.lit(2)))
        numbered = numbers.numbered_time(number, fraction, self.calendar)
        spelled = spellings.spelled_time(self.calendar)
        return TimeCell(
            sf.when(number.isNull(), spelled.value).otherwise(numbered.value),
            sf.when(number.isNull(), spelled.flaw).otherwise(numbered.flaw),
            sf.when(number.isNull(), spelled.moment).otherwise(numbered.moment),
        )


def _computed_once(frame: DataFrame, role: Role) -> DataFrame:
    """Spark would copy a role's rules into each filter on its columns, but not through this."""
    barrier = sf.inline(sf.array(sf.struct(role, role.flaw)))
    return frame.select(*(name for name in frame.columns if name not in (role, role.flaw)), barrier)
