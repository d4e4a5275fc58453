"""The steps of a build."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from sparse_index_spark import examples, stack
from sparse_index_spark.cells.calendar import Calendar
from sparse_index_spark.census import ADVICE, Census, events_on
from sparse_index_spark.errors import BuildError
from sparse_index_spark.examples import BadRow
from sparse_index_spark.inputs import open_input
from sparse_index_spark.options import Options
from sparse_index_spark.read.damage import naming_damage
from sparse_index_spark.read.find import find_files
from sparse_index_spark.report import Report
from sparse_index_spark.rows import FOR_PATHS, Fate, Source
from sparse_index_spark.session import begin_step, sized_for
from sparse_index_spark.storage import Storage
from sparse_index_spark.write.generation import Generation, Written
from sparse_index_spark.write.manifest import Manifest, new_generation_id
from sparse_index_spark.write.waiting import Waiting


class Job:
    def __init__(self, spark: SparkSession, options: Options) -> None:
        self._spark = spark
        self._options = options
        self._storage = Storage(spark)
        self._calendar = Calendar(spark, options.timezone)

    def dry_run(self) -> tuple[Report, list[dict[str, str | None]]]:
        with self._read(index=None, skip_bad_rows=True) as (report, _):
            return report, examples.first_rows(report.source)

    def build(self, out: str) -> tuple[Report, Manifest]:
        index = self._storage.absolute(stack.resolve(out))
        generation = Generation(self._storage, index, new_generation_id(self._options.started))
        with (
            generation.begun(),
            self._read(index, self._options.skip_bad_rows) as (report, waiting),
        ):
            census = report.census
            if not census.rows_counted:
                raise BuildError(f"there are no events to index: {_why_nothing_counts(report)}")
            with sized_for(self._spark, census.rows_counted) as tasks:
                events = events_on(report.source.rows, census.window)
                written = generation.write_index(events, census.rows_counted, tasks)
                extras = self._write_extras(generation, report.source.rows, census.window, tasks)
            files = written.files | extras.files
            if waiting:
                files["waiting"] = [generation.write_waiting(waiting)]
            manifest = Manifest(
                generation=generation.id,
                window=census.window,
                timezone=self._calendar.zone,
                complete_until=census.options.complete_until,
                is_scheduled=self._options.is_scheduled,
                totals=written.totals,
                extras=self._options.extras,
                extra_totals=extras.totals,
                files=files,
            )
        generation.finish(manifest.to_json())
        warnings = report.warnings + written.warnings + extras.warnings
        return replace(report, warnings=warnings, paths=extras.paths), manifest

    def _write_extras(
        self, generation: Generation, rows: DataFrame, window: range, tasks: int
    ) -> Written:
        options, written = self._options.extras, Written()
        if options.has_repeats:
            written += generation.write_repeats(events_on(rows, window), options.count_up_to, tasks)
        if options.path_windows:
            steps = events_on(rows, window[-max(options.path_windows) :], *FOR_PATHS)
            written += generation.write_paths(steps, window[-1], options, tasks)
        return written

    @contextmanager
    def _read(
        self, index: str | None, skip_bad_rows: bool
    ) -> Iterator[tuple[Report, Waiting | None]]:
        spark, storage = self._spark, self._storage
        begin_step(spark, "read")
        files = find_files(storage, self._options.paths, index)
        with ExitStack() as cleanup:
            with naming_damage(spark, storage, files):
                source = open_input(spark, storage, files, self._calendar, self._options)
                if source.is_text:
                    cleanup.callback(source.rows.persist(StorageLevel.DISK_ONLY).unpersist)
                survey = self._survey(source, skip_bad_rows)
            yield survey

    def _survey(self, source: Source, skip_bad_rows: bool) -> tuple[Report, Waiting | None]:
        options = self._options
        options = replace(options, complete_until=options.complete_until or source.complete_until)
        source.verify()
        census = Census.take(source.rows, options, self._calendar.day_at(options.started))
        bad_rows = _bad_rows(source, census, skip_bad_rows)
        warnings = source.warnings + census.warnings()
        waiting = None
        if census.rows_on(census.waiting_days):
            waiting = Waiting(events_on(source.rows, census.waiting_days))
        return Report(source, census, bad_rows, warnings), waiting


def _bad_rows(source: Source, census: Census, skip_bad_rows: bool) -> list[BadRow]:
    stopping = {Fate.FATAL} if skip_bad_rows else {Fate.FATAL, Fate.UNREADABLE}
    if any(census.rows_by_fate[fate] for fate in stopping):
        fate, row = examples.first_bad_rows(source.rows, stopping)[0]
        remedy = "" if fate is Fate.FATAL else "; correct it, or pass --skip-bad-rows"
        raise BuildError(f"{row}{remedy}")
    if not census.rows_by_fate[Fate.UNREADABLE]:
        return []
    return [row for _, row in examples.first_bad_rows(source.rows, [Fate.UNREADABLE])]


def _why_nothing_counts(report: Report) -> str:
    if not report.census.rows_read:
        return "the input has no rows"
    advice = report.bad_rows[0] if report.bad_rows else ADVICE
    return f"all rows were skipped ({report.census.explain_skipped()}); {advice}"
