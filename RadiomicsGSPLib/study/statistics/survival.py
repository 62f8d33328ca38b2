"""Kaplan–Meier curves, the log-rank test and Cox models, from statsmodels. ``y`` is [patient, (time, event)]."""

import warnings

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to load, and does so on first use
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr

from .agreement import varies
from .shares import clopper_pearson_bounds

COX_COLUMNS = ["term", "coefficient", "se", "hazard_ratio", "low", "high", "p", "proportional_hazards_p"]
_LARGEST_SE = 50
"""Of a standardised term. Beyond it the likelihood has no maximum, as when nobody in a group has an event."""


def kaplan_meier(y: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """For each group, a row at time 0 and at every time at which a patient's follow-up ends.

    The 95% interval is Clopper and Pearson's for Peto's effective number of patients. Unlike Greenwood's, it has a
    width before the first event, and widens as patients are censored.
    """
    from statsmodels.duration.survfunc import SurvfuncRight

    parts = []
    for group in np.unique(groups):
        time, event = y[groups == group].T
        times = np.unique([0, *time])
        with np.errstate(divide="ignore", invalid="ignore"):
            curve = SurvfuncRight(time, event)
        survival = np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, times, side="right")]
        at_risk = (time >= times[:, None]).sum(axis=1)
        events, censored = (((time == times[:, None]) & (event == value)).sum(axis=1) for value in (1, 0))
        low, high = clopper_pearson_bounds(survival, at_risk / np.append(1, survival[:-1]))
        counts = {"group": group, "time": times, "at_risk": at_risk, "events": events, "censored": censored}
        parts.append(pd.DataFrame(counts | {"survival": survival, "low": low, "high": high}))
    return pd.concat(parts, ignore_index=True)


def log_rank(y: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None) -> tuple[float, float]:
    """χ² and p; NaN if the groups cannot be compared."""
    from statsmodels.duration.survfunc import survdiff

    if len(set(groups)) < 2:
        return np.nan, np.nan
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic, _ = survdiff(y[:, 0], y[:, 1], _codes(groups), strata=None if strata is None else _codes(strata))
    except np.linalg.LinAlgError:
        return np.nan, np.nan
    return float(statistic), float(chdtrc(len(set(groups)) - 1, statistic))


def censoring_weights(y: np.ndarray) -> np.ndarray:
    """For each patient, 1 over the chance of being followed up to their time. At a tie, events come first."""
    time, event = y.T
    times, place = np.unique(time, return_inverse=True)
    ending, censored = np.bincount(place), np.bincount(place, 1 - event)
    followed = len(time) - ending.cumsum() + censored
    return 1 / np.append(1, np.cumprod(1 - censored / np.maximum(followed, 1)))[: len(times)][place]


def cox_table(
    X: np.ndarray, y: np.ndarray, names: list[str], strata: np.ndarray | None = None, widening: ArrayLike = 1
) -> pd.DataFrame:
    """An unpenalised Cox model with Efron's rule for ties: a row for each column of X, empty if it has no estimate.

    Each term's standard error is multiplied by ``widening``.
    """
    from statsmodels.duration.hazard_regression import PHReg

    table = pd.DataFrame(np.nan, index=range(len(names)), columns=COX_COLUMNS).assign(term=names)
    codes = np.zeros(len(X), int) if strata is None else _codes(strata)
    used = np.any([varies(X[codes == code]) for code in np.unique(codes)], axis=0)
    sd = X[:, used].std(axis=0)
    Z = (X[:, used] - X[:, used].mean(axis=0)) / sd
    if not used.any() or y[:, 1].sum() <= used.sum() or np.linalg.matrix_rank(Z) < used.sum():
        return table
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            fitted = PHReg(y[:, 0], Z, y[:, 1], strata=codes, ties="efron").fit(disp=False)
        except (np.linalg.LinAlgError, ValueError):
            return table
        weights, se = np.where(fitted.bse < _LARGEST_SE, [fitted.params / sd, fitted.bse / sd], np.nan)
        se *= np.broadcast_to(widening, used.shape)[used]
        ratios = np.exp([weights, weights - 1.959964 * se, weights + 1.959964 * se])
        proportional = _proportional_hazards(Z, y, codes, fitted.params, fitted.cov_params()) + 0 * se
    figures = [weights, se, *ratios, 2 * ndtr(-np.abs(weights / se)), proportional]
    table.loc[used, COX_COLUMNS[1:]] = np.column_stack(figures)
    return table


def _proportional_hazards(
    X: np.ndarray, y: np.ndarray, strata: np.ndarray, weights: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Grambsch and Therneau's p for each term: do its scaled Schoenfeld residuals drift with the rank of time?"""
    events = y[:, 1] == 1
    at_risk = (y[:, 0] >= y[events, :1]) & (strata == strata[events, None])
    hazards = at_risk * np.exp(X @ weights)
    residuals = X[events] - hazards @ X / hazards.sum(axis=1, keepdims=True)
    ranks = scipy.stats.rankdata(y[events, 0]) - (events.sum() + 1) / 2
    return chdtrc(1, events.sum() * (ranks @ residuals @ covariance) ** 2 / (np.diag(covariance) * (ranks @ ranks)))


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
