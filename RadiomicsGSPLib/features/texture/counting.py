"""Counts by grey level and size: of runs, zones, zone distances and dependent neighbours."""

import numpy as np

from ...core.settings import Settings
from .grid import Grid, tally
from .sizes import SizeMatrices


def runs(grid: Grid, settings: Settings, merged: bool) -> SizeMatrices:
    """Runs of equal levels along each direction."""
    offsets = grid.layout.directions
    if settings.convention == "pyradiomics" and any(grid.layout.crossed):
        offsets = [offset for offset, crossed in zip(offsets, grid.layout.crossed, strict=True) if crossed]
    tables = [grid.runs(offset)[1] for offset in offsets]
    sizes = np.arange(1, max(map(len, tables)) + 1)
    counts = np.zeros((len(tables), grid.count, len(sizes)))
    for matrix, table in zip(counts, tables, strict=True):
        matrix[:, : len(table)] = table.T
    if merged:
        return SizeMatrices(counts.sum(axis=0)[None], grid.levels.occupied, sizes, grid.ranks.size * len(offsets))
    return SizeMatrices(counts, grid.levels.occupied, sizes, grid.ranks.size)


def zones(grid: Grid, settings: Settings, merged: bool) -> SizeMatrices:
    """Zones by their number of voxels."""
    labels, ranks = grid.zones
    sizes = tally(labels, len(ranks) + 1)[1:]
    occurs = np.zeros(sizes.max() + 1, bool)
    occurs[sizes] = True
    return _matrix(grid, ranks, np.cumsum(occurs).take(sizes, mode="wrap"), occurs.nonzero()[0])


def zone_distances(grid: Grid, settings: Settings, merged: bool) -> SizeMatrices:
    """Zones by their least distance from the edge of the morphological mask."""
    labels, ranks = grid.zones
    nearest = np.full(len(ranks) + 1, grid.layout.depths.max())
    np.minimum.at(nearest, labels, grid.layout.depths)
    return _matrix(grid, ranks, nearest[1:], np.arange(1, nearest.max() + 1))


def dependences(grid: Grid, settings: Settings, merged: bool) -> SizeMatrices:
    """Voxels by one more than their number of neighbours of the same, or nearly the same, level."""
    layout, tolerance = grid.layout, settings.texture.dependence_tolerance
    flat = grid.flat
    if tolerance:  # keep the outside too far from every level to count
        flat = layout.spread(grid.tones.astype(np.int32) + tolerance, np.int32)
    offsets = layout.directions if layout.distance == 1 else layout.offsets(layout.distance)
    sizes = np.ones(len(flat), np.min_scalar_type(2 * len(offsets) + 1))
    for offset in offsets:
        here, there = flat[:-offset], flat[offset:]
        alike = (np.abs(here - there) <= tolerance if tolerance else here == there).view(np.uint8)
        sizes[:-offset] += alike
        sizes[offset:] += alike
    return _matrix(grid, grid.ranks, sizes.take(layout.positions, mode="wrap"), np.arange(1, 2 * len(offsets) + 2))


def _matrix(grid: Grid, ranks: np.ndarray, columns: np.ndarray, sizes: np.ndarray) -> SizeMatrices:
    """One matrix, from each item's rank and column; the columns count from 1 and stand for ``sizes``."""
    codes = ranks * (len(sizes) + 1)
    codes += columns
    counts = tally(codes, (grid.count + 1) * (len(sizes) + 1)).reshape(1, grid.count + 1, -1)
    return SizeMatrices(counts[:, 1:, 1:], grid.levels.occupied, sizes, grid.ranks.size)
