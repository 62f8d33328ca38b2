"""Moran's I and Geary's C with weights 1 / distance, exactly: their sums over all pairs are products of spectra.

The weights are even along each axis, so cosines and sines serve for the spectra, as one real matrix per axis.
"""

import numpy as np

from ..processing.separable import along, along_axes

_SLAB = 2**15
"""Numbers transformed at a time, so that the spectra, eight times the lesion's box, are never held whole."""


def moran_and_geary(scores: np.ndarray, mask: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """``scores`` have mean 0 and variance 1 in the mask, and are 0 outside it."""
    phases = [2 * np.pi / (2 * size - 1) * np.outer(np.arange(size), np.arange(size)) for size in mask.shape]
    x, y, z = (np.vstack([np.cos(phase), np.sin(phase[1:])]) for phase in phases)
    planes, rows, columns = (np.r_[:size, 1:size] for size in mask.shape)  # the frequency of each of those waves
    weights = _weight_spectrum(phases, spacing)
    halfway = [along(x, layer, 0) for layer in (mask * 1.0, scores, scores * scores)]
    total = products = squares = 0.0
    step = max(_SLAB // (len(y) * len(z)), 1)
    for start in range(0, len(x), step):
        weight = weights[planes[start : start + step]].take(columns, 2).take(rows, 1)
        ones, first, second = (along_axes(part[start : start + step], (None, y, z)) for part in halfway)
        weighted = ones * weight
        total += np.vdot(ones, weighted)
        squares += np.vdot(second, weighted)
        products += np.vdot(first, first * weight)
    return products / total, (1 - 1 / np.count_nonzero(mask)) * (squares - products) / total


def _weight_spectrum(phases: list[np.ndarray], spacing: np.ndarray) -> np.ndarray:
    """Every distance and frequency but 0 stands for its negative too, and counts twice."""
    x, y, z = np.ix_(*((np.arange(len(phase)) * size) ** 2 for phase, size in zip(phases, spacing, strict=True)))
    distances = np.sqrt(x + y + z)
    distances[0, 0, 0] = np.inf
    twice = [np.minimum(np.arange(1, len(phase) + 1), 2) for phase in phases]
    return along_axes(1 / distances, [np.cos(phase) * np.outer(n, n) for phase, n in zip(phases, twice, strict=True)])
