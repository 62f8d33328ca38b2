"""Fitting every candidate in the same folds of patients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.notes import Option
from ...core.workers import Progress, run_all
from ..statistics.combat import check_sites
from ..statistics.folds import Splits, patient_splits, site_splits
from ..table.lesions import Lesions
from .covariates import Covariate
from .formula import evaluate
from .learner import Formula
from .learning import Dataset, Steps, learn, run_fold
from .options import ModelOptions
from .outcome import Outcome

_FEWEST_EVENTS = 4
_TRIAL_PATIENTS = 10
"""So few are no study, but a trial of the steps. It may have one event less."""


class ModelName(NamedTuple):
    """``method`` is empty unless segmentation methods are compared."""

    method: str
    feature_set: str
    classifier: str


Predictions = dict[ModelName, np.ndarray]
"""Each model's out-of-fold predictions, indexed [repeat, row]."""


class Candidate(NamedTuple):
    """One feature set under one method."""

    features: list[str]
    dataset: Dataset
    steps: Steps
    covariates: Sequence[Covariate] = ()
    robust: np.ndarray | None = None
    """Whether each feature may be used, indexed [fold, feature]. The last fold is that of all patients."""

    def allowed(self, fold: int = -1) -> np.ndarray | None:
        return None if self.robust is None else self.robust[fold]


Candidates = dict[tuple[str, str], Candidate]
"""By method and feature set."""


def repeated_splits(
    lesions: Lesions, dataset: Dataset, sites: np.ndarray | None, options: ModelOptions
) -> list[Splits]:
    outcome, patients, folds = dataset.outcome, dataset.patients, options.folds
    if options.leave_one_site_out and sites is not None:
        splits = [site_splits(patients, sites)]
        for train, test in splits[0]:
            if (events := outcome.take(train).events(patients[train])) < _FEWEST_EVENTS:
                problem = "too few events to leave out the site '{site}': at the others, {which} {events} patients."
                raise lesions.refusal(
                    problem, code="few_events", site=sites[test[0]], which=outcome.events_are, events=events
                )
        return splits
    events = outcome.events(patients)
    fewest = _FEWEST_EVENTS - 1 if len(set(patients)) <= _TRIAL_PATIENTS else _FEWEST_EVENTS
    if folds == ModelOptions().folds and events >= fewest:
        folds = min(folds, events)
    needed = max(folds, fewest)
    if events < needed:
        problem = "too few events: {which} {events} patients, and {count} folds need {needed}. Add patients"
        problem += ", or lower {folds}." if events >= fewest else "."
        raise lesions.refusal(
            problem,
            code="few_events",
            which=outcome.events_are,
            events=events,
            count=folds,
            needed=needed,
            folds=Option("folds"),
        )
    splits = [patient_splits(outcome.strata, patients, folds, [options.seed, n], sites) for n in range(options.repeats)]
    if dataset.sites is not None:
        try:
            for rows in (np.arange(len(patients)), *(train for repeat in splits for train, _ in repeat)):
                strata = outcome.strata[rows]
                check_sites(dataset.sites[rows], strata if np.ptp(strata) else None, patients[rows])
        except InputError as error:
            raise lesions.refusal(error.note) from error
    return splits


def fold_numbers(splits: list[Splits], rows: int) -> np.ndarray:
    """Each row's test fold, from 1, indexed [repeat, row]."""
    folds = np.zeros((len(splits), rows), int)
    for repeat, one in enumerate(splits):
        for fold, (_, test) in enumerate(one, 1):
            folds[repeat, test] = fold
    return folds


def cross_validate(
    candidates: Candidates, splits: list[Splits], jobs: int | None, progress: Progress
) -> tuple[Predictions, pd.DataFrame]:
    """Each model's predictions, and how often each feature was selected."""
    folds = [(repeat, train, test) for repeat, one in enumerate(splits) for train, test in one]
    tasks = [
        (one.dataset, train, test, one.steps, one.allowed(fold))
        for fold, (_, train, test) in enumerate(folds)
        for one in candidates.values()
    ]
    results = run_all(run_fold, tasks, jobs, progress)
    models: Predictions = {}
    selections = []
    for index, ((method, feature_set), (features, dataset, steps, *_)) in enumerate(candidates.items()):
        predictions = np.empty((len(steps.learners), len(splits), len(dataset.patients)))
        counts = np.zeros(len(features))
        for (repeat, _, test), (predicted, selected) in zip(folds, results[index :: len(candidates)], strict=True):
            predictions[:, repeat, test] = predicted
            counts[selected] += 1
        for learner, own in zip(steps.learners, predictions, strict=True):
            models[ModelName(method, feature_set, learner)] = own
        often = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        selections += [(method, feature_set, features[one], counts[one] / len(folds)) for one in often]
    return models, pd.DataFrame(selections, columns=["method", "feature_set", "feature", "frequency"])


def final_fit(candidate: Candidate, lesions: Lesions) -> tuple[Formula, list[str], Outcome]:
    """The formula of its one learner on all patients, the features that this takes, and the outcome as it is saved."""
    dataset = candidate.dataset
    formulas, kept = learn(dataset, candidate.steps, candidate.allowed())
    if not formulas:
        raise lesions.refusal("no feature of the best set is left to fit on all patients. Choose another set.")
    formula = formulas[0] | ({"covariates": list(candidate.covariates)} if candidate.covariates else {})
    predictions = evaluate(formula, dataset.values[:, kept], dataset.sites, dataset.covariates)
    return formula, [candidate.features[index] for index in kept], dataset.outcome.fitted(predictions)
