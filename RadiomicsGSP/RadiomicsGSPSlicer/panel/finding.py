"""The options of Find all lesions."""

from collections.abc import Callable
from dataclasses import asdict

import qt
import slicer
from slicer.i18n import tr as _

from ..scene import finding, method_names, segments
from ..scene.workbench import Workbench
from . import widgets

_REFINERS = ("edge", "max41", "max50", "background")


class FindDialog:
    """What is chosen here also holds for the next patients, except the organs."""

    def __init__(self, bench: Workbench, find: Callable[[], None]) -> None:
        self._bench, self._find, choices = bench, find, bench.finding_choices
        self.window, form = widgets.dialog(_("Find all lesions")), qt.QFormLayout()
        levels = [(_("Fixed SUV"), "suv"), (_("From the liver or blood-pool reference"), "liver")]
        self.level = widgets.combo(_("PERCIST: 1.5 × the liver's mean + 2 SD, or 2 × the blood's mean + 2 SD"), levels)
        self.level.currentIndex = int(choices.method == "liver")
        self.suv, self.volume = qt.QDoubleSpinBox(), qt.QDoubleSpinBox()
        self.suv.setRange(0.1, 500)
        self.suv.singleStep, self.suv.enabled = 0.5, choices.method != "liver"
        self.suv.value = 4 if choices.method == "liver" else float(choices.method.removeprefix("suv"))
        self.volume.setRange(0, 1000)
        self.volume.suffix, self.volume.singleStep, self.volume.value = " ml", 0.5, choices.min_volume
        self.refine = widgets.combo(_("Outline each lesion that was found again, by this method"))
        refiners = [(method_names.title_of(each), each) for each in _REFINERS]
        widgets.fill(self.refine, [(_("No"), ""), *refiners], choices.refine)
        nodes = segments.segmentations(bench.scene)
        others = [(node.GetName(), node.GetID()) for node in nodes if bench.may_hold_organs(node)]
        organs, self._ticked = bench.excluded_organs
        self.organs = widgets.combo(_("Another segmentation, such as the one that TotalSegmentator makes"))
        widgets.fill(self.organs, [(_("Nothing"), ""), *others], organs.GetID() if organs else "")
        self.list = qt.QListWidget()
        self.list.minimumHeight = 220
        form.addRow(_("Threshold:"), widgets.row(self.level, self.suv, stretch=[0]))
        form.addRow(_("Smallest lesion:"), self.volume)
        form.addRow(_("Refine:"), self.refine)
        form.addRow(_("Leave out organs in:"), self.organs)
        form.addRow(self.list)
        if not others:
            form.addRow(widgets.label(_("For organs, run TotalSegmentator, or press Import and then Keep apart.")))
        self.find = widgets.button(_("Find"), "", self._accept)
        self.find.default = True
        cancel = widgets.button(_("Cancel"), "", self.window.reject)
        self.window.layout().addLayout(form)
        self.window.layout().addLayout(widgets.row(qt.QWidget(), self.find, cancel, stretch=[0]))
        self.level.connect("activated(int)", lambda index: self.suv.setEnabled(index == 0))
        self.organs.connect("activated(int)", lambda index: self._list_organs(None))
        self._list_organs(self._ticked)
        self.window.minimumWidth = 520
        self.window.open()

    def _node(self) -> object:
        return slicer.mrmlScene.GetNodeByID(widgets.value(self.organs))

    def _list_organs(self, ticked: list[str] | None) -> None:
        node = self._node()
        ticked = finding.usual_organs(node) if node and ticked is None else ticked or []
        self._ids = sorted(segments.ids_of(node), key=lambda each: each not in ticked) if node else []
        self.list.clear()
        for each in self._ids:
            self.list.addItem(segments.segment_of(node, each).GetName())
            self.list.item(self.list.count - 1).setCheckState(qt.Qt.Checked if each in ticked else qt.Qt.Unchecked)
        self.list.visible = bool(self._ids)

    def _accept(self) -> None:
        method = "liver" if widgets.value(self.level) == "liver" else f"suv{self.suv.value:g}"
        ticked = [each for row, each in enumerate(self._ids) if self.list.item(row).checkState() == qt.Qt.Checked]
        choices = finding.Choices(method, self.volume.value, widgets.value(self.refine))
        self._bench.state.store("finding", asdict(choices))
        self._bench.exclude_organs(self._node(), ticked)
        self.window.accept()
        self._find()
