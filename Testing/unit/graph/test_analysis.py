"""What the views are handed, and what odd lesions get from all three families."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.graph import ball, lesion_of, measure, texture

from RadiomicsGSPLib import Image, Region, extract
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.features.fractal import fractal_sets
from RadiomicsGSPLib.features.graph import analyse_graph, analyse_pointcloud, graph_sets, pointcloud_sets


@pytest.fixture(params=[analyse_graph, analyse_pointcloud], scope="module")
def graph(request):
    """Of an oblique lesion whose uptake is its left coordinate."""
    mask, affine = ball(10), np.eye(4)
    affine[:3] = np.c_[Rotation.from_rotvec([0.2, 0.1, 0.3]).as_matrix() * [2, 2, 3], [100, -50, 7]]
    left = to_world(affine, np.moveaxis(np.indices(mask.shape), 0, -1))[..., 0]
    return request.param(lesion_of(left, mask, affine=affine))


def test_nodes_surface_and_voxel_maps_lie_in_patient_coordinates(graph):
    vertices, triangles = graph.surface
    uptake, mask = graph.fields()["uptake"], graph.lesion.mask
    assert np.abs(uptake - graph.nodes[:, 0]).max() < 2.5
    assert np.abs(graph.on_surface(uptake) - vertices[:, 0]).mean() < 2.5
    voxels = graph.voxel_map(uptake)
    np.testing.assert_array_equal(np.isfinite(voxels.array), mask)
    assert np.abs(voxels.array - graph.lesion.values)[mask].mean() < 1
    np.testing.assert_array_equal(voxels.affine, graph.lesion.affine)
    assert np.linalg.det(vertices[triangles]).sum() / 6 == pytest.approx(mask.sum() * 12, rel=0.03)


def test_values_carried_to_the_nodes_are_unchanged(graph):
    np.testing.assert_allclose(graph.at(graph.nodes, graph.wavelets[0]), graph.wavelets[0], atol=1e-9)


def test_the_energy_density_sums_to_the_variance(graph):
    mean = np.average(graph.signal, weights=graph.laplacian.masses)
    variance = np.average((graph.signal - mean) ** 2, weights=graph.laplacian.masses)
    assert graph.energy_density.shape == graph.eigenvalues.shape
    assert graph.energy_density.sum() == pytest.approx(variance)
    assert graph.energy_density[1:4].sum() > 0.7 * variance  # a ramp is made of the slowest modes


def test_fields_have_one_value_per_node_and_modes_peak_at_one(graph):
    fields = graph.fields(modes=2)
    assert list(fields) == ["uptake", "wavelet_fine", "wavelet_medium", "wavelet_coarse", "mode_1", "mode_2"]
    assert {values.shape for values in fields.values()} == {(len(graph.nodes),)}
    assert fields["mode_1"].max() == np.abs(fields["mode_1"]).max() == 1
    np.testing.assert_allclose(graph.mode(0), 1)


def test_two_voxels_can_be_drawn():
    graph = analyse_pointcloud(lesion_of(np.array([[[1.0, 3.0]]])))
    assert list(graph.fields())[-1] == "mode_1"
    assert graph.voxel_map(graph.signal).array.ravel() == pytest.approx([1, 3])


@pytest.mark.filterwarnings("error")
@given(
    shape=st.tuples(*[st.sampled_from([1, 2, 5, 14])] * 3),
    filled=st.sampled_from([0.02, 0.3, 1]),
    kept=st.sampled_from([0, 0.5, 1, 1]),
    values=st.sampled_from(["zero", "constant", "binary", "noise"]),
    spacing=st.sampled_from([(2, 2, 2), (0.5, 0.5, 5)]),
    seed=st.integers(0, 99),
)
def test_any_lesion_gets_finite_values_or_reasons(shape, filled, kept, values, spacing, seed):
    random = np.random.default_rng(seed)
    mask = random.random(shape) < filled
    mask.flat[0] = True
    noise = random.normal(size=shape)
    array = {"zero": 0 * noise, "constant": 0 * noise - 0.3, "binary": noise > 0, "noise": noise}[values]
    inside, dimensions = mask & (random.random(shape) < kept), 2 if 1 in shape and seed % 2 else 3
    lesion = lesion_of(array, mask, spacing, intensity_mask=inside, dimensions=dimensions, graph__min_voxels=8)
    for family in (graph_sets, pointcloud_sets, fractal_sets):
        assert all(
            value if isinstance(value, str) else np.isfinite(value) for value in measure(family, lesion).values()
        )


def test_storing_a_file_flipped_or_permuted_changes_nothing():
    mask = ball(7, 24, (1, 0, -2)) | ball(4, 24, (5, 5, 2))
    values, affine = 5 + texture(mask.shape, 1), np.diag([3.0, 3, 4, 1])
    other = affine[:, [2, 0, 1, 3]] @ np.array([[-1, 0, 0, 23], [0, 1, 0, 0], [0, 0, -1, 23], [0, 0, 0, 1]])

    def row(store, where):
        image, region = Image(store(values), where), Region("lesion", store(mask), where)
        found = extract(image, region, "pet", overrides=["families=graph,pointcloud,fractal"]).rows[0]
        return {name: value for name, value in found.items() if name.startswith("original")}

    plain = row(lambda array: array, affine)
    assert None not in plain.values()
    assert row(lambda array: array.transpose(2, 0, 1)[::-1, :, ::-1], other) == pytest.approx(plain, rel=1e-9)
