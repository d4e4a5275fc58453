"""The first pass: counts the rows by fate and day, which settles the window before any shuffle."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from sparse_index_spark.cells.calendar import day_number
from sparse_index_spark.limits import MAX_DAYS_AHEAD
from sparse_index_spark.options import Options
from sparse_index_spark.rows import Fate

CAUSES = {
    "other_items": "of other kinds",
    "no_tenant": "with no tenant",
    "no_user": "with no user",
    "no_event": "with no event",
    "no_time": "with no time",
    "unreadable": "unreadable",
    "after_as_of": "after the as-of day",
    "before_horizon": "outside the horizon",
}
ADVICE = "check the columns with --dry-run, and check --as-of and --horizon"


@dataclass(frozen=True)
class Census:
    options: Options
    today: int
    rows_by_fate: Counter[Fate]
    rows_by_day: Counter[int]

    @classmethod
    def take(cls, rows: DataFrame, options: Options, today: int) -> Self:
        # A column that is not a time could have millions of days in the far future.
        latest = max(today + MAX_DAYS_AHEAD, day_number(options.as_of) if options.as_of else 0) + 1
        day = sf.when(Fate.READ.of_row(), sf.least("day", sf.lit(latest))).otherwise(0)
        census = cls(options, today, Counter(), Counter())
        for fate, day_of_rows, count in rows.groupBy("fate", day).count().collect():
            census.rows_by_fate[Fate(fate)] += count
            if fate == Fate.READ:
                census.rows_by_day[day_of_rows] += count
        return census

    @property
    def as_of(self) -> int | None:
        if self.options.as_of:
            return day_number(self.options.as_of)
        past = (day for day in self.rows_by_day if day <= self.today)
        return max(past, default=self.today) if self.rows_by_day else None

    @property
    def window(self) -> range:
        """The days that count."""
        if (as_of := self.as_of) is None:
            return range(0)
        return range(as_of + 1 - self.options.horizon_days, as_of + 1)

    @property
    def waiting_days(self) -> range:
        # By itself, a chosen as-of day asks for the past as it was.
        is_wanted = not self.options.as_of or self.options.complete_until
        return range(self.window.stop, self.today + MAX_DAYS_AHEAD + 1) if is_wanted else range(0)

    def rows_on(self, days: range) -> int:
        return sum(rows for day, rows in self.rows_by_day.items() if day in days)

    @property
    def rows_read(self) -> int:
        return self.rows_by_fate.total() - self.rows_by_fate[Fate.NOT_A_ROW]

    @property
    def rows_counted(self) -> int:
        return self.rows_on(self.window)

    @property
    def skipped(self) -> dict[str, int]:
        window, by_day = self.window, self.rows_by_day.items()
        rows = {fate.name.lower(): self.rows_by_fate[fate] for fate in Fate}
        rows["after_as_of"] = sum(count for day, count in by_day if day >= window.stop)
        rows["before_horizon"] = sum(count for day, count in by_day if day < window.start)
        return {cause: rows[cause] for cause in CAUSES}

    def explain_skipped(self) -> str:
        return ", ".join(f"{rows} {CAUSES[cause]}" for cause, rows in self.skipped.items() if rows)

    def warnings(self) -> list[str]:
        warnings, skipped = [], self.skipped
        if skipped["after_as_of"] and not self.options.as_of:
            later = skipped["after_as_of"]
            warnings.append(f"{later} row(s) are dated after today, and do not count yet")
        if sum(skipped.values()) - skipped["other_items"] > self.rows_counted:
            warnings.append(f"most rows were skipped ({self.explain_skipped()}); {ADVICE}")
        return warnings


def events_on(rows: DataFrame, days: range, *more_columns: str) -> DataFrame:
    is_wanted = Fate.READ.of_row() & sf.col("day").between(days.start, days.stop - 1)
    return rows.where(is_wanted).select("tenant", "user", "event", "day", *more_columns)
