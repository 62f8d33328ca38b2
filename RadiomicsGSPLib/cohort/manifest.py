"""The list of cases: read, checked as a whole, and grouped by scan."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_args

from ..core.errors import InputError, RadiomicsError
from ..io.options import DEFAULTS, ReadOptions
from ..io.tables import parse_number, read_table
from ..segmentation import parse_method

MANUAL = "manual"
"""The method of a mask that is measured as it is."""
OPTION_PREFIX = "read_"
_KNOWN = ("patient", "image", "mask", "segment", "method", "site", "reader", "scanner")
_OPTIONS = {OPTION_PREFIX + option.name: option for option in fields(ReadOptions)}
_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class Request:
    """What one line of a manifest wants measured on its image."""

    mask: str
    """An absolute path, or empty if the line has none."""
    segment: str
    """Empty for all of them."""
    method: str
    reader: str


@dataclass(frozen=True)
class Scan:
    """One image with all that is measured on it: the unit of work."""

    image: str
    reading: ReadOptions
    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Entry:
    """One line of a manifest."""

    line: int
    cells: dict[str, str]
    scan: int
    """Its place among the manifest's scans."""
    request: int
    """Its place among that scan's requests."""


@dataclass(frozen=True)
class Manifest:
    path: Path
    columns: list[str]
    """The columns that have a meaning here are in lower case; the others are as written."""
    entries: list[Entry]
    scans: list[Scan]

    def warnings(self) -> list[str]:
        """Missing files and patients, and repeated lines, found without opening any image."""
        found = []
        seen: dict[tuple[int, int], int] = {}
        for entry in self.entries:
            scan = self.scans[entry.scan]
            for column, path in (("image", scan.image), ("mask", scan.requests[entry.request].mask)):
                if not os.path.exists(path):
                    found.append(f"Line {entry.line}: " + (f"{path} does not exist." if path else f"no {column}."))
            if entry.cells.get("patient") == "":
                found.append(f"Line {entry.line}: no patient, so the scan counts as a patient of its own.")
            if (first := seen.setdefault((entry.scan, entry.request), entry.line)) != entry.line:
                found.append(f"Line {entry.line}: the same image, mask, segment and method as on line {first}.")
        return found


def read_manifest(path: str | Path, reading: ReadOptions = DEFAULTS) -> Manifest:
    """Read a manifest, refusing it whole if any line has an unknown method or an unusable ``read_`` value."""
    table = read_table(path, required=("image", "mask"))
    if not table.rows:
        raise InputError(f"{path} lists no case. Put one image and mask on each line below the column names.")
    renamed = {column: name for name in (*_KNOWN, *_OPTIONS) if (column := table.find(name))}
    label = table.find("label")
    columns = [renamed.get(column, column) for column in table.columns]
    folder = Path(path).absolute().parent
    entries, problems = [], []
    scans: dict[tuple[str, ReadOptions], tuple[int, dict[Request, int]]] = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        cells = dict(zip(columns, row.values(), strict=True))
        if label and not cells.get("segment"):
            cells["segment"] = row[label].removesuffix(".0")  # as pandas writes a column with gaps
        try:
            scan = parse_row(cells, folder, reading)
        except RadiomicsError as error:
            problems.append(f"Line {line}: {error}")
            continue
        index, requests = scans.setdefault((scan.image, scan.reading), (len(scans), {}))
        entries.append(Entry(line, cells, index, requests.setdefault(scan.requests[0], len(requests))))
    if problems:
        more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
        raise InputError("\n".join([f"{path} cannot be run.", *problems[:10], *more]))
    return Manifest(Path(path), columns, entries, [Scan(*key, tuple(asked)) for key, (_, asked) in scans.items()])


def parse_row(cells: Mapping[str, str], folder: Path, reading: ReadOptions) -> Scan:
    """The scan and the one request of a row, in a manifest or in the table made from it."""
    changes = {_OPTIONS[name].name: _option(name, cells[name]) for name in _OPTIONS if cells.get(name)}
    request = Request(
        _locate(cells["mask"], folder),
        cells.get("segment", ""),
        _method(cells.get("method", "")),
        cells.get("reader", ""),
    )
    return Scan(_locate(cells["image"], folder), replace(reading, **changes), (request,))


def _locate(text: str, folder: Path) -> str:
    if not text:
        return ""
    path = folder / os.path.expanduser(text.strip('"'))  # Windows' "Copy as path" adds the quotation marks
    return os.path.realpath(path if os.path.exists(path) else str(path).replace("\\", os.sep))


def _method(text: str) -> str:
    if text.lower() in ("", MANUAL):
        return MANUAL
    try:
        return parse_method(text).name
    except RadiomicsError as error:
        hint = f"'{MANUAL}' takes the mask as it is; if the column only describes the masks, rename it."
        raise InputError(f"{error} {hint}") from error


def _option(column: str, text: str) -> Any:
    kind, number = (*get_args(_OPTIONS[column].type), bool)[0], parse_number(text)
    if kind is str:
        return text
    if kind is bool and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if kind is not bool and number is not None and (kind is float or number.is_integer()):
        return kind(number)
    expected = {bool: "yes or no", int: "a whole number", float: "a number"}[kind]
    raise InputError(f"{column} must be {expected}, not '{text}'.")
