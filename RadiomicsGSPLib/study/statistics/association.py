"""How strongly two features go together. Each pair uses the rows in which both have a value."""

from collections import defaultdict

import numpy as np
import scipy  # scipy.stats is slow to load, and does so on first use
from scipy.special import betainc

from .agreement import varies

FEWEST_ROWS = 4


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1, whose dot products are Pearson's r; NaN for constant ones."""
    centred = values - values.mean(axis=0)
    return centred / np.where(varies(values), np.linalg.norm(centred, axis=0), np.nan)


def correlations(a: np.ndarray, b: np.ndarray, ranks: bool = False) -> np.ndarray:
    """Pearson's r, or Spearman's ρ, of every column of ``a`` with every column of ``b``."""
    result = np.full((a.shape[1], b.shape[1]), np.nan)
    b_groups = columns_by_gaps(b)
    for a_columns in columns_by_gaps(a):
        for b_columns in b_groups:
            rows = ~np.isnan(a[:, a_columns[0]] + b[:, b_columns[0]])
            if rows.sum() >= FEWEST_ROWS:
                left, right = (
                    unit_columns(np.where(varies(part), scipy.stats.rankdata(part, axis=0), 0) if ranks else part)
                    for part in (a[np.ix_(rows, a_columns)], b[np.ix_(rows, b_columns)])
                )
                result[np.ix_(a_columns, b_columns)] = left.T @ right
    return result.clip(-1, 1)


def matched_spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Spearman's ρ of each column of ``a`` with the same column of ``b``."""
    pairs = zip(a.T[..., None], b.T[..., None], strict=True)
    return np.array([correlations(*pair, ranks=True).item() for pair in pairs])


def columns_by_gaps(values: np.ndarray) -> list[list[int]]:
    """Groups of the columns that are empty in the same rows."""
    groups = defaultdict(list)
    for index, missing in enumerate(np.isnan(values).T):
        groups[missing.tobytes()].append(index)
    return list(groups.values())


def correlation_p(r: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The two-sided p-value of a correlation among n rows, from Student's t."""
    return betainc((n - 2) / 2, 0.5, 1 - r**2)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini–Hochberg's adjustment over the tests that could be made."""
    q, made = np.full(len(p), np.nan), ~np.isnan(p)
    q[made] = scipy.stats.false_discovery_control(p[made])
    return q


def distance_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Székely's dCor = dCov(x, y) / √(dVar(x) dVar(y)), in n log n steps and without the distance matrices."""
    n, order = len(x), np.argsort(x)
    x, y = unit_columns(np.column_stack([x[order], y[order]])).T
    a, b = _distance_sums(x), _distance_sums(y)

    def squared_covariance(products: float, first: np.ndarray, second: np.ndarray) -> float:
        return products - 2 * (first @ second) / n + first.sum() * second.sum() / n**2

    # With x rising, Σ |xi − xj| |yi − yj| = 2 Σ xj (distances of yj to earlier y − distances to later y).
    covariance = squared_covariance(2 * x @ (2 * _distances_to_earlier(y) - b), a, b)
    variances = squared_covariance(2 * n, a, a) * squared_covariance(2 * n, b, b)  # Σ (xi − xj)² is 2n
    return float(np.sqrt(np.clip(covariance / np.sqrt(variances), 0, 1)))


def _distance_sums(values: np.ndarray) -> np.ndarray:
    """Σi |vi − vj| for each j."""
    order, sums = np.argsort(values), np.empty(len(values))
    rising = values[order]
    sums[order] = rising * (2 * np.arange(1, len(rising) + 1) - len(rising)) + rising.sum() - 2 * rising.cumsum()
    return sums


def _distances_to_earlier(values: np.ndarray) -> np.ndarray:
    """Σ |vi − vj| over i < j, for each j. As in a merge sort, each block's first half is tallied for its second."""
    position, rising = np.arange(len(values)), np.argsort(values)
    gaps_to_smaller = np.zeros(len(values))
    for level in range((len(values) - 1).bit_length()):
        merged = rising[np.argsort(rising >> (level + 1), kind="stable")]
        second, start = (merged >> level) & 1, position >> (level + 1) << (level + 1)
        count, total = (np.concatenate(([0], part.cumsum())) for part in (1 - second, (1 - second) * values[merged]))
        gaps_to_smaller[merged] += second * ((count[1:] - count[start]) * values[merged] - total[1:] + total[start])
    return 2 * gaps_to_smaller - (position * values - (values.cumsum() - values))
