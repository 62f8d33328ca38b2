"""What the graph and fractal families both need to know about a lesion."""

import numpy as np

from ..processing.lesion import Lesion

ROUNDING = 1e-11
"""Values that differ by less than this share of their size are taken as equal."""


def spatial_axes(lesion: Lesion) -> np.ndarray:
    """For each axis, whether it counts: all three do, but for the one across a 2D image."""
    axes = np.ones(3, dtype=bool)
    if lesion.settings.dimensions == 2:
        axes[2 - np.argmin(lesion.native.mask.shape[::-1])] = False
    return axes
