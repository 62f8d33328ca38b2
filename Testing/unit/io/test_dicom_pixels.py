"""The values of a series: rescaling, types, encodings and compression."""

import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from support import dicom
from support.dicom import SUV_PER_BQML, item, voxels, write_rtstruct, write_series
from support.dicom_checks import assert_measures, flags, refusal, refused, rows
from support.small_scan import BOX, LESION, MASK, VALUES

from RadiomicsGSPLib import read_image


@pytest.mark.parametrize(("modality", "factor"), [("CT", 1), ("MR", 1), ("PT", SUV_PER_BQML)])
def test_each_slice_has_its_own_slope_in_floating_point(modality, factor, tmp_path):
    slopes = [1, 0.37, 2, 0.001, 40.5, 1]
    write_series(tmp_path, VALUES, modality, RescaleSlope=lambda k: slopes[k], RescaleIntercept=0)
    np.testing.assert_allclose(read_image(tmp_path).array, VALUES * np.array(slopes) * factor, rtol=1e-6)
    assert_measures(rows(tmp_path, MASK)[0], (VALUES * np.array(slopes) * factor)[BOX])


def test_large_unsigned_values_do_not_wrap_and_spare_bits_are_ignored(tmp_path):
    large = VALUES.astype(np.uint16) * 20
    write_series(tmp_path / "a", large, "MR")
    assert np.array_equal(read_image(tmp_path / "a").array, large)
    write_series(tmp_path / "b", -(VALUES // 2) & 0x4FFF, "CT", BitsStored=12, HighBit=11)
    assert np.array_equal(read_image(tmp_path / "b").array, -(VALUES // 2))


@pytest.mark.parametrize(("kind", "unit"), [(None, "HU"), ("HU", "HU"), ("US", ""), ("MGML", ""), ("Z_EFF", "")])
def test_only_ct_in_hounsfield_units_is_called_hu(kind, unit, tmp_path):
    write_series(tmp_path, VALUES, "CT", RescaleType=kind)
    image = read_image(tmp_path)
    assert (image.unit, flags(image)) == (unit, set() if unit else {"not_hounsfield"})


def test_lossy_compression_is_flagged(tmp_path):
    write_series(tmp_path, VALUES, "CT", LossyImageCompression="01")
    assert rows(tmp_path, MASK)[0]["flags"] == "lossy_compression"


@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        ("u1", {}),
        ("u2", {}),
        ("i2", {}),
        ("u2", {"RescaleSlope": 20}),
        ("i2", {"RescaleSlope": 20}),
        ("u2", {"RescaleSlope": 2.5}),
        ("u2", {"RescaleIntercept": 0.5}),
        ("u2", {"RescaleIntercept": -1024}),
        ("u2", {"RescaleIntercept": -1024, "BitsStored": 12, "HighBit": 11}),
    ],
)
def test_the_values_are_integers_exactly_when_itks_are(stored, attributes, tmp_path):
    values = VALUES.astype(stored)
    files = write_series(
        tmp_path,
        values,
        "CT",
        **attributes,
        **({"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7} if stored == "u1" else {}),
    )
    ours, theirs = read_image(tmp_path).array, sitk.GetArrayFromImage(sitk.ReadImage(files)).T
    assert ours.dtype.kind == theirs.dtype.kind and np.array_equal(ours, theirs)


def test_a_parametric_map_of_floats_is_read(tmp_path):
    values = (VALUES / 7).astype("<f4")
    pixels = {"Rows": 8, "Columns": 10, "SamplesPerPixel": 1, "BitsAllocated": 32, "FloatPixelData": values.T.tobytes()}
    path = dicom.save(item(Modality="MR", **dicom.functional_groups(range(6)), **pixels), tmp_path / "a")
    assert np.array_equal(read_image(path).array, values)


@pytest.mark.parametrize("spare", [2, 20, 128, 1000])
def test_zeros_after_the_pixels_are_padding(spare, tmp_path):
    write_series(tmp_path, VALUES, "CT", PixelData=lambda k: VALUES[:, :, k].T.tobytes() + bytes(spare))
    assert np.array_equal(read_image(tmp_path).array, VALUES)


@pytest.mark.parametrize("wrong", [{"Rows": 20}, {"Columns": 31}, {"Columns": 28}])
def test_a_wrong_size_is_not_taken_for_padding(wrong, tmp_path):
    x, y = np.ogrid[:32, :32]
    disc = (1000 * ((x - 16) ** 2 + (y - 14) ** 2 < 80)).astype(np.int16)[:, :, None]
    write_series(tmp_path, disc, "CT", **wrong)
    with refused("damaged_file"):
        read_image(tmp_path)


def test_a_header_that_claims_a_huge_size_is_refused(tmp_path):
    write_series(tmp_path, VALUES, Rows=65535, Columns=65535)
    with refusal("limit of 2,147,483,648"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_other_encodings_are_read(syntax, tmp_path):
    write_series(tmp_path, VALUES if syntax.is_little_endian else VALUES.byteswap(), syntax=syntax)
    mask = write_rtstruct(tmp_path / "RS", LESION, syntax=syntax)
    assert_measures(rows(tmp_path, mask)[0], VALUES[BOX] * SUV_PER_BQML)


def test_files_without_a_preamble_are_read(tmp_path):
    files = write_series(tmp_path, VALUES, syntax=uid.ImplicitVRLittleEndian)
    for file in (*files, write_rtstruct(tmp_path / "RS", LESION)):
        raw = file.read_bytes()
        file.write_bytes(raw[144 + int.from_bytes(raw[140:144], "little") :])
    assert_measures(rows(tmp_path, tmp_path / "RS")[0], VALUES[BOX] * SUV_PER_BQML)


def compress(file, codec, scratch):
    dataset = pydicom.dcmread(file)
    if codec == "RLE":
        dataset.compress(uid.RLELossless)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), scratch, useCompression=True, compressor=codec)
        packed = pydicom.dcmread(scratch)
        dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = (
            packed["PixelData"],
            packed.file_meta.TransferSyntaxUID,
        )
    assert dataset.file_meta.TransferSyntaxUID.is_compressed
    dataset.save_as(file)


@pytest.mark.parametrize("codec", ["RLE", "JPEG", "JPEG2000"])
def test_compressed_pixels_are_read_and_rescaled_once(codec, tmp_path):
    values = voxels((40, 36, 3)) - 1000
    for file in write_series(tmp_path / "ct", values, "CT", RescaleSlope=0.5, RescaleIntercept=-7):
        compress(file, codec, tmp_path / "scratch.dcm")
    assert_measures(rows(tmp_path / "ct", values > 0)[0], values[values > 0] / 2 - 7)
    assert np.array_equal(read_image(tmp_path / "ct").array, values / 2 - 7)


@pytest.mark.parametrize("variant", ["", "_RLE", "_jpeg_ls_lossless", "_jp2klossless", "_bigendian", "_implicit"])
def test_pydicoms_sample_mr_is_the_same_in_each_encoding(variant, tmp_path):
    samples = Path(pydicom.__file__).parent / "data" / "test_files"
    shutil.copy(samples / f"MR_small{variant}.dcm", tmp_path)
    assert np.array_equal(read_image(tmp_path).array[:, :, 0].T, pydicom.dcmread(samples / "MR_small.dcm").pixel_array)


def test_a_damaged_jpeg_header_is_refused(tmp_path):
    (file,) = write_series(tmp_path / "ct", voxels((40, 36, 1)), "CT")
    compress(file, "JPEG", tmp_path / "scratch.dcm")
    file.write_bytes(file.read_bytes().replace(b"\xff\xc3\x00\x0b\x10", b"\xff\xc3\x00\x0b\xc8"))
    with refusal("000.dcm", "JPEG"):
        read_image(file)


def test_a_compression_without_a_decoder_names_what_to_install(tmp_path):
    for file in write_series(tmp_path, VALUES):
        compress(file, "RLE", None)
        file.write_bytes(file.read_bytes().replace(b"1.2.840.10008.1.2.5", b"1.2.840.10008.1.2.9"))
    with refusal("compressed", "pip install"):
        rows(tmp_path, MASK)


def enhanced(path, modality):
    order = [3, 0, 5, 1, 4, 2]

    def rescaling(n):
        return {"PixelValueTransformationSequence": [item(RescaleSlope=order[n] + 1, RescaleIntercept=-5)]}

    groups, pixels = dicom.functional_groups(order, each=rescaling), dicom.pixel_module(VALUES[:, :, order])
    return dicom.save(item(Modality=modality, SeriesInstanceUID=dicom.SERIES, **groups, **pixels), path)


@pytest.mark.parametrize("compressed", [False, True])
def test_enhanced_ct_is_read_frame_by_frame(compressed, tmp_path):
    path = enhanced(tmp_path / "a", "CT")
    if compressed:
        compress(path, "RLE", None)
    assert_measures(rows(path, write_rtstruct(tmp_path / "RS", LESION))[0], (VALUES * np.arange(1, 7) - 5)[BOX])


def test_jpeg_is_read_where_the_temporary_folder_has_the_users_name(itk_of_windows, monkeypatch, tmp_path):
    values = voxels((40, 36, 1))
    (file,) = write_series(tmp_path / "ct", values, "CT")
    compress(file, "JPEG", tmp_path / "scratch.dcm")
    read = sitk.ReadImage
    monkeypatch.setattr(sitk, "ReadImage", lambda path, **keywords: read(path.encode("ascii").decode(), **keywords))
    assert np.array_equal(read_image(file).array, values)
