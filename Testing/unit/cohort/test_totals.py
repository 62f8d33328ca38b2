from dataclasses import replace

import numpy as np
import pytest

from RadiomicsGSPLib import Image, Region, Settings, dictionary, extract
from RadiomicsGSPLib.extraction.totals import totals
from RadiomicsGSPLib.segmentation import merge_lesions

AFFINE = np.diag([2.0, -4, 5, 1])
PET = Image(np.random.default_rng(0).uniform(1, 9, (20, 20, 20)), AFFINE, "SUV")


def cubes(*corners):
    mask = np.zeros(PET.array.shape, bool)
    for x, y, z in corners:
        mask[x : x + 2, y : y + 2, z : z + 2] = True
    return Region("cubes", mask, AFFINE)


def test_a_voxel_in_two_segments_counts_once():
    first, second = cubes((0, 0, 0)), cubes((1, 0, 0))
    found = totals(PET, [first, second.cropped(), cubes()])
    assert found["total_mtv"] == pytest.approx(12 * 0.04)
    assert found["total_tlg"] == pytest.approx(PET.array[first.mask | second.mask].sum() * 0.04)


def test_dmax_is_the_same_for_lesions_under_one_label_or_several():
    corners = (0, 0, 0), (5, 5, 5), (15, 10, 0)
    assert totals(PET, [cubes(*corners)])["dmax"] == totals(PET, map(cubes, corners))["dmax"] == 50
    assert totals(PET, [cubes(corners[1])])["dmax"] == 0


def test_what_is_undefined_is_none():
    assert totals(PET, [cubes()]) == dict.fromkeys(["total_mtv", "total_tlg", "lesion_count", "dmax", "dmax_bsa"])
    assert totals(Image(PET.array, AFFINE, "HU"), [cubes((0, 0, 0))])["total_tlg"] is None


def test_voxels_without_a_value_keep_their_volume_and_take_the_lesions_mean():
    values = np.full(PET.array.shape, 2.0)
    values[0, 0, 0] = np.nan
    found = totals(Image(values, AFFINE, "SUV"), [cubes((0, 0, 0))])
    assert (found["total_mtv"], found["total_tlg"]) == pytest.approx((8 * 0.04, 16 * 0.04))


def test_a_stray_voxel_adds_its_volume_but_is_no_lesion():
    region = cubes((0, 0, 0))
    region.mask[19, 19, 19] = True
    [row] = extract(PET, region, "pet", {"families": "pet"}).rows
    assert (row["total_mtv"], row["lesion_count"], row["dmax"]) == pytest.approx((9 * 0.04, 1, 0))
    assert "stray specks" in row["notes"]
    assert "scattered_parts" in row["flags"]


def test_a_tumour_within_its_oedema_is_one_lesion_but_touching_nodes_are_two():
    oedema = cubes((0, 0, 0), (2, 0, 0), (4, 0, 0))
    for regions in ([cubes((0, 0, 0)), oedema], [oedema, cubes((0, 0, 0))], [oedema, oedema]):
        assert [totals(PET, regions)[name] for name in ("lesion_count", "dmax")] == [1, 0]
    assert [totals(PET, [oedema, cubes((6, 0, 0))])[name] for name in ("lesion_count", "dmax")] == [2, 8]


def test_dmax_per_body_surface():
    patient = replace(PET, provenance={"acquisition": {"weight_kg": 70, "height_cm": 170}})
    assert totals(patient, [cubes((0, 0, 0), (15, 10, 0))])["dmax_bsa"] == pytest.approx(0.05 / 1.81, rel=1e-3)
    assert totals(PET, [cubes((0, 0, 0), (15, 10, 0))])["dmax_bsa"] is None


def test_references_give_ratios_and_stay_out_of_the_totals():
    regions = [replace(cubes((x, 0, 0)), name=name) for x, name in ((0, "Node"), (5, "A"), (10, "B"))]
    node, liver, _ = extract(PET, regions, "pet", {"families": "pet"}, roles={"A": "liver", "B": "Blood"}).rows
    highest, *_ = (PET.array[region.mask].max() for region in regions)
    means = [PET.array[region.mask].mean() for region in regions[1:]]
    assert [node["tumour_to_liver"], node["tumour_to_blood"]] == pytest.approx(highest / np.array(means))
    assert (node["lesion_count"], node["total_mtv"]) == pytest.approx((1, 0.32))
    assert (liver["role"], liver["tumour_to_liver"]) == ("reference", None)


@pytest.mark.parametrize(("unit", "expected"), [("SUV", "g"), ("SUVbsa", "cm²")])
def test_the_dictionary_has_the_totals_in_their_units(unit, expected):
    units = {entry["name"]: entry["unit"] for entry in dictionary(Settings.load("pet", {"unit": unit}))}
    assert units["total_tlg"] == units["original_pet_tlg"] == expected
    assert units.keys() >= totals(PET, []).keys()


@pytest.mark.parametrize("components", ["all", "split", "largest"])
def test_totals_do_not_depend_on_how_a_segment_with_a_speck_is_split(components):
    region = cubes((0, 0, 0), (5, 0, 0))
    region.mask[19, 19, 19] = True
    for row in extract(PET, region, "pet", {"families": "pet", "components": components}).rows:
        assert (row["total_mtv"], row["lesion_count"], row["dmax"]) == pytest.approx((17 * 0.04, 2, 10))


def test_a_metastasis_is_no_part_of_the_liver_that_holds_it():
    lesion, liver = (
        cubes((0, 0, 0)),
        replace(cubes((0, 0, 0), (2, 0, 0)), name="Liver", role="reference", tissue="liver"),
    )
    image = Image(np.where(lesion.mask, 12.0, 2), AFFINE, "SUV")
    assert extract(image, [liver, lesion], "pet", {"families": "pet"}).rows[1]["tumour_to_liver"] == pytest.approx(6)


def test_merged_pieces_are_one_lesion_with_one_centroid():
    merged, other = merge_lesions(PET, [cubes((0, 0, 0)), cubes((10, 0, 0))]), cubes((5, 10, 0))
    found = totals(PET, [merged, other])
    assert (found["lesion_count"], found["dmax"], found["total_mtv"]) == pytest.approx((2, 40, 24 * 0.04))
