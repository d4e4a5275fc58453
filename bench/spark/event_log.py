"""The stages of a job, from Spark's event log."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Task:
    seconds: float
    reads_shuffle: bool
    shuffle_bytes: int
    spilled_bytes: int

    @classmethod
    def of(cls, metrics: dict[str, Any]) -> Self:
        shuffled = metrics["Shuffle Read Metrics"]["Total Records Read"]
        return cls(
            seconds=metrics["Executor Run Time"] / 1_000,
            reads_shuffle=shuffled > 0,
            shuffle_bytes=metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"],
            spilled_bytes=metrics["Disk Bytes Spilled"],
        )


@dataclass(frozen=True)
class Stage:
    step: str
    tasks: list[Task]

    @property
    def seconds(self) -> float:
        return sum(task.seconds for task in self.tasks)

    @property
    def shuffle_bytes(self) -> int:
        return sum(task.shuffle_bytes for task in self.tasks)

    @property
    def work(self) -> str:
        source = "shuffle" if any(task.reads_shuffle for task in self.tasks) else "files"
        return f"{source} to {'shuffle' if self.shuffle_bytes else 'driver'}"


def stages(log: Path) -> list[Stage]:
    steps: dict[int, str] = {}
    tasks: dict[int, list[Task]] = defaultdict(list)
    with log.open() as lines:
        for event in map(json.loads, lines):
            if event["Event"] == "SparkListenerStageSubmitted":
                step = event["Properties"].get("spark.job.description", "")
                steps[event["Stage Info"]["Stage ID"]] = step
            elif event["Event"] == "SparkListenerTaskEnd" and "Task Metrics" in event:
                tasks[event["Stage ID"]].append(Task.of(event["Task Metrics"]))
    return [Stage(steps[number], tasks[number]) for number in sorted(tasks)]
