"""NumPy arrays and SimpleITK images."""

import numpy as np
import pytest
import SimpleITK as sitk
from support.dicom_checks import assert_measures, flags, refusal, refused, rows
from support.small_scan import BOX, LPS, MASK, VALUES, saved

from RadiomicsGSPLib import read_image
from RadiomicsGSPLib.io.reading import read_case


def array_rows(image, mask):
    return rows(*read_case(image, mask, spacing=(2, 3, 4), axes="xyz"))


def test_a_simpleitk_image_is_copied(tmp_path):
    original = sitk.ReadImage(saved(tmp_path / "a.nrrd"))
    image = read_image(original)
    original *= 0
    del original
    assert np.array_equal(image.array, VALUES)
    np.testing.assert_allclose(image.affine, LPS)


def test_arrays_need_a_spacing_and_files_refuse_one(tmp_path):
    assert_measures(array_rows(VALUES, MASK > 0)[0], VALUES[BOX])
    assert read_image(VALUES[:, :, 0], spacing=(2, 3), axes="xyz").spacing.tolist() == [2, 3, 1]
    for spacing in (None, (2, 3), (2, 0, 4), (2, -3, 4)):
        with refusal("spacing"):
            read_image(VALUES, spacing=spacing)
    with refusal("has its own"):
        read_image(saved(tmp_path / "a.nii"), spacing=(1, 1, 1))
    with refusal("no position"):
        array_rows(VALUES, saved(tmp_path / "mask.nii", MASK))
    with refused("mask_shape", "axes"):
        array_rows(VALUES, MASK.T)


def test_a_simpleitk_mask_fits_an_array_only_on_the_same_grid_at_the_origin():
    mask = sitk.GetImageFromArray(MASK.T)
    with refusal("no position"):
        array_rows(VALUES, mask)
    mask.SetSpacing((2, 3, 4))
    assert_measures(array_rows(VALUES, mask)[0], VALUES[BOX])
    mask.SetOrigin((2, 0, 0))
    with refusal("no position"):
        array_rows(VALUES, mask)


def test_the_hidden_voxels_of_masked_arrays_are_left_out():
    hidden, kept = VALUES > 2000, VALUES[BOX][VALUES[BOX] <= 2000]
    (row,) = array_rows(np.ma.array(VALUES, mask=hidden), np.ma.array(MASK))
    assert row["original_statistics_mean"] == pytest.approx(kept.mean())
    assert_measures(array_rows(VALUES, np.ma.array(MASK, mask=hidden))[0], kept)


def test_the_order_of_an_arrays_axes_must_be_stated_unless_its_voxels_are_cubes(tmp_path):
    image, mask = sitk.ReadImage(saved(tmp_path / "a.nrrd")), sitk.ReadImage(saved(tmp_path / "b.nrrd", MASK))
    arrays, families = (sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(mask)), "statistics,morphology"
    with refused("axis_order_needed", "axes"):
        read_case(*arrays, spacing=image.GetSpacing())
    (right,) = rows(image, mask, families=families)
    for case in [read_case(*arrays, spacing=image.GetSpacing(), axes="zyx"), read_case(image, arrays[1], axes="zyx")]:
        assert rows(*case, families=families) == [pytest.approx(right)]
    assert read_image(VALUES, spacing=(2, 2, 2)).array.shape == VALUES.shape
    assert read_image(VALUES[:, :, 0].T, spacing=(2, 3), axes="zyx").array.shape == (10, 8, 1)
    with refused("bad_axes"):
        read_image(VALUES, spacing=(2, 2, 2), axes="yxz")
    with refused("option_for_arrays"):
        read_case(image, mask, axes="zyx")


def test_a_spacing_or_an_order_that_contradicts_the_shape_is_noticed():
    whole, cropped = np.zeros((20, 64, 64)), np.zeros((20, 30, 25))
    with refused("spacing_reversed", "spacing"):
        read_image(whole, spacing=(3, 4, 4), axes="zyx")
    assert flags(read_image(cropped, spacing=(3, 4, 4), axes="zyx")) == {"axis_order"}
    assert flags(read_image(whole, spacing=(4, 4, 3), axes="xyz")) == {"axis_order"}
    for array, spacing, axes in [(whole, (4, 4, 3), "zyx"), (whole.T, (3, 4, 4), "zyx"), (cropped, (4, 4, 3), "xyz")]:
        assert not read_image(array, spacing=spacing, axes=axes).notes


def test_a_mask_array_that_fits_a_file_both_ways_needs_its_order(tmp_path):
    path = saved(tmp_path / "a.nii", VALUES[:6])
    with refused("axis_order_needed", "axes"):
        read_case(path, MASK[:6])
    assert_measures(rows(*read_case(path, MASK[:6].T, axes="zyx"))[0], VALUES[:6][BOX])
