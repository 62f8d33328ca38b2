"""The one set of formulas behind the run-length, size-zone, distance-zone and dependence families."""

from collections.abc import Callable

import numpy as np

from ..declaration import Feature
from ..probability import entropy, moment

_POWERS = np.array([-2.0, 0.0, 2.0])


class SizeMatrices:
    """Counts of shape (matrices, levels, sizes); each matrix covers ``voxels`` voxels."""

    def __init__(self, counts: np.ndarray, levels: np.ndarray, sizes: np.ndarray, voxels: int) -> None:
        self.counts, self.levels, self.sizes, self.voxels = counts, levels, sizes, voxels
        self.total = counts.sum(axis=(1, 2))
        p = counts / self.total[:, None, None]
        self.p = p.reshape(len(p), -1)
        by_level = p @ sizes[:, None] ** _POWERS
        self.p_level, self.p_size = by_level[:, :, 1], np.ones(len(levels)) @ p
        self.emphasis = (levels ** _POWERS[:, None] @ by_level).transpose(1, 2, 0)
        """The mean of iᵃ jᵇ for level i and size j, indexed by a and b among −2, 0 and 2."""


# Name, tag, PyRadiomics' name and definition, to be filled with each family's words; then the formula.
_FORMULAS: list[tuple[str, str, str, str, Callable[[SizeMatrices], np.ndarray]]] = [
    ("{small}_emphasis", "{s}e", "{Small}Emphasis", "Mean of 1 / j²", lambda m: m.emphasis[1, 0]),
    ("{large}_emphasis", "{l}e", "{Large}Emphasis", "Mean of j²", lambda m: m.emphasis[1, 2]),
    ("low_grey_level_emphasis", "lg{x}e", "LowGrayLevel{Item}Emphasis", "Mean of 1 / i²", lambda m: m.emphasis[0, 1]),
    ("high_grey_level_emphasis", "hg{x}e", "HighGrayLevel{Item}Emphasis", "Mean of i²", lambda m: m.emphasis[2, 1]),
    ("{small}_low_grey_level_emphasis", "{s}lge", "{Small}LowGrayLevelEmphasis",
     "Mean of 1 / (i² j²)", lambda m: m.emphasis[0, 0]),
    ("{small}_high_grey_level_emphasis", "{s}hge", "{Small}HighGrayLevelEmphasis",
     "Mean of i² / j²", lambda m: m.emphasis[2, 0]),
    ("{large}_low_grey_level_emphasis", "{l}lge", "{Large}LowGrayLevelEmphasis",
     "Mean of j² / i²", lambda m: m.emphasis[0, 2]),
    ("{large}_high_grey_level_emphasis", "{l}hge", "{Large}HighGrayLevelEmphasis",
     "Mean of i² j²", lambda m: m.emphasis[2, 2]),
    ("grey_level_non_uniformity", "glnu", "GrayLevelNonUniformity",
     "Sum of the squared counts at each i, over the total", lambda m: np.vecdot(m.p_level, m.p_level) * m.total),
    ("normalised_grey_level_non_uniformity", "glnu_norm", "GrayLevelNonUniformityNormalized",
     "Sum of the squared shares of each i", lambda m: np.vecdot(m.p_level, m.p_level)),
    ("{size}_non_uniformity", "{n}nu", "{Size}NonUniformity",
     "Sum of the squared counts at each j, over the total", lambda m: np.vecdot(m.p_size, m.p_size) * m.total),
    ("normalised_{size}_non_uniformity", "{n}nu_norm", "{Size}NonUniformityNormalized",
     "Sum of the squared shares of each j", lambda m: np.vecdot(m.p_size, m.p_size)),
    ("{item}_percentage", "{p}_perc", "{Unit}Percentage", "Count per voxel", lambda m: m.total / m.voxels),
    ("grey_level_variance", "gl_var", "GrayLevelVariance", "Variance of i", lambda m: moment(m.p_level, m.levels, 2)),
    ("{size}_variance", "{n}_var", "{Unit}Variance", "Variance of j", lambda m: moment(m.p_size, m.sizes, 2)),
    ("{size}_entropy", "{n}_entr", "{Unit}Entropy", "Entropy of (i, j)", lambda m: entropy(m.p)),
    ("{size}_energy", "{n}_energy", "", "Sum of the squared shares of each (i, j)", lambda m: np.vecdot(m.p, m.p)),
]  # fmt: skip


def _family(
    meaning: str, prefix: str, other: str, codes: str, words: str, absent: tuple[str, ...] = ()
) -> list[Feature]:
    """``codes`` are IBSI's, in the order of the formulas; ``other`` is the class in PyRadiomics, less ``absent``."""
    fill = dict(word.split("=") for word in words.split())
    return [
        Feature(
            name.format(**fill),
            f"{definition}, for {meaning}.",
            formula,
            "bit" if "entropy" in name else "",
            code,
            f"{prefix}_{tag.format(**fill)}",
            f"{other}_{theirs.format(**fill)}" if other and code not in absent else "",
        )
        for (name, tag, theirs, definition, formula), code in zip(_FORMULAS, codes.split(), strict=False)
    ]


RUNS = _family(
    "runs of level i and length j", "rlm", "glrlm",
    "22OV W4KF V3SW G3QZ HTZT GD3A IVPO 3KUM R5YN OVBL W92Y IC23 9ZK5 8CE5 SXLW HJ9O",
    "small=short_run large=long_run size=run_length item=run s=sr l=lr x=r n=rl p=r "
    "Small=ShortRun Large=LongRun Size=RunLength Item=Run Unit=Run",
)  # fmt: skip
ZONES = _family(
    "zones of level i and j voxels", "szm", "glszm",
    "5QRC 48P8 XMSY 5GN9 5RAI HW1V YH51 J17V JNSA Y1RO 4JP3 VB3A P30P BYLV 3NSA GU8N",
    "small=small_zone large=large_zone size=zone_size item=zone s=sz l=lz x=z n=zs p=z "
    "Small=SmallArea Large=LargeArea Size=SizeZone Item=Zone Unit=Zone",
)  # fmt: skip
ZONE_DISTANCES = _family(
    "zones of level i at distance j from the edge", "dzm", "",
    "0GBI MB4I S1RA K26C RUVG DKNJ A7WM KLTH VFT7 7HP3 V294 IATH VIWW QK93 7WT1 GBDU",
    "small=small_distance large=large_distance size=zone_distance item=zone s=sd l=ld x=z n=zd p=z",
)  # fmt: skip
DEPENDENCES = _family(
    "voxels of level i with j − 1 like neighbours", "ngl", "gldm",
    "SODN IMOQ TL9H OAE7 EQ3F JA6D NBZI 9QMG FP8K 5SPA Z87G OKJI 6XV8 1PFV DNX2 FCBV CAS9",
    "small=low_dependence large=high_dependence size=dependence_count item=dependence_count s=ld l=hd x=c n=dc p=dc "
    "Small=SmallDependence Large=LargeDependence Size=Dependence Item= Unit=Dependence",
    absent=("5SPA", "6XV8", "CAS9"),
)  # fmt: skip
