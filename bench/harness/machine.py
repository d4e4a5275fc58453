"""The hardware and the versions that a run's figures belong to."""

import os
import platform
import re
import sys
from pathlib import Path

from bench.harness import units


def hardware() -> str:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    system = f"{platform.system()} {platform.machine()}"
    return f"{_processor()}, {cores} cores, {units.size(memory)} of memory, {system}"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return model[1] if model else platform.processor() or "unknown processor"
