"""The step that compares the scan on screen with a baseline."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.geometry import to_world

from ..installing import install_with_consent
from ..scene import loading, matches, patients, pointing, space, windows, words
from ..scene.mip import Projector
from ..scene.workbench import Workbench
from . import layouts, widgets
from .mip import MipView
from .step import Step

_SIDES = ("baseline", "followup")


class FollowUpStep(Step):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(_("Follow-up"))
        self.bench, self._response = bench, None
        self._projectors: dict[str, Projector] = {}
        self._earlier_layout: int | None = None
        self.who = widgets.label()
        self.keep = self.button(_("Keep as baseline"), _("Keep this scan and its segments"), self._keep)
        self.compare = self.button(_("Compare with baseline"), _("Align the scans and match lesions"), self._compare)
        self.forget = self.button(_("Forget"), _("Remove the baseline from the scene"), self._forget)
        self.fields = {name: qt.QLineEdit() for name in ("weight", "height", "sex")}
        for name, field in self.fields.items():
            field.placeholderText = words.field_labels()[name]
            field.toolTip = widgets.tooltip(_("For SUL, if the files do not say it"))
        self.ticks = {
            "other_patient": qt.QCheckBox(words.tick_labels()["ignore_patient_id"]),
            "scans_swapped": qt.QCheckBox(_("Ignore the dates")),
        }
        self.category, self.reasons, self.table = widgets.label(), qt.QPlainTextEdit(), widgets.table()
        self.category.setStyleSheet("font-weight: bold")
        self.reasons.readOnly, self.table.selectionMode = True, qt.QAbstractItemView.ExtendedSelection
        for widget in (self.reasons, self.table):
            widget.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Ignored)
            widget.minimumHeight = 80
        self.table.connect("itemSelectionChanged()", self._row_chosen)
        self.join = self._correction(_("Same lesion"), _("Make one match of the selected rows"), bench.join_matches)
        self.separate = self._correction(
            _("Not the same"), _("Take the selected matches apart"), bench.separate_matches
        )
        self.undo = self._correction(_("Reset"), _("Go back to the proposal"), lambda rows: bench.forget_corrections())
        self.save = self.button(_("Report…"), _("Write the page and its tables into a folder"), self._ask_folder)
        self.flip = self.tick(_("Show the baseline in the slices, aligned"), "", self._flip)
        titles = (_("Baseline"), _("Follow-up"))
        self.mips = {
            side: MipView(partial(self._clicked, side), name) for side, name in zip(_SIDES, titles, strict=True)
        }
        for one, other in (self.mips.values(), reversed(self.mips.values())):
            one.slider.connect("valueChanged(int)", other.slider.setValue)
        layouts.fill(layouts.TWO_SCANS, *(view.widget for view in self.mips.values()))
        self.outcome, column = qt.QWidget(), qt.QVBoxLayout()
        below = qt.QVBoxLayout(self.outcome)
        below.setContentsMargins(0, 0, 0, 0)
        for widget, share in ((self.category, 0), (self.reasons, 2), (self.table, 3)):
            below.addWidget(widget, share)
        below.addLayout(widgets.row(self.join, self.separate, self.undo, self.save))
        below.addWidget(self.flip)
        column.addWidget(self.who)
        column.addLayout(widgets.row(self.keep, self.compare, self.forget, stretch=[0, 1]))
        column.addLayout(widgets.row(*self.fields.values()))
        for widget in (*self.ticks.values(), self.runner.widget, self.notice.widget):
            column.addWidget(widget)
        column.addWidget(self.outcome, 100)
        column.addStretch(1)
        self.form.addRow(column)
        self._hide_ticks()

    def _correction(self, text: str, tip: str, action: Callable[[list[int]], None]) -> Any:
        def correct() -> None:
            action(self._rows())
            self.refresh()

        return self.button(text, tip, correct)

    def _rows(self) -> list[int]:
        return sorted(index.row() for index in self.table.selectionModel().selectedRows())

    def _hide_ticks(self) -> None:
        for tick in self.ticks.values():
            tick.checked = tick.visible = False

    def refresh(self) -> None:
        if not self.flip.checked:  # a scene may have been saved with the baseline in view
            self.bench.show_baseline(False)
        if not self.in_view:
            return
        baseline, response = self.bench.baseline, self.bench.response
        steps = _("Outline the earlier scan and keep it as the baseline. Then load and outline the later one.")
        self.who.text = _("Baseline: {who}").format(who=patients.banner(baseline.volume)[0]) if baseline else steps
        self.enable()
        if response is not self._response:
            self._present(response)
        self._mark()

    def enable(self) -> None:
        self.keep.enabled = self.bench.pet is not None and not self.runner.busy
        self.forget.enabled = self.bench.baseline is not None and not self.runner.busy
        self.compare.enabled = self.keep.enabled and self.forget.enabled

    def _present(self, response: Any) -> None:
        self._response, self.outcome.visible = response, response is not None
        self.table.setRowCount(0)
        if response is None:
            self._put_views_back()
            self._projectors = {}
            for view in self.mips.values():
                view.show(None)
            return
        self.category.text = _("Proposed by PERCIST: {title}").format(title=response.title)
        self.reasons.plainText, lines = matches.reasons(response), matches.lines(response)
        widgets.set_headers(self.table, matches.headers(response), len(lines))
        for row, (cells, notes) in enumerate(lines):
            items = [
                widgets.put(self.table, row, n, text, text if n in (1, 2) else notes, number=n > 3)
                for n, text in enumerate(cells)
            ]
            items[0].setForeground(qt.QBrush(qt.QColor.fromRgbF(*matches.colour_of(response.matches[row].kind))))
        self.table.resizeColumnsToContents()
        for column in (1, 2):
            self.table.horizontalHeader().setSectionResizeMode(column, qt.QHeaderView.Stretch)
        for side, view in self.mips.items():
            image = getattr(response, side).image
            if side not in self._projectors or self._projectors[side].image is not image:
                self._projectors[side] = Projector(image)
            view.show(self._projectors[side], matches.shapes(response, side))
        self.shown()

    def _mark(self) -> None:
        rows = self._rows()
        self.join.enabled, self.separate.enabled = len(rows) > 1, bool(rows)
        for view in self.mips.values():
            view.mark(windows.top_of(self.bench.pet) or 1, [str(row) for row in rows])

    def shown(self) -> None:
        self.outcome.visible = self._response is not None
        if self._response and layouts.current() != layouts.TWO_SCANS:
            self._earlier_layout = layouts.current()
            layouts.use(layouts.TWO_SCANS)

    def hidden(self) -> None:
        self._put_views_back()

    def _put_views_back(self) -> None:
        self.flip.checked = False
        self.bench.show_baseline(False)
        if layouts.current() == layouts.TWO_SCANS:
            layouts.use(self._earlier_layout or layouts.ONE_SCAN)

    def reset(self) -> None:
        super().reset()
        self._present(None)
        self._hide_ticks()
        for field in self.fields.values():
            field.clear()

    def _keep(self) -> None:
        if install_with_consent():
            self._present(None)
            self.bench.keep_baseline()
            self.notice.show(_("Kept. Load the later scan under Patients, outline it, and come back here."))
            self.refresh()

    def _forget(self) -> None:
        self._present(None)
        self.bench.forget_baseline()
        self.refresh()

    def _compare(self) -> None:
        def end(keep: Callable[[], Any]) -> None:
            keep()
            self.refresh()

        if install_with_consent():
            typed = {name: field.text for name, field in self.fields.items()}
            reading = loading.reading_options(typed, {"ignore_patient_id": self.ticks["other_patient"].checked})
            try:
                work = self.bench.comparison(reading, self.ticks["scans_swapped"].checked)
            except InputError as error:
                self._offer(error)
                raise
            self.runner.start(lambda progress: work(), end, self._offer)

    def _offer(self, error: BaseException) -> bool:
        """Show the tick that could mend a refusal."""
        if isinstance(error, InputError) and error.code in self.ticks:
            self.ticks[error.code].visible = True
        return False

    def _flip(self) -> None:
        self.bench.show_baseline(self.flip.checked)

    def _row_chosen(self) -> None:
        if self._response and (row := self.table.currentRow()) in self._rows():
            self._look_at(matches.place_of(self._response, row))
        self._mark()

    def _look_at(self, point: np.ndarray) -> None:
        pointing.point_at(self.bench.scene, space.to_views(point, self.bench.pet))

    def _clicked(self, side: str, keys: list[str], point: np.ndarray | None, adding: bool) -> None:
        if keys:
            flags, selection = qt.QItemSelectionModel, self.table.selectionModel()
            if not adding:
                selection.clearSelection()
            for key in keys:
                selection.setCurrentIndex(self.table.model().index(int(key), 0), flags.Select | flags.Rows)
            self._row_chosen()
        elif point is not None and self._response:
            self._look_at(to_world(self._response.transform, point) if side == "baseline" else point)

    def _ask_folder(self) -> None:
        if install_with_consent("report"):
            widgets.ask_path(_("Choose a folder for the report"), "", [], self.write, "folder")

    def write(self, parent: str) -> None:
        from RadiomicsGSPLib.followup.files import check_folder

        def written(page: Path) -> None:
            self.notice.show(_("Written to {folder}.").format(folder=page.parent))
            widgets.open_outside(page)

        def write(overwrite: bool) -> None:
            self.runner.start(lambda progress: response.write(folder, overwrite=overwrite), written)

        with self.notice.catching():
            response, folder = self.bench.response_to_save(), Path(parent, self.bench.file_name("response"))
            widgets.ask_to_replace(
                [path for path in check_folder(folder, True, response.inputs) if path.exists()], write
            )
