"""A fitted model as plain numbers, and the predictions that they give.

scikit-learn cannot load the trees of its other releases, so none of its objects is ever stored. Cross-validation
predicts from the same numbers as a saved model does.
"""

import numpy as np
from scipy.special import expit

from ..statistics.combat import site_indices
from .learner import Formula


def evaluate(
    formula: Formula, values: np.ndarray, sites: np.ndarray | None, covariates: np.ndarray | None = None
) -> np.ndarray:
    """Each row's prediction, from the selected features' values [row, feature] and the covariates' terms."""
    if sites is not None:
        combat = formula["combat"]
        site = site_indices(combat["sites"], sites)
        values = values * np.array(combat["factor"])[site] + np.array(combat["offset"])[site]
    if covariates is not None:
        values = np.hstack([values, covariates])
    values = np.where(np.isnan(values), formula["median"], values)
    numbers = formula["classifier"]
    found = scores(numbers, bounded((values - formula["mean"]) / formula["sd"]))
    return expit(found) if numbers.get("logit", "k" not in numbers) else found.round(12)


def bounded(z_scores: np.ndarray) -> np.ndarray:
    """So that a wild value still fits the single precision of trees."""
    return z_scores.clip(-1e6, 1e6)


def scores(numbers: Formula, X: np.ndarray) -> np.ndarray:
    """Log-odds if the form says ``logit``, as all but the neighbours do by default; or else the prediction itself."""
    if "k" in numbers:
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(n_neighbors=numbers["k"], algorithm="brute").fit(numbers["points"])
        slope, intercept = numbers.get("line", (1, 0))
        return slope * np.array(numbers["classes"])[search.kneighbors(X, return_distance=False)].mean(1) + intercept
    if "trees" in numbers:
        return _leaves(X.astype(np.float32), numbers["trees"]).sum(axis=0)
    if "centres" in numbers:
        from scipy.spatial.distance import cdist

        X = np.exp(-numbers["gamma"] * cdist(X, numbers["centres"], "sqeuclidean"))
    for weights, bias in numbers["layers"]:
        found = X @ weights + bias
        X = np.maximum(found, 0)
    return found[:, 0]


def rescaled(numbers: Formula, slope: float, intercept: float, logit: bool) -> Formula:
    """The same form, whose scores are slope × the former ones + intercept."""
    change: Formula
    if "k" in numbers:
        change = {"line": [float(slope), float(intercept)]}
    elif "trees" in numbers:
        share = intercept / len(numbers["trees"])
        change = {"trees": [[*splits, slope * value + share] for *splits, value in numbers["trees"]]}
    else:
        *hidden, (weights, bias) = numbers["layers"]
        change = {"layers": [*hidden, (slope * weights, slope * bias + intercept)]}
    return numbers | change | {"logit": logit}


def _leaves(X: np.ndarray, trees: list) -> np.ndarray:
    """The value of the leaf that each row reaches: [tree, row]. Children come after their parent; a leaf's are −1."""
    feature, threshold, left, right, value = (np.concatenate(part) for part in zip(*trees, strict=True))
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = sizes.cumsum() - sizes
    left, right = left + roots.repeat(sizes), right + roots.repeat(sizes)
    is_split, node = np.minimum(left, right) > np.arange(len(left)), roots.repeat(len(X))
    while len(moving := np.flatnonzero(is_split[node])):
        at = node[moving]
        node[moving] = np.where(X[moving % len(X), feature[at]] <= threshold[at], left[at], right[at])
    return value[node].reshape(len(trees), len(X))
