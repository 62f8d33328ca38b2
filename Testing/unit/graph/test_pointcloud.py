from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import ConvexHull, Delaunay
from support.graph import ball, lesion_of, measure, texture

from RadiomicsGSPLib.features.graph import analyse_pointcloud, pointcloud_sets


def nine(prefix, values):
    p10, median, p90 = np.percentile(values, [10, 50, 90], method="hazen")
    found = {"mean": values.mean(), "median": median, "p10": p10, "p90": p90, "minimum": values.min()}
    found |= {"maximum": values.max(), "variance": values.var()}
    found |= {"skewness": stats.skew(values), "kurtosis": stats.kurtosis(values)}
    return {f"{prefix}_{name}": value for name, value in found.items()}


def as_published(points, f):
    """The paper's equations 11 to 28, with dense matrices."""
    n, normals = len(points), ConvexHull(points).equations[:, :3]
    mean = normals.mean(axis=0)
    angles = np.degrees(np.arccos(normals @ mean / np.linalg.norm(mean)))
    row = nine("angle", angles) | {"angle_entropy": stats.entropy(np.histogram(angles, 18, (0, 180))[0], base=2)}
    for axis, component in zip("xyz", normals.T, strict=True):
        row |= nine(f"normal_{axis}", component)
    a = np.zeros((n, n))
    for tetrahedron in Delaunay(points).simplices:
        for i, j in combinations(tetrahedron, 2):
            a[i, j] = a[j, i] = 1
    eigenvalues, phi = np.linalg.eigh(np.diag(a.sum(axis=1)) - a)
    esd, is_low = ((phi.T @ f) ** 2)[1:] / n, eigenvalues[1:] <= 0.3 * eigenvalues[-1]
    row |= nine("eigenvalue", eigenvalues[1:]) | {"energy_total": esd.sum(), "energy_low": esd[is_low].sum()}
    row |= {"energy_high": esd[~is_low].sum(), "energy_high_share": esd[~is_low].sum() / esd.sum()}
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    w = a * np.exp(-(distances**2) / (2 * distances[a > 0].mean() ** 2))
    eigenvalues, u = np.linalg.eigh(np.eye(n) - w / np.sqrt(np.outer(w.sum(axis=1), w.sum(axis=1))))
    for name, s in (("fine", 0.5), ("medium", 2), ("coarse", 8)):
        row |= nine(f"wavelet_{name}", u @ (s * eigenvalues * np.exp(-s * eigenvalues) * (u.T @ f)))
    return row


def test_all_77_features_equal_the_papers_equations():
    mask = ball(55)  # so large that the drawn voxels are in general position, and their mesh is unique
    lesion = lesion_of(5 + texture(mask.shape, 4), mask, (1.0, 1.25, 1.5), pointcloud__points=120, pointcloud__seed=1)
    graph, found = analyse_pointcloud(lesion), measure(pointcloud_sets, lesion)
    assert len(found) == 77
    assert found == pytest.approx(as_published(graph.nodes, graph.signal), rel=1e-7, abs=1e-9)


def test_the_draw_is_600_voxels_of_the_intensity_mask_and_follows_the_seed():
    mask = ball(8)
    values = texture(mask.shape, 1)
    first, again, other = (
        analyse_pointcloud(lesion_of(values, mask, intensity_mask=mask & (values > 0), pointcloud__seed=seed))
        for seed in (0, 0, 1)
    )
    assert len(np.unique(first.nodes, axis=0)) == 600
    assert first.signal.min() > 0
    np.testing.assert_array_equal(first.signal, values[tuple(np.rint(first.nodes.T / 2).astype(int))])
    np.testing.assert_array_equal(first.wavelets, again.wavelets)
    assert not np.array_equal(first.nodes, other.nodes)


def test_a_line_of_voxels_is_a_path_without_normals():
    row = measure(pointcloud_sets, lesion_of(np.arange(10.0)[:, None, None]))
    assert row["eigenvalue_minimum"] == pytest.approx(2 - 2 * np.cos(np.pi / 10))
    assert row["energy_total"] == pytest.approx(np.arange(10).var())
    assert "flat" in row["normal_x_mean"]


def test_a_2d_image_has_everything_but_normals_and_angles():
    row = measure(pointcloud_sets, lesion_of(texture((12, 12), 1), dimensions=2))
    assert all(isinstance(value, str) == name.startswith(("normal", "angle")) for name, value in row.items())


def test_a_constant_cube_has_no_energy_and_no_mean_normal():
    row = measure(pointcloud_sets, lesion_of(np.full((4, 4, 4), 0.1)))
    assert (row["energy_total"], row["energy_low"], row["energy_high"]) == (0, 0, 0)
    assert "constant" in row["energy_high_share"]
    assert "cancel" in row["angle_mean"]
    assert row["normal_z_variance"] == pytest.approx(1 / 3)
