"""Many small tasks, on all cores when that pays."""

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

T = TypeVar("T")
Progress = Callable[[int, int], None] | None
_WORTH_WORKERS = 8.0
"""Seconds of work. A worker takes about two to start."""


def run_all(function: Callable[..., T], tasks: Sequence[tuple], jobs: int | None, progress: Progress) -> list[T]:
    """``function(*task)`` for each task, in order. The results do not depend on ``jobs``; None is all cores."""
    results = []
    with threadpool_limits(1):
        for result in _results(function, tasks, jobs):
            results.append(result)
            if progress:
                progress(len(results), len(tasks))
    return results


def _results(function: Callable[..., T], tasks: Sequence[tuple], jobs: int | None) -> Iterator[T]:
    start = perf_counter()
    for done, task in enumerate(tasks):
        spent = perf_counter() - start
        if jobs != 1 and done > 1 and spent > 0.5 and spent / done * (len(tasks) - done) > _WORTH_WORKERS:
            yield from Parallel(jobs or -1, return_as="generator")(delayed(function)(*rest) for rest in tasks[done:])
            return
        yield function(*task)
