"""Running one function on many tasks, in local processes or on Dask, so that a crash costs one task only."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from ..core.errors import InputError

Work = Callable[[Any], Any]
Results = Generator[tuple[Any, Any], None, None]
"""Tasks with their results as they finish; the result is None if the worker died."""

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def run_all(work: Work, tasks: Sequence[Any], jobs: int | None, scheduler: str | None) -> Results:
    """Yield ``Results``. A task whose worker died is tried once more at the end, with all memory to itself."""
    run = partial(_on_dask, scheduler) if scheduler else _locally
    again = []
    with closing(run(work, tasks, jobs)) as results:
        for task, result in results:
            if result is None:
                again.append(task)
            else:
                yield task, result
    yield from run(work, again, 1)


@cache
def _use_one_thread() -> None:
    """Workers must not oversubscribe the cores, and sums must not depend on how many there are."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))  # for libraries that are loaded later
    threadpool_limits(1)


def _locally(work: Work, tasks: Sequence[Any], jobs: int | None) -> Results:
    waiting = deque(tasks)
    busy: dict[Any, tuple[Any, Any]] = {}  # connection: process, task

    def assign(connection: Connection, process: Any) -> None:
        busy[connection] = process, waiting.popleft()
        with suppress(OSError):  # a worker that has just died shows as such when its answer is read
            connection.send(busy[connection][1])

    try:
        for _ in range(min(jobs or _cores(), len(waiting))):
            assign(*_start(work))
        while busy:
            connection: Any = wait(list(busy))[0]
            try:
                result = connection.recv()
            except (EOFError, OSError):
                result = None
            process, task = busy.pop(connection)
            if result is None or not waiting:
                _stop(connection, process)
            if waiting:
                assign(*(_start(work) if result is None else (connection, process)))
            yield task, result
    finally:
        for connection, (process, _) in busy.items():
            _stop(connection, process)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start(work: Work) -> tuple[Connection, Any]:
    # A fork inherits what is imported, but is safe only on Linux and with no other thread or GUI about. Loky's
    # processes, unlike Python's spawned ones, do not run the caller's script again.
    if sys.platform == "linux" and threading.active_count() == 1 and "qt" not in sys.modules:
        context: Any = multiprocessing.get_context("fork")
    else:
        from joblib.externals.loky.backend import get_context

        context = get_context("loky")
    ours, theirs = multiprocessing.Pipe()
    process = context.Process(target=_serve, args=(work, theirs, os.getpid()), daemon=True)
    process.start()
    theirs.close()
    return ours, process


def _stop(connection: Connection, process: Any) -> None:
    process.terminate()
    process.join()
    connection.close()


def _serve(work: Work, connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    _use_one_thread()
    with suppress(EOFError, OSError):
        while True:
            connection.send(work(connection.recv()))


def _die_with(parent: int) -> None:
    """Leave no orphan behind a parent that was killed. On Windows, the broken pipe does it."""
    while os.getppid() == parent or sys.platform == "win32":
        threading.Event().wait(0.2)
    os._exit(1)


def _on_dask(address: str, work: Work, tasks: Sequence[Any], jobs: int | None) -> Results:
    if not tasks:
        return
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install distributed.") from error
    waiting = deque(tasks)
    running: dict[Any, Any] = {}  # future: task
    try:
        with Client(address, timeout=15, set_as_default=False) as client:
            finished = as_completed(loop=client.loop)
            while waiting or running:
                # A window keeps memory flat, yet is wide enough for a large cluster.
                while waiting and len(running) < (jobs or 1000):
                    future = client.submit(_extract_case, work, waiting[0], pure=False)
                    running[future] = waiting.popleft()
                    finished.add(future)
                future = next(finished)
                try:
                    result = future.result()
                except KilledWorker:
                    result = None
                yield running.pop(future), result
    except Exception as error:  # Dask raises many kinds for a lost connection, and whatever a worker's import does
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"The Dask scheduler at {address} failed ({reason}). Check that it runs and that its workers have this "
            "version of RadiomicsGSP, then run the same command again."
        ) from error


def _extract_case(work: Work, task: Any) -> Any:
    _use_one_thread()
    return work(task)
