"""How thick the slices were on which contours were drawn. An RTSTRUCT does not say, so the gaps have to."""

from collections.abc import Iterable

import numpy as np

from ...core.image import Image
from .stack import planes_of, runs_of

FLAT = 0.12
"""How far, in mm, rounding may take a point from its plane."""
_THICKEST_SLICE = 10 + FLAT
"""Planes further apart than this, in mm, are separate parts rather than neighbouring slices."""
_THICKEST_USUAL = 6 + FLAT
"""A wider gap, in mm, is as likely to lie between two lesions of one slice each."""


def original_slabs(image: Image, heights: np.ndarray, normal: np.ndarray) -> np.ndarray | None:
    """The bounds of planes that are slices of the uneven series from which the image was resampled; else None.

    ``heights`` are in mm along ``normal``, from the origin of LPS.
    """
    original = image.provenance.get("original_slices")
    cosine = normal @ original["normal"] if original else 0
    if not original or abs(cosine) < 1 - 1e-6:
        return None
    known = np.sort(np.sign(cosine) * np.array(original["at"]))
    nearest = np.abs(known - heights[:, None]).argmin(axis=1)
    if np.abs(known[nearest] - heights).max() > FLAT:
        return None
    padded = np.pad(known, 1, "reflect", reflect_type="odd")
    bounds = (padded[1:] + padded[:-1]) / 2
    return np.column_stack([bounds[nearest], bounds[nearest + 1]])


def slabs_of(levels: np.ndarray, others: Iterable[np.ndarray], step: float, on_slices: bool) -> tuple[np.ndarray, bool]:
    """Each plane's lower and upper bound, and whether any thickness is a guess.

    ``others`` are the planes of each other structure of the set. They are consulted if these ``levels`` leave a doubt,
    unless they interleave with them, as those of another series do. ``step`` is the image's slice spacing.
    """
    slabs, guessed = _by_gaps(levels, step, on_slices)
    if not guessed.any():
        return slabs, False
    every = np.concatenate([levels, *(other for other in others if not _interleave(levels, other))])
    planes = planes_of(every, FLAT)
    known = np.array([every[plane.min()] for plane in planes])
    own = np.abs(known - levels[:, None]).argmin(axis=1)
    slabs, guessed = _by_gaps(known, step, on_slices)
    return slabs[own], bool(guessed[own].any())


def _interleave(levels: np.ndarray, other: np.ndarray) -> bool:
    within = levels[(levels > other.min()) & (levels < other.max())]
    return bool((np.abs(other - within[:, None]).min(axis=1) > FLAT).any())


def _by_gaps(levels: np.ndarray, step: float, on_slices: bool) -> tuple[np.ndarray, np.ndarray]:
    """A slab reaches halfway to a neighbouring slice, and elsewhere as far as the nearest slices do."""
    gaps = np.diff(levels)
    joined, lengths = _neighbours(gaps, step, on_slices)
    half = np.full(len(levels), step / 2)
    if joined.any():
        nearest = np.abs((levels[:-1] + gaps / 2)[joined] - levels[:, None]).argmin(axis=1)
        half = gaps[joined][nearest] / 2
    up, down = (np.where(joined, gaps / 2, np.minimum(gaps / 2, side)) for side in (half[:-1], half[1:]))
    slabs = np.column_stack([levels - np.append(half[0], down), levels + np.append(up, half[-1])])
    if on_slices and np.isclose(gaps, step, rtol=0.2).any() and np.allclose(2 * half, step, rtol=0.2):
        return slabs, np.zeros(len(levels), bool)  # the image's own slices
    sure = joined & ((gaps <= _THICKEST_USUAL) | (lengths > 2)) & (joined & (lengths > 1)).any()
    return slabs, ~(np.append(sure, False) | np.append(False, sure))


def _neighbours(gaps: np.ndarray, step: float, on_slices: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which gaps lie between neighbouring slices, and the length of the run of equal gaps that each is in.

    The spacing may change along the series, so besides the usual gap, any run of equal gaps counts. On the image's own
    slices it has to be longer, since two equal gaps there are more likely slices without a contour.
    """
    _, lengths = runs_of(gaps, FLAT)
    widest = _THICKEST_SLICE if (lengths > 1).any() else 0 if on_slices else _THICKEST_USUAL
    possible = gaps <= max(widest, 1.5 * step)
    usual = np.quantile(gaps[possible], 0.5, method="lower") if possible.any() else 0
    joined = possible & ((gaps < 1.5 * usual) | (lengths >= (3 if on_slices else 2)))
    beside = np.pad(gaps * joined, 1)
    return joined | (gaps < 1.5 * np.maximum(beside[:-2], beside[2:])), lengths
