"""The step for segmenting: the list of lesions above an embedded Segment Editor."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.io.options import DEFAULTS, ReadOptions

from ..installing import install_with_consent
from ..registration import EFFECT
from ..scene import finding, loading, pointing, segments, suv, views, words
from ..scene.comparing import MethodTrial
from ..scene.images import ROLES
from ..scene.lesions import other_scan
from ..scene.workbench import Workbench
from . import layouts, widgets
from .comparison import ComparisonDialog
from .editor import embedded_editor
from .finding import FindDialog
from .importing import ask_how
from .reading import ReadingDialog
from .reviewing import Review
from .step import Step

_USUAL_LAYOUTS = (0, 1, 2, 3, layouts.INSPECT, layouts.TWO_SCANS)
"""Slicer's initial, default, conventional and four-up ones, and ours that a saved scene may have brought."""


def image_choices(bench: Workbench) -> list[tuple[str, str]]:
    return [(role.upper(), role) for role in ROLES if bench.state.reference(role)]


class SegmentsStep(Step):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(_("Segments"))
        self.bench = bench
        self.dialog: ReadingDialog | None = None
        self.comparison: ComparisonDialog | None = None
        self.find_dialog: FindDialog | None = None
        self.draw_on = self.combo(_("The image to draw on. Each has a segmentation on its own voxels."), self._switch)
        self.draw_on.minimumContentsLength = 3
        self.selector = self.node_selector("vtkMRMLSegmentationNode", _("The segmentation to measure"), self._choose)
        self.importer = self.button(_("Import…"), _("Read a label map, .seg.nrrd, RTSTRUCT or SEG"), self._ask_mask)
        self.saver = self.button(_("Save…"), _("Write the shown segments as .seg.nrrd or DICOM SEG"), self._ask_target)
        self.find = self.button(_("Find all lesions"), "", self._find)
        self.options = self.button(_("Options…"), _("Threshold, smallest lesion, organs to leave out"), self._options)
        self.compare = self.button(
            _("Compare…"),
            _("Outline the selected lesion by every method, and see how far contours and features differ"),
            self._compare,
        )
        self.show_mip = self.tick(_("MIP"), _("Show the rotating MIP beside the slices"), self._toggle_mip)
        self.editor = embedded_editor(bench.state.singleton("vtkMRMLSegmentEditorNode"))
        self.editor.effectByName(EFFECT).self().report_to(self.notice)
        self.undo, self.redo = (slicer.util.findChild(self.editor, name) for name in ("UndoButton", "RedoButton"))
        self.review = Review(bench, self.notice, self._outline_at)
        self._selecting = widgets.once(self._follow_selection)
        self.editor.connect("currentSegmentIDChanged(QString)", lambda segment_id: self._selecting.start())
        bench.before_change = self._save_for_undo
        column, lesions = qt.QVBoxLayout(), self.review.list
        column.setSpacing(3)
        column.addLayout(widgets.row(self.draw_on, self.selector, self.importer, self.saver, stretch=[1]))
        column.addLayout(widgets.row(self.find, self.options, self.compare, self.show_mip, stretch=[0]))
        column.addWidget(lesions.table, 1)  # messages take their room from its end, so that no button moves
        for widget in (self.runner.widget, lesions.warning.widget, self.notice.widget, lesions.remarks):
            column.addWidget(widget)
        column.addLayout(widgets.row(lesions.totals, self.undo, self.redo, stretch=[0]))
        column.addLayout(self.review.buttons)
        column.addWidget(self.editor)
        self.form.addRow(column)

    def refresh(self) -> None:
        self._connect_editor()
        bench, node = self.bench, self.bench.segmentation
        self.compare.enabled = bool(bench.pet and node and segments.ids_of(node))
        self.saver.enabled = bool(node and bench.chosen and segments.ids_of(node))
        self.find.text = _("Find all lesions ({choices})").format(choices=bench.finding_choices.title())
        self.show_mip.checked = layouts.current() == layouts.ONE_SCAN
        self.show_mip.enabled = bench.pet is not None
        self.enable()
        if self.in_view or self.review.mip.widget.visible:
            self.review.refresh()
        if self.in_view and (effect := self.editor.activeEffect()) and effect.name == EFFECT:
            effect.self().threshold.refresh()

    def enable(self) -> None:
        self.find.enabled = self.options.enabled = self.bench.pet is not None and not self.runner.busy

    def _follow_selection(self) -> None:
        if self.in_view and not self.bench.scene.IsBatchProcessing():
            with suppress(InputError):  # the panel's own refresh shows it
                self.review.refresh()

    def _save_for_undo(self) -> None:
        self._connect_editor()
        self.editor.saveStateForUndo()

    def _connect_editor(self) -> None:
        bench, node = self.bench, self.bench.segmentation
        editor_node = bench.state.singleton("vtkMRMLSegmentEditorNode")
        if editor_node is not self.editor.mrmlSegmentEditorNode():
            self.editor.setMRMLSegmentEditorNode(editor_node)
        if not bench.state.record("editor"):  # once for each scene: the user may change it under Masking
            editor_node.SetOverwriteMode(editor_node.OverwriteNone)
            bench.state.store("editor", {"prepared": True})
        role = bench.role("draw")
        widgets.select(self.selector, node)
        widgets.fill(self.draw_on, image_choices(bench), role)
        volume = bench.state.reference(role)
        if self.editor.segmentationNode() is not node:
            self.editor.setSegmentationNode(node)
        if node and self.editor.sourceVolumeNode() is not volume:
            self.editor.setSourceVolumeNode(volume)
        self.editor.enabled = bool(node and volume)
        self.draw_on.enabled = self.importer.enabled = volume is not None

    def get_ready(self) -> None:
        """After this, the user's next click in a view segments a lesion."""
        bench = self.bench
        if bench.segmentation is None and (bench.pet or bench.ct):
            bench.draw_on(bench.role("draw"))
        self.refresh()
        if bench.pet and not suv.needs_conversion(bench.pet):
            self.editor.setActiveEffectByName(EFFECT)
        if self.in_view:
            self._arrange()

    def shown(self) -> None:
        self.editor.installKeyboardShortcuts()
        self.review.use_keys(True)
        self._arrange()

    def hidden(self) -> None:
        self.editor.uninstallKeyboardShortcuts()
        self.review.use_keys(False)

    def _arrange(self) -> None:
        """The MIP takes the place of the 3D view in Slicer's usual layouts. Another one is the user's choice."""
        if self.bench.pet is None or not self.bench.state.record("mip").get("wanted", True):
            layouts.leave()
        elif layouts.current() in _USUAL_LAYOUTS:
            layouts.use(layouts.ONE_SCAN)
        self.refresh()

    def _toggle_mip(self) -> None:
        self.bench.state.update("mip", wanted=self.show_mip.checked)
        if self.show_mip.checked:
            layouts.use(layouts.ONE_SCAN)
        self._arrange()

    def reset(self) -> None:
        super().reset()
        self.review.forget()
        self.leave()
        self.editor.setSourceVolumeNode(None)
        self.editor.setSegmentationNode(None)

    def leave(self) -> None:
        self.editor.setActiveEffect(None)
        self.editor.removeViewObservations()
        pointing.stop_pointing(self.bench.scene)
        if self.comparison:
            self.comparison.window.close()
        if self.find_dialog:
            self.find_dialog.window.close()

    def _outline_at(self, ras: np.ndarray) -> None:
        self.editor.setActiveEffectByName(EFFECT)
        if effect := self.editor.activeEffect():
            effect.self().click(ras)

    def _options(self) -> None:
        if install_with_consent():
            if self.find_dialog:
                self.find_dialog.window.deleteLater()
            self.find_dialog = FindDialog(self.bench, self.notice.guard(self._find))

    def _find(self) -> None:
        def keep(found: Any) -> None:
            if bench.lesions.volume is not pet or bench.segmentation is not node:
                return
            ids = finding.keep(bench.lesions, found.lesions)
            self.review.select(ids[:1])
            if ids:
                self.review.go_to(ids[0])
            self.editor.setActiveEffectByName(EFFECT)
            self.notice.show(finding.report(found, len(ids)), about=bench.contours)

        if install_with_consent():
            bench = self.bench
            search, pet, node = bench.search(bench.finding_choices), bench.pet, bench.segmentation
            self.runner.start(lambda progress: search(), keep)

    def _switch(self) -> None:
        self.bench.draw_on(role := widgets.value(self.draw_on))
        views.fade_foreground(self.bench.scene, 0.15 if role == "ct" else views.PET_OPACITY)
        self.refresh()

    def _choose(self) -> None:
        self.bench.use(segmentation=self.selector.currentNode())
        self.refresh()

    def _ask_mask(self) -> None:
        if install_with_consent():
            filters = [_("Masks") + " (*.nii *.nii.gz *.nrrd *.mha *.dcm)", _("All files") + " (*)"]
            widgets.ask_path(_("Choose a mask"), "", filters, self.load_mask)

    def load_mask(self, path: str, reading: ReadOptions = DEFAULTS) -> None:
        def take(mask: loading.LoadedMask, how: str) -> None:
            with self.notice.catching():
                self.bench.take_mask(mask, how)
                apart = _("They are hidden, in the segmentation 'Imported'.") if how == "apart" else ""
                self.notice.show(
                    f"{apart} {words.left_out(mask.left_out)}".strip(), "warning" if mask.left_out else "info"
                )
                self.bench.go_to_segments()

        def add(mask: loading.LoadedMask) -> None:
            has_own = self.bench.has_segments_on(mask.image)
            doubt = "" if reading.ignore_patient_id else other_scan(mask.regions)
            ask_how(len(mask.regions), has_own, doubt, partial(take, mask))

        if reading is DEFAULTS or self.dialog is None:  # a second try keeps what the user has ticked
            self.dialog = ReadingDialog(lambda _series, _kind, options: self.load_mask(path, options), [])
        with self.notice.catching():
            images = self.bench.canvases()
            self.runner.start(lambda progress: loading.read_mask(path, images, reading), add, self.dialog.offer)

    def _ask_target(self) -> None:
        if install_with_consent():
            name = self.bench.file_name("segments.seg.nrrd")
            filters = [_("Slicer segmentation") + " (*.seg.nrrd)", _("DICOM SEG, which names the patient") + " (*.dcm)"]
            widgets.ask_path(_("Save the segments"), name, filters, self.save, "save")

    def save(self, path: str) -> None:
        with self.notice.catching():
            self.write_output(self.bench.segments_output(path), about=self.bench.contours)

    def _compare(self) -> None:
        if not install_with_consent():
            return
        trial = MethodTrial(self.bench, self.bench.selected)

        def present(result: Any) -> None:
            if self.comparison:
                self.comparison.window.close()
                self.comparison.window.deleteLater()
            self.comparison = ComparisonDialog(trial, result)

        self.runner.start(lambda progress: trial.run(progress=progress), present)
