"""The graph paper's PET filters: an adaptive exponentially weighted moving average (EWMA), then sharpening."""

import numpy as np
from scipy import ndimage

from ..core.settings.papers import Enhancement

_SOBEL = np.array([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])[..., None]
_SHARPEN = np.array([[0.0, -1, 0], [-1, 5, -1], [0, -1, 0]])[..., None]


def enhance(slices: np.ndarray, settings: Enhancement) -> np.ndarray:
    """Filter whole axial slices: finite float64, indexed [x, y, z] in LPS order. Their edge pixels continue them."""
    if settings.ewma:
        weights = _weights(slices, settings)
        slices = _recurse(_recurse(slices, weights, axis=0), weights, axis=1)
    if settings.sharpen:
        slices = ndimage.correlate(slices, _SHARPEN, mode="nearest")
    return slices


def _weights(slices: np.ndarray, settings: Enhancement) -> np.ndarray:
    """Equation 6: α rises with the Sobel gradient, taken as a share of the slice's largest."""
    squared = sum(ndimage.correlate(slices, k, mode="nearest") ** 2 for k in (_SOBEL, _SOBEL.swapaxes(0, 1)))
    steepest = np.max(squared, axis=(0, 1))
    edge = -np.expm1(-squared / np.where(steepest > 0, steepest, 1) / (2 * settings.sigma**2))
    return settings.alpha_min + (settings.alpha_max - settings.alpha_min) * edge


def _recurse(slices: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    """Equation 1 along one axis: y[n] = α x[n] + (1 − α) y[n − 1], from y[0] = x[0]."""
    lines, alpha = slices.swapaxes(0, axis).copy(), weights.swapaxes(0, axis)
    for n in range(1, len(lines)):
        lines[n] = lines[n - 1] + alpha[n] * (lines[n] - lines[n - 1])
    return lines.swapaxes(0, axis)
