"""Runs a command line. The status is 0, 1 for a failure, or 2 for a wrong call."""

import sys
from collections.abc import Callable, Sequence

from sparse_index import Error, UsageError, _native
from sparse_index_spark import glue
from sparse_index_spark.cluster import Cluster


def build(words: Sequence[str]) -> int:
    return _run(_native.spark_build, words)


def partitions(words: Sequence[str]) -> int:
    return _run(_native.spark_partitions, words)


def _run(job: Callable[[Sequence[str], Cluster], None], words: Sequence[str]) -> int:
    try:
        with Cluster() as cluster:
            job(glue.own_arguments(words), cluster)
    except (Error, OSError) as error:
        shown = (it if it.isprintable() or it == "\n" else ascii(it)[1:-1] for it in str(error))
        print(f"error: {''.join(shown)}", file=sys.stderr)
        glue.fail_run(str(error))
        return 2 if isinstance(error, UsageError) else 1
    return 0
