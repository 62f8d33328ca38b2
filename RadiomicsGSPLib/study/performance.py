"""How good out-of-fold probabilities are, with intervals that resample patients.

A figure is the mean over the repeats of cross-validation. Each bootstrap draw takes patients with replacement and one
repeat, so an interval holds the luck of both the cohort and the folds, and more repeats do not narrow it.

The AUC and the ROC curve compare lesions of one test fold only. Each fold has its own model, which leans away from the
patients that it did not see, so pooled probabilities would put a weak model below chance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

METRICS = ("auc", "accuracy", "sensitivity", "specificity", "precision", "f_score", "brier")
DRAWS = 1000
_CHOICE_DRAWS = 200
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
_CALIBRATION_BINS = 5

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From one repeat's probabilities [row], its folds [row] and weights [draw, row] to figures [draw, ...]."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores all models on the same draws, so that their differences are paired."""

    y: np.ndarray
    patients: np.ndarray
    folds: np.ndarray
    """Each row's test fold, indexed [repeat, row]."""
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
            repeats = [measure(*one, np.ones((1, len(self.y)))) for one in zip(probabilities, self.folds, strict=True)]
        return pd.DataFrame(np.concatenate(repeats)).mean().to_numpy()

    def draws(self, measure: Measure, probabilities: np.ndarray) -> np.ndarray:
        """The measure in each draw; NaN where it has no value."""
        repeats = zip(probabilities, self.folds, np.array_split(self.weights, len(probabilities)), strict=True)
        with np.errstate(invalid="ignore"):
            return np.concatenate([measure(*one) for one in repeats])

    def aucs_in_and_out(self, probabilities: np.ndarray) -> np.ndarray:
        """The AUC over all repeats in some draws, and among the patients that each left out: indexed [2, draw]."""
        weights = np.vstack([self.weights[:_CHOICE_DRAWS], self.weights[:_CHOICE_DRAWS] == 0])
        right, pairs = np.sum([self._pairs(*one, weights) for one in zip(probabilities, self.folds, strict=True)], 0)
        with np.errstate(invalid="ignore"):
            return (right / pairs).reshape(2, -1)

    def metrics(self, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """In the order of ``METRICS``."""
        y, called = self.y == 1, p >= self.threshold
        tp, fp, fn, tn = (weights @ cell for cell in (called & y, called & ~y, ~called & y, ~called & ~y))
        total = tp + fp + fn + tn
        return np.column_stack(
            [
                np.divide(*self._pairs(p, folds, weights)),
                (tp + tn) / total,
                tp / (tp + fn),
                tn / (tn + fp),
                tp / (tp + fp),
                2 * tp / (2 * tp + fp + fn),
                weights @ (p - y) ** 2 / total,
            ]
        )

    def _rivals(self, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """Indexed [draw, positive row]: its weight, and that of its fold's negatives above it, level, and in all."""
        first = folds * len(p)
        place = first + np.unique(p, return_inverse=True)[1]
        negatives, positive = np.flatnonzero(self.y == 0), self.y == 1
        negatives = negatives[np.argsort(place[negatives])]
        below = np.pad(weights[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
        edges = (first, place, place + 1, first + len(p))
        start, low, high, end = (below[:, np.searchsorted(place[negatives], edge[positive])] for edge in edges)
        return weights[:, positive], end - high, high - low, end - start

    def _pairs(self, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each draw's pairs of a positive and a negative in one fold: those in the right order, and all."""
        own, above, level, rivals = self._rivals(p, folds, weights)
        return (own * (rivals - above - level / 2)).sum(axis=1), (own * rivals).sum(axis=1)

    def _sensitivities(self, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The folds' ROC curves, averaged by their numbers of pairs, so that the area is the AUC."""
        own, above, level, rivals = self._rivals(p, folds, weights)
        pairs, level = own * rivals, np.maximum(level, 1e-10)
        found = (((rate * rivals - above + 1e-9) / level).clip(0, 1) for rate in _FALSE_POSITIVE_RATES)
        return np.column_stack([(pairs * share).sum(axis=1) for share in found]) / pairs.sum(axis=1, keepdims=True)

    def _with_interval(self, name: str, measure: Measure, probabilities: np.ndarray) -> dict[str, np.ndarray]:
        low, high = interval(self.draws(measure, probabilities))
        return {name: self.estimate(measure, probabilities), f"{name}_low": low, f"{name}_high": high}

    def roc(self, probabilities: np.ndarray) -> pd.DataFrame:
        curve = self._with_interval("sensitivity", self._sensitivities, probabilities)
        return pd.DataFrame({"false_positive_rate": _FALSE_POSITIVE_RATES, **curve})

    def calibration(self, probabilities: np.ndarray) -> pd.DataFrame:
        """The observed share of positives in each fifth of the predicted probabilities."""
        edges = np.quantile(probabilities, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1])

        def observed(p: np.ndarray, _: np.ndarray, weights: np.ndarray) -> np.ndarray:
            inside = np.digitize(p, edges)[:, None] == np.arange(_CALIBRATION_BINS)
            return (weights * self.y) @ inside / (weights @ inside)

        predicted = pd.Series(probabilities.ravel()).groupby(np.digitize(probabilities.ravel(), edges)).mean()
        table = pd.DataFrame(self._with_interval("observed", observed, probabilities))
        return pd.concat([predicted.rename("predicted"), table], axis=1, join="inner")


def interval(draws: np.ndarray) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of each column, over the draws that have a value."""
    return pd.DataFrame(draws).quantile([0.025, 0.975]).to_numpy()
