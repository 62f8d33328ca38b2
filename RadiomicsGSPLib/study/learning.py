"""Everything that is fitted on a training set. Cross-validation and the saved model both come through here."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from .agreement import varies
from .combat import ComBat, usable
from .folds import Splits, inner_splits
from .selectors import LassoSelector, PointBiserialSelector, RedundancyFilter

SELECTORS = ("lasso", "point-biserial", "none")
CLASSIFIERS = {
    "lda": "linear discriminant analysis with Ledoit–Wolf shrinkage",
    "svm-linear": "a linear support vector machine (C tuned among 0.1, 1 and 10; Platt scaling)",
    "svm-rbf": "a radial-basis support vector machine (C tuned among 0.1, 1 and 10; Platt scaling)",
    "knn": "k nearest neighbours (k tuned among 5, 9 and 15)",
    "random-forest": "a random forest (100 trees)",
    "adaboost": "AdaBoost (50 stumps)",
    "neural-network": "a neural network (one hidden layer of 8 units, L2 penalty 1)",
    "logistic": "logistic regression (L2 penalty 1)",
}
TUNING_FOLDS = 3


@dataclass(frozen=True)
class Recipe:
    classifiers: tuple[str, ...]
    selector: str
    redundancy: float
    seed: int


@dataclass(frozen=True)
class Sample:
    """Rows to learn from or to predict. ``sites`` is None without ComBat."""

    values: np.ndarray
    y: np.ndarray
    patients: np.ndarray
    sites: np.ndarray | None

    def take(self, rows: np.ndarray) -> Self:
        sites = None if self.sites is None else self.sites[rows]
        return type(self)(self.values[rows], self.y[rows], self.patients[rows], sites)


def with_sites(values: np.ndarray, sites: np.ndarray | None) -> Any:
    """What the preparation takes: with ComBat, the site is the last column."""
    return values if sites is None else pd.concat([pd.DataFrame(values), pd.Series(sites)], axis=1, ignore_index=True)


def bounded(z_scores: np.ndarray) -> np.ndarray:
    """So that a wild value still fits the single precision of trees."""
    return z_scores.clip(-1e6, 1e6)


def new_classifier(name: str, inner: Splits, seed: int) -> Any:
    """The unfitted classifier, in a grid search over the ``inner`` folds if it has something to tune."""
    match name:
        case "lda":
            return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        case "svm-linear" | "svm-rbf":
            return GridSearchCV(SVC(kernel=name[4:]), {"C": [0.1, 1, 10]}, scoring="roc_auc", cv=inner, refit=False)
        case "knn":
            sizes = sorted({min(k, max(min(len(train) for train, _ in inner) // 2, 1)) for k in (5, 9, 15)})
            grid = {"n_neighbors": sizes}
            return GridSearchCV(KNeighborsClassifier(algorithm="brute"), grid, scoring="roc_auc", cv=inner, refit=False)
        case "random-forest":
            return RandomForestClassifier(100, random_state=seed)
        case "adaboost":
            return AdaBoostClassifier(n_estimators=50, random_state=seed)
        case "neural-network":
            return MLPClassifier((8,), solver="lbfgs", alpha=1.0, max_iter=200, random_state=seed)
        case _:
            return LogisticRegression(max_iter=1000)


def _fit_classifier(name: str, X: np.ndarray, y: np.ndarray, inner: Splits, seed: int) -> Any:
    classifier = new_classifier(name, inner, seed)
    if isinstance(classifier, GridSearchCV):
        classifier = classifier.estimator.set_params(**classifier.fit(X, y).best_params_)
    if isinstance(classifier, SVC):
        classifier = CalibratedClassifierCV(classifier, cv=inner, ensemble=False)
    if name == "lda":  # it gives no weight to a feature without spread inside the classes, though that one is perfect
        X = X + ~(varies(X[y == 0]) | varies(X[y == 1])) * np.random.default_rng(seed).normal(0, 1e-3, X.shape)
    return classifier.fit(X, y)


def _fit_preparation(sample: Sample, recipe: Recipe) -> tuple[Pipeline, np.ndarray]:
    """The fitted steps before the classifier, and the training rows as they come out."""
    steps = [
        ("impute", SimpleImputer(strategy="median", keep_empty_features=True)),
        ("redundancy", RedundancyFilter(recipe.redundancy)),
        ("scale", StandardScaler()),
        ("bound", FunctionTransformer(bounded)),
    ]
    groups = {}
    if sample.sites is not None:
        steps.insert(0, ("combat", ComBat(site=-1)))
        groups["combat__groups"] = sample.patients
    if recipe.selector == "lasso":
        steps.append(("select", LassoSelector(random_state=recipe.seed)))
        groups["select__groups"] = sample.patients
    elif recipe.selector == "point-biserial":
        steps.append(("select", PointBiserialSelector()))
    preparation = Pipeline(steps)
    return preparation, preparation.fit_transform(with_sites(sample.values, sample.sites), sample.y, **groups)


def selected_columns(preparation: Pipeline) -> np.ndarray:
    """The positions of the input features that reach the classifier."""
    kept = preparation["redundancy"].get_support(indices=True)
    return kept[preparation["select"].get_support()] if "select" in preparation.named_steps else kept


def learn(sample: Sample, recipe: Recipe) -> tuple[Pipeline, list[Any]]:
    """One preparation, shared by all the recipe's classifiers."""
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the network's 200 steps are part of its recipe
        preparation, X = _fit_preparation(sample, recipe)
        inner = inner_splits(sample.y, sample.patients, TUNING_FOLDS, recipe.seed)
        return preparation, [_fit_classifier(name, X, sample.y, inner, recipe.seed) for name in recipe.classifiers]


def run_fold(sample: Sample, train: np.ndarray, test: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """The test rows' probabilities, indexed [classifier, row], and the features that were selected."""
    training = sample.take(train)
    if not usable(training.values, training.sites).any():  # as when a family is empty in nearly all lesions
        return np.full((len(recipe.classifiers), len(test)), sample.y[train].mean()), np.empty(0, int)
    preparation, classifiers = learn(training, recipe)
    held_out = sample.take(test)
    X = preparation.transform(with_sites(held_out.values, held_out.sites))
    return np.array([one.predict_proba(X)[:, 1] for one in classifiers]), selected_columns(preparation)
