"""Grey level co-occurrence: how often two levels are neighbours."""

from functools import cached_property

import numpy as np

from ...core.settings import Settings
from ..declaration import Feature
from ..probability import entropy, moment
from .grid import Grid, tally


def count_pairs(grid: Grid, merged: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Per direction that has any, the pairs of ranks i ≤ j that occur, as ``i * (count + 1) + j``, and how often."""
    side = grid.count + 1
    counts = []
    for offset in grid.layout.directions:
        ranks, lengths = grid.runs(offset * grid.layout.distance)  # unequal pairs lie between runs, equal ones within
        codes = np.multiply(np.minimum(ranks[1:], ranks[:-1]), side, dtype=np.min_scalar_type(side**2))
        codes += np.maximum(ranks[1:], ranks[:-1])
        table = tally(codes.astype(np.intp), side**2)
        table[side + 1 :: side + 1] = np.arange(len(lengths)) @ lengths
        cells = (table[side:] > 0).nonzero()[0] + side
        counts.append((cells, table[cells]))
    if merged:
        table = np.bincount(*map(np.concatenate, zip(*counts, strict=True)))
        counts = [(np.flatnonzero(table), table[table > 0])]
    return [(cells, pairs) for cells, pairs in counts if cells.size]


class Cooccurrence:
    """Symmetric matrices, held as the occupied cells of their upper halves. Every attribute has one row a matrix."""

    def __init__(self, grid: Grid, counts: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self.levels, self.total = grid.levels.occupied, grid.levels.total
        cells, pairs = map(np.concatenate, zip(*counts, strict=True))
        sizes = [len(cells) for cells, _ in counts]
        self._matrix, self._starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes[:-1]])
        self._i = cells // (grid.count + 1) - 1
        self._j = cells - (self._i + 1) * (grid.count + 1) - 1
        self._mass = pairs / np.repeat(np.add.reduceat(pairs, self._starts), sizes)
        self._p = self._mass / (1 + (self._i != self._j))

        steps = (self.levels - self.levels[0]).astype(np.intp)
        low, high = steps.take(self._i), steps.take(self._j)
        self.differences = np.arange(steps[-1] + 1.0)
        self.sums = np.arange(2 * steps[-1] + 1.0) + 2 * self.levels[0]
        self.p_difference = self._marginal(high - low, len(self.differences))
        self.p_sum = self._marginal(high + low, len(self.sums))
        self.p_level = (self._marginal(self._i, grid.count) + self._marginal(self._j, grid.count)) / 2

        self.mean = self.p_level @ self.levels
        self.contrast = self.p_difference @ self.differences**2
        self.sum_variance = moment(self.p_sum, self.sums, 2)
        self.covariance = (self.sum_variance - self.contrast) / 4
        self.variance = (self.sum_variance + self.contrast) / 4
        self.joint_entropy = -np.add.reduceat(self._mass * np.log2(self._p), self._starts)
        self.level_entropy = entropy(self.p_level)

    def _marginal(self, index: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(self._matrix * size + index, self._mass, len(self._starts) * size).reshape(-1, size)

    def maximum(self) -> np.ndarray:
        return np.maximum.reduceat(self._p, self._starts)

    def energy(self) -> np.ndarray:
        return np.add.reduceat(self._mass * self._p, self._starts)

    @cached_property
    def information(self) -> np.ndarray:
        """Mutual information in bits. IBSI's HXY1 and HXY2 both equal twice the marginal entropy."""
        information = 2 * self.level_entropy - self.joint_entropy
        return information * (information > 1e-13)

    def where_varied(self, values: np.ndarray, flat: float) -> np.ndarray:
        return np.where(self.level_entropy > 0, values, flat)

    def maximal_correlation(self) -> np.ndarray:
        """The second largest singular value of p(i, j) / √(p(i) p(j))."""
        count = len(self.levels)
        if count == 1:
            return np.ones(len(self._starts))
        scaled = np.zeros((len(self._starts), count, count))
        margins = self.p_level[self._matrix, self._i] * self.p_level[self._matrix, self._j]
        scaled[self._matrix, self._j, self._i] = self._p / np.sqrt(margins)
        values = np.linalg.eigvalsh(scaled)
        return np.maximum(values[:, -2], -values[:, 0])


def features(settings: Settings) -> list[Feature[Cooccurrence]]:
    # With one level both correlations are 0 / 0, to which PyRadiomics gives values.
    one, zero = (1, 0) if settings.convention == "pyradiomics" else (np.nan, np.nan)
    return [
        Feature("joint_maximum", "Probability of the commonest pair of neighbouring levels.", Cooccurrence.maximum,
                "", "GYBY", "cm_joint_max", "glcm_MaximumProbability"),
        Feature("joint_average", "Mean level of the pairs.", lambda m: m.mean,
                "", "60VM", "cm_joint_avg", "glcm_JointAverage"),
        Feature("joint_variance", "Variance of the pairs' levels.", lambda m: m.variance,
                "", "UR99", "cm_joint_var", "glcm_SumSquares"),
        Feature("joint_entropy", "Entropy of the pairs.", lambda m: m.joint_entropy,
                "bit", "TU9B", "cm_joint_entr", "glcm_JointEntropy"),
        Feature("difference_average", "Mean of |i − j|.", lambda m: m.p_difference @ m.differences,
                "", "TF7R", "cm_diff_avg", "glcm_DifferenceAverage"),
        Feature("difference_variance", "Variance of |i − j|.", lambda m: moment(m.p_difference, m.differences, 2),
                "", "D3YU", "cm_diff_var", "glcm_DifferenceVariance"),
        Feature("difference_entropy", "Entropy of |i − j|.", lambda m: entropy(m.p_difference),
                "bit", "NTRS", "cm_diff_entr", "glcm_DifferenceEntropy"),
        Feature("sum_average", "Mean of i + j.", lambda m: 2 * m.mean,
                "", "ZGXS", "cm_sum_avg", "glcm_SumAverage"),
        Feature("sum_variance", "Variance of i + j; equal to cluster tendency.", lambda m: m.sum_variance,
                "", "OEEB", "cm_sum_var"),
        Feature("sum_entropy", "Entropy of i + j.", lambda m: entropy(m.p_sum),
                "bit", "P6QZ", "cm_sum_entr", "glcm_SumEntropy"),
        Feature("angular_second_moment", "Sum of the pairs' squared probabilities.", Cooccurrence.energy,
                "", "8ZQL", "cm_energy", "glcm_JointEnergy"),
        Feature("contrast", "Mean of (i − j)².", lambda m: m.contrast,
                "", "ACUI", "cm_contrast", "glcm_Contrast"),
        Feature("dissimilarity", "Mean of |i − j|; equal to difference average.",
                lambda m: m.p_difference @ m.differences, "", "8S9J", "cm_dissimilarity"),
        Feature("inverse_difference", "Mean of 1 / (1 + |i − j|).",
                lambda m: m.p_difference @ (1 / (1 + m.differences)), "", "IB1Z", "cm_inv_diff", "glcm_Id"),
        Feature("normalised_inverse_difference", "Mean of 1 / (1 + |i − j| / N), for N levels.",
                lambda m: m.p_difference @ (1 / (1 + m.differences / m.total)),
                "", "NDRX", "cm_inv_diff_norm", "glcm_Idn"),
        Feature("inverse_difference_moment", "Mean of 1 / (1 + (i − j)²).",
                lambda m: m.p_difference @ (1 / (1 + m.differences**2)), "", "WF0Z", "cm_inv_diff_mom", "glcm_Idm"),
        Feature("normalised_inverse_difference_moment", "Mean of 1 / (1 + (i − j)² / N²), for N levels.",
                lambda m: m.p_difference @ (1 / (1 + (m.differences / m.total) ** 2)),
                "", "1QCO", "cm_inv_diff_mom_norm", "glcm_Idmn"),
        Feature("inverse_variance", "Sum of p(i, j) / (i − j)² over unequal pairs.",
                lambda m: m.p_difference[:, 1:] @ m.differences[1:] ** -2,
                "", "E8JP", "cm_inv_var", "glcm_InverseVariance"),
        Feature("correlation", "Correlation of neighbouring levels.",
                lambda m: m.where_varied(m.covariance / m.variance, one), "", "NI2N", "cm_corr", "glcm_Correlation"),
        Feature("autocorrelation", "Mean of i × j.", lambda m: m.covariance + m.mean**2,
                "", "QWB0", "cm_auto_corr", "glcm_Autocorrelation"),
        Feature("cluster_tendency", "Second central moment of i + j.", lambda m: m.sum_variance,
                "", "DG8W", "cm_clust_tend", "glcm_ClusterTendency"),
        Feature("cluster_shade", "Third central moment of i + j.", lambda m: moment(m.p_sum, m.sums, 3),
                "", "7NFM", "cm_clust_shade", "glcm_ClusterShade"),
        Feature("cluster_prominence", "Fourth central moment of i + j.", lambda m: moment(m.p_sum, m.sums, 4),
                "", "AE86", "cm_clust_prom", "glcm_ClusterProminence"),
        Feature("information_correlation_1", "Minus the neighbours' mutual information over the levels' entropy.",
                lambda m: m.where_varied(-m.information / m.level_entropy, zero),
                "", "R8DG", "cm_info_corr1", "glcm_Imc1"),
        Feature("information_correlation_2", "√(1 − exp(−2 I)), for the neighbours' mutual information I.",
                lambda m: np.sqrt(-np.expm1(-2 * m.information)), "", "JN9H", "cm_info_corr2", "glcm_Imc2"),
        Feature("maximal_correlation", "Highest correlation of any two functions of neighbouring levels.",
                Cooccurrence.maximal_correlation, pyradiomics="glcm_MCC"),
    ]  # fmt: skip
