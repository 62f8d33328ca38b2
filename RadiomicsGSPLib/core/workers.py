"""The one worker pool: a function on many tasks, in processes of its own, so that a crash or a hang costs one task."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from multiprocessing.connection import Connection, wait
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from .errors import RadiomicsError, SettingsError

T = TypeVar("T")
Progress = Callable[[int, int], None] | None
"""Hears how many steps are done, and of how many. It may raise to cancel."""
Work = Callable[[Any], Any]
Results = Generator[tuple[Any, Any], None, None]
"""Tasks as they finish, each with its result or with ``Lost``."""

WINDOWS_WORKERS = 61
"""Windows cannot wait for more processes at once."""
_WORTH_FORKING, _WORTH_SPAWNING = 0.4, 8.0
"""Seconds of work. A spawned worker takes about two to start, and a fork next to none."""
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


class Lost(Enum):
    """Why a task has no result."""

    CRASHED = auto()
    TIMED_OUT = auto()


def run_all(function: Callable[..., T], tasks: Sequence[tuple], jobs: int | None, progress: Progress) -> list[T]:
    """``function(*task)`` for each task, in order. Workers start only if the first tasks show that they will pay."""
    results: dict[int, T] = {}
    worth = math.inf if worker_count(jobs) == 1 else _WORTH_FORKING if _may_fork() else _WORTH_SPAWNING
    start = time.perf_counter()

    def finish(index: int, result: T) -> None:
        results[index] = result
        if progress:
            progress(len(results), len(tasks))

    with threadpool_limits(1):  # as in the workers, so that the results do not depend on jobs
        for done, task in enumerate(tasks):
            spent = time.perf_counter() - start
            if done > 1 and spent > worth / 16 and spent / done * (len(tasks) - done) > worth:
                break
            finish(done, function(*task))
    remaining = list(enumerate(tasks))[len(results) :]
    with closing(with_retry(in_processes, partial(_apply, function), remaining, jobs)) as finished:
        for (index, _), result in finished:
            if result is Lost.CRASHED:
                raise RadiomicsError("A worker process died twice: it crashed, or ran out of memory.", code="crashed")
            if isinstance(result, Exception):
                raise result
            finish(index, result)
    return [results[index] for index in range(len(tasks))]


def _apply(function: Callable[..., Any], numbered: tuple[int, tuple]) -> Any:
    try:
        return function(*numbered[1])
    except Exception as error:
        return error


def with_retry(
    run: Callable[..., Results], work: Work, tasks: Sequence[Any], jobs: int | None, seconds: float = math.inf
) -> Results:
    """A task whose worker died is tried once more at the end, with all memory to itself."""
    again = []
    with closing(run(work, tasks, jobs, seconds)) as results:
        for task, result in results:
            if result is Lost.CRASHED:
                again.append(task)
            else:
                yield task, result
    yield from run(work, again, 1, seconds)


@cache
def use_one_thread() -> None:
    """Workers must not oversubscribe the cores, and sums must not depend on how many there are."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))  # for libraries that are loaded later
    threadpool_limits(1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Within it, this process computes as a worker does. Our matrices are too small to gain from more threads."""
    with _libraries("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries(_has_scipys: bool) -> ThreadpoolController:
    """Finding them is slow. SciPy brings a BLAS of its own."""
    return ThreadpoolController()


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise SettingsError(f"jobs must be 1 or more, not {jobs}. Leave it out to use all cores.")


def worker_count(jobs: int | None) -> int:
    """By default, one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = jobs or min(cores, WINDOWS_WORKERS)
    return min(count, WINDOWS_WORKERS) if sys.platform == "win32" else count


@dataclass(eq=False)
class _Worker:
    process: Any
    connection: Any
    task: Any = None
    deadline: float = math.inf
    """The clock starts when the worker says that it is ready, so that starting up never counts."""

    def stop(self) -> None:
        with suppress(OSError):
            os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join(5)  # a process that waits for a dead network drive cannot even be killed
        self.connection.close()


def in_processes(work: Work, tasks: Sequence[Any], jobs: int | None, seconds: float) -> Results:
    """A task that takes more than ``seconds`` is given up, and its worker is replaced."""
    waiting, workers = deque(tasks), []
    try:
        for _ in range(min(worker_count(jobs), len(waiting))):
            workers.append(_start(work, waiting.popleft()))
        while workers:
            worker, answer = _next_answer(workers)
            if answer is _Ready:
                _send_task(worker, seconds)
                continue
            task = worker.task
            if waiting and not isinstance(answer, Lost):
                worker.task = waiting.popleft()
                _send_task(worker, seconds)
            else:
                worker.stop()
                workers.remove(worker)
                if waiting:
                    workers.append(_start(work, waiting.popleft()))
            yield task, answer
    finally:
        for worker in workers:
            worker.stop()


class _Ready:
    """A worker's first message."""


def _send_task(worker: _Worker, seconds: float) -> None:
    worker.deadline = time.monotonic() + seconds
    with suppress(OSError):  # a worker that has just died shows as such when its answer is read
        worker.connection.send(worker.task)


def _next_answer(workers: list[_Worker]) -> tuple[_Worker, Any]:
    while True:
        answered = wait([worker.connection for worker in workers], timeout=0.2)
        for worker in workers:
            if worker.connection in answered:
                try:
                    return worker, worker.connection.recv()
                except (EOFError, OSError):
                    return worker, Lost.CRASHED
            if time.monotonic() > worker.deadline:
                return worker, Lost.TIMED_OUT


def _may_fork() -> bool:
    """A fork inherits what is imported, but is safe only on Linux and with no other thread or GUI about."""
    return sys.platform == "linux" and threading.active_count() == 1 and "qt" not in sys.modules


def _start(work: Work, task: Any) -> _Worker:
    if _may_fork():
        context: Any = multiprocessing.get_context("fork")
    else:  # Loky's processes, unlike Python's spawned ones, do not run the caller's script again
        from joblib.externals.loky.backend import get_context

        context = get_context("loky")
    ours, theirs = multiprocessing.Pipe()
    process = context.Process(target=_serve, args=(work, theirs, os.getpid()), daemon=True)
    process.start()
    theirs.close()
    return _Worker(process, ours, task)


def _serve(work: Work, connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    use_one_thread()
    with suppress(EOFError, OSError):
        connection.send(_Ready)
        while True:
            connection.send(work(connection.recv()))


def _die_with(parent: int) -> None:
    """Leave no orphan behind a parent that was killed. On Windows, the broken pipe does it."""
    while os.getppid() == parent or sys.platform == "win32":
        threading.Event().wait(0.2)
    os._exit(1)
