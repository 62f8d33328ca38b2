"""The runs and the pairs along straight lines, both from one count of the voxels for each direction.

In the examples, ``image`` is the slice that ``layout`` draws.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .layout import Layout, Step

_AT_ONCE = 2**18
"""Directions are joined up to so many voxels or cells: few NumPy calls, on arrays that stay in the cache."""


class Lines(NamedTuple):
    """What is found along a few steps."""

    runs: np.ndarray
    """Indexed [step, rank − 1, length − 1]."""
    pairs: tuple[np.ndarray, np.ndarray, np.ndarray]
    """The cells with low ≤ high rank that occur, as ``(low − 1) * top_rank + high − 1``; their counts; and how many
    cells each step has. Equal pairs count twice, as each is its own mirror image."""


def count_lines(layout: Layout, flat: np.ndarray, histogram: np.ndarray, steps: Sequence[Step]) -> list[Lines]:
    """From the ranks, in a type that has room for ``layout.longest`` more, and the voxels of each.

    >>> [right] = count_lines(layout, image.flat, image.histogram, [(0, 1)])
    >>> right.runs[0].tolist()  # rank 2 has a run of length 1; both have one of length 2
    [[0, 1], [1, 1]]
    >>> [part.tolist() for part in right.pairs]  # the cells 1-1, 1-2 and 2-2
    [[0, 1, 3], [2, 1, 2], [3]]
    """
    side = len(histogram) + 1
    tables = _tables(layout, flat, side, steps)
    few = max(_AT_ONCE // (side * (side + layout.longest)), 1)
    return [_read(np.array(list(islice(tables, few))), histogram, layout.longest) for _ in steps[::few]]


def _tables(layout: Layout, flat: np.ndarray, side: int, steps: Sequence[Step]) -> Iterator[np.ndarray]:
    """For each step, the voxels by their rank and their ``_marks``. Small lesions take several steps in one count."""
    size, width = layout.size, side + layout.longest
    few = min(max(_AT_ONCE // max(size, side * width), 1), len(steps))
    first_rows = np.arange(0, few * side, side, dtype=np.min_scalar_type(few * side * width))
    rows = (layout.squeezed(flat[:size]) + first_rows[:, None]) * width
    walled = flat[:size] + np.multiply(flat[:size] == 0, side, dtype=flat.dtype)
    for first in range(0, len(steps), few):
        some = steps[first : first + few]
        longest = max(map(layout.longest_along, some))  # up to 127, a countdown fits into bytes
        marks = layout.squeezed(_marks(flat, walled, list(map(layout.offset, some)), longest))
        marks += layout.longest - longest
        codes = (rows[: len(marks)] + marks).ravel()
        yield from np.bincount(codes, minlength=len(marks) * side * width).reshape(-1, side, width)[:, 1:]


def _marks(flat: np.ndarray, walled: np.ndarray, offsets: list[int], longest: int) -> np.ndarray:
    """Indexed [offset, voxel]. ``walled`` has a rank of its own for the outside, so that no run goes on there.

    The last voxel of a run gets ``longest`` plus the rank that follows it. The others get ``longest`` less their steps
    to that voxel. This countdown is handed back over 1, 2, 4, … steps, so long runs need few rounds. A voxel that has
    its number keeps it, as whatever comes from farther on is lower.

    >>> _marks(image.flat, np.where(image.flat, image.flat, 3)[:20], [1], 5)[0, [6, 7, 8, 12, 13]].tolist()
    [4, 7, 5, 4, 5]
    """
    size = len(walled)
    following = _joined(flat, offsets, size).reshape(-1, size)
    ends = (following != walled).view(np.uint8)
    countdown = np.multiply(ends.view(np.int8), longest, dtype=np.min_scalar_type(-longest - 1)).ravel()
    reach = 1
    while reach < min(longest, 4) or not countdown.min():
        starts = [row * size + min(reach * offset, size) for row, offset in enumerate(offsets)]
        handed = _joined(countdown, starts, size) - reach
        np.maximum(countdown[: len(handed)], handed, out=countdown[: len(handed)])
        reach *= 2
    marks = following * ends
    marks += countdown.view(np.min_scalar_type(2 * longest + 1)).reshape(-1, size)
    return marks


def _joined(values: np.ndarray, starts: list[int], size: int) -> np.ndarray:
    parts = [values[start : start + size] for start in starts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _read(tables: np.ndarray, histogram: np.ndarray, longest: int) -> Lines:
    """From ``_tables``, indexed [step, rank − 1, mark]."""
    side = len(histogram)
    longer = tables[:, :, longest - 1 :: -1]  # how many runs are longer than 1, than 2, and so on
    longer = longer[:, :, : np.count_nonzero(longer.any(axis=(0, 1))) + 1]
    equal = longer.sum(axis=2)
    runs = np.concatenate([(histogram - equal)[:, :, None], longer[:, :, :-1]], axis=2) - longer
    unequal = tables[:, :, longest + 1 :]
    pairs = (unequal + unequal.swapaxes(1, 2)).reshape(len(tables), -1)
    pairs[:, :: side + 1] = 2 * equal
    ranks = np.arange(side)
    cells = np.flatnonzero((pairs > 0) & (ranks[:, None] <= ranks).ravel())
    step = cells // side**2
    return Lines(runs, (cells - step * side**2, pairs.take(cells), np.bincount(step, minlength=len(tables))))
