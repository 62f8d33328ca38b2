"""Runs one batch outside the application: the job comes as JSON in the argument, and news leaves as lines of JSON."""

import json
import os
import sys
import threading
from typing import Any

MARK = "RadiomicsGSP:"


def _tell(**news: Any) -> None:
    print(MARK + json.dumps(news), flush=True)


def _stop_when_input_closes() -> None:
    """Slicer's launcher stands between the panel and this process, so a signal would not arrive here."""
    os.read(0, 1)
    os._exit(1)  # finished scans are on disk, and the workers follow their parent


def main() -> None:
    from RadiomicsGSPLib.cohort.batch import batch
    from RadiomicsGSPLib.core.errors import RadiomicsError

    def progress(done: int, total: int) -> None:
        if not watcher.ident:  # only now: on Windows, a thread that reads stdin blocks the loading of libraries
            watcher.start()
        _tell(done=done, total=total)

    watcher = threading.Thread(target=_stop_when_input_closes, daemon=True)
    try:
        summary = batch(**json.loads(sys.argv[1]), progress=progress)
    except RadiomicsError as error:
        _tell(error=str(error))
    else:
        _tell(rows=summary.rows, failed=len(summary.failures), reused=summary.reused)
