"""Filtering one box of an image from just the voxels within the filter's reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.geometry import Box, grow_box
from ...core.settings.filters import Filter
from ..separable import along, axis_matrix, fold

Kernel = tuple[float, ...]
"""An odd number of taps, centred; convolved, not correlated."""
Chain = tuple[Kernel, ...]
"""Kernels applied in turn along one axis, each with the boundary rule; none leaves the axis alone."""

EVERYTHING = 2**30
"""The reach of a filter that reads the whole image."""


def reach_of(chain: Chain) -> int:
    return sum(len(kernel) // 2 for kernel in chain)


def needed(box: Box, reach: Sequence[int], shape: tuple[int, ...], boundary: str) -> Box:
    """The box that a filter draws on: whole axes where a periodic one reaches round the edge."""
    reach = [*reach, 0][:3]
    wraps = [
        boundary == "periodic" and (part.start < extra or part.stop + extra > size)
        for part, extra, size in zip(box, reach, shape, strict=True)
    ]
    return grow_box(box, np.where(wraps, EVERYTHING, reach), shape)


@dataclass
class Window:
    """Voxels whose every side is the image's edge or out of the filter's reach from ``box``."""

    values: np.ndarray
    spacing: np.ndarray
    box: Box
    _partial: list[tuple[tuple[Chain, str], np.ndarray]] = field(default_factory=list, init=False)

    @cached_property
    def magnitude(self) -> float:
        return float(max(self.values.max(), -self.values.min()))

    def convolve(self, chains: Sequence[Chain], boundary: str) -> np.ndarray:
        """The response in ``box`` to one chain per axis. Leading axes that the last call shared are not redone."""
        values = self.values
        for axis, chain in enumerate([*chains, (), ()][:3]):
            if axis < len(self._partial) and self._partial[axis][0] == (chain, boundary):
                values = self._partial[axis][1]
                continue
            if chain:
                values = along(_matrix(chain, self.box[axis], values.shape[axis], boundary), values, axis)
            else:
                values = values[(slice(None),) * axis + (self.box[axis],)].copy()
            self._partial[axis:] = [((chain, boundary), values)] if axis < 2 else []
        return values

    def padded(self, box: Box, reach: Sequence[int], boundary: str) -> np.ndarray:
        """A box with a margin, filled beyond the image by the boundary rule."""
        values = self.values
        for axis, (part, extra) in enumerate(zip(box, reach, strict=True)):
            indices = fold(np.arange(part.start - extra, part.stop + extra), values.shape[axis], boundary)
            beyond = indices == values.shape[axis]
            values = values.take(indices, axis, mode="clip")
            values[(slice(None),) * axis + (beyond,)] = 0
        return values


def _matrix(chain: Chain, part: slice, size: int, boundary: str) -> np.ndarray:
    if boundary == "periodic-even":  # PyRadiomics lengthens an odd axis by a copy of its first voxel
        matrix = _matrix(chain, part, size + size % 2, "periodic")
        matrix[:, : size % 2] += matrix[:, size:]
        return matrix[:, :size]
    kernel = np.array(chain[-1])
    indices = np.arange(part.start, part.stop)[:, None] - (np.arange(len(kernel)) - len(kernel) // 2)
    matrix = axis_matrix(fold(indices, size, boundary), kernel, size)
    return matrix @ _matrix(chain[:-1], slice(0, size), size, boundary) if chain[:-1] else matrix


def always(voxels: int, dimensions: int) -> Callable[[np.ndarray], list[int]]:
    """A reach that does not depend on the spacing."""
    return lambda _: [voxels] * dimensions


@dataclass(frozen=True)
class Response:
    """One filtered image."""

    name: str
    spec: Filter
    reach: Callable[[np.ndarray], Sequence[int]]
    """From the spacing, the voxels read to either side along each axis that is filtered."""
    apply: Callable[[Window], np.ndarray]
