"""NIfTI and Analyze: geometry, scaling and the forms of their files."""

import gzip
from itertools import product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.dicom_checks import assert_measures, flags, refusal, refused, rows
from support.small_scan import BOX, LPS, MASK, RAS, VALUES, itk_affine, nifti, patched, saved

from RadiomicsGSPLib import read_image
from RadiomicsGSPLib.io.writing import ENDINGS


def test_big_endian_scaled_nifti_gives_its_real_values(tmp_path):
    image = nib.Nifti1Image(VALUES, RAS, nib.Nifti1Header(endianness=">"), dtype=np.int16)
    image.header.set_slope_inter(0.25, -3)
    nib.save(image, tmp_path / "a.nii.gz")
    assert np.array_equal(read_image(tmp_path / "a.nii.gz").array, VALUES / 4 - 3)


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2]), st.sampled_from([0, 1, 2, 4]), st.booleans())
def test_nifti_geometry_is_that_of_itk_and_so_of_slicer(tmp_path_factory, seed, qcode, scode, agree):
    random = np.random.default_rng(seed)
    forms = [np.eye(4), np.eye(4)]
    for form in forms:
        form[:3, :3] = Rotation.from_quat(random.normal(size=4)).as_matrix() * [2, 3, random.choice([-4, 4])]
        form[:3, 3] = random.uniform(-100, 100, 3)
    path = nifti(tmp_path_factory.mktemp("nifti") / "a.nii", VALUES, forms[0], forms[not agree], (qcode, scode))
    patched(path, 123, "B", random.choice([0, 1, 2, 3]))  # no unit, metres, millimetres, micrometres
    if path.read_bytes()[123] == 1:
        with refusal("voxels measure 2000"):
            read_image(path)
        return
    image = read_image(path)
    np.testing.assert_allclose(image.affine, itk_affine(sitk.ReadImage(path)), atol=1e-4)
    assert any("disagree" in note for note in image.notes) == bool(qcode and scode and not agree)


@pytest.mark.parametrize(("code", "used", "shift"), [(1, "sform", 2), (2, "qform", 0)])
def test_disagreeing_qform_and_sform_are_noted_in_the_row(code, used, shift, tmp_path):
    moved = RAS.copy()
    moved[0, 3] -= 4
    (row,) = rows(nifti(tmp_path / "a.nii", sform=moved, codes=(1, code)), nifti(tmp_path / "mask.nii", MASK))
    assert_measures(row, VALUES[2 + shift : 7 + shift, 1:6, 1:5])
    assert f"the {used} is used" in row["notes"]


@pytest.mark.parametrize("codes", [(0, 1), (0, 2), (1, 1), (1, 2)])
def test_rounding_noise_in_the_sform_is_accepted_and_shear_refused(codes, tmp_path):
    sform = RAS.copy()
    sform[1, 2] = 0.001
    (row,) = rows(nifti(tmp_path / "a.nii", sform=sform, codes=codes), nifti(tmp_path / "mask.nii", MASK))
    assert_measures(row, VALUES[BOX])
    assert "NIfTI" in row["notes"]
    sform[1, 2] = 0.5
    with refusal("a.nii", "sheared"):
        rows(nifti(tmp_path / "a.nii", sform=sform, codes=codes), MASK)


def test_a_fourth_axis_of_length_one_is_squeezed(tmp_path):
    image, mask = nifti(tmp_path / "a.nii", VALUES[..., None]), nifti(tmp_path / "b.nii", MASK[..., None])
    assert_measures(rows(image, mask)[0], VALUES[BOX])


@pytest.mark.parametrize("given", ["a.img.gz", "a.hdr.gz", "A.IMG", "A.HDR"])
def test_a_nifti_pair_keeps_nan_however_it_is_named(given, tmp_path):
    array = np.where(MASK, np.nan, VALUES)
    nib.Nifti1Pair(array, RAS).to_filename(tmp_path / given)
    np.testing.assert_array_equal(read_image(tmp_path / given).array, array)


@pytest.mark.parametrize(("codes", "column", "thickness"), [((1, 1), 4, 4), ((1, 0), 4, 1), ((0, 1), 0, 1)])
def test_one_nifti_slice_needs_no_thickness(codes, column, thickness, tmp_path):
    path = patched(nifti(tmp_path / "a.nii", VALUES[:, :, :1], codes=codes), 88, "<f", 0)
    image = read_image(patched(path, 320, "<f", column))
    assert image.spacing.tolist() == [2, 3, thickness] and "no thickness" in image.notes[-1]


@pytest.mark.parametrize("codes", list(product([0, 1, 2], [1, 2, 3, 4])))
def test_an_sform_with_reversed_axes_is_chosen_as_itk_chooses(codes, tmp_path):
    for turn, spacing in [(0, (2, 2, 2)), (0, (4, 4, 3)), (0.3, (2, 3, 4)), (0.3, (4, 4, 3))]:
        qform = RAS.copy()
        qform[:3, :3] = Rotation.from_rotvec([turn, 2 * turn, -turn]).as_matrix() * spacing
        for signs, shift in product(product([1, -1], repeat=3), [0, 5]):
            sform = qform * [*signs, 1]
            sform[0, 3] += shift
            path = nifti(tmp_path / "a.nii", VALUES, qform, sform, codes)
            image = read_image(path)
            np.testing.assert_allclose(image.affine, itk_affine(sitk.ReadImage(path)), atol=1e-4)
            assert bool(flags(image)) == bool(codes[0] and (shift or -1 in signs))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.img"])
@pytest.mark.parametrize("order", "<>")
def test_nifti_2_reads_like_nifti_1(name, order, tmp_path):
    kind = nib.Nifti2Pair if name == "a.img" else nib.Nifti2Image
    image = kind(VALUES, RAS, kind.header_class(endianness=order), dtype=np.int16)
    image.header.set_slope_inter(0.25, -3)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"any text"))
    image.to_filename(tmp_path / name)
    found = read_image(tmp_path / name)
    assert np.array_equal(found.array, VALUES / 4 - 3) and np.array_equal(found.affine, LPS) and not found.notes


@pytest.mark.parametrize("order", "<>")
def test_analyze_lies_where_itk_puts_it_and_has_the_values_that_spm_gives(order, tmp_path):
    for name, array in {"a.img": VALUES / 7, "mask.img": MASK}.items():
        header = nib.Spm2AnalyzeHeader(endianness=order)
        header["origin"][:3] = 5, 4, 3  # where NIfTI has its qform and sform codes
        nib.Spm2AnalyzeImage(array, RAS, header, dtype=np.int16 if name == "a.img" else np.uint8).to_filename(
            tmp_path / name
        )
    np.testing.assert_allclose(read_image(tmp_path / "a.hdr").affine, itk_affine(sitk.ReadImage(tmp_path / "a.hdr")))
    (row,) = rows(tmp_path / "a.hdr", tmp_path / "mask.img")
    assert_measures(row, nib.load(tmp_path / "a.img").get_fdata()[BOX])
    assert not row["flags"] and "no orientation" in row["notes"]
    placed = nifti(tmp_path / "mask.nii", MASK, *[np.diag([-2, -3, 4, 1])] * 2)
    assert rows(tmp_path / "a.hdr", placed)[0]["flags"] == "orientation_unknown"


def test_compression_is_told_by_content_and_not_by_name(tmp_path):
    plain = nifti(tmp_path / "a.nii").read_bytes()
    two_streams = gzip.compress(plain[:500]) + gzip.compress(plain[500:])
    for name, content in {"b.nii.gz": plain, "c.nii": gzip.compress(plain), "d.nii.gz": two_streams + b"tail"}.items():
        (tmp_path / name).write_bytes(content)
        assert np.array_equal(read_image(tmp_path / name).array, VALUES)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("tail", [b"\n", bytes(5000), b"Exported by a viewer. " * 7])
def test_bytes_after_the_end_are_ignored(ending, tail, tmp_path):
    path = saved(tmp_path / f"a{ending}")
    path.write_bytes(path.read_bytes() + tail)
    image = read_image(path)
    assert np.array_equal(image.array, VALUES) and not flags(image)


def test_a_surplus_that_points_to_a_wrong_header_is_not_ignored(tmp_path):
    assert flags(read_image(patched(saved(tmp_path / "a.nii"), 42, "<h", 9))) == {"surplus_slices"}
    with refused("damaged_file"):
        read_image(patched(saved(tmp_path / "b.nii"), 70, "<2h", 2, 8))  # int16 that is called uint8
