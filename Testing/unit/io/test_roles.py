"""Which segments are lesions, by what their files say."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from support import dicom
from support.dicom_checks import flags

from RadiomicsGSPLib import Image, Region, extract, read_case, read_regions, write_regions
from RadiomicsGSPLib.io.roles import claim_of_rt_type, role_of_terminology, terminology_of, verdicts, with_role

TISSUE, ANATOMY = "SCT^85756007^Tissue", "SCT^123037004^Anatomical Structure"
ALTERED, LIVER = "SCT^49755003^Morphologically Altered Structure", "SCT^10200004^Liver"


def entry(category, kind, place="^^"):
    return f"Any list~{category}~{kind}~^^~Anatomic codes - DICOM master list~{place}~^^"


def short(found):
    """The role, or a reference's tissue; with ? if it is flagged."""
    return (found.tissue or found.role) + "?" * ("role_guessed" in flags(found))


@pytest.mark.parametrize(
    "structures",
    [
        {"GTV_Mass:GTV": "lesion", "GTV_Edema:GTV": "other?"},
        {"GTV_Edema:GTV": "lesion?"},
        {"p:GTV": "lesion", "c:CTV": "other", "GTV+5mm:PTV": "other", "BODY:EXTERNAL": "other", "x:ORGAN": "other"},
        {"PTV:PTV": "other", "Nodes:CTV": "other", "GTVn2:CTV": "lesion?"},
        {"CTV_primary:": "lesion?"},
        {"GTVp:": "lesion", "PTV_70:": "other?", "Parotid_L:": "other?", "Ring 1:": "lesion?", "SpinalCord:": "other?"},
        {"GTV:GTV": "lesion", "Lungs-GTV:ORGAN": "other", "Liver minus GTV:": "other?", "Liver:ORGAN": "liver"},
        {"Tumor:ORGAN": "lesion?", "Larynx:ORGAN": "other"},
        {"ROI-1:ORGAN": "lesion?", "Heart:ORGAN": "other"},
        {"Liver:GTV": "lesion?", "Spleen:GTV": "lesion"},
        {"Liver met 2:": "lesion", "Liver seg VII:": "lesion", "Lung:": "lesion", "Brain-met:": "lesion"},
        {"a:": "lesion", "LiverRef_3cm:": "liver?", "Liver:ORGAN": "other", "Blood pool:": "blood?"},
        {"Reference:": "lesion", "Reference lesion:": "lesion", "Background:": "reference?", "Bladder:": "other?"},
        {"Läsion 1:": "lesion", "肝:": "lesion", ":": "lesion"},
    ],
)
def test_types_and_names_together(structures):
    names, types = zip(*(key.split(":") for key in structures), strict=True)
    found = verdicts(names, [claim_of_rt_type(each) for each in types])
    assert dict(zip(structures, map(short, found), strict=True)) == structures
    assert all(each.notes for each in found if each.role != "lesion")  # nothing is left out in silence


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (entry(TISSUE, TISSUE), (None, None)),
        ("", (None, None)),
        ("~~~^^^^^", (None, None)),
        (entry(TISSUE, "SCT^59441001^Lymph node"), (None, None)),
        (entry(ALTERED, "SCT^86049000^Neoplasm, Primary", LIVER), ("lesion", None)),
        (entry("SRT^M-01000^Morphologically Altered Structure", "SRT^M-01100^Lesion"), ("lesion", None)),
        (entry(ALTERED, "SCT^79654002^Edema"), ("other", None)),
        (entry(ANATOMY, "SCT^12738006^Brain"), ("other", None)),
        (entry(TISSUE, "SCT^113343008^Organ"), ("other", None)),
        (entry("SCT^309825002^Spatial", "DCM^130751^Tissue not of interest"), ("other", None)),
        (entry(ANATOMY, LIVER), ("reference", "liver")),
        (entry("SRT^T-D0050^Tissue", "SRT^T-62000^Liver"), ("reference", "liver")),
        (entry(ANATOMY, "SCT^32672002^Descending aorta"), ("reference", "blood")),
        (entry("SRT^R-42018^Spatial", "NCIt^C94970^Reference Region", "SRT^T-62000^Liver"), ("reference", "liver")),
    ],
)
def test_terminology(terms, expected):
    assert role_of_terminology(terms) == expected


@pytest.mark.parametrize(
    "meaning", [("lesion", None), ("other", None), ("reference", None), ("reference", "liver"), ("reference", "blood")]
)
def test_terminology_there_and_back(meaning):
    assert role_of_terminology(terminology_of(*meaning)) == meaning
    assert [part.count("^") for part in terminology_of(*meaning).split("~")] == [0, 2, 2, 2, 0, 2, 2]


def test_an_rtstruct_keeps_organs_out_of_the_total_whichever_are_chosen(tmp_path):
    dicom.write_series(tmp_path / "pet", dicom.voxels())
    boxes = {"GTV_Mass": (1, 3), "GTV_Edema": (0, 5), "Leber": (6, 9)}
    path = dicom.write_rtstruct(tmp_path / "rs.dcm", {n: [dicom.rectangle(x, (1, 4), 2)] for n, x in boxes.items()})
    types = enumerate(["GTV", "GTV", "ORGAN"], 1)
    observed = [dicom.item(ReferencedROINumber=number, RTROIInterpretedType=kind) for number, kind in types]
    dicom.amend(path, RTROIObservationsSequence=observed)
    table = extract(tmp_path / "pet", path, "pet", overrides={"families": ["pet"]}).rows
    assert [row["role"] for row in table] == ["lesion", "other", "other"]
    assert (table[0]["total_mtv"], table[0]["dmax"]) == (pytest.approx(2 * 3 * 0.024), 0)
    assert read_case(tmp_path / "pet", path, segments="GTV_Edema")[1][0].role == "other"


def test_a_seg_gives_its_roles(tmp_path):
    path = dicom.write_seg(tmp_path / "seg.dcm", dict.fromkeys("abc", np.ones((4, 4, 2), bool)))
    seg = pydicom.dcmread(path)
    for segment, codes in zip(seg.SegmentSequence, [(ANATOMY, LIVER), (TISSUE, TISSUE), (ALTERED, "^^")], strict=True):
        for key, (scheme, value, meaning) in zip(("Category", "Type"), (c.split("^") for c in codes), strict=True):
            code = dicom.item(CodingSchemeDesignator=scheme, CodeValue=value, CodeMeaning=meaning)
            setattr(segment, f"SegmentedProperty{key}CodeSequence", [code])
    seg.save_as(path)
    assert list(map(short, read_regions(path))) == ["liver", "lesion", "lesion"]


def slicer_file(path, segments):
    """As Slicer writes it, with a voxel for each pair of name and tags."""
    labels = sitk.GetImageFromArray(np.pad(np.arange(1, len(segments) + 1, dtype="u1")[None, None], 1))
    for number, (name, tags) in enumerate(segments):
        for key, value in {"ID": number, "Name": name, "LabelValue": number + 1, "Layer": 0, "Tags": tags}.items():
            labels.SetMetaData(f"Segment{number}_{key}", str(value))
    sitk.WriteImage(labels, path)
    return path


def test_slicers_terminology_and_the_role_tag_of_the_last_release(tmp_path):
    segments = [
        ("Segment_1", f"Segmentation.Status:inprogress|TerminologyEntry:{entry(TISSUE, TISSUE)}|"),
        ("Sphere", f"TerminologyEntry:{entry(ANATOMY, LIVER)}|"),
        ("Gluteal primary", f"TerminologyEntry:{entry(ANATOMY, 'SCT^23451007^Adrenal gland')}|"),
        ("bone", f"TerminologyEntry:{entry(TISSUE, 'SCT^272673000^Bone')}|"),
        ("Node", "RadiomicsGSP.Role:other|"),
    ]
    found = read_regions(slicer_file(tmp_path / "a.seg.nrrd", segments))
    assert list(map(short, found)) == ["lesion", "liver", "lesion?", "other?", "other"]


@pytest.mark.parametrize("ending", [".seg.nrrd", ".nii.gz"])
def test_a_role_that_the_user_gave_is_final(ending, tmp_path):
    [guessed] = read_regions(slicer_file(tmp_path / "a.seg.nrrd", [("Liver", "")]))
    image = Image(np.ones((3, 3, 3)), np.eye(4))
    for role, expected in (("lesion", "lesion"), ("reference", "liver")):
        write_regions([with_role(guessed, role)], image, path := tmp_path / f"b{ending}")
        [saved] = read_regions(path)
        assert (short(guessed), short(saved), saved.notes) == ("liver?", expected, ())


def test_terminology_that_was_changed_in_slicer_wins_over_our_record(tmp_path):
    image = Image(np.ones((3, 3, 3)), np.eye(4))
    write_regions([Region("a", image.array > 0, image.affine)], image, path := tmp_path / "a.seg.nrrd")
    path.write_bytes(path.read_bytes().replace(terminology_of("lesion").encode(), entry(ANATOMY, LIVER).encode()))
    assert short(read_regions(path)[0]) == "liver"
