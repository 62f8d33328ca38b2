"""The ``graph`` family."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import Undefined
from ...core.geometry import to_world
from ...core.settings import Settings
from ...processing.lesion import Lesion
from ..declaration import Feature, FeatureSet
from ..measures import spatial_axes
from .analysis import GraphAnalysis
from .cells import Cells, divide
from .normals import Normals, normals_of
from .spectrum import Laplacian, wavelet_kernel

SCALES = (1 / 80, 1 / 20, 1 / 5)


@dataclass(frozen=True, eq=False)
class Domain:
    cells: Cells
    laplacian: Laplacian
    coverage: np.ndarray
    radius: float


def _size(lesion: Lesion, mask: np.ndarray) -> tuple[float, int]:
    axes = spatial_axes(lesion)
    if mask.sum() < 2:
        raise Undefined("a graph needs at least two voxels")
    return mask.sum() * lesion.spacing[axes].prod(), int(axes.sum())


def _radius(lesion: Lesion, mask: np.ndarray) -> float:
    size, d = _size(lesion, mask)
    return (size / (np.pi * (4 / 3 if d == 3 else 1))) ** (1 / d)


def _domain(lesion: Lesion) -> Domain:
    mask, nodes = lesion.intensity_mask, lesion.settings.graph.nodes
    size, d = _size(lesion, mask)
    cells, radius = divide(mask, lesion.spacing, (size / nodes) ** (1 / d), int(1.25 * nodes)), _radius(lesion, mask)
    laplacian = Laplacian(cells.edges, cells.conductances, cells.volumes / radius**2)
    return Domain(cells, laplacian, cells.totals(mask.astype(float)), radius)


def analyse_graph(lesion: Lesion) -> GraphAnalysis:
    domain = lesion.shared("graph", lambda: _domain(lesion))
    signal = domain.cells.totals(np.where(lesion.intensity_mask, lesion.values, 0)) / domain.coverage
    root = np.sqrt(domain.laplacian.masses)
    wavelets = domain.laplacian.filter(signal * root, wavelet_kernel, SCALES) / root
    nodes = to_world(lesion.affine, domain.cells.centres / lesion.spacing)
    return GraphAnalysis(lesion, nodes, domain.cells.edges, domain.laplacian, signal, wavelets, (10.0, 40.0))


def _normals(lesion: Lesion) -> Normals:
    return normals_of(
        lesion.mask, lesion.affine, lesion.spacing, spatial_axes(lesion), _radius(lesion, lesion.mask) / 5
    )


def graph_sets(settings: Settings) -> list[FeatureSet]:
    normals: list[Feature[Normals]] = [
        Feature(
            "angle_mean",
            "Mean angle between the surface normal and the ray from the centroid.",
            lambda n: n.angles.mean,
            "°",
        )
    ]
    signal: list[Feature[GraphAnalysis]] = [
        Feature("eigenvalue_1", "First eigenvalue after the constant mode's.", lambda g: g.eigenvalues[1]),
        Feature("energy_total", "Variance of the cells' uptake.", lambda g: g.uptake.variance, "{u}²"),
    ]
    return [
        FeatureSet(lambda lesion: lesion.shared("normals", lambda: _normals(lesion)), normals),
        FeatureSet(analyse_graph, signal),
    ]
