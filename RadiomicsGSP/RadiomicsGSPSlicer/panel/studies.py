"""Studies of a cohort's table, run in a separate process."""

import html
from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError

from .. import wheels
from ..installing import install_with_consent
from ..scene.workbench import Workbench
from ..studies import forms
from ..studies.findings import Findings
from ..studies.kinds import ANALYSIS_PACKAGES, KINDS, titles
from ..studies.session import Session
from . import widgets
from .jobs import Runner
from .options_form import OptionsForm, field_grid
from .prediction import PredictionPart
from .step import Step

_PREDICT = "predict"
_FINDING = '<p style="margin: 3px 0 3px 10px; text-indent: -10px">•&nbsp;{}</p>'


class StudiesStep(Step):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(_("Studies"))
        self.bench, self.session, self._kind_shown = bench, Session(), ""
        self._read: tuple = ()
        kinds = [(title, name) for name, (title, _question) in titles().items()]
        self.kind = self.combo(_("What to find out"), self._show_kind, [*kinds, (_("Apply a model"), _PREDICT)])
        self.run = self.button(_("Run"), _("You can go on working meanwhile"), self._run)
        self.run.setStyleSheet("font-weight: bold")
        self.question, self.lacking, self.summary = widgets.label(), widgets.Notice(), widgets.Notice()
        self.install = self.button(_("Install…"), _("Asks before it downloads anything"), self._install)
        self.paths = {
            "model": widgets.path_edit(_("The model.json of a model study"), _("Models") + " (*.json)"),
            "table": widgets.path_edit(_("Features, as the worklist, Cohort or another tool wrote them")),
            "clinical": widgets.path_edit(_("Optional: one row for each patient, with outcomes or sites")),
            "manifest": widgets.path_edit(_("The list of images and masks from which the table was made")),
        }
        self.options, self.prediction = OptionsForm(), PredictionPart(bench)
        self.reading = Runner(self.summary)
        self.report = self.button(
            _("Open report"), _("In your web browser"), lambda: widgets.open_outside(self.found.report)
        )
        self.folder = self.button(
            _("Open folder"), _("Tables and figures"), lambda: widgets.open_outside(self.found.folder)
        )
        self.earlier = self.button(
            _("Earlier results"),
            _("The folder with all studies of this table"),
            lambda: widgets.open_outside(self.session.earlier()),
        )
        self.findings, self.notes = widgets.label(), widgets.label()
        self.findings.textFormat = qt.Qt.RichText
        self.notes.setStyleSheet("color: gray")
        self.outcome = qt.QWidget()
        self.runner.cancel_button.connect("clicked()", lambda: self.notice.show(_("Stopped.")))
        self._lay_out()
        for name, edit in self.paths.items():
            edit.connect("currentPathChanged(QString)", partial(self._choose, name))

    def _lay_out(self) -> None:
        column, files = qt.QVBoxLayout(), qt.QWidget()
        column.setSpacing(4)
        column.addLayout(widgets.row(self.kind, self.run, stretch=[0]))
        column.addWidget(self.question)
        column.addLayout(widgets.row(self.lacking.widget, self.install, stretch=[0]))
        for widget in (self.runner.widget, self.notice.widget, self.outcome, files, self.summary.widget):
            column.addWidget(widget)
        column.addWidget(self.options.widget)
        column.addLayout(widgets.row(self.options.more, qt.QWidget(), self.earlier, stretch=[1]))
        column.addWidget(self.prediction.box)
        column.addStretch(1)
        self.form.addRow(column)
        grid = field_grid(files)
        self._labels = {name: qt.QLabel(f"{forms.label_of(name)}:") for name in self.paths}
        for line, (name, edit) in enumerate(self.paths.items()):
            grid.addWidget(self._labels[name], line, 0)
            grid.addWidget(edit, line, 1)
        layout = qt.QVBoxLayout(self.outcome)
        layout.setContentsMargins(0, 0, 0, 6)
        layout.addLayout(widgets.row(self.report, self.folder, qt.QWidget(), stretch=[2]))
        for label in (self.findings, self.notes):
            label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
            layout.addWidget(label)

    @property
    def busy(self) -> bool:
        return self.runner.busy or self.reading.busy or self.prediction.busy

    @property
    def found(self) -> Findings:
        return self.session.findings[widgets.value(self.kind)]

    def reset(self) -> None:
        """A study is of no one patient, so it goes on."""
        self.prediction.reset()

    def close(self) -> None:
        for runner in (self.runner, self.reading, self.prediction.runner):
            runner.close()

    def use_table(self, table: Path, manifest: Path | None = None) -> None:
        self.session.follow(self.bench.worklist)
        self.session.use_table(table, manifest)
        self.refresh()

    def shown(self) -> None:
        self._show_kind()

    def refresh(self) -> None:
        if not self.in_view:
            return
        self.session.follow(self.bench.worklist)
        for name, edit in self.paths.items():
            if edit.currentPath != self.session.files[name]:
                edit.currentPath = self.session.files[name]
        if self._kind_shown in KINDS:
            self._read_table()
        self._show_findings()

    def enable(self) -> None:
        for widget in (self.run, self.kind, self.options.widget, *self.paths.values()):
            widget.enabled = not self.runner.busy

    def _choose(self, name: str, path: str) -> None:
        self.session.choose(name, path)
        self.refresh()

    def _packages(self) -> tuple[str, ...]:
        kind = KINDS.get(widgets.value(self.kind))
        return (*(kind.packages if kind else ANALYSIS_PACKAGES), *wheels.groups_for(*self.session.files.values()))

    def _install(self) -> None:
        install_with_consent(*self._packages())
        self._show_kind()

    def _show_kind(self) -> None:
        kind, lacking = widgets.value(self.kind), bool(wheels.missing(*self._packages()))
        self.session.texts[self._kind_shown] = self.session.texts.get(self._kind_shown, {}) | self.options.texts()
        self._kind_shown, self._read = "" if lacking else kind, ()
        question = _("Predicts the outcome for the lesions on screen. For research: this is not a medical device.")
        self.question.text = titles()[kind][1] if kind in KINDS else question
        self.lacking.show(_("This needs Python packages that Slicer does not include.") if lacking else "")
        self.install.visible, self.prediction.box.visible = lacking, kind == _PREDICT
        for name, edit in self.paths.items():
            edit.visible = self._labels[name].visible = name in self.session.files_of(kind)
        self.reading.cancel()
        self.summary.clear()
        self.options.build([], {})
        self.refresh()

    def _read_table(self) -> None:
        """For the form's lists, whenever a file or its content is new."""
        kind = self._kind_shown
        if (stamp := self.session.stamp(kind)) == self._read:
            return
        self._read = stamp
        self.summary.clear()
        self._show_contents(forms.Contents())
        if self.session.can_read(kind) and install_with_consent(*self._packages()):
            self.summary.show(_("Reading…"))
            self.reading.start(self.session.reader(kind), self._show_contents)
        else:
            self.reading.cancel()
            if not self.session.files["table"]:
                self.summary.show(_("A table comes from a worklist or from Cohort, which also has a demo."))

    def _show_contents(self, contents: forms.Contents) -> None:
        kind = self._kind_shown
        self.options.contents = contents
        if (declared := forms.declarations(kind, contents)) != self.options.declared:
            self.session.texts[kind] = self.session.texts.get(kind, {}) | self.options.texts()
            self.options.build(declared, self.session.texts[kind])
        if contents.rows:
            self.summary.show(forms.summary(contents), "warning" if contents.notes else "info")

    def _run(self) -> None:
        kind = widgets.value(self.kind)
        if not install_with_consent(*self._packages()):
            return
        if kind != self._kind_shown:
            self._show_kind()
        if kind == _PREDICT:
            self.prediction.apply(self.session.files["model"])
            return
        try:
            work = self.session.start(kind, self.options.options(), self.bench.worklist)
        except RadiomicsError as error:
            self._refused(error)
            return
        self._show_findings()
        self.runner.start(work, partial(self._finished, kind), self._refused)

    def _refused(self, error: BaseException) -> bool:
        if isinstance(error, RadiomicsError):
            self.notice.show(forms.worded(error.note), "error")
            self.options.reveal(option.name for option in error.note.options)
        return isinstance(error, RadiomicsError)

    def _finished(self, kind: str, findings: Findings) -> None:
        self.session.keep(kind, findings)
        self.refresh()

    def _show_findings(self) -> None:
        self.earlier.visible = widgets.value(self.kind) in KINDS and self.session.earlier() is not None
        self.outcome.visible = widgets.value(self.kind) in self.session.findings
        if widgets.value(self.kind) in self.session.findings:
            self.findings.text = "".join(_FINDING.format(html.escape(line)) for line in self.found.lines)
            saved = _("Saved in {folder}.").format(folder=Path(*self.found.folder.parts[-2:]))
            self.notes.text = "\n".join([*map(forms.worded, self.found.notes), saved])
            self.report.visible = bool(self.found.report)
