import json
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support.study import NAMES, QUICK, SIGNAL, binary, cohort, repeated

from RadiomicsGSPLib import InputError, Predictor, SettingsError, model, predict, similarity
from RadiomicsGSPLib.core import workers
from RadiomicsGSPLib.io.tables import write_table
from RadiomicsGSPLib.study.modelling.classifiers import CLASSIFIERS
from RadiomicsGSPLib.study.modelling.learning import Dataset, Steps, run_fold
from RadiomicsGSPLib.study.modelling.resampling import Resampler

ONE_SET = QUICK | {"feature_sets": ["classical"], "selector": "point-biserial"}


def auc_within_folds(y, p, folds):
    parts = [(y[folds == fold], p[folds == fold]) for fold in set(folds) if len(set(y[folds == fold])) == 2]
    return np.average([metrics.roc_auc_score(*part) for part in parts], weights=[sum(y) * sum(1 - y) for y, _ in parts])


@pytest.fixture(scope="module")
def study():
    """The signal is far clearer under max40, so that no version of a library can change the winner."""
    table = repeated(cohort(), "method", ["max40", "manual"], noise=1)
    table.loc[table["method"] == "manual", SIGNAL] -= 2 * table["y"]
    return model(table, "y", classifiers=["lda", "logistic"], repeats=2, selector="point-biserial", jobs=1)


@pytest.fixture(scope="module")
def predictor():
    return model(cohort(), "y", **ONE_SET).predictor


def test_every_method_and_set_stands_beside_the_baselines(study):
    performance = study["performance"]
    assert list(performance["method"].unique()) == ["manual", "max40"]
    sets = ["baseline", "baseline-volume", "baseline-suvmax", "classical", "fractal", "combined"]
    assert list(performance["feature_set"].unique()) == sets
    assert study.best.method == "max40"
    assert set(study["tests"]["factor"]) == {"method", "feature_set", "classifier"}


def test_all_models_share_their_folds(study):
    assert (study["predictions"].groupby("patient")[["fold_1", "fold_2"]].nunique() == 1).all(axis=None)
    assert (study["predictions"]["fold_1"] != study["predictions"]["fold_2"]).any()


def test_metrics_can_be_recomputed_from_the_predictions(study):
    rows = (
        study["predictions"].groupby(["method", "feature_set", "classifier"]).get_group(("manual", "classical", "lda"))
    )
    y, found = rows["outcome"], []
    for p, folds in ((rows[f"probability_{repeat}"], rows[f"fold_{repeat}"]) for repeat in (1, 2)):
        calls = [metrics.accuracy_score, metrics.recall_score, lambda y, c: metrics.recall_score(y, c, pos_label=0)]
        calls += [metrics.precision_score, metrics.f1_score]
        found.append([auc_within_folds(y, p, folds), *(f(y, p >= 0.5) for f in calls), metrics.brier_score_loss(y, p)])
    row = study["performance"].query("method == 'manual' and feature_set == 'classical'").iloc[0]
    names = ["auc", "accuracy", "sensitivity", "specificity", "precision", "f_score", "brier"]
    assert list(row[names]) == pytest.approx(np.mean(found, axis=0))


def test_the_paired_difference_from_a_useless_baseline_is_clear(study):
    row = study["differences"].query("method == 'max40' and feature_set == 'classical'")
    row = row.query("versus_feature_set == 'baseline'").iloc[0]
    assert 0 < row["low"] < row["auc_difference"] < row["high"]


def test_a_draw_scores_the_resampled_patients_with_ties():
    rng = np.random.default_rng(0)
    y, patients, p = np.arange(60) % 2, np.arange(60) // 3, rng.random(60).round(1)
    outcome, resampler = binary(y), Resampler(patients, patients[None] % 3, 0)
    rows = np.arange(60).repeat(resampler.weights[0].astype(int))
    assert len(rows) == 60 and np.ptp(resampler.weights.reshape(-1, 3), axis=1).max() == 0
    assert resampler.draws(outcome.score, p[None])[0, 0] == pytest.approx(
        auc_within_folds(y[rows], p[rows], patients[rows] % 3)
    )
    curve = outcome.curves(p[None], resampler)["roc"]
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(auc_within_folds(y, p, patients % 3), abs=0.01)


def test_the_best_of_useless_models_is_corrected_downwards():
    optimism = model(cohort(effect=0), "y", **QUICK | {"classifiers": ["lda", "logistic"], "selector": "none"})[
        "optimism"
    ]
    assert optimism["models"].item() == 6
    assert optimism["corrected_auc"].item() < optimism["best_auc"].item() - 0.02
    assert optimism["low"].item() < 0.5


def test_perturbed_copies_failed_rows_and_row_order_change_nothing():
    table = cohort()
    failed = pd.DataFrame([{"patient": "900", "status": "failed", "y": 1, "perturbation": 0}])
    messy = pd.concat([repeated(table, "perturbation", [0, 1, 2]), failed]).sample(frac=1, random_state=0)
    clean, result = model(table, "y", **ONE_SET), model(messy, "y", **ONE_SET)
    pd.testing.assert_frame_equal(clean["performance"], result["performance"])
    assert "1 row was left out: extraction failed." in result.notes
    assert any(note.startswith("80 rows were left out: only perturbation '0'") for note in result.notes)


def test_a_family_that_is_mostly_empty_is_left_out_and_gives_no_baseline():
    table = cohort()
    table.loc[19:, ["original_pet_mtv", *NAMES[-2:]]] = np.nan
    study = model(table.assign(original_morphology_volume=np.arange(40) % 7 + 1), "y", **QUICK)
    assert study["performance"].set_index("feature_set")["auc"]["classical"] > 0.85
    assert study.feature_sets == {"classical": 10} and "mostly_empty" in [note.code for note in study.notes]
    assert study.baselines["baseline"] == ["original_morphology_volume", "original_pet_suv_max"]


def test_workers_give_the_same_results(monkeypatch):
    alone, seen = model(cohort(), "y", **ONE_SET)["predictions"], []
    monkeypatch.setattr(workers, "time", SimpleNamespace(perf_counter=count(0, 100).__next__, monotonic=time.monotonic))
    study = model(cohort(), "y", **ONE_SET | {"jobs": 2}, progress=lambda *done: seen.append(done))
    pd.testing.assert_frame_equal(study["predictions"], alone)
    assert seen == [(done, 25) for done in range(1, 26)]


@pytest.mark.parametrize(("negative", "positive"), [("No", "yes"), ("low", "HIGH"), ("0.0", "1.0"), (False, True)])
def test_customary_outcomes_need_no_positive_class(negative, positive):
    table = cohort(20).assign(y=[negative, positive] * 9 + ["", "NA"])
    study = model(table, "y", features=SIGNAL, **ONE_SET)
    assert list(study["predictions"]["outcome"][:4]) == [0, 1, 0, 1]
    assert "2 rows were left out: 'y' is missing." in study.notes


def test_a_table_without_baseline_columns_gets_a_note_and_never_learns_from_its_outcome():
    study = model(cohort()[["patient", "y", SIGNAL]].rename(columns={SIGNAL: "a"}), "y", features="*", **QUICK)
    assert study.lesions.names == ["a"]
    assert list(study["performance"]["feature_set"]) == ["all"]
    assert "baseline of volume and SUVmax was skipped" in study.notes[0]


def test_a_site_that_goes_with_the_outcome_is_pointed_out():
    table = cohort().assign(site=lambda table: table["y"])
    assert any("may have learnt the scanner" in note for note in model(table, "y", **ONE_SET).notes)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": ["benign", "malignant"] * 20}, {}, "Say so with the option 'positive'"),
        ({"y": ["benign", "malignant"] * 20}, {"positive": "malign"}, "Did you mean 'malignant'"),
        ({"y": [0, 1] * 19 + [0, 2]}, {}, "has 3: 0, 1 and 2, the rarest on line 41"),
        ({"y": [1] * 3 + [0] * 37}, {}, "too few events"),
        ({"site": ["A"] * 39 + ["B"]}, {"combat": "site"}, "has one from B"),
        ({"site": ["A", "B"] * 20}, {"combat": "site"}, "site decides the outcome"),
        ({}, {"baseline": ["y"]}, "its own baseline"),
    ],
)
def test_unusable_designs_are_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        model(cohort().assign(**change), "y", **QUICK, **options)


@pytest.mark.parametrize("options", [{"classifiers": ["svm"]}, {"selector": "x"}, {"folds": 1}, {"threshold": 50}])
def test_unusable_options_are_refused(options):
    with pytest.raises(SettingsError):
        model(cohort(), "y", **options)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_saved_model_predicts_new_patients_as_before(classifier, tmp_path):
    train, new = (cohort(30, seed).assign(site=["A", "A", "B"] * 10) for seed in (0, 1))
    options = ONE_SET | {"classifiers": [classifier], "folds": 2, "combat": "site"}
    fitted = model(train.drop(columns=NAMES[:2]), "y", **options).predictor
    fitted.save(tmp_path / "model.json")
    result = predict(tmp_path, new[["patient", "segment", "settings_hash", "site", *fitted.features]])
    pd.testing.assert_frame_equal(result, predict(fitted, new))
    assert metrics.roc_auc_score(new["y"], result["probability"]) > 0.75
    both = pd.concat([train, new])
    dataset = Dataset(both[NAMES[2:-2]].to_numpy(), binary(both["y"]), np.arange(60), both["site"].to_numpy())
    (expected,), _ = run_fold(dataset, np.arange(30), np.arange(30, 60), Steps((classifier,), "point-biserial", 0.9, 0))
    assert list(result["probability"]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_models_saved_under_scikit_learn_1_6_predict_the_same(classifier):
    """The files hold format 1, which every release must read: never write them again."""
    folder = Path(__file__).parent / "models"
    found = predict(folder / f"{classifier}.json", folder / "table.csv")["probability"]
    assert list(found) == pytest.approx(list(pd.read_csv(folder / "table.csv")[classifier]), abs=1e-9)


def test_predict_keeps_failed_rows_and_marks_gaps(predictor):
    table = cohort(4, seed=1)
    table.loc[1, NAMES] = np.nan
    result = predict(predictor, table)
    assert list(result["status"]) == ["ok", "failed", "ok", "ok"]
    assert list(result["probability"].isna()) == [False, True, False, False]
    assert list(result["patient"]) == ["000", "001", "002", "003"]


def test_predict_takes_only_the_method_it_was_trained_on(study):
    assert set(predict(study.predictor, repeated(cohort(), "method", ["manual", "max40"]))["method"]) == {"max40"}
    with pytest.raises(InputError, match="takes the method 'max40' only"):
        predict(study.predictor, cohort().assign(method="manual"))


def test_our_table_without_a_method_is_manual(study, predictor):
    with pytest.raises(InputError, match="takes the method 'max40' only"):
        predict(study.predictor, cohort())
    assert list(predict(predictor, cohort(4).assign(method=["", "Manual", "max40", "manual"]))["line"]) == [2, 3, 5]


def test_predict_takes_only_the_winning_level_of_any_column():
    table = repeated(cohort(), "contour", ["good", "bad"], noise=9)
    fitted = model(table, "y", by="contour", **ONE_SET).predictor
    assert set(predict(fitted, table)["contour"]) == {"good"}
    with pytest.raises(InputError, match="no 'contour' column"):
        predict(fitted, cohort())


def test_predict_refuses_another_unit(tmp_path):
    fitted, table = model(cohort().assign(unit="SUV"), "y", **ONE_SET).predictor, cohort(2)
    assert len(predict(fitted, table.assign(unit=["SUV", ""]))) == 2
    write_table(tmp_path / "extract.csv", list(table), table.to_dict("records"), {"image": {"unit": "HU"}})
    for other in (table.assign(unit=["SUV", "HU"]), tmp_path / "extract.csv"):
        with pytest.raises(InputError, match="in SUV, and these are in HU"):
            predict(fitted, other)


def test_predict_compares_pyradiomics_settings():
    def made(settings):
        return cohort().drop(columns="settings_hash").assign(diagnostics_Configuration_Settings=settings)

    fitted = model(made([f"{{'binWidth': 25, 'label': {label}}}" for label in range(40)]), "y", **ONE_SET).predictor
    assert len(predict(fitted, made("{'label': 7, 'binWidth': 25.0}"))) == 40
    for settings in ("{'binWidth': 25.05}", "{'binWidth': 25, 'normalize': True}", "{}", "", "{'binWi"):
        with pytest.raises(InputError, match="other settings than the model's"):
            predict(fitted, made(settings))


def test_predictions_keep_the_named_patient_and_lesion_columns():
    table = cohort().rename(columns={"patient": "ID", "segment": "ROI"})
    study = model(table, "y", patient="ID", lesion="ROI", **ONE_SET)
    assert predict(study.predictor, table)[["ID", "ROI"]].equals(table[["ID", "ROI"]])
    assert study["predictions"][["patient", "segment"]].iloc[0].tolist() == ["000", "tumour"]


def test_a_second_reader_of_some_lesions_costs_no_patient():
    table = repeated(cohort(), "reader", "BA")
    study = model(table[32:], "y", **ONE_SET)
    assert study.options.by is None and list(study.lesions.texts("reader")) == ["A"] * 40
    assert len(model(table[19:60], "y", **ONE_SET).lesions) == len(similarity(table[19:60], top=1).lesions) == 40
    assert model(table[2:], "y", **ONE_SET).options.by == "reader"
    with pytest.raises(InputError, match="too few lesions have every reader to compare them: 1"):
        model(table[19:60], "y", by="reader", **ONE_SET)


def test_a_wild_value_is_survived_or_refused_with_its_line():
    table = cohort()
    table.loc[3, SIGNAL] = 1e45
    options = ONE_SET | {"classifiers": ["adaboost"], "selector": "none", "folds": 2}
    assert predict(model(cohort(), "y", **options).predictor, table)["status"][3] == "failed"
    assert model(table, "y", **options)["performance"]["auc"].notna().all()
    with pytest.raises(InputError, match="on line 5"):
        model(table.replace(1e45, 1e200), "y", **options)


def test_lda_finds_a_feature_that_is_constant_within_each_class():
    table = cohort().assign(**{SIGNAL: lambda table: table["y"]})
    row = model(table, "y", features=SIGNAL, **ONE_SET)["performance"].iloc[-1]
    assert row["auc"] == row["accuracy"] == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.assign(settings_hash="s2"), "other settings than the model's"),
        (lambda table: table.drop(columns="settings_hash"), "no settings_hash"),
        (lambda table: table.drop(columns=SIGNAL), f"needs {SIGNAL}"),
    ],
)
def test_predict_refuses_a_table_made_otherwise(predictor, spoil, message):
    with pytest.raises(InputError, match=message):
        predict(predictor, spoil(cohort()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_format": 99}, "Update RadiomicsGSP"),
        ({"predictor": {}}, "not a usable"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(predictor, change, message, tmp_path):
    path = tmp_path / "model.json"
    predictor.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Predictor.load(path)
