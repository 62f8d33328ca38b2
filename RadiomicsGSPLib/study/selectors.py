"""Feature selection, as scikit-learn transformers. Inside a ``Pipeline`` they are fitted on training rows alone."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .statistics.association import unit_columns
from .statistics.folds import inner_splits
from .statistics.regression import Logistic
from .statistics.selection import by_lasso, by_point_biserial, not_redundant


class _Selector(SelectorMixin, BaseEstimator):
    support_: np.ndarray

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class _TwoClassSelector(_Selector):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.classifier_tags = True, ClassifierTags(multi_class=False)
        return tags

    def _standardised(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Columns of mean 0 and variance 1 (0 if constant), and the outcome as 0 and 1."""
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        classes, y = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise ValueError(f"Only binary classification is supported, and y has {len(classes)} class(es).")
        return np.nan_to_num(unit_columns(X)) * np.sqrt(len(X)), y


class RedundancyFilter(_Selector):
    """Drop constant columns, and each column whose |r| with an earlier kept column is too high.

    Parameters
    ----------
    threshold
        The highest |r| that two kept columns may have.

    Examples
    --------
    >>> RedundancyFilter().fit([[1, 2, 5], [2, 4, 1], [3, 6, 4]]).get_support().tolist()
    [True, False, True]
    """

    def __init__(self, threshold: float = 0.9) -> None:
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        self.support_ = not_redundant(X, self.threshold)
        return self


class LassoSelector(_TwoClassSelector):
    """Keep the features of an L1-penalised logistic regression; at least one.

    The penalty falls by steps from where the first feature enters, until the deviance in ``folds`` inner folds has not
    improved for three steps. Pass the patients to ``fit`` as ``groups``, so that those folds keep them whole.

    Parameters
    ----------
    folds
        The most inner folds; fewer if a class has fewer patients.
    random_state
        Seed of those folds.

    Examples
    --------
    >>> X, y = [[row % 2 + row / 100, row // 2 % 3] for row in range(24)], [0, 1] * 12
    >>> LassoSelector().fit(X, y).get_support().tolist()
    [True, False]
    """

    def __init__(self, folds: int = 5, random_state: int = 0) -> None:
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, y = self._standardised(X, y)
        patients = np.arange(len(y)) if groups is None else np.asarray(groups)
        splits = inner_splits(y, patients, self.folds, self.random_state)
        kept, lasso = by_lasso(Logistic(y), X, splits)
        assert lasso is not None
        self.support_, (self.penalty_, self.coef_, _) = kept[0], lasso
        return self


class PointBiserialSelector(_TwoClassSelector):
    """The PSMA paper's forward selection; it keeps at least one feature.

    Features join a logistic regression in order of their |point-biserial correlation| with the outcome, for as long as
    the p-value of its likelihood-ratio test falls.

    Examples
    --------
    >>> X, y = [[row % 2 + row / 100, row // 2 % 3] for row in range(24)], [0, 1] * 12
    >>> PointBiserialSelector().fit(X, y).get_support().tolist()
    [True, False]
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._standardised(X, y)
        self.scores_ = np.abs(X.T @ np.nan_to_num(unit_columns(y[:, None]))[:, 0]) / np.sqrt(len(y))
        self.support_ = by_point_biserial(X, y)
        return self
