"""Several patients in one sitting."""

import slicer
from gestures import answer, choose_file, click, names, press
from playing import FOLDER, scenario
from RadiomicsGSPSlicer.scene import volumes
from RadiomicsGSPSlicer.selftest import settle

LESION = [-42, -77.5, 62.5]


def start(ui, work, reader):
    press(ui.images.start)
    dialog = ui.images.question
    dialog.scans.currentPath, dialog.folder.currentPath = str(FOLDER / "export"), str(FOLDER / work)
    dialog.reader.setEditText(reader)
    press(dialog.start)


def listed(ui, column=2):
    return [ui.images.list.item(line, column).text() for line in range(ui.images.list.rowCount)]


def more(ui, name):
    ui.images.actions[name].trigger()
    settle(ui)


@scenario
def two_patients_who_look_alike_are_told_apart_in_the_load_dialog(ui, bench):
    choose_file(ui.images.dicom, FOLDER / "export")
    dialog = ui.images.dialog
    assert ("3 examinations" in dialog.notice.text, dialog.table.item(0, 0).text()) == (True, "H4000")
    press(dialog.load)
    assert (bench.pet, dialog.notice.text) == (None, "Tick the series to load.")
    dialog.window.reject()


@scenario
def a_worklist_is_saved_taken_up_again_and_kept_from_a_second_reader(ui, bench):
    start(ui, "work", "Ann")
    assert ui.banner.who.text.startswith("H4000 · Doe, Jane · 2024-09-01")
    click(LESION)
    press(ui.images.save)
    assert (ui.banner.who.text[:5], names(), len(volumes.candidates(bench.scene))) == ("H4001", [], 2)
    click(LESION)
    press(ui.images.demo)
    assert not ui.images.save.visible
    slicer.mrmlScene.Clear()
    more(ui, "close")
    press(ui.images.resume)
    assert (ui.banner.who.text[:5], len(names()), listed(ui)) == ("H4001", 1, ["done", "begun", "to do"])
    press(ui.images.save)
    slicer.app.processEvents()
    assert (bench.pet, "Weight" in ui.images.dialog.notice.text) == (None, True)
    ui.images.dialog.options.fields["weight"].text = "81"
    press(ui.images.dialog.load)
    assert "81 kg" in ui.banner.facts.text
    press(ui.images.save)
    assert "having none" in answer("Save")
    assert (listed(ui), listed(ui, 3), bench.pet) == (["done"] * 3, ["1", "1", "0"], None)
    assert len(bench.worklist.table.read_text(encoding="utf-8").splitlines()) == 4
    ui.images.list.selectRow(0)
    ui.images.list.cellActivated(0, 0)
    settle(ui).features.open_page()
    assert settle(ui).features.results.lesions.rowCount == 1
    start(ui, "work", "Bo")
    assert (names(), listed(ui)) == ([], ["to do"] * 3)
    click(LESION)
    press(ui.images.skip)
    assert listed(ui) == ["begun", "to do", "to do"]
    more(ui, "close")
