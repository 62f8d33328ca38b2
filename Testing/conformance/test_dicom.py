"""SUV, RTSTRUCT and SEG against the reference data."""

import csv
import tarfile

import numpy as np
import pytest
import SimpleITK as sitk
from conformance.test_ibsi1 import failures
from support.dicom import dense

from RadiomicsGSPLib import extract
from RadiomicsGSPLib.io.reading import read_case, read_image, read_regions

DROS = "0_0 1_0 2_0 2_1 2_2 2_3 2_4 2_5 3_0 3_1 3_2 3_3 3_4 4_0 4_1 4_2 5_0".split()  # noqa: SIM905


def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def dros(reference_data, tmp_path_factory):
    return unpacked(reference_data("suv") / "dro.tar.xz", tmp_path_factory)


@pytest.mark.parametrize("number", DROS)
def test_each_reference_object_has_its_published_suv(number, dros, reference_data):
    with (reference_data("suv") / "expected.csv").open() as table:
        rows = {row["dro"]: row for row in csv.DictReader(table)}
    assert len(rows) == len(DROS)
    expected, folder = rows[f"DRO_{number}"], dros / f"DRO_{number}"
    image = read_image(folder)
    assert (image.unit, image.notes) == ("SUV", ())
    for mask in (folder / "mask" / "DRO_mask.nii.gz", folder / "RS"):
        values = image.array[dense(read_regions(mask, image)[0], image)]
        for name, value in {"min": values.min(), "median": np.median(values), "max": values.max()}.items():
            assert value == pytest.approx(float(expected[f"suv_{name}"]), abs=float(expected["tolerance"]))
            assert value == pytest.approx(float(expected[f"recomputed_{name}"]), abs=1e-4)


def test_the_scanners_own_series_gives_the_published_suv_and_mask(reference_data, tmp_path_factory):
    sts = reference_data("sts")
    folder = unpacked(sts / "STS_001_original_pet.tar.xz", tmp_path_factory)
    image, (region,) = read_case(folder, next(folder.glob("*/mask/*")), segments=["GTV_Mass"])
    mask = dense(region, image)
    values = image.array[mask]
    assert (len(values), round(float(values.max()), 3), round(float(values.mean()), 3)) == (5095, 7.911, 2.555)
    assert image.provenance["suv"]["factor_max"] == pytest.approx(2.429030e-4, rel=1e-6)
    assert np.array_equal(mask, dense(read_regions(sts / "nifti/STS_001/PET_mask.nii.gz")[0], image))


def assert_same_as_nifti(folder, image_file, mask_file):
    image, (region,) = read_case(folder / "image", folder / "mask")
    twin, (twin_region,) = read_case(image_file, mask_file)
    assert region.notes == ()
    assert np.array_equal(dense(region, image), dense(twin_region, image))
    np.testing.assert_allclose(image.canonical().affine, twin.canonical().affine, atol=1e-3)
    np.testing.assert_allclose(image.canonical().array, twin.canonical().array, atol=2e-5)
    return image


@pytest.mark.parametrize("scan", ["002/PET", "008/PET", "008/CT", "019/PET", "019/CT", "025/PET"])
def test_each_sarcoma_rtstruct_gives_its_nifti_mask_exactly(scan, reference_data):
    sts = reference_data("sts")
    files = (sts / f"nifti/STS_{scan}_{part}.nii.gz" for part in ("image", "mask"))
    assert assert_same_as_nifti(sts / f"dicom/STS_{scan}", *files).unit == ("HU" if "CT" in scan else "SUV")


def test_the_ibsi_rtstruct_gives_its_nifti_mask_exactly(reference_data):
    folder = reference_data("ibsi1") / "ct_phantom"
    assert_same_as_nifti(folder / "dicom", folder / "phantom.nii.gz", folder / "mask.nii.gz")


def test_ibsi_configuration_c_passes_from_dicom_and_rtstruct(reference_data):
    folder = reference_data("ibsi1")
    result = extract(folder / "ct_phantom/dicom", folder / "ct_phantom/dicom/mask/DCM_RS_00060.dcm", preset="ibsi-c")
    assert failures(result, folder, "C") == {}


def test_contours_drawn_on_ct_apply_to_the_pet(reference_data):
    folder = reference_data("sts") / "dicom/STS_008"
    image, (from_ct,) = read_case(folder / "PET/image", folder / "CT/mask")
    from_ct, from_pet = dense(from_ct, image), dense(read_regions(folder / "PET/mask", image)[0], image)
    assert (from_ct & from_pet).sum() / (from_ct | from_pet).sum() > 0.9


@pytest.mark.parametrize(
    ("seg", "maps", "voxels"),
    [
        ("ct_3slice/liver.dcm", "liver_seg.nrrd", [107098]),
        ("ct_3slice/partial_overlaps.dcm", "partial_overlaps-*.nrrd", [9602, 11888, 10743, 6693, 4713]),
        ("odd_23x38x3/label.dcm", "label.nrrd", [322]),
    ],
)
def test_each_seg_gives_its_label_maps(seg, maps, voxels, reference_data):
    seg = reference_data("dicom-seg") / seg
    image, regions = read_case(seg.parent, seg)
    masks = [dense(region, image) for region in regions]
    arrays = [sitk.GetArrayFromImage(sitk.ReadImage(path)).T for path in seg.parent.glob(maps)]
    expected = [array == label for array in arrays for label in np.unique(array)[1:]]
    assert [mask.sum() for mask in masks] == voxels
    assert {mask.tobytes() for mask in masks} == {mask.tobytes() for mask in expected}
