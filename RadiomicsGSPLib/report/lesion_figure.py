"""The pictures of one lesion, as a single PNG."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, TransformedBbox
from msgspec.structs import replace

from ..core.errors import Undefined
from ..core.geometry import grow_box, to_world
from ..core.image import Image, Region
from ..core.placement import place
from ..extraction import Result, prepare
from ..features.graph import GraphAnalysis, analyse_graph, analyse_pointcloud, analyse_uptake
from ..features.graph.analysis import SCALE_NAMES
from ..features.mesh import lesion_surface
from ..processing.alignment import align
from ..processing.filters import response_maps
from ..processing.lesion import Lesion
from .page import Picture

_MARGIN_MM = 15
_ACROSS = 4
_OUTLINE_COLOUR, _DOMAIN_COLOUR = "#f28e1c", "#1f8fe0"
_PLANES = {"Axial": (2, "RL"), "Coronal": (1, "RL"), "Sagittal": (0, "AP")}
"""The axis that each plane cuts, and the patient's sides at its left and right."""
_CAMERA = np.array([[0.866, 0.5, 0], [-0.171, 0.296, 0.94], [0.47, -0.814, 0.342]])
"""Rows: the picture's right, its up, and towards the viewer, who is in front, to the left and above; in LPS."""
Panel = tuple[Any, ...]
"""A drawing function and its arguments after the axes."""


def lesion_picture(image: Image, region: Region, result: Result) -> Picture:
    scan, unit = image.canonical(), result.image["unit"]
    region, lesion = align(region, scan, ignore_frame_of_reference=True), prepare(image, region, result.settings)
    graph, caption = _graph(lesion), "Slices of the scan through the lesion, with its outline"
    panels: list[Panel | None] = [*_scan_panels(scan, region, unit)]
    if result.settings.dimensions == 3 and lesion.mask.any():  # a speck may vanish in resampling
        panels.append((_mesh, lesion, graph))
        caption += f"; its surface{', coloured by the intensity just inside' if graph else ''}"
    if graph:
        panels += [(_nodes, graph), *_graph_wavelet_panels(graph, "Graph wavelet")]
        caption += "; its graph; and graph wavelet coefficients in an axial slice, red where above their surroundings"
    if uptake := _uptake(lesion):
        panels += [None] * (-len(panels) % _ACROSS)
        panels += [(_domain, scan, region, uptake, unit), *_graph_wavelet_panels(uptake, "Uptake wavelet")]
        caption += "; the domain that the uptake gives (blue) beside the outline, and the wavelet coefficients on it"
    if bands := list(_band_panels(image, region, result)):
        panels += bands
        caption += "; then the bands of the wavelet filter"
    rows = -(-len(panels) // _ACROSS)
    figure = Figure((8.4, 2.25 * rows))
    figure.subplots_adjust(0.015, 0.17 / rows, 0.985, 1 - 0.1 / rows, wspace=0.1, hspace=0.37)
    for index, panel in enumerate(panels, 1):
        if panel:
            draw, *arguments = panel
            axes = figure.add_subplot(rows, _ACROSS, index)
            axes.set_axis_off()
            draw(axes, *arguments)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=190)
    return Picture(f"{caption}.", buffer.getvalue(), "image/png")


def _graph(lesion: Lesion) -> GraphAnalysis | None:
    families = lesion.settings.families
    with suppress(Undefined):  # the row's notes give the reason
        return (analyse_pointcloud if "pointcloud" in families and "graph" not in families else analyse_graph)(lesion)
    return None


def _uptake(lesion: Lesion) -> GraphAnalysis | None:
    if "uptake" in lesion.settings.families:
        with suppress(Undefined):
            return analyse_uptake(lesion)
    return None


def _fullest(mask: np.ndarray, axis: int) -> int:
    """The slice with most of the lesion; of equals, the middle one."""
    areas = mask.sum(axis=tuple(other for other in range(3) if other != axis))
    fullest = np.flatnonzero(areas == areas.max())
    return int(fullest[len(fullest) // 2])


def _scan_panels(scan: Image, region: Region, unit: str) -> Iterator[Panel]:
    inner, extent = region.box_in(scan), scan.spacing * region.mask.shape
    margins = np.ceil((_MARGIN_MM + (extent.max() - extent) / 2) / scan.spacing)
    box, mask = grow_box(inner, margins, scan.array.shape), region.mask
    mask = np.pad(mask, [(a.start - b.start, b.stop - a.stop) for a, b in zip(inner, box, strict=True)])
    values = np.ma.masked_invalid(scan.array[box].astype(float))
    finite = values.compressed() if values.count() else np.zeros(1)
    if unit.startswith("SUV"):
        scale = ScalarMappable(Normalize(0, values[mask].filled(0).max() or 1), "gray_r")
    else:
        scale = ScalarMappable(Normalize(*np.percentile(finite, [1, 99.5])), "gray")
    flat = [name for name, (axis, _) in _PLANES.items() if scan.array.shape[axis] == 1]
    for name in flat[:1] or _PLANES:
        yield _slice, name, name, values, mask, scan.spacing, scale, unit, _OUTLINE_COLOUR


def _graph_wavelet_panels(graph: GraphAnalysis, title: str) -> Iterator[Panel]:
    lesion = graph.lesion
    for name, coefficients in zip(SCALE_NAMES, graph.wavelets, strict=True):
        values = graph.voxel_map(coefficients).array
        yield (
            _slice,
            f"{title}, {name}",
            "Axial",
            values,
            lesion.mask,
            lesion.spacing,
            _diverging(coefficients),
            "",
        )


def _band_panels(image: Image, region: Region, result: Result) -> Iterator[Panel]:
    wavelets = tuple(spec for spec in result.settings.filters if spec.__struct_config__.tag == "wavelet")[:1]
    maps = response_maps(image, replace(result.settings, filters=wavelets), region) if wavelets else ()
    for name, band in islice(maps, 2 * _ACROSS):
        band = band.canonical()
        inside, mask = place(region, band), np.zeros(band.array.shape, bool)
        if inside.mask.any():
            mask[inside.box_in(band)] = inside.mask
            yield _slice, name, "Axial", band.array, mask, band.spacing, _diverging(band.array[mask]), ""


def _diverging(values: np.ndarray) -> ScalarMappable:
    reach = np.percentile(np.abs(np.nan_to_num(values)), 99) or 1
    return ScalarMappable(Normalize(-reach, reach), "RdBu_r")


def _slice(
    axes: Axes,
    title: str,
    plane: str,
    values: np.ndarray,
    mask: np.ndarray,
    spacing: np.ndarray,
    scale: ScalarMappable,
    unit: str,
    colour: str = "#444444",
) -> None:
    """In the radiological view, with the mask's outline."""
    axis, sides = _PLANES[plane]
    index, pixel = _fullest(mask, axis), np.delete(spacing, axis)
    cut = values.take(index, axis)
    size = cut.shape * pixel
    axes.imshow(scale.to_rgba(cut.T), origin="lower", extent=(0, size[0], 0, size[1]), interpolation="nearest")
    _outline(axes, mask.take(index, axis), pixel, colour)
    _frame(axes, size / 2, size.max() / 2 * (1 if title == plane else 1.04))
    if plane == "Axial":
        axes.invert_yaxis()
    if title == plane:
        title = f"{title} ({sides[0]} to {sides[1]}, {size[0]:.0f} mm)"
    _label(axes, title, scale, unit)


def _domain(axes: Axes, scan: Image, region: Region, uptake: GraphAnalysis, unit: str) -> None:
    """The axial slice of the uptake's wavelet maps: the scan, the lesion's outline and the domain's."""
    domain = uptake.lesion
    margin = np.ceil(_MARGIN_MM / domain.spacing[:2]).astype(int)
    index = _fullest(domain.mask, 2)
    inside = np.pad(domain.mask[..., index], margin[:, None])
    x, y = np.indices(inside.shape) - margin[:, None, None]
    points = to_world(domain.affine, np.stack([x, y, np.full(x.shape, index)], axis=-1))

    def sampled(array: np.ndarray, affine: np.ndarray, beyond: float) -> np.ndarray:
        voxels = np.rint(to_world(np.linalg.inv(affine), points)).astype(int)
        within = ((voxels >= 0) & (voxels < array.shape)).all(axis=-1)
        values = np.full(inside.shape, beyond, float)
        values[within] = array[tuple(voxels[within].T)]
        return np.ma.masked_invalid(values)

    values, spacing = sampled(scan.array, scan.affine, np.nan), domain.spacing
    scale = ScalarMappable(Normalize(min(domain.values.min(), 0), values[inside].max()), "gray_r")
    _slice(axes, "Uptake domain", "Axial", values[..., None], inside[..., None], spacing, scale, unit, _DOMAIN_COLOUR)
    _outline(axes, sampled(region.mask, region.affine, 0) > 0, spacing[:2], _OUTLINE_COLOUR)


def _outline(axes: Axes, mask: np.ndarray, spacing: np.ndarray, colour: str) -> None:
    """Along the pixels' edges."""
    inside = np.pad(mask, 1)
    upright, level = np.argwhere(np.diff(inside, axis=0)[:, 1:]), np.argwhere(np.diff(inside, axis=1)[1:])
    edges = np.concatenate([upright[:, None] + np.array([[0, 0], [0, 1]]), level[:, None] + np.array([[0, 0], [1, 0]])])
    _strokes(axes, edges * spacing, color=colour, lw=0.8, solid_capstyle="projecting")


def _strokes(axes: Axes, ends: np.ndarray, **style: Any) -> None:
    """``ends`` is indexed [stroke, end, (x, y)]. One line with gaps is much quicker to draw than many lines."""
    x, y = np.pad(ends.astype(float), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
    axes.add_artist(Line2D(x, y, **style))


def _mesh(axes: Axes, lesion: Lesion, graph: GraphAnalysis | None) -> None:
    vertices, triangles = lesion_surface(lesion.mask, lesion.affine)
    corners = (vertices @ _CAMERA.T)[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    smooth = np.zeros(vertices.shape)
    np.add.at(smooth, triangles, normals[:, None])
    smooth = smooth[triangles].sum(axis=1)
    light = (smooth @ (-0.35, 0.45, 0.82) / np.maximum(np.linalg.norm(smooth, axis=1), 1e-12)).clip(0)
    colours, scale = np.tile(colormaps["Blues"](0.45)[:3], (len(corners), 1)), None
    if graph:
        scale = _intensity_scale(graph)
        colours = scale.to_rgba(graph.at(vertices, graph.signal)[triangles].mean(axis=1))[:, :3]
    front = np.flatnonzero(normals[:, 2] > 0)
    front = front[np.argsort(corners[front, :, 2].sum(axis=1))]
    colours = (colours * (0.45 + 0.55 * light[:, None]) + 0.15 * light[:, None] ** 8).clip(0, 1)[front]
    axes.add_collection(PolyCollection(corners[front, :, :2], facecolors=colours, edgecolors=colours, lw=0.2))
    _frame_points(axes, corners[..., :2].reshape(-1, 2))
    _label(axes, "Surface", scale, "")


def _nodes(axes: Axes, graph: GraphAnalysis) -> None:
    flat = graph.lesion.settings.dimensions == 2
    points = to_world(np.linalg.inv(graph.lesion.affine), graph.nodes) * graph.lesion.spacing * (1, -1, 1)
    points = points if flat else graph.nodes @ _CAMERA.T
    order, scale = np.argsort(points[:, 2]), _intensity_scale(graph)
    _strokes(axes, points[graph.edges, :2], color="#6b7580", lw=0.2, alpha=0.6)
    axes.scatter(points[order, 0], points[order, 1], c=scale.to_rgba(graph.signal[order]), s=7, lw=0, zorder=3)
    _frame_points(axes, points[:, :2])
    _label(axes, f"Graph ({len(points)} nodes)", scale, "")


def _intensity_scale(graph: GraphAnalysis) -> ScalarMappable:
    return ScalarMappable(Normalize(graph.signal.min(), graph.signal.max()), "plasma")


def _frame_points(axes: Axes, points: np.ndarray) -> None:
    _frame(axes, (points.min(axis=0) + points.max(axis=0)) / 2, 0.53 * np.ptp(points, axis=0).max())


def _frame(axes: Axes, centre: np.ndarray, reach: float) -> None:
    axes.set(xlim=(centre[0] - reach, centre[0] + reach), ylim=(centre[1] - reach, centre[1] + reach), aspect="equal")


def _label(axes: Axes, title: str, scale: ScalarMappable | None, unit: str) -> None:
    axes.set_title(title, y=1, pad=4, size=7.5, parse_math=False)
    if scale:
        _colour_bar(axes, scale, unit)


def _colour_bar(axes: Axes, scale: ScalarMappable, unit: str) -> None:
    """Below the axes. ``Figure.colorbar`` makes axes of its own, which would double the time of a picture."""
    left, bottom, width, height = 0.12, -0.07, 0.76, 0.035
    below: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    box = TransformedBbox(Bbox.from_bounds(left, bottom, width, height), axes.transAxes)
    shades = scale.cmap(np.linspace(0, 1, 256))[None]
    axes.add_artist(BboxImage(box, data=shades, interpolation="nearest", clip_on=False))
    axes.add_artist(Rectangle((left, bottom), width, height, fill=False, lw=0.3, **below))
    axes.text(left + 1.03 * width, bottom + height / 2, unit, va="center", size=6, parse_math=False, **below)
    low, high = sorted(scale.get_clim())
    ticks = np.array(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high) if high > low else [low])
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    places = left + width * (ticks - low) / (high - low or 1)
    _strokes(
        axes,
        np.array([[(x, bottom), (x, bottom - 0.017)] for x in places]).reshape(-1, 2, 2),
        color="black",
        lw=0.4,
        **below,
    )
    for x, tick in zip(places, ticks, strict=True):
        axes.text(x, bottom - 0.03, f"{tick:zg}".replace("-", "−"), ha="center", va="top", size=6, **below)
