"""The Spark session, the settings that the jobs depend on, and Spark's failures."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.errors.exceptions.captured import CapturedException
from pyspark.sql import SparkSession

from sparse_index import Error, UsageError

SETTINGS = {
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    # A shuffled row has about 32 KB, and a batch of them must fit in a small heap.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "2000",
    # So does a batch of the tasks' outputs, of which each may have megabytes.
    "spark.sql.inMemoryColumnarStorage.batchSize": "1",
}
JAVA_IS_GONE = (
    "Spark stopped answering; if it ran out of memory, pass --memory, or give spark-submit more"
)
OUR_ERROR = re.compile(r"^sparse_index\.errors\.\w+: (.*)", re.MULTILINE)


@contextmanager
def open_session(memory_bytes: int | None, has_catalog: bool) -> Iterator[SparkSession]:
    """A session that exists is used, and left as it was."""
    is_shared = SparkContext._active_spark_context is not None
    is_launched = is_shared or "PYSPARK_GATEWAY_PORT" in os.environ
    if is_launched and memory_bytes:
        raise UsageError("--memory cannot resize a running Spark; give spark-submit the sizes")
    if not is_launched:
        # The tasks need the Python that has the wheel.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    spark = _start(memory_bytes, has_catalog)
    if not is_launched:
        # The report says what went wrong; the log would repeat it with a stack for each task.
        spark.sparkContext.setLogLevel("OFF")
    description = spark.sparkContext.getLocalProperty("spark.job.description")
    before = {key: spark.conf.get(key, None) for key in SETTINGS}
    for key, value in SETTINGS.items():
        spark.conf.set(key, value)
    try:
        yield spark
    finally:
        with explained():
            if not is_shared:
                spark.stop()
            else:
                spark.sparkContext.setJobDescription(description or "")
                for key, earlier in before.items():
                    spark.conf.unset(key) if earlier is None else spark.conf.set(key, earlier)


@contextmanager
def explained() -> Iterator[None]:
    """Gives what Spark says went wrong, without its stack."""
    try:
        yield
    except (Py4JJavaError, CapturedException) as error:
        ours = OUR_ERROR.search(str(error))
        raise Error(ours[1] if ours else f"Spark failed: {_cause_of(error)}") from None
    except (Py4JError, ConnectionError):
        raise Error(JAVA_IS_GONE) from None


def _start(memory_bytes: int | None, has_catalog: bool) -> SparkSession:
    builder = SparkSession.Builder()
    if memory_bytes:
        builder = builder.config("spark.driver.memory", f"{memory_bytes >> 20}m")
    if has_catalog and SparkSession.getActiveSession() is None:
        builder = builder.enableHiveSupport()
    try:
        return builder.getOrCreate()
    except PySparkRuntimeError:
        raise Error("Spark did not start; install Java 17, or set JAVA_HOME to it") from None


def _cause_of(error: Exception) -> str:
    text = str(error)
    if "No module named 'sparse_index'" in text:
        return "an executor lacks the package; install its wheel on every machine"
    cause = getattr(error, "java_exception", None)
    while cause is not None:
        text, cause = cause.getMessage() or cause.toString(), cause.getCause()
    lines = text.strip().splitlines()
    return lines[-1] if "Traceback (most recent call last)" in text else lines[0]
