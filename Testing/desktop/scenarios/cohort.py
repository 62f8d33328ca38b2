"""Cohorts and studies."""

from pathlib import Path

import slicer
from gestures import NECROTIC, answer, choose_file, pick, press
from playing import FOLDER, scenario
from RadiomicsGSPSlicer.scene import volumes
from RadiomicsGSPSlicer.selftest import settle


@scenario
def a_cohort_is_cancelled_resumed_and_its_row_opened(ui, bench):
    cohort = ui.cohort
    cohort.manifest.currentPath = str(FOLDER / "manifest.csv")
    pick(cohort.preset, "pet")
    cohort.run.click()
    while cohort.running.busy and not (cohort.running.bar.visible and cohort.running.bar.maximum):
        slicer.app.processEvents()
    press(cohort.running.cancel_button)
    assert "Stopped" in cohort.notice.text
    press(cohort.run)
    assert (cohort.table.rowCount, cohort.notice.text.splitlines()[0]) == (7, "Wrote 7 rows, of which 1 failed.")
    (table := Path(cohort.output.currentPath)).write_text("outcomes typed in by hand")
    press(cohort.run)
    answer("Cancel")
    assert table.read_text() == "outcomes typed in by hand"
    press(cohort.run)
    assert table.name in answer("Replace")
    for line in (0, 1):
        cohort.table.selectRow(line)
        press(cohort.open)
    assert [node.GetName() for node in volumes.candidates(bench.scene)] == ["P1"]
    assert ui.features.preset.currentText == "PET in SUV"
    press(ui.features.compute)
    from RadiomicsGSPLib.io.tables import read_table

    row = read_table(cohort.output.currentPath).rows[1]
    assert bench.results.rows[0]["settings_hash"] == row["settings_hash"]
    assert abs(bench.results.rows[0]["original_glcm_contrast"] / float(row["original_glcm_contrast"]) - 1) < 1e-9


@scenario
def the_demo_cohort_is_measured_and_offered_to_the_studies(ui, bench):
    choose_file(ui.cohort.demo, FOLDER)
    assert ui.cohort.notice.text.startswith("Wrote 40 rows, of which 0 failed.")
    assert ui.studies.session.files["table"] == ui.cohort.output.currentPath


@scenario
def studies_go_from_a_table_to_a_prediction_on_screen(ui, bench):
    def run(kind, **texts):
        pick(studies.kind, kind)
        for name, text in texts.items():
            studies.options.fields[name].text = text
        press(studies.run)
        assert studies.notice.kind != "error", studies.notice.text

    bench.install("studies")
    studies, folder = ui.studies, FOLDER / "studies-input"
    folder.mkdir()
    lines = (FOLDER / "manifest.csv").read_text().splitlines()[:-1]
    (folder / "manifest.csv").write_text("\n".join(lines))
    (folder / "clinical.csv").write_text("ID,relapse,age\n" + "".join(f"P{n},{n % 2},{50 + n}\n" for n in range(6)))
    bench.load_demo()
    bench.configure("pet", overrides={"families": "pet,statistics"})
    ui.cohort.manifest.currentPath = str(folder / "manifest.csv")
    pick(ui.cohort.preset, "")
    press(ui.cohort.run)
    run("robustness")
    assert "ICC" in studies.findings.text and studies.found.report.is_file()
    pick(studies.kind, "model")
    studies.paths["clinical"].currentPath = str(folder / "clinical.csv")
    menu = settle(ui).studies.options.open_list("outcome")
    next(action for action in menu.actions() if action.text == "relapse").trigger()
    menu.close()
    assert not studies.options.fields["folds"].visible
    run("model", folds="2", repeats="1", classifiers="lda", covariates="age")
    bench.segment(NECROTIC)
    run("predict")
    assert "'Age'" in studies.prediction.notice.text
    studies.prediction.values.fields["age"].text = "53"
    press(studies.run)
    assert studies.prediction.result.text.startswith("The patient (by Lesion 1)")
    bench.load_demo()
    assert (settle(ui).studies.prediction.result.text, studies.prediction.values.fields) == ("", {})
