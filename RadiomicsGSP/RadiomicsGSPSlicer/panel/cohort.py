"""A whole manifest, measured in a separate process."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError, RadiomicsError
from RadiomicsGSPLib.io.outputs import Writer

from .. import processes, wheels
from ..installing import install_with_consent
from ..scene import loading
from ..scene.advice import preset_choices
from ..scene.workbench import Workbench
from . import widgets
from .jobs import Runner
from .step import Step

if TYPE_CHECKING:
    from RadiomicsGSPLib.cohort.summary import Summary

_LISTED = ("patient", "timepoint", "channel", "segment", "method", "reader", "perturbation", "status", "flags", "notes")


class CohortStep(Step):
    of_patient = False

    def __init__(
        self, bench: Workbench, opened: Callable[[list[loading.Loaded]], None], measured: Callable[[Path, Path], None]
    ) -> None:
        """``measured`` hears of each finished table, and its manifest."""
        super().__init__(_("Cohort"))
        self.bench, self._opened, self._measured = bench, opened, measured
        self.manifest = widgets.path_edit(_("A CSV or XLSX table with the columns image and mask"))
        self.output = widgets.path_edit(
            _("The table to write. Running again computes only what is missing"), writable=True
        )
        self.manifest.connect("currentPathChanged(QString)", self._suggest_output)
        self.preset = widgets.combo(_("The settings for every scan"))
        self.run = self.button(_("Run"), _("Measure every line of the manifest, on all cores"), self._run)
        self.browse = self.button(_("Show table"), _("List the rows of a table that exists already"), self._list)
        self.demo = self.button(
            _("Demo…"), _("Write synthetic patients into a folder, and measure them"), self._ask_demo
        )
        self.running = Runner(self.notice, self.enable, _("%v of %m scans"))
        self.running.cancel_button.connect("clicked()", self._stopped)
        self.table = widgets.table()
        self.table.minimumHeight = 170
        self.table.connect("cellDoubleClicked(int,int)", self.notice.guard(self._open))
        self.open = self.button(_("Open selected row"), _("Load this row's image and segment"), self._open)
        self.form.addRow(_("Manifest:"), widgets.row(self.manifest, self.demo, stretch=[0]))
        self.form.addRow(_("Table:"), self.output)
        self.form.addRow(_("Settings:"), widgets.row(self.preset, self.run, self.browse, stretch=[0]))
        for widget in (self.running.widget, self.notice.widget, self.table, self.open, self.runner.widget):
            self.form.addRow(widget)
        self.table.visible = self.open.visible = False

    @property
    def busy(self) -> bool:
        return self.runner.busy or self.running.busy

    def close(self) -> None:
        super().close()
        self.running.close()

    def refresh(self) -> None:
        if self.preset.count < 2:
            widgets.fill(self.preset, [(_("As under Results"), ""), *([] if wheels.missing() else preset_choices())])
        for name, path in self.bench.state.record("cohort").items():
            if not getattr(self, name).currentPath:
                getattr(self, name).currentPath = path

    def _suggest_output(self, manifest: str) -> None:
        if Path(manifest).is_file():
            self.output.currentPath = str(Path(manifest).with_name(f"{Path(manifest).stem}-features.csv"))

    def enable(self) -> None:
        for widget in (self.run, self.browse, self.demo, self.manifest, self.output, self.preset):
            widget.enabled = not self.running.busy

    def _ask_demo(self) -> None:
        if install_with_consent("cohort"):
            widgets.ask_path(_("Choose a folder for the synthetic patients"), "", [], self._write_demo, "folder")

    def _write_demo(self, parent: str) -> None:
        from RadiomicsGSPLib.cohort.phantom import write_cohort

        def measure(manifest: Path) -> None:
            self.manifest.currentPath = str(manifest)
            self._suggest_output(str(manifest))
            self.preset.currentIndex = self.preset.findData("pet")
            self._run()

        self.refresh()
        self.runner.start(lambda progress: write_cohort(Path(parent, "radiomics-gsp-demo-cohort")), measure)

    def _run(self) -> None:
        paths = {"manifest": self.manifest.currentPath, "output": self.output.currentPath}
        if not all(paths.values()):
            raise InputError(_("Choose a manifest, and a table for the results."))
        if not install_with_consent("cohort", *wheels.groups_for(*paths.values())):
            return
        Writer("batch", True, self.bench.inputs()).check(Path(paths["output"]))
        self.bench.state.store("cohort", paths)
        choice = {"preset": widgets.value(self.preset)} if widgets.value(self.preset) else self.bench.choice
        if not any(choice.values()) and (image := self.bench.measured_image()) and image.unit:
            choice = {"settings": self.bench.settings.to_dict()}
        self._start(paths | choice)

    def _start(self, arguments: dict[str, Any], overwrite: bool = False) -> None:
        def work(progress: Any) -> "Summary":
            from RadiomicsGSPLib.cohort.batch import batch

            return processes.run(batch, progress, overwrite=overwrite, **arguments)

        self.table.visible = self.open.visible = False
        self.running.start(work, partial(self._finished, arguments), partial(self._offer_to_replace, arguments))

    def _stopped(self) -> None:
        self.notice.show(_("Stopped. Run again to go on from here."))

    def _offer_to_replace(self, arguments: dict[str, Any], error: BaseException) -> bool:
        from RadiomicsGSPLib.cohort.links import private_path
        from RadiomicsGSPLib.io.tables import table_paths

        if not isinstance(error, RadiomicsError) or error.code != "not_own_output":
            return False
        table = Path(arguments["output"])
        existing = [path for path in (*table_paths(table), private_path(table)) if path.exists()]
        widgets.ask_to_replace(existing, partial(self._start, arguments))
        return True

    def _finished(self, arguments: dict[str, Any], summary: "Summary") -> None:
        from ..studies.measuring import described

        lines, notes = described(summary)
        self._measured(summary.path, Path(arguments["manifest"]))
        self._list("\n".join([*lines, *notes]), "warning" if notes else "info")

    def _list(self, remark: str = "", kind: str = "info") -> None:
        from RadiomicsGSPLib.io.tables import read_table

        def show(table: Any) -> None:
            columns = [name for name in _LISTED if name in table.columns]
            widgets.set_headers(self.table, [name.capitalize() for name in columns], len(table.rows))
            for line, row in enumerate(table.rows):
                for column, name in enumerate(columns):
                    widgets.put(self.table, line, column, row[name], row["notes"] if name in ("flags", "notes") else "")
            self.table.resizeColumnsToContents()
            self.table.horizontalHeader().stretchLastSection = True
            self.table.selectRow(0)
            self.table.visible = self.open.visible = True
            self._listed = table
            self.notice.show(remark, kind)

        path = self.output.currentPath
        if install_with_consent(*wheels.groups_for(path)):
            self.runner.start(lambda progress: read_table(path, required=("patient", "status", "notes")), show)

    def _open(self) -> None:
        table, index = self._listed, max(self.table.currentRow(), 0)
        self.runner.start(lambda progress: loading.read_row(table, index), self._opened)
