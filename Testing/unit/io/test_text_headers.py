"""NRRD and MetaImage: units, time axes and detached data files."""

import gzip

import numpy as np
import pytest
from support.dicom_checks import refusal
from support.small_scan import VALUES, saved

from RadiomicsGSPLib import read_image
from RadiomicsGSPLib.io.options import ReadOptions


def nrrd(path, array, *fields):
    sizes, data = " ".join(map(str, array.shape)), gzip.compress(array.tobytes(order="F"))
    lines = ["NRRD0004", "type: short", f"dimension: {array.ndim}", f"sizes: {sizes}", "endian: little", *fields]
    if path.suffix == ".nhdr":
        path.with_suffix(".gz").write_bytes(data)
        lines, data = [*lines, f"data file: {path.stem}.gz"], b""
    path.write_bytes("\n".join([*lines, "encoding: gzip", "", ""]).encode() + data)
    return path


SPACE = "space: LPS\nspace origin: (1,2,3)\nspace directions: (2,0,0) (0,3,0) (0,0,4)"


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), ("cm", 10), ("microns", 1e-3), ("Millimetres", 1)])
def test_the_unit_of_length_of_a_nrrd_is_heeded(unit, scale, tmp_path):
    units = "units:" + f' "{unit}"' * 3
    image = read_image(nrrd(tmp_path / "a.nrrd", VALUES, SPACE, f"space {units}"))
    np.testing.assert_allclose(image.affine[:3] / scale, [[2, 0, 0, 1], [0, 3, 0, 2], [0, 0, 4, 3]])
    image = read_image(nrrd(tmp_path / "a.nrrd", VALUES, "spacings: 2 3 4", units))
    np.testing.assert_allclose(image.spacing / scale, [2, 3, 4])


def test_a_file_without_a_usable_voxel_size_is_refused(tmp_path):
    for fields in ([], ["spacings: nan nan nan"], ["spacings: 2 3 nan"], [SPACE, 'space units: "px" "px" "px"']):
        with refusal("a.nrrd", "(no voxel size|measured in px)"):
            read_image(nrrd(tmp_path / "a.nrrd", VALUES, *fields))
    path = saved(tmp_path / "a.mha")
    path.write_bytes(path.read_bytes().replace(b"ElementSpacing = 2 3 4\n", b""))
    with refusal("a.mha", "no voxel size"):
        read_image(path)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("count", [1, 3])
def test_the_time_axis_of_a_nrrd_holds_frames(name, count, tmp_path):
    frames, last = VALUES[..., None] * np.arange(1, count + 1, dtype="i2"), ReadOptions(frame=count)
    for geometry in (f"{SPACE} none", 'spacings: 2 3 4 60\nunits: "mm" "mm" "mm" "s"'):
        image = read_image(nrrd(tmp_path / name, frames, geometry, "kinds: domain domain domain time"), options=last)
        assert np.array_equal(image.array, VALUES * count) and image.spacing.tolist() == [2, 3, 4]
    path = nrrd(tmp_path / name, frames[:, :, 0], "spacings: 2 3 60", "kinds: domain domain time")
    assert np.array_equal(read_image(path, options=last).array, VALUES[:, :, :1] * count)


@pytest.mark.parametrize("stem", ["plain", "Schädel"])
@pytest.mark.parametrize("ending", [".nhdr", ".mhd"])
@pytest.mark.parametrize("listed", [False, True])
def test_a_header_with_a_data_file_for_each_slice(stem, ending, listed, itk_of_windows, tmp_path):
    slices = [tmp_path / f"{stem}{k + 1:02}.raw" for k in range(6)]
    for k, file in enumerate(slices):
        file.write_bytes(VALUES[:, :, k].T.astype("<i2").tobytes())
    data = "\n".join(["LIST", *(file.name for file in slices)]) if listed else f"{stem}%02d.raw 1 6 1"
    nrrd_start = "NRRD0005\ntype: short\ndimension: 3\nsizes: 10 8 6\nspacings: 2 3 4\nendian: little\nencoding: raw\n"
    meta_start = "NDims = 3\nDimSize = 10 8 6\nElementSpacing = 2 3 4\nElementType = MET_SHORT\n"
    text = f"{nrrd_start}data file: {data}\n" if ending == ".nhdr" else f"{meta_start}ElementDataFile = {data}\n"
    (tmp_path / f"a{ending}").write_bytes(text.encode("cp1252"))
    image = read_image(tmp_path / f"a{ending}")
    assert np.array_equal(image.array, VALUES) and image.files[1:] == tuple(slices)
    slices[3].unlink()
    with refusal():
        read_image(tmp_path / f"a{ending}")
