"""95% intervals for a fixed model in new patients. They count patients, however many lesions each has.

A percentile bootstrap has no width where a small cohort happens to be sorted perfectly. These are score intervals
instead, whose number of cases follows from the variance between patients.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ..modelling.outcome import Outcome
from ..statistics.shares import clopper_pearson_bounds, wilson_bounds

FEWEST_EVENTS = 5
"""With fewer patients in a class, or fewer events, no interval is given."""
_MOST_GROUPS = 200
_Z = ndtri(0.975)

Measure = Callable[[np.ndarray], np.ndarray]
"""From the rows' weights [draw, row] to a figure [draw]."""


class Estimate(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def as_columns(estimates: dict[str, Estimate], with_intervals: bool = True) -> dict[str, float]:
    return {
        name + ending: number
        for name, estimate in estimates.items()
        for ending, number in zip(
            ("", "_low", "_high"), estimate if with_intervals else Estimate(estimate.value), strict=True
        )
    }


def jackknife(measure: Measure, patients: np.ndarray) -> tuple[float, float]:
    """A figure, and its variance from leaving out each patient in turn; in a large cohort, each 200th of them."""
    groups = np.unique(patients, return_inverse=True)[1] % _MOST_GROUPS
    weights = (groups != np.arange(-1, groups.max() + 1)[:, None]).astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = measure(weights)
    return float(figures[0]), float(figures[1:].var() * groups.max())


def _cases(share: float, variance: float, most: float) -> float:
    """How many independent cases would give a share this variance, but no more than ``most``."""
    return min(share * (1 - share) / variance, most) if variance > 1e-15 else most


def wilson(share: float, variance: float, most: float) -> Estimate:
    """For a figure between 0 and 1 that is nearly continuous, such as an AUC."""
    if np.isnan(share):
        return Estimate()
    low, high = wilson_bounds(share, _Z**2 / _cases(share, variance, most))
    return Estimate(share, max(low, 0), min(high, 1))


def clopper_pearson(share: float, variance: float, most: float) -> Estimate:
    """For a share of few cases, such as a sensitivity."""
    if np.isnan(share):
        return Estimate()
    return Estimate(share, *map(float, clopper_pearson_bounds(share, _cases(share, variance, most))))


def concordance(
    outcome: Outcome, predictions: np.ndarray, patients: np.ndarray, most: float, sites: np.ndarray | None = None
) -> Estimate:
    """The AUC or C-index; with ``sites``, of the pairs within each."""
    groups = np.ones(len(patients), int) if sites is None else np.unique(sites, return_inverse=True)[1] + 1
    return wilson(*jackknife(lambda weights: np.divide(*outcome.pairs(predictions, groups, weights)), patients), most)


def share_of(hits: np.ndarray, patients: np.ndarray) -> Estimate:
    """The share of rows that are hits.

    >>> np.round(share_of(np.ones(10, bool), np.arange(10)), 2).tolist()
    [1.0, 0.69, 1.0]
    """
    if not len(hits):
        return Estimate()
    return clopper_pearson(*jackknife(lambda w: w @ hits / w.sum(axis=1), patients), len(set(patients)))


def wald(value: float, variance: float, degrees_of_freedom: int) -> Estimate:
    half = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)
    return Estimate(value, value - half, value + half)
