"""Our arrangements of views: with one or two MIPs beside the slices, and for inspecting a lesion."""

from contextlib import ExitStack
from typing import Any

import qt
import slicer

INSPECT, ONE_SCAN, TWO_SCANS = 7341, 7342, 7343
_factories: dict[int, Any] = {}


def register() -> None:
    """Done at start-up, since a saved scene may ask for these layouts."""
    red, green, yellow = (_view("Slice", name, name[0]) for name in ("Red", "Green", "Yellow"))
    lower = _view("View", "1", "1") + _view("PlotView", "PlotView1", "P")
    layouts = {INSPECT: _split("vertical", 430, _row(red + green + yellow), _row(lower))}
    manager, pair = slicer.app.layoutManager(), f"<item>{_row(green + yellow)}</item>"
    for layout, share, slices in ((ONE_SCAN, 430, red + pair), (TWO_SCANS, 600, red + green)):
        frame, tag = qt.QWidget(), f"RadiomicsGSPMIP{layout}"
        qt.QHBoxLayout(frame).setContentsMargins(0, 0, 0, 0)
        factory = _factories[layout] = slicer.qSlicerSingletonViewFactory()
        factory.setTagName(tag)
        factory.setWidget(frame)
        manager.registerViewFactory(factory)
        layouts[layout] = _split("horizontal", share, f"<{tag}/>", f'<layout type="vertical">{slices}</layout>')
    for layout, description in layouts.items():
        manager.layoutLogic().GetLayoutNode().AddLayoutDescription(layout, description)


def _view(kind: str, tag: str, label: str) -> str:
    title = f'<property name="viewlabel" action="default">{label}</property>'
    return f'<item><view class="vtkMRML{kind}Node" singletontag="{tag}">{title}</view></item>'


def _row(items: str) -> str:
    return f'<layout type="horizontal">{items}</layout>'


def _split(direction: str, share: int, first: str, second: str) -> str:
    """The first has ``share`` of 1000."""
    items = f'<item splitSize="{share}">{first}</item><item splitSize="{1000 - share}">{second}</item>'
    return f'<layout type="{direction}" split="true">{items}</layout>'


def fill(layout: int, *mips: Any) -> None:
    """Put widgets into a layout's place for MIPs, in place of those from before the module was reloaded."""
    if layout in _factories:
        row = _factories[layout].widget().layout()
        while old := row.takeAt(0):
            old.widget().deleteLater()
        for widget in mips:
            row.addWidget(widget, 1)


def current() -> int | None:
    return manager.layout if (manager := slicer.app.layoutManager()) else None


def use(layout: int | None) -> None:
    if (manager := slicer.app.layoutManager()) and layout is not None and layout != manager.layout:
        for name in manager.sliceViewNames():  # at their usual least width they push the window off a laptop's screen
            manager.sliceWidget(name).minimumWidth = 200
        manager.setLayout(layout)
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # the views take their sizes


def leave() -> None:
    if current() in (ONE_SCAN, TWO_SCANS):
        use(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)


def borrow_views() -> ExitStack:
    """Arrange the views for inspecting. Closing the result puts the layout back, unless the user has chosen another.

    A layout of the user's that has a plot is left alone.
    """
    manager, undo = slicer.app.layoutManager(), ExitStack()
    if manager is None:
        return undo
    before = manager.layout if manager.layout != INSPECT else slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    undo.callback(lambda: use(before) if manager.layout == INSPECT else None)
    if not any(manager.plotWidget(n).visible for n in range(manager.plotViewCount)):
        use(INSPECT)
    return undo
