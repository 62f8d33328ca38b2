"""The outward normals of the lesion's smoothed outline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ...processing.separable import along_axes
from .distribution import Distribution

_LARGEST_LATTICE = 2e6


@dataclass(frozen=True, eq=False)
class Normals:
    directions: np.ndarray
    """(n, 3) unit vectors in LPS."""
    areas: np.ndarray
    """(n,) shares of the surface; they sum to 1."""
    offsets: np.ndarray
    """(n, 3) from the lesion's centroid to each piece of surface, in LPS mm."""

    @cached_property
    def spread(self) -> np.ndarray:
        """The eigenvalues of the orientation tensor, mean(n nᵀ), falling. They sum to 1."""
        return np.linalg.eigvalsh(self.directions.T * self.areas @ self.directions)[::-1].clip(min=0)

    @cached_property
    def angles(self) -> Distribution:
        """In degrees, between the normal and the ray from the centroid: 0 on a sphere, over 90 facing inwards."""
        sines = np.linalg.norm(np.cross(self.directions, self.offsets), axis=1)
        return Distribution(np.degrees(np.arctan2(sines, (self.directions * self.offsets).sum(axis=1))), self.areas)


def normals_of(mask: np.ndarray, affine: np.ndarray, spacing: np.ndarray, axes: np.ndarray, sigma: float) -> Normals:
    """The gradient of the mask blurred by σ mm. Its length is the area of the contours through each point."""
    stride = max(sigma, np.cbrt(mask.size * spacing.prod() / _LARGEST_LATTICE))
    solid, blurs, slopes, places = mask.astype(float), [], [], []
    for axis, (size, step) in enumerate(zip(mask.shape, spacing, strict=True)):
        walls = (np.arange(size + 1) - 0.5) * step
        walls -= np.average(walls[1:] - step / 2, weights=solid.sum(axis=tuple({0, 1, 2} - {axis})))
        first, last = np.rint((walls[[0, -1]] + [-3 * sigma, 3 * sigma]) / stride)
        places.append((np.arange(first, last) + 0.5) * stride if axes[axis] else np.zeros(1))
        scores = (walls - places[-1][:, None]) / sigma
        blurs.append(np.diff(ndtr(scores)))
        slopes.append(np.diff(np.exp(-(scores**2) / 2)) * axes[axis])
    outward = np.stack([along_axes(solid, [*blurs[:a], slopes[a], *blurs[a + 1 :]]) for a in range(3)], axis=-1)
    lengths = np.sqrt(np.einsum("...i,...i", outward, outward))
    near = np.nonzero(lengths > 0.01 * lengths.max())
    offsets = np.column_stack([place[index] for place, index in zip(places, near, strict=True)])
    to_lps = (affine[:3, :3] / spacing).T
    return Normals(
        outward[near] / lengths[near][:, None] @ to_lps, lengths[near] / lengths[near].sum(), offsets @ to_lps
    )
