"""Rims, cores and habitats."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.scans import affine, distances

from RadiomicsGSPLib import (
    Image,
    InputError,
    Perturbation,
    Region,
    Settings,
    SettingsError,
    batch,
    extract,
    join,
    load_row,
    write_image,
    write_regions,
)
from RadiomicsGSPLib.core.notes import Flag
from RadiomicsGSPLib.extraction.regions import Variation, identified_regions
from RadiomicsGSPLib.features.descriptions import describe_columns

CENTRE = np.array([61.3, 70.8, 79.1])
FEW = {"families": "pet,statistics"}


def grid(spacing, centre=CENTRE):
    """Distances from a centre, and the affine of a cube of 100 mm."""
    return distances(tuple(int(100 / size) for size in spacing), affine(spacing), centre), affine(spacing)


def by_region(result):
    return {row["region"]: row for row in result.rows if row["segment"] == result.rows[0]["segment"]}


def ball_volume(radius):
    return 4 / 3 * np.pi * radius**3 / 1000


@pytest.mark.parametrize(
    ("spacing", "preset"), [((4.07, 4.07, 3), "pet"), ((2, 2, 2), "pet"), ((2, 3, 4), "psma-paper")]
)
def test_volumes_of_a_balls_rim_and_core(spacing, preset):
    radii, matrix = grid(spacing)
    settings = {"regions": "lesion,rim3,rim5,core3", "families": "statistics", "filters": [], "resampling.spacing": 2}
    image = Image(1 + 5 * np.exp(-radii / 9), matrix, "SUV")
    rows = by_region(extract(image, Region("Ball", radii <= 18, matrix), preset, settings))
    found = [rows[name]["voxels"] * 0.008 for name in ("rim3", "rim5", "core3")]
    expected = [ball_volume(21) - ball_volume(18), ball_volume(23) - ball_volume(18), ball_volume(15)]
    assert found == pytest.approx(expected, rel=0.07)


def test_a_rim_leaves_out_air_and_other_lesions_but_not_lung_or_another_contour_of_the_same():
    radii, matrix = grid((2, 2, 2))
    beside, _ = grid((2, 2, 2), CENTRE + np.array([22, 0, 0]))
    values = np.where(radii <= 14, 40.0, -800)
    values[:, :17] = -1000
    values[beside <= 7] = 300
    regions = [Region("A", radii <= 14, matrix), Region("B", beside <= 7, matrix), Region("Oedema", radii < 16, matrix)]
    settings = {"regions": "rim6", "families": "statistics", "resampling.spacing": 2}
    rim = by_region(extract(Image(values, matrix, "HU"), regions, "ct", settings))["rim6"]
    assert rim["original_statistics_minimum"] == rim["original_statistics_maximum"] == -800
    shell = (radii > 14) & (radii <= 20) & (values == -800)
    assert rim["voxels"] == pytest.approx(shell.sum(), rel=0.06)


def test_derived_regions_never_count_in_totals_and_an_empty_one_fails_alone():
    radii, matrix = grid((4, 4, 4))
    image, region = Image(1 + 9 * np.exp(-radii / 9), matrix, "SUV"), Region("Node", radii <= 8, matrix)
    rows = by_region(extract(image, region, "pet", {"regions": "lesion,rim3,core12", "families": "pet,uptake"}))
    [alone] = extract(image, region, "pet", {"families": "pet,uptake"}).rows
    assert {name: rows["lesion"][name] for name in alone} == alone | {"settings_hash": rows["lesion"]["settings_hash"]}
    assert (rows["core12"]["status"], rows["rim3"]["total_mtv"]) == ("failed", alone["total_mtv"])
    assert rows["rim3"]["original_pet_mtv"] == pytest.approx(rows["rim3"]["voxels"] * 0.008)
    assert rows["rim3"]["original_uptake_radius"] is None


def planted():
    """A cold centre, a warm body and a small hot spot, with noise."""
    radii, matrix = grid((2, 2, 2))
    spot, _ = grid((2, 2, 2), CENTRE + np.array([0, 15, 0]))
    truth = np.select([radii > 24, spot <= 7, radii <= 11], [0, 3, 1], 2)
    values = np.array([0.5, 2, 6, 12])[truth] + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    return Image(values, matrix, "SUV"), Region("Mass", truth > 0, matrix), truth


def test_planted_habitats_are_recovered_however_the_file_is_stored():
    image, region, truth = planted()
    rows = by_region(extract(image, region, "pet", FEW | {"regions": "habitats3"}))
    sizes = np.bincount(truth.ravel())[1:]
    assert [rows[f"habitat{n}"]["voxels"] for n in (1, 2, 3)] == pytest.approx(sizes, abs=2)
    assert [rows["lesion"][f"original_habitats_share_{n}"] for n in (1, 2, 3)] == pytest.approx(
        sizes / sizes.sum(), abs=1e-3
    )
    assert [rows[f"habitat{n}"]["original_pet_suv_mean"] for n in (1, 2, 3)] == pytest.approx([2, 6, 12], abs=0.1)
    assert rows["lesion"]["original_habitats_mixing"] < 0.2
    turned = image.affine @ np.array([[0, 0, -1, 49], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    stored = replace(image, array=image.array[::-1].transpose(1, 2, 0), affine=turned)
    again = by_region(extract(stored, region, "pet", FEW | {"regions": "habitats3"}))
    assert [row["voxels"] for row in again.values()] == [row["voxels"] for row in rows.values()]


def test_noise_mixes_its_habitats_fully():
    image, region, _ = planted()
    noise = replace(image, array=np.random.default_rng(1).uniform(1, 5, image.array.shape))
    row = extract(noise, region, "pet", FEW | {"regions": "habitats2"}).rows[0]
    assert [row[f"original_habitats_{name}"] for name in ("mixing", "entropy")] == pytest.approx([1, 1], abs=0.03)


def half_bone():
    radii, matrix = grid((1.6, 1.6, 2.5))
    bone = np.arange(len(radii))[:, None, None] * 1.6 + 10 > CENTRE[0]
    return Image(np.random.default_rng(2).normal(40, 20, radii.shape) + 400 * bone, matrix, "HU")


def test_pet_and_ct_together_give_the_same_habitats_in_both_channels(tmp_path):
    image, region, truth = planted()
    pet = replace(image, array=np.where(truth > 0, 6.0, 0.5) + np.random.default_rng(0).normal(0, 1e-12, truth.shape))
    pet.array[26:] += 0.5
    settings = {"regions": "lesion,rim4,habitats2", "regions_from": "pet+ct", "families": "statistics"}
    with pytest.raises(InputError, match="the CT of the same visit is needed"):
        extract(pet, region, "pet", settings)
    for name, scan in (("pet", pet), ("ct", half_bone())):
        write_image(scan, tmp_path / f"{name}.nrrd")
    write_regions([region], pet, tmp_path / "mask.seg.nrrd")
    lines = {"patient": "A", "channel": ["pet", "ct"], "image": ["pet.nrrd", "ct.nrrd"], "mask": "mask.seg.nrrd"}
    pd.DataFrame(lines).to_csv(tmp_path / "manifest.csv", index=False)
    summary = batch(
        tmp_path / "manifest.csv", tmp_path / "t.csv", overrides=settings | {"resampling.spacing": 2}, jobs=1
    )
    assert not summary.failures
    [row] = join(tmp_path / "t.csv").to_dict("records")
    assert row["ct_habitat1_original_statistics_median"] == pytest.approx(40, abs=10)
    assert row["ct_habitat2_original_statistics_median"] == pytest.approx(440, abs=10)
    assert row["pet_original_habitats_share_1"] == pytest.approx(row["ct_original_habitats_share_1"], abs=0.03)
    assert row["pet_rim4_original_statistics_mean"] < 1.5 < row["pet_original_statistics_mean"]
    assert "pet_rim4_total_mtv" not in row
    for index, cells in summary.to_dataframe().iterrows():
        assert load_row(tmp_path / "t.csv", index)[1].mask.sum() == cells["voxels"]


def test_a_perturbed_copy_has_the_rim_of_its_own_contour():
    image, region, _ = planted()
    variation = Variation(copies=[1], perturbation=Perturbation(rotation=20, grow=4, contour=0))
    targets = identified_regions(image, [region], variation=variation, derive=Settings.load("pet", {"regions": "rim4"}))
    lesion, rim = (target.region.mask.sum() * 0.008 for target in targets)
    radius = np.cbrt(lesion / ball_volume(1))
    assert radius == pytest.approx(28, abs=1.5)
    assert rim == pytest.approx(ball_volume(radius + 4) - lesion, rel=0.07)


def test_asking_for_regions_leaves_the_lesions_columns_comparable():
    plain, more = (describe_columns(Settings.load("pet", own)) for own in ({}, {"regions": "rim5,habitats3"}))
    assert plain.items() < more.items()


@pytest.mark.parametrize("regions", ["ring5", "rim0", "rim500", "habitats1", "habitats2,habitats3", "core"])
def test_what_is_no_region_is_refused(regions):
    with pytest.raises(SettingsError, match=r"region|rim|habitats"):
        Settings.load("pet", {"regions": regions})


def test_on_pet_air_is_left_out_but_dark_noise_is_not():
    image, region, _ = planted()
    whole = by_region(extract(image, region, "pet", FEW | {"regions": "rim6"}))["rim6"]
    assert "left out" not in whole["notes"]
    assert whole["original_statistics_minimum"] < 0
    image.array[26:] = 0
    half = by_region(extract(image, region, "pet", FEW | {"regions": "rim6"}))["rim6"]
    assert half["voxels"] == pytest.approx(whole["voxels"] / 2, rel=0.03)


@pytest.mark.parametrize("across", [0, 1])
def test_a_sagittal_or_coronal_slice_has_the_regions_of_an_axial_one(across):
    radii = np.hypot(*np.ogrid[-15:21, -19:15]) * 3

    def measured(axis):
        plane, matrix = np.expand_dims(radii, axis), np.diag([3.0, 3, 3, 1])
        image, region = Image(1 + 5 * np.exp(-plane / 9), matrix, "SUV"), Region("Disc", plane <= 15, matrix)
        rows = extract(image, region, "pet", FEW | {"regions": "rim5,core3,habitats2"}).rows
        return np.array([(row["voxels"], row["original_statistics_mean"]) for row in rows])

    assert measured(across) == pytest.approx(measured(2))


def test_a_doubt_about_the_mask_holds_for_its_rim():
    image, region, _ = planted()
    region = replace(region, notes=(Flag("It leaked.", code="leaked"),))
    assert "leaked" in by_region(extract(image, region, "pet", FEW | {"regions": "rim4"}))["rim4"]["flags"]


def test_a_cohort_never_shows_a_derived_region_as_its_lesion(tmp_path):
    image, region, _ = planted()
    write_image(image, tmp_path / "pet.nrrd")
    write_regions([replace(region, name="GTV")], image, tmp_path / "mask.seg.nrrd")
    lines = {"patient": ["A", "B", "B"], "image": "pet.nrrd", "mask": ["mask.seg.nrrd", "mask.seg.nrrd", "lost.nrrd"]}
    pd.DataFrame(lines).to_csv(tmp_path / "manifest.csv", index=False)
    options = {"overrides": FEW | {"regions": "rim4,core40"}, "report": tmp_path / "q.html", "warn": print, "jobs": 1}
    summary = batch(tmp_path / "manifest.csv", tmp_path / "t.csv", **options)
    assert [failure.line for failure in summary.failures] == [4]  # the lost mask, and not the empty cores
    cores = summary.to_dataframe().query("region == 'core40'")
    assert cores["voxels"].tolist() == [0, 0] and cores["notes"].str.startswith("The region is empty").all()
    page = (tmp_path / "q.html").read_text(encoding="utf-8")
    assert (page.count("SUVmax"), page.count("GTV, core40: ")) == (2, 2)
    assert "1 failed" in page
    # B's largest lesion may be the one that is lost, so no rim may stand for it.
    assert join(tmp_path / "t.csv")["pet_rim4_original_pet_mtv"].isna().tolist() == [False, True]


def test_another_image_that_is_of_the_wrong_kind_or_lies_elsewhere_gives_no_region():
    image, region, _ = planted()
    ct = half_bone()
    elsewhere = replace(ct, affine=ct.affine + np.outer([200, 0, 0, 0], [0, 0, 0, 1]))
    settings = FEW | {"regions": "rim4,habitats2", "regions_from": "pet+ct"}
    for other, reason in ((Image(np.abs(image.array), image.affine), "values of one"), (elsewhere, "does not cover")):
        rows = extract(image, region, "pet", settings, ct=other).rows
        assert [row["status"] == "failed" and reason in row["notes"] for row in rows] == [False, True, True, True]


def test_a_trace_of_air_on_ct_takes_no_habitat_for_itself():
    radii, matrix = grid((2, 2, 2))
    values = np.where(radii < 15, 20.0, 60)
    values[:15] = -1000  # 1% of the lesion
    settings = {"regions": "habitats2", "families": "statistics", "resampling.spacing": 2}
    row = extract(Image(values, matrix, "HU"), Region("Mass", radii <= 24, matrix), "ct", settings).rows[0]
    assert row["original_habitats_share_1"] == pytest.approx((15 / 24) ** 3, abs=0.03)
