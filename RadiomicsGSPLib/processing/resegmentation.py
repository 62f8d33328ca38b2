"""IBSI's re-segmentation: which voxels of a region stay in the intensity mask."""

import numpy as np

from ..core.settings.model import Resegmentation


def resegment(values: np.ndarray, mask: np.ndarray, settings: Resegmentation) -> np.ndarray:
    """The intersection of the range mask and the outlier mask, each judged on all of ``mask``."""
    if (settings.low is None and settings.high is None and settings.outlier_sigmas is None) or not mask.any():
        return mask
    inside = values[mask]
    mean, deviation = inside.mean(), inside.std()
    zero, one = {"absolute": (0, 1), "relative": (0, inside.max()), "sigma": (mean, deviation)}[settings.mode]
    kept = mask.copy()
    if settings.low is not None:
        kept &= values >= zero + settings.low * one
    if settings.high is not None:
        kept &= values <= zero + settings.high * one
    if settings.outlier_sigmas is not None:
        kept &= np.abs(values - mean) <= settings.outlier_sigmas * deviation
    return kept
