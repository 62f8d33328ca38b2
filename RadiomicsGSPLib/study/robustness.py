"""Which features survive another segmentation, reader, perturbation or scanner."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.stats import kruskal

from . import ranks
from .agreement import CLASSES, icc, icc_interval, koo_li_class, varies
from .association import correlations, q_values
from .lesions import VARIANTS, Lesions, Selection, Source, open_table, read_lesions
from .naming import BAND, describe, volume_column
from .repeats import is_repeated_by, patient_means, side_by_side, single_version
from .result import Study


def robustness(
    table: Source, by: str | None = None, *, site: str | None = None, **selection: Unpack[Selection]
) -> Study:
    """Agreement of each feature across the values of ``by``, and its dependence on ``site`` and on volume.

    By default ``by`` is the first of perturbation, method and reader that repeats lesions, and ``site`` is site or
    scanner. Tables: ``icc``, ``summary``, ``tests``, ``differences``, ``jaccard``, ``scanner``, ``volume``.
    """
    opened = open_table(table)
    lesions = read_lesions(opened, (by, site), **selection)
    if not site and lesions.site_column != opened.find(by or ""):
        site = lesions.site_column
    by = by or next((name for name in VARIANTS if is_repeated_by(lesions, name)), None)
    if not by and not site:
        raise lesions.refusal(
            "no lesion is measured twice. Name the column of repeats with --by (batch --perturb N makes one), "
            "or that of scanners with --site."
        )
    lesions = single_version(lesions, but=by)
    features, tables, levels = describe(lesions.names), {}, {"": np.arange(len(lesions))}
    if by:
        lesions, levels = side_by_side(lesions, by)
        tables = _agreement(lesions, levels, features)
    reference = lesions.take(next(iter(levels.values())))
    if site:
        reference, scanner = _scanner_effects(reference, site, features)
        tables |= scanner
    if not tables:
        raise lesions.refusal(reference.notes[-1])
    if volume := volume_column(opened):
        rho = correlations(reference.values, reference.numbers(volume)[:, None], ranks=True)[:, 0]
        tables["volume"] = features.assign(spearman=rho)
    else:
        reference = reference.noting("Correlation with volume was skipped: the table has no volume column.")
    return Study("robustness", reference, {"by": by, "levels": list(levels), "site": site, "volume": volume}, tables)


def _agreement(lesions: Lesions, levels: dict[str, np.ndarray], features: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = np.column_stack(list(levels.values()))
    if len(rows) < 3:
        raise lesions.refusal(f"an ICC needs three or more lesions with every repeat, and there are {len(rows)}.")
    values, patients = lesions.values[rows], lesions.patients[rows[:, 0]]
    estimates, (low, high) = icc(values), icc_interval(values, patients)
    complete = np.isfinite(values).all(axis=1).sum(axis=0)
    percent = _percent_differences(values)
    pooled = pd.DataFrame(percent.reshape(-1, len(features)))
    table = features.assign(
        icc=estimates,
        icc_low=low,
        icc_high=high,
        reliability=koo_li_class(estimates),
        lesions=complete,
        median_percent_difference=pooled.median(),
        mean_percent_difference=pooled.mean(),
        note=np.select([complete < 3, np.isnan(estimates)], ["complete in fewer than three lesions", "constant"], ""),
    )
    tables = {
        "icc": table,
        "summary": _summary(table),
        "tests": pd.DataFrame(_tests(table.dropna(subset="icc")), columns=["factor", "within", *ranks.COLUMNS]),
        "differences": pd.DataFrame(_lesion_differences(lesions, levels, percent, table)),
    }
    if lesions.table.find("jaccard"):
        overlap = pd.DataFrame(lesions.numbers("jaccard")[rows], columns=list(levels))
        overlap = overlap.loc[:, overlap.min() < 1]  # without the given mask itself
        if overlap.size:
            summary = overlap.describe().T.set_axis(
                ["lesions", "mean", "sd", "min", "q1", "median", "q3", "max"], axis=1
            )
            tables["jaccard"] = summary.astype({"lesions": int}).rename_axis("level").reset_index()
    return tables


def _percent_differences(values: np.ndarray) -> np.ndarray:
    """100 |repeat − reference| / |reference|, indexed [lesion, repeat, feature]; NaN where the reference is 0."""
    reference = np.abs(values[:, :1])
    return 100 * np.abs(values[:, 1:] - values[:, :1]) / np.where(reference > 1e-14, reference, np.nan)


def _lesion_differences(
    lesions: Lesions, levels: dict[str, np.ndarray], percent: np.ndarray, table: pd.DataFrame
) -> Iterator[ranks.Row]:
    """The graph paper's Table 2: statistics over a feature set, for each lesion and repeat. Constants play no part."""
    segment = lesions.lesion_column or lesions.table.find("segment")
    for name, members in table.dropna(subset="icc").groupby("feature_set"):
        for index, (level, rows) in enumerate(list(levels.items())[1:]):
            part = pd.DataFrame(percent[:, index, members.index])
            yield from pd.DataFrame(
                {
                    "patient": lesions.patients[rows],
                    "segment": lesions.texts(segment)[rows] if segment else "",
                    "level": level,
                    "feature_set": name,
                    "mean": part.mean(axis=1),
                    "median": part.median(axis=1),
                    "sd": part.std(axis=1),
                }
            ).to_dict("records")


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    groupings = {name: table[name] for name in ("feature_set", "family", "filter", "band")}
    groupings["filter and family"] = table["filter"] + " " + table["family"]
    return pd.DataFrame(
        {
            "grouping": grouping,
            "group": group,
            "features": len(part),
            "mean_icc": part["icc"].mean(),
            "median_icc": part["icc"].dropna().median(),
            **{name: int((part["reliability"] == name).sum()) for name in (*CLASSES[::-1], "undefined")},
            "median_percent_difference": part.dropna(subset="icc")["median_percent_difference"].dropna().median(),
        }
        for grouping, keys in groupings.items()
        for group, part in table.groupby(keys, sort=False)
        if group
    )


def _tests(table: pd.DataFrame) -> Iterator[ranks.Row]:
    """The PSMA paper's: families within each filter, and wavelet bands matched by feature."""
    for kind, part in table.groupby("filter", sort=False):
        families = {family: members["icc"].to_numpy() for family, members in part.groupby("family", sort=False)}
        yield from ({"factor": "family", "within": kind, **row} for row in ranks.compare_groups(families))
        banded = part[part["band"] != ""]
        feature = [BAND.sub("", name, count=1) for name in banded["feature"]]
        blocks = banded.assign(feature=feature).pivot_table(index="feature", columns="band", values="icc")
        yield from ({"factor": "band", "within": kind, **row} for row in ranks.compare_matched(blocks))


def _scanner_effects(lesions: Lesions, site: str, features: pd.DataFrame) -> tuple[Lesions, dict[str, pd.DataFrame]]:
    """Kruskal–Wallis on each patient's mean, so that a patient with many lesions is one observation."""
    sites = pd.Series(lesions.texts(site)).groupby(lesions.patients).agg(lambda s: s.iloc[0] * (s.nunique() == 1))
    known = (sites != "").to_numpy()
    if not known.all():
        lesions = lesions.noting(f"{(~known).sum()} patients with no {site}, or several, are not in the scanner test.")
    if sites[known].nunique() < 2:
        return lesions.noting(f"Scanner effects were skipped: '{site}' has fewer than two values."), {}
    means, codes = patient_means(lesions.values, lesions.patients)[known], pd.factorize(sites[known])[0]
    statistic, p, patients = np.array([_kruskal(column, codes) for column in means.T]).T
    table = features.assign(patients=patients.astype(int), statistic=statistic, p=p, q=q_values(p))
    return lesions, {"scanner": table.assign(epsilon_squared=statistic / np.maximum(patients - 1, 1))}


def _kruskal(values: np.ndarray, sites: np.ndarray) -> tuple[float, float, int]:
    given = ~np.isnan(values)
    groups = [values[given & (sites == site)] for site in np.unique(sites[given])]
    statistic, p = kruskal(*groups) if len(groups) > 1 and varies(values) else (np.nan, np.nan)
    return statistic, p, int(given.sum())
