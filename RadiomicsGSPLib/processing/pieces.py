"""Far-apart parts of one segment, packed side by side, so that the space between them costs nothing.

Intensities and neighbours are the same in the packed arrays. What needs positions takes them from ``Pieces``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from ..core.geometry import Box, bounding_box, box_shape, box_within, enclosing_box, moved_box, whole_box
from .axes import Reordering
from .components import Parts
from .separable import along_axes

_WORTH_PACKING = 2**15
"""Empty voxels. With fewer, one box is quicker."""
_MOST_PARTS = 2000


@dataclass(frozen=True)
class Pieces:
    boxes: Sequence[Box]
    """Where each piece really lies, counted from the corner of the box around them all."""
    slots: Sequence[Box]
    """Where it lies in the packed arrays."""

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        return cls([whole_box(shape)], [whole_box(shape)])

    @classmethod
    def packing(cls, boxes: Sequence[Box], gap: int, across: int) -> Self:
        """With ``gap`` voxels between any two. Pieces that share a slice ``across`` that axis still do.

        >>> boxes = [np.s_[0:2, 0:2, 0:2], np.s_[50:52, 9:11, 1:3], np.s_[0:2, 0:2, 90:92]]
        >>> [[side.start for side in slot] for slot in Pieces.packing(boxes, 1, 2).slots]
        [[0, 0, 0], [3, 0, 1], [0, 0, 4]]
        """
        if len(boxes) == 1:
            return cls.whole(box_shape(boxes[0]))
        whole, beside = enclosing_box(*boxes), (across + 1) % 3
        boxes = [box_within(box, whole) for box in boxes]
        used = np.zeros(box_shape(whole)[across], bool)
        for box in boxes:
            used[box[across].start : box[across].stop + gap] = True
        planes, slots = np.cumsum(used) - 1, list[Box]()
        for box in boxes:
            start, shape = [0, 0, 0], box_shape(box)
            start[across] = first = int(planes[box[across].start])
            level = (
                slot for slot in slots if slot[across].start - gap - shape[across] < first < slot[across].stop + gap
            )
            for low, high in sorted((slot[beside].start, slot[beside].stop) for slot in level):
                if low < start[beside] + shape[beside] + gap:
                    start[beside] = max(start[beside], high + gap)
            slots.append(tuple(slice(low, low + size) for low, size in zip(start, shape, strict=True)))
        return cls(boxes, slots)

    @cached_property
    def extent(self) -> tuple[int, ...]:
        """The shape of the box around the pieces, where they really lie."""
        return box_shape(enclosing_box(*self.boxes))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of the packed arrays."""
        return box_shape(enclosing_box(*self.slots))

    def packed(self, arrays: Sequence[np.ndarray], between: float) -> np.ndarray:
        """One array from one for each piece."""
        if len(arrays) == 1:
            return arrays[0]
        packed = np.full(self.shape, between, arrays[0].dtype)
        for slot, array in zip(self.slots, arrays, strict=True):
            packed[slot] = array
        return packed

    def cropped(self, mask: np.ndarray) -> tuple["Pieces", Box, Box]:
        """Cut to a packed mask. Also gives the mask's bounding box where it really lies, and in the packed arrays."""
        tight = [(bounding_box(mask[slot]), box, slot) for box, slot in zip(self.boxes, self.slots, strict=True)]
        tight = [each for each in tight if each[0][0].stop] or tight[:1]
        boxes, slots = ([moved_box(each[0], each[place]) for each in tight] for place in (1, 2))
        real, packed = enclosing_box(*boxes), enclosing_box(*slots)
        return (
            Pieces([box_within(box, real) for box in boxes], [box_within(slot, packed) for slot in slots]),
            real,
            packed,
        )

    def reordered(self, order: Reordering) -> "Pieces":
        boxes = [order.box(box, self.extent) for box in self.boxes]
        return Pieces(boxes, [order.box(slot, self.shape) for slot in self.slots])

    def shifts(self, indices: np.ndarray) -> np.ndarray | int:
        """What takes (n, 3) packed indices to the real ones. They may lie half a voxel outside their pieces."""
        if len(self.slots) == 1:
            return 0
        owner = np.zeros(np.add(self.shape, 2), np.int16)
        for number, slot in enumerate(self.slots):
            owner[tuple(slice(side.start, side.stop + 2) for side in slot)] = number
        real, packed = (np.array([[side.start for side in box] for box in own]) for own in (self.boxes, self.slots))
        return (real - packed)[owner[tuple(np.rint(indices).astype(int).T + 1)]]

    def indices(self, mask: np.ndarray) -> np.ndarray:
        """(n, 3): where the voxels of a packed mask really lie, in its C order."""
        indices = np.array(np.unravel_index(np.flatnonzero(mask), mask.shape)).T  # faster than argwhere
        return indices + self.shifts(indices)

    def profile(self, array: np.ndarray, axis: int) -> np.ndarray:
        """The sum of each real plane across an axis."""
        sums = np.zeros(self.extent[axis])
        for box, slot in zip(self.boxes, self.slots, strict=True):
            sums[box[axis]] += array[slot].sum(axis=tuple({0, 1, 2} - {axis}))
        return sums

    def along_axes(self, array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
        """As ``separable.along_axes`` on the real array, which is 0 between the pieces."""
        if len(self.slots) == 1:
            return along_axes(array, matrices)
        result = np.zeros([len(matrix) for matrix in matrices])
        for box, slot in zip(self.boxes, self.slots, strict=True):
            own = [matrix[:, side] for matrix, side in zip(matrices, box, strict=True)]
            used = [np.flatnonzero(np.abs(matrix).max(axis=1) > 1e-17) for matrix in own]
            if all(map(len, used)):
                rows = tuple(slice(each[0], each[-1] + 1) for each in used)
                result[rows] += along_axes(array[slot], [matrix[side] for matrix, side in zip(own, rows, strict=True)])
        return result


def far_apart(mask: np.ndarray, spacing: np.ndarray, least: np.ndarray) -> list[Box]:
    """Boxes that hold all of a cropped mask: one for each group of parts that lies apart from the rest.

    Any two are ``least`` mm apart along some axis, and also half the size of the smaller one.
    """
    whole = [whole_box(mask.shape)]
    if mask.size < _WORTH_PACKING or np.count_nonzero(mask) > mask.size / 8:
        return whole
    parts = Parts(mask)
    if not 1 < parts.count <= _MOST_PARTS:
        return whole
    starts, stops = parts.boxes.transpose(1, 0, 2).copy()
    kept, waiting = np.ones(parts.count, bool), list(range(parts.count))
    while waiting:
        if not kept[own := waiting.pop()]:
            continue
        halves = ((stops - starts) * spacing).max(axis=1, keepdims=True) / 2
        gaps = np.maximum(starts - stops[own], starts[own] - stops) * spacing
        near = kept & (gaps < np.maximum(least, np.minimum(halves, halves[own]))).all(axis=1)
        if np.count_nonzero(near) > 1:
            starts[own], stops[own] = starts[near].min(axis=0), stops[near].max(axis=0)
            kept[near], kept[own] = False, True
            waiting.append(own)
    return [tuple(map(slice, *ends)) for ends in zip(starts[kept].tolist(), stops[kept].tolist(), strict=True)]


def saves_work(boxes: Sequence[Box]) -> bool:
    """Whether working on each of these boxes is quicker than on the one around them."""
    return 2 * sum(prod(box_shape(box)) for box in boxes) < prod(box_shape(enclosing_box(*boxes)))
