"""Small builders that the sections share."""

import html
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import ctk
import qt
import slicer

from RadiomicsGSPLib.core.errors import RadiomicsError

from ..scene import storage

if TYPE_CHECKING:
    from .jobs import Runner

Widget = Any
_TINTS = {"info": "70, 130, 200", "warning": "235, 160, 30", "error": "220, 60, 50"}
_quiet: list[Widget] = []


class Notice:
    """A tinted box of plain text, hidden when empty. The tints suit light and dark themes."""

    def __init__(self) -> None:
        self.widget = label()
        self.widget.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.clear()

    def show(self, text: str, kind: str = "info") -> None:
        self.text, self.kind = text, kind
        tint = _TINTS[kind]
        self.widget.setStyleSheet(f"background: rgba({tint}, 40); border-left: 3px solid rgb({tint}); padding: 4px")
        self.widget.text = text
        self.widget.visible = bool(text)

    def clear(self) -> None:
        self.show("")

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show a mistake that the user can mend here, not in a dialog."""
        self.clear()
        try:
            yield
        except RadiomicsError as error:
            self.show(str(error), "error")

    def guard(self, action: Callable[[], Any]) -> Callable[..., None]:
        """The action as a slot that ignores the signal's arguments."""

        def slot(*arguments: Any) -> None:
            with self.catching():
                action()

        return slot


class Section:
    """One collapsible step of the panel."""

    runner: "Runner"

    def __init__(self, title: str) -> None:
        self.box = ctk.ctkCollapsibleButton()
        self.box.text, self.box.collapsedHeight = title, 0
        self.form = qt.QFormLayout(self.box)
        self.form.setContentsMargins(6, 4, 4, 6)
        self.form.setVerticalSpacing(4)
        self.form.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
        self.notice = Notice()

    def button(self, text: str, tip: str, action: Callable[[], Any]) -> Widget:
        return button(text, tip, self.notice.guard(action))

    def combo(self, tip: str, action: Callable[[], Any], items: Iterable[tuple[str, Any]] = ()) -> Widget:
        box = combo(tip, items)
        box.connect("activated(int)", self.notice.guard(action))
        return box

    def node_selector(self, kind: str, tip: str, action: Callable[[], Any]) -> Widget:
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes = [kind]
        selector.showChildNodeTypes = False
        selector.noneEnabled = selector.renameEnabled = True
        selector.addEnabled = selector.removeEnabled = selector.selectNodeUponCreation = False
        selector.setMRMLScene(slicer.mrmlScene)
        selector.setToolTip(tip)
        selector.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        # Every signal of the selector also fires for choices that are not the user's: see ``select``.
        slot = self.notice.guard(action)
        selector.findChild("QComboBox").connect("activated(int)", lambda index: selector in _quiet or slot())
        return selector

    def refresh(self) -> None:
        """Show the scene's state."""

    def reset(self) -> None:
        """The scene is about to be closed."""
        self.notice.clear()


def select(selector: Widget, node: Any) -> None:
    """Show a node in a selector, which does not list our own overlays and previews."""
    ours = tuple(each.GetID() for each in storage.owned(slicer.mrmlScene) if each.IsA(selector.nodeTypes[0]))
    if ours != tuple(selector.sortFilterProxyModel().hiddenNodeIDs):
        selector.sortFilterProxyModel().hiddenNodeIDs = ours
    _quiet.append(selector)
    selector.setCurrentNode(node)
    _quiet.pop()


def reveal(widget: Widget) -> None:
    """Once the layout has settled, scroll to a widget and the message below it. A laptop cannot show all."""
    area = slicer.util.mainWindow().findChild("qSlicerModulePanel").findChild("QScrollArea")
    qt.QTimer.singleShot(50, lambda: area.ensureWidgetVisible(widget, 0, 45))


def label(text: str = "") -> Widget:
    widget = qt.QLabel(text)
    widget.textFormat = qt.Qt.PlainText
    widget.wordWrap = True
    return widget


def tooltip(text: str) -> str:
    """Wrapped by Qt, and never taken for markup."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def button(text: str, tip: str, slot: Callable[..., Any]) -> Widget:
    widget = qt.QPushButton(text)
    widget.toolTip = tooltip(tip)
    widget.autoDefault = False
    widget.connect("clicked()", slot)
    return widget


def combo(tip: str, items: Iterable[tuple[str, Any]] = ()) -> Widget:
    box = qt.QComboBox()
    box.toolTip = tooltip(tip)
    box.maxVisibleItems = 30
    box.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    box.minimumContentsLength = 6
    fill(box, items)
    return box


def fill(box: Widget, items: Iterable[tuple[str, Any]], current: Any = None) -> None:
    """Give a combo box these texts and values, leaving it alone (and open) if it has them."""
    items = list(items)
    if items != [(box.itemText(index), box.itemData(index)) for index in range(box.count)]:
        box.clear()
        for text, value in items:
            box.addItem(text, value)
    if current is not None:
        box.currentIndex = max(box.findData(current), 0)


def value(box: Widget) -> Any:
    return box.itemData(box.currentIndex)


def row(*widgets: Widget, stretch: Iterable[int] = ()) -> Widget:
    """Side by side; the widgets at the ``stretch`` positions take the spare room."""
    layout = qt.QHBoxLayout()
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(index in stretch))
    return layout


def table() -> Widget:
    widget = qt.QTableWidget()
    widget.editTriggers = qt.QAbstractItemView.NoEditTriggers
    widget.selectionBehavior = qt.QAbstractItemView.SelectRows
    widget.selectionMode = qt.QAbstractItemView.SingleSelection
    widget.horizontalScrollMode = qt.QAbstractItemView.ScrollPerPixel
    widget.showGrid = widget.wordWrap = False
    widget.alternatingRowColors = True
    widget.verticalHeader().hide()
    widget.verticalHeader().setMinimumSectionSize(12)
    widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 5)
    widget.horizontalHeader().highlightSections = False
    return widget


def set_headers(widget: Widget, headers: list[str], rows: int) -> None:
    widget.setRowCount(0)
    widget.setColumnCount(len(headers))
    widget.setHorizontalHeaderLabels(headers)
    widget.setRowCount(rows)


def put(widget: Widget, line: int, column: int, text: str, tip: str = "", *, number: bool = False) -> Widget:
    item = qt.QTableWidgetItem(text)
    if tip:
        item.setToolTip(tooltip(tip))
    if number:
        item.setTextAlignment(int(qt.Qt.AlignRight) | int(qt.Qt.AlignVCenter))
    widget.setItem(line, column, item)
    return item


def dialog(title: str) -> Widget:
    window = qt.QDialog(slicer.util.mainWindow())
    window.windowTitle = title
    qt.QVBoxLayout(window)
    return window


def ask_path(title: str, name: str, filters: list[str], chosen: Callable[..., None], mode: str = "open") -> None:
    """Show a file dialog to ``open`` one file or ``several``, ``save`` one, or pick a ``folder``."""
    window = qt.QFileDialog(slicer.util.mainWindow(), title)
    modes = {"open": window.ExistingFile, "several": window.ExistingFiles, "folder": window.Directory}
    window.fileMode = modes.get(mode, window.AnyFile)
    window.setNameFilters(filters)
    if mode == "save":
        window.acceptMode = window.AcceptSave
        window.defaultSuffix = name.rpartition(".")[2]
        window.selectFile(name.rpartition(".")[0])
        window.connect(
            "filterSelected(QString)", lambda text: setattr(window, "defaultSuffix", text[:-1].split(".")[-1])
        )
    window.connect("accepted()", lambda: qt.QTimer.singleShot(0, partial(chosen, *window.selectedFiles())))
    window.connect("finished(int)", lambda result: window.deleteLater())
    window.open()
