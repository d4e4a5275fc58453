"""Run a command, and write its wall time and peak memory to a file.

    stopwatch.py REPORT COMMAND...

A child's `ru_maxrss` starts at its parent's peak, so the parent has to be a process this small.
"""

import os
import sys
import time

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main(report: str, *command: str) -> int:
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    with open(report, "w") as file:  # noqa: PTH123 (pathlib would add to this process's memory)
        print(seconds, usage.ru_maxrss * MAXRSS_UNIT, file=file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
