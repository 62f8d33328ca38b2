"""The figures of the validation report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .canvas import COLOURS, GREY, label, name_rows, panels, unit_square


def curves(roc: pd.DataFrame | None, calibration: pd.DataFrame, predicted: pd.Series) -> Figure:
    figure, axes = panels(1 if roc is None else 2, 3.5)
    if roc is not None:
        axes[0].plot(roc["false_positive_rate"], roc["sensitivity"], color=COLOURS[0], lw=1.6)
        unit_square(axes[0], title="ROC", xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    axes[-1].plot(calibration["predicted"], calibration["observed"], "o-", color=COLOURS[0], ms=4)
    ends = calibration["observed_low"], calibration["observed_high"]
    axes[-1].vlines(calibration["predicted"], *ends, color=COLOURS[0], alpha=0.5, lw=1)
    axes[-1].plot(predicted, np.zeros(len(predicted)), "|", color=GREY, ms=5, mew=0.5, rasterized=len(predicted) > 500)
    unit_square(axes[-1], title="Calibration", xlabel="Predicted probability", ylabel="Observed", aspect="equal")
    return figure


def decision_curve(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, 2.9)
    axes.plot(table["threshold"], table["net_benefit"], color=COLOURS[0], lw=1.6, label="Act on the model")
    axes.plot(table["threshold"], table["treat_all"], color=GREY, ls="--", label="Act for all")
    axes.plot(table["threshold"], table["treat_none"], color="black", lw=0.7, label="Act for none")
    top = max(table["net_benefit"].max(), table["treat_all"].max(), 0.02)
    axes.set(xlim=(0, 1), ylim=(-0.25 * top, 1.08 * top), xlabel="Threshold probability", ylabel="Net benefit")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def subgroups(table: pd.DataFrame, overall: float, metric: str, title: str) -> Figure:
    figure, (axes,) = panels(1, 0.8 + 0.22 * len(table))
    rows = range(len(table))
    axes.hlines(rows, table[f"{metric}_low"], table[f"{metric}_high"], color=COLOURS[0], lw=1.1)
    axes.plot(table[metric], rows, "o", ms=4, color=COLOURS[0])
    axes.axvline(0.5, color="black", lw=0.6)
    axes.axvline(overall, color=GREY, lw=0.8, ls="--")
    name_rows(axes, [f"{label(f'{row.subgroup} {row.group}', 40)} ({row.patients})" for row in table.itertuples()])
    axes.set(xlim=(-0.01, 1.01), xlabel=title)
    return figure
