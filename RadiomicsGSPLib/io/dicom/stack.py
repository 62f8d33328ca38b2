"""The voxel grid that slices or frames form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..volume import affine_from
from .header import Header, disagreement

SAME_PLANE = 0.005
"""Positions closer than this, in mm, are one."""


@dataclass(frozen=True)
class Stack:
    """Parallel slices of one size."""

    directions: np.ndarray
    """Columns: along a row, down a column, and the normal."""
    pixel: np.ndarray
    """Size in mm along the first two."""
    positions: np.ndarray
    """Of each slice's first pixel."""

    @classmethod
    def of(cls, headers: Sequence[Header]) -> Self:
        along, down = _shared(headers, "ImageOrientationPatient", 6, 1.1e-3).reshape(2, 3)
        directions = np.column_stack([along, down, np.cross(along, down)])
        if np.abs(directions.T @ directions - np.eye(3)).max() > 1e-3:
            directions = _squared_up(directions, headers[0])
        pixel = _shared(headers, "PixelSpacing", 2, 1e-4)[::-1]  # DICOM gives the distance between rows first
        if pixel.min() <= 0:
            raise headers[0].invalid("PixelSpacing")
        positions = np.array([header.numbers("ImagePositionPatient", 3) for header in headers])
        return cls(directions / np.linalg.norm(directions, axis=0), pixel, positions)

    @property
    def heights(self) -> np.ndarray:
        """Each slice's place along the normal, in mm."""
        return self.positions @ self.directions[:, 2]

    @property
    def rounding(self) -> float:
        """The coarsest unit, in mm, of which all coordinates that change from slice to slice are multiples."""
        changing = self.positions[:, np.ptp(self.positions, axis=0) > 0]
        return next(
            (unit for unit in (1, 0.5, 0.1, 0.01) if np.abs((changing / unit + 0.5) % 1 - 0.5).max(initial=0) < 1e-3), 0
        )

    def shifts(self) -> np.ndarray:
        """How far each slice lies sideways from the lowest, as by gantry tilt: in pixels along a row and a column.

        All are 0 if rounding explains them. Rounding jumps, whereas a tilt grows steadily.
        """
        drift = (self.positions - self.positions[self.heights.argmin()]) @ self.directions[:, :2]
        shifts = drift / self.pixel
        if np.abs(shifts).max() <= 0.1:
            return np.zeros_like(shifts)
        rise = self.heights - self.heights.min()
        steady = np.abs(shifts * rise.max() - np.outer(rise, shifts[rise.argmax()])).max() < 0.01 * rise.max()
        return np.zeros_like(shifts) if not steady and np.abs(drift).max() <= 1.5 * self.rounding else shifts

    def affine(self, step: float) -> np.ndarray:
        """Of the grid that starts at the lowest slice."""
        return affine_from(self.directions, [*self.pixel, step], self.positions[self.heights.argmin()])


def _squared_up(directions: np.ndarray, header: Header) -> np.ndarray:
    """The nearest axes at right angles, for direction cosines that were rounded to as few as two decimals."""
    if np.abs(directions.T @ directions - np.eye(3)).max() > 0.025:
        raise header.invalid("ImageOrientationPatient")
    left, _, right = np.linalg.svd(directions)
    return left @ right


def _shared(headers: Sequence[Header], key: str, count: int, tolerance: float) -> np.ndarray:
    values = headers[0].numbers(key, count)
    for header in {header.text(key): header for header in headers}.values():
        if np.abs(header.numbers(key, count) - values).max() > tolerance:
            raise disagreement(headers[0], header, key)
    return values


def planes_of(heights: np.ndarray, tolerance: float = SAME_PLANE) -> list[np.ndarray]:
    """The indices that share each distinct height, from low to high."""
    order = np.argsort(heights, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(heights[order]) > tolerance) + 1)


def levels_of(heights: np.ndarray) -> np.ndarray:
    """The distinct heights, from low to high."""
    return np.array([heights[plane[0]] for plane in planes_of(heights)])


def runs_of(gaps: np.ndarray, tolerance: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each gap, the number of the run of equal gaps that it is in, and the length of that run."""
    runs = np.cumsum(np.abs(np.diff(gaps, prepend=np.inf)) > tolerance)
    return runs, np.bincount(runs)[runs]
