"""Neighbourhood grey tone difference: how far each level lies from the mean of its neighbours."""

import numpy as np

from ..declaration import Feature
from .grid import Grid

_MAX_COARSENESS = 1e6  # IBSI's value for a flat region


class Tones:
    """``p`` is the share of voxels at each level that occurs, and ``s`` the sum of their differences."""

    def __init__(self, grid: Grid, counted: np.ndarray | slice) -> None:
        layout, tones = grid.layout, grid.tones
        around = layout.box_sums(layout.spread(tones, tones.dtype)) - tones
        differences = around / layout.divisors
        differences -= tones * layout.surrounded
        s = np.zeros(grid.count + 1)
        np.add.at(s, grid.ranks, np.abs(differences, out=differences))
        whole = isinstance(counted, slice)
        counts = grid.histogram if whole else np.bincount(grid.ranks[counted], minlength=grid.count + 1)[1:]
        occurs = counts > 0
        self.voxels = counts.sum()
        self.levels, self.p, self.s = grid.levels.occupied[occurs], counts[occurs] / self.voxels, s[1:][occurs]
        self.gaps = np.abs(self.levels[:, None] - self.levels)
        self.weighted = self.p * self.s

    def coarseness(self) -> float:
        return 1 / max(self.weighted.sum(), 1 / _MAX_COARSENESS)

    def contrast(self) -> float:
        pairs = len(self.p) * (len(self.p) - 1)
        return pairs and self.p @ self.gaps**2 @ self.p / pairs * self.s.sum() / self.voxels

    def busyness(self, balanced: float) -> float:
        """``balanced`` is its value where i p(i) is the same for all of several levels, so that it divides by 0."""
        mass = self.levels * self.p
        spread = np.abs(mass[:, None] - mass).sum()
        return self.weighted.sum() / spread if spread > 1e-12 else balanced if len(mass) > 1 else 0

    def complexity(self) -> float:
        return 2 * self.weighted @ (self.gaps / (self.p[:, None] + self.p)).sum(axis=1) / self.voxels

    def strength(self) -> float:
        return self.s.sum() and 2 * self.p @ (self.gaps**2).sum(axis=1) / self.s.sum()


def features(pyradiomics: bool) -> list[Feature[Tones]]:
    return [
        Feature("coarseness", "Inverse of the mean difference from the neighbourhood, weighted by level; at most 10⁶.",
                Tones.coarseness, "", "QCDE", "ngt_coarseness", "ngtdm_Coarseness"),
        Feature("contrast", "Spread of the levels times the mean difference from the neighbourhood.",
                Tones.contrast, "", "65HE", "ngt_contrast", "ngtdm_Contrast"),
        Feature("busyness", "How quickly levels change between neighbours.",
                lambda t: t.busyness(0 if pyradiomics else np.nan), "", "NQ30", "ngt_busyness", "ngtdm_Busyness"),
        Feature("complexity", "How many uneven, rapid changes of level there are.",
                Tones.complexity, "", "HDEZ", "ngt_complexity", "ngtdm_Complexity"),
        Feature("strength", "How distinct the coarse patches are.",
                Tones.strength, "", "1X9X", "ngt_strength", "ngtdm_Strength"),
    ]  # fmt: skip
