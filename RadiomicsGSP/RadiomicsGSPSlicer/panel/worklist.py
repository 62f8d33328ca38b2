"""The worklist: its patients with their progress, and Save and next."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError, RadiomicsError
from RadiomicsGSPLib.io.options import ReadOptions

from ..installing import install_with_consent
from ..scene.words import worded
from ..worklist import overview
from ..worklist.examinations import Examination
from ..worklist.folder import Worklist, open_worklist, readers_in
from ..worklist.reading import Opened, given, read_examination
from ..worklist.working import Working
from . import widgets
from .images import ImagesStep
from .jobs import Runner
from .reading import ReadingDialog
from .worklist_dialog import WorklistDialog

_LAST = "RadiomicsGSP/LastWorklist", "RadiomicsGSP/LastReader"
_DRAFT_MILLISECONDS = 1000


class PatientsStep(ImagesStep):
    """The Patients tab: one study loaded by hand, or a worklist."""

    bench: Working

    def __init__(self, bench: Working, ready: Callable[[bool], None], use_table: Callable[[Path], None]) -> None:
        """``use_table`` hands the table of all readers to the studies."""
        super().__init__(bench, ready)
        self._use_table, self._flags, self._listed = use_table, dict[str, str](), (list[list[str]](), -1)
        self.trouble, self.table_notice = widgets.Notice(), widgets.Notice()
        self.measuring = Runner(self.table_notice, text=_("Writing the table: %v of %m scans"))
        self.start = self.button(_("Worklist…"), _("Go through every patient of a folder"), self._ask_worklist)
        self.resume = self.button("", _("Take up the last worklist where it was left"), self._resume)
        self.resume.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.summary = widgets.label()
        self.more = widgets.button(_("More"), "", lambda: None)
        self.more.setMenu(qt.QMenu(self.more))
        self.actions = {
            name: self._action(title, action)
            for name, title, action in (
                ("correct", _("Correct weight, dose or times…"), self._correct),
                ("discard", _("Discard changes"), self._ask_discard),
                ("update", _("Update the table"), self.update_table),
                ("readers", _("Compare readers"), self._compare_readers),
                ("search", _("Look for new patients"), self._search_again),
                ("close", _("Close the worklist"), partial(self._use, None)),
            )
        }
        self.list = widgets.table()
        self.list.minimumHeight = 150
        self.list.toolTip = _("Double-click a patient to open them")
        self.list.connect("cellActivated(int,int)", self.notice.guard(self._open_selected))
        self.form.addRow(widgets.row(self.start, self.resume, self.summary, self.more, stretch=[1, 2]))
        for widget in (self.list, self.measuring.widget):
            self.form.addRow(widget)
        self.position = qt.QLabel()
        self.skip = widgets.button(_("Skip"), _("Keep this patient for later"), self.trouble.guard(self._skip))
        self.save = widgets.button(
            _("Save and next"),
            _("Save this patient's segments and rows, free the images, and load the next patient"),
            self.trouble.guard(self._ask_save),
        )
        self.save.setStyleSheet("font-weight: bold")
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._tick)

    def _action(self, title: str, action: Callable[[], None]) -> Any:
        entry = self.more.menu().addAction(title)
        entry.connect("triggered()", self.notice.guard(action))
        return entry

    @property
    def busy(self) -> bool:
        return self.runner.busy or self.measuring.busy

    def refresh(self) -> None:
        super().refresh()
        worklist, current = self.bench.worklist, self.bench.examination
        for widget in (self.summary, self.more, self.list):
            widget.visible = worklist is not None
        folder, reader = (qt.QSettings().value(key) for key in _LAST)
        self.resume.visible = worklist is None and bool(folder and reader) and Path(folder).is_dir()
        self.resume.text = _("Continue {name} as {reader}").format(name=Path(folder or "").name, reader=reader)
        self.position.visible = self.skip.visible = self.save.visible = current is not None
        if worklist is None:
            return
        self.summary.text = overview.summary(worklist)
        self.actions["correct"].enabled = self.actions["discard"].enabled = current is not None
        self.actions["readers"].enabled = len(readers_in(worklist.folder)) > 1
        line = worklist.examinations.index(current) if current else -1
        self.position.text = f"{line + 1}/{len(worklist.examinations)}"
        self._show_list(overview.rows(worklist, self._flags), line)

    def _show_list(self, rows: list[list[str]], current: int) -> None:
        if (rows, current) == self._listed:
            return
        self._listed = rows, current
        widgets.set_headers(self.list, overview.headings(), len(rows))
        for line, row in enumerate(rows):
            for column, text in enumerate(row):
                item = widgets.put(self.list, line, column, text, text)
                font = item.font()
                font.setBold(line == current)
                item.setFont(font)
        widgets.fit_columns(self.list)
        self.list.selectRow(current)

    def reset(self) -> None:
        """The table goes on being measured."""
        super().reset()
        self.keep_draft()

    def close(self) -> None:
        self.keep_draft()
        self._timer.stop()
        self.measuring.close()
        super().close()

    def _tick(self) -> None:
        """Also while other modules are open, since they can edit the segments; but not in a half-closed scene."""
        if not (qt.QApplication.mouseButtons() or self.bench.scene.IsBatchProcessing()):
            self.keep_draft()

    def keep_draft(self) -> None:
        try:
            if self.bench.keep_draft():
                self.trouble.clear()
                self.refresh()
        except RadiomicsError as error:
            self.trouble.show(_("Your changes are not saved. {why}").format(why=worded(error.note)), "error")

    def _ask_worklist(self) -> None:
        if install_with_consent("cohort"):
            self.question = WorklistDialog(self.load_worklist)

    def _resume(self) -> None:
        folder, reader = (qt.QSettings().value(key) for key in _LAST)
        if install_with_consent("cohort"):
            self.load_worklist(Path(folder), None, reader)

    def _search_again(self) -> None:
        if worklist := self.bench.worklist:
            self.load_worklist(worklist.folder / worklist.roster.scans, worklist.folder, worklist.reader)

    def load_worklist(self, scans: Path, folder: Path | None, reader: str, contours: bool | None = None) -> None:
        self.runner.start(lambda progress: open_worklist(scans, folder, reader, contours, progress), self._use)

    def _use(self, worklist: Worklist | None) -> None:
        earlier = self.bench.worklist
        self.bench.use_worklist(worklist)
        if not (earlier and worklist and earlier.home == worklist.home):  # a new run would find the table locked
            self.measuring.cancel()
        self.table_notice.clear()
        self._flags = overview.flags_of(worklist) if worklist else {}
        self.refresh()
        if worklist is None:
            self._timer.stop()
            return
        self._timer.start(_DRAFT_MILLISECONDS)
        for key, value in zip(_LAST, (str(worklist.folder), worklist.reader), strict=True):
            qt.QSettings().setValue(key, value)
        qt.QSettings().sync()
        if not worklist.table_is_current:
            self.update_table()
        self._go_on(worklist.next_after())

    def _open_selected(self) -> None:
        if self.bench.worklist and (line := self.list.currentRow()) >= 0:
            self.open(self.bench.worklist.examinations[line])

    def _go_on(self, examination: Examination | None) -> None:
        if examination:
            self.open(examination)
        else:
            self.bench.end_visit()
            self.open_page()
            self.notice.show(_("Every patient is done. Go on under Studies."))

    def open(self, examination: Examination, series: str = "") -> None:
        """The last patient goes first, so that no click meant for this one can land on them."""
        worklist = self.bench.worklist
        assert worklist
        self.bench.end_visit()
        self.trouble.clear()
        self.open_page()
        stored, _folder = worklist.latest(examination)
        choices = {f"{each.description} ({each.files})": each.uid for each in examination.choices}
        if len(choices) > 1 and not series and (stored is None or stored.image not in choices.values()):
            text = _("{patient} has several series. Which one is to be measured?").format(
                patient=examination.patient_id
            )
            chosen = partial(self._open_series, examination, choices)
            self.question = widgets.ask_choice(_("Series"), text, list(choices), chosen)
            return
        self._read(examination, series, "", None)

    def _open_series(self, examination: Examination, choices: dict[str, str], title: str) -> None:
        with self.notice.catching():
            self.open(examination, choices[title])

    def _read(self, examination: Examination, series: str, suv: str, reading: ReadOptions | None) -> None:
        worklist = self.bench.worklist
        assert worklist
        self.bench.end_visit()
        self._reading_dialog(examination, series, reading)
        self.notice.show(_("Loading {patient}…").format(patient=examination.patient_id))
        work = partial(read_examination, worklist, examination, series, suv, reading)
        self.runner.start(lambda progress: work(), self._arrived, partial(self._failed, examination))

    def _failed(self, examination: Examination, error: BaseException) -> bool:
        if not isinstance(error, RadiomicsError):
            return False
        text = _("{patient} could not be opened. {why}").format(patient=examination.patient_id, why=worded(error.note))
        self.notice.show(text, "error")
        self._reopen(error)
        return True

    def _arrived(self, opened: Opened) -> None:
        self.bench.begin_visit(opened)
        self.notice.show(worded(opened.examination.doubt, *opened.problems).strip(), "warning")
        self.show(just_loaded=True)

    def _reading_dialog(self, examination: Examination, series: str, reading: ReadOptions | None) -> ReadingDialog:
        def accepted(_series: list[Any], suv: str, options: ReadOptions) -> None:
            with self.notice.catching():
                self._read(examination, series, suv, options)

        worklist, dialog = self.bench.worklist, self._new_dialog(accepted, [])
        assert worklist
        stored, _folder = worklist.latest(examination)
        dialog.window.windowTitle = _("Reading options for {patient}").format(patient=examination.patient_id)
        dialog.options.fill(
            worklist.choices.get("suv", "SUV"), given(reading) if reading else stored.reading if stored else {}
        )
        return dialog

    def _correct(self) -> None:
        if examination := self.bench.examination:
            self._reading_dialog(examination, "", None).open()

    def _ask_discard(self) -> None:
        if examination := self.bench.examination:
            text = _("Drop what was done on {patient} since they were last saved?")
            discard = self.notice.guard(partial(self._discard, examination))
            widgets.ask_whether(text.format(patient=examination.patient_id), _("Discard"), discard)

    def _discard(self, examination: Examination) -> None:
        self.bench.end_visit(discard=True)
        self.open(examination)

    def _skip(self) -> None:
        worklist, current = self.bench.worklist, self.bench.examination
        following = worklist.next_after(current) if worklist else None
        if following is None or following == current:
            raise InputError(_("No other patient is left to do."))
        self.open(following)

    def _ask_save(self) -> None:
        if not install_with_consent("cohort"):
            return
        if self.bench.lesion_count():
            self._save()
        else:
            text = _("No lesion is outlined and visible. Save this patient as having none?")
            widgets.ask_whether(text, _("Save"), self.trouble.guard(self._save))

    def _save(self) -> None:
        worklist, current = self.bench.worklist, self.bench.examination
        assert worklist
        before = worklist.recipe
        self.table_notice.clear()
        self.bench.save_patient()
        self.update_table()
        if before[0] and before != worklist.recipe:
            self.table_notice.show(_("The choices under Results have changed. The table takes them for all patients."))
        self._go_on(worklist.next_after(current))

    def update_table(self, overwrite: bool = False) -> None:
        """In the background. What is saved meanwhile is measured by a further run."""

        def done(worklist: Worklist, nothing: None) -> None:
            self._flags = overview.flags_of(worklist)
            self.refresh()
            if not worklist.table_is_current:
                self.update_table()

        if (worklist := self.bench.worklist) and not self.measuring.busy:
            if self.table_notice.kind == "error":
                self.table_notice.clear()
            failed = partial(self._offer_to_replace, worklist.home, self.update_table)
            self.measuring.start(partial(worklist.update_table, overwrite=overwrite), partial(done, worklist), failed)

    def _compare_readers(self, overwrite: bool = False) -> None:
        if worklist := self.bench.worklist:
            failed = partial(self._offer_to_replace, worklist.folder / "all-readers", self._compare_readers)
            self.runner.start(partial(self.bench.compare_readers, overwrite=overwrite), self._use_table, failed)

    def _offer_to_replace(self, folder: Path, again: Callable[[bool], None], error: BaseException) -> bool:
        """If the user has edited the table or the manifest. The segments are safe either way."""
        if not isinstance(error, RadiomicsError):
            return False
        text = _("The segments are saved, but the table is not up to date. {why}").format(why=worded(error.note))
        self.table_notice.show(text, "error")
        if error.code == "not_own_output":
            widgets.ask_to_replace([folder / "manifest.csv", folder / "features.csv"], again)
        return True
