"""Which columns a model takes."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, logit

from .agreement import varies
from .association import unit_columns
from .folds import Splits
from .regression import Likelihood, Logistic, lasso_path, ridge_fit

_BLOCK = 256
_PENALTIES = np.geomspace(0.9, 0.02, 20)
"""As shares of the penalty at which the first feature enters."""


class Selection(NamedTuple):
    """The first fit is on all rows, and the others on the training rows of each inner fold."""

    kept: np.ndarray
    """Indexed [fit, column]."""
    lasso: tuple[float, np.ndarray, float] | None = None
    """The penalty, weights and intercept of the first fit, if a LASSO made it."""


def not_redundant(X: np.ndarray, threshold: float) -> np.ndarray:
    """Whether each column varies, and has no |r| above the threshold with an earlier kept one."""
    units, keep = np.nan_to_num(unit_columns(X)).T.copy(), varies(X)
    for start in range(0, len(units) if threshold < 1 else 0, _BLOCK):
        block, earlier = slice(start, start + _BLOCK), units[:start][keep[:start]]
        keep[block] &= np.abs(units[block] @ earlier.T).max(axis=1, initial=0) <= threshold
        too_alike = np.triu(np.abs(units[block] @ units[block].T) > threshold, 1)
        for index in np.flatnonzero(too_alike.any(axis=1)):
            if keep[start + index]:
                keep[block] &= ~too_alike[index]
    return keep


def by_lasso(likelihood: Likelihood, X: np.ndarray, inner: Splits, fixed: int = 0) -> Selection:
    """Of standardised columns, of which the last ``fixed`` are always kept. Each fit keeps at least one other.

    A fold's loss is that of all rows less that of its training rows, which also holds for a partial likelihood.
    """
    rows = np.ones((1 + len(inner), len(X)))
    for own, (_, test) in zip(rows[1:], inner, strict=True):
        own[test] = 0
    path, losses = [], []
    for penalty, weights, intercepts in lasso_path(likelihood, X, rows, _PENALTIES, fixed):
        scores = weights @ X.T + intercepts[:, None]
        path.append((penalty, weights, intercepts, scores))
        losses.append((likelihood.loss(scores, np.ones_like(rows)) - likelihood.loss(scores, rows)).sum())
        if len(losses) - np.argmin(losses) > 3:
            break
    penalty, weights, intercepts, scores = path[np.argmin(losses)]
    features = X.shape[1] - fixed
    kept = (weights != 0) | (np.arange(X.shape[1]) >= features)
    next_in = np.abs(likelihood.residuals(scores, rows) @ X[:, :features]).argmax(axis=1)
    empty = np.flatnonzero(~kept[:, :features].any(axis=1))
    kept[empty, next_in[empty]] = True
    return Selection(kept, (penalty, weights[0], intercepts[0]))


def by_point_biserial(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each standardised column is kept."""
    likelihood, rows = Logistic(y), np.ones((1, len(y)))
    order = np.argsort(-np.nan_to_num(np.abs((y - y.mean()) @ unit_columns(X))), kind="stable")
    null = likelihood.loss(rows * logit(y.mean()), rows)[0]

    def p_value(count: int) -> float:
        weights, intercept = ridge_fit(likelihood, X[:, order[:count]], 1e-6)
        loss = likelihood.loss((X[:, order[:count]] @ weights + intercept)[None], rows)[0]
        return chdtrc(count, max(2 * (null - loss), 0))

    count, p = 1, p_value(1)
    while count < min(X.shape[1], len(y) - 2) and (larger := p_value(count + 1)) < p:
        count, p = count + 1, larger
    return np.isin(np.arange(X.shape[1]), order[:count])
