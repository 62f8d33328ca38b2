"""One image's grey levels on a ``Layout``, with the lines and zones that several matrices are counted from.

In the examples, ``image`` is the slice that ``layout`` draws.
"""

from collections.abc import Sequence
from functools import cached_property

import cc3d
import numpy as np

from ...processing.discretisation import Levels
from ...processing.lesion import Lesion
from .layout import Layout, Step, layouts
from .lines import Lines, count_lines


class PaddedLevels:
    """The levels are held as ranks among those that occur, so that empty levels cost nothing. 0 is outside.

    >>> image.levels.occupied.tolist(), image.flat[5:15].tolist()
    ([1.0, 4.0], [0, 1, 1, 2, 0, 0, 0, 2, 2, 0])
    """

    def __init__(self, layout: Layout, levels: Levels) -> None:
        self.layout, self.levels = layout, levels
        self.ranks = levels.ranks[layout.members]
        self.top_rank = len(levels.occupied)
        self.flat = layout.spread(self.ranks, np.min_scalar_type(self.top_rank + layout.longest))
        self._lines: dict[tuple[Step, ...], list[Lines]] = {}

    def lines(self, steps: Sequence[Step]) -> list[Lines]:
        if (steps := tuple(steps)) not in self._lines:
            self._lines[steps] = count_lines(self.layout, self.flat, self.histogram, steps)
        return self._lines[steps]

    @cached_property
    def histogram(self) -> np.ndarray:
        """Voxels of each rank."""
        if isinstance(self.layout.members, slice):
            return self.levels.counts
        return np.bincount(self.ranks, minlength=self.top_rank + 1)[1:]

    @cached_property
    def tones(self) -> np.ndarray:
        """As ``flat``, but with levels counted from 1 at the lowest. Unlike ranks, tones keep the gaps between them."""
        tones = self.levels.occupied - self.levels.occupied[0] + 1
        largest_sum = tones[-1] * (2 * self.layout.distance + 1) ** self.layout.mask.ndim
        dtype = np.int16 if largest_sum < 2**15 else np.int32
        if tones[-1] == self.top_rank:
            return self.flat.astype(dtype)
        return self.layout.spread(tones.astype(dtype).take(self.ranks - 1, mode="wrap"), dtype)

    @cached_property
    def zones(self) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's zone of equal, fully connected voxels, numbered from 1; and each zone's rank.

        >>> [part.tolist() for part in image.zones]
        [[1, 1, 2, 2, 2], [1, 2]]
        """
        image = self.flat[: self.layout.mask.size].reshape(self.layout.mask.shape)
        labels, count = cc3d.connected_components(image, connectivity=3**image.ndim - 1, return_N=True)
        zones = labels.ravel().take(self.layout.positions, mode="wrap").astype(np.intp)
        ranks = np.zeros(count + 1, np.intp)
        ranks[zones] = self.ranks
        return zones, ranks[1:]

    def zone_sizes(self) -> np.ndarray:
        return np.bincount(self.zones[0])[1:]

    def zone_distances(self) -> np.ndarray:
        """For each zone, its least distance from the edge of the morphological mask."""
        labels, ranks = self.zones
        nearest = np.full(len(ranks) + 1, self.layout.depths.max())
        np.minimum.at(nearest, labels, self.layout.depths)
        return nearest[1:]

    def dependences(self, tolerance: int) -> np.ndarray:
        """For each voxel, one more than its number of neighbours whose level is within the tolerance of its own.

        The flat array is compared with itself, shifted by each offset, and a match counts for both of its voxels.
        Offset 1 matches the indices 6-7 and 12-13, offset 4 matches 8-12, and offset 5 matches 8-13.

        >>> image.dependences(0).tolist()
        [2, 2, 3, 3, 3]
        """
        layout, flat = self.layout, self.flat
        if tolerance:  # the outside, at 0, must be too far from every level to count
            flat = self.tones + (flat > 0) * np.int32(tolerance)
        sizes = np.ones(len(flat), np.min_scalar_type(2 * len(layout.neighbour_offsets) + 1))
        for offset in layout.neighbour_offsets:
            here, there = flat[:-offset], flat[offset:]
            alike = (np.abs(here - there) <= tolerance if tolerance else here == there).view(np.uint8)
            sizes[:-offset] += alike
            sizes[offset:] += alike
        return sizes.take(layout.positions, mode="wrap")

    def tone_differences(self) -> np.ndarray:
        """For each voxel, how far its level is from the mean of its neighbours; 0 if it has none.

        The two voxels of level 1 have the neighbours 1 4 and 1 4 4 4.

        >>> image.tone_differences()[:2].tolist()
        [1.5, 2.25]
        """
        layout = self.layout
        own = self.tones.take(layout.positions, mode="wrap")
        return np.abs(layout.neighbour_sums(self.tones, own) - layout.neighbours * own) / layout.neighbours_or_one


def padded_levels(lesion: Lesion, scope: str) -> list[PaddedLevels]:
    """One for each of the lesion's ``layouts``. All texture families share them."""
    every = lesion.shared(("layouts", scope, lesion.settings.texture), lambda: layouts(lesion, scope))
    return lesion.own(("padded levels", scope), lambda: [PaddedLevels(layout, lesion.levels) for layout in every])
