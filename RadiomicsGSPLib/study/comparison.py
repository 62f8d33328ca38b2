"""The tables that set models side by side."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import ranks
from .performance import METRICS, Scorer, interval

BASELINE = "baseline"
"""The names of baseline feature sets begin so."""


class Key(NamedTuple):
    """One model. ``method`` is empty unless segmentation methods are compared."""

    method: str
    feature_set: str
    classifier: str

    @property
    def is_baseline(self) -> bool:
        return self.feature_set.startswith(BASELINE)


def compare(models: dict[Key, np.ndarray], scorer: Scorer) -> tuple[Key, dict[str, pd.DataFrame]]:
    """The radiomic model with the highest AUC, and the tables, from probabilities indexed [repeat, row]."""
    estimates = {key: scorer.estimate(scorer.metrics, p) for key, p in models.items()}
    draws = {key: scorer.draws(scorer.metrics, p) for key, p in models.items()}
    rows = []
    for key in models:
        figures = np.vstack([estimates[key], interval(draws[key])]).T.ravel()
        names = [metric + end for metric in METRICS for end in ("", "_low", "_high")]
        rows.append(key._asdict() | dict(zip(names, figures, strict=True)))
    performance = pd.DataFrame(rows)
    radiomic = [key for key in models if not key.is_baseline]
    best = max(radiomic, key=lambda key: estimates[key][0])
    differences = [
        {
            **first._asdict(),
            **{f"versus_{name}": value for name, value in second._asdict().items()},
            "auc_difference": estimates[first][0] - estimates[second][0],
            **dict(zip(("low", "high"), interval(draws[first][:, 0] - draws[second][:, 0])[:, 0], strict=True)),
        }
        for first, second in _pairs(list(models))
    ]
    tables = {
        "performance": performance,
        "differences": pd.DataFrame(differences),
        "tests": pd.DataFrame(_friedman(performance), columns=["factor", "metric", *ranks.COLUMNS]),
        "optimism": _optimism([models[key] for key in radiomic], rows[list(models).index(best)], scorer),
        "roc": stacked({key: scorer.roc(p) for key, p in models.items()}),
        "calibration": stacked({key: scorer.calibration(p) for key, p in models.items()}),
    }
    return best, {name: table for name, table in tables.items() if len(table)}


def stacked(parts: dict[Key, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, names=Key._fields).reset_index(list(Key._fields)).reset_index(drop=True)


def _pairs(keys: list[Key]) -> Iterator[tuple[Key, Key]]:
    """Each model with the baselines, and with the models that differ from it in feature set or method alone."""
    for earlier, later in combinations(keys, 2):
        differing = [name for name, a, b in zip(Key._fields, earlier, later, strict=True) if a != b]
        if earlier.is_baseline != later.is_baseline:
            if earlier.method == later.method:
                yield (later, earlier) if earlier.is_baseline else (earlier, later)
        elif differing == ["method"] or (differing == ["feature_set"] and not later.is_baseline):
            yield later, earlier


def _friedman(performance: pd.DataFrame) -> Iterator[ranks.Row]:
    """The PSMA paper's comparison: each factor's levels are ranked within every combination of the other factors."""
    radiomic = performance[~performance["feature_set"].str.startswith(BASELINE)]
    for factor in Key._fields:
        for metric in METRICS:
            blocks = radiomic.pivot(
                index=[name for name in Key._fields if name != factor], columns=factor, values=metric
            )
            yield from ({"factor": factor, "metric": metric, **row} for row in ranks.compare_matched(blocks))


def _optimism(models: list[np.ndarray], best: ranks.Row, scorer: Scorer) -> pd.DataFrame:
    """Bootstrap bias correction (Tsamardinos et al. 2018): each draw's winner is scored on the patients left out.

    The best model's interval moves down by the optimism, as its lead over any other model must.
    """
    if len(models) < 2:
        return pd.DataFrame()
    drawn, left_out = np.stack([scorer.aucs_in_and_out(p) for p in models], axis=1)
    winners = np.nan_to_num(drawn).argmax(axis=0)
    auc, low, high = np.array([best["auc"], best["auc_low"], best["auc_high"]])
    optimism = max(auc - np.nanmean(left_out[winners, np.arange(len(winners))]), 0)
    figures = {"corrected_auc": auc - optimism, "low": max(low - optimism, 0), "high": high - optimism}
    return pd.DataFrame([{"models": len(models), "best_auc": auc, "optimism": optimism, **figures}])
