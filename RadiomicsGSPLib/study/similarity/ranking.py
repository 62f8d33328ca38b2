"""The fractal paper's ranking of features by their likeness to a target: a consensus of five metrics."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.workers import Progress, run_all
from ..statistics.agreement import varies
from ..statistics.association import FEWEST_ROWS, correlation_p, correlations, distance_correlation, q_values
from .mic import mic

METRICS = ["pearson", "spearman", "dcor", "mic", "cosine"]
REDUNDANT = 0.9


def rank_features(
    values: pd.DataFrame, targets: list[str], jobs: int | None, progress: Progress, as_published: bool = False
) -> pd.DataFrame:
    """As published, the cosine keeps its sign, so that a target's mirror image ranks low.

    The targets are then not ranked against each other, and p-values are adjusted over all of them.
    """
    columns = {name: column.to_numpy() for name, column in values.items()}
    pairs = [(columns[target], column) for target in targets for name, column in columns.items() if name != target]
    measured = np.array(run_all(_beyond_linear, pairs, jobs, progress)).reshape(len(targets), -1, 3)
    parts = []
    for target, (dcor, mics, n) in zip(targets, measured.transpose(0, 2, 1), strict=True):
        others = values.drop(columns=target)
        r, rho = (correlations(others.to_numpy(), columns[target][:, None], ranks)[:, 0] for ranks in (False, True))
        cosine = r if as_published else np.abs(r)  # that of z-scored features is r
        metrics = dict(zip(METRICS, (r, rho, dcor, mics, cosine), strict=True))
        part = pd.DataFrame({"target": target, "feature": others.columns, **metrics})
        if as_published:
            ranked = ~others.columns.isin(targets)
            part, n = part[ranked].copy(), n[ranked]
        part["consensus"] = _z_scores(part).mean(axis=1)
        part["rank"] = part["consensus"].rank(ascending=False, method="first").astype("Int64")
        for name in ("pearson", "spearman"):
            part[f"{name}_p"] = correlation_p(part[name].to_numpy(), n)
            part[f"{name}_q"] = q_values(part[f"{name}_p"].to_numpy())
        parts.append(
            part.assign(patients=n.astype(int), redundant=part["pearson"].abs() > REDUNDANT).sort_values("rank")
        )
    table = pd.concat(parts, ignore_index=True)
    if as_published:
        table = table.assign(**{f"{name}_q": q_values(table[f"{name}_p"].to_numpy()) for name in METRICS[:2]})
    return table


def _beyond_linear(x: np.ndarray, y: np.ndarray) -> tuple[float, float, int]:
    both = ~np.isnan(x + y)
    x, y = x[both], y[both]
    if len(x) < FEWEST_ROWS or not (varies(x) and varies(y)):
        return np.nan, np.nan, len(x)
    return distance_correlation(x, y), mic(x, y), len(x)


def _z_scores(part: pd.DataFrame) -> pd.DataFrame:
    """Of |r|, |ρ|, dCor, MIC and the cosine."""
    scores = part[METRICS].assign(pearson=part["pearson"].abs(), spearman=part["spearman"].abs())
    return (scores - scores.mean()) / np.where(varies(scores.to_numpy()), scores.std(), np.inf)


def stability(ranking: pd.DataFrame, top: int) -> Iterator[dict[str, Any]]:
    """How the ranking changes when one metric is left out of the consensus."""
    for target, part in ranking.dropna(subset="consensus").groupby("target", sort=False):
        scores = _z_scores(part)
        for metric in METRICS:
            reduced = scores.drop(columns=metric).mean(axis=1)
            yield {"target": target, "left_out": metric, **compared(scores.mean(axis=1), reduced, top)}


def compared(consensus: pd.Series, other: pd.Series, top: int) -> dict[str, float]:
    """Two rankings of the same features."""
    rho = correlations(consensus.to_numpy()[:, None], other.to_numpy()[:, None], ranks=True).item()
    return {
        "rank_correlation": rho,
        "top_overlap": consensus.nlargest(top).index.isin(other.nlargest(top).index).mean(),
    }


def composite(ranking: pd.DataFrame, unfiltered: Collection[str], top: int) -> Iterator[dict[str, Any]]:
    """The paper's Table 9: how the consensus is spread, among the unfiltered features and among all."""
    for target, whole in ranking.dropna(subset="consensus").groupby("target", sort=False):
        plain = whole[whole["feature"].isin(unfiltered)]
        parts = {"unfiltered": plain, "all": whole} if 0 < len(plain) < len(whole) else {"all": whole}
        for among, part in parts.items():
            consensus, worst = _z_scores(part).mean(axis=1), pd.DataFrame(stability(part, top))
            first = part.loc[consensus.idxmax()]
            yield {
                "target": target,
                "among": among,
                "features": len(part),
                "sd": consensus.std(),
                "iqr": consensus.quantile(0.75) - consensus.quantile(0.25),
                "maximum": consensus.max(),
                "first": first["feature"],
                "first_abs_pearson": abs(first["pearson"]),
                "lowest_rank_correlation": worst["rank_correlation"].min(),
                "lowest_top_overlap": worst["top_overlap"].min(),
            }
