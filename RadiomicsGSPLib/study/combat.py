"""ComBat harmonisation (Johnson, Li and Rabinovic, Biostatistics 2007), as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..core.errors import InputError
from .statistics.agreement import varies
from .statistics.combat import Effects, check_sites, corrected, site_effects, usable


class ComBat(TransformerMixin, BaseEstimator):
    """Remove each site's shift and scale from every feature, with parametric empirical Bayes estimates.

    The outcome is never a covariate, since a new patient's is unknown. NaN stays NaN. A feature that is constant
    everywhere passes through. One that is constant or mostly empty at some site cannot be harmonised, and would reveal
    the site to the model: it is marked in ``dropped_``, and comes out as 0 in every row.

    Parameters
    ----------
    site
        The name or position of the column of X that holds the site; the output lacks it. By default, a DataFrame's
        column ``site``. A plain array has no such column, so it counts as one site and stays as it is, with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"volume": [1, 2, 3, 11, 12, 13], "site": list("AAABBB")})
    >>> harmonised = ComBat(site="site").fit_transform(X)
    >>> bool(abs(harmonised[:3].mean() - harmonised[3:].mean()) < 1e-9)
    True
    """

    def __init__(self, site: str | int | None = None) -> None:
        self.site = site

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """``y`` and ``groups`` (the patients) serve only to refuse sites that cannot be harmonised."""
        self.site_index_ = self._site_index(X)
        values, sites = self._split(X, reset=True)
        if sites is None:
            warnings.warn(
                "ComBat changes nothing: X has no column of sites. Give its position as 'site'.", stacklevel=2
            )
            return self
        check_sites(sites, y, groups)
        self.adjusted_ = usable(values, sites)
        self.dropped_ = varies(values) & ~self.adjusted_
        self.sites_, self.mean_, self.sd_, self.shift_, self.variance_ = site_effects(values[:, self.adjusted_], sites)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values, sites = self._split(X, reset=False)
        if sites is None:
            return values
        effects = Effects(self.sites_, self.mean_, self.sd_, self.shift_, self.variance_)
        values[:, self.adjusted_] = corrected(values[:, self.adjusted_], sites, effects)
        values[:, self.dropped_] = 0
        return values

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        check_is_fitted(self)
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered) if input_features is None else input_features
        return np.delete(np.array(names, dtype=object), [] if self.site_index_ is None else self.site_index_)

    def _site_index(self, X: Any) -> int | None:
        if self.site is not None and not isinstance(self.site, str):
            return self.site
        if self.site is None and not hasattr(X, "columns"):
            return None
        name, names = self.site or "site", list(getattr(X, "columns", ()))
        if name not in names:
            raise InputError(f"ComBat needs the column '{name}'. Pass a DataFrame with it, or give its position.")
        return names.index(name)

    def _split(self, X: Any, reset: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """A copy of the features, and the sites."""
        as_numbers = {"dtype": float, "copy": True, "ensure_all_finite": "allow-nan"}
        if self.site_index_ is None:
            return validate_data(self, X, reset=reset, **as_numbers), None
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(X)
        column = frame.columns[self.site_index_]
        sites = frame[column].astype(object).where(frame[column].notna(), "").to_numpy(dtype=str)
        return check_array(frame.drop(columns=column).to_numpy(dtype=float), **as_numbers), sites
