import os
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from click.testing import CliRunner
from support.cohort import write_case
from support.dicom import item, save, write_seg, write_series
from support.export import CENTRE, circles, copy_series, edit, shuffle, write_study

from RadiomicsGSPLib import InputError, batch, extract, read_image, read_table, scan
from RadiomicsGSPLib.cli import main
from RadiomicsGSPLib.cohort.scanning.walking import glance_at
from RadiomicsGSPLib.core.pseudonyms import pseudonym

FEW = {"overrides": ["families=statistics"], "jobs": 1}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(folder="export", columns=("timepoint", "channel", "segment"), **options):
    lines.found = scan(folder, "manifest.csv", **options)
    return sorted(tuple(line.get(name) for name in columns) for line in lines.found.lines)


def reasons():
    return sorted(each.reason for each in lines.found.left_out)


@pytest.mark.parametrize("layout", ["tidy", "one folder", "shuffled"])
def test_any_layout_gives_the_values_of_the_tidy_files(layout):
    folders = [write_study("tidy", number) for number in range(2)]
    copy_series(folders[0] / "PT", folders[0] / "NAC", 7, CorrectedImage=["DECY"])
    copy_series(folders[0] / "CT", folders[0] / "scout", 8, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    shutil.copy(folders[1] / "PT/003.dcm", "tidy/copy of a slice")
    Path("tidy/README.txt").write_text("Exported by the hospital")
    Path("tidy/cut").write_bytes((folders[0] / "CT/000.dcm").read_bytes()[:300])
    export = "tidy" if layout == "tidy" else shuffle("tidy", "export", 1 if layout == "one folder" else 7)
    assert lines(export) == [(1, "ct", "GTV")] * 2 + [(1, "pet", "GTV")] * 2
    assert {"PET without attenuation correction", "a scout view", "a copy of another file"} <= set(reasons())
    assert len(reasons()) == 5
    frame = batch("manifest.csv", "out.csv", **FEW).to_dataframe().set_index(["patient", "channel"])
    for number, folder in enumerate(folders):
        for channel, series in (("pet", "PT"), ("ct", "CT")):
            [row] = extract(folder / series, folder / "RS.dcm", overrides=FEW["overrides"]).rows
            found = frame.loc[pseudonym(f"H400{number}"), channel]
            assert found["original_statistics_mean"] == row["original_statistics_mean"]
    assert "H400" not in Path("manifest.csv").read_text()
    assert {"H4000", "H4001"} < set(read_table("manifest.csv.private.csv").texts("patient_id"))


def test_time_points_follow_the_dates_and_not_the_folders():
    for visit, suv in ((0, 4), (1, 12)):  # the second visit has the earlier date
        write_study("export", 0, visit=visit, suv=suv)
    assert lines() == [(time, channel, "GTV") for time in (1, 2) for channel in ("ct", "pet")]
    frame = batch("manifest.csv", "out.csv", **FEW).to_dataframe().query("channel == 'pet'")
    assert list(frame["original_statistics_maximum"] > 8) == [True, False]


def test_a_mask_on_the_uncorrected_pet_goes_to_the_corrected_one():
    folder = write_study("export", 0)
    copy_series(folder / "PT", folder / "corrected", 5)
    for path in (folder / "PT").iterdir():
        edit(path, lambda data: data.update({"CorrectedImage": ["DECY"]}))
    assert ("pet", "export/patient0/visit0/corrected", "") in lines(columns=("channel", "image", "exclude"))


def test_a_channels_own_mask_comes_first_and_a_seg_is_a_mask():
    folder = write_study("export", 0)
    mask = np.zeros((8, 8, 6), bool)
    mask[2:6, 2:6, 1:4] = True
    path = write_seg(folder / "SEG.dcm", {"On CT": mask}, series="1.2.1.1.2")
    edit(path, lambda data: data.update({"FrameOfReferenceUID": "1.2.1.1.9"}))
    assert lines() == [(1, "ct", "On CT"), (1, "pet", "GTV")]


def test_structures_are_filtered_and_organs_are_not_lesions():
    folder = write_study("export", 0, mask={name: circles(CENTRE, 15) for name in ("GTVp", "gtv_n", "Liver")})

    def typed(data):
        data.RTROIObservationsSequence = [pydicom.Dataset() for _ in range(3)]
        for number, kind in enumerate(("GTV", "GTV", "ORGAN")):
            data.RTROIObservationsSequence[number].update(
                {"ReferencedROINumber": number + 1, "RTROIInterpretedType": kind}
            )

    edit(folder / "RS.dcm", typed)
    assert set(lines(columns=("segment", "role"))) == {("GTVp", "lesion"), ("gtv_n", "lesion"), ("Liver", "liver")}
    assert set(lines(columns=("role",), structures=["liver", "GTVp"])) == {("lesion",), ("liver",)}
    assert set(lines(columns=("segment",), structures=["GTV*"])) == {("GTVp",), ("gtv_n",)}
    with pytest.raises(InputError, match="The structures are GTVp, Liver and gtv_n"):
        lines(structures="Tumour")


def test_what_is_ambiguous_is_shown_and_not_measured():
    first, second = (write_study("export", number) for number in range(2))
    copy_series(first / "CT", first / "lung", 6)
    copy_series(first / "PT", first / "other reconstruction", 5)  # no doubt here: the mask names its series
    edit(second / "RS.dcm", lambda data: data.update({"SOPInstanceUID": "1.2.99"}), second / "RS2.dcm")
    shown = CliRunner().invoke(main, ["scan", "export", "-o", "manifest.csv"])
    assert "2 images fit this mask" in shown.output and "2 masks have this structure" in shown.output
    summary = batch("manifest.csv", "out.csv", **FEW)
    frame = summary.to_dataframe()
    assert (summary.failures, summary.excluded) == ([], 6)
    assert list(frame.loc[frame["status"] == "ok", "channel"]) == ["pet"]


def test_patients_anonymised_alike_stay_apart_and_mr_keeps_to_its_own_mask():
    for number in range(2):
        folder = write_study("export", number)
        shared = {"FrameOfReferenceUID": f"1.2.{number + 1}.1.9", "StudyInstanceUID": f"1.2.{number + 1}.1"}
        write_series(folder / "MR", np.ones((8, 8, 4), "i2"), "MR", SeriesInstanceUID=f"1.9.{number}", **shared)
    for path in Path("export").rglob("*.dcm"):
        edit(path, lambda data: data.update({"PatientID": "ANONYMOUS"}))
    found = lines(columns=("patient", "channel"))
    assert (len({patient for patient, _ in found}), {channel for _, channel in found}) == (2, {"pet", "ct"})
    assert reasons() == ["an image with no mask"] * 2


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_nothing_in_a_folder_stops_the_search_and_a_changed_slice_is_noticed():
    folder = write_study("export", 0)
    shutil.move(folder / "PT/000.dcm", "export/stray")
    os.mkfifo("export/pipe")
    Path("export/loop").symlink_to(".")
    Path("export/gone").symlink_to("nowhere")
    Path("export/empty").touch()
    Path("export/noise").write_bytes(bytes(128) + b"DICM" + np.random.default_rng(0).bytes(999))
    shutil.copy("export/stray", "export/stray again")
    [(image,)] = [found for found in lines(columns=("image",)) if found[0].endswith(".txt")]
    assert read_image(image).array.shape[2] == 14
    batch("manifest.csv", "out.csv", **FEW)
    os.utime("export/stray")
    assert batch("manifest.csv", "out.csv", **FEW).computed >= 1
    Path("export/stray").unlink()
    with pytest.raises(InputError, match="stray"):
        read_image(image)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (
            "{p}/PET_image.nii.gz {p}/PET_mask.nii.gz {p}/CT_image.nii.gz {p}/CT_mask.nii.gz",
            "1ct:CT_mask 1pet:PET_mask",
        ),
        ("{p}/pet.nrrd {p}/ct.nrrd {p}/gtv.nrrd", "1ct:gtv 1pet:gtv"),
        ("{p}_pet.nii {p}_ct.nii {p}_seg.nii", "1ct:seg 1pet:seg"),
        ("imagesTr/{p}__PT.nii.gz imagesTr/{p}__CT.nii.gz labelsTr/{p}.nii.gz", "1ct: 1pet:"),
        ("images/{p}.mha masks/{p}.mha", "1:"),
        ("site A/{p}/SUV.nii site A/{p}/SEG.nii", "1pet:SEG"),
        (
            "{p}/followup/pet.nii {p}/followup/b_mask.nii {p}/baseline/pet.nii {p}/baseline/a_mask.nii",
            "1pet:a_mask 2pet:b_mask",
        ),
        ("{p}/20240105/pet.nii {p}/20240105/roi.nii {p}/20231201/pet.nii {p}/20231201/seg.nii", "1pet:seg 2pet:roi"),
        ("{p}/T1.nii {p}/T2.nii {p}/T1_mask.nii {p}/T2_mask.nii {p}/pet.nii", "1mr_t1:T1_mask 1mr_t2:T2_mask"),
        ("{p}/ses-2/pet/{p}_ses-2_pet.nii derivatives/{p}/ses-2/{p}_ses-2_mask.nii", "1pet:mask"),
        ("{p}/pet.nii {p}/mask_reader1.nii {p}/mask_reader2.nii", "1pet:reader1 1pet:reader2"),
    ],
)
@pytest.mark.parametrize("patients", [("P1", "P11", "P2"), ("007", "008", "070"), ("CHUM-001", "CHUS-001", "CHUM-002")])
def test_volumes_are_paired_by_their_paths(paths, expected, patients):
    for path in (
        Path("export", name.replace("site|A", "site A").format(p=p))
        for p in patients
        for name in paths.replace("site A", "site|A").split()
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    found = lines(columns=("patient", "timepoint", "channel", "image", "mask", "exclude"))
    assert len(found) == 3 * len(expected.split())
    for patient in {line[0] for line in found}:
        own = [line[1:] for line in found if line[0] == patient]
        [name] = {max((p for p in patients if p in path), key=len) for line in own for path in line[2:4]}
        for (time, channel, _, mask, exclude), wanted in zip(own, expected.split(), strict=True):
            assert (f"{time}{channel}", exclude) == (wanted.partition(":")[0], "")
            assert wanted.partition(":")[2] in mask and name not in patient[:1]


@pytest.mark.parametrize(
    ("stems", "names"),
    [
        ("STS_016/ STS_017/", "STS_016 STS_017"),
        ("converted/STS_016/ converted/STS_017/STS_017_", "STS_016 STS_017"),
        ("site_a/007_ site_a/008_ site_b/009_", "007 008 009"),
        ("Site_A/007/ Site_A/008/ Site_B/007/", "Site_A/007 Site_A/008 Site_B/007"),
        ("trial/Anna/ trial/Ben/", "trial/Anna trial/Ben"),
    ],
)
def test_a_patient_is_named_by_the_numbered_part_of_the_path_if_that_tells_all_apart(stems, names):
    for path in (Path("export", stem + end) for stem in stems.split() for end in ("pet.nii", "mask.nii")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    Path("export/one more patient.ZIP").touch()
    assert lines(columns=["patient"]) == sorted((pseudonym(name),) for name in names.split())
    assert reasons() == ["an archive; unpack it"]


def test_a_folder_of_volumes_runs_as_it_is_with_the_channels_preset():
    for number in range(2):
        write_case(Path("export"), f"case{number}_pet", number, unit="")
    assert lines(structures=["left"]) == [(1, "pet", "left")] * 2
    assert batch("manifest.csv", "out.csv", jobs=1).to_dataframe()["original_pet_suv_max"].min() > 8


@pytest.mark.parametrize("syntax", [pydicom.uid.ImplicitVRLittleEndian, pydicom.uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("open_items", [False, True])
@pytest.mark.parametrize(("nested", "items"), [(False, 0), (False, 2), (True, 2), (False, 200)])
def test_uids_inside_a_sequence_of_no_stated_length_are_not_the_files_own(syntax, open_items, nested, items):
    def with_open_sequence(dataset, keyword, members):
        setattr(dataset, keyword, members)
        dataset[keyword].is_undefined_length = True
        for member in members:
            member.is_undefined_length_sequence_item = open_items
        return dataset

    decoys = [item(PatientID="other", SeriesInstanceUID="1.2.999") for _ in range(items)]
    for decoy in decoys if nested else []:
        with_open_sequence(decoy, "ReferencedImageSequence", [item(ReferencedSOPInstanceUID="1.2.998")])
    own = item(Modality="PT", PatientID="own", SeriesInstanceUID="1.2.3")
    [glance] = glance_at([str(save(with_open_sequence(own, "ReferencedSeriesSequence", decoys), Path("a"), syntax))])
    assert (glance.patient, glance.series) == ("own", "1.2.3")
