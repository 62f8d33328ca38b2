"""Step 3: settings, computing and the results."""

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError
from RadiomicsGSPLib.core.families import FAMILIES
from RadiomicsGSPLib.io.options import RANGES

from .. import wheels
from ..installing import install_with_consent
from ..scene import origins, segments, table, volumes
from ..scene.advice import on_results, preset_choices, unit_choices
from ..scene.computing import Computation
from ..scene.results import Results
from ..scene.words import field_labels, totals_text
from ..worklist.working import Working
from . import widgets
from .results import ResultsTable
from .segments import image_choices
from .step import Step

_CUSTOM = "custom"


class FeaturesStep(Step):
    def __init__(self, bench: Working) -> None:
        super().__init__(_("Results"))
        self.bench = bench
        self.results, self.status = ResultsTable(bench.go_to), widgets.Notice()
        self.measure_on = self.combo(_("The image whose values are measured"), self._choose_image)
        self.measure_on.minimumContentsLength = 3
        self.preset = self.combo(_("Resampling, bins and families that belong together"), self._choose_preset)
        self.families = widgets.button(_("Families"), _("Which groups of features are computed"), lambda: None)
        self.families.setMenu(qt.QMenu(self.families))
        self.boxes = {
            name: self._family_box(_(family.title)) for name, family in FAMILIES.items() if family.group != "habitats"
        }
        self.advanced = self.button(_("Advanced…"), _("Every setting; load and save settings files"), self._edit)
        self.compute = self.button(_("Compute"), _("Measure every visible segment"), self._compute)
        self.compute.setStyleSheet("font-weight: bold")
        self.error_bars = self.tick(
            _("Error bars"),
            _("Give each value's SD over perturbed copies of the lesion. It takes over ten times as long"),
            self._choose_error_bars,
        )
        self.fwhm, self.fwhm_label = self._fwhm_field(), qt.QLabel(f"{field_labels()['fwhm']}:")
        self.export = self.button(_("Export…"), _("CSV, XLSX or JSON with every digit"), self._ask_table)
        self.report = self.button(_("Report…"), _("One page with the lesions' features and pictures"), self._ask_report)
        self.totals, self.cover = widgets.label(), widgets.label()
        choices = widgets.row(self.measure_on, self.preset, self.families, self.advanced, stretch=[1])
        self.form.addRow(_("Measure on:"), choices)
        self.form.addRow(widgets.row(self.fwhm_label, self.fwhm, stretch=[1]))
        self.form.addRow(widgets.row(self.compute, self.error_bars, self.export, self.report, stretch=[0]))
        for widget in (self.runner.widget, self.notice.widget, self.status.widget):
            self.form.addRow(widget)
        self.outcome = qt.QWidget()
        layout = qt.QVBoxLayout(self.outcome)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.totals)
        layout.addWidget(self.cover)
        layout.addWidget(self.results.widget, 1)
        self.results.widget.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Expanding)
        self.form.addRow(self.outcome)
        self.stale: set[str] = set()

    def _family_box(self, title: str) -> Any:
        """A check box in a menu leaves the menu open, so that several can be changed."""
        box, action = qt.QCheckBox(title), qt.QWidgetAction(self.families)
        box.setStyleSheet("padding: 3px 8px")
        box.connect("clicked()", self.notice.guard(self._choose_families))
        action.setDefaultWidget(box)
        self.families.menu().addAction(action)
        return box

    def _fwhm_field(self) -> Any:
        field = qt.QDoubleSpinBox()
        field.toolTip = widgets.tooltip(
            _("This scan's own resolution, from which it is smoothed to that of the settings")
        )
        field.specialValueText, field.keyboardTracking = _("not stated"), False
        field.maximum, field.singleStep = RANGES["fwhm"][1], 0.5
        field.connect("valueChanged(double)", self.notice.guard(lambda: self.bench.declare_fwhm(field.value or None)))
        return field

    def refresh(self) -> None:
        bench, installed = self.bench, not wheels.missing()
        widgets.fill(self.measure_on, image_choices(bench), bench.role("measure"))
        self.measure_on.enabled = self.measure_on.count > 0
        self.preset.enabled = self.families.enabled = self.advanced.enabled = installed
        results = bench.results if installed else None
        self.outcome.visible = results is not None
        self.stale = bench.stale() if results else set()
        if self.in_view or results is None:
            self.results.show(results, self.stale, bench.selected)
        self.error_bars.checked = bench.uncertainty
        self.status.clear()
        self.enable()
        if not installed:
            widgets.fill(self.preset, [(_("Automatic"), "")])
            self._show_fwhm(needed=False)
            return
        with self.status.catching():
            self._show_settings()
            if results:
                self._summarise(results)

    def shown(self) -> None:
        if self.bench.is_saved and self.bench.results is None and self.compute.enabled and self.bench.lesion_count():
            self._compute()  # they were saved without it, and have rows in the table

    def enable(self) -> None:
        node = self.bench.segmentation
        ready = bool(node and segments.ids_of(node) and self.measure_on.count)
        self.compute.enabled = ready and not self.runner.busy
        self.export.enabled = self.report.enabled = not (self.outcome.isHidden() or self.stale or self.runner.busy)

    def _show_settings(self) -> None:
        choice = self.bench.choice
        custom = [(_("Custom"), _CUSTOM)] if "settings" in choice else []
        current = _CUSTOM if custom else choice.get("preset") or ""
        widgets.fill(self.preset, [(_("Automatic"), ""), *preset_choices(), *custom], current)
        settings = self.bench.settings
        for name, box in self.boxes.items():
            box.checked = name in settings.families
        self._show_fwhm(needed=settings.resolution is not None)

    def _show_fwhm(self, *, needed: bool) -> None:
        volume = self.bench.state.reference(self.bench.role("measure"))
        self.fwhm.visible = self.fwhm_label.visible = bool(needed and volume)
        if volume and (stated := origins.origin_of(volume).get("fwhm") or 0) != self.fwhm.value:
            self.fwhm.blockSignals(True)
            self.fwhm.value = stated
            self.fwhm.blockSignals(False)

    def _summarise(self, results: Results) -> None:
        self.totals.text = totals_text(results.totals, results.provenance["image"]["unit"])
        self.cover.text = table.totals_cover(results, self.bench.unmeasured())
        self.totals.visible = self.cover.visible = bool(self.totals.text)
        self.totals.setStyleSheet("font-weight: bold; color: gray" if self.stale else "font-weight: bold")
        self.status.show(*on_results(self.bench))

    def _choose_error_bars(self) -> None:
        self.bench.uncertainty = self.error_bars.checked

    def _choose_image(self) -> None:
        self.bench.measure_on(widgets.value(self.measure_on))

    def _choose_preset(self) -> None:
        if (preset := widgets.value(self.preset)) != _CUSTOM:
            self.bench.configure(preset or None)

    def _choose_families(self) -> None:
        try:
            ticked = [name for name, box in self.boxes.items() if box.checked]
            self.bench.configure(settings=self.bench.settings, overrides={"families": ticked})
        except RadiomicsError:
            self._show_settings()
            raise

    def _edit(self) -> None:
        from .settings import SettingsDialog

        self.dialog = SettingsDialog(self.bench, self.bench.settings)

    def _compute(self) -> None:
        if install_with_consent() and self._unit_is_known():
            computation = self.bench.computation()
            self.runner.start(computation.run, partial(self._keep, computation), self._reveal_refusal)

    def _reveal_refusal(self, error: BaseException) -> bool:
        widgets.reveal(self.notice.widget)
        return False

    def _unit_is_known(self) -> bool:
        role = self.bench.role("measure")
        if volumes.unit_of(volume := self.bench.volume(role)):
            return True
        choices = dict(unit_choices(role))

        def answered(title: str) -> None:
            with self.notice.catching():
                volumes.declare_unit(volume, choices[title])
                self.bench.fuse()
                self._compute()

        text = _("The image's file does not name its unit. What are its values?")
        self.question = widgets.ask_choice(_("Unit"), text, list(choices), answered)
        return False

    def _keep(self, computation: Computation, results: Results) -> None:
        self.bench.keep(computation, results)
        self.refresh()

    def _ask_table(self) -> None:
        filters = ["CSV (*.csv)", "Excel (*.xlsx)", "JSON (*.json)"]
        widgets.ask_path(
            _("Export the results"), self.bench.file_name("features.csv"), filters, self.save_table, "save"
        )

    def save_table(self, path: str) -> None:
        with self.notice.catching():
            if install_with_consent(*wheels.groups_for(path)):
                remark = _(" The record of its settings lies beside it.") + self._renamed()
                self.write_output(self.bench.table_output(path), remark, about=self.bench.contours)

    def _renamed(self) -> str:
        """Which segments have another name in the files, and why."""
        results = self.bench.results
        pairs = zip(results.rows if results else (), self.bench.shareable().rows, strict=True)
        text = _(" '{own}' is called '{shared}' there, since its name could identify the patient.")
        return "".join(
            text.format(own=a["segment"], shared=b["segment"]) for a, b in pairs if a["segment"] != b["segment"]
        )

    def _ask_report(self) -> None:
        if install_with_consent("report"):
            widgets.ask_path(
                _("Save the report"), self.bench.file_name("report.html"), ["HTML (*.html)"], self.save_report, "save"
            )

    def save_report(self, path: str) -> None:
        with self.notice.catching():
            self.write_output(self.bench.report_output(path), self._renamed(), about=self.bench.contours, show=True)
