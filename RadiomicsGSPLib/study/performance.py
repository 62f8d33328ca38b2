"""How good out-of-fold probabilities are, with intervals that resample patients.

A figure is the mean over the repeats of cross-validation. Each bootstrap draw takes patients with replacement and one
repeat, so an interval holds the luck of both the cohort and the folds, and more repeats do not narrow it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

METRICS = ("auc", "accuracy", "sensitivity", "specificity", "precision", "f_score", "brier")
DRAWS = 1000
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
_CALIBRATION_BINS = 5

Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From one repeat's probabilities [row] and weights [draw, row] to figures [draw, ...]."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores all models on the same draws, so that their differences are paired."""

    y: np.ndarray
    patients: np.ndarray
    threshold: float
    seed: int

    @cached_property
    def weights(self) -> np.ndarray:
        """How often each draw holds each row."""
        names, codes = np.unique(self.patients, return_inverse=True)
        counts = np.random.default_rng(self.seed).multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
        return counts[:, codes].astype(float)

    def estimate(self, measure: Measure, probabilities: np.ndarray) -> np.ndarray:
        """``probabilities`` is indexed [repeat, row]."""
        with np.errstate(invalid="ignore"):
            repeats = np.concatenate([measure(one, np.ones((1, len(self.y)))) for one in probabilities])
        return pd.DataFrame(repeats).mean().to_numpy()

    def draws(self, measure: Measure, probabilities: np.ndarray, left_out: bool = False) -> np.ndarray:
        """The measure in each draw, or among the patients that the draw left out; NaN where it has no value."""
        shares = np.array_split((self.weights == 0) * 1.0 if left_out else self.weights, len(probabilities))
        with np.errstate(invalid="ignore"):
            return np.concatenate([measure(*pair) for pair in zip(probabilities, shares, strict=True) if len(pair[1])])

    def metrics(self, p: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """In the order of ``METRICS``."""
        y, called = self.y == 1, p >= self.threshold
        tp, fp, fn, tn = (weights @ cell for cell in (called & y, called & ~y, ~called & y, ~called & ~y))
        total = tp + fp + fn + tn
        fpr, tpr = self._roc_points(p, weights)
        return np.column_stack(
            [
                np.trapezoid(tpr, fpr),
                (tp + tn) / total,
                tp / (tp + fn),
                tn / (tn + fp),
                tp / (tp + fp),
                2 * tp / (2 * tp + fp + fn),
                weights @ (p - y) ** 2 / total,
            ]
        )

    def _roc_points(self, p: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        order = np.argsort(-p)
        last_of_tie = np.append(np.diff(p[order]) != 0, True)
        counts = [(weights * (self.y == value))[:, order].cumsum(axis=1)[:, last_of_tie] for value in (0, 1)]
        return [np.pad(count, ((0, 0), (1, 0))) / count[:, -1:] for count in counts]

    def _sensitivities(self, p: np.ndarray, weights: np.ndarray) -> np.ndarray:
        curves = zip(*self._roc_points(p, weights), strict=True)
        return np.array([np.interp(_FALSE_POSITIVE_RATES + 1e-12, fpr, tpr) + 0 * fpr[0] for fpr, tpr in curves])

    def _with_interval(self, name: str, measure: Measure, probabilities: np.ndarray) -> dict[str, np.ndarray]:
        low, high = interval(self.draws(measure, probabilities))
        return {name: self.estimate(measure, probabilities), f"{name}_low": low, f"{name}_high": high}

    def roc(self, probabilities: np.ndarray) -> pd.DataFrame:
        curve = self._with_interval("sensitivity", self._sensitivities, probabilities)
        return pd.DataFrame({"false_positive_rate": _FALSE_POSITIVE_RATES, **curve})

    def calibration(self, probabilities: np.ndarray) -> pd.DataFrame:
        """The observed share of positives in each fifth of the predicted probabilities."""
        edges = np.quantile(probabilities, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1])

        def observed(p: np.ndarray, weights: np.ndarray) -> np.ndarray:
            inside = np.digitize(p, edges)[:, None] == np.arange(_CALIBRATION_BINS)
            return (weights * self.y) @ inside / (weights @ inside)

        predicted = pd.Series(probabilities.ravel()).groupby(np.digitize(probabilities.ravel(), edges)).mean()
        table = pd.DataFrame(self._with_interval("observed", observed, probabilities))
        return pd.concat([predicted.rename("predicted"), table], axis=1, join="inner")


def interval(draws: np.ndarray) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of each column, over the draws that have a value."""
    return pd.DataFrame(draws).quantile([0.025, 0.975]).to_numpy()
