"""Progress of a batch on standard error: a bar on a terminal, and otherwise a line for each scan."""

import sys
import time
from datetime import timedelta
from typing import Any, Self

import click

_WARNINGS = 20


class ScanProgress:
    def __init__(self) -> None:
        self._bar: Any = None
        self._start: tuple[float, int] | None = None
        self._warnings = 0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            # No refreshing thread: workers start faster from a process that has only one.
            columns = BarColumn(), "{task.description}"
            self._bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True)
            self._task = self._bar.add_task("Checking the manifest", total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, done: int, total: int) -> None:
        """Lines read ``12/51 scans, 0:00:40 left``. Scans that an earlier run finished do not count for the rate."""
        self._start = started, reused = self._start or (time.monotonic(), done)
        text = f"{done}/{total} scans"
        if reused < done < total:
            left = (time.monotonic() - started) / (done - reused) * (total - done)
            text += f", {timedelta(seconds=round(left))} left"
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, description=text, refresh=True)
        else:
            click.echo(text, err=True)

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= _WARNINGS + 1:
            text = message if self._warnings <= _WARNINGS else "There are more; the table will list the failures."
            print(f"Warning: {text}", file=sys.stderr, flush=True)  # rich redirects this to above its bar
