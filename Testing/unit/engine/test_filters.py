"""Resampling and filters against SciPy, SimpleITK and PyWavelets, and a lesion's box against the whole image."""

import numpy as np
import pytest
import pywt
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support.engine import ball, measure, texture

from RadiomicsGSPLib import Image, Region, Settings, SettingsError
from RadiomicsGSPLib.extraction import prepare
from RadiomicsGSPLib.features.catalogue import feature_dictionary
from RadiomicsGSPLib.processing.filters import response_maps
from RadiomicsGSPLib.processing.separable import along, axis_matrix, fold

MODES = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "zero": "constant"}
FILTERS = [
    {"type": "mean", "support": 5},
    {"type": "log", "sigma": 2.5},
    {"type": "log", "sigma": 2, "dimensions": 2, "riesz": [1, 0]},
    {"type": "laws", "kernels": "E3W5R5", "pooling": "max", "energy_distance": 2},
    {"type": "laws", "kernels": "L5S5", "dimensions": 2, "energy_distance": 3},
    {"type": "gabor", "sigma": 2, "dimensions": 3, "angles": [0, 60]},
    {"type": "wavelet", "wavelet": "db2", "bands": "HLH", "levels": 2, "pooling": "mean"},
    {"type": "wavelet", "bands": "LHH"},
    {"type": "simoncelli"},
    {"type": "gradient"},
    {"type": "logarithm"},
]


def filtered(values, spec, spacing=(2, 2, 2), preset="generic", **settings):
    image = Image(values, np.diag([*spacing, 1.0]))
    return dict(response_maps(image, Settings.load(preset, {"filters": [spec], **settings})))


@pytest.mark.parametrize("spec", FILTERS, ids=lambda spec: spec["type"])
@given(
    corner=st.tuples(*[st.sampled_from([0, 1, 9, 17, 18])] * 3),
    boundary=st.sampled_from(list(MODES)),
    interpolation=st.sampled_from([None, "linear", "cubic"]),
)
def test_filtering_a_lesion_equals_filtering_the_whole_image(spec, corner, boundary, interpolation):
    image = Image(texture((21, 22, 21)), np.diag([2, 2, 3, 1.0]))
    mask = np.zeros(image.array.shape, bool)
    mask[tuple(slice(start, start + 3) for start in corner)] = True
    resampling = {"resampling": {"spacing": 2.3, "interpolation": interpolation}} if interpolation else {}
    spec = spec | {"boundary": boundary}
    settings = Settings.load("generic", {"filters": [spec], "families": "statistics", **resampling})
    [(name, whole)] = response_maps(image, settings)
    lesion = prepare(image, Region("lesion", mask, image.affine), settings)
    inside = whole.array[Region("", lesion.mask, lesion.affine).box_in(whole)][lesion.mask]
    row = measure(image.array, mask, spacing=(2, 2, 3), families="statistics", filters=[spec], **resampling)
    local = [row[f"{name}_statistics_{feature}"] for feature in ("mean", "minimum", "maximum", "variance")]
    assert local == pytest.approx([inside.mean(), inside.min(), inside.max(), inside.var()], abs=1e-8)


@pytest.mark.parametrize(("interpolation", "order"), [("nearest", 0), ("linear", 1), ("cubic", 3)])
def test_resampling_equals_scipys_on_the_centred_grid(interpolation, order):
    values, old = texture((9, 10, 11)), np.array([3.1, 1.3, 2.7])
    image = Image(values, np.diag([*old, 1.0]))
    settings = Settings.load("generic", {"resampling": {"spacing": 2, "interpolation": interpolation}})
    lesion = prepare(image, Region("all", np.ones(values.shape, bool), image.affine), settings)
    counts = np.ceil(values.shape * old / 2)
    axes = [
        (n - 1) / 2 + (np.arange(m) - (m - 1) / 2) * 2 / s for n, m, s in zip(values.shape, counts, old, strict=True)
    ]
    positions = np.array(np.meshgrid(*axes, indexing="ij"))
    assert lesion.values == pytest.approx(
        ndimage.map_coordinates(np.pad(values, 30, "edge"), positions + 30, order=order)
    )
    assert lesion.affine[:3, 3] == pytest.approx(positions[:, 0, 0, 0] * old)


@pytest.mark.parametrize("boundary", MODES)
def test_boundary_rules_equal_scipys_even_for_a_kernel_longer_than_the_image(boundary):
    values = texture((4, 9, 12))
    response = filtered(values, {"type": "mean", "support": 11, "boundary": boundary})["mean-11"]
    assert response.array == pytest.approx(ndimage.uniform_filter(values, 11, mode=MODES[boundary]))


def test_log_is_the_same_in_every_direction_on_unequal_voxels():
    spacing = np.array([1, 1.5, 2])
    x, y, z = ((np.indices((41, 31, 21)).T - [20, 15, 10]) * spacing).T
    spec = {"type": "log", "sigma": 3, "cutoff": 6}
    centres = [filtered(u**2, spec, spacing)["log-sigma-3-mm"].array[20, 15, 10] for u in (x, y, z)]
    assert centres == pytest.approx([2 * spacing.prod() ** (2 / 3)] * 3, rel=1e-4)


def test_pyradiomics_log_is_itks_recursive_filter():
    values = texture((12, 13, 14))
    volume = sitk.GetImageFromArray(values.T)
    volume.SetSpacing((1, 2, 3))
    truth = sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(volume, 2.0, True)).T
    maps = filtered(values, {"type": "log", "sigma": 2.0, "boundary": "nearest"}, (1, 2, 3), "pyradiomics")
    assert maps["log-sigma-2-0-mm-3D"].array == pytest.approx(truth, abs=1e-5)


def test_pyradiomics_wavelets_are_pywavelets_with_odd_axes_wrapped():
    values = texture((8, 9, 11))
    [truth] = pywt.swtn(np.pad(values, [(0, 0), (0, 1), (0, 1)], "wrap"), "coif1", 1)
    maps = filtered(values, {"type": "wavelet", "boundary": "periodic"}, preset="pyradiomics")
    assert [name[-3:] for name in maps] == ["LLH", "LHL", "LHH", "HLL", "HLH", "HHL", "HHH", "LLL"]
    for name, response in maps.items():
        assert response.array == pytest.approx(
            truth[name[-3:].replace("L", "a").replace("H", "d")][:8, :9, :11], abs=1e-9
        )


def test_by_default_nothing_wraps_round_the_edge():
    values, mask = texture((12, 12, 12)), ball((12, 12, 12), 3, (0, 0, 0))
    changed = values.copy()
    changed[-1] = changed[:, -1] = changed[:, :, -1] = 100
    before, after = (measure(array, mask, filters=["wavelet", "log", "laws"]) for array in (values, changed))
    assert before == after


def test_maps_come_back_in_the_images_own_axis_order():
    values = texture((6, 7, 8))
    flipped = Image(
        values[::-1].transpose(2, 0, 1), np.array([[0, -2, 0, 10], [0, 0, 2, 0], [2, 0, 0, 0], [0, 0, 0, 1.0]])
    )
    [(name, response)] = response_maps(
        flipped, Settings.load("generic", {"filters": {"type": "wavelet", "bands": "HLL"}})
    )
    assert response.affine == pytest.approx(flipped.affine)
    assert response.array == pytest.approx(filtered(values, "wavelet")[name].array[::-1].transpose(2, 0, 1))


def test_fractal_papers_bands_are_standardised():
    row = measure(texture((32, 32, 1)), np.ones((32, 32, 1), bool), "fractal-paper")
    for band in ("ll", "lh", "hl", "hh"):
        moments = [row[f"wavelet-coif1-{band}_statistics_{name}"] for name in ("mean", "variance")]
        assert moments == pytest.approx([0, 1])
        assert row[f"wavelet-coif1-{band}_statistics_coefficient_of_variation"] is None


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"type": "wavelet", "wavelet": "coiff1"}, "coif1"),
        ({"type": "wavelet", "bands": "LH"}, "2 axes"),
        (["gabor", {"type": "gabor", "gamma": 2}], "another name"),
        ({"type": "log", "riesz": [1]}, "3 orders"),
        ({"type": "log", "sigma": 1}, "sigma of 1 mm"),
        ({"type": "gabor", "wavelength": 3}, "under two voxels"),
    ],
)
def test_bad_filters_are_refused(filters, message):
    with pytest.raises(SettingsError, match=message):
        measure(texture((6, 6, 6)), ball((6, 6, 6), 2), filters=filters)


def test_a_filters_margin_counts_towards_the_voxel_limit():
    with pytest.raises(SettingsError, match="margin would be"):
        filtered(texture((6, 6, 6)), {"type": "gabor", "sigma": 100, "gamma": 0.1}, spacing=(1, 1, 1))


def test_the_psma_paper_has_1781_columns():
    names = [entry["name"] for entry in feature_dictionary(Settings.load("psma-paper"))]
    assert [sum(name.startswith(image) for name in names) for image in ("original", "log", "wav")] == [107, 930, 744]
    assert len(set(names)) == 1781
    assert "log-sigma-1-0-mm-3D_glcm_MCC" in names


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("boundary", ["mirror", "periodic"])
def test_leaving_out_a_large_matrixs_zeros_changes_nothing(axis, boundary):
    values = np.moveaxis(np.random.default_rng(axis).normal(size=(203, 23, 21)), 0, axis)
    kernel = np.array([1.0, -2, 5, 3, 0.5])
    matrix = axis_matrix(fold(np.arange(203)[:, None] + np.arange(-2, 3), 203, boundary), kernel, 203)
    truth = ndimage.correlate1d(values, kernel, axis, mode={"mirror": "reflect", "periodic": "wrap"}[boundary])
    np.testing.assert_allclose(along(matrix, values, axis), truth, atol=1e-12)
