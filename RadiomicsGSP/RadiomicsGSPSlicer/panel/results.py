"""Two tables of the results: a row for each lesion, and a searchable line for each feature."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ..scene import table
from ..scene.results import Results
from ..scene.table import FeatureLine
from . import widgets

_GREY = (150, 150, 150)
_DOUBT = (235, 160, 30, 70)
_MOST_COLUMNS = 12
"""Of segments in the table of features. The others come into view when they are selected."""


class ResultsTable:
    def __init__(self, selected: Callable[[str], None]) -> None:
        """``selected`` hears the ID of a segment that the user has selected."""
        self._selected = selected
        self.row_chosen: Callable[[int], None] = lambda index: None
        self.can_map: Callable[[str], bool] = lambda column: False
        self.feature_chosen: Callable[[str, int], None] = lambda column, index: None
        self.lesions, self.notes = widgets.table(), widgets.Notice()
        self.lesions.connect("itemSelectionChanged()", lambda: self._choose(self.lesions.currentRow()))
        self.lesions.connect("cellClicked(int,int)", lambda line, column: self._choose(line))
        self.search = qt.QLineEdit()
        self.search.placeholderText, self.search.clearButtonEnabled = _("Search features"), True
        self.search.connect("textChanged(QString)", lambda text: self._filter())
        self.table = widgets.table()
        self.table.connect("currentCellChanged(int,int,int,int)", lambda line, *others: self._explain(line))
        self.table.connect("cellClicked(int,int)", lambda line, column: self._choose_column(column))
        self.table.horizontalHeader().connect("sectionClicked(int)", self._choose_column)
        self.definition = widgets.label()
        self.definition.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.map = widgets.button(_("Map"), _("Show this feature voxel by voxel, under Inspect"), self._map)
        for grid in (self.lesions, self.table):  # the names are headers, and so stay in view
            grid.minimumHeight = 110
            grid.verticalHeader().show()
            grid.verticalHeader().setSectionResizeMode(qt.QHeaderView.Fixed)
            grid.verticalHeader().maximumWidth = grid.fontMetrics().horizontalAdvance("n" * 27)
        self.widget = qt.QTabWidget()
        self.widget.documentMode = True
        self._add_page(_("Lesions"), self.lesions, widgets.row(self.notes.widget))
        self._add_page(_("All features"), self.table, widgets.row(self.definition, self.map, stretch=[0]))
        self.widget.setCornerWidget(self.search)
        self.widget.connect("currentChanged(int)", lambda index: self._fill_features())
        self._lines: list[tuple[int, str, FeatureLine | None]] = []
        """Each line's heading (itself, if it is one), text to search, and feature."""
        self._results: Results | None = None
        self._stale: set[str] = set()
        self._row, self._columns, self._filling = 0, range(0), False

    def _add_page(self, title: str, grid: widgets.Widget, below: widgets.Widget) -> None:
        page = qt.QWidget()
        layout = qt.QVBoxLayout(page)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(grid, 1)
        layout.addLayout(below)
        self.widget.addTab(page, title)

    def show(self, results: Results | None, stale: set[str], selected: str) -> None:
        self._filling = True
        if results is not self._results or stale != self._stale:
            self._results, self._stale, self._row, self._columns = results, stale, 0, range(0)
            self._fill_lesions()
        if results:
            if selected in results.segment_ids and results.segment_ids[self._row] != selected:
                self._row = results.segment_ids.index(selected)
            self.lesions.selectRow(self._row)
            self._show_row()
        self._filling = False

    def _choose(self, index: int) -> None:
        if self._results and index >= 0 and not self._filling:
            self._row = index
            self._selected(self._results.segment_ids[index])
            self.row_chosen(index)
            self.show(self._results, self._stale, "")

    def _choose_column(self, column: int) -> None:
        if column > 0:
            self._choose(self._columns[column - 1])

    def _show_row(self) -> None:
        assert self._results
        self.notes.show(*table.notes_on(self._results, self._row))
        self._fill_features()

    def _name(self, index: int, name: str) -> str:
        assert self._results
        return _("{name} (changed)").format(name=name) if self._results.segment_ids[index] in self._stale else name

    def _fill_lesions(self) -> None:
        headings, rows = table.lesion_rows(self._results) if self._results else ([], [])
        widgets.set_headers(self.lesions, [cell.text for cell in headings[1:]], len(rows))
        for column, cell in enumerate(headings[1:]):
            self.lesions.horizontalHeaderItem(column).setToolTip(widgets.tooltip(cell.tip))
        for line, (name, flags, *values) in enumerate(rows):
            title = self._name(line, name.text)
            _set_name(self.lesions, line, title, name.tip)
            item = widgets.put(self.lesions, line, 0, *flags)
            if flags.text:
                item.setBackground(qt.QColor(*_DOUBT))
            for column, cell in enumerate(values, 1):
                item = widgets.put(self.lesions, line, column, *cell, number=True)
                if title != name.text:
                    item.setForeground(qt.QColor(*_GREY))
        widgets.fit_columns(self.lesions)
        if rows:
            widest = self.lesions.fontMetrics().horizontalAdvance("n" * 18)
            self.lesions.setColumnWidth(0, min(self.lesions.columnWidth(0), widest))
            self.lesions.setColumnHidden(0, not any(row[1].text for row in rows))

    def _fill_features(self) -> None:
        """Only while they are in view, since a filter bank has thousands."""
        results = self._results
        if results is None or self.widget.currentIndex != 1 or self._row in self._columns:
            return
        start = self._row - self._row % _MOST_COLUMNS
        self._columns = range(start, min(start + _MOST_COLUMNS, len(results.rows)))
        groups: dict[str, list[FeatureLine]] = {}
        for feature in table.feature_lines(results, self._columns):
            groups.setdefault(feature.group, []).append(feature)
        names = [self._name(index, table.row_title(results, index)) for index in self._columns]
        position, flags = self.table.verticalScrollBar().value, table.flag_cells(results)
        widgets.set_headers(self.table, [_("Unit"), *names], len(groups) + sum(map(len, groups.values())))
        self._lines = []
        for group, members in groups.items():
            heading = self._add_heading(group)
            for feature in members:
                self._add_feature(heading, feature, [results.segment_ids[each] for each in self._columns])
        width_of = self.table.fontMetrics().horizontalAdvance
        number = "-0.00888 ± 0.00088" if results.has_error_bars else "-8.888e-08"
        self.table.setColumnWidth(0, width_of("n" * 7))
        for column, (index, name) in enumerate(zip(self._columns, names, strict=True), 1):
            if flags[index].text:
                header, name = self.table.horizontalHeaderItem(column), f"{name}WW"  # room for the sign
                header.setIcon(self.table.style().standardIcon(qt.QStyle.SP_MessageBoxWarning))
                header.setToolTip(widgets.tooltip(flags[index].tip))
            self.table.setColumnWidth(column, min(max(width_of(name), width_of(number)) + 14, 170))
        self._filter()
        self._explain(-1)
        self.table.verticalScrollBar().value = position

    def _add_heading(self, group: str) -> int:
        line = len(self._lines)
        item = _set_name(self.table, line, group, group)
        font = item.font()
        font.setBold(True)
        item.setFont(font)
        widgets.put(self.table, line, 0, "").setBackground(qt.QColor(70, 130, 200, 50))
        self.table.setSpan(line, 0, 1, self.table.columnCount)
        self._lines.append((line, "", None))
        return line

    def _add_feature(self, heading: int, feature: FeatureLine, segment_ids: list[str]) -> None:
        line = len(self._lines)
        _set_name(self.table, line, feature.title, feature.explanation)
        widgets.put(self.table, line, 0, feature.unit)
        for column, (cell, segment_id) in enumerate(zip(feature.cells, segment_ids, strict=True), 1):
            item = widgets.put(self.table, line, column, *cell, number=True)
            if segment_id in self._stale or feature.outdated:
                item.setForeground(qt.QColor(*_GREY))
        self._lines.append((heading, f"{feature.group} {feature.title} {feature.explanation}".casefold(), feature))

    def _filter(self) -> None:
        words = self.search.text.casefold().split()
        if words:
            self.widget.currentIndex = 1
        shown = {line for line, (_h, text, _f) in enumerate(self._lines) if text and all(w in text for w in words)}
        shown |= {self._lines[line][0] for line in shown}
        for line in range(self.table.rowCount):
            self.table.setRowHidden(line, line not in shown)

    def _explain(self, line: int) -> None:
        self._feature = feature = self._lines[line][2] if 0 <= line < len(self._lines) else None
        self.definition.text = f"{feature.title}: {feature.explanation}" if feature else ""
        self.definition.visible = feature is not None
        self.map.visible = feature is not None and self.can_map(feature.column)

    def _map(self) -> None:
        if self._feature:
            self.feature_chosen(self._feature.column, self._row)


def _set_name(grid: widgets.Widget, line: int, text: str, tip: str) -> widgets.Widget:
    item = qt.QTableWidgetItem(text)
    item.setToolTip(widgets.tooltip(tip))
    grid.setVerticalHeaderItem(line, item)
    return item
