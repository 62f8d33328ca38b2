"""Writing tables: every digit kept, text never run as a formula, and no half-written file."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ..atomic import replacing
from .conventions import FORMAT, FORMAT_KEY, provenance_path, quote_formula

Cell = str | int | float | bool | None
XLSX_COLUMNS = 16_384


def write_table(
    path: str | Path,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Write ``columns`` of ``rows`` in the format of the path's ending; None, NaN and absent values are empty.

    The rows are consumed one by one. The provenance goes to ``provenance_path(path)``.
    """
    path = check_table_path(path, len(columns))
    records = ([_plain(row.get(column)) for column in columns] for row in rows)
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](scratch, columns, records)
        if provenance is None:
            provenance_path(path).unlink(missing_ok=True)  # it would describe the table that is being replaced
        else:
            with replacing(provenance_path(path)) as beside:
                text = json.dumps({FORMAT_KEY: FORMAT, **provenance}, indent=2, default=_plain)
                beside.write_text(text + "\n", encoding="utf-8")


def check_table_path(path: str | Path, columns: int = 0) -> Path:
    """Refuse a path that cannot take a table of so many columns; call it before long work."""
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write a table to {path}: the name must end in .csv, .xlsx or .json.")
    if path.name.lower().endswith(provenance_path("").name):
        raise InputError(f"Cannot write a table to {path}: that ending is kept for provenance files. Use another name.")
    if path.is_dir():
        raise InputError(f"Cannot write a table to {path}: it is a folder. Use another name.")
    if path.suffix.lower() == ".xlsx" and columns > XLSX_COLUMNS:
        raise InputError(f"Cannot write {columns} columns to {path}: a worksheet holds {XLSX_COLUMNS}. Use .csv.")
    return path


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    return value if value is None or isinstance(value, str | int | list) else str(value)


def _write_csv(path: Path, columns: Sequence[str], records: Iterator[list[Cell]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(quote_formula, columns))
        writer.writerows([quote_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in records)


def _write_json(path: Path, columns: Sequence[str], records: Iterator[list[Cell]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"{FORMAT_KEY}": {FORMAT},\n"columns": {json.dumps(list(columns))},\n"rows": [')
        for index, record in enumerate(records):
            file.write((",\n" if index else "\n") + json.dumps(dict(zip(columns, record, strict=True))))
        file.write("\n]}\n")


def _write_xlsx(path: Path, columns: Sequence[str], records: Iterator[list[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"

    def typed(value: Cell) -> Any:
        """Left alone, openpyxl would cut numbers to 16 digits and take text after '=' for a formula."""
        if value is None or isinstance(value, bool):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    with closing(sheet):
        sheet.append([typed(column) for column in columns])
        for record in records:
            sheet.append([typed(cell) for cell in record])
    book.save(path)


_WRITERS = {".csv": _write_csv, ".xlsx": _write_xlsx, ".json": _write_json}
