"""Spare cores for one scan. The caller does its steps in order; helper processes do the same steps from the end.

The caller takes a result if it has come, and never waits for one. Helpers run at the lowest priority. So a helper that
is slow, busy or dead costs nothing but its help. They stay alive between calls, and end after some idle time.
"""

import atexit
import multiprocessing
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any, Generic, Self, TypeVar

import numpy as np

from .memory import keep_freed_memory
from .version import __version__
from .workers import use_one_thread, worker_count

T = TypeVar("T")

WORTH_STARTING = 0.15
"""Seconds of steps that this process has done or can foresee. A helper needs several times as long to start."""
IDLE_SECONDS = 60
_LONGEST_COUNTED = 0.02
"""A longer step may have been importing a library, so it counts as this many seconds."""
_BYTES_PER_SECOND, _SMALL, _MOST_BYTES = 2e8, 2**22, 2**31
"""Each helper is sent a copy of the scan: so fast, at once if it is small, and up to so much for all together."""
_VERSIONS = __version__, np.__version__
_END = None

_helpers: list["_Helper"] = []
_in_use = threading.Lock()
_spent = 0.0


class Ahead(Generic[T]):
    """Within ``with``, ``ahead(index)`` is ``work(steps[index])``. ``work`` must be picklable, and change nothing.

    >>> with Ahead(abs, [-1, -2]) as ahead:
    ...     ahead(0), ahead(1)
    (1, 2)
    """

    def __init__(self, work: Callable[[Any], T], steps: Sequence[Any], jobs: int | None = None) -> None:
        self._work, self._steps = work, steps
        in_a_pool = jobs is None and multiprocessing.parent_process()  # whose other workers have the other cores
        self._wanted = 0 if in_a_pool or len(steps) < 2 else worker_count(jobs) - 1
        self._results: dict[int, T] = {}
        self._parts: list[Any] = []
        self._ended = threading.Event()
        self._spent, self._done, self._locked = 0.0, 0, False
        self.helped = 0
        """How many of the results came from helpers."""

    def __enter__(self) -> Self:
        self._locked = bool(self._wanted) and _in_use.acquire(blocking=False)
        self._wanted *= self._locked
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._locked:
            _in_use.release()

    def __call__(self, index: int) -> T:
        global _spent
        if index in self._results:
            self.helped += 1
            return self._results.pop(index)
        if self._wanted:
            try:
                self._call_helpers(index)
            except (OSError, pickle.PicklingError, TypeError, AttributeError):  # no new process, or nothing to send it
                self._wanted = 0
        began = time.perf_counter()
        result = self._work(self._steps[index])
        seconds = min(time.perf_counter() - began, _LONGEST_COUNTED)
        self._spent, self._done, _spent = self._spent + seconds, self._done + 1, _spent + seconds
        return result

    def _call_helpers(self, index: int) -> None:
        foreseen = self._spent / self._done * (len(self._steps) - index) if self._done > 3 else 0
        if _spent + foreseen < WORTH_STARTING:
            return
        if not self._parts:
            buffers: list[pickle.PickleBuffer] = []  # arrays are sent from where they lie
            self._parts = [pickle.dumps((self._work, self._steps), 5, buffer_callback=buffers.append)]
            self._parts += [buffer.raw() for buffer in buffers]
        size = sum(map(len, self._parts))
        if size > _SMALL and foreseen < size / _BYTES_PER_SECOND:
            return
        count, self._wanted = min(self._wanted, _MOST_BYTES // size, len(self._steps) - index - 1), 0
        for helper in [helper for helper in _helpers if helper.process.poll() is not None]:
            _helpers.remove(helper)
            helper.stop()
        while len(_helpers) < count:
            _helpers.append(_Helper())
        called = [helper for helper in _helpers if helper.is_free()][:count]
        block = len(self._steps) // (8 * (count + 1)) + 1  # neighbouring steps share some of their work
        for number, helper in enumerate(called):
            last_first = range(len(self._steps) - 1, index, -1)
            own = [step for place, step in enumerate(last_first) if place // block % len(called) == number]
            helper.give(self._parts, own, self._results, self._ended)


class _Helper:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0) | getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._threads: list[threading.Thread] = []

    def is_free(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def give(self, parts: list[Any], steps: list[int], results: dict[int, Any], ended: threading.Event) -> None:
        """It stops at the step during which the call has ``ended``."""

        def write() -> None:
            with suppress(OSError, ValueError):
                _send((_VERSIONS, steps, list(map(len, parts))), self.process.stdin, parts)
                ended.wait()
                _send(_END, self.process.stdin)

        def read() -> None:
            assert self.process.stdout
            try:
                while (answer := pickle.load(self.process.stdout)) is not _END:
                    results[answer[0]] = answer[1]
            except Exception:  # whatever is left unread must never pass for the next call's results
                self.process.kill()

        self._threads = [threading.Thread(target=target, daemon=True) for target in (write, read)]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # closes the pipes, and waits
            for thread in self._threads:
                thread.join(1)


@atexit.register
def dismiss() -> None:
    """End all helpers now."""
    while _helpers:
        _helpers.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.clear)

_START = f"import os; hasattr(os, 'nice') and os.nice(19); from {__name__} import serve; serve()"


def _send(message: Any, pipe: IO[bytes] | None, parts: Sequence[Any] = ()) -> None:
    assert pipe
    pipe.writelines([pickle.dumps(message), *parts])
    pipe.flush()


def serve() -> None:
    """A helper's life. A step that fails is left to the caller, who then meets the error itself."""
    use_one_thread()
    keep_freed_memory()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    jobs: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, jobs), daemon=True).start()
    with suppress(queue.Empty, OSError):
        while True:
            if job := jobs.get(timeout=IDLE_SECONDS):
                _do(job[0], job[1], answers, is_wanted=jobs.empty)
                _send(_END, answers)
                del job
    os._exit(0)


def _do(indices: list[int], parts: list[bytes], answers: IO[bytes], is_wanted: Callable[[], bool]) -> None:
    work, steps = pickle.loads(parts[0], buffers=parts[1:])
    for index in indices:
        if not is_wanted():
            return
        with suppress(Exception):
            _send((index, work(steps[index])), answers)


def _listen(pipe: IO[bytes], jobs: queue.SimpleQueue) -> None:
    """Ends the process when the caller has gone, or has another version."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while (message := pickle.load(pipe)) is _END or message[0] == _VERSIONS:
            jobs.put(message and (message[1], [pipe.read(size) for size in message[2]]))
    os._exit(0)
