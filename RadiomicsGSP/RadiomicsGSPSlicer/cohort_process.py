"""Runs one batch outside the application. The job is a JSON file, and news leaves as lines of JSON."""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

MARK = "RadiomicsGSP:"


def _tell(**news: Any) -> None:
    print(MARK + json.dumps(news), flush=True)


def _stop_when_removed(job: Path) -> None:
    """Slicer's launcher stands between the panel and this process, so a signal would not arrive here."""
    while job.exists():
        time.sleep(0.1)
    os._exit(1)  # finished scans are on disk, and the workers follow their parent


def main() -> None:
    job = Path(sys.argv[1])
    arguments = json.loads(job.read_text())
    threading.Thread(target=_stop_when_removed, args=(job,), daemon=True).start()

    from RadiomicsGSPLib.cohort.batch import batch
    from RadiomicsGSPLib.core.errors import RadiomicsError

    try:
        summary = batch(**arguments, progress=lambda done, total: _tell(done=done, total=total))
    except RadiomicsError as error:
        _tell(error=str(error))
    else:
        _tell(rows=summary.rows, failed=len(summary.failures))
