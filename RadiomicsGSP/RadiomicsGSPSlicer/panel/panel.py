"""The banner and a tab for each step, kept in step with the scene."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError

from .. import installing, wheels
from ..scene import loading, segments, storage
from ..scene.adopting import Adopter
from ..scene.computing import warm_up
from ..scene.images import ROLES
from ..scene.state import LEAVING
from ..scene.words import worded
from ..worklist.working import Working
from . import layouts, widgets
from .banner import Banner
from .cohort import CohortStep
from .features import FeaturesStep
from .follow_up import FollowUpStep
from .inspection import InspectStep
from .jobs import Runner
from .room import make_room
from .segments import SegmentsStep
from .studies import StudiesStep
from .worklist import PatientsStep

_NODE_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLDisplayableNode.DisplayModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)
_WATCHED = (*ROLES, "segmentation", "measured.volume", "measured.segmentation")


class Panel:
    def __init__(self, bench: Working, layout: Any) -> None:
        self.bench, self.entered, self._room = bench, False, ExitStack()
        self.notice, self.first_use = widgets.Notice(), widgets.Notice()
        self.install = widgets.button(
            _("Install…"), _("Asks before it downloads anything"), self.notice.guard(self._install)
        )
        self.banner = Banner(bench)
        self.images = PatientsStep(bench, self._images_ready, self._readers_compared)
        for widget in (self.images.position, self.images.skip, self.images.save):
            self.banner.controls.addWidget(widget)
        self.segments = SegmentsStep(bench)
        self.features = FeaturesStep(bench)
        self.inspect = InspectStep(bench)
        table = self.features.results
        table.can_map, table.feature_chosen = self.inspect.can_map, self.inspect.map_feature
        table.row_chosen = self.inspect.choose_row
        self.follow_up = FollowUpStep(bench)
        self.studies = StudiesStep(bench)
        self.cohort = CohortStep(bench, self._row_opened, self.studies.use_table)
        self.steps = (
            self.images,
            self.segments,
            self.features,
            self.inspect,
            self.follow_up,
            self.cohort,
            self.studies,
        )
        self.tabs = qt.QTabWidget()
        self.tabs.setStyleSheet("QTabBar::tab { padding: 4px 6px }")
        self.tabs.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Ignored)  # each page scrolls by itself
        self.tabs.minimumHeight = 240
        for step in self.steps:
            self.tabs.addTab(step.page, step.title)
        self.tabs.connect("currentChanged(int)", lambda index: self._turn_page())
        layout.setContentsMargins(2, 0, 2, 0)
        layout.setSpacing(3)
        layout.addLayout(widgets.row(self.first_use.widget, self.install, stretch=[0]))
        layout.addWidget(self.banner.widget)
        layout.addWidget(self.images.trouble.widget)
        layout.addWidget(self.images.table_notice.widget)
        layout.addWidget(self.notice.widget)
        layout.addWidget(self.tabs, 1)
        layout.addStrut(self.install.fontMetrics().horizontalAdvance("n" * 56))  # pages scroll, and ask for no width
        self.warming, self._warm = Runner(self.notice), False
        self._adopter = Adopter(bench)
        self._row = ""
        self._as_read: dict[str, Any] = {}
        self._watched: dict[Any, list[int]] = {}
        self._timer = widgets.once(self.refresh, 120)
        scene = bench.scene
        self._scene_tags = [
            scene.AddObserver(LEAVING, self._leaving),
            scene.AddObserver(scene.StartCloseEvent, self._closing),
            scene.AddObserver(scene.StartImportEvent, self._importing),
            scene.AddObserver(scene.EndImportEvent, self._imported),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._removing),
            *(scene.AddObserver(event, self._schedule) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent)),
            scene.AddObserver(scene.EndCloseEvent, self._schedule),
        ]

    @property
    def busy(self) -> bool:
        """Whether any work or update is still to come."""
        return self._timer.isActive() or self.warming.busy or any(step.busy for step in self.steps)

    def enter(self) -> None:
        self.entered, self._room = True, make_room()
        self.refresh()
        self._turn_page()
        if self.bench.pet and not self.bench.segmentation:
            self.notice.guard(self.segments.get_ready)()

    def exit(self) -> None:
        self.entered = False
        self._room.close()
        self._turn_page()
        self.segments.leave()
        layouts.leave()

    def cleanup(self) -> None:
        self.exit()
        self._timer.stop()
        self._watch([])
        for tag in self._scene_tags:
            self.bench.scene.RemoveObserver(tag)
        self.warming.close()
        for step in self.steps:
            step.close()

    def _turn_page(self) -> None:
        front = self.steps[self.tabs.currentIndex] if self.entered else None
        for step in self.steps:
            if step.in_view and step is not front:
                step.in_view = False
                step.hidden()
        if front and not front.in_view:
            front.in_view = True
            self.refresh()
            with self.notice.catching():
                front.shown()

    def _schedule(self, *event: Any) -> None:
        if self.entered:
            self._timer.start()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _removing(self, scene: Any, event: str, node: Any) -> None:
        """Left alone, a selector would move on to the next node, which may be another patient's."""
        for selector in (*self.images.selectors.values(), self.segments.selector):
            if selector.currentNode() is node:
                widgets.select(selector, None)

    def refresh(self) -> None:
        self._timer.stop()
        if not self.entered or self.bench.scene.IsBatchProcessing():
            self._schedule()
            return
        missing = wheels.missing()
        text = _("Before its first use, RadiomicsGSP needs a few small Python packages.")
        self.first_use.show(text if missing else "")
        self.install.visible = bool(missing)
        if not missing and not self._warm:
            self._warm = True
            self.warming.start(lambda progress: warm_up(), lambda nothing: None)
        try:
            if self._adopter.adopt():
                self.images.notice.guard(self.images.show)()
            widgets.withdraw_outdated_notices()
            self.banner.refresh()
            for step in self.steps:
                step.refresh()
        except RadiomicsError as error:
            self.notice.show(worded(error.note), "error")
        slices = storage.nodes_of(self.bench.scene, "vtkMRMLSliceCompositeNode")
        editor = self.bench.state.singleton("vtkMRMLSegmentEditorNode")
        self._watch([self.bench.state.node, editor, *slices, *map(self.bench.state.reference, _WATCHED)])

    def _watch(self, nodes: list[Any]) -> None:
        wanted = set(filter(None, nodes))
        for node in self._watched.keys() - wanted:
            for tag in self._watched.pop(node):
                node.RemoveObserver(tag)
        for node in wanted - self._watched.keys():
            self._watched[node] = [node.AddObserver(event, self._schedule) for event in _NODE_EVENTS]

    def _leaving(self, *event: Any) -> None:
        self.notice.clear()
        for step in self.steps:
            if step.of_patient:
                step.reset()

    def _closing(self, *event: Any) -> None:
        self._adopter.forget()
        self._row = ""
        self._watch([])
        self.notice.clear()
        for step in self.steps:
            step.reset()
        self.images.open_page()

    def _importing(self, *event: Any) -> None:
        self._adopter.before_import()
        self.segments.editor.setMRMLSegmentEditorNode(None)  # until the next refresh

    def _imported(self, *event: Any) -> None:
        self.inspect.reset()
        self._adopter.after_import()
        self._schedule()

    def _install(self) -> None:
        installing.install_with_consent()
        self.refresh()

    def _images_ready(self, go_on: bool) -> None:
        self.segments.get_ready()
        self.bench.go_to(self.bench.go_to_segments())
        if go_on:
            self.segments.open_page()
        self._schedule()

    def _readers_compared(self, table: Path) -> None:
        self.studies.use_table(table)
        self.studies.open_page()

    def _row_opened(self, loaded: list[loading.Loaded]) -> None:
        """A cohort's row takes the place of the one opened before it, unless the user has worked on that."""
        earlier = self.bench.scene.GetNodeByID(self._row)
        self.bench.use(pet=None, ct=None, segmentation=None)
        if (
            earlier
            and len(ids := segments.ids_of(earlier)) == 1
            and segments.origin_of(earlier, ids[0]) == self._as_read
        ):
            for node in filter(None, (segments.drawn_on(earlier), earlier)):
                storage.remove(node)
        self.images.arrive(loaded)
        node = self.bench.draw_on(self.bench.role("draw"))
        self._row, self._as_read = node.GetID(), segments.origin_of(node, segments.ids_of(node)[0])
