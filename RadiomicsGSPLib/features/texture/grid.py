"""Grey levels in one flat, zero-padded array, in which every neighbour lies at a constant offset."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import cc3d
import numpy as np

from ...processing.discretisation import Levels
from ...processing.lesion import Lesion


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a lesion's voxels lie in a padded 2D or 3D array. It depends on the masks alone."""

    mask: np.ndarray
    """The morphological mask, padded by ``distance``."""
    positions: np.ndarray
    """Flat indices of the intensity mask's voxels."""
    members: np.ndarray | slice
    """Which of the lesion's voxels those are."""
    distance: int
    walks: dict[int, np.ndarray] | None
    """Where ``lines`` are kept if filtered images will need them again; they are large."""

    @cached_property
    def strides(self) -> list[int]:
        return [prod(self.mask.shape[axis + 1 :]) for axis in range(self.mask.ndim)]

    def steps(self, distance: int) -> list[tuple[int, ...]]:
        """One of each two opposite steps within a Chebyshev distance: 13 at distance 1, or 4 in a plane."""
        every = list(product(range(-distance, distance + 1), repeat=self.mask.ndim))
        return every[len(every) // 2 + 1 :]

    def offsets(self, distance: int) -> list[int]:
        return (np.array(self.steps(distance)) @ self.strides).tolist()

    @cached_property
    def directions(self) -> list[int]:
        return self.offsets(1)

    def spread(self, values: np.ndarray | int, dtype: np.dtype | type) -> np.ndarray:
        """One value per voxel, laid out flat, with zeros elsewhere and a tail of zeros for shifted views."""
        flat = np.zeros(self.mask.size + 2 * self.distance * sum(self.strides), dtype)
        flat[self.positions] = np.asarray(values, dtype)
        return flat

    def box_sums(self, flat: np.ndarray) -> np.ndarray:
        """For each voxel, the sum over the cube or square around it, itself included."""
        width = 2 * self.distance
        for stride in self.strides:
            parts = [flat[step * stride : len(flat) - (width - step) * stride] for step in range(width + 1)]
            flat = sum(parts[1:], parts[0])
        return flat.take(self._corners, mode="wrap")

    @cached_property
    def _corners(self) -> np.ndarray:
        return self.positions - self.distance * sum(self.strides)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """For each voxel, how many of its neighbours are in the intensity mask."""
        return self.box_sums(self._inside.astype(np.int16)) - 1

    @cached_property
    def surrounded(self) -> np.ndarray:
        return self.neighbours > 0

    @cached_property
    def divisors(self) -> np.ndarray:
        return np.maximum(self.neighbours, 1).astype(float)

    @cached_property
    def depths(self) -> np.ndarray:
        """For each voxel, the steps across faces that it takes to leave the morphological mask."""
        depths, core = np.zeros(self.mask.size, np.int16), self.mask.ravel()
        while core.any():
            depths += core
            eroded = core.copy()
            for stride in self.strides:
                eroded[stride:] &= core[:-stride]
                eroded[:-stride] &= core[stride:]
            core = eroded
        return depths.take(self.positions).astype(np.intp)

    def lines(self, offset: int) -> np.ndarray:
        """Flat indices that walk each unbroken line of voxels ``offset`` apart, and one step on to the outside."""
        if self.walks is not None and offset in self.walks:
            return self.walks[offset]
        turns = (self._inside[offset:] != self._inside[:-offset]).nonzero()[0] + offset
        keys = np.sort((turns - turns // offset * offset) << 32 | turns)  # line by line, so starts and stops alternate
        starts, stops = (keys & 0xFFFFFFFF).reshape(-1, 2).T
        ends = np.cumsum((stops - starts) // offset + 1)
        walk = np.full(ends[-1], offset)
        walk[0], walk[ends[:-1]] = starts[0], starts[1:] - stops[:-1]
        np.cumsum(walk, out=walk)
        if self.walks is not None:
            self.walks[offset] = walk
        return walk

    @cached_property
    def _inside(self) -> np.ndarray:
        return self.spread(True, bool)

    @cached_property
    def crossed(self) -> list[bool]:
        """For each direction, whether some line along it meets two voxels."""

        def meets_two(step: tuple[int, ...]) -> bool:
            points = np.transpose(np.unravel_index(self.positions, self.mask.shape))
            return len(np.unique(points - np.outer(points[:, step.index(1)], step), axis=0)) < len(points)

        inside, pairs = self._inside, zip(self.directions, self.steps(1), strict=True)
        return [bool((inside[offset:] & inside[:-offset]).any()) or meets_two(step) for offset, step in pairs]


def _layouts(lesion: Lesion, scope: str) -> list[Layout]:
    """The volume (3d), each axial slice (2d), or all slices side by side in one plane (2.5d)."""
    distance = lesion.settings.texture.distance

    def layout(mask: np.ndarray, positions: np.ndarray, members: np.ndarray | slice) -> Layout:
        return Layout(mask, positions, members, distance, {} if lesion.settings.filters else None)

    if scope == "3d":
        inside = np.flatnonzero(np.pad(lesion.intensity_mask, distance))
        return [layout(np.pad(lesion.mask, distance), inside, slice(None))]
    slices = np.pad(lesion.mask.transpose(2, 0, 1).copy(), [(0, 0), (distance,) * 2, (distance,) * 2])
    x, y, z = np.nonzero(lesion.intensity_mask)
    positions = (x + distance) * slices.shape[2] + y + distance
    if scope == "2.5d":
        return [layout(slices.reshape(-1, slices.shape[2]), positions + z * slices[0].size, slice(None))]
    order = np.argsort(z, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(z[order])) + 1)
    return [layout(slices[z[members[0]]], positions[members], members) for members in groups]


def tally(codes: np.ndarray, size: int) -> np.ndarray:
    """How often each code below ``size`` occurs. Unlike ``bincount``, it makes no pass to find their range."""
    counts = np.zeros(size, np.intp)
    np.add.at(counts, codes, 1)
    return counts


class Grid:
    """One image's grey levels on a layout. They are held as ranks among the occupied levels; 0 is outside."""

    def __init__(self, layout: Layout, levels: Levels) -> None:
        self.layout, self.levels = layout, levels
        self.ranks = levels.ranks[layout.members]
        self.count = len(levels.occupied)
        self.flat = layout.spread(self.ranks, np.min_scalar_type(self.count))
        self._runs: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def runs(self, offset: int) -> tuple[np.ndarray, np.ndarray]:
        """The ranks of the runs along a direction, in turn, with 0 after each line; and their counts [length, rank]."""
        if offset not in self._runs:
            walked = self.flat.take(self.layout.lines(offset), mode="wrap")
            turns = np.empty(len(walked) + 1, bool)
            turns[0] = turns[-1] = True
            np.not_equal(walked[1:], walked[:-1], out=turns[1:-1])
            bounds = turns.nonzero()[0]
            ranks, side = walked.take(bounds[:-1], mode="wrap"), self.count + 1
            bounds *= side
            codes = ranks.astype(np.intp)
            codes += bounds[1:]
            codes -= bounds[:-1]
            counts = tally(codes, (codes.max() // side + 1) * side)
            self._runs[offset] = ranks, counts.reshape(-1, side)[1:, 1:]
        return self._runs[offset]

    @cached_property
    def histogram(self) -> np.ndarray:
        whole = isinstance(self.layout.members, slice)
        return self.levels.counts if whole else np.bincount(self.ranks, minlength=self.count + 1)[1:]

    @cached_property
    def tones(self) -> np.ndarray:
        """Per voxel, its level less the lowest, plus 1: unlike ranks, these keep the gaps between levels."""
        tones = np.r_[0, self.levels.occupied - self.levels.occupied[0] + 1]
        fits = tones[-1] * (2 * self.layout.distance + 1) ** self.layout.mask.ndim < 2**15
        return tones.astype(np.int16 if fits else np.int32).take(self.ranks, mode="wrap")

    @cached_property
    def zones(self) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's zone of equal, fully connected voxels, numbered from 1; and each zone's rank."""
        image = self.flat[: self.layout.mask.size].reshape(self.layout.mask.shape)
        labels, count = cc3d.connected_components(image, connectivity=3**image.ndim - 1, return_N=True)
        zones = labels.ravel().take(self.layout.positions, mode="wrap").astype(np.intp)
        ranks = np.zeros(count + 1, np.intp)
        ranks[zones] = self.ranks
        return zones, ranks[1:]


def grids(lesion: Lesion, scope: str) -> list[Grid]:
    layouts = lesion.shared(("layouts", scope), lambda: _layouts(lesion, scope))
    return lesion.own(("grids", scope), lambda: [Grid(layout, lesion.levels) for layout in layouts])
