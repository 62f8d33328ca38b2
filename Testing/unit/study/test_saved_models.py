"""A saved model is refused only if a feature that it uses has changed.

Release 1.0 wrote ``release_1_0``, from ``support.study.lesion`` 0 to 9. Never write those files again.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from support.study import QUICK, lesion, run

from RadiomicsGSPLib import InputError, Predictor, Settings, extract, model, predict, read_table, write_report
from RadiomicsGSPLib.core.families import FAMILIES
from RadiomicsGSPLib.extraction.provenance import describe_settings
from RadiomicsGSPLib.io.tables import with_provenance
from RadiomicsGSPLib.study.record import read_record
from RadiomicsGSPLib.study.table.origin import recognise

OLD = Path(__file__).parent / "release_1_0"
EXPECTED = pd.read_csv(OLD / "probabilities.csv")
GLCM = ["original_glcm_contrast", "original_glcm_correlation"]
OPTIONS = QUICK | {"classifiers": ["logistic"], "selector": "none", "redundancy": 1, "folds": 2}


@cache
def today(*overrides):
    """The first lesion, as this release extracts it."""
    return extract(*lesion(0), preset="pet", overrides=overrides).to_dataframe()


def without_provenance(frame):
    return pd.DataFrame(frame.to_dict("list"))


def as_if_extracted(*overrides):
    """The old table's numbers, described as today's."""
    settings = Settings.load("pet", overrides=overrides)
    described = describe_settings(settings)
    table = pd.read_csv(OLD / "features.csv").reindex(columns=["patient", "y", *described["columns"]]).copy()
    return with_provenance(table.assign(settings_hash=settings.hash), described)


@pytest.mark.parametrize("name", ["glcm", "fractal.json", "suv-peak.json"])
def test_a_model_of_1_0_predicts_its_table_as_it_did(name, tmp_path):
    Predictor.load(OLD / name).save(tmp_path / "again.json")
    for saved, table in (
        (OLD / name, OLD / "features.csv"),
        (tmp_path / "again.json", pd.read_csv(OLD / "features.csv")),
    ):
        assert list(predict(saved, table)["probability"]) == pytest.approx(list(EXPECTED[name]), abs=1e-12)


def test_a_model_of_1_0_predicts_today_s_table_if_its_features_are_the_same():
    assert today()["settings_hash"][0] != Predictor.load(OLD / "glcm").requirements.settings_hash
    for name, table in (
        ("glcm", today()),
        ("glcm", without_provenance(today())),
        ("glcm", today("families=glcm")),
        ("glcm-wide-bins.json", today("bins.width=0.5")),
    ):
        assert predict(OLD / name, table)["probability"][0] == pytest.approx(EXPECTED[name][0], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "table", "code", "names"),
    [
        ("suv-peak.json", today, "changed_definition", ["original_pet_suv_peak"]),
        ("fractal.json", today, "changed_definition", ["original_fractal_dimension"]),
        ("fractal.json", lambda: without_provenance(today()), "changed_definition", ["original_fractal_dimension"]),
        ("glcm", lambda: today("bins.width=0.5"), "other_settings", GLCM),
        ("glcm-wide-bins.json", today, "other_settings", None),
        ("glcm-wide-bins.json", lambda: without_provenance(today("bins.width=0.5")), "no_provenance", None),
    ],
)
def test_a_model_of_1_0_is_refused_by_name(name, table, code, names):
    with pytest.raises(InputError) as caught:
        predict(OLD / name, table())
    assert caught.value.code == code
    assert all(feature in str(caught.value) for feature in names or ["provenance file"])
    assert ("glcm_contrast" in str(caught.value)) == (names == GLCM)


def test_a_model_fitted_today_on_a_table_of_1_0_knows_its_definitions():
    for table in (OLD / "features.csv", pd.read_csv(OLD / "features.csv")):
        fitted = model(table, "y", features=GLCM, **OPTIONS).predictor
        assert predict(fitted, today())["probability"][0] == pytest.approx(predict(fitted, table)["probability"][0])
        with pytest.raises(InputError, match="definition of original_pet_suv_peak"):
            predict(model(table, "y", features="*_suv_peak", **OPTIONS).predictor, today())


def test_only_the_settings_of_the_features_in_use_count():
    fitted = model(as_if_extracted("bins.width=0.3"), "y", features=["*_statistics_mean", "*_pet_mtv"], **OPTIONS)
    assert len(predict(fitted.predictor, as_if_extracted("bins.count=8", "graph.nodes=200"))) == 10
    with pytest.raises(InputError, match="made original_statistics_mean on lines"):
        predict(fitted.predictor, as_if_extracted("resampling.spacing=3"))


def test_a_later_revision_refuses_only_the_models_that_use_the_feature(monkeypatch):
    contrast, correlation = (model(as_if_extracted(), "y", features=name, **OPTIONS).predictor for name in GLCM)
    monkeypatch.setitem(
        FAMILIES, "glcm", replace(FAMILIES["glcm"], revisions=(*FAMILIES["glcm"].revisions, ("contrast",)))
    )
    assert len(predict(correlation, as_if_extracted())) == 10
    with pytest.raises(InputError, match="definition of original_glcm_contrast"):
        predict(contrast, as_if_extracted())


def test_a_column_of_the_user_s_own_passes_but_a_renamed_feature_does_not():
    def aged(table):
        return table.assign(age=range(10))

    def renamed(table):
        return table.rename(columns={GLCM[0]: "contrast"})

    fitted = model(aged(as_if_extracted()), "y", features=["age", "*_pet_mtv"], **OPTIONS).predictor
    assert len(predict(fitted, aged(as_if_extracted("bins.width=1")))) == 10
    fitted = model(renamed(as_if_extracted()), "y", features="contrast", **OPTIONS).predictor
    with pytest.raises(InputError, match="if they change contrast"):
        predict(fitted, renamed(as_if_extracted("bins.width=1")))


def test_every_preset_of_1_0_is_recognised():
    """If this fails, a preset has changed: add its old form to ``first_release``."""
    for name, hash_ in json.loads((OLD / "preset-hashes.json").read_text()).items():
        found = recognise(hash_, [])
        assert found and {column.version for column in found.columns.values()} == {1}, name


def test_a_study_folder_of_1_0_opens_whole_and_is_replaced_on_request_only(tmp_path):
    old, record = json.loads((OLD / "glcm/study.json").read_text()), read_record(OLD / "glcm")
    assert record.options | record.design == old["options"] and record.files == old["files"]
    assert [note["text"] for note in record.notes] == old["notes"]
    assert Predictor.load(OLD / "glcm").training == old["options"]
    folder, study = (
        shutil.copytree(OLD / "glcm", tmp_path / "glcm"),
        model(OLD / "features.csv", "y", features=GLCM, **OPTIONS),
    )
    with pytest.raises(InputError, match="overwrite=True"):
        write_report(study, folder)
    write_report(study, folder, overwrite=True)
    for name, same in (("performance.csv", ["feature_set", "classifier"]), ("predictions.csv", ["patient", "fold_1"])):
        new, before = pd.read_csv(folder / name), pd.read_csv(OLD / "glcm" / name)
        assert new[same].equals(before[same]) and set(before) <= set(new)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert f"settings {old['settings_hashes'][0]}" in page and "0.25 wide from 0" in page


def test_nothing_that_is_written_from_a_table_of_1_0_names_a_file_or_a_date(tmp_path):
    table = read_table(OLD / "features.csv")
    first = pd.DataFrame(table.rows).assign(timepoint=[f"2019-03-1{day}" for day in range(10)])
    later = first.assign(timepoint="2020-11-30", **{GLCM[0]: first[GLCM[0]] + "1"})
    source, out = tmp_path / "Doe_Jane.csv", tmp_path / "out"
    pd.concat([later, first]).to_csv(source, index=False)
    common = [source, "--features", GLCM[0], "--features", GLCM[1], "--lesion", "mask"]
    for arguments in (
        ["model", *common, "--outcome", "y", "--classifier", "lda", "--folds", 2, "--repeats", 1, "-o", out / "m"],
        ["robustness", *common, "--by", "timepoint", "-o", out / "r"],
        ["similarity", *common, "--target", GLCM[0], "--where", "timepoint=2020-11-30", "-o", out / "s"],
        ["predict", out / "m", source, "-o", out / "p.csv"],
    ):
        assert run(*arguments).exit_code == 0
    for path in out.rglob("*.*"):
        for secret in ("Doe", "1950020", "2019-03", "2020-11", ".nii", tmp_path.name):
            assert secret.encode() not in path.read_bytes() or (path.suffix, secret) == (".png", "Doe"), (path, secret)
    assert list(pd.read_csv(out / "p.csv")["timepoint"]) == [2] * 10 + [1] * 10


@pytest.mark.parametrize("name", ["lda-combat", "svm-rbf", "knn", "adaboost"])
def test_a_model_of_format_2_predicts_as_it_did_and_is_guarded(name, tmp_path):
    """Commit 460484e wrote ``model_format_2``, and the predictions in its table. Never write those files again."""
    folder = Path(__file__).parent / "model_format_2"
    table = pd.read_csv(folder / "table.csv")
    Predictor.load(folder / f"{name}.json").save(tmp_path / "again.json")
    for saved in (folder / f"{name}.json", tmp_path / "again.json"):
        found = predict(saved, table)
        assert list(found["probability"]) == pytest.approx(list(table[name]), abs=1e-12)
        assert set(found["flags"]) == {""} and "unchecked_patients" in [note.code for note in found.attrs["notes"]]
        wrong = table.assign(original_glcm_correlation=table["original_glcm_correlation"] * 1000)
        assert set(predict(saved, wrong)["status"]) == {"failed"}


def test_predicting_and_harmonising_load_neither_scikit_learn_nor_scipys_statistics():
    code = "import sys; from RadiomicsGSPLib import harmonise, predict; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pandas" in loaded and not {"sklearn", "scipy.stats", "matplotlib"} & set(loaded)
