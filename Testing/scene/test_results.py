import json
from concurrent.futures import CancelledError

import numpy as np
import pytest
import slicer
from RadiomicsGSPSlicer.scene import segments, storage, volumes
from RadiomicsGSPSlicer.scene.workbench import Workbench
from support import scans

from RadiomicsGSPLib import InputError, Settings, SettingsError, extract, segment
from RadiomicsGSPLib.io.tables import read_table


@pytest.fixture
def measured(bench):
    ids = [bench.segment(point) for point in scans.RAS]
    bench.compute()
    return ids


def editor_of(host, bench, segment_id):
    logic, node = slicer.vtkSlicerSegmentEditorLogic(), host.scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    logic.SetMRMLApplicationLogic(host.application)
    logic.SetMRMLScene(host.scene)
    logic.SetSegmentEditorNode(node)
    logic.SetSegmentationHistory(slicer.vtkSegmentationHistory())
    logic.SetSegmentationNode(bench.segmentation)
    logic.SetSourceVolumeNode(bench.pet)
    node.SetSelectedSegmentID(segment_id)
    return logic


def test_the_export_has_every_digit_and_its_provenance_gives_the_settings(bench, measured, tmp_path):
    bench.export(tmp_path / "table.csv")
    table = read_table(tmp_path / "table.csv")
    expected = extract(scans.pet(), segment(scans.pet(), "max41", scans.CENTRES[0]), overrides=scans.QUICK)
    scans.assert_same_features(table.rows[0], expected.rows[0], rel=1e-13)
    assert float(table.rows[0]["dmax"]) == pytest.approx(np.linalg.norm(np.diff(scans.CENTRES, axis=0)), abs=1.5)
    assert Settings.load(settings=tmp_path / "table.csv.provenance.json").hash == expected.settings.hash


def test_an_edit_makes_that_segment_stale_and_undo_makes_it_current(host, bench, measured, tmp_path):
    editor = editor_of(host, bench, measured[1])
    editor.SaveStateForUndo()
    brush, _ = segments.labelmap_of(scans.ball(scans.pet(), scans.CENTRES[1], 14), bench.pet, bench.segmentation)
    editor.ModifySegmentByLabelmap(bench.segmentation, measured[1], brush, editor.ModificationModeAdd, True, False)
    assert bench.stale() == {measured[1]}
    for refused in (lambda: bench.export(tmp_path / "table.csv"), lambda: bench.inspect("Lesion 2")):
        with pytest.raises(InputError, match="Compute again"):
            refused()
    editor.Undo()
    assert bench.stale() == set()


def overwrite_voxel(host, bench):
    slicer.util.arrayFromVolume(bench.pet)[15, 12, 12] = 99
    slicer.util.arrayFromVolumeModified(bench.pet)


def shift_pet(host, bench):
    bench.pet.SetAndObserveTransformNodeID(host.transform(scans.affine((1, 1, 1), (4, 0, 0))).GetID())


@pytest.mark.parametrize(
    "change",
    [
        overwrite_voxel,
        shift_pet,
        lambda host, bench: volumes.declare_unit(bench.pet, "SUVlbm"),
        lambda host, bench: bench.pet.SetSpacing(4, 4, 4),
        lambda host, bench: storage.remove(bench.pet),
        lambda host, bench: storage.remove(bench.segmentation),
    ],
)
def test_a_change_of_the_image_makes_every_row_stale(host, bench, measured, change):
    change(host, bench)
    assert bench.stale() == set(measured)


def test_an_edit_during_the_computation_shows_as_stale(bench):
    made = bench.segment(scans.RAS[0])
    request = bench.request()
    bench.segmentation.GetSegmentation().ClearSegment(made)
    bench.keep(request, request.run())
    assert bench.stale() == {made}


@pytest.mark.parametrize(
    "change",
    [
        lambda bench: bench.configure("pet"),
        lambda bench: bench.measure_on("ct"),
        lambda bench: bench.segment(scans.RAS[0]),
    ],
)
def test_other_settings_images_or_segments_supersede_the_results(bench, measured, change):
    assert not bench.superseded()
    change(bench)
    assert bench.superseded()
    assert not bench.stale()


def test_a_cancelled_computation_keeps_the_earlier_results(bench, measured):
    def cancel(done, total):
        raise CancelledError

    before = bench.results
    bench.configure("pet")
    with pytest.raises(CancelledError):
        bench.compute(cancel)
    assert bench.results == before


def test_bad_settings_are_refused_and_change_nothing(bench):
    before = bench.settings
    with pytest.raises(SettingsError, match=r"bins\.width"):
        bench.configure(overrides=["bins.widht=1"])
    assert bench.settings == before


def test_the_parts_of_a_split_segment_are_inspected_separately(bench):
    whole = scans.pet().array > 4
    bench.add_regions([scans.Region("Disease", whole, scans.pet().affine)], "pet")
    bench.configure(overrides=scans.QUICK | {"components": "split"})
    rows = bench.compute().rows
    assert [row["segment"] for row in rows] == ["Disease (1)", "Disease (2)"]
    assert [bench.inspect(row["segment"]).region.mask.sum() for row in rows] == [row["voxels"] for row in rows]


def test_choices_units_and_every_digit_survive_saving_and_reopening(new_host, host, bench, tmp_path):
    bench.segment(scans.RAS[0], name='Node "4R"; <5% & é')
    bench.segment(scans.RAS[1], "suv0.1")
    results = bench.compute()
    bench.show(bench.inspect(), "wavelet_fine")
    bench.plot(bench.inspect(), "boxes")
    volumes.add_volume(host.scene, scans.ct(), 'H&N "CT" <3 mm')
    assert host.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    other = new_host()
    assert other.scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    reopened = Workbench(other.scene)
    assert (volumes.unit_of(reopened.pet), volumes.unit_of(reopened.ct)) == ("SUV", "HU")
    assert reopened.results.rows == results.rows
    assert (reopened.settings.hash, reopened.stale(), reopened.superseded()) == (bench.settings.hash, set(), False)
    assert reopened.compute().rows == results.rows
    before = other.node_count()
    reopened.show(reopened.inspect(), "wavelet_coarse")
    assert other.node_count() == before


def test_a_scene_from_a_newer_release_is_refused(bench):
    bench.state.node.SetParameter("results", json.dumps({"version": 2, "record": {}}))
    with pytest.raises(InputError, match="newer RadiomicsGSP"):
        _ = bench.results


def test_the_report_pictures_each_lesion(bench, measured, tmp_path):
    bench.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Lesion 2" in page
    assert page.count("<img") == 2


def test_a_real_pet_gives_the_command_lines_values(host, reference_data):
    folder = reference_data("sts") / "nifti" / "STS_008"
    bench = Workbench(host.scene)
    bench.use(pet=host.load_volume(folder / "PET_image.nii.gz"))
    bench.use(segmentation=host.load_segmentation(folder / "PET_mask.nii.gz"))
    volumes.declare_unit(bench.pet, "SUV")
    expected = extract(folder / "PET_image.nii.gz", folder / "PET_mask.nii.gz", "pet")
    scans.assert_same_features(bench.compute().rows[0], expected.rows[0])
