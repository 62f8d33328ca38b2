"""The figures of the model report."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..study.modelling.baselines import BASELINE
from ..study.modelling.cross_validation import ModelName
from .canvas import GREY, colour, label, name_rows, panels, strips, unit_square

_MARKERS = "osD^vP"
_DASHES = ("--", "-.", ":")


def rows_of(table: pd.DataFrame, name: ModelName) -> pd.DataFrame:
    return table[(table[list(ModelName._fields)] == list(name)).all(axis=1)]


def shades_of(names: pd.Series | list[str], baselines: Collection[str] = ()) -> dict[str, str]:
    radiomic = [name for name in dict.fromkeys(names) if name not in baselines]
    return dict.fromkeys(names, GREY) | {name: colour(index) for index, name in enumerate(radiomic)}


def model_label(name: ModelName, baselines: Mapping[str, str]) -> str:
    """Without its method. ``baselines`` has the words for each feature set that is one."""
    return baselines.get(name.feature_set) or f"{name.feature_set} · {name.classifier}"


def ranking(performance: pd.DataFrame, metric: str, title: str, baselines: Mapping[str, str]) -> Figure:
    methods, shades = performance.groupby("method", sort=False), shades_of(performance["feature_set"], baselines)
    figure, axes = panels(len(methods), 0.8 + 0.15 * len(performance) / len(methods), across=4, sharey=True)
    for one, (method, part) in zip(axes, methods, strict=True):
        rows, colours = range(len(part)), part["feature_set"].map(shades)
        one.hlines(rows, part[f"{metric}_low"], part[f"{metric}_high"], colors=colours, lw=1.1)
        one.scatter(part[metric], rows, s=16, c=colours, zorder=3)
        one.axvline(0.5, color="black", lw=0.6)
        for value in part[metric][part["feature_set"] == BASELINE]:
            one.axvline(value, color=GREY, lw=0.8, ls="--")
        names = map(ModelName._make, part[list(ModelName._fields)].to_numpy())
        name_rows(one, [model_label(name, baselines) for name in names], size=7)
        one.set(xlim=(min(performance[f"{metric}_low"].min(), 0.4) - 0.02, 1.01), xlabel=title, title=label(method, 24))
    return figure


def line_style(name: ModelName, shades: dict[str, str], best: ModelName) -> dict[str, Any]:
    """Baselines are grey, and differ in their dashes."""
    grey = [one for one, shade in shades.items() if shade == GREY]
    dashes = _DASHES[grey.index(name.feature_set) % len(_DASHES)] if name.feature_set in grey else "-"
    return {"color": shades[name.feature_set], "ls": dashes, "lw": 1.8 if name == best else 1.0}


def _draw_roc(axes: Axes, curve: pd.DataFrame, style: dict[str, Any]) -> list:
    """The folds say nothing left of the curve's first point."""
    unit_square(axes, xlabel="1 − specificity", ylabel="Sensitivity")
    return axes.plot(curve["false_positive_rate"], curve["sensitivity"], **style)


def classifiers(roc: pd.DataFrame, names: list[ModelName], shades: dict[str, str]) -> Figure:
    """A panel for each classifier, with a curve for each of its ``names``."""
    kinds = list(dict.fromkeys(name.classifier for name in names))
    figure, axes = panels(len(kinds), 2.1 if len(kinds) > 2 else 3.4, across=4 if len(kinds) > 6 else 3)
    lines = {}
    for one, kind in zip(axes, kinds, strict=True):
        for name in (name for name in names if name.classifier == kind):
            key = name.feature_set if name.feature_set in shades else name.method
            (lines[label(key)],) = _draw_roc(one, rows_of(roc, name), {"color": shades[key]})
        one.set(title=kind)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4)
    return figure


def repeats(table: pd.DataFrame, factor: str, titles: dict[str, str]) -> Figure:
    """The spread of some metrics over the repeats of cross-validation."""
    models = table.groupby(table["classifier"] + " · " + table[factor])
    figure, axes = panels(len(titles), 0.7 + 0.17 * len(models), sharey=True)
    for one, (metric, title) in zip(axes, titles.items(), strict=True):
        strips(one, {name: part[metric].to_numpy() for name, part in models})
        one.set(xlabel=title)
    return figure


def curves(
    roc: pd.DataFrame, calibration: pd.DataFrame, names: dict[ModelName, str], best: ModelName, shades: dict[str, str]
) -> Figure:
    figure, (left, right) = panels(2, 4.0)
    lines = []
    for name, marker in zip(names, cycle(_MARKERS)):
        curve, bins, shade = rows_of(roc, name), rows_of(calibration, name), shades[name.feature_set]
        _draw_roc(left, curve, line_style(name, shades, best))
        lines += right.plot(
            bins["predicted"], bins["observed"], marker=marker, ms=3.5, **line_style(name, shades, best)
        )
        if name == best:
            band = curve["false_positive_rate"], curve["sensitivity_low"], curve["sensitivity_high"]
            left.fill_between(*band, color=shade, alpha=0.13, lw=0)
            right.vlines(bins["predicted"], bins["observed_low"], bins["observed_high"], color=shade, alpha=0.5, lw=1)
    left.set(title="ROC")
    unit_square(right, title="Calibration", xlabel="Predicted probability", ylabel="Observed share of positives")
    figure.legend(lines, list(map(label, names.values())), loc="outside lower center", ncols=3)
    return figure


def selection(table: pd.DataFrame) -> Figure:
    shades, top = shades_of(table["feature_set"]), table.groupby("feature_set", sort=False).head(8)
    figure, (axes,) = panels(1, 0.8 + 0.16 * len(top))
    bars = [
        axes.barh(rows, 100 * top["frequency"].iloc[rows], 0.72, color=shade)[0]
        for name, shade in shades.items()
        for rows in [np.flatnonzero(top["feature_set"] == name)]
    ]
    name_rows(axes, list(top["feature"]), size=7)
    axes.set(xlim=(0, 100), xlabel="Training folds in which it was selected (%)")
    figure.legend(bars, list(shades), loc="outside upper right", ncols=min(len(shades), 4))
    return figure
