"""A folder of patients, one after the other: no work is lost, or given to another patient or reader."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from RadiomicsGSPSlicer.scene import patients, segments, storage, volumes
from RadiomicsGSPSlicer.scene.loading import Loaded
from RadiomicsGSPSlicer.worklist import folder as folders
from RadiomicsGSPSlicer.worklist import overview
from RadiomicsGSPSlicer.worklist.working import Working
from support import dicom, scans

from RadiomicsGSPLib import InputError
from RadiomicsGSPLib.core.image import Outline
from RadiomicsGSPLib.io.options import ReadOptions
from RadiomicsGSPLib.io.tables import read_table
from RadiomicsGSPLib.io.writing import write_image, write_regions

LEFT, RIGHT = dicom.world([2, 2, 2]), dicom.world([7, 5, 3])


def write_patient(root, number, *, day="20240301", series=1, ct=False, **header):
    study = f"1.2.{number}.{day}"
    common = {"PatientID": f"H{number}", "StudyInstanceUID": study, "FrameOfReferenceUID": f"{study}.9"}
    common |= dict.fromkeys(("StudyDate", "SeriesDate", "AcquisitionDate"), day) | header
    place, pet = root / f"{number}-{day}-{series}", {"SeriesInstanceUID": f"{study}.{series}", "SeriesNumber": series}
    dicom.write_series(place / "PT", dicom.voxels(seed=number + series) * 4, **common | pet)
    if ct:
        dicom.write_series(place / "CT", dicom.voxels() // 3 - 900, "CT", **common, SeriesInstanceUID=f"{study}.8")


@pytest.fixture
def export(tmp_path):
    for number in (10, 2, 3):
        write_patient(tmp_path / "scans", number, ct=number == 2)
    return tmp_path / "scans"


@pytest.fixture
def start(new_host, export):
    """Slicer, started again with nothing but the disk."""

    def started(scans=export, *folder, **options):
        bench = Working(new_host().scene)
        bench.open_worklist(scans, *folder, **options)
        if not bench.choice:
            bench.configure("pet", overrides={"families": "pet"})
        return bench

    return started


@pytest.fixture
def in_process(monkeypatch):
    """Saves starting Python for each table."""
    monkeypatch.setattr(folders.processes, "run", lambda function, progress, **given: function(**given, jobs=1))


def draw(bench, centre=LEFT, radius=5, name="Lesion 1", role="pet"):
    return bench.add_regions([scans.ball(volumes.image_of(bench.volume(role)), centre, radius, name)], role)[0]


def drawn(bench):
    node = bench.segmentation
    regions = [segments.region_of(node, each, bench.pet) for each in segments.ids_of(node)] if node else []
    return [(region.name, segments.digest(region)) for region in regions]


def states(bench):
    return [(row[0], row[2]) for row in overview.rows(bench.worklist, {})]


def test_the_table_has_each_patients_own_values_after_a_crash_and_the_images_are_freed(start, in_process):
    bench, shown = start(), []
    bench.open_patient()
    assert patients.banner(bench.pet) == (
        "H2 · Doe, Jane · 2024-03-01 · PET 1",
        "half-life 110 min · 70 kg · 350 MBq · uptake 60 min",
    )
    draw(bench)
    shown += bench.compute().rows
    bench.save_patient()
    bench.open_patient()
    assert [node.GetName() for node in volumes.candidates(bench.scene)] == [bench.pet.GetName()]
    assert (bench.ct, bench.results, storage.nodes_of(bench.scene, "vtkMRMLSegmentationNode")) == (None, None, [])
    draw(bench, RIGHT)
    before = drawn(bench)
    assert (bench.keep_draft(), bench.keep_draft()) == (True, False)

    bench = start()
    assert (states(bench), bench.worklist.table_is_current) == (
        [("H2", "done"), ("H3", "begun"), ("H10", "to do")],
        False,
    )
    bench.open_patient()
    assert (drawn(bench), bench.settings.families, bench.keep_draft()) == (before, ("pet",), False)
    shown += bench.compute().rows
    exported = bench.shareable().rows[0]["patient"]
    assert bench.save_and_next()
    rows = read_table(bench.worklist.table).rows
    assert (bench.worklist.table_is_current, rows[1]["patient"], rows[1]["reader"]) == (True, exported, "Reader 1")
    for row, expected in zip(rows, shown, strict=True):
        scans.assert_same_features(row, expected)
        assert row["settings_hash"] == expected["settings_hash"]
    for path in (bench.worklist.table, bench.worklist.manifest, *bench.worklist.saved.glob("*.nrrd")):
        assert not any(word in path.name.encode() + path.read_bytes()[:4000] for word in (b"Doe", b"20240301"))


def test_a_correction_and_a_hidden_segment_reach_the_manifest_and_come_back(start, export):
    write_patient(export, 1, PatientWeight=None)
    bench = start()
    with pytest.raises(InputError, match="weight"):
        bench.open_patient("H1")
    bench.open_patient("H1", reading=ReadOptions(weight=91))
    hidden = draw(bench, RIGHT, name="2")
    draw(bench)
    bench.segmentation.GetDisplayNode().SetSegmentVisibility(hidden, False)
    (expected,) = bench.compute().rows
    bench.save_patient()
    bench.worklist.update_table()
    (row,) = read_table(bench.worklist.table).rows
    scans.assert_same_features(row, expected)
    assert (row["weight_kg"], float(row["total_mtv"])) == ("91.0", pytest.approx(expected["total_mtv"]))
    bench = start(bench.worklist.folder)
    bench.open_patient("H1")
    assert (len(drawn(bench)), bench.compute().rows[0]["original_pet_suv_max"]) == (2, expected["original_pet_suv_max"])


def test_changes_to_a_saved_patient_stay_a_draft_until_they_are_saved(start):
    bench = start()
    bench.open_patient("H3")
    draw(bench)
    bench.save_patient()
    saved = drawn(bench)
    draw(bench, RIGHT, name="Slip")
    bench.open_patient("H10")
    assert states(bench)[1] == ("H3", "changed, not saved")
    assert bench.worklist.statuses[bench.worklist.examinations[1].key].saved.lesions == 1
    bench.open_patient("H3")
    assert len(drawn(bench)) == 2
    bench.end_visit(discard=True)
    bench.open_patient("H3")
    assert (drawn(bench), states(bench)[1]) == (saved, ("H3", "done"))


def test_results_return_with_their_patient_while_they_fit_the_segments_and_the_image(start):
    bench = start()
    bench.open_patient("H3")
    draw(bench, RIGHT, name="Hot")
    draw(bench)
    rows = bench.compute().rows
    bench.save_patient()
    bench = start()
    bench.open_patient("H3")
    assert (bench.results.rows, bench.stale(), bench.superseded()) == (rows, set(), False)
    assert bench.inspect("Hot").segment_id == segments.ids_of(bench.segmentation)[0]
    bench.open_patient("H3", reading=ReadOptions(weight=91))
    assert bench.results is None
    bench.compute()
    bench.lesions.delete(segments.ids_of(bench.segmentation)[:1])
    bench.open_patient("H3")
    assert bench.results is None
    bench.worklist.results_file(bench.examination).write_text('{"version": 3, "record": {"rows"')
    bench.open_patient("H3")
    assert (len(drawn(bench)), bench.results) == (1, None)


def test_a_correction_of_the_suv_flags_what_a_fixed_suv_outlined_and_drops_old_thresholds(start):
    bench = start()
    bench.open_patient("H3")
    for centre, outline in ((LEFT, Outline("suv4", 4)), (RIGHT, Outline("max41", 3.2))):
        bench.add_regions([replace(scans.ball(volumes.image_of(bench.pet), centre, 5), outline=outline)], "pet")
    bench.open_patient("H3", reading=ReadOptions(weight=91))
    bench.open_patient("H3")
    rows = bench.compute().rows
    assert [("older_suv" in row["flags"], row["mask_threshold"]) for row in rows] == [(True, None), (False, None)]


def test_a_patient_without_a_lesion_has_a_row_that_says_so(start, in_process):
    for reader in ("Ann", "Bo"):
        bench = start(reader=reader)
        bench.open_patient()
        bench.save_and_next()
        if reader == "Bo":
            draw(bench)
        bench.save_and_next()
    rows = read_table(bench.worklist.table).rows
    assert [(row["exclude"], bool(row["original_pet_mtv"])) for row in rows] == [("no lesion", False), ("", True)]
    assert "failed" not in str(overview.flags_of(bench.worklist))
    rows = read_table(bench.compare_readers()).rows
    assert [row["reader"] for row in rows if row["exclude"]] == ["Ann", "Bo", "Ann"]


def test_another_scan_on_screen_is_never_saved_as_the_patients(start):
    bench = start()
    bench.open_patient("H2")
    draw(bench, role="ct")
    draw(bench, RIGHT)
    own = drawn(bench)
    bench.add([Loaded("Demo", scans.pet())])
    bench.add_regions([scans.ball(scans.pet())], "pet")
    with pytest.raises(InputError, match="not the worklist's"):
        bench.save_patient()
    bench.open_patient("H2")
    assert drawn(bench) == own
    assert len(segments.ids_of(bench.draw_on("ct"))) == 1
    assert len(volumes.candidates(bench.scene)) == 3


def test_segments_are_not_saved_for_an_image_that_was_moved(start):
    bench = start()
    bench.open_patient()
    draw(bench)
    bench.pet.SetOrigin(np.add(bench.pet.GetOrigin(), 2))
    with pytest.raises(InputError, match="changed or moved"):
        bench.save_patient()


def test_two_slicers_of_one_reader_do_not_write_over_each_other(start):
    one, other = start(), start()
    for bench, centre in ((one, LEFT), (other, RIGHT)):
        bench.open_patient("H3")
        draw(bench, centre)
    one.keep_draft()
    with pytest.raises(InputError, match="another Slicer"):
        other.save_patient()
    other.end_visit(discard=True)
    other.open_patient("H3")
    assert drawn(other) == drawn(one)


def test_a_second_reader_sees_nothing_of_the_first_and_lesions_are_matched_by_place(start, in_process):
    for reader, centres, radius in (("Ann", (LEFT, RIGHT), 5), ("Bo", (RIGHT, LEFT), 6)):
        bench = start(reader=reader)
        assert {state for _, state in states(bench)} == {"to do"}
        bench.open_patient()
        assert drawn(bench) == []
        for number, centre in enumerate(centres, 1):
            draw(bench, centre, radius, f"Lesion {number}")
        bench.save_patient()
    rows = read_table(bench.compare_readers()).rows
    assert [(row["reader"], row["segment"][-1], row["lesion"]) for row in rows] == [
        *(("Ann", "1", "1"), ("Ann", "2", "2"), ("Bo", "1", "2"), ("Bo", "2", "1"))
    ]
    assert start(reader="ann").worklist.reader == "Ann"
    with pytest.raises(InputError, match="cannot name a reader"):
        start(reader="../Ann")


def test_work_survives_new_scans_a_move_and_another_secret(start, export, tmp_path, monkeypatch):
    bench = start()
    bench.open_patient("H3")
    draw(bench)
    bench.save_patient()
    own, name = drawn(bench), bench.patient
    write_patient(export, 3, day="20230101")
    monkeypatch.setenv("RADIOMICSGSP_SECRET_FILE", str(tmp_path / "another-secret"))
    bench = start(shutil.move(export, tmp_path / "elsewhere"), shutil.move(bench.worklist.folder, tmp_path / "work"))
    assert states(bench)[1:3] == [("H3", "to do"), ("H3", "done")]
    assert [(line["patient"], line["timepoint"]) for line in bench.worklist.lines(tmp_path)] == [(name, 2)]
    bench.open_patient(2)
    assert (drawn(bench), bench.patient, bench.worklist.examinations[1].patient) == (own, name, name)


def test_what_is_ambiguous_is_asked_or_kept_apart(start, export):
    write_patient(export, 2, series=5)
    write_patient(export, 3, series=5, PatientName="Roe^Rita")
    write_patient(export, 4, CorrectedImage="DECY")
    bench = start()
    assert "H4" in overview.summary(bench.worklist)
    assert len({each.patient for each in bench.worklist.examinations if each.patient_id == "H3" and each.doubt}) == 2
    with pytest.raises(InputError, match="PET 1, PET 5"):
        bench.open_patient("H2")
    bench.open_patient("H2", series="PET 5")
    bench = start()
    bench.open_patient()
    assert (bench.pet.GetName(), volumes.unit_of(bench.ct)) == ("PET 5", "HU")


def test_a_folder_of_volumes_starts_from_its_masks_only_for_a_reader_who_asks(start, tmp_path):
    for name in ("case1", "case2"):
        write_image(scans.pet(""), tmp_path / "volumes" / name / "pet.nii.gz")
        write_regions([scans.ball(scans.pet())], scans.pet(), tmp_path / "volumes" / name / "mask.nii.gz")
    bench = start(tmp_path / "volumes", contours=True)
    bench.open_patient()
    with pytest.raises(InputError, match="unit"):
        bench.save_patient()
    volumes.declare_unit(bench.pet, "SUV")
    bench.save_patient()
    bench.open_patient()
    assert (len(drawn(bench)), volumes.unit_of(bench.pet), "case2" in patients.banner(bench.pet)[0]) == (1, "SUV", True)
    bench = start(tmp_path / "volumes", reader="Second")
    bench.open_patient()
    assert drawn(bench) == []


def test_a_list_that_is_damaged_or_from_a_later_release_is_refused(start):
    path = start().worklist.folder / "worklist.private.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"worklist_format": 99}))
    with pytest.raises(InputError, match="Update RadiomicsGSP"):
        start()
    path.write_text('{"examinations": [')
    with pytest.raises(InputError, match="damaged"):
        start()


def test_the_last_choice_of_image_holds_for_every_patient_who_has_it(start, tmp_path):
    bench = start()
    for patient in ("H2", "H3"):
        bench.open_patient(patient)
        draw(bench)
        bench.save_patient()
    assert [line["channel"] for line in bench.worklist.lines(tmp_path)] == ["pet", "pet"]
    bench.open_patient("H2")
    bench.measure_on("ct")
    bench.save_patient()
    assert [line["channel"] for line in bench.worklist.lines(tmp_path)] == ["ct", "pet"]
    assert {name: own["unit"] for name, own in bench.worklist.choices["settings"].items()} == {"pet": "SUV", "ct": "HU"}
