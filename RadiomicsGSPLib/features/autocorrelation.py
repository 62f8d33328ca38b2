"""Moran's I and Geary's C with weights 1 / distance, exactly: their sums over all pairs are products of spectra."""

import numpy as np
from scipy import fft

_SLAB = 2**15
"""Complex numbers transformed at a time, so that the padded volumes are never held whole."""


def moran_and_geary(scores: np.ndarray, mask: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """``scores`` have mean 0 and variance 1 in the mask, and are 0 outside it."""
    halves = [fft.next_fast_len(size, real=True) for size in mask.shape]
    weights = _weight_spectrum(halves, spacing)
    rows, columns = (np.r_[: half + 1, half - 1 : 0 : -1] for half in halves[1:])
    layers = [fft.rfft(layer, 2 * halves[0], axis=0) for layer in (mask * 1.0, scores, scores * scores)]
    total = products = squares = 0.0
    step = max(_SLAB // (len(rows) * len(columns)), 1)
    for start in range(0, len(weights), step):
        weight = weights[start : start + step].take(rows, 1).take(columns, 2)
        ones, z, z2 = (fft.fft(fft.fft(part[start : start + step], len(rows), 1), len(columns), 2) for part in layers)
        weighted = ones * weight
        total += np.vdot(ones, weighted).real
        squares += np.vdot(z2, weighted).real
        products += np.vdot(z, z * weight).real
    return products / total, (1 - 1 / np.count_nonzero(mask)) * (squares - products) / total


def _weight_spectrum(halves: list[int], spacing: np.ndarray) -> np.ndarray:
    """One octant of it, since the weights are even. Planes that stand for their conjugates too count twice."""
    steps = np.ix_(*(np.arange(half + 1) * size for half, size in zip(halves, spacing, strict=True)))
    distances = np.sqrt(sum(step**2 for step in steps))
    distances[0, 0, 0] = np.inf
    spectrum = fft.dctn(1 / distances, type=1)
    spectrum[1:-1] *= 2
    return spectrum
