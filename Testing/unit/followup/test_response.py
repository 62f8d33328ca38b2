"""From two scans to matches, a category and a folder."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from support import dicom
from support.dicom_checks import refused
from support.followup import motion, scan, scattered

from RadiomicsGSPLib import Image, ReadOptions, Region, extract, response, write_image, write_regions
from RadiomicsGSPLib.cli import main
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.followup import compare_scans
from RadiomicsGSPLib.segmentation import merge_lesions, reference_region

MOVED = motion((30, -20, 34.7), (2.9, 2.9, 2.9))  # 50 mm and 5°
BEFORE = {
    "Lung": ((70, 0, 190), 15, 12),
    "Big": ((60, 0, -80), 32, 8),
    "Upper": ((-70, 10, -95), 11, 7),
    "Lower": ((-70, 10, -135), 11, 7),
    "Spine": ((0, 50, 0), 11, 6),
}
AFTER = {
    "A": ((70, 0, 190), 12, 6),
    "B": ((60, 0, -61), 11, 5),
    "C": ((60, 0, -99), 11, 5),
    "D": ((-70, 10, -115), 30, 3),
    "E": ((-20, -50, -170), 11, 6),
}


@pytest.fixture(scope="module")
def scans():
    return *scan(BEFORE, spacing=(7, 7, 7)), *scan(AFTER, MOVED, spacing=(8, 8, 6), heights=(-260, 400), seed=1)


@pytest.fixture(scope="module")
def found(scans):
    return compare_scans(*scans)


def kinds(result):
    return {(row["baseline"], row["followup"]): row["kind"] for row in result.lesions}


def test_every_kind_of_match_after_a_shift_and_a_turn(found):
    assert kinds(found) == {
        ("Lung", "A"): "matched",
        ("Big", "B + C"): "split",
        ("Upper + Lower", "D"): "merged",
        ("Spine", ""): "gone",
        ("", "E"): "new",
    }
    centres = [centre for centre, _, _ in BEFORE.values()]
    assert np.abs(to_world(found.transform, centres) - to_world(MOVED, centres)).max() < 3
    assert (found.title, found.comparable) == ("Progressive metabolic disease (PMD)", True)


def test_the_numbers_are_those_of_extract_and_the_same_in_every_run(scans, found):
    rows = {row["segment"]: row for row in extract(*scans[2:], overrides={"families": ["pet"]}).rows}
    split = found.lesions[1]
    assert split["followup_peak"] == max(rows[name]["original_pet_suv_peak"] for name in "BC")
    for name in ("mtv", "tlg"):
        assert split[f"followup_{name}"] == pytest.approx(sum(rows[each][f"original_pet_{name}"] for each in "BC"))
        assert found.summary[f"followup_total_{name}"] == pytest.approx(rows["A"][f"total_{name}"])
    assert (compare_scans(*scans).transform == found.transform).all()


def test_many_lesions_under_one_label_far_from_where_they_were():
    lesions = list(scattered(70).items())
    far = motion((10, 15, -700), (0, 3, 4))
    cases = [scan(dict(lesions[:60]), spacing=(5, 5, 5)), scan(dict(lesions[10:]), far, heights=(-1050, -300), seed=1)]
    for image, regions in cases:
        every = sum(dicom.dense(region, image) for region in regions[:-1]) > 0
        regions[:-1] = [Region("Tumour", every, image.affine)]
    result, truth = compare_scans(*cases[0], *cases[1]), np.array([centre for _, (centre, _, _) in lesions])
    expected = []
    for match in result.matches:
        places = [result.baseline.lesions[name].centre for name in match.baseline]
        places += [to_world(np.linalg.inv(far), result.followup.lesions[name].centre) for name in match.followup]
        [number] = {np.linalg.norm(truth - place, axis=1).argmin() for place in places}
        expected.append("gone" if number < 10 else "matched" if number < 60 else "new")
    assert [match.kind for match in result.matches] == expected and len(expected) == 70


def test_along_a_limb_the_lesions_decide():
    def limb(shift, seed):
        x, y, z = 6.0 * (np.indices((30, 30, 60)) - 15)
        balls = [(x - 9 * n) ** 2 + y**2 + (z - 70 * n - shift) ** 2 < 150 for n in (0, 1, 2)]
        values = (np.hypot(x, y) < 70) * np.random.default_rng(seed).normal(1, 0.1, x.shape) + 6 * sum(balls)
        image = Image(values, np.diag([6.0, 6, 6, 1]), "SUV")
        return image, [Region(str(n), ball, image.affine) for n, ball in enumerate(balls)]

    assert kinds(compare_scans(*limb(0, 0), *limb(50, 1))) == {(n, n): "matched" for n in "012"}


def test_the_reader_corrects_a_match(found):
    corrected = found.rematched("Spine", "E")
    assert kinds(corrected)["Spine", "E"] == "matched"
    assert [row["by_reader"] for row in corrected.lesions] == [False, False, False, True]
    assert (corrected.category, found.category) == ("SMD", "PMD")  # D is much wider than Upper and Lower
    assert kinds(corrected.rematched([], "C"))["", "C"] == "new"
    assert kinds(corrected.rematched("Spine", None)) == kinds(found)
    with refused("no_such_lesion"):
        found.rematched("Lungs", "A")


def test_an_empty_follow_up_is_a_complete_response_only_if_the_uptake_has_gone(scans):
    healed, _ = scan({}, MOVED, spacing=(8, 8, 8), seed=2)
    result = response(*scans[:2], healed, np.zeros(healed.array.shape), transform=MOVED)
    assert (result.category, result.summary["followup_total_mtv"]) == ("CMR", 0)
    assert result.summary["flags"] == "reference_carried"
    forgotten = compare_scans(*scans[:3], [], transform=MOVED)
    assert forgotten.category == "PMR" and "uptake_remains" in forgotten.lesions[0]["flags"]


def test_a_lesion_outside_the_other_scan_is_neither_gone_nor_new(scans):
    for heights, expected in (
        ((-20, 400), ("PMR", 3)),
        ((-300, 170), ("NE", 1)),
    ):  # the second misses the hottest lesion
        short = scan({}, MOVED, spacing=(8, 8, 8), heights=heights)
        result = compare_scans(*scans[:2], *short, transform=MOVED)
        assert (result.category, result.summary["not_scanned"]) == expected
    assert kinds(compare_scans(*short, *scans[:2], transform=np.linalg.inv(MOVED)))["", "Lung"] == "not_scanned"


def test_a_sliver_at_the_end_of_a_scan_is_neither_new_nor_a_response(scans):
    cut = scan(BEFORE, spacing=(8, 8, 4), heights=(-300, 184))
    result = compare_scans(*scans[:2], *cut, transform=np.eye(4))
    assert (kinds(result)["Lung", "Lung"], result.category) == ("not_scanned", "NE")


def test_a_stray_voxel_is_no_new_lesion_and_an_old_one_is_flagged(scans):
    image, regions = scans[:2]
    stray = dicom.dense(regions[0], image)
    stray[30, 24, 20] = True
    with_speck = [replace(regions[0], mask=stray, affine=image.affine), *regions[1:]]
    assert compare_scans(image, regions, image, with_speck, transform=np.eye(4)).category == "SMD"
    overlooked = compare_scans(image, regions[1:], image, regions, transform=np.eye(4))
    assert {"seen_before", "same_scan"} <= set(overlooked.summary["flags"].split())


def test_a_merged_lesion_stays_whole_and_a_reference_within_a_lesion_is_not_used(scans):
    image, (lung, big, upper, lower, *_) = scans[:2]
    regions = [lung, big, merge_lesions(image, [upper, lower]), reference_region(image, BEFORE["Big"][0])]
    found = compare_scans(image, regions, image, regions, transform=np.eye(4))
    assert [match.kind for match in found.matches] == ["matched"] * 3 and found.summary["baseline_lesion_count"] == 3
    assert "reference_in_lesion" in found.summary["flags"] and found.summary["baseline_liver"] is None
    assert extract(image, regions, overrides={"families": ["pet"]}).rows[0]["tumour_to_liver"] is None


def test_the_command_writes_a_folder_and_takes_edited_matches(scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image, regions in (("a", *scans[:2]), ("b", *scans[2:])):
        write_image(image, f"{name}.nii.gz")
        write_regions(
            [replace(each, name=each.name.replace("E", "=<b>E")) for each in regions], image, f"{name}.seg.nrrd"
        )

    def run(*options):
        return CliRunner().invoke(
            main, ["response", "a.nii.gz", "a.seg.nrrd", "b.nii.gz", "b.seg.nrrd", "-o", "out", *options]
        )

    assert "Proposed: Progressive" in run().output
    page, matches = (tmp_path / "out/report.html").read_text("utf-8"), tmp_path / "out/matches.csv"
    assert page.count("data:image/jpeg") == 2 and "=&lt;b&gt;E" in page and "<b>" not in page
    matches.write_text(edited := re.sub(r"Spine,\n,", "Spine,", matches.read_text()))
    assert "--overwrite" in run().output
    assert "Proposed: Stable" in run("--matches", "out/matches.csv").output
    assert matches.read_text() == edited
    assert next(csv.DictReader((tmp_path / "out/response.csv").read_text("utf-8").splitlines()))["category"] == "SMD"
    assert (
        "own_mask_not_met"
        in CliRunner().invoke(main, ["response", *["a.nii.gz", "b.seg.nrrd"] * 2, "--aligned"]).output
    )
    assert "not a reading option" in run("--later", "wieght=60").output


def test_contradictory_matches_are_refused(scans):
    for matches in ([("Lung", "A"), ("Lung", "")], ["Lung"]):
        with refused("bad_matches"):
            compare_scans(*scans, transform=MOVED, matches=matches)


def test_dicom_tells_of_other_patients_swapped_dates_and_missing_values(tmp_path):
    values, mask = dicom.voxels((12, 12, 8)) * 5, np.zeros((12, 12, 8), bool)
    mask[4:8, 4:8, 2:6] = True

    def compare(name, options=None, **attributes):
        dicom.write_series(tmp_path / name, values, **{"StudyDate": "20240601"} | attributes)
        return response(tmp_path / "first", mask, tmp_path / name, mask, transform=np.eye(4), **options or {})

    mask = Region("Doe's node", mask, np.block([[np.diag(dicom.SPACING), np.c_[list(dicom.ORIGIN)]], [np.zeros(3), 1]]))
    dicom.write_series(tmp_path / "first", values, StudyDate="20240301")
    dicom.write_series(tmp_path / "first/ct", values, "CT", SeriesInstanceUID="1.2.3.77")
    result = compare("good", PatientWeight=60)
    assert (result.unit, result.summary["days"]) == ("SUVlbmJames", 92)
    result.write(tmp_path / "out")
    written = "".join(re.sub(r"base64,\S+", "", path.read_text("utf-8")) for path in (tmp_path / "out").glob("[!.]*"))
    assert not any(word in written for word in ("Doe", "hospital", "20240", "1.2.3.", tmp_path.name))
    with refused("other_patient", "ignore_patient_id"):
        compare("other", PatientID="hospital-4712")
    assert (
        "other_patient"
        in compare("other", {"reading": ReadOptions(ignore_patient_id=True)}, PatientID="4712").summary["flags"]
    )
    with refused("scans_swapped", "ignore_dates"):
        compare("earlier", StudyDate="20231201")
    with refused("needs_weight", "later_reading"):
        compare("unweighed", PatientWeight=None)


def test_units_that_cannot_be_compared_are_refused(scans):
    for unit, code in (("HU", "not_suv"), ("Bq/ml", "not_suv"), ("SUV", "needs_body"), ("SUVlbmJames", "needs_body")):
        with refused(code):
            compare_scans(*scans[:2], replace(scans[2], unit=unit), scans[3])
    with refused("bad_transform"):
        compare_scans(*scans, transform=2 * np.eye(4))
