"""Shows how a long call goes, on standard error."""

import sys
import time
import warnings
from typing import Self

from sparse_index.errors import ResultWarning

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.2
WIDTH = 30


class Progress:
    """By default it shows only in a terminal or a notebook, and only once the call is slow."""

    def __init__(self, is_shown: bool | None = None) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._is_shown = is_watched if is_shown is None else is_shown
        self._started = time.monotonic()
        self._next_draw = self._started + (0 if is_shown else QUIET_SECONDS)
        self._stage, self._done, self._of = "", 0, 0
        self._drawn = ""
        self._warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")
        # Only now, since a filter may turn one into an exception.
        for warning in self._warnings:
            warnings.warn(warning, ResultWarning, stacklevel=4)

    def stage(self, name: str, done: int, of: int) -> None:
        self._stage, self._done, self._of = name, done, of
        self.advance(0)

    def advance(self, more: int) -> None:
        self._done += more
        if not self._is_shown or not self._stage or (now := time.monotonic()) < self._next_draw:
            return
        self._next_draw = now + REDRAW_SECONDS
        share = min(self._done / (self._of or 1), 1)
        bar = f"{'█' * round(share * WIDTH):░<{WIDTH}} {share:4.0%}"
        count = f"{self._done:,}" if self._done else ""
        self._draw(f"{self._stage:9} {bar if self._of else count}  {now - self._started:.0f}s")

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def note(self, note: str) -> None:
        self._draw("")
        print(note, file=sys.stderr)

    def _draw(self, line: str) -> None:
        if line or self._drawn:
            print(
                f"\r{line:{len(self._drawn)}}",
                end="" if line else "\r",
                file=sys.stderr,
                flush=True,
            )
        self._drawn = line
