"""Uptake as a landscape. Each voxel belongs to the hill whose summit it climbs to, and hills join into lesions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .voxels import Index

RESOLUTION = 7.0
"""The blur that sharpening undoes, as FWHM in mm. It is typical of clinical PET."""
CRUMB = 300
"""Anything smaller, in mm³, is no lesion or part of its own."""
_ROUNDS = 10


def blurring(shape: tuple[int, ...], sigma: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A Gaussian filter for blocks of one shape; ``sigma`` is in voxels. On small blocks matrices are fastest."""
    matrices = []
    for count, width in zip(shape, sigma, strict=True):
        gaps = np.subtract.outer(np.arange(count), np.arange(count)) / width
        weights = np.exp(-0.5 * gaps**2) * (np.abs(gaps) < 5)
        matrices.append((weights / weights.sum(axis=0)).astype(np.float32))

    def blurred(values: np.ndarray) -> np.ndarray:
        for matrix in matrices:
            values = (values.reshape(len(matrix), -1).T @ matrix).reshape(*values.shape[1:], -1)
        return values

    return blurred


def positive(values: np.ndarray) -> np.ndarray:
    """As float32, with a tiny value in place of those that are missing, negative or 0."""
    values = np.where(np.isfinite(values), values, 0).astype(np.float32, order="C")
    return np.maximum(values, np.float32(max(1e-5 * float(values.max()), 1e-30)))


def sharpened(uptake: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Richardson–Lucy deconvolution of positive values. It deepens the valley between lesions that touch."""
    blurred, sharp = blurring(uptake.shape, RESOLUTION / 2.355 / spacing), uptake
    for _ in range(_ROUNDS):
        sharp = sharp * blurred(uptake / blurred(sharp))
    return sharp


def relief(sharp: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Uptake relative to its surroundings, in which a faint node on a hot neighbour's flank has a summit of its own."""
    return sharp / blurring(sharp.shape, 4 / spacing)(sharp) ** 0.7


def summits(heights: np.ndarray, inside: np.ndarray | None = None, stops: np.ndarray | None = None) -> np.ndarray:
    """For each voxel, the flat index of where it ends by always going to its highest face neighbour.

    Paths stay ``inside``, and end early at ``stops``. Voxels that are not inside stay where they are.
    """
    if inside is not None:
        heights = np.where(inside, heights, -np.inf)
    own = np.arange(heights.size, dtype=np.int32).reshape(heights.shape)
    best, ends = heights.copy(), own.copy()
    for axis in range(3):
        for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
            a, b = (*[slice(None)] * axis, here), (*[slice(None)] * axis, there)
            np.copyto(ends[a], own[b], where=heights[b] > best[a])
            np.maximum(best[a], heights[b], out=best[a])
    if inside is not None:
        np.copyto(ends, own, where=~inside)
    if stops is not None:
        np.copyto(ends, own, where=stops)
    path = ends.ravel()
    while not np.array_equal(further := path[path], path):
        path = further
    return path.reshape(heights.shape)


@dataclass(frozen=True)
class Pairs:
    """What is known of each two groups of hills that touch."""

    neck: np.ndarray
    """Their contact, over the cross-section of the smaller: 1.6 for halves of a ball, near 0.5 for two balls."""
    bulge: np.ndarray
    """How much worse one ellipsoid fits them than two, per unit of uptake in the smaller. 0 for halves of a ball."""
    step: np.ndarray
    """Logarithm of the ratio of their uptakes."""
    millilitres: np.ndarray
    """Of the smaller."""
    swallows: np.ndarray
    """Where the smaller is the clicked one, the logarithm of the ratio of their volumes; elsewhere 0."""


def one_node(pairs: Pairs, strictness: float = 0) -> np.ndarray:
    """Positive for two parts of one round, even lesion. The weights were chosen on simulated clusters of nodes."""
    doubt = 0.45 * pairs.bulge + pairs.step + 0.15 * np.log(pairs.millilitres) + 0.25 * np.minimum(pairs.swallows, 2)
    return np.log(pairs.neck) + 0.2 - doubt - strictness


def one_mass(pairs: Pairs) -> np.ndarray:
    """Positive unless a narrow neck lies between the two."""
    return np.log(pairs.neck / 0.5)


def grouped(
    ends: np.ndarray,
    weights: np.ndarray,
    spacing: np.ndarray,
    score: Callable[[Pairs], np.ndarray],
    click: Index | None = None,
    *,
    apart: tuple[Index, Index] | None = None,
) -> np.ndarray:
    """Join hills, the best pairs first, while their score is positive. Gives each voxel its group's number, or 0.

    ``ends`` comes from ``summits``. Only voxels of positive weight, which is uptake above the background, take part.
    The two voxels ``apart`` never come into one group.
    """
    inside = weights > 0
    hills = np.zeros(ends.shape, np.int64)
    hills[inside] = np.unique(ends[inside], return_inverse=True)[1] + 1
    sums = _moments(hills, weights, spacing)
    first, second, contact = contacts(hills, weights, spacing)
    count, group = len(sums), np.arange(len(sums))
    while len(first):
        keys, inverse = np.unique(np.minimum(first, second) * count + np.maximum(first, second), return_inverse=True)
        contact, volumes = np.bincount(inverse, contact), sums[:, 0] ** 2 / np.maximum(sums[:, 1], 1e-300)
        first, second = np.divmod(keys, count)
        small, large = np.where(volumes[first] < volumes[second], (first, second), (second, first))
        clicked = small == (group[hills[click]] if click else -1)
        scores = score(_pairs(sums[small], sums[large], contact, clicked, spacing))
        if apart:
            kept = [group[hills[voxel]] for voxel in apart]
            scores[np.isin(small, kept) & np.isin(large, kept)] = 0
        chosen = _best_pairs(small, large, scores, count)
        if apart and np.isin(small[chosen], kept).sum() > 1:  # they might both join a third
            chosen = chosen[:1]
        if not len(chosen):
            break
        np.add.at(sums, large[chosen], sums[small[chosen]])
        into = np.arange(count)
        into[small[chosen]] = large[chosen]
        group, first, second = into[group], into[first], into[second]
        first, second, contact = (each[first != second] for each in (first, second, contact))
    return group[hills]


def _best_pairs(small: np.ndarray, large: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Those that can be joined at once, best first: the pair is its smaller group's best, and the larger stays put."""
    # Equal scores are taken in a scattered order, or a flat plateau would be joined one voxel at a time.
    order = np.lexsort((np.arange(len(scores)) * 0.618034 % 1, -scores))[: np.count_nonzero(scores > 0)]
    ranks, best = np.arange(len(order)), np.full(count, len(order))
    for side in (small, large):
        np.minimum.at(best, side[order], ranks)
    order = order[best[small[order]] == ranks]
    return order[~np.isin(large[order], small[order])]


def _moments(hills: np.ndarray, weights: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """For each hill, the sums of w, w², w x (3) and w x xᵀ (9). They add up when hills are joined."""
    inside = hills > 0
    labels, w, x = hills[inside], weights[inside].astype(float), np.argwhere(inside).T * spacing[:, None]
    terms = [w, w * w, *(w * x), *(w * a * b for a in x for b in x)]
    return np.stack([np.bincount(labels, term, 1) for term in terms], axis=1)


def contacts(hills: np.ndarray, weights: np.ndarray, spacing: np.ndarray) -> list[np.ndarray]:
    """For each face between two hills: their numbers, and its area times the lower of the two weights."""
    faces = []
    for axis in range(3):
        labels, w = np.moveaxis(hills, axis, 0), np.moveaxis(weights, axis, 0)
        lower = np.minimum(w[1:], w[:-1])
        between = (labels[1:] != labels[:-1]) & (lower > 0)
        faces.append((labels[1:][between], labels[:-1][between], lower[between] * spacing.prod() / spacing[axis]))
    return [np.concatenate(column) for column in zip(*faces, strict=True)]


def cross_section(volume: np.ndarray) -> np.ndarray:
    """Of a ball."""
    return np.pi * (0.75 * volume / np.pi) ** (2 / 3)


def _pairs(
    small: np.ndarray, large: np.ndarray, contact: np.ndarray, clicked: np.ndarray, spacing: np.ndarray
) -> Pairs:
    def spread(sums: np.ndarray) -> np.ndarray:
        """Minus the log-likelihood of the uptake under one Gaussian, but for a constant."""
        mean = sums[:, 2:5] / sums[:, :1]
        covariance = (sums[:, 5:] / sums[:, :1]).reshape(-1, 3, 3) - mean[:, :, None] * mean[:, None, :]
        return sums[:, 0] * np.log(np.sqrt(np.linalg.det(covariance + np.diag(spacing**2 / 12))) / sums[:, 0])

    totals = np.array([small[:, 0], large[:, 0]])
    levels = np.array([small[:, 1], large[:, 1]]) / totals
    volumes = totals / levels * spacing.prod()
    return Pairs(
        neck=contact / levels.min(axis=0) / cross_section(volumes[0]),
        bulge=np.clip((spread(small + large) - spread(small) - spread(large)) / totals.min(axis=0), -1, 3),
        step=np.abs(np.log(levels[0] / levels[1])),
        millilitres=volumes[0] / 1000,
        swallows=clicked * np.log(volumes[1] / volumes[0]),
    )
