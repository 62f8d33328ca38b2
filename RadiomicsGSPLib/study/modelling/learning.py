"""Everything that is fitted on a training set. Cross-validation and the saved model both come through here."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr

from ..statistics.agreement import varies
from ..statistics.combat import site_effects, usable
from ..statistics.folds import Splits, patient_splits
from ..statistics.regression import ridge_fit
from ..statistics.selection import Selection, not_redundant
from .classifiers import linear
from .formula import bounded, evaluate, scores
from .learner import Formula, Learner
from .outcome import Outcome

INNER_FOLDS = 5
_LUCK = {"always": 0.25, "lasso": 0.15, "tuned": 0.15}
"""Standard errors that are taken off a calibration slope: for keeping it positive, and since the same inner folds chose
the penalty and the setting. They were set by simulation, on other cohorts than the benchmark's."""


@dataclass(frozen=True)
class Steps:
    """How to learn. The names are among the outcome's ``learners`` and ``selectors``."""

    learners: tuple[str, ...]
    selector: str
    redundancy: float
    seed: int
    recalibrate: bool = True


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from or to predict. ``sites`` is None without ComBat."""

    values: np.ndarray
    outcome: Outcome
    patients: np.ndarray
    sites: np.ndarray | None
    covariates: np.ndarray | None = None
    """Indexed [row, term]. They bypass ComBat, the redundancy filter and selection."""

    def take(self, rows: np.ndarray) -> Self:
        sites, covariates = (None if part is None else part[rows] for part in (self.sites, self.covariates))
        return type(self)(self.values[rows], self.outcome.take(rows), self.patients[rows], sites, covariates)


def learn(training: Dataset, steps: Steps, allowed: np.ndarray | None = None) -> tuple[list[Formula], np.ndarray]:
    """Each learner's formula, and the positions of the selected features, which are all that the formulas take.

    Only ``allowed`` features are used. There are no formulas if there is nothing to learn from.
    """
    from sklearn import config_context  # here, since a saved model predicts without scikit-learn
    from sklearn.exceptions import ConvergenceWarning

    outcome = training.outcome
    candidates = usable(training.values, training.sites)
    positions = np.flatnonzero(candidates if allowed is None else candidates & allowed)
    values, combat = _harmonised(training.values[:, positions], training)
    if training.covariates is not None:
        values = np.hstack([values, training.covariates])
    fixed = values.shape[1] - len(positions)
    if not values.shape[1]:
        return [], positions
    values, median = filled(values)
    distinct = np.append(not_redundant(values[:, : len(positions)], steps.redundancy), np.ones(fixed, bool))
    mean, sd = values.mean(axis=0), np.where(varies(values), values.std(axis=0), 1)
    X = bounded((values[:, distinct] - mean[distinct]) / sd[distinct])

    learners, select = [outcome.learners[name] for name in steps.learners], outcome.selectors[steps.selector].select
    inner: Splits = []
    if select or steps.recalibrate or any(len(learner.settings) > 1 for learner in learners):
        folds = min(INNER_FOLDS, outcome.events(training.patients))
        inner = patient_splits(outcome.strata, training.patients, folds, steps.seed)
    selection = Selection(np.ones((1 + len(inner), X.shape[1]), bool))
    if select and X.shape[1] > fixed:
        selection = select(X, outcome, inner, fixed)
    with config_context(skip_parameter_validation=True, assume_finite=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the network's 200 steps are part of its definition
        fitted = [_fit(learner, X, outcome, selection, inner, steps) for learner in learners]

    kept = np.flatnonzero(distinct)[selection.kept[0]]
    features = kept[: len(kept) - fixed]
    preparation: Formula = {"median": median[kept], "mean": mean[kept], "sd": sd[kept]}
    if training.sites is not None:
        preparation["combat"] = combat | {name: combat[name][:, features] for name in ("factor", "offset")}
    return [preparation | {"classifier": numbers} for numbers in fitted], positions[features]


def run_fold(
    dataset: Dataset, train: np.ndarray, test: np.ndarray, steps: Steps, allowed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The test rows' predictions, indexed [learner, row], and the features that were selected."""
    training, new = dataset.take(train), dataset.take(test)
    formulas, kept = learn(training, steps, allowed)
    if not formulas:  # as when a family is empty in nearly all lesions
        return np.full((len(steps.learners), len(test)), training.outcome.without_features), kept
    return np.array([evaluate(one, new.values[:, kept], new.sites, new.covariates) for one in formulas]), kept


def _harmonised(values: np.ndarray, training: Dataset) -> tuple[np.ndarray, dict[str, Any]]:
    """The values after ComBat; and what it does, as a factor and an offset for each site and feature."""
    if training.sites is None:
        return values, {}
    sites, site = np.unique(training.sites, return_inverse=True)
    factor = offset = np.empty((len(sites), 0))
    if values.shape[1]:
        _, mean, sd, shift, variance = site_effects(values, site)
        factor = variance**-0.5
        offset = mean - (mean + sd * shift) * factor
    return values * factor[site] + offset[site], {"sites": sites.tolist(), "factor": factor, "offset": offset}


def filled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each column's median in its gaps, and those medians; 0 for an empty column."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    median = np.nan_to_num(np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), 0).mean(axis=0))
    return np.where(np.isnan(values), median, values), median


def _fit(
    learner: Learner, X: np.ndarray, outcome: Outcome, selection: Selection, inner: Splits, steps: Steps
) -> Formula:
    """Tuned, and with scores that mean what they say."""
    own = X[:, selection.kept[0]]
    if learner.keeps_lasso and selection.lasso:  # which are shrunk already
        _, weights, intercept = selection.lasso
        return outcome.calibrated(linear(weights[selection.kept[0]], intercept), own, 1)
    setting = learner.settings[0]
    if steps.recalibrate or len(learner.settings) > 1:
        tried = [_out_of_fold(learner, one, X, outcome, selection, inner, steps.seed) for one in learner.settings]
        luck = _LUCK["always"] + _LUCK["lasso"] * bool(selection.lasso) + _LUCK["tuned"] * (len(tried) > 1)
        lines = [_calibration_line(found, outcome, luck) for found in tried]
        best = int(np.argmin([loss for loss, *_ in lines]))
        setting, (_, slope, intercept) = learner.settings[best], lines[best]
    numbers = learner.fit(own, outcome, setting, steps.seed)
    if not steps.recalibrate:
        return outcome.calibrated(numbers, own, 1) if learner.keeps_lasso else numbers
    centre, spread = _scale(scores(numbers, own))
    return outcome.calibrated(numbers, own, slope / spread, intercept - slope * centre / spread)


def _scale(found: np.ndarray) -> tuple[float, float]:
    return found.mean(), found.std() if varies(found) else 1.0


def _out_of_fold(
    learner: Learner, setting: Any, X: np.ndarray, outcome: Outcome, selection: Selection, inner: Splits, seed: int
) -> np.ndarray:
    """Each row's score from a model whose features were selected without it, as a z-score among that model's rows."""
    found = np.empty(len(X))
    for kept, (train, test) in zip(selection.kept[1:], inner, strict=True):
        own = X[:, kept]
        every = scores(learner.draft(own[train], outcome.take(train), setting, seed), own)
        centre, spread = _scale(every[train])
        found[test] = (every[test] - centre) / spread
    return found.clip(-10, 10)


def _calibration_line(found: np.ndarray, outcome: Outcome, luck: float) -> tuple[float, float, float]:
    """Platt's scaling: the loss, slope and intercept of the outcome's regression on out-of-fold scores.

    The slope is its mean among the positive values that the data allow, so the order of patients never turns around.
    """
    likelihood, rows = outcome.likelihood(), np.ones((1, len(found)))
    (slope,), intercept = ridge_fit(likelihood, found[:, None], 0.25)
    information = likelihood.information((slope * found + intercept)[None], rows, (found - found.mean())[None, None])
    loss = likelihood.loss((max(slope, 0) * found + intercept)[None], rows).item()
    se = (information.item() + 0.25) ** -0.5
    z = slope / se - luck
    positive = se * (z + np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi))
    return loss, positive, outcome.intercept(positive * found)
