"""A fitted model as plain numbers, and the probabilities that they give.

scikit-learn cannot load the trees or imputers of its other releases, so none of its objects is ever stored.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from .combat import site_indices
from .learning import Sample, bounded, selected_columns, with_sites

Formula = dict[str, Any]


def formula_of(preparation: Pipeline, name: str, classifier: Any, sample: Sample) -> Formula:
    """For the selected features only. ``sample`` is the training set."""
    X, kept = preparation.transform(with_sites(sample.values, sample.sites)), selected_columns(preparation)
    scaler, scaled = preparation["scale"], np.isin(preparation["redundancy"].get_support(indices=True), kept)
    formula = {
        "median": preparation["impute"].statistics_[kept],
        "mean": scaler.mean_[scaled],
        "sd": scaler.scale_[scaled],
        "classifier": _numbers_of(name, classifier, X, sample.y),
    }
    if combat := preparation.named_steps.get("combat"):
        own = (combat.adjusted_.cumsum() - 1)[kept]
        factor = combat.variance_[:, own] ** -0.5
        offset = combat.mean_[own] - (combat.mean_ + combat.sd_ * combat.shift_)[:, own] * factor
        formula["combat"] = {"sites": combat.sites_, "factor": factor, "offset": offset}
    if not np.allclose(_classify(formula["classifier"], X), classifier.predict_proba(X)[:, 1], atol=1e-6):
        raise RuntimeError(f"This release of scikit-learn computes '{name}' in another way. Update RadiomicsGSP.")
    return formula


def _numbers_of(name: str, fitted: Any, X: np.ndarray, y: np.ndarray) -> Formula:
    match name:
        case "svm-linear" | "svm-rbf":
            (calibrated,) = fitted.calibrated_classifiers_
            svm, (platt,) = calibrated.estimator, calibrated.calibrators
            bias = -platt.a_ * svm.intercept_ - platt.b_
            if name == "svm-linear":
                return {"layers": [(-platt.a_ * svm.coef_.T, bias)]}
            kernel = {"centres": svm.support_vectors_, "gamma": 1 / (X.shape[1] * X.var())}
            return {**kernel, "layers": [(-platt.a_ * svm.dual_coef_.T, bias)]}
        case "knn":
            return {"k": fitted.n_neighbors, "points": X, "classes": y}
        case "random-forest":
            trees = [one.tree_ for one in fitted.estimators_]
            return {"trees": [_tree(tree, tree.value[:, 0, 1] / len(trees)) for tree in trees], "logit": False}
        case "adaboost":
            votes = zip(
                fitted.estimators_, 2 * fitted.estimator_weights_ / fitted.estimator_weights_.sum(), strict=False
            )
            trees = [_tree(one.tree_, vote * (2 * one.tree_.value[:, 0].argmax(axis=1) - 1)) for one, vote in votes]
            return {"trees": trees, "logit": True}
        case "neural-network":
            return {"layers": list(zip(fitted.coefs_, fitted.intercepts_, strict=True))}
        case _:
            return {"layers": [(fitted.coef_.T, fitted.intercept_)]}


def _tree(tree: Any, values: np.ndarray) -> list[np.ndarray]:
    return [tree.feature, tree.threshold, tree.children_left, tree.children_right, values]


def probabilities(formula: Formula, values: np.ndarray, sites: np.ndarray | None) -> np.ndarray:
    """Of the positive class, from the selected features' values [row, feature]."""
    if sites is not None:
        combat = formula["combat"]
        site = site_indices(combat["sites"], sites)
        values = values * np.array(combat["factor"])[site] + np.array(combat["offset"])[site]
    values = np.where(np.isnan(values), formula["median"], values)
    return _classify(formula["classifier"], bounded((values - formula["mean"]) / formula["sd"]))


def _classify(numbers: Formula, X: np.ndarray) -> np.ndarray:
    if "k" in numbers:
        neighbours = KNeighborsClassifier(numbers["k"], algorithm="brute").fit(numbers["points"], numbers["classes"])
        return neighbours.predict_proba(X)[:, 1]
    if "trees" in numbers:
        total = np.sum([_leaves(X.astype(np.float32), *map(np.array, tree)) for tree in numbers["trees"]], axis=0)
        return expit(total) if numbers["logit"] else total.round(12)
    if "centres" in numbers:
        X = np.exp(-numbers["gamma"] * cdist(X, numbers["centres"], "sqeuclidean"))
    for weights, bias in numbers["layers"]:
        scores = X @ weights + bias
        X = np.maximum(scores, 0)
    return expit(scores[:, 0])


def _leaves(X: np.ndarray, *tree: np.ndarray) -> np.ndarray:
    """The value of the leaf that each row reaches. Children come after their parent, and a leaf's are −1."""
    feature, threshold, left, right, value = tree
    node = np.zeros(len(X), int)
    while len(rows := np.flatnonzero(np.minimum(left[node], right[node]) > node)):
        at = node[rows]
        node[rows] = np.where(X[rows, feature[at]] <= threshold[at], left[at], right[at])
    return value[node]
