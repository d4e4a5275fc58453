"""Runs a command line. The status is 0, 1 for a failure, or 2 for a wrong call."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from py4j.protocol import Py4JError

from sparse_index_spark import arguments, glue, report
from sparse_index_spark.errors import BuildError, UsageError
from sparse_index_spark.job import Job
from sparse_index_spark.options import Options
from sparse_index_spark.session import ALWAYS, FOR_FILES, open_session

JAVA_IS_GONE = (
    "Spark stopped answering; if it ran out of memory, pass --memory, or give spark-submit more"
)


def main(words: Sequence[str]) -> int:
    return exit_status(lambda: _build(arguments.parse(words)))


def exit_status(run: Callable[[], None]) -> int:
    """Says why `run` failed, if it did."""
    try:
        run()
    except (Py4JError, ConnectionError):
        return _fail(JAVA_IS_GONE, 1)
    except (BuildError, OSError) as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    return 0


def _fail(cause: str, status: int) -> int:
    report.note(f"error: {cause}")
    glue.fail_run(cause)
    return status


def _build(options: Options) -> None:
    settings = ALWAYS if options.table else ALWAYS | FOR_FILES
    with open_session(settings, options.memory_bytes, has_catalog=bool(options.table)) as spark:
        job = Job(spark, options)
        if options.out is None:
            report.print_dry_run(*job.dry_run(), options.as_json)
            return
        built = job.build(options.out)
        report.print_build(*built, datetime.now(UTC) - options.started, options.as_json)
