"""Ordering the slices of a series, and choosing among its time frames."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid
from scipy.spatial.transform import Rotation
from support import dicom
from support.dicom import SUV_PER_BQML, item, write_series
from support.dicom_checks import assert_measures, flags, refusal, rows
from support.small_scan import BOX, MASK, VALUES

from RadiomicsGSPLib import read_image
from RadiomicsGSPLib.io.options import ReadOptions


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.3, -0.2, 0.5), (np.pi / 2, 0, 0), (0, np.pi, 0)])
def test_slices_are_ordered_and_spaced_by_position_as_itk_does(turn, tmp_path):
    axes = Rotation.from_rotvec(turn).as_matrix()
    files = write_series(tmp_path, VALUES, "CT", axes=axes, RescaleIntercept=-1024, InstanceNumber=lambda k: k % 2)
    theirs = sitk.ReadImage(files)
    for file, name in zip(files, "dbfaec", strict=True):
        file.rename(tmp_path / name)
    image = read_image(tmp_path)
    assert (image.unit, image.array.dtype) == ("HU", np.int16)
    assert np.array_equal(image.array, VALUES - 1024)
    np.testing.assert_allclose(image.spacing, dicom.SPACING, atol=1e-5)
    np.testing.assert_allclose(
        image.affine @ (9, 7, 5, 1), (*theirs.TransformIndexToPhysicalPoint((9, 7, 5)), 1), atol=1e-4
    )


@pytest.mark.parametrize("order", [range(6), range(5, -1, -1)])
def test_a_multi_frame_file_keeps_its_order_as_in_itk(order, tmp_path):
    dataset = item(Modality="CT", **dicom.functional_groups(order), **dicom.pixel_module(VALUES))
    for group in dataset.SharedFunctionalGroupsSequence:
        group.PixelValueTransformationSequence = [item(RescaleSlope=1, RescaleIntercept=0)]
    path = dicom.save(dataset, tmp_path / "a", kind=uid.EnhancedCTImageStorage)
    image, theirs = read_image(path), sitk.ReadImage(path)
    assert np.array_equal(image.array, sitk.GetArrayFromImage(theirs).T)
    np.testing.assert_allclose(image.affine @ (9, 7, 5, 1), (*theirs.TransformIndexToPhysicalPoint((9, 7, 5)), 1))


def test_a_missing_slice_is_named(tmp_path):
    write_series(tmp_path, VALUES)[3].unlink()
    with refusal("gap of 8 mm", "002.dcm", "004.dcm", "1 slice is missing"):
        rows(tmp_path, MASK)


def test_a_repeated_slice_is_named(tmp_path):
    shutil.copy(write_series(tmp_path, VALUES)[2], tmp_path / "again")
    with refusal("38.00 mm is repeated", "002.dcm", "again"):
        rows(tmp_path, MASK)


@pytest.mark.parametrize(
    ("key", "usual", "odd"),
    [("PixelSpacing", [3, 2], [3, 3]), ("FrameOfReferenceUID", "1.2", "1.3"), ("RescaleSlope", 2, None)],
)
def test_a_slice_that_does_not_fit_is_named(key, usual, odd, tmp_path):
    write_series(tmp_path, VALUES, "CT", **{key: lambda k: odd if k == 4 else usual})
    with refusal("004.dcm", key):
        read_image(tmp_path)


def test_a_dynamic_series_needs_a_frame_and_is_corrected_to_its_start(tmp_path):
    for n, time in enumerate(["110000", "111000", "112000"]):
        times = {"AcquisitionTime": time, "FrameReferenceTime": 600_000 * n}
        files = write_series(tmp_path, VALUES * (n + 1), name=f"{3 - n}-{{k}}", **times)
    with refusal("3 time frames", "'frame'"):
        rows(tmp_path, MASK)
    assert_measures(rows(tmp_path, MASK, frame=3)[0], VALUES[BOX] * 3 * SUV_PER_BQML)
    files[2].unlink()
    with refusal("missing or repeated"):
        rows(tmp_path, MASK, frame=3)


@pytest.mark.parametrize(
    "frames",
    [
        [{"AcquisitionDate": f"2024030{day}", "AcquisitionTime": time} for day, time in ((1, "2359"), (2, "0001"))],
        [{"AcquisitionTime": time} for time in ("110030", "1101")],
        [{"AcquisitionNumber": min(n, 1), "ContentTime": f"10{n}000"} for n in range(3)],
        [{"InstanceNumber": lambda k, n=n: 3 * k + n} for n in range(3)],
        [
            {
                "DiffusionGradientOrientation": [float(n), 1.0 - n, 0.0],
                "AcquisitionNumber": lambda k, n=n: (n + k) % 2,
            }
            for n in range(2)
        ],
        [{"EchoTime": time} for time in (9, 10)],
        [{"DiffusionBValue": b} for b in (0.0, 800.0)],
        [{"TemporalPositionIdentifier": time, "EchoNumbers": echo} for time in (1, 2) for echo in (1, 2)],
    ],
)
def test_frames_are_ordered_by_time_across_midnight_then_by_echo_or_b_value(frames, tmp_path):
    for n, attributes in enumerate(frames):
        write_series(tmp_path, VALUES + n, "MR", name=f"{9 - n}-{{k}}", **attributes)
    for n in range(len(frames)):
        image = read_image(tmp_path, options=ReadOptions(frame=n + 1))
        assert np.array_equal(image.array, VALUES + n)
        assert flags(image) == ({"frames_by_number"} if list(frames[n]) == ["InstanceNumber"] else set())


@pytest.mark.parametrize(
    "group",
    [
        lambda echo, k: {"MREchoSequence": [item(EffectiveEchoTime=9.0 + echo)]},
        lambda echo, k: {"FrameContentSequence": [item(DimensionIndexValues=[1, k + 1, 9 + echo])]},
    ],
)
def test_the_echoes_of_an_enhanced_mr_are_frames(group, tmp_path):
    groups = dicom.functional_groups([*range(6)] * 2, each=lambda n: group(1 - n // 6, n % 6))
    pixels = dicom.pixel_module(np.dstack([VALUES + 1, VALUES]))
    path = dicom.save(item(Modality="MR", SeriesInstanceUID=dicom.SERIES, **groups, **pixels), tmp_path / "a")
    assert np.array_equal(read_image(path, options=ReadOptions(frame=2)).array, VALUES + 1)
