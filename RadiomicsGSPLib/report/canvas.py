"""The look of the study figures, and their way into files and pages."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .page import Picture

WIDTH = 7.2
"""Inches: a journal's two columns."""
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
GREY = "#6b7580"
ENDINGS: dict[str, dict[str, Any]] = {"png": {"dpi": 200}, "svg": {"metadata": {"Date": None}}}
"""Each figure is saved in these formats."""
STYLE: Any = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a column's name may hold dollar signs
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e3e7eb",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.2,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "RadiomicsGSP",
}


@dataclass
class Gallery:
    """Renders figures, and keeps their files until the report is written."""

    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, name: str, figure: Figure, caption: str) -> Picture:
        figure.set_dpi(ENDINGS["png"]["dpi"])
        lay_out(figure)
        for ending, options in ENDINGS.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=ending, **options)
            self.files[f"{name}.{ending}"] = buffer.getvalue()
        return Picture(caption, self.files[f"{name}.svg"], "image/svg+xml", f"{name}.svg")


def lay_out(figure: Figure) -> None:
    """Once and for all. While a figure has a layout engine, even "none", each ``savefig`` draws it twice."""
    if engine := figure.get_layout_engine():
        FigureCanvasAgg(figure)
        engine.execute(figure)
        figure.set_layout_engine(None)


def panels(count: int, height: float, across: int = 3, **options: Any) -> tuple[Figure, list[Axes]]:
    """A full-width figure of ``count`` axes, each ``height`` inches high."""
    columns = min(count, across)
    rows = -(-count // columns)
    figure = Figure((WIDTH, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def label(name: object, most: int = 54) -> str:
    """A column's or level's name, short enough for an axis."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name)).removeprefix("original_")
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def name_rows(axes: Axes, names: Sequence[object], **options: Any) -> None:
    """Categories down the vertical axis, the first at the top."""
    axes.set_yticks(range(len(names)), [label(name) for name in names], **options)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def unit_square(axes: Axes, **options: Any) -> None:
    """Both axes from 0 to 1, with the diagonal."""
    axes.plot([0, 1], [0, 1], color="black", lw=0.5, ls=":")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), **options)


def strips(axes: Axes, groups: dict[str, np.ndarray]) -> None:
    """Each group's values as dots, under a box from quartile to quartile with its median."""
    jitter, crowded = np.random.default_rng(0), sum(map(len, groups.values())) > 500
    for row, values in enumerate(groups.values()):
        if len(values := values[np.isfinite(values)]):
            heights = row + jitter.uniform(-0.24, 0.24, len(values))
            axes.plot(values, heights, "o", ms=2.2 if crowded else 3, mew=0, color=COLOURS[0], alpha=0.5)
            low, median, high = np.percentile(values, [25, 50, 75])
            axes.barh(row, high - low, 0.62, low, fill=False, lw=0.6, zorder=3)[0].sticky_edges.x.clear()
            axes.vlines(median, row - 0.31, row + 0.31, color="black", lw=1.4, zorder=3)
    name_rows(axes, list(groups))


def shaded_table(axes: Axes, table: Any) -> None:
    """A DataFrame of figures from 0 to 1, each written on its shade of blue."""
    values = table.to_numpy(float)
    axes.imshow(values, cmap="Blues", vmin=0, vmax=1.25, aspect="auto")
    for row, column in np.argwhere(np.isfinite(values)):
        text, dark = f"{values[row, column]:z.2f}".replace("-", "−"), values[row, column] > 0.75
        axes.text(column, row, text, ha="center", va="center", color="white" if dark else "black")
    axes.set_yticks(range(len(table)), [label(name, 36) for name in table.index])
    axes.set_xticks(range(values.shape[1]), [label(name, 14) for name in table.columns])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
