"""Reading tables as people and their spreadsheets save them."""

import csv
import datetime
import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...core.errors import InputError
from ...core.formats import Format
from ...core.notes import Private
from .conventions import JSON_TABLE, PROVENANCE, provenance_path, unquote_formula
from .table import Table, parse_number
from .workbooks import Uncalculated, visible_sheets

MAX_BYTES = 2**30
_TOP = 30
"""The separator and the header are looked for in so many rows."""
_WORKBOOKS = (".xlsx", ".xlsm")
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")

Record = tuple[int, list[str]]
"""A line number and the cells on that line."""


def read_table(path: str | Path, required: Sequence[str] = ()) -> Table:
    """Read a table whose cells keep their text: CSV or TSV in UTF-8, XLSX, or the JSON that RadiomicsGSP writes.

    Parameters
    ----------
    path
        Its provenance file is read too, if there is one.
    required
        Columns that must be there, in capitals or not. They also help to tell the header from a title.

    Examples
    --------
    >>> table = read_table("cohort.csv", required=["patient"])
    >>> len(table.texts("patient")) == len(table.numbers("original_pet_suv_max"))
    True
    """
    path = Path(path)
    ending = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            message = "{path} is larger than the limit of {limit} MB for a table. Split it."
            raise InputError(message, code="table_too_large", path=path, limit=MAX_BYTES >> 20)
        if ending in _WORKBOOKS:
            records = _xlsx_records(path, required)
        else:
            records = _json_records(path) if ending == ".json" else _text_records(path)
        provenance = _versioned_json(provenance_path(path), PROVENANCE) if provenance_path(path).is_file() else {}
    except OSError as error:
        reason = error.strerror or Private(error, type(error).__name__)
        raise InputError("Cannot read {path}: {reason}.", code="cannot_read", path=path, reason=reason) from error
    header, body = _header_and_body(records, required)
    if not header:
        message = "{path} is empty. A table needs a row of column names and rows below it."
        raise InputError(message, code="empty_table", path=path)
    names = _column_names(path, header, body)
    _spell_accents_alike(body)
    rows = [{name: cells[i] if i < len(cells) else "" for i, name in names.items()} for _, cells in body]
    table = Table(path, list(names.values()), rows, [line for line, _ in body], provenance)
    for name in required:
        table.require(name)
    if not provenance:
        _refuse_summary_row(table)
    if ending not in _WORKBOOKS:  # in a worksheet, each cell knows its column
        _refuse_shifted_rows(table, len(header), max(names), body)
    return table


def _header_and_body(records: list[Record], required: Sequence[str]) -> tuple[list[str], list[Record]]:
    records = [(line, cells) for line, cells in records if any(cells)]
    if not records:
        return [], []
    start = _header_index([cells for _, cells in records[:_TOP]], required)
    header = records[start][1]
    return header, [record for record in records[start + 1 :] if record[1] != header]  # joined files repeat it


def _spell_accents_alike(body: list[Record]) -> None:
    """A Mac may write ü as two characters, which would make one site two. The first spelling stays, as paths need."""
    first: dict[str, str] = {}
    for _, cells in body:
        cells[:] = [cell if cell.isascii() else first.setdefault(normalize("NFC", cell), cell) for cell in cells]


def _text_records(path: Path) -> list[Record]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message = "{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        raise InputError(message, code="not_utf8", path=path) from error
    if "\0" in text:
        message = "{path} holds NUL bytes, so it is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        raise InputError(message, code="not_utf8", path=path)
    records, line = [], 1
    try:
        separator = max("\t;,", key=lambda separator: _fit(text, separator))
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            records.append((line, [unquote_formula(cell).strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        message = "{path}, line {line}: {reason}. Check the quotation marks there."
        raise InputError(message, code="bad_quotes", path=path, line=line, reason=str(error)) from error
    return records


def _fit(text: str, separator: str) -> int:
    """How well a separator splits the first rows: into several cells, and into equally many."""
    rows = csv.reader(islice(io.StringIO(text[: 2**22], newline=""), _TOP), delimiter=separator, skipinitialspace=True)
    try:
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    except csv.Error:  # a wide row that this separator does not split
        return 0
    return widths.total() + max(widths.values(), default=0)


def _xlsx_records(path: Path, required: Sequence[str]) -> list[Record]:
    """Of the first worksheet with the required columns, or else the first that is not a cover sheet."""
    sheets = visible_sheets(path)
    if not sheets:
        return []
    records = {
        name: [(line, [_text(cell) for cell in row]) for line, row in enumerate(rows, 1)]
        for name, rows in sheets.items()
    }
    tables = {name: _header_and_body(records[name], required) for name in sheets}
    wanted = _names(required)

    def fitness(name: str) -> tuple[bool, bool]:
        header, body = tables[name]
        return wanted <= _names(header), len(_names(header)) > 1 and bool(body)

    chosen = max(sheets, key=fitness)
    for name in sheets:
        if name != chosen and _continues(tables[name], tables[chosen], wanted):
            raise InputError(
                "{path} has cases in two worksheets, '{first}' and '{second}'. Put all cases into one worksheet, or "
                "hide or delete the one that is not meant.",
                code="several_sheets",
                path=path,
                first=Private(chosen),
                second=Private(name),
            )
    if cell := next((cell for row in sheets[chosen] for cell in row if isinstance(cell, Uncalculated)), None):
        raise InputError(
            "{path}, cell {cell}: the file holds a formula, but not its value. Open the file in Excel and save it, "
            "or write values in place of the formulas.",
            code="formula_without_value",
            path=path,
            cell=str(cell),
        )
    return records[chosen]


def _names(cells: Sequence[str]) -> set[str]:
    return {cell.casefold() for cell in cells if cell}


def _continues(other: tuple[list[str], list[Record]], main: tuple[list[str], list[Record]], wanted: set[str]) -> bool:
    """Whether a worksheet has more rows of the main one: under a similar header, or under none."""
    (header, body), (main_header, main_body) = other, main
    shared = _names(header) & _names(main_header)
    if len(shared) > 1:
        return bool(body) and (len(shared) > len(_names(header)) / 2 or (len(wanted) > 1 and wanted <= shared))
    kinds = _kinds(header)
    return len(set(kinds)) > 1 and any(kinds == _kinds(cells) for _, cells in main_body[-_TOP:])


def _kinds(cells: list[str]) -> list[str]:
    """For each cell that is filled: whether it is a number, a path or other text."""
    return [
        "number" if parse_number(cell) is not None else "path" if re.search(r"[/\\]|\w\.\w+$", cell) else "text"
        for cell in cells
        if cell
    ]


def _json_records(path: Path) -> list[Record]:
    document = _versioned_json(path, JSON_TABLE)
    try:
        columns = document["columns"]
        rows = [columns, *([row.get(column) for column in columns] for row in document["rows"])]
        return [(index + 3, [_text(cell) for cell in row]) for index, row in enumerate(rows)]
    except (KeyError, TypeError, AttributeError) as error:
        message = "{path} is not a table: it needs 'columns' and 'rows'. Use CSV or XLSX."
        raise InputError(message, code="not_a_table", path=path) from error


def _versioned_json(path: Path, stored: Format) -> dict[str, Any]:
    try:
        return stored.current(json.loads(path.read_bytes()), path)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        message = "{path} is damaged, or is not a JSON file of RadiomicsGSP. Restore or remove it."
        raise InputError(message, code="damaged_file", path=path) from error


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return "" if cell is None else str(cell).strip()


def _header_index(rows: list[list[str]], required: Sequence[str]) -> int:
    """The first row with the required names, or else the first that is about as full as the fullest."""
    wanted = _names(required)
    named = [i for i, cells in enumerate(rows) if wanted and wanted <= _names(cells)]
    filled = [sum(map(bool, cells)) for cells in rows]
    return named[0] if named else next(i for i, count in enumerate(filled) if count > 0.6 * max(filled))


def _column_names(path: Path, header: list[str], body: list[Record]) -> dict[int, str]:
    """By position. A column without a name is dropped if it is empty, or is the row index that pandas and R write."""
    names = {index: name for index, name in enumerate(header) if name}
    for name, count in Counter(names.values()).items():
        if count > 1:
            message = "{path} has {count} columns named '{name}'. Rename or remove all but one."
            raise InputError(message, code="column_twice", path=path, count=count, name=name)
    if not header[0] and any(cells[0] and not cells[0].isdigit() for _, cells in body):
        names = {0: "row_name", **names}
    unnamed = [index for index in range(1, max((len(cells) for _, cells in body), default=0)) if index not in names]
    for line, cells in body:
        for index in unnamed:
            if index < len(cells) and cells[index]:
                raise InputError(
                    "{path}, line {line}: '{cell}' is in column {column}, which has no name. "
                    "Name the column, or put quotation marks around text that contains the separator.",
                    code="unnamed_column",
                    path=path,
                    line=line,
                    cell=Private(cells[index]),
                    column=index + 1,
                )
    return names


def _refuse_summary_row(table: Table) -> None:
    first = next(filter(None, table.rows[-1].values()), "") if len(table.rows) > 1 else ""
    if first.lower().rstrip(":") in _SUMMARIES:
        raise InputError(
            "{path}, line {line}: '{cell}' starts what looks like a summary of the other rows. "
            "Delete the row, or rename it if it is a case.",
            code="summary_row",
            path=table.path,
            line=table.lines[-1],
            cell=first,
        )


def _refuse_shifted_rows(table: Table, header_width: int, last: int, body: list[Record]) -> None:
    """A cell too few or too many moves the later ones into other columns. ``last`` is the last named column."""
    widths = Counter(len(cells) for _, cells in body)
    usual = max(widths, key=lambda width: (widths[width], width == header_width), default=0)
    may_end_empty = any(len(cells) > last and not cells[last] for _, cells in body)
    for line, cells in body:
        too_few = len(cells) <= last or (len(cells) < min(usual, header_width) and not cells[last])
        too_many = len(cells) > max(usual, header_width) and may_end_empty and cells[last]
        if too_few or too_many:
            raise InputError(
                "{path}, line {line}: it has {count} cells where the header has {expected}, so its values may be in "
                "the wrong columns. Give every line one cell for each column, also where a cell is empty.",
                code="uneven_row",
                path=table.path,
                line=line,
                count=len(cells),
                expected=header_width,
            )
