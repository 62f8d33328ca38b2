"""IBSI's local intensity family: means in a sphere of 1 ml."""

import numpy as np

from ..core.errors import Undefined
from ..core.settings import Settings
from ..processing.lesion import PEAK_RADIUS, Lesion, Patch
from ..processing.separable import along_axes
from .declaration import Feature, FeatureSet


def _cosines(size: int, taps: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosine transform of a zero-padded axis, and the matrix that gives an even kernel's gain on each cosine."""
    length = size + taps - 1
    frequencies = np.pi / length * np.arange(length)[:, None]
    transform = np.cos(frequencies * (np.arange(size) + taps / 2)) * np.sqrt((1 + (frequencies > 0)) / length)
    return transform, np.cos(frequencies * (np.arange(taps) - taps // 2))


def sphere_means(patch: Patch, weights: np.ndarray) -> np.ndarray:
    """The mean around each voxel of the mask, by even weights, of the neighbours that are in the image and finite."""
    known = ~np.isnan(patch.values)
    centre = np.nanmax(patch.values[patch.mask])  # a flat image then gives its value exactly
    forward, gains = zip(*map(_cosines, known.shape, weights.shape), strict=True)
    kernel = along_axes(weights, gains)

    def sums(layer: np.ndarray) -> np.ndarray:
        return along_axes(along_axes(layer, forward) * kernel, [matrix.T for matrix in forward])[patch.mask & known]

    interior = tuple(slice(k // 2, n - k // 2) for n, k in zip(known.shape, weights.shape, strict=True))
    whole = known.all() and np.count_nonzero(patch.mask[interior]) == np.count_nonzero(patch.mask)
    return centre + sums(np.where(known, patch.values - centre, 0)) / (weights.sum() if whole else sums(known * 1.0))


def require_volume(lesion: Lesion) -> None:
    if lesion.settings.dimensions == 2:
        raise Undefined("a 2D image holds no sphere")


def _measure(lesion: Lesion) -> tuple[np.ndarray, np.ndarray]:
    require_volume(lesion)
    assert lesion.surroundings is not None
    x, y, z = np.ix_(*(np.arange(-(PEAK_RADIUS // size), PEAK_RADIUS // size + 1) * size for size in lesion.spacing))
    return sphere_means(lesion.surroundings, (x**2 + y**2 + z**2 <= PEAK_RADIUS**2) * 1.0), lesion.intensities


def peak_sets(settings: Settings) -> list[FeatureSet]:
    features: list[Feature[tuple[np.ndarray, np.ndarray]]] = [
        Feature("local", "Mean of the voxels centred within a 1 ml sphere around the brightest voxel.",
                lambda m: m[0][m[1] == m[1].max()].max(), "{u}", "VJGA", "loc_peak_loc"),
        Feature("global", "Highest mean of the voxels centred within a 1 ml sphere around any voxel of the lesion.",
                lambda m: m[0].max(), "{u}", "0F91", "loc_peak_glob"),
    ]  # fmt: skip
    return [FeatureSet(_measure, features)]
