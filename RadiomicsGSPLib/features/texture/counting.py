"""Counting the six matrices of a volume or slice. This half is tuned for speed; the formulas are elsewhere.

In the examples, ``image`` is the slice that ``layout`` draws, and ``settings`` are the defaults. A table is
filled by giving each of its cells the code ``row * columns + column``, and counting the codes with ``bincount``.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ...core.settings import Settings
from .cooccurrence import Cooccurrence
from .layout import Step
from .padded import PaddedLevels
from .sizes import SizeMatrices
from .tones import ToneDifferences


class Counted(NamedTuple):
    matrices: Any
    """What the family's formulas take."""
    steps: Sequence[Step] = ()
    """The direction of each matrix, if they have one."""


Counter = Callable[[PaddedLevels, Settings, bool], Counted | None]
"""From an image, the settings and whether directions are merged. It gives None if there is nothing to count."""


def pairs(image: PaddedLevels, settings: Settings, merged: bool) -> Counted | None:
    """Pairs of neighbours by their two levels, for each direction that has any.

    >>> pairs(image, settings, False).matrices.dense()[0].tolist()  # to the right and left: 1-1, 1-4 and 4-4
    [[2.0, 1.0], [1.0, 2.0]]
    """
    side, steps = image.top_rank, image.layout.pair_steps
    codes, counts, sizes = map(np.concatenate, zip(*(lines.pairs for lines in image.lines(steps)), strict=True))
    found, sizes = list(compress(steps, sizes)), sizes[sizes > 0]
    if not found:
        return None
    if merged:
        if (norm := settings.texture.weighting) != "none":
            squares = image.layout.squared_lengths(found, norm)
            counts = counts * np.repeat(np.exp(squares.min() - squares), sizes)  # the shortest step has weight 1
        table = np.bincount(codes, counts)
        codes = np.flatnonzero(table > 1e-100)  # products of smaller weights would round to 0
        counts, sizes = table[codes], np.array([len(codes)])
    low = codes // side
    high = codes - low * side
    matrix, levels = np.repeat(np.arange(len(sizes)), sizes), image.levels
    matrices = Cooccurrence(levels.occupied, levels.occupied, matrix, low, high, counts, levels.total)
    return Counted(matrices, () if merged else found)


def runs(image: PaddedLevels, settings: Settings, merged: bool) -> Counted:
    """Runs of equal levels by their length, for each direction."""
    steps = image.layout.directions
    if settings.convention == "pyradiomics":
        steps = image.layout.directions_with_two_voxels or steps
    tables = [lines.runs for lines in image.lines(steps)]
    lengths = np.arange(1, max(table.shape[2] for table in tables) + 1)
    counts, first = np.zeros((len(steps), image.top_rank, len(lengths))), 0
    for table in tables:
        counts[first : first + len(table), :, : table.shape[2]] = table
        first += len(table)
    if merged:
        weights = np.sqrt(image.layout.squared_lengths(steps, settings.texture.weighting))
        counts = np.tensordot(weights, counts, 1)[None]
        return Counted(_size_matrices(image, counts, lengths, image.ranks.size * weights.sum()))
    return Counted(_size_matrices(image, counts, lengths, image.ranks.size), steps)


def zones(image: PaddedLevels, settings: Settings, merged: bool) -> Counted:
    """Zones by their number of voxels.

    A zone may have a million voxels, so only the sizes that occur get a column. If those are 2 and 3, ``occurs`` is
    0 0 1 1, and its running sum 0 0 1 2 gives the column of each size.

    >>> matrices = zones(image, settings, False).matrices
    >>> matrices.columns.tolist(), matrices.dense()[0].tolist()
    ([2.0, 3.0], [[1.0, 0.0], [0.0, 1.0]])
    """
    ranks, sizes = image.zones[1], image.zone_sizes()
    occurs = np.zeros(sizes.max() + 1, bool)
    occurs[sizes] = True
    return _one_matrix(image, ranks, np.cumsum(occurs).take(sizes, mode="wrap"), occurs.nonzero()[0])


def zone_distances(image: PaddedLevels, settings: Settings, merged: bool) -> Counted:
    """Zones by their least distance from the edge of the morphological mask."""
    distances = image.zone_distances()
    return _one_matrix(image, image.zones[1], distances, np.arange(1, distances.max() + 1))


def dependences(image: PaddedLevels, settings: Settings, merged: bool) -> Counted:
    """Voxels by one more than their number of neighbours of the same, or nearly the same, level.

    >>> dependences(image, settings, False).matrices.dense()[0, :, :3].tolist()
    [[0.0, 2.0, 0.0], [0.0, 0.0, 3.0]]
    """
    sizes = image.dependences(settings.texture.dependence_tolerance)
    return _one_matrix(image, image.ranks, sizes, np.arange(1, 2 * len(image.layout.neighbour_offsets) + 2))


def tone_differences(image: PaddedLevels, settings: Settings, merged: bool) -> Counted | None:
    """For each level, its voxels and the sum of their differences from the mean of their neighbours.

    >>> matrices = tone_differences(image, settings, False).matrices
    >>> matrices.n.tolist(), matrices.s.tolist()
    ([[2, 3]], [[3.75, 3.5]])
    """
    layout, sums = image.layout, np.bincount(image.ranks, image.tone_differences(), image.top_rank + 1)
    voxels = image.histogram
    if layout.lone.size and settings.convention == "ibsi":  # PyRadiomics counts voxels without neighbours too
        voxels = voxels - np.bincount(image.ranks[layout.lone], minlength=len(sums))[1:]
    occurs = voxels > 0
    if not occurs.any():
        return None
    return Counted(ToneDifferences(image.levels.occupied[occurs], voxels[occurs][None], sums[1:][occurs][None]))


def _one_matrix(image: PaddedLevels, ranks: np.ndarray, columns: np.ndarray, sizes: np.ndarray) -> Counted:
    """From each item's rank and column. The columns count from 1, and stand for ``sizes``."""
    codes = ranks * (len(sizes) + 1)
    codes += columns
    counts = np.bincount(codes, minlength=(image.top_rank + 1) * (len(sizes) + 1)).reshape(1, image.top_rank + 1, -1)
    return Counted(_size_matrices(image, counts[:, 1:, 1:], sizes, image.ranks.size))


def _size_matrices(image: PaddedLevels, counts: np.ndarray, sizes: np.ndarray, voxels: float) -> SizeMatrices:
    """From counts indexed [matrix, rank − 1, column]."""
    cells = np.flatnonzero(counts > 0)
    rows = cells // len(sizes)
    matrix = rows // image.top_rank
    row, column = rows - matrix * image.top_rank, cells - rows * len(sizes)
    occupied = counts.take(cells).astype(float)
    return SizeMatrices(image.levels.occupied, sizes.astype(float), matrix, row, column, occupied, voxels)


COUNTERS: dict[str, Counter] = {
    "glcm": pairs,
    "glrlm": runs,
    "glszm": zones,
    "gldzm": zone_distances,
    "ngtdm": tone_differences,
    "ngldm": dependences,
}
