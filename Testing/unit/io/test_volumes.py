"""What holds for volume files of every format."""

import gc
import gzip
import os
import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation
from support.dicom import voxels
from support.dicom_checks import assert_measures, refusal, rows
from support.small_scan import BOX, LPS, MASK, VALUES, itk_affine, patched, saved

from RadiomicsGSPLib import Image, read_image
from RadiomicsGSPLib.io.options import ReadOptions
from RadiomicsGSPLib.io.writing import ENDINGS, write_image


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4", "f8"])
def test_each_format_keeps_values_type_and_geometry(ending, dtype, tmp_path):
    original = sitk.GetImageFromArray(VALUES.astype(dtype).T)
    original.SetSpacing((2, 3, 4))
    original.SetOrigin((1, -2, 3))
    original.SetDirection(Rotation.from_rotvec([0.1, 0.2, 0.3]).as_matrix().ravel())
    sitk.WriteImage(original, tmp_path / f"image{ending}", useCompression=ending != ".hdr")
    image = read_image(tmp_path / f"image{ending}")
    gc.collect()
    assert image.array.dtype == dtype
    assert np.array_equal(image.array, VALUES.astype(dtype))
    np.testing.assert_allclose(image.affine, itk_affine(original), atol=1e-5)
    assert (image.notes, set(image.files)) == ((), set(tmp_path.iterdir()))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_written_file_with_a_non_ascii_path_keeps_unit_nan_and_infinity(ending, tmp_path):
    array = VALUES / np.float32(128)
    array[0, :3, 0] = np.nan, np.inf, -np.inf
    path = tmp_path / "Müller 患者" / f"é{ending}"
    write_image(Image(array, LPS, "SUVlbm"), path)
    image = read_image(path)
    assert image.unit == "SUVlbm"
    np.testing.assert_array_equal(image.array, array)
    assert_measures(rows(path, MASK)[0], array[BOX])


def test_writing_refuses_an_unknown_ending(tmp_path):
    with refusal("image.png", r"\.nii\.gz"):
        saved(tmp_path / "image.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha", ".tif"])
def test_a_2d_image_is_one_slice(ending, tmp_path):
    for name, array in {"image": VALUES, "mask": MASK}.items():
        sitk.WriteImage(sitk.GetImageFromArray(array[:, :, 2].T), tmp_path / f"{name}{ending}")
    assert_measures(rows(tmp_path / f"image{ending}", tmp_path / f"mask{ending}")[0], VALUES[2:7, 1:6, 2])


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_rgb_is_refused(ending, tmp_path):
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorUInt8, 3), tmp_path / f"a{ending}")
    with refusal(f"a{ending}", "RGB"):
        rows(tmp_path / f"a{ending}", MASK)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha", ".seq.nrrd"])
def test_time_frames_need_a_choice(ending, tmp_path):
    path, frames = tmp_path / f"a{ending}", [VALUES, VALUES * 2, VALUES * 3]
    images = [sitk.GetImageFromArray(frame.T) for frame in frames]
    sitk.WriteImage(sitk.Compose(images) if "seq" in ending else sitk.JoinSeries(images), path)
    if "seq" in ending:  # as Slicer writes a sequence
        path.write_bytes(path.read_bytes().replace(b"kinds: vector", b"kinds: list"))
    with refusal("3 time frames", "option .frame."):
        rows(path, MASK)
    with refusal("no frame 4"):
        rows(path, MASK, frame=4)
    assert_measures(rows(path, MASK, frame=2)[0], frames[1][BOX])


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_truncated_file_is_refused(ending, tmp_path):
    path = saved(tmp_path / f"a{ending}")
    whole = path.read_bytes()
    for size in (0, 30, 200, len(whole) // 2, len(whole) - 40):
        path.write_bytes(whole[:size])
        with refusal(path.name, "damaged or cut short"):
            rows(path, MASK)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_a_changed_byte_in_compressed_voxels_is_noticed(ending, tmp_path):
    path = saved(tmp_path / f"a{ending}")
    patched(path, path.stat().st_size - 100, "B", path.read_bytes()[-100] ^ 16)
    with refusal(path.name, "damaged"):
        read_image(path)


def test_a_huge_size_is_refused_before_allocating(tmp_path):
    huge = patched(saved(tmp_path / "a.nii"), 42, "<3h", 30000, 30000, 30000)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(huge.read_bytes()))
    for name in ("a.nrrd", "a.mha"):
        path = saved(tmp_path / name)
        path.write_bytes(path.read_bytes().replace(b"10 8 6", b"30000 30000 30000"))
    for path in tmp_path.glob("a.*"):
        tracemalloc.start()
        with refusal(path.name, "limit of 2,147,483,648 voxels"):
            read_image(path)
        assert tracemalloc.get_traced_memory()[1] < 10e6
        tracemalloc.stop()


def test_what_is_not_an_image_is_refused_by_name(tmp_path):
    (tmp_path / "notes.txt").write_text("PET of Monday")
    causes = {"notes.txt": "known format", "no.nii": "No such", "no": "No such"}
    for name, cause in causes.items():
        with refusal(name, cause):
            read_image(tmp_path / name)


def test_values_for_suv_that_nothing_uses_are_noted(tmp_path):
    (note,) = read_image(saved(tmp_path / "a.nii"), options=ReadOptions(weight=70, dose=300)).notes
    assert "not used" in note and "weight, dose" in note
    assert "not used" in read_image(tmp_path / "a.nii", options=ReadOptions(series="PET")).notes[0]


@pytest.mark.parametrize("ending", [".vtk", ".gipl", ".mrc", ".tif"])
def test_volumes_in_formats_that_hide_damage_are_refused(ending, tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(VALUES), tmp_path / f"a{ending}")
    with refusal(f"a{ending}", "NIfTI"):
        read_image(tmp_path / f"a{ending}")


@pytest.mark.parametrize(("ending", "compressed"), [(".png", True), (".tif", False), (".tif", True)])
def test_a_picture_is_whole_or_refused_and_its_pixel_size_is_noted(ending, compressed, tmp_path):
    path, values = tmp_path / f"a{ending}", voxels((90, 80)).astype("u2")
    sitk.WriteImage(sitk.GetImageFromArray(values.T), path, useCompression=compressed)
    assert "pixel size" in read_image(path).notes[0]
    whole = path.read_bytes()
    for size in range(0, len(whole), 499):
        path.write_bytes(whole[:size])
        with refusal(path.name, "damaged"):
            read_image(path)


@pytest.mark.parametrize("word", ["Müller 患者".encode(), "Müller".encode("latin-1")])
def test_any_path_is_written_and_read(word, itk_of_windows, tmp_path):
    try:
        (folder := tmp_path / os.fsdecode(word)).mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system has Unicode names only")
    for ending in ENDINGS:
        assert np.array_equal(read_image(saved(folder / f"{folder.name}{ending}")).array, VALUES)
    for ending, array in [(".nhdr", VALUES), (".mhd", VALUES), (".png", VALUES[:, :, 0].astype("u2"))]:
        sitk.WriteImage(sitk.GetImageFromArray(array.T), tmp_path / f"plain{ending}", useCompression=True)
        for file in tmp_path.glob("plain*"):
            renamed = folder / file.name.replace("plain", folder.name)
            renamed.write_bytes(file.read_bytes().replace(b"plain", word))
            file.unlink()
        assert np.array_equal(read_image(folder / f"{folder.name}{ending}").array.squeeze(), array)
