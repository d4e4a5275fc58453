"""The results as Markdown, for docs/performance.md."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from statistics import mean

from bench.harness.markdown import table
from bench.harness.units import duration, size, times
from bench.spark.runs import HEAP, Run

# Of the time of all tasks. A shorter stage cannot hold a job up.
MIN_STAGE_SHARE = 0.04


def markdown(runs: list[Run]) -> str:
    totals = ["workload", "events", "largest tenant", "Spark", "`build`", "shuffled", "spilled"]
    stages = [
        "workload",
        "step",
        "stage",
        "tasks",
        "task time",
        "shuffled",
        "skew of time",
    ]
    return "\n\n".join(
        [
            f"Spark {version('pyspark')}, with heaps of {HEAP}.",
            table(totals, map(_total, runs)),
            table(stages, (row for run in runs for row in _stages(run))),
        ]
    )


def _total(run: Run) -> list[str]:
    return [
        run.workload,
        f"{run.events:,}",
        f"{run.largest_tenant_share:.0%}",
        duration(run.seconds),
        duration(run.build_seconds),
        size(sum(stage.shuffle_bytes for stage in run.stages)),
        size(sum(task.spilled_bytes for stage in run.stages for task in stage.tasks)),
    ]


def _stages(run: Run) -> Iterator[list[str]]:
    least = MIN_STAGE_SHARE * sum(stage.seconds for stage in run.stages)
    for stage in run.stages:
        if stage.seconds >= least:
            yield [
                run.workload,
                stage.step,
                stage.work,
                str(len(stage.tasks)),
                duration(stage.seconds),
                size(stage.shuffle_bytes),
                _skew([task.seconds for task in stage.tasks]),
            ]


def _skew(by_task: Sequence[float]) -> str:
    return times(max(by_task) / mean(by_task)) if any(by_task) else ""
