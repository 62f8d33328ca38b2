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
from ..core.text import listing
from .statistics.agreement import varies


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
        self.sites_ = np.unique(sites).tolist()
        self.adjusted_ = usable(values, sites)
        self.dropped_ = varies(values) & ~self.adjusted_
        parts = [values[sites == site][:, self.adjusted_] for site in self.sites_]
        n = np.array([np.isfinite(part).sum(axis=0) for part in parts])
        means = np.array([np.nanmean(part, axis=0) for part in parts])
        variances = np.array([np.nanvar(part, axis=0, ddof=1) for part in parts])
        self.mean_ = (n * means).sum(axis=0) / n.sum(axis=0)
        self.sd_ = np.sqrt(((n - 1) * variances).sum(axis=0) / n.sum(axis=0))
        effects = map(_shrink, (means - self.mean_) / self.sd_, variances / self.sd_**2, n)
        self.shift_, self.variance_ = np.array(list(effects)).swapaxes(0, 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values, sites = self._split(X, reset=False)
        if sites is None:
            return values
        effects = self.mean_, self.sd_, self.shift_, self.variance_
        values[:, self.adjusted_] = corrected(values[:, self.adjusted_], sites, self.sites_, *effects)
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


def corrected(
    values: np.ndarray, sites: np.ndarray, known: list[str], mean: Any, sd: Any, shift: Any, variance: Any
) -> np.ndarray:
    """``shift`` and ``variance`` are indexed [known site, feature], in units of each feature's pooled ``sd``."""
    site = site_indices(known, sites)
    return mean + sd * ((values - mean) / sd - shift[site]) / variance[site] ** 0.5


def site_indices(known: list[str], sites: np.ndarray) -> np.ndarray:
    """A site may be written in other capitals than it was in fitting."""
    spelt = {str(name).casefold(): name for name in known}
    sites = np.array([site if site in known else spelt.get(str(site).casefold(), site) for site in sites], dtype=object)
    if unseen := sorted(set(sites) - set(known)):
        raise InputError(
            f"ComBat was fitted on the sites {listing(known)}, and cannot correct {listing(unseen)}. "
            "Fit it again with patients of that site."
        )
    return pd.Index(known).get_indexer(sites)


def usable(values: np.ndarray, sites: np.ndarray | None) -> np.ndarray:
    """Whether each column varies; with ``sites``, whether it varies and is at least half filled at every one."""
    if sites is None:
        return varies(values)
    parts = (values[sites == site] for site in set(sites))
    return np.all([varies(part) & (np.isnan(part).mean(axis=0) <= 0.5) for part in parts], axis=0)


def check_sites(sites: np.ndarray, y: Any = None, patients: Any = None) -> None:
    """Refuse sites whose effect cannot be estimated, or cannot be told from the outcome's."""
    if (sites == "").any():
        raise InputError("ComBat needs every row's site, and some are empty. Fill them in.")
    sizes = pd.Series(np.arange(len(sites)) if patients is None else np.asarray(patients)).groupby(sites).nunique()
    if len(sizes) < 2:
        raise InputError(f"ComBat needs two or more sites, and there is only '{sites[0]}'. Leave ComBat out.")
    if len(lone := sizes.index[sizes < 2]):
        raise InputError(
            f"ComBat needs two or more training patients from each site, and has one from {listing(lone)}. "
            "Merge small sites of one scanner model, or leave them out."
        )
    if y is not None and (pd.Series(np.asarray(y)).groupby(sites).nunique() == 1).all():
        raise InputError(
            "The site decides the outcome: no site has both classes. ComBat would remove the outcome's effect with "
            "the scanner's, and a model without it would learn the scanner. Add patients so that sites have both."
        )


def _shrink(shift: np.ndarray, variance: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One site's effects, drawn towards those of its other features: normal and inverse-gamma priors by moments."""
    if len(shift) < 3 or not (varies(shift) and varies(variance)):
        return shift, variance
    centre, spread, mean = shift.mean(), shift.var(ddof=1), variance.mean()
    shape = 2 + mean**2 / variance.var(ddof=1)
    new_shift, new_variance = shift, variance
    for _ in range(200):
        before = new_variance
        new_shift = (n * spread * shift + new_variance * centre) / (n * spread + new_variance)
        squares = (n - 1) * variance + n * (shift - new_shift) ** 2
        new_variance = (mean * (shape - 1) + squares / 2) / (n / 2 + shape - 1)
        if np.abs(new_variance / before - 1).max() < 1e-8:
            break
    return new_shift, new_variance
