"""Voxel grids. Arrays are indexed ``[i, j, k]``; a 4 × 4 affine takes an index to LPS millimetres."""

from itertools import permutations, product

import numpy as np

Box = tuple[slice, ...]
SAME_PLACE = 0.01
"""Voxel centres this close, in voxels, differ by rounding only."""
TIE = 1e-3
"""A centre this close to the border of two voxels, in voxels, is on it."""


def spacing_of(affine: np.ndarray) -> np.ndarray:
    """Voxel size in mm, cut to the digits that every file format keeps, so that formats agree."""
    return np.array([float(str(size)) for size in np.linalg.norm(affine[:3, :3], axis=0).astype(np.float32)])


def to_world(affine: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Apply an affine to points of shape (..., 3)."""
    return np.asarray(indices) @ affine[:3, :3].T + affine[:3, 3]


def affine_of_box(affine: np.ndarray, box: Box) -> np.ndarray:
    """The affine of ``array[box]``."""
    moved = affine.copy()
    moved[:3, 3] = to_world(affine, np.array([axis.start for axis in box]))
    return moved


def bounding_box(mask: np.ndarray) -> Box:
    """The smallest box around the non-zero voxels; it has no extent if there are none."""
    box = list(whole_box(mask.shape))
    sides = (mask[(slice(None),) * axis + (end,)] for axis in range(mask.ndim) for end in (0, -1))
    if mask.size > 2**16 and all(side.any() for side in sides):  # cropped already, so its inside need not be read
        return tuple(box)
    for axis in np.argsort(np.abs(mask.strides))[::-1]:  # slowest axis first: one pass in memory order shrinks the rest
        used = np.flatnonzero(mask[tuple(box)].any(axis=tuple(other for other in range(mask.ndim) if other != axis)))
        if not used.size:
            return (slice(0, 0),) * mask.ndim
        box[axis] = slice(int(used[0]), int(used[-1]) + 1)
    return tuple(box)


def grow_box(box: Box, margin: int | np.ndarray, shape: tuple[int, ...]) -> Box:
    """Widen a box by a margin in voxels, as far as ``shape`` allows."""
    margins = np.broadcast_to(margin, len(box))
    return tuple(
        slice(max(axis.start - int(extra), 0), min(axis.stop + int(extra), size))
        for axis, extra, size in zip(box, margins, shape, strict=True)
    )


def box_within(inner: Box, outer: Box) -> Box:
    """Where ``inner`` lies in ``array[outer]``."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def moved_box(inner: Box, outer: Box) -> Box:
    """The opposite of ``box_within``: where a box of ``array[outer]`` lies in ``array``."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, outer, strict=True))


def whole_box(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, size) for size in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(axis.stop - axis.start for axis in box)


def enclosing_box(*boxes: Box) -> Box:
    return tuple(slice(min(p.start for p in parts), max(p.stop for p in parts)) for parts in zip(*boxes, strict=True))


def pasted(mask: np.ndarray, box: Box, outer: Box) -> np.ndarray:
    """A mask that fills ``box``, in an array that fills the larger box ``outer``."""
    whole = np.zeros(box_shape(outer), bool)
    whole[box_within(box, outer)] = mask
    return whole


def _unit_axes(affine: np.ndarray) -> np.ndarray:
    return affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)


def reorient(array: np.ndarray, affine: np.ndarray, like: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A flipped and permuted view whose axes run nearest to those of the affine ``like`` (LPS by default)."""
    cosines = _unit_axes(affine) if like is None else _unit_axes(like).T @ _unit_axes(affine)
    if cosines.diagonal().min() > 0.9:
        return array, affine.copy()
    # Grids at exactly 45° tie; the cosines themselves decide then, never the stored order.
    signs = np.sign(cosines)
    order = max(
        permutations(range(3)),
        key=lambda p: (
            round(sum(abs(cosines[a, p[a]]) for a in range(3)), 5),
            [round(float(c), 5) for a in range(3) for c in cosines[:, p[a]] * signs[a, p[a]]],
        ),
    )
    array, affine = array.transpose(order), affine[:, [*order, 3]].copy()
    for axis in range(3):
        if signs[axis, order[axis]] < 0:
            affine[:3, 3] += affine[:3, axis] * (array.shape[axis] - 1)
            affine[:3, axis] *= -1
            array = np.flip(array, axis)
    return array, affine


def nearest_neighbour(mask: np.ndarray, own: np.ndarray, affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask with the affine ``own``, on another grid. A tie goes left, back or up, however they are stored."""
    from scipy.ndimage import affine_transform

    if not (min(shape) and mask.size):
        return np.zeros(shape, bool)
    mask, own = reorient(mask, own)
    to_mask = np.linalg.inv(own) @ affine
    return affine_transform(mask, to_mask[:3, :3], to_mask[:3, 3] + TIE, shape, order=0, mode="grid-constant")


def lattice_offset(affine: np.ndarray, shape: tuple[int, ...], other: np.ndarray) -> np.ndarray | None:
    """The index on the ``other`` grid of a grid's first voxel; None unless all its voxels lie on that grid's."""
    corners = np.array(list(product(*((0, size) for size in shape))))
    offsets = to_world(np.linalg.inv(other) @ affine, corners) - corners
    start = np.rint(offsets[0])
    return start.astype(int) if np.abs(offsets - start).max() <= SAME_PLACE else None


def thinned(array: np.ndarray, most: int) -> np.ndarray:
    """A view of evenly spaced voxels, at most so many along each axis.

    >>> thinned(np.zeros((100, 30, 1)), 32).shape
    (25, 30, 1)
    """
    return array[tuple(slice(None, None, size // most + 1) for size in array.shape)]
