"""Counts by grey level and size: of runs, zones, zone distances and dependent neighbours."""

import numpy as np

from ...core.settings import Settings
from .grid import Grid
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
    return _tally(grid, ranks, np.bincount(labels)[1:])


def zone_distances(grid: Grid, settings: Settings, merged: bool) -> SizeMatrices:
    """Zones by their least distance from the edge of the morphological mask."""
    labels, ranks = grid.zones
    nearest = np.full(len(ranks) + 1, grid.layout.depths.max())
    np.minimum.at(nearest, labels, grid.layout.depths)
    return _tally(grid, ranks, nearest[1:])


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
    return _tally(grid, grid.ranks, sizes.take(layout.positions))


def _tally(grid: Grid, ranks: np.ndarray, sizes: np.ndarray) -> SizeMatrices:
    """One matrix, with a column for each size that occurs."""
    occurs = np.bincount(sizes) > 0
    distinct = np.flatnonzero(occurs)
    codes = ranks * len(distinct) + (np.cumsum(occurs) - 1).take(sizes)
    counts = np.bincount(codes, minlength=(grid.count + 1) * len(distinct)).reshape(1, -1, len(distinct))
    return SizeMatrices(counts[:, 1:], grid.levels.occupied, distinct, grid.ranks.size)
