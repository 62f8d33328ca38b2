"""Box counting and gliding boxes, in two or three dimensions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.errors import Undefined
from ...core.geometry import spacing_of
from ...processing.lesion import Lesion
from ...processing.separable import along_axes
from ..measures import ROUNDING, spatial_axes

MIN_SCALES = 3
_OFFSETS = 3
"""Grid offsets per axis."""
_FITS = 0.75
"""A scale is too wide for the lesion unless some box has this share inside it."""


@dataclass(frozen=True, eq=False)
class FractalAnalysis:
    """The box-counting fit and the lacunarity curve."""

    scales: np.ndarray
    """(s,) the usable box sides, rising."""
    unit: str
    """Of the scales: ``mm``, or ``vox`` for voxels."""
    thresholds: tuple[float, ...]
    counts: np.ndarray
    """(t, s) occupied boxes, per threshold and scale."""
    lacunarities: np.ndarray
    """(s,)"""

    @cached_property
    def _line(self) -> np.ndarray:
        return np.polyfit(np.log(self.scales), np.log(self.counts).T, 1)

    @property
    def fitted(self) -> np.ndarray:
        """(t, s) the counts on the fitted lines."""
        slopes, intercepts = self._line[..., None]
        return np.exp(intercepts) * self.scales**slopes

    @property
    def dimension(self) -> float:
        return round(float(-self._line[0].mean()), 12) + 0.0

    @property
    def r2(self) -> float:
        spread = np.log(self.counts).var(axis=1)
        if spread.min() < ROUNDING:
            raise Undefined("every scale has the same number of boxes")
        return float(1 - np.mean(np.log(self.counts / self.fitted).var(axis=1) / spread))

    @property
    def lacunarity(self) -> float:
        return float(self.lacunarities.mean())

    def lacunarity_at(self, side: float) -> float:
        if side not in self.scales:
            raise Undefined("a scale is finer than the scan's voxels, or too wide for the lesion")
        return float(self.lacunarities[self.scales == side][0])


def analyse_fractal(lesion: Lesion) -> FractalAnalysis:
    """Raises ``Undefined`` below three usable scales, or if no voxel lies above a threshold."""
    settings = lesion.settings.fractal
    scales = lesion.shared("fractal", lambda: _usable_scales(lesion))
    quantiles = sorted({*settings.thresholds, settings.lacunarity_threshold})
    levels = np.quantile(lesion.intensities, quantiles) + ROUNDING * np.abs(lesion.intensities).max()
    if lesion.intensities.max() <= levels[-1]:
        raise Undefined(f"no voxel is brighter than the {quantiles[-1]:g} quantile")
    above = {
        quantile: (lesion.intensity_mask & (lesion.values > level)).astype(np.float32)  # its sums are whole, so exact
        for quantile, level in zip(quantiles, levels, strict=True)
    }
    return FractalAnalysis(
        scales=np.array([scale.side for scale in scales], dtype=float),
        unit=settings.unit,
        thresholds=settings.thresholds,
        counts=np.array([[scale.count(above[quantile]) for scale in scales] for quantile in settings.thresholds]),
        lacunarities=np.array([scale.lacunarity(above[settings.lacunarity_threshold]) for scale in scales]),
    )


@dataclass(frozen=True, eq=False)
class _Boxes:
    """Boxes of one size, with a weight for each."""

    windows: list[np.ndarray]
    """Per axis, which voxels each box holds."""
    weights: np.ndarray
    voxels: np.ndarray
    """How many voxels a box's mass is a share of; never 0."""


@dataclass(frozen=True, eq=False)
class _Scale:
    side: float
    tiles: _Boxes
    gliders: _Boxes

    def count(self, bright: np.ndarray) -> float:
        return float(np.vdot(self.tiles.weights, along_axes(bright, self.tiles.windows) > 0))

    def lacunarity(self, bright: np.ndarray) -> float:
        """Λ = 1 + variance / mean² of the windows' mass."""
        density, weights = along_axes(bright, self.gliders.windows) / self.gliders.voxels, self.gliders.weights
        return float(np.vdot(weights, density**2) * weights.sum() / np.vdot(weights, density) ** 2)


def _windows(size: int, starts: np.ndarray, side: float) -> np.ndarray:
    beyond = np.arange(size) - starts[:, None] + 1e-6
    return ((beyond >= 0) & (beyond < side)).astype(np.float32)


def _paper_scale(lesion: Lesion, side: float) -> _Scale | None:
    """One tiling of the bounding box, and every window that fits in it."""
    shape = np.array(lesion.mask.shape)
    sides = np.where(spatial_axes(lesion), int(side), 1)
    if (sides > shape).any():
        return None

    def boxes(stops: np.ndarray, strides: np.ndarray) -> _Boxes:
        windows = [_windows(shape[a], np.arange(0, stops[a], strides[a]), sides[a]) for a in range(3)]
        return _Boxes(windows, np.ones([len(window) for window in windows]), np.array(float(sides.prod())))

    return _Scale(side, tiles=boxes(shape, sides), gliders=boxes(shape - sides + 1, np.ones(3)))


def _lesion_scale(lesion: Lesion, side: float) -> _Scale | None:
    """Tilings at several offsets, in which each box counts for the share of it that lies in the region."""
    axes, mask = spatial_axes(lesion), lesion.intensity_mask
    sides = np.where(axes, side / lesion.spacing, 1)
    coarsest = np.maximum(spacing_of(lesion.native.affine), lesion.spacing)[axes].max()
    if side < coarsest * (1 - 1e-6) or np.count_nonzero(mask) < np.prod(2 * sides[axes]):
        return None
    starts = [
        np.arange(width / _OFFSETS - width, size - 1 + 1e-6, width / _OFFSETS) if spatial else np.zeros(1)
        for size, width, spatial in zip(mask.shape, sides, axes, strict=True)
    ]
    windows = [_windows(*axis) for axis in zip(mask.shape, starts, sides, strict=True)]
    x, y, z = (
        np.ceil(first + width - 1e-6) - np.ceil(first - 1e-6) for first, width in zip(starts, sides, strict=True)
    )
    inside = along_axes(mask.astype(np.float32), windows).astype(float)
    shares = inside / (x[:, None, None] * y[:, None] * z).clip(min=1)
    if shares.max() < _FITS:
        return None
    boxes = _Boxes(windows, shares / _OFFSETS ** axes.sum(), inside.clip(min=1))
    return _Scale(side, tiles=boxes, gliders=boxes)


def _usable_scales(lesion: Lesion) -> list[_Scale]:
    settings = lesion.settings.fractal
    make = _paper_scale if settings.recipe == "paper" else _lesion_scale
    scales = [scale for side in settings.sides if (scale := make(lesion, side))]
    if len(scales) < MIN_SCALES or not lesion.intensity_mask.any():
        raise Undefined(f"fewer than {MIN_SCALES} scales lie between the scan's voxel size and the lesion's width")
    return scales
