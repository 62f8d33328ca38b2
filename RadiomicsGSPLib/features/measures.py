"""What the graph and fractal families have in common."""

from collections.abc import Sequence

import numpy as np

from ..processing.lesion import Lesion
from ..processing.separable import along

ROUNDING = 1e-10
"""Values that differ by less than this share of their size are taken as equal."""


def spatial_axes(lesion: Lesion) -> np.ndarray:
    """For each axis, whether it counts: all three do, but for the last of a 2D image."""
    return np.arange(3) < lesion.settings.dimensions


def along_axes(values: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one (new size, old size) matrix to each axis of a 3D array."""
    for axis, matrix in enumerate(matrices):
        values = along(matrix, values, axis)
    return values
