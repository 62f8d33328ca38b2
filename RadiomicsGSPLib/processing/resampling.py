"""The grid that features are measured on. Only the boxes that are asked for are ever computed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.errors import SettingsError
from ..core.geometry import Box, affine_of_box, bounding_box, box_shape, box_within, grow_box, to_world
from .scan import Scan
from .separable import along, axis_matrix, fold, snap

MAX_VOXELS = 2**27
"""The most voxels that are resampled or filtered at once."""
MAX_LESION_VOXELS = 2**25
"""The most voxels in a lesion's bounding box, after resampling."""

_POLE = np.sqrt(3) - 2
_SPLINE_PREFILTER = np.sqrt(3) * _POLE ** np.abs(np.arange(-24, 25))  # beyond 24 voxels it is below 1e-13
_SPLINE_TAPS = np.array([np.convolve(_SPLINE_PREFILTER, tap) for tap in np.eye(4)])


@dataclass(frozen=True)
class Lattice:
    """Along each axis, voxel k lies at index ``first + k * step`` of the scan."""

    scan: Scan
    first: np.ndarray
    step: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def of(cls, scan: Scan, lesion: Box | None = None) -> "Lattice":
        """IBSI's grid, centred on the scan; or PyRadiomics', which starts at its corner and ends near ``lesion``."""
        settings, size, old = scan.settings, np.array(scan.image.array.shape), scan.image.spacing
        new = np.array(settings.resampling.spacing)
        thick = np.array(box_shape(lesion)) if lesion and settings.convention == "pyradiomics" else size
        step = np.where((new > 0) & (thick > 1) & (np.abs(new / old - 1) > 1e-6), new / old, 1.0)
        count = np.ceil(size / step * (1 - 1e-7))
        if settings.convention == "ibsi":
            return cls(scan, (size - 1 - step * (count - 1)) / 2, step, tuple(map(int, count)))
        low, high = np.zeros(3), count - 1
        if lesion and (new.any() or settings.pyradiomics.pre_crop):
            pad, outward = settings.pyradiomics.pad_distance, (step != 1).any() / 2
            low = np.maximum(np.floor(np.array([axis.start - outward for axis in lesion]) / step - pad), 0)
            high = np.minimum(np.ceil(np.array([axis.stop - 1 + outward for axis in lesion]) / step + pad), high)
        return cls(scan, (low + 0.5) * step - 0.5, step, tuple(map(int, high - low + 1)))

    @property
    def spacing(self) -> np.ndarray:
        return self.scan.image.spacing * self.step

    def affine(self, box: Box) -> np.ndarray:
        affine = self.scan.image.affine * [*self.step, 1]
        affine[:3, 3] = to_world(self.scan.image.affine, self.first)
        return affine_of_box(affine, box)

    def values(self, box: Box) -> tuple[np.ndarray, np.ndarray | None]:
        """The image in a box, and which voxels lie nearest to one without a value (None if none do)."""
        _refuse_over(box, MAX_VOXELS, "The part of the image to resample and filter")
        settings = self.scan.settings
        source, interpolate = self._interpolator(box, settings.resampling.interpolation)
        values, missing = self.scan.read(source)
        if (self.step != 1).any():
            values = snap(interpolate(values), np.abs(values).max())
        if settings.resampling.whole_numbers:
            values = np.rint(values)
        if missing is not None:
            nearest, pick = self._interpolator(box, "nearest")
            missing = pick(missing[box_within(nearest, source)].astype(float)) > 0.5
        return values, missing

    def mask(self, mask: np.ndarray, native: Box) -> tuple[np.ndarray, Box]:
        """A mask that fills the scan's box ``native``, resampled, and its bounding box here."""
        starts, stops = np.array([(axis.start - 1, axis.stop) for axis in native]).T
        ends = zip(np.floor((starts - self.first) / self.step), np.ceil((stops - self.first) / self.step), strict=True)
        box = grow_box(tuple(slice(int(low), int(high) + 1) for low, high in ends), 0, self.shape)
        _refuse_over(box, MAX_LESION_VOXELS, "The lesion's bounding box")
        source, interpolate = self._interpolator(box, self.scan.settings.resampling.mask_interpolation)
        both = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(source, native, strict=True))
        pasted = np.zeros(box_shape(both))
        pasted[box_within(native, both)] = mask
        resampled = interpolate(pasted[box_within(source, both)]) >= 0.5 - 5e-7  # exact halves count, despite noise
        tight = bounding_box(resampled)
        placed = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(box, tight, strict=True))
        return np.ascontiguousarray(resampled[tight]), placed

    def _interpolator(self, box: Box, method: str) -> tuple[Box, Callable[[np.ndarray], np.ndarray]]:
        """The scan's box that a box of this grid draws on, and the function from the one's values to the other's."""
        source, matrices = [], {}
        itk = self.scan.settings.convention == "pyradiomics"
        for axis, (part, size) in enumerate(zip(box, self.scan.image.array.shape, strict=True)):
            positions = self.first[axis] + self.step[axis] * np.arange(part.start, part.stop)
            if self.step[axis] == 1:
                source.append(slice(int(positions[0]), int(positions[-1]) + 1))
                continue
            indices, weights = _taps(positions, method)
            indices = fold(indices, size, "reflect" if itk and method == "cubic" else "nearest")
            if itk:
                weights = weights * (positions < size - 0.5)[:, None]
            low, high = int(indices.min()), int(indices.max()) + 1
            source.append(slice(low, high))
            matrices[axis] = axis_matrix(indices - low, weights, high - low)

        def interpolate(values: np.ndarray) -> np.ndarray:
            for axis, matrix in matrices.items():
                values = along(matrix, values, axis)
            return values

        return tuple(source), interpolate


def _taps(positions: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the voxels that it draws on and their weights."""
    if method == "nearest":
        return np.floor(positions + 0.5 + 1e-9).astype(int)[:, None], np.ones((len(positions), 1))
    below = np.floor(positions).astype(int)[:, None]
    t = positions[:, None] - below
    if method == "linear":
        return below + np.arange(2), np.hstack([1 - t, t])
    basis = np.hstack([(1 - t) ** 3, 4 - 6 * t**2 + 3 * t**3, 4 - 6 * (1 - t) ** 2 + 3 * (1 - t) ** 3, t**3]) / 6
    return below + np.arange(-25, 27), basis @ _SPLINE_TAPS


def _refuse_over(box: Box, limit: int, what: str) -> None:
    if np.prod(box_shape(box), dtype=float) > limit:
        raise SettingsError(
            f"{what} would be {' × '.join(map(str, box_shape(box)))} voxels, and the limit is {limit:,}. "
            "Choose a larger resampling.spacing."
        )
