"""Work in a thread, so that the window stays alive."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from threading import Thread
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError

from ..scene.computing import Progress
from . import widgets

_SECONDS_PER_PICTURE = 0.4


class _Job:
    def __init__(self, work: Callable[[Progress], Any], done: Callable[[Any], None]) -> None:
        self.future: Future[Any] = Future()
        self.done, self.cancelled, self.steps = done, False, (0, 0)
        Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            with np.errstate(all="ignore"):  # a warning would reach Slicer's console from the wrong thread
                self.future.set_result(work(self._progress))
        except Exception as error:
            self.future.set_exception(error)

    def _progress(self, done: int, total: int) -> None:
        if self.cancelled:
            raise CancelledError
        self.steps = (done, total)


class Runner:
    """Runs one job at a time, with a progress bar and a button to cancel. The work must not touch Qt or the scene."""

    def __init__(self, notice: widgets.Notice, changed: Callable[[], None] = lambda: None, text: str = "%p%") -> None:
        """``text`` is the format of Qt's progress bar."""
        self._notice, self._changed, self._text = notice, changed, text
        self._jobs: list[_Job] = []
        self._failed: Callable[[BaseException], bool] | None = None
        self.bar = qt.QProgressBar()
        self.cancel_button = widgets.button(_("Cancel"), _("Stop this work"), self.cancel)
        self.widget = qt.QWidget()
        self.widget.setLayout(widgets.row(self.bar, self.cancel_button, stretch=[0]))
        self.widget.layout().setContentsMargins(0, 0, 0, 0)
        self.widget.hide()
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)

    @property
    def busy(self) -> bool:
        return any(not job.cancelled for job in self._jobs)

    def start(
        self,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
        failed: Callable[[BaseException], bool] | None = None,
    ) -> None:
        """``done`` gets the result on the main thread. ``failed`` may deal with an error, and says if it has."""
        self.cancel()
        self._failed = failed
        self._started = self._shown = time.monotonic()
        self._jobs.append(_Job(work, done))
        self._timer.start(0)
        self._changed()

    def cancel(self) -> None:
        """The thread stops at its next step, and whatever it has made is dropped."""
        was_busy = self.busy
        for job in self._jobs:
            job.cancelled = True
        self.widget.hide()
        if was_busy:
            self._changed()

    def close(self) -> None:
        self.cancel()
        self._timer.stop()

    def _poll(self) -> None:
        time.sleep(0.005)  # Slicer's idle event loop holds the interpreter lock: this is when the thread runs
        finished = [job for job in self._jobs if job.future.done()]
        self._jobs = [job for job in self._jobs if job not in finished]
        if not self._jobs:
            self._timer.stop()
        if self.busy and time.monotonic() - self._shown > _SECONDS_PER_PICTURE and self.widget.parent():
            self._show_progress(*self._jobs[-1].steps)
        for job in finished:
            if not job.cancelled:
                self._finish(job)

    def _show_progress(self, done: int, total: int) -> None:
        """The work stands still while the window is painted. So there is no animation: without a total, a clock."""
        self._shown = time.monotonic()
        self.bar.setFormat(self._text if total else _("{seconds:.0f} s").format(seconds=self._shown - self._started))
        self.bar.setRange(0, total or 1)
        self.bar.setValue(done)
        self.bar.update()
        self.widget.show()

    def _finish(self, job: _Job) -> None:
        self.widget.hide()
        self._changed()
        error = job.future.exception()
        with self._notice.catching():
            if isinstance(error, MemoryError):
                self._notice.show(_("The computer ran out of memory. Choose larger voxels or fewer filters."), "error")
            elif error and not isinstance(error, RadiomicsError):
                self._notice.show(
                    _("This failed by a fault in RadiomicsGSP. The Python console has the details."), "error"
                )
                if self._failed:
                    self._failed(error)
                raise error
            elif not (error and self._failed and self._failed(error)):
                job.done(job.future.result())
