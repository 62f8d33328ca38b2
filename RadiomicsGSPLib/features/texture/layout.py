"""A lesion's voxels in one flat, padded array, in which each neighbour lies at a constant offset.

The examples here, in ``padded``, ``lines`` and ``counting`` all use this slice of five voxels:

    grey levels       flat indices, with one voxel of padding
                       0  1  2  3  4
      1  1  4          5 [6][7][8] 9
      .  4  4         10 11[12|13]14
                      15 16 17 18 19

A step to the right adds 1 to the index, and a step down adds 5. The padding keeps the end of one row from being a
neighbour of the start of the next, so no loop has to test for an edge.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product
from math import prod
from operator import mul

import numpy as np

from ...processing.lesion import Lesion

Step = tuple[int, ...]
"""From a voxel to a neighbour, in voxels along each axis."""
_BLOCK = 4


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a lesion's voxels lie in a padded 2D or 3D array. It depends on the masks alone."""

    mask: np.ndarray
    """The morphological mask, padded by ``distance``."""
    positions: np.ndarray
    """Flat indices of the intensity mask's voxels."""
    members: np.ndarray | slice
    """Which of the lesion's voxels those are."""
    distance: int = 1
    """How far the farthest neighbours are, in voxels along any axis."""
    shells: tuple[int, ...] = ()
    """If there are any, the neighbours are the voxels at just these distances."""
    axes: tuple[int, ...] = (0, 1, 2)
    """The lesion's axis for each of ``mask``."""
    spacing: tuple[float, ...] = (1, 1, 1)
    """The voxel size along those axes."""

    @cached_property
    def strides(self) -> list[int]:
        return [prod(self.mask.shape[axis + 1 :]) for axis in range(self.mask.ndim)]

    @cached_property
    def _bounds(self) -> list[int]:
        """For each axis, a length that no line of voxels reaches. Lines end between slices or parts side by side."""
        bounds = list(self.mask.shape)
        for axis in (axis for axis, size in enumerate(bounds) if size > 127):
            planes = np.flatnonzero(self.mask.any(axis=tuple(set(range(len(bounds))) - {axis})))
            stretches = np.cumsum(np.diff(planes, prepend=0) > self.distance)
            bounds[axis] = int(np.bincount(stretches).max()) + 1
        return bounds

    @cached_property
    def longest(self) -> int:
        """No line of voxels is as long as this."""
        return max(self._bounds)

    def longest_along(self, step: Step) -> int:
        return min(compress(self._bounds, step))

    def steps(self, distance: int) -> list[Step]:
        """One of each two opposite steps within a Chebyshev distance: 13 at distance 1, or 4 in a plane."""
        every = list(product(range(-distance, distance + 1), repeat=self.mask.ndim))
        return every[len(every) // 2 + 1 :]

    def offset(self, step: Step) -> int:
        """What a step adds to a flat index.

        >>> [layout.offset(step) for step in layout.directions]  # right, down left, down, down right
        [1, 4, 5, 6]
        """
        return sum(map(mul, step, self.strides))

    def squared_lengths(self, steps: Sequence[Step], norm: str) -> np.ndarray:
        """In mm², by which merged directions are weighted. Under the norm ``none``, all are 1."""
        if norm == "none":
            return np.ones(len(steps))
        order = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}[norm]
        return np.linalg.norm(np.multiply(steps, self.spacing), order, axis=1) ** 2

    @cached_property
    def directions(self) -> list[Step]:
        return self.steps(1)

    @cached_property
    def pair_steps(self) -> list[Step]:
        """The steps between the two voxels of a co-occurring pair."""
        if self.shells:
            return self._neighbour_steps
        return [tuple(self.distance * count for count in step) for step in self.directions]

    @cached_property
    def _neighbour_steps(self) -> list[Step]:
        return [step for step in self.steps(self.distance) if not self.shells or max(map(abs, step)) in self.shells]

    @cached_property
    def neighbour_offsets(self) -> list[int]:
        """Half of a voxel's neighbourhood; the other half has the opposite offsets."""
        return [self.offset(step) for step in self._neighbour_steps]

    def spread(self, values: np.ndarray | int, dtype: np.dtype | type) -> np.ndarray:
        """One value per voxel, laid out flat, with zeros elsewhere and a tail of zeros for shifted views."""
        flat = np.zeros(self.mask.size + 2 * self.distance * sum(self.strides), dtype)
        flat[self.positions] = np.asarray(values, dtype)
        return flat

    @cached_property
    def _inside(self) -> np.ndarray:
        return self.spread(True, bool)

    @cached_property
    def size(self) -> int:
        """Of the whole blocks that reach to the last voxel."""
        return (int(self.positions.max()) // _BLOCK + 1) * _BLOCK

    def squeezed(self, flats: np.ndarray) -> np.ndarray:
        """Rows of that size, without most of the outside. Whole blocks are copied much faster than single voxels.

        >>> layout.squeezed(layout.spread([1, 1, 4, 4, 4], int)[: layout.size]).tolist()
        [[0, 0, 1, 1, 4, 0, 0, 0, 4, 4, 0, 0]]
        """
        blocks = flats.reshape(-1, self.size // _BLOCK, _BLOCK).take(self._blocks, axis=1, mode="wrap")
        return blocks.reshape(len(blocks), -1)

    @cached_property
    def _blocks(self) -> np.ndarray:
        return np.flatnonzero(self._inside[: self.size].view(f"u{_BLOCK}") > 0)

    def neighbour_sums(self, flat: np.ndarray, own: np.ndarray | int) -> np.ndarray:
        """For each voxel, the sum over its neighbours; ``own`` is its own value. A shell is a box less the next one."""
        if not self.shells:
            return self._box_sums(flat, self.distance) - own
        return np.sum([self._box_sums(flat, far) - self._box_sums(flat, far - 1) for far in self.shells], axis=0)

    def _box_sums(self, flat: np.ndarray, radius: int) -> np.ndarray:
        """For each voxel, the sum over the cube or square around it, itself included.

        A box is summed one axis at a time, by adding shifted views: 6 additions in place of 26. Each sum ends up at
        the index of its box's first corner. The box around index 6 has its corner at 0, and holds 1 + 1 + 4.

        >>> layout._box_sums(layout.spread([1, 1, 4, 4, 4], int), 1).tolist()
        [6, 14, 13, 14, 13]
        """
        width = 2 * radius
        for stride in self.strides:
            parts = [flat[shift * stride : len(flat) - (width - shift) * stride] for shift in range(width + 1)]
            flat = sum(parts[1:], parts[0])
        corners = self._corners if radius == self.distance else self.positions - radius * sum(self.strides)
        return flat.take(corners, mode="wrap")  # no index wraps: this mode only spares the check of bounds

    @cached_property
    def _corners(self) -> np.ndarray:
        return self.positions - self.distance * sum(self.strides)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """For each voxel, how many of its neighbours are in the intensity mask."""
        return self.neighbour_sums(self._inside.astype(np.int16), 1)

    @cached_property
    def lone(self) -> np.ndarray:
        """The places in ``positions`` of the voxels that have no neighbour."""
        return np.flatnonzero(self.neighbours == 0)

    @cached_property
    def neighbours_or_one(self) -> np.ndarray:
        return np.maximum(self.neighbours, 1).astype(float)

    @cached_property
    def depths(self) -> np.ndarray:
        """For each voxel, the steps across faces that it takes to leave the morphological mask.

        The mask is peeled until nothing is left, and a voxel's depth is the number of peelings that it took part in.
        In a square of 3 × 3, the first peeling leaves only the centre:

        >>> square = np.pad(np.ones((3, 3), bool), 1)
        >>> Layout(square, np.flatnonzero(square), slice(None)).depths.tolist()
        [1, 1, 1, 1, 2, 1, 1, 1, 1]
        """
        depths, core = np.zeros(self.mask.size, np.int16), self.mask.ravel()
        while core.any():
            depths += core
            peeled = core.copy()
            for stride in self.strides:
                peeled[stride:] &= core[:-stride]
                peeled[:-stride] &= core[stride:]
            core = peeled
        return depths.take(self.positions).astype(np.intp)

    @cached_property
    def directions_with_two_voxels(self) -> list[Step]:
        """The directions in which some straight line meets two voxels, with or without a gap between them."""

        def meets_two(step: Step) -> bool:
            offset = self.offset(step)
            if (self._inside[offset:] & self._inside[:-offset]).any():
                return True
            points = np.transpose(np.unravel_index(self.positions, self.mask.shape))
            feet = points - np.outer(points[:, step.index(1)], step)  # slid along the step, to one plane
            return len(np.unique(feet, axis=0)) < len(points)

        return list(filter(meets_two, self.directions))


def layout_maker(lesion: Lesion, scope: str) -> tuple[tuple[int, ...], Callable[..., Layout]]:
    """The lesion's axes along which voxels are neighbours, and a function of a ``Layout``'s first three fields."""
    texture = lesion.settings.texture
    axes = tuple(axis for axis in range(3) if scope == "3d" or axis != lesion.slice_axis(texture.slice_axis))
    return axes, lambda mask, positions, members: Layout(
        mask,
        positions,
        members,
        texture.reach,
        tuple(sorted(set(texture.shells))),
        axes,
        tuple(lesion.spacing[list(axes)]),
    )


def layouts(lesion: Lesion, scope: str) -> list[Layout]:
    """Of the volume (3d), of each slice that has voxels (2d), or of all slices side by side in one plane (2.5d).

    Side by side, the padding keeps the slices apart, so one count gives the sum of their matrices.
    """
    texture = lesion.settings.texture
    distance, across = texture.reach, lesion.slice_axis(texture.slice_axis)
    axes, layout = layout_maker(lesion, scope)
    if scope == "3d":
        inside = np.flatnonzero(np.pad(lesion.intensity_mask, distance))
        return [layout(np.pad(lesion.mask, distance), inside, slice(None))]
    slices = np.pad(lesion.mask.transpose(across, *axes).copy(), [(0, 0), (distance,) * 2, (distance,) * 2])
    voxels = np.nonzero(lesion.intensity_mask)
    x, y, z = (voxels[axis] for axis in (*axes, across))
    positions = (x + distance) * slices.shape[2] + y + distance
    if scope == "2.5d":
        return [layout(slices.reshape(-1, slices.shape[2]), positions + z * slices[0].size, slice(None))]
    order = np.argsort(z, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(z[order])) + 1)
    return [layout(slices[z[members[0]]], positions[members], members) for members in groups]
