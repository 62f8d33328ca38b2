"""An outcome of two classes: 1 for the positive one, 0 for the other.

The AUC and the ROC curve compare lesions of one test fold only. Each fold has its own model, which leans away from the
patients that it did not see, so pooled probabilities would put a weak model below chance.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to load, and does so on first use
from scipy.special import expit, logit

from ...core.errors import suggest
from ...core.notes import Option
from ...core.text import listing
from ..statistics.regression import Logistic, ridge_fit
from ..table.lesions import Lesions
from .classifiers import CLASSIFIERS, SELECTORS
from .covariates import by_frequency, categories, category
from .formula import rescaled
from .learner import Formula
from .options import ModelOptions
from .outcome import Outcome
from .resampling import Resampler

POSITIVE_OF = {"0": "1", "no": "yes", "n": "y", "false": "true", "low": "high", "negative": "positive"}
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
_CALIBRATION_BINS = 5
_AT_A_THRESHOLD = 0.6
"""What a patient counts in these metrics' intervals. They also vary with where the probabilities happen to lie."""


@dataclass(frozen=True, eq=False)
class Binary(Outcome):
    kind, prediction, events_are = "binary", "probability", "the rarer class has"
    learners, selectors, baseline_learner = CLASSIFIERS, SELECTORS, "logistic"
    metrics: ClassVar = {
        "auc": "AUC",
        "accuracy": "Accuracy",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "precision": "Precision",
        "f_score": "F-score",
        "brier": "Brier score",
    }

    negative: str
    positive: str
    threshold: float | None
    """The probability from which a lesion is called positive. None stands for the training share of positives."""

    @classmethod
    def columns(cls, options: ModelOptions) -> list[str]:
        return [options.outcome] if options.outcome else []

    @classmethod
    def cells(cls, lesions: Lesions, options: ModelOptions) -> np.ndarray:
        return categories(lesions, *cls.columns(options))

    @classmethod
    def read(cls, lesions: Lesions, options: ModelOptions) -> Self:
        cells, (column,) = cls.cells(lesions, options), cls.columns(options)
        negative, positive = name_classes(lesions, cells, column, options.positive, POSITIVE_OF)
        return cls((cells == positive).astype(int), column, negative, positive, options.threshold)

    def of_rows(self, lesions: Lesions) -> tuple[np.ndarray, Self]:
        cells = known_classes(lesions, self.name, self.negative, self.positive)
        return cells != "", replace(self, y=(cells[cells != ""] == self.positive).astype(int), sites=None)

    def likelihood(self) -> Logistic:
        return Logistic(self.y)

    def intercept(self, scores: np.ndarray) -> float:
        found = logit(self.y.mean()) - scores.mean()
        for _ in range(8):
            p = expit(scores + found)
            found += np.clip((self.y - p).sum() / max(p @ (1 - p), 1e-9), -1, 1)
        return found

    def calibrated(self, numbers: Formula, X: np.ndarray, slope: float, intercept: float = 0) -> Formula:
        return rescaled(numbers, slope, intercept, logit=True)

    def fitted(self, predictions: np.ndarray) -> Self:
        return replace(self, threshold=self.threshold or float(self.y.mean()))

    def differs_between(self, groups: np.ndarray, patients: np.ndarray) -> float:
        _, first, codes = np.unique(patients, return_index=True, return_inverse=True)
        positive, group = np.bincount(codes, self.y) > 0, np.unique(groups[first], return_inverse=True)[1]
        counts = np.array([np.bincount(group, positive), np.bincount(group, ~positive)])
        return scipy.stats.chi2_contingency(counts[counts.any(axis=1)]).pvalue

    @property
    def strata(self) -> np.ndarray:
        return self.y

    @property
    def without_features(self) -> float:
        return self.y.mean()

    def pairs(self, predictions: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A positive and a negative lesion are comparable. A tie counts half."""
        own, above, tied, negatives = self._negatives_around(predictions, folds, weights)
        return (own * (negatives - above - tied / 2)).sum(axis=1), (own * negatives).sum(axis=1)

    def score(self, predictions: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> np.ndarray:
        y, called = self.y == 1, self.called(predictions, folds)
        tp, fp, fn, tn = (weights @ cell for cell in (called & y, called & ~y, ~called & y, ~called & ~y))
        total = tp + fp + fn + tn
        figures = {
            "auc": np.divide(*self.pairs(predictions, folds, weights)),
            "accuracy": (tp + tn) / total,
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "precision": tp / (tp + fp),
            "f_score": 2 * tp / (2 * tp + fp + fn),
            "brier": weights @ (predictions - y) ** 2 / total,
        }
        return np.column_stack([figures[name] for name in self.metrics])

    def called(self, predictions: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Whether each row is called positive. With true probabilities, the share maximises Youden's index."""
        if self.threshold:
            return predictions >= self.threshold
        positives, rows = np.bincount(folds, self.y)[folds], np.bincount(folds)[folds]
        return predictions >= (self.y.sum() - positives) / (len(folds) - rows)

    def ranking_size(self, resampler: Resampler) -> float:
        """It gives the variance of the Mann–Whitney statistic."""
        negatives, positives = self._patients(resampler)
        return min(3 * positives * negatives / (positives + negatives), self.pair_count(resampler.folds))

    def sizes(self, predictions: np.ndarray, resampler: Resampler) -> list[float]:
        called = np.array([self.called(*one) for one in zip(predictions, resampler.folds, strict=True)])
        (negatives, positives), patients = self._patients(resampler), len(set(resampler.patients))
        precision, f_score = patients * called.mean(), patients * (called | (self.y == 1)).mean()
        at_threshold = _AT_A_THRESHOLD * np.array([patients, positives, negatives, precision, f_score])
        return [self.ranking_size(resampler), *at_threshold, np.inf]

    def calibration_slope(self, predictions: np.ndarray, folds: np.ndarray) -> float:
        log_odds = logit(predictions.clip(1e-9, 1 - 1e-9))
        negative, positive = log_odds[self.y == 0], log_odds[self.y == 1]
        if positive.min() >= negative.max() or positive.max() <= negative.min():  # no finite slope fits best
            return np.nan
        return ridge_fit(self.likelihood(), log_odds[:, None], 0)[0].item()

    def out_of_fold(self, predictions: np.ndarray, folds: np.ndarray) -> dict[str, np.ndarray]:
        return {"probability": predictions, "fold": folds, "called": self.called(predictions, folds).astype(int)}

    def curves(self, predictions: np.ndarray, resampler: Resampler) -> dict[str, pd.DataFrame]:
        negatives, positives = self._patients(resampler)
        rates = _FALSE_POSITIVE_RATES[self._resolution(resampler.folds) - 1e-9 <= _FALSE_POSITIVE_RATES]
        size = 1 / (1 / positives + 1 / negatives)
        roc = resampler.with_interval("sensitivity", partial(self._sensitivities, rates), predictions, size)
        return {
            "roc": pd.DataFrame({"false_positive_rate": rates, **roc}),
            "calibration": self._calibration(predictions, resampler),
        }

    def observed(self) -> dict[str, np.ndarray]:
        return {"outcome": self.y}

    def verdicts(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        called = np.where(predictions >= self.threshold, self.positive, self.negative)
        return {"prediction": np.where(np.isnan(predictions), "", called)}

    @property
    def meaning(self) -> str:
        return f"The probability is that of {self.name} being '{self.positive}'."

    @property
    def task(self) -> str:
        return f"tells {self.name} '{self.positive}' (positive, {self.y.sum():,} lesions) from '{self.negative}'"

    @property
    def scoring(self) -> str:
        threshold = f"{self.threshold:g}" if self.threshold else "at the training fold's share of positives"
        return (
            f"Metrics were computed over lesions ({self.y.sum()} positive) from each repeat's out-of-fold "
            f"probabilities (threshold {threshold}) and averaged over repeats; the AUC and ROC curve compared "
            f"lesions of the same test fold{'' if self.sites is None else ' and site'} only."
        )

    def _patients(self, resampler: Resampler) -> list[int]:
        """Those with a negative lesion, and those with a positive one."""
        return [len(set(resampler.patients[self.y == value])) for value in (0, 1)]

    def _resolution(self, folds: np.ndarray) -> float:
        """The lowest false positive rate that the folds show: the highest of k negatives is expected at 1 / (k + 1)."""
        once = np.ones((1, len(self.y)))
        negatives = np.concatenate([self._negatives_around(once[0], one, once)[3][0] for one in folds])
        return (negatives / (negatives + 1)).sum() / negatives.sum()

    def _negatives_around(self, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """Indexed [draw, positive row]: its weight, and that of its fold's negatives above it, tied, and in all."""
        first = self.groups(folds) * len(p)
        place = first + np.unique(p, return_inverse=True)[1]
        negatives, positive = np.flatnonzero(self.y == 0), self.y == 1
        negatives = negatives[np.argsort(place[negatives])]
        below = np.hstack([np.zeros((len(weights), 1)), weights[:, negatives].cumsum(axis=1)])
        edges = (first, place, place + 1, first + len(p))
        start, low, high, end = (below[:, np.searchsorted(place[negatives], edge[positive])] for edge in edges)
        return weights[:, positive], end - high, high - low, end - start

    def _sensitivities(self, rates: np.ndarray, p: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The folds' ROC curves, averaged by their numbers of pairs. k negatives cut the rates into k + 1 parts."""
        own, above, tied, negatives = self._negatives_around(p, folds, weights)
        pairs, rise, start = own * negatives, (negatives + 1) / (tied + 1), above / (tied + 1)
        found = [np.einsum("ij,ij->i", pairs, (rate * rise - start).clip(0, 1)) for rate in rates]
        return np.column_stack(found) / pairs.sum(axis=1, keepdims=True)

    def _calibration(self, probabilities: np.ndarray, resampler: Resampler) -> pd.DataFrame:
        """The observed share of positives in each fifth of the predicted probabilities."""
        edges = np.quantile(probabilities, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1])

        def observed(p: np.ndarray, _: np.ndarray, weights: np.ndarray) -> np.ndarray:
            inside = np.digitize(p, edges)[:, None] == np.arange(_CALIBRATION_BINS)
            return (weights * self.y) @ inside / (weights @ inside)

        predicted = pd.Series(probabilities.ravel()).groupby(np.digitize(probabilities.ravel(), edges)).mean()
        shares = (
            np.bincount(np.digitize(probabilities.ravel(), edges), minlength=_CALIBRATION_BINS) / probabilities.size
        )
        sizes = shares * len(set(resampler.patients))
        table = pd.DataFrame(resampler.with_interval("observed", observed, probabilities, sizes))
        return pd.concat([predicted.rename("predicted"), table], axis=1, join="inner")


def known_classes(lesions: Lesions, column: str, negative: str, positive: str) -> np.ndarray:
    """The classes of new rows, which must be a saved model's; empty where unknown."""
    cells = categories(lesions, column)
    if (other := ~np.isin(cells, ["", negative, positive])).any():
        raise lesions.refusal(
            "the model knows '{column}' as '{negative}' or '{positive}', but it is '{found}' on {lines}. Recode it, "
            "and leave unknown outcomes empty.",
            code="other_class",
            column=column,
            negative=negative,
            positive=positive,
            found=lesions.cell(column, cells[other][0]),
            lines=lesions.lines(cells == cells[other][0]),
        )
    return cells


def name_classes(
    lesions: Lesions, cells: np.ndarray, column: str, positive: str | None, customary: dict[str, str]
) -> tuple[str, str]:
    """The negative and the positive class. Which is positive must be given unless the pair is a customary one."""
    classes = by_frequency(cells)
    if len(classes) != 2:
        where = f", the rarest on {lesions.lines(cells == classes[-1])}" if len(classes) > 2 else ""
        raise lesions.refusal(
            f"the outcome '{column}' must have two classes, but has {len(classes)}: {listing(classes)}{where}. "
            "Recode it, and leave unknown outcomes empty."
        )
    if positive is None:
        positive = next((customary[name] for name in classes if customary.get(name) in classes), None)
    if positive is None:
        raise lesions.refusal(
            "is the positive class of '{column}' '{first}' or '{second}'? Say so with {positive}.",
            code="which_class",
            column=column,
            first=classes[0],
            second=classes[1],
            positive=Option("positive"),
        )
    chosen = category(positive.strip())
    if chosen not in classes:
        raise lesions.refusal(f"'{column}' is never '{positive}'. {suggest(chosen, classes)}")
    return classes[1 - classes.index(chosen)], chosen
