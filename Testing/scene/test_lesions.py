"""The lesion list and what the reader does to it, on a small body with known hot spots."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from RadiomicsGSPSlicer.scene import finding, loading, method_names, segments, space
from RadiomicsGSPSlicer.scene.comparing import MethodTrial
from RadiomicsGSPSlicer.scene.thresholds import ThresholdDrag, scale_of
from RadiomicsGSPSlicer.scene.workbench import Workbench
from scipy import ndimage
from support import dicom, scans
from support.dicom import dense

from RadiomicsGSPLib import Image, InputError, Region, extract, read_regions
from RadiomicsGSPLib.io.roles import terminology_of
from RadiomicsGSPLib.segmentation import DEFAULT_METHOD, METHODS, segment

SHAPE, AFFINE, VOXEL_ML = (40, 24, 60), scans.affine((4, 4, 4), (0, 0, 0)), 0.064
SPOTS = {  # centre in LPS, radius and SUV
    "bladder": ([80, 48, 24], 16, 30),
    "node": ([40, 48, 160], 11, 12),
    "twin": ([112, 48, 160], 11, 10),
    "other twin": ([112, 48, 183], 11, 8),
    "small": ([80, 48, 212], 7, 7),
    "liver": ([44, 48, 96], 32, 2.2),
}
RAS = {name: space.flipped(centre) for name, (centre, *_) in SPOTS.items()}


def body(seed=0):
    values = np.full(SHAPE, 1.0)
    for centre, radius, suv in SPOTS.values():
        values[scans.distances(SHAPE, AFFINE, centre) <= radius] = suv
    noise = np.random.default_rng(seed).normal(1, 0.02, SHAPE)
    return Image((ndimage.gaussian_filter(values, 0.6) * noise).astype(np.float32), AFFINE, "SUV")


PET = body()
PARTS, _ = ndimage.label(PET.array >= 4, np.ones((3, 3, 3)))


def above_4(*names):
    return np.isin(PARTS, [PARTS[tuple(np.array(SPOTS[name][0]) // 4)] for name in names])


def opened(host, image=PET):
    bench = Workbench(host.scene)
    bench.add([loading.Loaded("PET", image)])
    bench.configure(overrides={"families": "pet"})
    return bench


@pytest.fixture
def bench(host):
    return opened(host)


@pytest.fixture
def undo(bench):
    """Slicer's own history, which the panel's editor uses."""
    history = slicer.vtkSegmentationHistory()
    history.SetSegmentation(bench.lesions.node.GetSegmentation())
    bench.before_change = history.SaveState
    return history.RestorePreviousState


def voxels(bench, segment_id):
    return dense(bench.lesions.region(segment_id), PET)


def state(bench):
    lines = bench.lesions.listing().lines.values()
    return [(line.name, line.kind, line.millilitres, line.region and line.region.outline) for line in lines]


def test_removing_normal_uptake_changes_the_totals_at_once_and_compute_agrees(bench):
    bladder, *others = bench.find_lesions()
    assert bench.lesions.listing().totals["total_mtv"] == pytest.approx(
        above_4("bladder", "node", "twin").sum() * VOXEL_ML
    )
    bench.lesions.toggle_normal([bladder])
    listing, left = bench.lesions.listing(), above_4("node", "twin")
    assert listing.totals["total_mtv"] == pytest.approx(left.sum() * VOXEL_ML)
    assert listing.totals["total_tlg"] == pytest.approx(PET.array[left].sum(dtype=float) * VOXEL_ML)
    assert listing.summary()[1] == "Not counted: Lesion 1."
    results = bench.compute()
    assert (results.segment_ids, results.rows[0]["total_mtv"]) == (others, listing.totals["total_mtv"])
    bench.lesions.toggle_normal([bladder])
    assert bench.lesions.listing().totals["lesion_count"] == len(others) + 1


def test_the_list_is_sorted_by_uptake_size_or_name_and_points_at_the_hottest_voxel(bench):
    ids = bench.find_lesions(min_volume=0.5)
    bench.lesions.rename(ids[0], "Lesion 10")
    listing = bench.lesions.listing()
    assert [line.id for line in listing.sorted()] == ids
    assert [line.id for line in listing.sorted("name", falling=False)] == [*ids[1:], ids[0]]
    assert listing.sorted("millilitres")[-1].id == ids[-1]
    assert PET.array[tuple(np.rint(space.flipped(bench.lesions.place_of(ids[0])) / 4).astype(int))] == PET.array.max()


def test_a_second_search_replaces_the_first_but_keeps_what_the_reader_did(bench):
    bladder, node, *twins = bench.find_lesions()
    bench.lesions.toggle_normal([bladder])
    bench.lesions.rename(node, "Gluteal primary")
    kept = state(bench)[:2]
    assert len(bench.find_lesions("suv3", min_volume=0.5)) == len(twins) + 1
    assert state(bench)[:2] == kept
    assert len(state(bench)) == len(twins) + 3


def test_organs_on_another_grid_are_left_out_and_never_get_the_lesions(bench):
    fine = Image(np.zeros((80, 48, 120), np.int16), scans.affine((2, 2, 2), (0.3, 0.3, 0.3)), "HU")
    organs = segments.add_segmentation(bench.pet, "TotalSegmentator")
    names = {"urinary bladder": "bladder", "left rib 4": "node", "gallbladder": "twin"}
    segments.add_regions(organs, [scans.ball(fine, SPOTS[at][0], 26, name) for name, at in names.items()], bench.pet)
    bench.use(segmentation=organs)
    bench.exclude_organs(organs)
    found = bench.find_lesions()
    assert np.array_equal(np.any([voxels(bench, each) for each in found], axis=0), above_4("node", "twin"))
    assert len(segments.ids_of(organs)) == 3


def test_references_give_ratios_and_a_threshold_and_stay_out_of_the_totals(bench):
    with pytest.raises(InputError, match="needs a reference"):
        bench.find_lesions("liver")
    lesions = bench.lesions
    node = lesions.click(RAS["node"])
    alone = lesions.listing().totals
    liver = lesions.reference(RAS["liver"] + [8, 0, 0])
    assert lesions.reference(RAS["liver"]) == liver
    lesions.reference([-120, -48, 80], "blood")
    listing = lesions.listing()
    assert np.array_equal(voxels(bench, liver), scans.distances(SHAPE, AFFINE, SPOTS["liver"][0]) <= 15)
    assert listing.totals == alone
    highest, ratios = listing.lines[node].highest, listing.ratios(listing.lines[node])
    assert ratios == pytest.approx({"tumour_to_liver": highest / 2.2, "tumour_to_blood": highest}, rel=0.02)
    assert bench.compute().rows[0]["tumour_to_liver"] == pytest.approx(ratios["tumour_to_liver"])
    found = bench.find_lesions("liver")
    assert lesions.region(found[0]).outline.threshold == pytest.approx(1.5 * 2.2 + 2 * 0.044, rel=0.02)


def test_a_click_never_repeats_a_lesion_and_redoes_only_what_one_click_made(bench):
    lesions = bench.lesions
    made = lesions.click(RAS["twin"])
    assert np.array_equal(voxels(bench, made), dense(segment(PET, DEFAULT_METHOD, SPOTS["twin"][0]), PET))
    assert not (voxels(bench, lesions.click(RAS["other twin"], "suv2")) & voxels(bench, made)).any()
    assert lesions.click(RAS["twin"], "max70") == made
    assert lesions.region(made).outline.method == "max70"
    bladder = bench.find_lesions()[0]
    assert lesions.click(RAS["bladder"], "max70") == bladder
    assert np.array_equal(voxels(bench, bladder), above_4("bladder"))


def test_parts_are_added_and_removed_and_lesions_split_and_merged(bench):
    lesions, second = bench.lesions, tuple(np.array(SPOTS["other twin"][0]) // 4)
    made = lesions.click(RAS["twin"])
    assert not voxels(bench, made)[second]
    both = voxels(bench, lesions.add_part(made, RAS["other twin"]))
    assert both[second]
    parts = lesions.split(made)
    assert np.array_equal(sum(voxels(bench, each).astype(int) for each in parts), both)
    assert (lesions.merge(parts), segments.ids_of(lesions.node)) == (made, [made])
    assert np.array_equal(voxels(bench, made), both)
    assert not voxels(bench, lesions.remove_part(RAS["other twin"]))[second]


def test_pieces_that_were_merged_are_one_lesion_until_they_are_split(bench):
    lesions = bench.lesions
    merged = lesions.merge([lesions.click(RAS["node"]), lesions.click(RAS["small"])])
    for totals in (lesions.listing().totals, bench.compute().totals):
        assert (totals["lesion_count"], totals["dmax"]) == (1, 0)
    lesions.split(merged)
    assert lesions.listing().totals["dmax"] == pytest.approx(np.linalg.norm(RAS["node"] - RAS["small"]), abs=2)


def test_undo_gives_the_same_regions_for_the_segments_that_it_leaves_alone(bench, undo):
    first, second, *_ = bench.find_lesions()
    region, volume = bench.lesions.region(first), bench.lesions.listing().lines[second].millilitres
    bench.rethreshold(second, "max80")
    assert bench.lesions.listing().lines[second].millilitres < volume
    undo()
    assert (bench.lesions.region(first) is region, bench.lesions.listing().lines[second].millilitres) == (True, volume)


def test_a_dragged_sphere_limits_the_method_and_the_dragged_threshold(bench):
    lesions, inside = bench.lesions, scans.distances(SHAPE, AFFINE, SPOTS["bladder"][0]) <= 11
    made = lesions.drag(RAS["bladder"], 11, "suv1.5")
    assert np.array_equal(voxels(bench, made), inside)
    bench.rethreshold(made, "max20")
    assert np.array_equal(voxels(bench, made), inside)


def test_a_dragged_threshold_is_one_step_for_undo(bench, undo):
    made = bench.lesions.click(RAS["node"], "max41")
    before, drag = state(bench), ThresholdDrag(bench.lesions, made)
    near = scans.distances(SHAPE, AFFINE, SPOTS["node"][0]) <= 25
    assert drag.scale.position == 41
    for percent in (90, 30, 60):
        drag.move_to(drag.scale.method(percent))
        assert np.array_equal(voxels(bench, made), near & (PET.array >= PET.array[near].max() * percent / 100))
    undo()
    assert state(bench) == before
    found = bench.find_lesions()[0]
    fixed = scale_of(bench.lesions.listing(), found)
    assert (fixed.method(fixed.position), fixed.method(fixed.position + 1)) == ("suv4", "suv4.1")


def test_undo_takes_back_each_step(bench, undo):
    lesions, states = bench.lesions, []
    for step in (
        bench.find_lesions,
        lambda: lesions.toggle_normal(segments.ids_of(lesions.node)[:1]),
        lambda: lesions.merge(segments.ids_of(lesions.node)[1:3]),
        lambda: lesions.delete(segments.ids_of(lesions.node)[:1]),
        lambda: bench.take_mask(loading.LoadedMask([scans.ball(PET)], "pet", []), "replace"),
    ):
        states.append(state(bench))
        step()
    assert [name for name, *_ in state(bench)] == ["Ball"]
    for before in states[::-1][:4]:
        undo()
        assert state(bench) == before


def test_an_import_can_be_kept_apart_from_the_readers_own_segments(bench):
    assert not bench.has_segments_on("pet")
    bench.lesions.click(RAS["node"])
    before = state(bench)
    assert bench.has_segments_on("pet")
    bench.take_mask(loading.LoadedMask([scans.ball(PET)], "pet", []), "apart")
    bench.add([loading.Loaded("CT", scans.ct())])
    bench.draw_on("ct")
    bench.draw_on("pet")
    assert state(bench) == before
    assert not bench.may_hold_organs(bench.segmentation)
    assert bench.may_hold_organs(bench.scene.GetFirstNodeByName("Imported"))


@pytest.mark.parametrize("writer", ["ours", "slicer"])
@pytest.mark.parametrize("reader", ["ours", "slicer"])
def test_a_saved_segmentation_keeps_roles_methods_and_flags_and_knows_its_scan(
    bench, new_host, tmp_path, writer, reader
):
    path, lesions = tmp_path / "saved.seg.nrrd", bench.lesions
    lesions.toggle_normal(bench.find_lesions()[:1])
    lesions.reference(RAS["liver"])
    flagged = replace(scans.ball(PET, SPOTS["small"][0], 9), notes=(segments.Flag("Leaked.", code="leaked"),))
    bench.add_regions([flagged], "pet")
    if writer == "ours":
        bench.save_segments(path)
    else:
        lesions.node.AddDefaultStorageNode(str(path))
        assert lesions.node.GetStorageNode().WriteData(lesions.node)
    rows = extract(PET, path, overrides={"families": "pet"}).rows
    assert rows[1]["total_mtv"] == pytest.approx(lesions.listing().totals["total_mtv"])
    for image in (PET, body(seed=1)):
        other = opened(host := new_host(), image)
        if reader == "slicer":
            other.use(segmentation=host.load_segmentation(path))
        elif image is PET:
            other.load_segments(path)
        else:
            with pytest.warns(UserWarning, match="another scan"):
                other.load_segments(path)
        listing = other.lesions.listing()
        assert state(other) == state(bench)
        assert "leaked" in [doubt.code for doubt in list(listing.lines.values())[-1].doubts]
        assert bool(listing.other_scan()) == (image is not PET)


def test_a_dicom_seg_is_written_for_a_pet_from_dicom_only(bench, new_host, tmp_path):
    bench.lesions.click(RAS["node"])
    with pytest.raises(InputError, match="DICOM"):
        bench.save_segments(tmp_path / "no.dcm")
    dicom.write_series(tmp_path / "pet", dicom.voxels(), StudyInstanceUID="1.2.3")
    other = Workbench(new_host().scene)
    other.load(tmp_path / "pet")
    image = other.lesions.listing().image
    other.add_regions([region := Region("Hot", image.array > np.median(image.array), image.affine)], "pet")
    other.save_segments(tmp_path / "seg.dcm")
    (read,) = read_regions(tmp_path / "seg.dcm", image)
    assert np.array_equal(dense(read, image), region.mask)


def test_a_role_comes_from_slicers_terminology_until_the_reader_gives_another(bench):
    made = bench.lesions.click(RAS["node"])
    organ = "General~SCT^123037004^Anatomical Structure~SCT^78961009^Spleen~^^~Anatomic~^^~^^"
    bench.lesions.rename(made, "Spleen")
    segments.segment_of(bench.segmentation, made).SetTerminology(organ)
    assert bench.lesions.listing().lines[made].kind == "other"
    bench.lesions.set_role([made], "blood")
    assert bench.lesions.listing().lines[made].kind == "blood"
    assert segments.segment_of(bench.segmentation, made).GetTerminology() == terminology_of("reference", "blood")
    assert bench.lesions.region(made).outline.method == DEFAULT_METHOD


def test_hundreds_of_segments_share_a_layer_and_keep_their_voxels_through_slicers_edits(bench):
    cells = [
        Region("", np.ones((1, 2, 1), bool), scans.affine((4, 4, 4), 8 * np.array(n))) for n in np.ndindex(13, 1, 20)
    ]
    ids, node = bench.add_regions(cells, "pet"), bench.segmentation
    assert node.GetSegmentation().GetNumberOfLayers() == 1
    ball, _ = segments.labelmap_of(scans.ball(PET), bench.pet, node)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(ball, node, ids[7])
    node.GetSegmentation().ClearSegment(ids[8])
    regions = segments.regions_of(node, bench.pet)
    expected = dict(zip(ids, cells, strict=True)) | {ids[7]: scans.ball(PET)}
    assert regions.keys() == expected.keys() - {ids[8]}
    assert all(segments.digest(regions[each]) == segments.digest(expected[each]) for each in regions)


def test_every_method_has_a_clinicians_name_and_none_leaks_inside_a_drawn_contour(bench):
    titles = [method_names.title_of(method) for method in METHODS]
    assert len(set(titles) - set(METHODS)) == len(METHODS)
    assert method_names.choices()[0].method == DEFAULT_METHOD
    assert finding.Choices("suv2.5", 1).title() == "SUV ≥ 2.5, ≥ 1 ml"
    (drawn,) = bench.add_regions([scans.ball(PET, SPOTS["node"][0] + np.array([6, 0, 0]), 13)], "pet")
    trial = MethodTrial(bench, drawn)
    comparison = trial.run()
    assert [trial.remarks(comparison, method) for method in comparison.regions] == [""] * len(METHODS)
    trial.use(comparison, "max50")
    assert bench.lesions.region(drawn).outline.method == "max50"
