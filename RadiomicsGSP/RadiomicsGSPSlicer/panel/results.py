"""The searchable table of results: a line for each feature, and a column for each segment."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ..scene.results import Results
from . import naming, widgets

_FIRST_VALUE = 2


class ResultsTable:
    def __init__(self) -> None:
        self.search = qt.QLineEdit()
        self.search.placeholderText, self.search.clearButtonEnabled = _("Search features"), True
        self.search.connect("textChanged(QString)", lambda text: self._filter())
        self.table = widgets.table()
        self.table.minimumHeight = 190
        self.table.connect("currentCellChanged(int,int,int,int)", lambda line, *others: self._explain(line))
        self.definition = widgets.label()
        self.definition.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.definition.hide()
        self._lines: list[tuple[int, str, str]] = []
        """Each line's heading (itself, if it is one), text to search, and explanation."""
        self._results: Results | None = None
        self._stale: set[str] = set()

    def show(self, results: Results | None, stale: set[str]) -> None:
        if (results, stale) != (self._results, self._stale):
            self._results, self._stale = results, stale
            self._fill(results) if results else widgets.set_headers(self.table, [], 0)
            self._explain(-1)

    def _fill(self, results: Results) -> None:
        from RadiomicsGSPLib.features.catalogue import dictionary

        groups: dict[str, list[tuple[str, Any]]] = {}
        for entry in sorted(dictionary(results.settings), key=lambda entry: entry["family"] != "pet"):
            group, title = naming.group_and_title(str(entry["name"]), str(entry["family"]))
            groups.setdefault(group, []).append((title, entry))
        outdated = [each in self._stale for each in results.segment_ids]
        mark = _("{segment} (stale)")
        names = [mark.format(**row) if old else row["segment"] for row, old in zip(results.rows, outdated, strict=True)]
        position = self.table.verticalScrollBar().value
        widgets.set_headers(self.table, [_("Feature"), _("Unit"), *names], sum(map(len, groups.values())) + len(groups))
        self._lines = []
        for group, entries in groups.items():
            heading = self._add_heading(group)
            for title, entry in entries:
                self._add_feature(heading, group, title, entry, list(zip(results.rows, outdated, strict=True)))
        self._fit_columns(names)
        self._filter()
        self.table.verticalScrollBar().value = position

    def _add_heading(self, group: str) -> int:
        line = len(self._lines)
        item = widgets.put(self.table, line, 0, group)
        font = item.font()
        font.setBold(True)
        item.setFont(font)
        item.setBackground(qt.QColor(70, 130, 200, 50))
        self.table.setSpan(line, 0, 1, self.table.columnCount)
        self._lines.append((line, "", ""))
        return line

    def _add_feature(self, heading: int, group: str, title: str, entry: Any, rows: list[tuple[Any, bool]]) -> None:
        from RadiomicsGSPLib.report.highlights import readable

        line = len(self._lines)
        code = f", IBSI {entry['ibsi_id']}" if entry["ibsi_id"] else ""
        explanation = f"{entry['definition']} ({entry['name']}{code})"
        widgets.put(self.table, line, 0, title, explanation)
        widgets.put(self.table, line, 1, entry["unit"])
        for column, (row, outdated) in enumerate(rows, _FIRST_VALUE):
            value = row[entry["name"]]
            tip = naming.split_notes(row)[1] or row["notes"] if value is None else repr(value)
            item = widgets.put(self.table, line, column, readable(value), tip, number=True)
            if outdated:
                item.setForeground(qt.QColor(150, 150, 150))
        empty = [row["segment"] for row, _outdated in rows if row[entry["name"]] is None]
        gap = _(" It has no value for {segments}: point at the dash to see why.") if empty else ""
        searched = f"{group} {title} {explanation}".casefold()
        self._lines.append((heading, searched, explanation + gap.format(segments=", ".join(empty))))

    def _fit_columns(self, names: list[str]) -> None:
        metrics, header = self.table.fontMetrics(), self.table.horizontalHeader()
        widths = [metrics.horizontalAdvance("n" * 8)]
        widths += [max(metrics.horizontalAdvance(name), metrics.horizontalAdvance("-8.888e-08")) + 14 for name in names]
        for column, width in enumerate(widths, 1):
            self.table.setColumnWidth(column, min(width, 170))
        roomy = len(names) <= 2
        header.setSectionResizeMode(0, qt.QHeaderView.Stretch if roomy else qt.QHeaderView.Interactive)
        if not roomy:
            self.table.setColumnWidth(0, metrics.horizontalAdvance("n" * 21))

    def _filter(self) -> None:
        words = self.search.text.casefold().split()
        shown = {line for line, (_h, text, _e) in enumerate(self._lines) if text and all(w in text for w in words)}
        shown |= {self._lines[line][0] for line in shown}
        for line in range(self.table.rowCount):
            self.table.setRowHidden(line, line not in shown)

    def _explain(self, line: int) -> None:
        self.definition.text = self._lines[line][2] if 0 <= line < len(self._lines) else ""
        self.definition.visible = bool(self.definition.text)
