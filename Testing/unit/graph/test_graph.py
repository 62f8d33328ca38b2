from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support.graph import ball, grid, lesion_of, measure, phantom, texture

from RadiomicsGSPLib.features.graph import analyse_graph, graph_sets


def features(*arguments, **keywords):
    return measure(graph_sets, lesion_of(*arguments, **keywords))


def units():
    return {f.name: f.unit for features in graph_sets(None) for f in features.features}


def lumpy(zoom=1):
    """A lesion without symmetry."""
    x, y, z = grid(36 * zoom) / zoom
    mask = ((x / 16) ** 2 + (y / 10) ** 2 + (z / 7) ** 2 < 1) | ((x - 6) ** 2 + (y - 8) ** 2 + (z - 4) ** 2 < 45)
    return 2 + 6 * np.exp(-((x + 6) ** 2 + y**2 + z**2) / 40) + np.sin(x / 2 + y / 3), mask


def test_there_are_over_60_features_and_a_plain_lesion_has_them_all():
    row = features(*lumpy())
    assert len(row) >= 60
    assert np.isfinite(list(row.values())).all()


@pytest.mark.parametrize("spacing", [(2, 2, 2), (1, 2, 3)])
def test_a_ball_has_the_neumann_spectrum_and_radial_normals(spacing):
    mask = sum((axis * step) ** 2 for axis, step in zip(grid(64), spacing, strict=True)) < 30**2
    row = features(np.ones(mask.shape), mask, spacing)
    # 2.0816 is the first zero of the derivative of the spherical Bessel function j₁.
    assert [row[f"eigenvalue_{rank}"] for rank in (1, 2, 3)] == pytest.approx([2.0816**2] * 3, rel=0.04)
    assert [row[f"normal_{name}"] for name in ("major", "least")] == pytest.approx([1 / 3] * 2, abs=0.005)
    assert [row[f"normal_{axis}"] for axis in "xyz"] == pytest.approx([0.5] * 3, abs=0.01)
    assert row["angle_mean"] < 1.5


def test_a_disc_has_the_neumann_spectrum_in_any_plane():
    disc = ball(30)[:, :, 31:32]
    for order in ((0, 1, 2), (0, 2, 1), (2, 0, 1)):
        row = features(np.ones(disc.shape), disc, affine=np.eye(4)[:, [*order, 3]], dimensions=2)
        assert [row["eigenvalue_1"], row["eigenvalue_2"]] == pytest.approx([1.8412**2] * 2, rel=0.02)
        assert row["normal_least"] == pytest.approx(0.5, abs=0.005)
        assert "2D" in row[f"normal_{'xyz'[order[2]]}"]


def test_a_cosine_in_a_block_has_its_frequency_bands_and_wavelets():
    shape = (48, 24, 20)
    radius = np.cbrt(np.prod(shape) * 3 / (4 * np.pi))
    wave = np.cos(2 * np.pi * (np.indices(shape)[0] + 0.5) / 48)
    eigenvalue = (2 * np.pi * radius / 48) ** 2
    row = features(10 + wave, spacing=1)
    assert row["eigenvalue_1"] == pytest.approx(eigenvalue / 4, rel=0.02)
    assert row["energy_frequency"] == pytest.approx(np.sqrt(eigenvalue), rel=0.03)
    assert row["energy_total"] == pytest.approx(0.5, rel=0.15)
    assert row["energy_low_share"] == pytest.approx(np.exp(-eigenvalue / 6), rel=0.04)
    assert row["energy_high_share"] == pytest.approx(1 - np.exp(-eigenvalue / 24), rel=0.05)
    assert row["wavelet_coarse_share"] == pytest.approx((eigenvalue / 8 * np.exp(-eigenvalue / 8)) ** 2, rel=0.04)


def test_size_changes_nothing():
    assert features(*lumpy(), spacing=4) == pytest.approx(features(*lumpy(), spacing=0.5), rel=1e-6)


def test_gain_changes_each_feature_as_its_unit_says():
    values, mask = lumpy()
    powers = {name: {"{u}": 1, "{u}²": 2}.get(unit, 0) for name, unit in units().items()}
    expected = {name: value * 1000.0 ** powers[name] for name, value in features(values, mask).items()}
    assert features(1000 * values, mask) == pytest.approx(expected, rel=1e-6)


def test_an_offset_into_negative_values_changes_only_contrasts():
    values, mask = lumpy()
    before, after = features(values, mask), features(values - 50, mask)
    changed = {name for name in before if after[name] != pytest.approx(before[name], rel=1e-6)}
    assert changed == {name for name in before if name.endswith("contrast")}


@pytest.mark.parametrize("other", [{"zoom": 2}, {"nodes": 1200}])
def test_finer_voxels_or_more_nodes_describe_the_same_lesion(other):
    zoom = other.get("zoom", 1)
    coarse, fine = features(*lumpy()), features(*lumpy(zoom), 2 / zoom, graph__nodes=other.get("nodes", 600))
    for name in ("eigenvalue_1", "eigenvalue_mean_10", "angle_mean", "energy_low_share", "wavelet_coarse_contrast"):
        assert fine[name] == pytest.approx(coarse[name], rel=0.06)


def test_no_edge_bridges_a_concavity():
    x, y, z = grid(50)
    horseshoe = ((np.hypot(x, y) - 17) ** 2 + z**2 < 36) & ~((x > 0) & (np.abs(y) < 3))
    graph = analyse_graph(lesion_of(x, horseshoe, 1))
    ends = (graph.nodes - 24.5)[graph.edges]
    assert not ((ends[:, 0, 0] > 0) & (ends[:, 0, 1] * ends[:, 1, 1] < 0)).any()
    radius = np.cbrt(horseshoe.sum() * 3 / (4 * np.pi))
    assert graph.eigenvalues[1] == pytest.approx((np.pi * radius / (2 * np.pi * 17 - 6)) ** 2, rel=0.1)  # as of a rod


def test_separate_parts_are_separate_in_the_graph():
    left, right = ball(7, 50, (-15, 0, 0)), ball(9, 50, (14, 0, 0))
    row = features(np.where(left, 3.0, 8.0), left | right)
    assert row["eigenvalue_1"] == 0 < row["eigenvalue_2"]
    share = left.sum() / (left | right).sum()
    assert row["energy_total"] == pytest.approx(25 * share * (1 - share))
    assert (row["energy_low_share"], row["energy_frequency"], row["wavelet_fine_maximum"]) == (1, 0, 0)
    assert "equal" in row["wavelet_fine_skewness"]


def test_a_speck_adds_no_zero_eigenvalue_and_is_noted():
    body = ball(10, 40)
    speckled = lesion_of(np.ones(body.shape), body | ball(1.7, 40, (17, 0, 0)))
    assert measure(graph_sets, speckled)["eigenvalue_1"] == pytest.approx(4.33, rel=0.05)
    assert "specks" in speckled.notes[0]


def test_voxels_outside_the_intensity_mask_do_not_count():
    values, mask = lumpy()
    inside = mask & (values < 6)
    assert features(np.where(inside, values, 1e6), mask, intensity_mask=inside) == features(
        values, mask, intensity_mask=inside
    )


def test_a_filtered_image_reuses_the_graph_and_gets_its_own_signal():
    original = lesion_of(*lumpy())
    first, second = analyse_graph(original), analyse_graph(replace(original, values=-original.values))
    assert second.laplacian is first.laplacian
    np.testing.assert_allclose(second.wavelets, -first.wavelets)


def test_a_constant_lesion_has_zero_energy_and_no_ratios():
    mask = ball(8)
    row = features(0.1 + 1e-17 * texture(mask.shape, 1), mask)
    uptake = {name: value for name, value in row.items() if name.startswith(("energy", "wavelet"))}
    assert all(uptake[name] == 0 for name in uptake if units()[name] or name.endswith("contrast"))
    assert all(isinstance(uptake[name], str) for name in uptake if not (units()[name] or name.endswith("contrast")))


def test_a_lesion_of_under_32_voxels_gets_a_reason_unless_the_limit_is_lowered():
    values = texture((3, 3, 3), 0)
    assert all("fewer than 32 voxels" in reason for reason in features(values).values())
    assert np.isfinite(list(features(values, graph__min_voxels=27).values())).all()


def test_uniform_necrotic_multifocal_and_lobulated_lesions_are_told_apart():
    kinds = ("uniform", "necrotic", "multifocal", "lobulated")
    rows = {kind: [features(*phantom(kind, seed)) for seed in range(5)] for kind in kinds}
    table = {kind: {name: np.array([row[name] for row in rows[kind]]) for name in units()} for kind in kinds}
    for one, other in combinations(table.values(), 2):
        apart = [abs(one[n].mean() - other[n].mean()) > 5 * (one[n].std() + other[n].std()) for n in units()]
        assert sum(apart) >= 10

    def highest(name, sign=1):
        best = max(kinds, key=lambda kind: (sign * table[kind][name]).mean())
        assert (sign * table[best][name]).min() > max((sign * table[k][name]).max() for k in kinds if k != best)
        return best

    assert highest("energy_centrality", -1) == "necrotic"
    assert highest("wavelet_fine_skewness") == "multifocal"
    assert highest("lobulation_mean") == highest("eigenvalue_1", -1) == "lobulated"
