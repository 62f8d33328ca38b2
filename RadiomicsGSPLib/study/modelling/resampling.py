"""Figures of out-of-fold predictions, with intervals that resample patients.

A figure is the mean over the repeats of cross-validation. Each bootstrap draw takes patients with replacement and one
repeat, so an interval holds the luck of both the cohort and the folds, and more repeats do not narrow it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..statistics.shares import wilson_bounds

DRAWS = 1000
Z = 1.959964
STRETCH = 1.15
"""The bootstrap does not refit the models, so it misses how much they vary with their training patients. Without this
factor, the AUC's interval covers 87% in simulated cohorts of 50."""

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From one repeat's predictions [row], its folds [row] and weights [draw, row] to figures [draw, ...]."""


@dataclass(frozen=True, eq=False)
class Resampler:
    """Scores all models on the same draws, so that their differences are paired. Predictions are [repeat, row]."""

    patients: np.ndarray
    folds: np.ndarray
    """Each row's test fold, indexed [repeat, row]."""
    seed: int

    @cached_property
    def weights(self) -> np.ndarray:
        """How often each draw holds each row."""
        names, codes = np.unique(self.patients, return_inverse=True)
        count = len(names)
        drawn = (
            np.random.default_rng(self.seed).integers(count, size=(DRAWS, count)) + count * np.arange(DRAWS)[:, None]
        )
        return np.bincount(drawn.ravel(), minlength=DRAWS * count).reshape(DRAWS, count)[:, codes].astype(float)

    def repeats(self, measure: Measure, predictions: np.ndarray) -> np.ndarray:
        """The measure in each repeat."""
        once = np.ones((1, len(self.patients)))
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.concatenate([measure(*one, once) for one in zip(predictions, self.folds, strict=True)])

    def estimate(self, measure: Measure, predictions: np.ndarray) -> np.ndarray:
        return mean(self.repeats(measure, predictions))

    def draws(self, measure: Measure, predictions: np.ndarray) -> np.ndarray:
        """The measure in each draw; NaN where it has no value."""
        repeats = zip(predictions, self.folds, np.array_split(self.weights, len(predictions)), strict=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.concatenate([measure(*one) for one in repeats])

    def with_interval(
        self, name: str, measure: Measure, predictions: np.ndarray, sizes: ArrayLike = np.inf
    ) -> dict[str, np.ndarray]:
        """For ``sizes``, see ``share_interval``."""
        estimate = self.estimate(measure, predictions)
        low, high = share_interval(self.draws(measure, predictions), estimate, sizes)
        return {name: estimate, f"{name}_low": low, f"{name}_high": high}


def mean(values: np.ndarray) -> np.ndarray:
    """Of each column, over the rows that have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)


def interval(draws: np.ndarray) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of each column, over the draws that have a value."""
    ordered = np.sort(draws.reshape(len(draws), -1), axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    outside = (0.025 * last).astype(int)
    return np.take_along_axis(ordered, np.array([outside, last - outside]), 0)


def stretched_interval(draws: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    return estimates + STRETCH * (interval(draws) - estimates)


def share_interval(draws: np.ndarray, shares: np.ndarray, sizes: ArrayLike) -> np.ndarray:
    """Of figures from 0 to 1: at least as wide as Wilson's interval for a share among so many patients.

    If no patient of ten is missed, then none is in any draw either, and the bootstrap's interval has no width.
    """
    bounds = stretched_interval(draws, shares)
    low, high = wilson_bounds(shares, (STRETCH * Z) ** 2 / np.maximum(sizes, 1e-9))
    return np.array([np.fmin(bounds[0], low), np.fmax(bounds[1], high)]).round(12).clip(0, 1)
