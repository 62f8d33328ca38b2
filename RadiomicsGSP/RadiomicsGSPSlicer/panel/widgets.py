"""Small builders that the steps share."""

import html
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import RadiomicsError

from ..scene import storage
from ..scene.words import worded

Widget = Any
_TINTS = {"info": "70, 130, 200", "warning": "235, 160, 30", "error": "220, 60, 50"}
_quiet: list[Widget] = []
_tied: "WeakSet[Notice]" = WeakSet()


class Notice:
    """A tinted box of plain text, hidden when empty. The tints suit light and dark themes."""

    def __init__(self) -> None:
        self.widget = label()
        self.widget.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.clear()

    def show(self, text: str, kind: str = "info", *, about: Callable[[], Any] | None = None) -> None:
        """The text is withdrawn once ``about`` gives another value than it does now."""
        self.text, self.kind = text, kind
        self._about, self._then = about, about() if about else None
        _tied.add(self)
        tint = _TINTS[kind]
        self.widget.setStyleSheet(f"background: rgba({tint}, 40); border-left: 3px solid rgb({tint}); padding: 4px")
        self.widget.text = text
        self.widget.visible = bool(text)

    def clear(self) -> None:
        self.show("")

    def withdraw_if_outdated(self) -> None:
        if self._about and self._about() != self._then:
            self.clear()

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show a mistake that the user can mend here, not in a dialog."""
        self.clear()
        try:
            yield
        except RadiomicsError as error:
            self.show(worded(error.note), "error")

    def guard(self, action: Callable[[], Any]) -> Callable[..., None]:
        """The action as a slot that ignores the signal's arguments."""

        def slot(*arguments: Any) -> None:
            with self.catching():
                action()

        return slot


def withdraw_outdated_notices() -> None:
    for notice in list(_tied):
        notice.withdraw_if_outdated()


def when_user_selects(selector: Widget, slot: Callable[[], None]) -> None:
    """Every signal of a node selector also fires for choices that are not the user's: see ``select``."""

    def activated(index: int) -> None:
        if selector not in _quiet:
            slot()

    selector.findChild("QComboBox").connect("activated(int)", activated)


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
    area = widget
    while not area.inherits("QScrollArea"):
        area = area.parent()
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


def open_outside(path: Path | None) -> None:
    """In the user's web browser or file manager."""
    if not slicer.app.testingEnabled() and not qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path))):
        raise RadiomicsError("{path} is saved, but no program could open it.", code="cannot_open", path=path)


def ask_to_replace(paths: list[Path], write: Callable[[bool], None]) -> None:
    """Call ``write``, whose argument is ``overwrite``: at once if no file is in the way, else if the user agrees."""
    if not paths:
        write(False)
        return
    question = _("This would replace, in {folder}:\n\n{names}\n\nWhat is there now would be lost.")
    names = "\n".join(path.name for path in paths)
    ask_whether(question.format(folder=paths[0].parent, names=names), _("Replace"), partial(write, True))


def ask_path(title: str, name: str, filters: list[str], chosen: Callable[..., None], mode: str = "open") -> None:
    """Show a file dialog to ``open`` one file or ``several``, ``save`` one, or pick a ``folder``."""
    window = qt.QFileDialog(slicer.util.mainWindow(), title)
    modes = {"open": window.ExistingFile, "several": window.ExistingFiles, "folder": window.Directory}
    window.fileMode = modes.get(mode, window.AnyFile)
    window.setNameFilters(filters)
    if mode == "save":
        window.acceptMode = window.AcceptSave
        stem, _dot, window.defaultSuffix = name.partition(".") if name.endswith(".seg.nrrd") else name.rpartition(".")
        window.selectFile(stem)
        window.setOption(window.DontConfirmOverwrite)  # it would miss the files that are written beside this one
        window.connect(
            "filterSelected(QString)", lambda text: setattr(window, "defaultSuffix", text[:-1].split("*.")[-1])
        )
    window.connect("accepted()", lambda: qt.QTimer.singleShot(0, partial(chosen, *window.selectedFiles())))
    window.connect("finished(int)", lambda result: window.deleteLater())
    window.open()


def ask_whether(question: str, yes: str, agreed: Callable[[], None]) -> None:
    window = qt.QMessageBox(slicer.util.mainWindow())
    window.windowTitle, window.icon, window.textFormat = f"{yes}?", window.Question, qt.Qt.PlainText
    window.text = question
    agree = window.addButton(yes, window.DestructiveRole)
    window.setDefaultButton(window.addButton(window.Cancel))
    agree.connect("clicked()", lambda: qt.QTimer.singleShot(0, agreed))
    window.connect("finished(int)", lambda result: window.deleteLater())
    window.open()


def ask_choice(title: str, question: str, choices: list[str], chosen: Callable[[str], None]) -> Widget:
    """Keep the dialog that it gives, for as long as it is open."""
    window = qt.QInputDialog(slicer.util.mainWindow())
    window.windowTitle = title
    window.setLabelText(question)
    window.setComboBoxItems(choices)
    window.connect("accepted()", lambda: chosen(window.textValue()))
    window.open()
    return window


def path_edit(tip: str, name_filter: str = "", *, writable: bool = False) -> Widget:
    """A field for one file, by default a table."""
    edit = ctk.ctkPathLineEdit()
    edit.filters = ctk.ctkPathLineEdit.Files | (ctk.ctkPathLineEdit.Writable if writable else edit.Readable)
    edit.nameFilters = [name_filter or _("Tables") + " (*.csv *.tsv *.xlsx *.json)"]
    edit.options = edit.DontConfirmOverwrite  # the step asks, and only if the file is not an unchanged one of ours
    edit.showHistoryButton = False
    edit.sizeAdjustPolicy = edit.AdjustToMinimumContentsLength
    edit.toolTip = tooltip(tip)
    edit.findChild("QLineEdit").placeholderText = tip
    return edit


def once(slot: Callable[[], None], milliseconds: int = 0) -> Widget:
    """A timer that calls the slot once, so long after it was last started."""
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.connect("timeout()", slot)
    return timer


def fit_columns(grid: Widget) -> None:
    """To their contents, with the last one taking what is left."""
    grid.horizontalHeader().stretchLastSection = False
    grid.resizeColumnsToContents()
    grid.horizontalHeader().stretchLastSection = True
