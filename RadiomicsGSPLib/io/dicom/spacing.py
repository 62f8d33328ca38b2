"""The distance between slices, and whether an irregular one means rounding, a change of spacing or a missing slice."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.notes import Flag, Note, Private
from .header import Header
from .stack import Stack, runs_of

_WIDE = 1.5
"""A gap that is more times its neighbours than this has room for another slice."""


class Spacing(NamedTuple):
    step: float
    is_even: bool = True
    """If not, ``step`` is the one to resample to."""
    offset: float = 0
    """From the first slice's rounded position to its true one, along the normal."""
    notes: tuple[Note, ...] = ()


def slice_spacing(stack: Stack, headers: Sequence[Header]) -> Spacing:
    """Of slices that are sorted from low to high."""
    if len(headers) == 1:
        return Spacing(headers[0].number("SliceThickness") or 1)
    heights = stack.heights - stack.heights[0]
    gaps = np.diff(stack.heights)
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    for rounding in (0.0101, 0.101):  # positions are written with two decimals or more, and sometimes with one
        step = gaps[np.abs(gaps - usual) <= rounding].mean()
        if np.abs(heights - step * np.arange(len(heights))).max() <= 0.05 * step:  # as at the joins of PET beds
            return Spacing(float(step))
    if gaps.max() <= _WIDE * usual + 1e-6 and (fitted := _before_rounding(heights, stack, headers[0])):
        return fitted
    settled = _settled(gaps)
    _check_none_missing(gaps, settled, stack.heights, headers)
    finest = gaps[settled].min()
    return Spacing(float(gaps[settled & (gaps < 1.05 * finest + 0.101)].mean()), is_even=False)


def _before_rounding(heights: np.ndarray, stack: Stack, header: Header) -> Spacing | None:
    """An even spacing that gives these positions when rounded: the header's own if it fits."""
    places = np.arange(len(heights))
    width = stack.rounding * np.abs(stack.directions[:, 2]).sum() + 1e-6
    stated = []
    for key in ("SpacingBetweenSlices", "SliceThickness"):
        with suppress(InputError):
            stated.append(abs(header.number(key) or 0))
    steps = np.concatenate([stated, (heights[-1] + np.linspace(-width, width, 201)) / places[-1]])
    misfits = heights - steps[:, None] * places
    fitting = np.flatnonzero(np.ptp(misfits, axis=1) <= width)
    if not fitting.size:
        return None
    best = fitting[0] if fitting[0] < len(stated) else fitting[len(fitting) // 2]
    kind = Flag if stack.rounding > 0.2 * steps[best] else Note  # so coarse that it could hide uneven slices
    note = kind(
        "The slice positions are rounded to {rounding:g} mm; an even spacing of {step:.4g} mm fits them.",
        code="positions_rounded",
        rounding=stack.rounding,
        step=float(steps[best]),
    )
    return Spacing(float(steps[best]), offset=float(misfits[best].min() + misfits[best].max()) / 2, notes=(note,))


def _settled(gaps: np.ndarray) -> np.ndarray:
    """Which gaps are a spacing of their own: three equal ones in a row, or two at an end. Else, the usual gap."""
    runs, lengths = runs_of(gaps, np.clip(0.101, 0.05 * gaps, 0.25 * gaps))
    settled = (lengths >= 3) | ((lengths == 2) & ((runs == runs[0]) | (runs == runs[-1])))
    return settled if settled.any() else gaps == np.sort(gaps)[(len(gaps) - 1) // 2]


def _check_none_missing(gaps: np.ndarray, settled: np.ndarray, heights: np.ndarray, headers: Sequence[Header]) -> None:
    """A gap is a hole if it is wider than the spacing on both sides, or if the slices' numbers skip there too."""
    known = np.flatnonzero(settled)
    sides = (np.searchsorted(known, np.arange(len(gaps))) + np.array([[-1], [0]])).clip(0, len(known) - 1)
    usual = np.where(settled, gaps, gaps[known[sides]].max(axis=0))
    slices = _numbers_between(headers)
    for spacing in np.unique(gaps[settled].round(2)):
        usual[(slices > 1) & (np.abs(gaps / slices - spacing) < 0.05 * spacing)] = spacing
    worst = int((gaps / usual).argmax())
    if gaps[worst] <= _WIDE * usual[worst] + 1e-6:
        return
    missing = max(round(gaps[worst] / usual[worst]) - 1, 1)
    below, above = (
        Private(f"{heights[n]:.2f} mm ({headers[n].path.name})", f"{heights[n]:.2f} mm") for n in (worst, worst + 1)
    )
    raise InputError(
        "There is a gap of {gap:.4g} mm between the slices at {below} and {above}, but {usual:.4g} mm elsewhere. "
        "{missing} missing. Copy or export the whole series again.",
        code="missing_slice",
        gap=float(gaps[worst]),
        below=below,
        above=above,
        usual=float(usual[worst]),
        missing="1 slice is" if missing == 1 else f"{missing} slices are",
    )


def _numbers_between(headers: Sequence[Header]) -> np.ndarray:
    """For each gap, how many slices further InstanceNumber counts; 1 where the numbers say nothing."""
    with suppress(InputError):
        steps = np.diff([header.integer("InstanceNumber") for header in headers])
        if (steps > 0).all() or (steps < 0).all():
            return np.abs(steps) / np.abs(steps).min()
    return np.ones(len(headers) - 1)
