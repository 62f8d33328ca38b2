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
    # In rows of ``offset`` voxels the lines become columns. Voxels keep their rank if their run goes on.
    span = grid.layout.mask.size + max(offsets)
    linked = np.zeros((len(offsets), span), grid.flat.dtype)
    for row, offset in zip(linked, offsets, strict=True):
        size = -(-grid.layout.mask.size // offset) * offset
        here = grid.flat[:size]
        row[:size].reshape(offset, -1).T[...] = (here * (here == grid.flat[offset : offset + size])).reshape(-1, offset)
    going = linked.ravel() != 0
    starts, stops = (np.flatnonzero(going[1:] != going[:-1]) + 1).reshape(-1, 2).T
    longer = stops - starts
    sizes = np.arange(1, longer.max(initial=0) + 2)
    codes = (starts // span * grid.count + linked.ravel().take(starts) - 1) * len(sizes) + longer
    counts = np.bincount(codes, minlength=len(offsets) * grid.count * len(sizes)).reshape(len(offsets), grid.count, -1)
    counts[:, :, 0] = grid.histogram - counts @ sizes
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
