"""Whether each feature differs between scanners or centres."""

import numpy as np
import pandas as pd
from scipy.stats import kruskal, levene

from ..statistics.agreement import varies
from ..statistics.association import q_values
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
    statistic, p, patients = np.array([_kruskal(column, codes) for column in means.T]).T
    table = lesions.columns.frame(lesions.names)
    table = table.assign(patients=patients.astype(int), statistic=statistic, p=p, q=q_values(p))
    spread_p, ratio = np.array([_spread(column, codes) for column in means.T]).T
    table = table.assign(
        epsilon_squared=statistic / np.maximum(patients - 1, 1),
        sd_ratio=ratio,
        spread_p=spread_p,
        spread_q=q_values(spread_p),
    )
    return lesions, {"scanner": table.assign(differs=(table["q"] < 0.05) | (table["spread_q"] < 0.05))}


def _groups(values: np.ndarray, sites: np.ndarray) -> list[np.ndarray]:
    given = ~np.isnan(values)
    return [values[given & (sites == site)] for site in np.unique(sites[given])]


def _kruskal(values: np.ndarray, sites: np.ndarray) -> tuple[float, float, int]:
    groups = _groups(values, sites)
    statistic, p = kruskal(*groups) if len(groups) > 1 and varies(values) else (np.nan, np.nan)
    return statistic, p, sum(map(len, groups))


def _spread(values: np.ndarray, sites: np.ndarray) -> tuple[float, float]:
    """The p of Brown and Forsythe's test, which allows for skewed values; and the sites' highest SD over the lowest."""
    groups = [group for group in _groups(values, sites) if len(group) >= _FEWEST_FOR_SPREAD]
    if len(groups) < 2 or not any(varies(np.abs(group - np.median(group))) for group in groups):
        return np.nan, np.nan
    sds = [group.std(ddof=1) for group in groups]
    return levene(*groups, center="median").pvalue, max(sds) / min(sds) if min(sds) else np.nan
