"""Absolute agreement of repeated measurements: McGraw and Wong's ICC(A,1), with Koo and Li's classes.

Arrays are indexed [subject, rater, ...]; further axes are features. A subject counts for a feature only if every
rater gave it a value.
"""

import numpy as np
from scipy.special import fdtri

CLASSES = ("poor", "moderate", "good", "excellent")
CLASS_BOUNDS = (0.5, 0.75, 0.9)


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each column holds more than one value, rounding noise and NaN apart."""
    values = np.asarray(values, dtype=float)
    low, high = np.fmin.reduce(values, axis=0, initial=np.inf), np.fmax.reduce(values, axis=0, initial=-np.inf)
    return high - low > np.maximum(1e-10 * np.maximum(np.abs(low), np.abs(high)), 1e-14)


def mostly_empty(values: np.ndarray) -> np.ndarray:
    """Whether each column is NaN in more than half of its rows."""
    return np.isnan(values).mean(axis=0) > 0.5


def _mean_squares(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Complete subjects, and the mean squares of rows, columns and error; NaN where agreement has no meaning."""
    k = values.shape[1]
    complete = np.isfinite(values).all(axis=1, keepdims=True)
    n = complete.sum(axis=(0, 1))
    usable = (n >= 3) & varies(np.where(complete, values, np.nan)).any(axis=0)
    n = np.where(usable, n, np.nan)
    centred = np.where(complete, values - np.where(complete, values, 0).sum(axis=(0, 1)) / (n * k), 0)
    rows, columns = centred.mean(axis=1, keepdims=True), centred.sum(axis=0, keepdims=True) / n
    error = np.where(complete, centred - rows - columns, 0)
    return (
        n,
        k * (rows**2).sum(axis=(0, 1)) / (n - 1),
        n * (columns**2).sum(axis=(0, 1)) / (k - 1),
        (error**2).sum(axis=(0, 1)) / ((n - 1) * (k - 1)),
    )


def icc(values: np.ndarray) -> np.ndarray:
    """ICC(A,1) = (MSR − MSE) / (MSR + (k − 1) MSE + k (MSC − MSE) / n), for n subjects and k raters.

    NaN for a feature that is the same in all subjects, or complete in fewer than three.

    >>> icc(np.array([[1.0, 2], [4, 4], [8, 7]])).round(3).item()
    0.964
    """
    k = values.shape[1]
    n, rows, columns, error = _mean_squares(values)
    return (rows - error) / (rows + (k - 1) * error + k * (columns - error) / n)


def icc_interval(values: np.ndarray, patients: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval from the F distribution. With each subject's patient, the degrees of freedom count patients."""
    k, estimate = values.shape[1], icc(values)
    n, rows, columns, error = _mean_squares(values)
    free = n - 1
    if patients is not None:
        complete = np.isfinite(values).all(axis=1)
        free = np.sum([complete[patients == one].any(axis=0) for one in np.unique(patients)], axis=0) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        a = k * estimate / (n * (1 - estimate))
        b = 1 + a * (n - 1)
        v = (a * columns + b * error) ** 2 / ((a * columns) ** 2 / (k - 1) + (b * error) ** 2 / (free * (k - 1)))
        f_low, f_high = fdtri(free, v, 0.975), fdtri(v, free, 0.975)
        spread = k * columns + (k * n - k - n) * error
        low = n * (rows - f_low * error) / (f_low * spread + n * rows)
        high = n * (f_high * rows - error) / (spread + n * f_high * rows)
    perfect = estimate > 1 - 1e-12
    return np.where(perfect, 1.0, low), np.where(perfect, 1.0, high)


def koo_li_class(estimates: np.ndarray) -> np.ndarray:
    """One of ``CLASSES`` for each ICC, or ``undefined``."""
    return np.where(np.isnan(estimates), "undefined", np.array(CLASSES)[np.digitize(estimates, CLASS_BOUNDS)])
