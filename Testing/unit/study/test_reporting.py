"""What reviewers ask for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.study import NAMES, QUICK, SIGNAL, cohort

from RadiomicsGSPLib import model, predict
from RadiomicsGSPLib.report import checklists, scans
from RadiomicsGSPLib.report.checklist_items import CHECKLISTS
from RadiomicsGSPLib.report.study_page import study_page
from RadiomicsGSPLib.study.table.names import feature_name

OPTIONS = QUICK | {"features": NAMES[5:8], "selector": "none", "folds": 2}
TABLE = cohort().assign(
    age=40 + np.arange(40),
    stage=["I", "I", "II", "III"] * 10,
    scanner=["Biograph"] * 10 + ["Discovery"] * 30,
    uptake_minutes=55 + np.arange(40) % 11,
    dose_mbq=[310.5, 386.8, *[np.nan] * 38],
    mask_method="max41",
    exclude=["", "", "moved", *[""] * 37],
)
TABLE.loc[5, "y"] = np.nan
USED = TABLE.drop([2, 5])


@pytest.fixture(scope="module")
def study():
    return model(TABLE, "y", covariates=["age", "stage"], combat="scanner", **OPTIONS)


def test_the_equation_gives_the_model_s_predictions(study):
    coefficients, terms = study["equation"].set_index("term")["coefficient"], {"(intercept)": 1, "age": USED["age"]}
    sites = study["equation_sites"].set_index(["term", "site"])
    for name in NAMES[5:8]:
        factor, offset = sites.loc[name].loc[USED["scanner"]].to_numpy().T
        terms[name] = factor * USED[name] + offset
    terms |= {f"log {name}": np.log(USED[name]) for name in NAMES[:2]}
    terms |= {f"stage: {level.lower()} (against i)": USED["stage"] == level for level in ("II", "III")}
    by_hand = expit(sum(coefficient * terms[term] for term, coefficient in coefficients.items()))
    assert list(by_hand) == pytest.approx(list(predict(study.predictor, USED)["probability"]))


def test_a_model_without_an_equation_has_importances():
    importance = model(TABLE, "y", **OPTIONS | {"classifiers": ["knn"]})["importance"]
    assert importance["name"][0] == "GLCM contrast" and importance["importance"][0] > 2 * importance["importance"][1]


def test_flow_characteristics_and_confusion_count_the_same_patients(study):
    assert study["flow"][["patients", "who"]].to_numpy().tolist() == [[40, ""], [39, "002"], [38, "005"]]
    table = study["characteristics"].set_index(["characteristic", "category", "group"])
    assert table.loc[("Patients", "", "y 1"), "count"] == 19
    assert table.loc[("Age", "", "y 0"), "median"] == USED["age"][USED["y"] == 0].median()
    assert table.loc[("Injected activity (MBq)", "", "all"), "median"] == pytest.approx(348.65)
    assert table.loc[("stage", "II", "all"), "count"] == 9
    assert table.loc[("SUVmax", "", "all"), "q3"] == pytest.approx(USED[NAMES[0]].quantile(0.75))
    (found, missed), (false, _) = counts = study["confusion"].iloc[:, 1:].to_numpy()
    performance = study["performance"].set_index(list(study.saved._fields)).loc[study.saved]
    assert counts.sum() == 38 and found / (found + missed) == pytest.approx(performance["sensitivity"])
    assert found / (found + false) == pytest.approx(performance["precision"])


def test_the_page_says_who_was_left_out_and_how_the_scans_were_made(study):
    page = study_page(study, "", [], [], [])
    assert page.findings == [
        "2 of the table's 40 patients were left out: 002 (excluded as 'moved'); 005 ('y' is missing)."
    ]
    assert "Discovery (30 patients) and Biograph (8 patients)" in page.methods
    assert "59.5 min (median; range 55 to 65)" in page.methods
    assert "max41 (41% of the lesion's maximum)" in next(scans.segmentation(study.lesions))
    names = [feature_name(study.lesions.columns, name) for name in (*NAMES[:2], SIGNAL, "age")]
    assert names == ["SUVmax", "volume", "GLCM contrast", "age"]


def test_the_checklists_are_whole_and_answer_from_the_study(study):
    numbers = {name: [number for number, *_ in items] for name, items in CHECKLISTS.items()}
    assert numbers["CLEAR"] == [str(one) for one in range(1, 59)] and numbers["METRICS"] == numbers["CLEAR"][:30]
    assert len(numbers["TRIPOD+AI"]) == 52 and {int(one.rstrip("abcdefg")) for one in numbers["TRIPOD+AI"]} == {
        *range(1, 28)
    }
    table = checklists.table(study).set_index(["checklist", "item"])
    assert table.loc[("CLEAR", "8"), "status"] == table.loc[("CLEAR", "22"), "status"] == "author"
    assert "ComBat across scanner" in table.loc[("METRICS", "19"), "answer"]
    assert table.loc[("METRICS", "27"), "answer"].startswith("No.")
    assert "38 patients" in table.loc[("TRIPOD+AI", "21"), "answer"] and not pd.isna(table).any(axis=None)
