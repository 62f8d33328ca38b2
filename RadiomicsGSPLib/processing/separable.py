"""Linear operations that act on each axis alone."""

from collections.abc import Sequence

import numpy as np


def along_axes(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one (new size, old size) matrix to each axis of a 3D array."""
    x, y, z = matrices
    planes = (x @ array.reshape(len(array), -1)).reshape(len(x), *array.shape[1:])
    return ((y @ planes).reshape(-1, array.shape[2]) @ z.T).reshape(len(x), len(y), len(z))
