from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support.cohort import AFFINE
from support.export import write_study

from RadiomicsGSPLib import (
    ComBat,
    Image,
    InputError,
    Region,
    batch,
    harmonise,
    join,
    model,
    predict,
    read_table,
    robustness,
    write_image,
    write_regions,
)
from RadiomicsGSPLib.cli import main

CHANNELS = {
    "pet": {"unit": "SUV", "families": ["pet"]},
    "ct": {"unit": "HU", "families": ["statistics"], "resampling.spacing": 0},
}
SMALL, LARGE = np.s_[2:4, 2:6, 2:6], np.s_[8:14, 2:6, 2:6]
MTV = 4 * 4 * 0.048


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_scan(name, unit, small, large):
    """Two lesions of even value, whose volumes are as 1 to 3."""
    values = np.full((16, 8, 8), 1.0 if unit == "SUV" else -100)
    values[SMALL], values[LARGE] = small, large
    image = Image(values, AFFINE, unit)
    write_image(image, f"{name}.nii")
    suffix = "_PET" if unit == "SUV" else "_CT"
    regions = [Region(f"{name}{suffix}", values == value, AFFINE) for name, value in (("node", small), ("mass", large))]
    write_regions(regions, image, f"{name}.seg.nrrd")


@pytest.fixture
def table():
    scans = {
        "a": ("A", "baseline", "pet", 10, 6),
        "b": ("A", "baseline", "ct", 40, 80),
        "c": ("A", "followup", "pet", 3, 5),
    }
    scans |= {"d": ("B", "baseline", "pet", 2, 7)}
    for name, (_, _, channel, *values) in scans.items():
        write_scan(name, CHANNELS[channel]["unit"], *values)
    lines = [
        {
            "patient": patient,
            "timepoint": time,
            "channel": channel,
            "image": f"{name}.nii",
            "mask": f"{name}.seg.nrrd",
            "site": "X",
        }
        for name, (patient, time, channel, *_) in scans.items()
    ]
    return batch(pd.DataFrame(lines[::-1]), "cohort.csv", channels=CHANNELS, jobs=1).path


@pytest.mark.parametrize(
    ("pick", "suv", "hu", "later"), [("hottest", 10, 40, 5), ("largest", 6, 80, 5), ("mean", 7, 70, 4.5)]
)
def test_a_patients_row_has_one_lesion_in_every_channel_with_totals_and_changes(table, pick, suv, hu, later):
    frame = join(table, "joined.csv", pick=pick).set_index("patient")
    a, b = frame.loc["A"], frame.loc["B"]
    assert (a["pet_original_pet_suv_max"], a["ct_original_statistics_median"]) == pytest.approx((suv, hu))
    assert a["followup_change_pet_original_pet_suv_max"] == pytest.approx(later - suv)
    assert a["followup_percent_pet_total_tlg"] == pytest.approx(100 * (18 / 28 - 1))
    assert (a["pet_lesion_count"], a["pet_total_mtv"], a["site"]) == (2, pytest.approx(8 * MTV), "X")
    assert np.isnan(b["ct_original_statistics_median"]) and "incomplete" in b["flags"] and "ct_*" in b["notes"]
    described = read_table("joined.csv").provenance["columns"]["followup_change_pet_original_pet_mtv"]
    assert [described[key] for key in ("channel", "timepoint", "change", "family")] == [
        "pet",
        "followup",
        "change",
        "pet",
    ]


def test_per_lesion_names_match_across_channels_and_time(table):
    frame = join(table, per="lesion").set_index(["patient", "segment"])
    assert sorted(frame.index) == [(patient, name) for patient in "AB" for name in ("mass", "node")]
    node = frame.loc["A", "node"]
    assert (node["ct_original_statistics_median"], node["followup_change_pet_original_pet_suv_max"]) == (40, -7)


def test_a_patient_with_an_unreadable_lesion_gets_no_hottest(table):
    lines = pd.DataFrame({"patient": ["A", "A", "B"], "image": ["a.nii", "a.nii", "d.nii"]})
    lines["mask"] = ["a.seg.nrrd", "gone.nrrd", "d.seg.nrrd"]
    frame = join(batch(lines, "short.csv", settings=CHANNELS["pet"], jobs=1).to_dataframe())
    assert list(frame["status"]) == ["failed", "ok"] and np.isnan(frame["pet_original_pet_suv_max"][0])


def test_follow_ups_without_a_time_point_are_refused(table):
    lines = pd.DataFrame({"patient": "A", "image": ["a.nii", "c.nii"], "mask": ["a.seg.nrrd", "c.seg.nrrd"]})
    with pytest.raises(InputError, match="column timepoint"):
        join(batch(lines, "short.csv", settings=CHANNELS["pet"], jobs=1).path)


def test_clinical_data_are_merged_and_those_who_do_not_match_are_named(table):
    text = "Patient ID;Name;Seen on;age;status\nA;Doe;01.03.2024;63,5;dead\nC;Roe;02.03.2024;70,25;alive\n"
    Path("clinical.csv").write_text(text)
    heard = []
    frame = join(table, "joined.csv", clinical="clinical.csv", warn=heard.append).set_index("patient")
    assert (frame["age"]["A"], frame["clinical_status"]["A"], frame["age"]["B"]) == ("63.5", "dead", "")
    assert [message.rpartition(": ")[2] for message in heard] == ["Name and Seen on.", "B.", "C."]
    assert not any(word in Path("joined.csv").read_text() for word in ("Doe", "2024"))
    Path("clinical.csv").write_text(text + "A;;;64;\n")
    with pytest.raises(InputError, match="lines 2 and 4"):
        join(table, clinical="clinical.csv", warn=heard.append)


def test_a_date_that_a_spreadsheet_wrote_as_a_number_is_left_out(table):
    clinical = pd.DataFrame({"patient": ["A"], "diagnosis_date": [43903], "platelets": [43903], "up to date": [1]})
    frame = join(table, clinical=clinical, warn=lambda _: None)
    assert [name for name in clinical if name not in frame] == ["diagnosis_date"]


def test_an_export_of_40_patients_goes_to_a_model_of_pet_and_ct():
    random = np.random.default_rng(0)
    for number in range(40):  # only the CT tells the outcome
        write_study("export", number, density=random.normal(60 + 40 * (number % 2), 12))
    write_study("export", 1, visit=1, density=100)
    Path("clinical.csv").write_text("PatientID,relapse\n" + "\n".join(f"H{4000 + n},{n % 2}" for n in range(40)))
    Path("pet.yaml").write_text("{preset: pet, families: [pet, statistics]}")
    Path("ct.yaml").write_text("{preset: ct, families: [statistics, glcm], resampling: {spacing: 3}}")
    for line in (
        "scan export -o manifest.csv",
        "batch manifest.csv --channel pet=pet.yaml --channel ct=ct.yaml -o cohort.csv",
        "join cohort.csv --clinical clinical.csv -o patients.csv",
        "model patients.csv --outcome relapse --classifier lda --repeats 2 -o model",
    ):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == 0, result.output
    assert len(read_table("patients.csv").rows) == 40 and "H40" not in Path("patients.csv").read_text()
    performance = read_table("model/performance.csv")
    auc = dict(zip(performance.texts("feature_set"), performance.numbers("auc"), strict=True))
    assert (
        min(auc["ct"], auc["combined"]) > 0.9 > 0.75 > max(auc["pet"], auc["baseline-suvmax"], auc["baseline-volume"])
    )
    assert not [name for name in read_table("model/selection.csv").texts("feature") if name.startswith("t2")]
    assert "25 wide" in Path("model/report.html").read_text(encoding="utf-8")
    assert set(predict("model", "patients.csv")["status"]) == {"ok"}
    with pytest.raises(InputError, match="other settings"):
        predict("model", join("cohort.csv", pick="mean"))


def sites(count, seed):
    random = np.random.default_rng(seed)
    site = np.arange(count) % 2
    values = random.normal(size=(count, 12)) * (1 + site[:, None]) + 3 * site[:, None]
    frame = pd.DataFrame(values, columns=[f"original_glcm_f{n}" for n in range(12)])
    return frame.assign(patient=[f"P{seed}-{n}" for n in range(count)], centre=site, outcome=np.arange(count) // 2 % 2)


def test_harmonise_is_combat_and_its_saved_parameters_correct_new_patients():
    old, new = sites(80, 0), sites(6, 1)
    features = list(old.columns[:12])
    combat = ComBat("centre").fit(old[[*features, "centre"]])
    copies = pd.concat(
        [old.assign(perturbation=0), old.assign(perturbation=1, original_glcm_f0=old["original_glcm_f0"] + 9)]
    )
    frame = harmonise(copies, "centre", "harmonised.csv")
    np.testing.assert_allclose(frame[features][:80], combat.transform(old[[*features, "centre"]]))
    assert robustness("harmonised.csv", site="centre")["scanner"]["q"].min() > 0.5
    applied = harmonise(new, "centre", parameters="harmonised.csv.combat.json")
    np.testing.assert_allclose(applied[features], combat.transform(new[[*features, "centre"]]))
    with pytest.raises(InputError, match="cannot correct 7"):
        harmonise(new.assign(centre=7), "centre", parameters="harmonised.csv.combat.json")
    with pytest.raises(InputError, match="harmonised already"):
        harmonise("harmonised.csv", "centre")
    fitted = model("harmonised.csv", "outcome", classifiers="lda", repeats=1, selector="none")
    assert "harmonised" in " ".join(fitted.notes)
    with pytest.raises(InputError):
        predict(fitted.predictor, new)
