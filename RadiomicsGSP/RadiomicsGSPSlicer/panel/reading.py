"""Dialogs for reading DICOM: which series, and what a PET header lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.notes import Note
from RadiomicsGSPLib.io.options import ReadOptions

from ..scene import loading, series_list, words
from . import widgets

_MARKED = "border: 2px solid rgb(235, 160, 30); padding: 2px"


class ReadingForm:
    """A control for each reading option. An empty field leaves the file's value."""

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        form = qt.QFormLayout(self.widget)
        kinds = [
            (_("Body weight"), "SUV"),
            (_("Lean body mass (Janmahasatian)"), "SUVlbm"),
            (_("Lean body mass (James)"), "SUVlbmJames"),
            (_("Body surface area"), "SUVbsa"),
        ]
        self.kind = widgets.combo(_("What uptake is normalised by"), kinds)
        form.addRow(_("SUV by:"), self.kind)
        self.fields = {name: qt.QLineEdit() for name in words.field_labels()}
        clock = _("from the file; else HH:MM, or YYYY-MM-DD HH:MM")
        hints = {"injection_time": clock, "scan_time": clock, "fwhm": _("only for the setting resolution")}
        for name, title in words.field_labels().items():
            self.fields[name].placeholderText = hints.get(name, _("from the file"))
            form.addRow(f"{title}:", self.fields[name])
        self.ticks = {name: qt.QCheckBox(title) for name, title in words.tick_labels().items()}
        for box in self.ticks.values():
            form.addRow(box)

    def mark(self, names: list[str]) -> None:
        """Draw the eye to these options, and put the cursor in the first."""
        controls = self.fields | self.ticks
        for name, control in controls.items():
            control.setStyleSheet(_MARKED if name in names else "")
        if names:
            controls[names[0]].setFocus()

    def fill(self, kind: str, given: dict[str, Any]) -> None:
        self.kind.currentIndex = max(self.kind.findData(kind), 0)
        for name, value in given.items():
            if name in self.ticks:
                self.ticks[name].checked = value
            elif name in self.fields:
                self.fields[name].text = f"{value:g}" if isinstance(value, float) else str(value)

    def values(self) -> tuple[str, ReadOptions]:
        typed = {name: field.text for name, field in self.fields.items()}
        ticked = {name: box.checked for name, box in self.ticks.items()}
        return widgets.value(self.kind), loading.reading_options(typed, ticked)


class ReadingDialog:
    """Lists DICOM series to tick, or else explains why reading failed; either way it offers the options."""

    def __init__(self, accepted: Callable[[list[Any], str, ReadOptions], None], series: list[Any]) -> None:
        self._accepted, self._series = accepted, series_list.in_order(series)
        self.window = widgets.dialog(_("Load DICOM") if series else _("Reading options"))
        self.window.minimumWidth = 820 if series else 560
        self.notice, self.options, self.table = widgets.Notice(), ReadingForm(), widgets.table()
        self.group = ctk.ctkCollapsibleGroupBox()
        self.group.title, self.group.collapsedHeight = _("SUV and reading options"), 0
        qt.QVBoxLayout(self.group).addWidget(self.options.widget)
        self.load = widgets.button(_("Load"), "", self.notice.guard(self._accept))
        self.load.default = True
        for widget in (self.notice.widget, self.table, self.group):
            self.window.layout().addWidget(widget)
        cancel = widgets.button(_("Cancel"), "", self.window.reject)
        self.window.layout().addLayout(widgets.row(qt.QWidget(), self.load, cancel, stretch=[0]))
        self.table.visible, self.table.minimumHeight = bool(series), 200
        self._list()

    def _list(self) -> None:
        ticked = series_list.usual_choice(self._series)
        widgets.set_headers(self.table, series_list.headings(), len(self._series))
        for line, series in enumerate(self._series):
            items = [widgets.put(self.table, line, n, text) for n, text in enumerate(series_list.cells_of(series))]
            items[0].setCheckState(qt.Qt.Checked if series in ticked else qt.Qt.Unchecked)
        widgets.fit_columns(self.table)

    def open(self, problem: Note | None = None) -> None:
        if problem:
            self.notice.show(words.worded(problem), "error")
        else:
            self.notice.show(series_list.advice(self._series), "warning")
        self.group.collapsed = bool(self._series) and not problem
        self.window.open()
        self.options.mark(words.reading_options_in(problem) if problem else [])

    def offer(self, error: BaseException) -> bool:
        """Open again if a reading option could mend the error; says whether it could."""
        if not (isinstance(error, InputError) and words.reading_options_in(error.note)):
            return False
        qt.QTimer.singleShot(0, partial(self.open, error.note))
        return True

    def _accept(self) -> None:
        chosen = [each for n, each in enumerate(self._series) if self.table.item(n, 0).checkState() == qt.Qt.Checked]
        series_list.check_choice(chosen, self._series)
        options = self.options.values()
        self.window.accept()
        self._accepted(chosen, *options)
