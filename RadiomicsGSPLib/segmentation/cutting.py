"""Cutting a mask along the valleys of its uptake."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..processing.components import label_parts
from .hills import CRUMB, Pairs, grouped, one_mass, one_node, positive, relief, sharpened, summits
from .voxels import Index, hottest

_LARGEST_NODE = 60_000


def halves(values: np.ndarray, spacing: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
    """The separate pieces of a mask; or else its two main parts; or else the mask itself."""
    labels, count = label_parts(mask)
    if count > 1:
        return [labels == label for label in range(1, count + 1)]
    land = _Land(values, spacing, mask)
    for _, groups, parts in land.divisions():
        first, second = (hottest(land.weights, groups == part) for part in parts[:2])
        groups = grouped(land.ends, land.weights, spacing, _always, apart=(first, second))
        groups = land.filled(groups, [groups[first], groups[second]])
        return [groups == groups[first], groups == groups[second]]
    return [mask]


def part_at(values: np.ndarray, spacing: np.ndarray, mask: np.ndarray, click: Index) -> np.ndarray:
    """A separate piece; or else the large mass or the node at the click; or else its whole piece."""
    labels, _ = label_parts(mask)
    piece = labels == labels[click]
    if np.count_nonzero(mask & ~piece) * spacing.prod() >= min(CRUMB, piece.sum() * spacing.prod()):
        return piece
    land = _Land(values, spacing, piece)
    for into_masses, groups, parts in land.divisions():
        groups = land.filled(groups, parts)
        part = groups == groups[click]
        if not into_masses or np.count_nonzero(part) * spacing.prod() > _LARGEST_NODE:
            return part
    return piece


def _always(pairs: Pairs) -> np.ndarray:
    return np.exp(one_node(pairs))


class _Land:
    """The hills in a mask. The faint fringe that a low threshold takes in has no weight, and joins the nearest part."""

    def __init__(self, values: np.ndarray, spacing: np.ndarray, mask: np.ndarray) -> None:
        uptake = positive(values)
        sharp = sharpened(uptake, spacing)
        self.spacing, self.mask, self.ends = spacing, mask, summits(relief(sharp, spacing), mask)
        is_peak = (sharp >= 0.99 * uptake).ravel()[self.ends]  # on a mere flank, sharpening lowers the values
        self.weights = sharp * (mask & is_peak & (sharp >= 0.3 * sharp.ravel()[self.ends]))

    def divisions(self) -> Iterator[tuple[bool, np.ndarray, list[int]]]:
        """Ever finer ways to divide it: first into masses, and then into nodes.

        Each says whether its parts are masses, and gives each voxel's group, and the two or more groups that are no
        crumbs, by falling total uptake.
        """
        for score in (one_mass, one_node, partial(one_node, strictness=0.3)):
            groups = grouped(self.ends, self.weights, self.spacing, score)
            sizes, totals = np.bincount(groups.ravel()), np.bincount(groups.ravel(), self.weights.ravel())
            order = np.argsort(-totals, kind="stable").tolist()
            parts = [group for group in order if group and sizes[group] * self.spacing.prod() >= CRUMB]
            if len(parts) > 1:
                yield score is one_mass, groups, parts

    def filled(self, groups: np.ndarray, kept: list[int]) -> np.ndarray:
        """With every other voxel of the mask given to the nearest of the groups that are kept."""
        from scipy.ndimage import distance_transform_edt

        others = ~np.isin(groups, kept)
        nearest = distance_transform_edt(others, self.spacing, return_distances=False, return_indices=True)
        return np.where(self.mask, groups[tuple(nearest)], 0)
