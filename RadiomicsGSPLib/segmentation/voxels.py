"""Small operations on masks and blocks of voxels. Distances are in mm."""

from collections.abc import Iterable

import numpy as np

from ..core.geometry import Box, bounding_box, grow_box
from ..processing.components import label_parts

Index = tuple[int, ...]


def steps(distance: float, spacing: np.ndarray) -> np.ndarray:
    """A distance as whole voxels along each axis, one at least."""
    return np.maximum(np.rint(distance / spacing), 1).astype(int)


def box_of(voxel: Index) -> Box:
    return tuple(slice(i, i + 1) for i in voxel)


def box_around(voxel: Index, reach: float, spacing: np.ndarray, shape: tuple[int, ...]) -> Box:
    return grow_box(box_of(voxel), steps(reach, spacing), shape)


def index_in(voxel: Index, box: Box) -> Index:
    return tuple(i - axis.start for i, axis in zip(voxel, box, strict=True))


def distances(shape: tuple[int, ...], point: Index | np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Of every voxel of a block from a point, which is given as an index."""
    offsets = ((np.arange(count) - middle) * size for count, middle, size in zip(shape, point, spacing, strict=True))
    x, y, z = np.ix_(*offsets)
    return np.sqrt(x**2 + y**2 + z**2)


def hottest(values: np.ndarray, mask: np.ndarray) -> Index:
    where = np.flatnonzero(mask)
    return tuple(map(int, np.unravel_index(where[values.ravel()[where].argmax()], mask.shape)))


def widen(mask: np.ndarray, distance: float, spacing: np.ndarray) -> np.ndarray:
    """Dilate by a distance along each axis, and by one voxel at least."""
    reach = steps(distance, spacing)
    box = grow_box(bounding_box(mask), reach, mask.shape)
    wide = np.zeros_like(mask)
    part = wide[box]
    part[...] = mask[box]
    for axis, count in enumerate(reach):
        rows = np.moveaxis(part, axis, 0)
        for _ in range(min(count, len(rows))):
            rows[1:] |= rows[:-1]
            rows[:-1] |= rows[1:]
    return wide


def shell(mask: np.ndarray, gap: float, thickness: float, spacing: np.ndarray) -> np.ndarray:
    """A layer around a mask, which begins ``gap`` outside it."""
    inner = widen(mask, gap, spacing)
    return widen(inner, thickness, spacing) & ~inner


def joined(mask: np.ndarray, seeds: Iterable[Index], *, corners: bool = True) -> np.ndarray:
    """The parts of a mask that hold a seed. Without ``corners``, only voxels that share a face are connected."""
    labels, _ = label_parts(mask, 26 if corners else 6)
    found = np.zeros_like(mask)
    for label in {labels[seed] for seed in seeds} - {0}:
        found |= labels == label
    return found


def fill_cavities(mask: np.ndarray) -> np.ndarray:
    """Add what the mask encloses; in a 2D image, within the plane."""
    box = bounding_box(mask)
    margins = [(1, 1) if size > 1 else (0, 0) for size in mask.shape]
    labels, _ = label_parts(~np.pad(mask[box], margins), connectivity=6)
    filled = mask.copy()
    filled[box] = (labels != labels.flat[0])[tuple(slice(a, -b or None) for a, b in margins)]
    return filled


def fill_slices(mask: np.ndarray) -> np.ndarray:
    """Add what the mask encloses in any slice along any axis: a cold core counts even if its rim has a gap."""
    box = bounding_box(mask)
    filled, outside = mask.copy(), ~np.pad(mask[box], 1)
    for axis in range(3):
        slices = np.moveaxis(outside, axis, 0)
        apart = np.zeros((2 * len(slices), *slices.shape[1:]), bool)  # an empty slice between every two
        apart[::2] = slices
        labels = label_parts(apart, connectivity=6)[0][::2]
        filled[box] |= np.moveaxis(labels != labels[:, :1, :1], 0, axis)[1:-1, 1:-1, 1:-1]
    return filled


def bins_for(spacing: np.ndarray) -> np.ndarray:
    """How many voxels to average along each axis: hills and valleys need no finer ones than 2.6 mm."""
    return np.maximum(2.6 // spacing, 1).astype(int)


def averaged(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The means of blocks of voxels."""
    for axis in np.flatnonzero(bins > 1):
        starts = np.arange(0, values.shape[axis], bins[axis])
        counts = np.diff(starts, append=values.shape[axis]).astype(np.float32)
        with np.errstate(invalid="ignore"):
            values = np.add.reduceat(values, starts, axis, np.float32) / counts.reshape(-1, *[1] * (2 - axis))
    return values


def on_voxels(mask: np.ndarray, bins: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of blocks, on the voxels themselves."""
    for axis in np.flatnonzero(bins > 1):
        mask = mask.repeat(bins[axis], axis)
    return mask[tuple(map(slice, shape))]


def rounded(mask: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """A mask from ``on_voxels`` without the steps of its blocks, and with about as many voxels."""
    if (bins == 1).all() or mask.all():
        return mask
    from scipy.ndimage import gaussian_filter

    sigma = np.where((bins > 1) & (np.array(mask.shape) > 1), 0.6 * bins, 0)
    smooth = gaussian_filter(mask.astype(np.float32), sigma, mode="constant")
    return smooth >= np.quantile(smooth, 1 - mask.mean())
