"""Dialogs for reading DICOM: which series, and what a PET header lacks."""

from collections.abc import Callable
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.io.options import ReadOptions

from . import widgets


class OptionsForm:
    """The command line's reading options. An empty field leaves the header's value."""

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        form = qt.QFormLayout(self.widget)
        kinds = [(_("Body weight"), "SUV"), (_("Lean body mass"), "SUVlbm"), (_("Body surface area"), "SUVbsa")]
        self.kind = widgets.combo(_("What uptake is normalised by"), kinds)
        form.addRow(_("SUV by:"), self.kind)
        self.fields: dict[str, tuple[Any, Callable[[str], Any]]] = {}
        for name, title, convert in (
            ("weight", _("Weight (kg):"), float),
            ("height", _("Height (cm):"), float),
            ("sex", _("Sex (M, F or O):"), str.upper),
            ("dose", _("Dose at injection (MBq):"), float),
            ("half_life", _("Half-life (s):"), float),
            ("injection_time", _("Injection time (HH:MM):"), str),
            ("scan_time", _("Scan time (HH:MM):"), str),
            ("frame", _("Time frame:"), int),
        ):
            self.fields[name] = (qt.QLineEdit(), convert)
            self.fields[name][0].placeholderText = _("from the file")
            form.addRow(title, self.fields[name][0])
        self.flags = {
            "attenuation_corrected": qt.QCheckBox(_("The PET is attenuation corrected, whatever its header says")),
            "stored_unit": qt.QCheckBox(_("Keep the PET in its stored unit, without SUV")),
            "ignore_frame_of_reference": qt.QCheckBox(_("Accept contours from another frame of reference")),
        }
        for box in self.flags.values():
            form.addRow(box)

    def values(self) -> tuple[str, ReadOptions]:
        given: dict[str, Any] = {name: box.checked for name, box in self.flags.items()}
        for name, (field, convert) in self.fields.items():
            try:
                given[name] = convert(field.text.strip()) if field.text.strip() else None
            except ValueError as error:
                message = _("'{text}' is not a number. Write it as in 72.5, without a unit.")
                raise InputError(message.format(text=field.text)) from error
        return widgets.value(self.kind), ReadOptions(**given)


class ReadingDialog:
    """Lists DICOM series to tick, or else explains why reading failed; either way it offers the options."""

    def __init__(self, accepted: Callable[[list[Any], str, ReadOptions], None], series: list[Any]) -> None:
        self._accepted, self._series = accepted, series
        self.window = widgets.dialog(_("Load DICOM") if series else _("Reading options"))
        self.window.minimumWidth = 560
        self.notice, self.options, self.table = widgets.Notice(), OptionsForm(), widgets.table()
        self.group = ctk.ctkCollapsibleGroupBox()
        self.group.title, self.group.collapsedHeight = _("SUV and reading options"), 0
        qt.QVBoxLayout(self.group).addWidget(self.options.widget)
        self.load = widgets.button(_("Load"), "", self.notice.guard(self._accept))
        self.load.default = True
        for widget in (self.notice.widget, self.table, self.group):
            self.window.layout().addWidget(widget)
        cancel = widgets.button(_("Cancel"), "", self.window.reject)
        self.window.layout().addLayout(widgets.row(qt.QWidget(), self.load, cancel, stretch=[0]))
        self.table.visible, self.table.minimumHeight = bool(series), 140
        self._list()

    def _list(self) -> None:
        """The longest PET and CT are ticked, with a mask if there is only one."""
        widgets.set_headers(self.table, [_("Modality"), _("Series"), _("Files"), _("Description")], len(self._series))
        by_size = sorted(self._series, key=lambda series: (_is_corrected(series), len(series.headers)))
        ticked = list({series.modality: series for series in by_size if series.modality in ("PT", "CT")}.values())
        ticked += masks if len(masks := [series for series in self._series if series.is_mask]) == 1 else []
        for line, series in enumerate(self._series):
            cells = (series.modality.replace("PT", "PET"), series.number, str(len(series.files)), series.description)
            items = [widgets.put(self.table, line, column, text) for column, text in enumerate(cells)]
            items[0].setCheckState(qt.Qt.Checked if series in ticked else qt.Qt.Unchecked)
        self.table.resizeColumnsToContents()
        self.table.horizontalHeader().stretchLastSection = True

    def open(self, problem: str = "") -> None:
        self.notice.show(problem, "error")
        self.group.collapsed = not problem
        self.window.open()

    def _accept(self) -> None:
        chosen = [each for n, each in enumerate(self._series) if self.table.item(n, 0).checkState() == qt.Qt.Checked]
        if len({series.headers[0].text("PatientID") for series in chosen}) > 1:
            raise InputError(_("The ticked series are of different patients. Tick those of one study."))
        options = self.options.values()
        self.window.accept()
        self._accepted(chosen, *options)


def _is_corrected(series: Any) -> bool:
    return "ATTN" in series.headers[0].text("CorrectedImage")


def can_be_mended(error: BaseException) -> bool:
    """Whether the library's message names a reading option."""
    return isinstance(error, InputError) and any(
        f"--{name.replace('_', '-')}" in str(error) for name in vars(ReadOptions()) if name != "series"
    )
