"""The list of cases: read, checked as a whole, and grouped by scan."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from ..core.errors import InputError, RadiomicsError
from ..core.identifiers import is_placeholder
from ..core.identity import MANUAL
from ..core.notes import Option, in_python
from ..io.options import DEFAULTS, ReadOptions
from ..io.roles import role_named
from ..io.tables import Table, TableSource, open_table, parse_number
from ..io.tables.table import MISSING
from ..segmentation import parse_method
from .quality.outliers import ACQUISITION

OPTION_COLUMNS = {f"read_{option.name}": option for option in fields(ReadOptions)}
_KNOWN = (
    *("patient", "timepoint", "channel", "image", "mask", "segment", "role", "method", "segment_on", "reader"),
    *("site", "exclude", *ACQUISITION),
)
_PERSONAL = ("weight", "height", "sex", "dose", "injection_time", "scan_time", "ignore_patient_id")
"""Reading options that cannot hold for several patients."""
_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class MaskRequest:
    """What one line of a manifest wants measured on its image."""

    mask: str
    """An absolute path, or empty if the line has none."""
    segment: str
    """Empty for all of them."""
    method: str
    reader: str
    role: str
    """Empty takes the mask's own."""
    channel: str
    """Empty takes the image's modality."""
    visit: int = 0
    """Tells apart the patients and time points that name one image, without depending on their names."""
    excluded: bool = False
    segment_on: tuple[str, ReadOptions] | None = None
    """The image on which ``method`` runs, if it is another channel's."""
    partner: tuple[str, ReadOptions] | None = None
    """The CT of a PET's visit or the PET of another image's, if derived regions may need it."""


@dataclass(frozen=True)
class Case:
    """One image with all that is measured on it: the unit of work."""

    image: str
    reading: ReadOptions
    requests: tuple[MaskRequest, ...]


@dataclass(frozen=True)
class Entry:
    """One line of a manifest."""

    line: int
    cells: dict[str, str]
    case: int
    """Its place among the manifest's cases."""
    request: int
    """Its place among that case's requests."""

    @property
    def excluded(self) -> bool:
        return bool(self.cells.get("exclude"))


@dataclass(frozen=True)
class Manifest:
    path: Path | None
    """None for a DataFrame."""
    folder: Path
    """Where its relative paths start."""
    columns: list[str]
    """The columns that have a meaning here are spelt as in the manual; the others are as written."""
    entries: list[Entry]
    cases: list[Case]

    def warnings(self) -> list[str]:
        """Missing files and patients, and repeated lines, found without opening any image."""
        found = []
        seen: dict[tuple[int, int], int] = {}
        for entry in (entry for entry in self.entries if not entry.excluded):
            case = self.cases[entry.case]
            for column, path in (("image", case.image), ("mask", case.requests[entry.request].mask)):
                if not os.path.exists(path):
                    found.append(f"Line {entry.line}: " + (f"{path} does not exist." if path else f"no {column}."))
            if entry.cells.get("patient") == "":
                found.append(f"Line {entry.line}: no patient, so the scan counts as a patient of its own.")
            if (first := seen.setdefault((entry.case, entry.request), entry.line)) != entry.line:
                found.append(f"Line {entry.line}: the same image, mask, segment and method as on line {first}.")
        return list(dict.fromkeys(found))


def in_manifest(option: Option) -> str:
    """An option's name for the author of a manifest."""
    if option.name in ("pet", "ct"):
        return f"one line that has the channel {option.name}, and this line's patient and time point"
    column = {"segments": "segment"}.get(option.name, f"read_{option.name}")
    if column not in (*OPTION_COLUMNS, "segment"):
        return in_python(option)
    if option.value is None:
        return f"the column {column}"
    value = "yes" if option.value is True else option.value
    return f"{value:g} in the column {column}" if isinstance(value, float) else f"{value} in the column {column}"


def read_manifest(source: TableSource, reading: ReadOptions = DEFAULTS, methods: Sequence[str] = ()) -> Manifest:
    """Read a manifest, refusing it whole if any line has an unknown method or role, or an unusable ``read_`` value.

    With ``methods``, each line is taken once for each of them.
    """
    table = open_table(source, required=("image", "mask"))
    if not table.rows:
        raise InputError(f"{table.path} lists no case. Put one image and mask on each line below the column names.")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    folder = path.absolute().parent if path else Path.cwd()
    columns, label = _column_names(table), table.find("label")
    if methods and "method" in columns:
        message = "The manifest has a column method, so {methods} would contradict it. Use one of the two."
        raise InputError(message, code="methods_twice", methods=Option("methods"))
    variants = [{"method": method} for method in dict.fromkeys(map(_method, methods))] or [{}]
    lines, problems = [], dict[int, str]()
    for line, row in zip(table.lines, table.rows, strict=True):
        cells = dict(zip(columns, row.values(), strict=True))
        if label and not cells.get("segment"):
            cells["segment"] = row[label].removesuffix(".0")  # as pandas writes a column with gaps
        if "exclude" in cells and not is_exclusion(cells["exclude"]):
            cells["exclude"] = ""
        with _noting(problems, line):
            for own in (cells | variant for variant in variants):
                lines.append((line, own, parse_row(own, folder, reading, table.number)))
    images = images_by_channel((cells, case) for _, cells, case in lines if not cells.get("exclude"))
    entries = []
    cases: dict[tuple[str, ReadOptions], tuple[int, dict[MaskRequest, int], dict[tuple, int]]] = {}
    for line, cells, case in lines:
        index, requests, visits = cases.setdefault((case.image, case.reading), (len(cases), {}, {}))
        visit = visits.setdefault((cells.get("patient"), cells.get("timepoint")), len(visits))
        with _noting(problems, line):
            request = replace(case.requests[0], visit=visit, segment_on=image_to_segment(cells, images))
            entries.append(Entry(line, cells, index, requests.setdefault(request, len(requests))))
    if problems:
        listed = [f"Line {line}: {problems[line]}" for line in sorted(problems)[:10]]
        more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
        raise InputError("\n".join([f"{table.path} cannot be run.", *listed, *more]), code="bad_manifest")
    columns += list(variants[0])
    manifest = Manifest(path, folder, columns, entries, [Case(*key, tuple(own[1])) for key, own in cases.items()])
    _refuse_personal_options(manifest, reading)
    _refuse_placeholders(manifest)
    return manifest


def is_exclusion(text: str) -> bool:
    """Whether a cell under ``exclude`` leaves its line out."""
    return text.lower() not in (*MISSING, "no", "n", "false", "0", "0.0")


def parse_row(
    cells: Mapping[str, str], folder: Path, reading: ReadOptions, number: Callable[[str], float | None] = parse_number
) -> Case:
    """The case and the one request of a line."""
    given = [column for column in OPTION_COLUMNS if cells.get(column, "").lower() not in MISSING]
    changes = {OPTION_COLUMNS[column].name: _option(column, cells[column], number(cells[column])) for column in given}
    request = MaskRequest(
        locate(cells["mask"], folder),
        cells.get("segment", ""),
        _method(cells.get("method", "")),
        cells.get("reader", ""),
        _role(cells.get("role", "")),
        cells.get("channel", "").lower(),
        excluded=bool(cells.get("exclude")),
    )
    return Case(locate(cells["image"], folder), replace(reading, **changes), (request,))


Images = dict[tuple[str, str, str], set[tuple[str, ReadOptions]]]


def images_by_channel(lines: Iterable[tuple[Mapping[str, str], Case]]) -> Images:
    """By patient, time point and channel."""
    images: Images = defaultdict(set)
    for cells, case in lines:
        key = cells.get("patient", ""), cells.get("timepoint", ""), cells.get("channel", "").lower()
        images[key].add((case.image, case.reading))
    return images


def image_to_segment(cells: Mapping[str, str], images: Images) -> tuple[str, ReadOptions] | None:
    """The image of the channel that a line names under ``segment_on``; None if that is its own."""
    channel = cells.get("segment_on", "").lower()
    if channel in ("", cells.get("channel", "").lower()) or cells.get("exclude"):
        return None
    if _method(cells.get("method", "")) == MANUAL:
        return None
    found = images.get((cells.get("patient") or "?", cells.get("timepoint", ""), channel), set())
    if len(found) != 1:
        raise InputError(
            f"segment_on needs one image with the channel '{channel}' and this line's patient and time point, "
            f"and there are {len(found)}."
        )
    return next(iter(found))


def partner_of(cells: Mapping[str, str], images: Images) -> tuple[str, ReadOptions] | None:
    """The image for ``MaskRequest.partner``, if the visit has just one."""
    channel = "ct" if cells.get("channel", "").lower() == "pet" else "pet"
    found = images.get((cells.get("patient") or "?", cells.get("timepoint", ""), channel), set())
    return next(iter(found)) if len(found) == 1 else None


def with_partners(manifest: Manifest) -> Manifest:
    entries, cases = manifest.entries, manifest.cases
    images = images_by_channel((entry.cells, cases[entry.case]) for entry in entries if not entry.excluded)
    requests = [list(case.requests) for case in cases]
    for entry in entries:
        own = requests[entry.case]
        own[entry.request] = replace(own[entry.request], partner=partner_of(entry.cells, images))
    return replace(
        manifest, cases=[replace(case, requests=tuple(own)) for case, own in zip(cases, requests, strict=True)]
    )


@contextmanager
def _noting(problems: dict[int, str], line: int) -> Iterator[None]:
    try:
        yield
    except RadiomicsError as error:
        problems[line] = error.note.worded(in_manifest)


def locate(text: str, folder: Path) -> str:
    if not text:
        return ""
    path = folder / os.path.expanduser(text.strip('"'))  # Windows' "Copy as path" adds the quotation marks
    return os.path.realpath(path if os.path.exists(path) else str(path).replace("\\", os.sep))


def _column_names(table: Table) -> list[str]:
    """``Read Weight`` is ``read_weight``. A misspelt option is refused: ignored, it would leave a wrong SUV."""
    known = {name.replace("_", ""): name for name in (*_KNOWN, *OPTION_COLUMNS)}
    options = [plain for plain, name in known.items() if name in OPTION_COLUMNS]
    names: list[str] = []
    for column in table.columns:
        plain = re.sub(r"[\W_]", "", column.casefold())
        unit_dropped = [option for option in options if plain.startswith(option)]  # as in read_weight_lb
        if plain not in known and (near := unit_dropped or get_close_matches(plain, options, 1, cutoff=0.82)):
            raise InputError(
                f"{table.path}: is the column '{column}' meant to be '{known[near[0]]}'? Spell it so, or give it a "
                "clearly different name.",
                code="misspelt_column",
            )
        if (name := known.get(plain, column)) in names:
            raise InputError(f"{table.path} has two columns that mean '{name}'. Rename or remove one of them.")
        names.append(name)
    return names


def _refuse_personal_options(manifest: Manifest, reading: ReadOptions) -> None:
    visits = {
        (entry.cells.get("patient") or manifest.cases[entry.case].image, entry.cells.get("timepoint"))
        for entry in manifest.entries
    }
    for name in _PERSONAL:
        if len(visits) > 1 and getattr(reading, name):
            raise InputError(
                "One value of {option} would be used for all {count} examinations in the manifest. Give each its own "
                "in a column named read_{name}.",
                code="one_value_for_all",
                option=Option(name),
                count=len(visits),
                name=name,
            )


def _refuse_placeholders(manifest: Manifest) -> None:
    images: dict[tuple, set[str]] = {}
    for entry in manifest.entries:
        patient = entry.cells.get("patient", "")
        if any(map(str.isalpha, patient)) and is_placeholder(patient):
            key = patient, entry.cells.get("timepoint"), entry.cells.get("channel")
            images.setdefault(key, set()).add(manifest.cases[entry.case].image)
    for (patient, _, _), own in images.items():
        if len(own) > 1:
            raise InputError(
                f"{len(own)} scans have the patient '{patient}', which would make them one person. Give each patient "
                "a name of their own, or leave the column empty.",
                code="placeholder_patient",
            )


def _method(text: str) -> str:
    if text.lower() in ("", MANUAL):
        return MANUAL
    try:
        return parse_method(text).name
    except RadiomicsError as error:
        hint = f"'{MANUAL}' takes the mask as it is; if the column only describes the masks, rename it."
        raise InputError(f"{error} {hint}") from error


def _role(text: str) -> str:
    try:
        return "" if text.lower() in MISSING else role_named(text)
    except RadiomicsError as error:
        raise InputError(f"{error} If the column means something else, rename it.") from error


def _option(column: str, text: str, number: float | None) -> Any:
    kind = (*get_args(OPTION_COLUMNS[column].type), bool)[0]
    if kind is str:
        return text.upper() if column == "read_sex" else text
    if kind is bool and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if kind is not bool and number is not None and (kind is float or number.is_integer()):
        return kind(number)
    expected = {bool: "yes or no", int: "a whole number", float: "a number"}[kind]
    raise InputError(f"{column} must be {expected}, not '{text}'.")
