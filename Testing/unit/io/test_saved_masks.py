"""Our masks know their scan and how they were made, in every format."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter
from support import dicom
from support.dicom_checks import flags, refused, rows

from RadiomicsGSPLib import (
    Flag,
    Image,
    ReadOptions,
    Region,
    batch,
    read_image,
    read_regions,
    read_table,
    write_image,
    write_regions,
)
from RadiomicsGSPLib.core.image import Outline
from RadiomicsGSPLib.core.pseudonyms import SECRET_VARIABLE

SHAPE = (21, 19, 9)  # a frame is no whole number of bytes
LESION, LIVER = np.zeros((2, *SHAPE), bool)
LESION[6:11, 5:9, 2:6] = LESION[11, 5, 7] = LIVER[9:16, 7:15, 4:7] = True
LEAK = Flag("It leaked.", code="leaked")


def scan(folder, seed=0, modality="PT", **attributes):
    """All patients have the same body and lesion, and differ only in their noise."""
    noise = gaussian_filter(np.random.default_rng(seed).standard_normal(SHAPE), 1)
    values = 3000 + 1500 * noise + 15000 * gaussian_filter(LESION * 1.0, 1)
    dicom.write_series(folder, values.astype("i2"), modality, **{"StudyInstanceUID": "1.2.3.1"} | attributes)
    return read_image(folder)


def regions_on(image):
    return [
        Region("Doe node", LESION, image.affine, notes=(LEAK,), outline=Outline("max41", np.float32(2.5))),
        Region("Leber ü", LIVER, image.affine, role="reference", tissue="liver"),
    ]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    image = scan(folder / "pet")
    write_regions(regions_on(image), image, folder / "a.seg.nrrd")
    return image, folder / "a.seg.nrrd"


def codes(mask, image, **options):
    return {note.code for note in read_regions(mask, image, options=ReadOptions(**options))[1].notes}


@pytest.mark.parametrize("ending", [".seg.nrrd", ".dcm", ".nii.gz", ".mha"])
def test_every_format_keeps_method_role_flags_and_scan(ending, saved, tmp_path):
    image, path = saved[0], tmp_path / f"a{ending}"
    lesion, liver = regions_on(image)
    write_regions([lesion, replace(liver, mask=LIVER & ~LESION)], image, path)
    lesion, liver = read_regions(path, image)
    assert (lesion.role, lesion.outline, flags(lesion)) == ("lesion", Outline("max41", 2.5), {"leaked"})
    assert (liver.role, liver.tissue, liver.outline, liver.notes) == ("reference", "liver", None, ())
    assert codes(path, scan(tmp_path / "later", 1)) == {"other_scan"}


def test_a_mask_holds_no_identifier(saved):
    header = saved[1].read_bytes().split(b"\n\n")[0].decode()
    assert not any(word in header for word in ("Doe", "hospital", "19570412", "20240301", dicom.FRAME, "1.2.3.1"))


def test_the_same_scan_is_known_in_any_unit_format_order_and_crop(saved, tmp_path):
    image, mask = saved
    stored = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(image.files[0].parent))  # in Bq/ml
    sitk.WriteImage(sitk.DICOMOrient(stored, "SAR"), tmp_path / "turned.nii.gz")
    sitk.WriteImage(stored[5:17, 4:, 1:], tmp_path / "cut.nrrd")
    write_image(image, tmp_path / "suv.nii")
    rounded = nib.load(tmp_path / "suv.nii")
    nib.save(nib.Nifti1Image(rounded.get_fdata(), rounded.affine, dtype="i2"), tmp_path / "rounded.nii")
    for name in ("turned.nii.gz", "cut.nrrd", "suv.nii", "rounded.nii"):
        assert not codes(mask, read_image(tmp_path / name)), name
    assert not codes(mask, read_image(image.files[0].parent, suv="SUVlbmJames"))
    assert not codes(mask, scan(tmp_path / "anonymised", PatientID="case-12"))


def test_another_patients_scan_is_refused_if_dicom_tells_and_otherwise_flagged(saved, tmp_path, monkeypatch):
    mask, other = saved[1], scan(tmp_path / "other", 1, PatientID="hospital-4712")
    with refused("other_patient", "ignore_patient_id"):
        rows(tmp_path / "other", mask)
    assert codes(mask, other, ignore_patient_id=True) == {"other_patient"}
    write_image(other, tmp_path / "other.nii")
    assert "other_scan" in rows(tmp_path / "other.nii", read_regions(mask))[0]["flags"]
    (tmp_path / "m.csv").write_text(f"patient,image,mask\n1,other.nii,{mask}\n2,other,{mask}\n")
    batch(tmp_path / "m.csv", tmp_path / "t.csv", "generic", overrides={"families": ["statistics"]}, jobs=1)
    table = read_table(tmp_path / "t.csv")
    assert "other_scan" in table.texts("flags")[0]
    assert table.texts("status") == ["ok", "ok", "failed"]
    monkeypatch.setenv(SECRET_VARIABLE, str(tmp_path / "none"))  # a colleague's computer
    assert codes(mask, other) == {"other_scan"}
    assert not (tmp_path / "none").exists()


def test_the_patients_ct_and_a_deliberate_reuse_are_not_refused(saved, tmp_path):
    image, mask = saved
    ct = scan(tmp_path / "ct", 2, "CT")
    assert not codes(mask, ct)
    assert codes(mask, Image(ct.array - 3000, ct.affine)) == {"scan_not_checked"}
    assert codes(mask, scan(tmp_path / "later ct", 2, "CT", FrameOfReferenceUID="1.2.9")) == {"other_scan"}
    assert codes(mask, replace(image, array=gaussian_filter(image.array, 2))) == {"other_scan"}


def test_no_two_real_patients_pass_for_one(reference_data, tmp_path):
    """Each scan is moved so that its tumour lies in the other's mask."""
    folders = sorted((reference_data("sts") / "nifti").iterdir())[:12]
    images = [read_image(next(folder.glob("PET*image*"))) for folder in folders]
    centred = [
        replace(image, affine=nib.affines.from_matvec(np.eye(3), -np.array(image.array.shape) // 2)) for image in images
    ]
    for own in centred:
        write_regions([Region("a", own.array > own.array.max() / 2, own.affine)], own, tmp_path / "a.nii")
        region = read_regions(tmp_path / "a.nii")
        assert [not flags(read_regions(region, image)[0]) for image in centred] == [image is own for image in centred]


def test_a_segment_that_was_edited_loses_its_method_but_knows_its_scan(saved, tmp_path):
    write_regions(regions_on(saved[0])[:1], saved[0], tmp_path / "a.seg.nrrd")
    edited = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    edited[0, 0, 0] = 1
    sitk.WriteImage(edited, tmp_path / "b.seg.nrrd")
    [region] = read_regions(tmp_path / "b.seg.nrrd", scan(tmp_path / "later", 1))
    assert (region.outline, flags(region)) == (None, {"other_scan"})


@pytest.mark.parametrize("name", ["mask.seg.nrrd", "mask.nii.gz"])
def test_masks_with_the_first_remarks_open_whole(name):
    folder = Path(__file__).with_name("remarks-1")
    image = read_image(folder / "pet.nrrd")
    assert (image.provenance, flags(image)) == ({"modality": "PT"}, {"long_uptake"})
    assert [(each.role, flags(each)) for each in read_regions(folder / name, image)] == [
        ("lesion", {"leaked"}),
        ("reference", set()),
    ]


def test_records_that_are_newer_or_damaged_are_refused(saved, tmp_path):
    for code, (old, new) in {"unknown_format": (b"%3A1,", b"%3A9,"), "damaged_file": (b'"liver"', b"[7]")}.items():
        (tmp_path / "a.seg.nrrd").write_bytes(saved[1].read_bytes().replace(old, new))
        with refused(code):
            read_regions(tmp_path / "a.seg.nrrd")


@pytest.mark.parametrize(
    "geometry",
    [
        {},
        {"axes": [[0, 0, -1], [1, 0, 0], [0, -1, 0]]},
        {"axes": [[1, 0, 0], [0, 0.8, -0.6], [0, 0.6, 0.8]]},
        {"ImagePositionPatient": lambda k: [0, 0, -4 * k]},
    ],
)
def test_a_seg_has_the_right_pixels_on_each_source_slice(geometry, tmp_path):
    """pydicom unpacks the frames, and each is compared with the pixels of the file that it refers to."""
    image = scan(tmp_path / "pet", modality="CT", **geometry)
    levels = [np.quantile(image.array, share) for share in (0.97, 0.9)]
    regions = [Region("a", image.array > level, image.affine, 7).cropped() for level in levels]
    assert write_regions(regions, image, tmp_path / "seg.dcm") == [1, 2]
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    sources = {source.SOPInstanceUID: source for source in map(pydicom.dcmread, image.files)}
    for frame, group in zip(seg.pixel_array, seg.PerFrameFunctionalGroupsSequence, strict=True):
        source = sources[group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID]
        level = levels[group.SegmentIdentificationSequence[0].ReferencedSegmentNumber - 1]
        np.testing.assert_array_equal(frame, source.pixel_array > level)
        assert group.PlanePositionSequence[0].ImagePositionPatient == source.ImagePositionPatient
    assert seg.pixel_array.sum() == sum(region.mask.sum() for region in regions)
    assert (seg.PatientID, seg.StudyInstanceUID, seg.FrameOfReferenceUID) == ("hospital-4711", "1.2.3.1", dicom.FRAME)
    for region, level in zip(read_regions(tmp_path / "seg.dcm", image), levels, strict=True):
        np.testing.assert_array_equal(dicom.dense(region, image), image.array > level)


def test_a_seg_of_a_resampled_series_goes_back_to_its_slices(tmp_path):
    heights = [0, 4, 8, 12, 14, 16, 18, 20, 22]
    cases = {
        "tilted": (lambda k: [0, 1.3 * k, 4 * k], set()),
        "uneven": (lambda k: [0, 0, heights[k]], {"saved_on_uneven_slices"}),
    }
    for name, (position, doubts) in cases.items():
        image = scan(tmp_path / name, modality="CT", ImagePositionPatient=position)
        mask = np.zeros(image.array.shape, bool)
        mask[3:8, 6:11, 1:8] = True
        write_regions([Region("a", mask, image.affine)], image, tmp_path / "seg.dcm")
        [region] = read_regions(tmp_path / "seg.dcm", image)
        np.testing.assert_array_equal(dicom.dense(region, image), mask)
        assert flags(region) == doubts


def test_a_seg_says_in_standard_terms_what_its_segments_are(saved, tmp_path):
    oedema = Region("Ödem", LESION, saved[0].affine, role="other")
    write_regions([*regions_on(saved[0]), oedema], saved[0], tmp_path / "seg.dcm")
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    labels = [(each.SegmentLabel, each.SegmentAlgorithmType) for each in seg.SegmentSequence]
    assert labels == [("x node", "SEMIAUTOMATIC"), ("Leber ü", "MANUAL"), ("Ödem", "MANUAL")]
    types = [each.SegmentedPropertyTypeCodeSequence[0].CodeMeaning for each in seg.SegmentSequence]
    assert types == ["Mass", "Reference Region", "Tissue"]
    seg.remove_private_tags()  # as anonymisers do
    seg.save_as(tmp_path / "plain.dcm")
    found = read_regions(tmp_path / "plain.dcm", saved[0])
    assert [(each.role, each.tissue) for each in found] == [("lesion", None), ("reference", "liver"), ("other", None)]


def test_a_seg_needs_the_scan_as_dicom_gave_it(saved, tmp_path):
    image = saved[0]
    write_image(image, tmp_path / "pet.nii")
    moved = replace(image, affine=image.affine + np.outer([1, 0, 0, 0], [0, 0, 0, 30]))
    for unfit in (read_image(tmp_path / "pet.nii"), moved, replace(image, array=image.array[:, :, :6])):
        with refused("needs_dicom"):
            write_regions([Region("a", unfit.array > 0, unfit.affine)], unfit, tmp_path / "seg.dcm")
    with refused("no_segment"):
        write_regions([Region("a", image.array < -1, image.affine)], image, tmp_path / "seg.dcm")
