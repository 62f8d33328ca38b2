"""How round a mask is, and how far out in it a point lies."""

import numpy as np

from .voxels import Index


class Ellipsoid:
    """The solid ellipsoid with the centre and second moments of a mask.

    >>> ball = Ellipsoid(np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0) < 8, np.ones(3))
    >>> round(ball.compactness, 1), round(ball.outward((14, 10, 10)), 1)
    (1.0, 0.5)
    """

    def __init__(self, mask: np.ndarray, spacing: np.ndarray) -> None:
        voxels = np.argwhere(mask)
        self.centre = voxels.mean(axis=0)
        """As an index."""
        self.millilitres = float(len(voxels) * spacing.prod() / 1000)
        """Of the mask."""
        self._form = 5 * (np.cov(voxels.T, bias=True) + np.eye(3) / 12)
        self.compactness = float(len(voxels) / (4 / 3 * np.pi * np.sqrt(np.linalg.det(self._form))))
        """The mask's volume over the ellipsoid's: 1 at most, and 0.75 for two balls that touch."""

    def outward(self, point: Index | np.ndarray) -> float:
        """0 for an index at the centre, and 1 on the surface."""
        offset = point - self.centre
        return float(np.sqrt(offset @ np.linalg.solve(self._form, offset)))
