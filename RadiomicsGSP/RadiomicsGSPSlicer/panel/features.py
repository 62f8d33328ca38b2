"""Step 3: settings, computing and the results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError

from .. import wheels
from ..installing import install_with_consent
from ..scene import segments, volumes
from ..scene.results import Request, Results
from ..scene.workbench import Workbench
from . import naming, widgets
from .images import unit_choices
from .jobs import Runner
from .results import ResultsTable
from .segments import image_choices

_CUSTOM = "custom"


def preset_choices() -> list[tuple[str, str]]:
    from RadiomicsGSPLib.core.settings import PRESETS

    everyday = {"pet": _("PET in SUV"), "ct": _("CT in HU"), "generic": _("Any unit")}
    papers = {"gsp-paper": _("Graph paper"), "psma-paper": _("PSMA paper"), "fractal-paper": _("Fractal paper")}
    titles = everyday | papers | {"pyradiomics": _("PyRadiomics' defaults")}
    return [(titles.get(name, name), name) for name in dict.fromkeys([*titles, *PRESETS])]


class FeaturesSection(widgets.Section):
    def __init__(self, bench: Workbench, computed: Callable[[], None]) -> None:
        super().__init__(_("3. Features"))
        self.bench, self._computed, self._ready = bench, computed, False
        self.runner, self.results, self.status = Runner(self.notice, self._enable), ResultsTable(), widgets.Notice()
        self.measure_on = self.combo(_("The image whose values are measured"), self._choose_image)
        self.measure_on.minimumContentsLength = 3
        self.preset = self.combo(_("Resampling, bins and families that belong together"), self._choose_preset)
        self.families = widgets.button(_("Families"), _("Which groups of features are computed"), lambda: None)
        self.families.setMenu(qt.QMenu(self.families))
        self.boxes = {name: self._family_box(name, title) for name, title in naming.families().items()}
        self.advanced = self.button(_("Advanced…"), _("Every setting; load and save settings files"), self._edit)
        self.compute = self.button(_("Compute"), _("Measure every visible segment"), self._compute)
        self.compute.setStyleSheet("font-weight: bold")
        self.compute.minimumHeight = 30
        self.export = self.button(_("Export…"), _("CSV, XLSX or JSON with every digit"), self._ask_table)
        self.report = self.button(_("Report…"), _("One page with the lesions' features and pictures"), self._ask_report)
        self.totals = widgets.label()
        choices = widgets.row(self.measure_on, self.preset, self.families, self.advanced, stretch=[1])
        self.form.addRow(_("Measure on:"), choices)
        self.doubt = widgets.Notice()
        for widget in (self.doubt.widget, self.compute, self.runner.widget, self.notice.widget, self.status.widget):
            self.form.addRow(widget)
        self.outcome = qt.QWidget()
        layout = qt.QVBoxLayout(self.outcome)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.totals)
        layout.addLayout(widgets.row(self.results.search, self.export, self.report, stretch=[0]))
        layout.addWidget(self.results.table, 1)
        layout.addWidget(self.results.definition)
        self.form.addRow(self.outcome)
        self.stale: set[str] = set()

    def _family_box(self, name: str, title: str) -> Any:
        """A check box in a menu leaves the menu open, so that several can be changed."""
        box, action = qt.QCheckBox(title), qt.QWidgetAction(self.families)
        box.setStyleSheet("padding: 3px 8px")
        box.connect("clicked()", self.notice.guard(self._choose_families))
        action.setDefaultWidget(box)
        self.families.menu().addAction(action)
        return box

    def refresh(self) -> None:
        bench, installed = self.bench, not wheels.missing()
        widgets.fill(self.measure_on, image_choices(bench), bench.role("measure"))
        self.measure_on.enabled = self.measure_on.count > 0
        self.preset.enabled = self.families.enabled = self.advanced.enabled = installed
        results = bench.results if installed else None
        self.outcome.visible = results is not None
        self.stale = bench.stale() if results else set()
        self.results.show(results, self.stale)
        self.status.clear()
        self.doubt.show(bench.doubt(), "warning")
        self._enable()
        if not installed:
            widgets.fill(self.preset, [(_("Automatic"), "")])
            return
        with self.status.catching():
            self._show_settings()
            if results:
                self._summarise(results)

    def _enable(self) -> None:
        node = self.bench.segmentation
        ready = bool(node and segments.ids_of(node) and self.measure_on.count)
        if ready and not self._ready:
            widgets.reveal(self.compute)
        self._ready, self.compute.enabled = ready, ready and not self.runner.busy
        self.export.enabled = self.report.enabled = not self.stale and not self.runner.busy

    def _show_settings(self) -> None:
        choice = self.bench.choice
        custom = [(_("Custom"), _CUSTOM)] if "settings" in choice else []
        current = _CUSTOM if custom else choice.get("preset") or ""
        widgets.fill(self.preset, [(_("Automatic"), ""), *preset_choices(), *custom], current)
        chosen = self.bench.settings.families
        for name, box in self.boxes.items():
            box.checked = name in chosen

    def _summarise(self, results: Results) -> None:
        from RadiomicsGSPLib.report.highlights import readable

        totals = {name: readable(value) for name, value in results.totals.items()}
        text = _("Total MTV {total_mtv} ml  ·  Total TLG {total_tlg} g  ·  Dmax {dmax} mm")
        self.totals.text, self.totals.visible = text.format(**totals) if totals else "", bool(totals)
        self.totals.setStyleSheet("font-weight: bold" + "; color: gray" * bool(self.stale))
        notes = [f"{row['segment']}: {text}" for row in results.rows if (text := naming.split_notes(row)[0])]
        if self.stale:
            self.status.show(_("Stale: a segment or the image has changed since. Compute again."), "warning")
        elif self.bench.superseded():
            self.status.show(_("These results are for other segments, settings or images. Compute again."), "warning")
        else:
            more = [_("Notes on {count} more are in the export.").format(count=len(notes) - 3)] * (len(notes) > 3)
            failed = any(row["status"] != "ok" for row in results.rows)
            self.status.show("\n".join(notes[:3] + more), "error" if failed else "info")

    def reset(self) -> None:
        super().reset()
        self.runner.cancel()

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
            request = self.bench.request()
            self.runner.start(request.run, partial(self._keep, request))

    def _unit_is_known(self) -> bool:
        role = self.bench.role("measure")
        if volumes.unit_of(volume := self.bench.volume(role)):
            return True
        choices = dict(unit_choices(role))
        self.question = question = qt.QInputDialog(slicer.util.mainWindow())
        question.windowTitle = _("Unit")
        question.setLabelText(_("The image's file does not name its unit. What are its values?"))
        question.setComboBoxItems(list(choices))

        def answered() -> None:
            volumes.declare_unit(volume, choices[question.textValue()])
            self.bench.fuse()
            self._compute()

        question.connect("accepted()", self.notice.guard(answered))
        question.open()
        return False

    def _keep(self, request: Request, results: Results) -> None:
        self.bench.keep(request, results)
        self.refresh()
        self._computed()

    def _ask_table(self) -> None:
        filters = ["CSV (*.csv)", "Excel (*.xlsx)", "JSON (*.json)"]
        widgets.ask_path(_("Export the results"), "features.csv", filters, self.save_table, "save")

    def save_table(self, path: str) -> None:
        with self.notice.catching():
            if install_with_consent(*["xlsx"] * path.lower().endswith(".xlsx")):
                self.bench.export(path)
                self.notice.show(_("Saved {name}, with its provenance beside it.").format(name=Path(path).name))

    def _ask_report(self) -> None:
        if install_with_consent("report"):
            widgets.ask_path(_("Save the report"), "lesion-report.html", ["HTML (*.html)"], self.save_report, "save")

    def save_report(self, path: str) -> None:
        def written(nothing: None) -> None:
            self.notice.show(_("Saved {name}.").format(name=Path(path).name))
            if not slicer.app.testingEnabled():
                qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(path))

        with self.notice.catching():
            write = self.bench.reporter(path)
            self.runner.start(lambda progress: write(), written)
