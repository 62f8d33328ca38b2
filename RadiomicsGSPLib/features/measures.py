"""What the graph and fractal families have in common."""

import numpy as np

from ..processing.lesion import Lesion

ROUNDING = 1e-10
"""Values that differ by less than this share of their size are taken as equal."""


def spatial_axes(lesion: Lesion) -> np.ndarray:
    """For each axis, whether it counts: all three do, but for the last of a 2D image."""
    return np.arange(3) < lesion.settings.dimensions
