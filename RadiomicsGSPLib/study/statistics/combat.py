"""ComBat harmonisation (Johnson, Li and Rabinovic, Biostatistics 2007). Values are indexed [row, feature]."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.text import listing
from .agreement import mostly_empty, varies


class Effects(NamedTuple):
    """``shift`` and ``variance`` are indexed [site, feature], in units of each feature's pooled ``sd``."""

    sites: list[str]
    mean: np.ndarray
    sd: np.ndarray
    shift: np.ndarray
    variance: np.ndarray


def site_effects(values: np.ndarray, sites: np.ndarray) -> Effects:
    """Of ``usable`` features, with parametric empirical Bayes estimates."""
    known = np.unique(sites).tolist()
    parts = [np.asfortranarray(values[sites == site]) for site in known]
    n = np.array([np.isfinite(part).sum(axis=0) for part in parts])
    means = np.array([np.nanmean(part, axis=0) for part in parts])
    variances = np.array([np.nanvar(part, axis=0, ddof=1) for part in parts])
    mean = (n * means).sum(axis=0) / n.sum(axis=0)
    sd = np.sqrt(((n - 1) * variances).sum(axis=0) / n.sum(axis=0))
    shift, variance = np.array(list(map(_shrink, (means - mean) / sd, variances / sd**2, n))).swapaxes(0, 1)
    return Effects(known, mean, sd, shift, variance)


def corrected(values: np.ndarray, sites: np.ndarray, effects: Effects) -> np.ndarray:
    known, mean, sd, shift, variance = effects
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
    return np.all([varies(part) & ~mostly_empty(part) for part in parts], axis=0)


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
