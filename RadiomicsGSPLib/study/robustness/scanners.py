"""Whether each feature differs between scanners or centres."""

import numpy as np
import pandas as pd
from scipy.stats import kruskal, levene

from ..statistics.agreement import varies
from ..statistics.association import columns_by_gaps, q_values
from ..table.lesions import Lesions
from ..table.repeats import patient_means

_FEWEST_FOR_SPREAD = 5


def scanner_effects(lesions: Lesions, site: str) -> tuple[Lesions, dict[str, pd.DataFrame]]:
    """Tests of a shift and of the spread, on each patient's mean, so that many lesions are still one observation."""
    own = pd.Series(lesions.groups(site)).groupby(lesions.patients)
    sites = own.first().where(own.nunique() == 1, "")
    known = (sites != "").to_numpy()
    if unknown := int((~known).sum()):
        note = "{count} patients with no {site}, or several, are not in the scanner test."
        lesions = lesions.noting(note, code="no_site", count=unknown, site=site)
    if sites[known].nunique() < 2:
        note = "Scanner effects were skipped: '{site}' has fewer than two values."
        return lesions.noting(note, code="one_site", site=site), {}
    means, codes = patient_means(lesions.values, lesions.patients)[known], pd.factorize(sites[known])[0]
    found, patients = np.full((4, means.shape[1]), np.nan), (~np.isnan(means)).sum(axis=0)
    for columns in columns_by_gaps(means):
        given = ~np.isnan(means[:, columns[0]])
        if groups := [means[np.ix_(given & (codes == code), columns)] for code in np.unique(codes[given])]:
            found[:, columns] = np.vstack([_shift(groups), _spread(groups)])
    statistic, p, spread_p, ratio = found
    table = lesions.columns.frame(lesions.names)
    table = table.assign(patients=patients, statistic=statistic, p=p, q=q_values(p))
    table = table.assign(
        epsilon_squared=statistic / np.maximum(patients - 1, 1),
        sd_ratio=ratio,
        spread_p=spread_p,
        spread_q=q_values(spread_p),
    )
    return lesions, {"scanner": table.assign(differs=(table["q"] < 0.05) | (table["spread_q"] < 0.05))}


def _shift(groups: list[np.ndarray]) -> np.ndarray:
    """Kruskal and Wallis' statistic and p of each column."""
    found, tested = np.full((2, groups[0].shape[1]), np.nan), varies(np.vstack(groups))
    if len(groups) > 1 and tested.any():
        found[:, tested] = kruskal(*(group[:, tested] for group in groups))
    return found


def _spread(groups: list[np.ndarray]) -> np.ndarray:
    """The p of Brown and Forsythe's test, which allows for skewed values; and the sites' highest SD over the lowest."""
    found = np.full((2, groups[0].shape[1]), np.nan)
    groups = [group for group in groups if len(group) >= _FEWEST_FOR_SPREAD]
    tested = np.any([varies(np.abs(group - np.median(group, axis=0))) for group in groups], axis=0)
    if len(groups) > 1 and tested.any():
        groups = [group[:, tested] for group in groups]
        sds = np.array([group.std(axis=0, ddof=1) for group in groups])
        ratios = sds.max(axis=0) / np.where(sds.all(axis=0), sds.min(axis=0), np.nan)
        found[:, tested] = levene(*groups, center="median").pvalue, ratios
    return found
