"""Merging a clinical table by patient. Its names, birth dates and hospital numbers stay out of the result."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...core.errors import InputError
from ...core.pseudonyms import pseudonym
from ...core.text import listing
from ...io.tables import Table
from ..table.timepoints import DATE

_PATIENT = ("patient", "patientid", "patid", "subject", "subjectid", "caseid", "case", "id", "mrn", "hospitalnumber")
_IDENTIFYING = re.compile(
    r"(patient|first|last|family|given|full|sur|fore)?name|initials|dob|.*birth.*|mrn|(hospital|nhs|accession|record)(number|no|id)?"
    r"|patientid|address|(tele)?phone|e?mail"
)
_DATE_NAME = re.compile(r"date|datum|fecha|(?<![a-z])(do[sdx]|dt)(?![a-z])", re.IGNORECASE)
_MOST_NAMED = 30
_OURS = ("settings_hash", "segment", "timepoint", "channel", "role", "region")


def with_clinical(table: Table, clinical: Table, warn: Callable[[str], None]) -> Table:
    """Any table of patients, row for row, with the clinical columns added."""
    patients = table.texts("patient")
    cells = clinical_cells(clinical, patients, warn)
    names = clinical_names(next(iter(cells.values())), table.columns)
    rows = [
        row | {new: cells.get(patient, {}).get(name, "") for name, new in names.items()}
        for patient, row in zip(patients, table.rows, strict=True)
    ]
    return replace(table, columns=[*names.values(), *table.columns], rows=rows)


def clinical_names(added: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """A column that is named like one of the table's becomes ``clinical_<name>``."""
    taken = {*map(str.casefold, columns), *_OURS}
    return {name: f"clinical_{name}" if name.casefold() in taken else name for name in added}


def clinical_cells(table: Table, patients: Sequence[str], warn: Callable[[str], None]) -> dict[str, dict[str, str]]:
    """By patient. A row may name its patient as the table does, or by the ID or folder behind a pseudonym."""
    plain = {re.sub(r"[\W_]", "", name.lower()): name for name in table.columns}
    key = next((plain[name] for name in _PATIENT if name in plain), None)
    if key is None:
        raise InputError(f"{table.path} has no column that names the patient. Call that column 'patient'.")
    private = [
        name
        for letters, name in plain.items()
        if name != key and (_identifies(letters, table.texts(name)) or _holds_dates(table, name))
    ]
    if private:
        warn(f"Left out of the clinical data, since they could identify patients: {listing(private, _MOST_NAMED)}.")
    known, cells, lines, strangers = set(patients), {}, dict[str, int](), []
    for line, row in zip(table.lines, table.rows, strict=True):
        patient = _patient_named(row[key], known)
        if patient is None:
            strangers.append(row[key] or f"line {line}")
        elif lines.setdefault(patient, line) != line:
            raise InputError(f"{table.path}: lines {lines[patient]} and {line} are the same patient. Keep one of them.")
        else:
            cells[patient] = {name: _plain(table, text) for name, text in row.items() if name not in (key, *private)}
    if not cells:
        raise InputError(
            f"No patient of {table.path} is in the table: it has {listing(strangers, 3) or 'none'}, and the table has "
            f"{listing(dict.fromkeys(patients), 3)}. Pseudonyms match their IDs only under the secret that made them.",
            code="no_patient_matches",
        )
    if lacking := [patient for patient in dict.fromkeys(patients) if patient not in cells]:
        warn(f"No clinical data for {len(lacking)} of {len(known)} patients: {listing(lacking, _MOST_NAMED)}.")
    if strangers:
        warn(f"In the clinical data, but not in the table: {listing(strangers, _MOST_NAMED)}.")
    return cells


def _identifies(letters: str, texts: list[str]) -> bool:
    """A column called hospital may name the site, which many patients share."""
    return bool(_IDENTIFYING.fullmatch(letters)) and (letters != "hospital" or len(set(texts)) > len(texts) / 2)


def _holds_dates(table: Table, name: str) -> bool:
    """As text; or, under a name that says so, as a spreadsheet's count of days."""
    texts = table.texts(name)
    if any(DATE.fullmatch(re.sub(r"[ T]\d\d?:\d\d.*", "", text)) for text in texts):
        return True
    return bool(_DATE_NAME.search(name)) and any(10_000 < (table.number(text) or 0) < 60_000 for text in texts)


def _patient_named(text: str, known: set[str]) -> str | None:
    spellings = [text, text.removesuffix(".0")]  # as pandas writes a column of numbers with gaps
    found = next((name for name in spellings if name in known), None)
    return found or next((name for name in map(pseudonym, spellings) if name in known), None) if text else None


def _plain(table: Table, text: str) -> str:
    """The joined table has decimal points."""
    return (
        text.replace(",", ".") if "," in text and table.has_decimal_commas and table.number(text) is not None else text
    )
