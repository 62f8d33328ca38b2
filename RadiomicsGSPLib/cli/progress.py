"""The one progress bar, on standard error. In a log it writes a line now and then instead."""

import math
import sys
import time
from datetime import timedelta
from typing import Any, Self

import click

SECONDS_BETWEEN_LINES = 10


class ProgressBar:
    """Counts ``things``, as in ``12/51 scans, 0:00:40 left``. Pass it as the library's ``progress``."""

    def __init__(self, things: str) -> None:
        self._things = things
        self._bar: Any = None
        self._start: tuple[float, int] | None = None
        self._next_line = -math.inf

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            # No refreshing thread: workers start faster from a process that has only one.
            columns = BarColumn(), "{task.description}"
            self._bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True)
            self._task = self._bar.add_task("Starting", total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, done: int, total: int) -> None:
        """What was done before the first call does not count for the rate."""
        self._start = started, before = self._start or (time.monotonic(), done)
        text = f"{done}/{total} {self._things}"
        if before < done < total:
            left = (time.monotonic() - started) / (done - before) * (total - done)
            text += f", {timedelta(seconds=round(left))} left"
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, description=text, refresh=True)
        elif done == total or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + SECONDS_BETWEEN_LINES
            click.echo(text, err=True)
