"""Choosing the rows and feature columns that a study may use, and refusing a table that would mislead it."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ...cohort.manifest import is_exclusion
from ...core.errors import InputError, suggest
from ...core.identity import IDENTITY_COLUMNS, VARIANTS, is_overlap_column
from ...core.notes import Option
from ...core.text import listing
from ...io.tables import Table, TableSource, open_table
from ..options import TableOptions
from .columns import Columns
from .foreign import guess_sites, pyradiomics_settings
from .lesions import Lesions
from .origin import is_ours
from .scope import first_timepoint, only_lesions, refuse_several_channels

_NEVER_FEATURES = {
    *(*IDENTITY_COLUMNS, "role", "image", "mask", "status", "flags", "notes"),
    *("settings_hash", "site", "scanner", "unit"),
}


def read_lesions(source: TableSource, options: TableOptions, needed: Iterable[str | None] = ()) -> Lesions:
    """The usable rows. The ``needed`` columns, such as the outcome, are never features, and may vary freely."""
    table = open_table(source)
    needed = [table.require(name) for name in needed if name]
    reserved = [*needed, *(table.require(name) for name in (options.patient, options.lesion) if name)]
    chosen = [*needed, *map(table.require, options.where)]
    patient = options.patient or table.find("patient")
    lesions = Lesions.every_row(table, patient, options.lesion)
    if not patient and not options.independent:
        raise lesions.refusal(
            "it has no 'patient' column, so rows of one patient cannot be kept together. Name that column with "
            "{patient}, or give {independent} if every row is another patient.",
            code="no_patient_column",
            patient=Option("patient"),
            independent=Option("independent", True),
        )
    lesions = _chosen_rows(lesions, options.where, chosen)
    lesions = _without_excluded(lesions, reserved)
    if is_ours(table) and table.find("status") not in (None, *reserved):
        lesions = lesions.without(lesions.texts("status") == "failed", "extraction failed", code="failed_rows")
    refuse_several_channels(lesions, chosen)
    lesions = _with_features(lesions, options.features, reserved)
    lesions = lesions.without(np.isnan(lesions.values).all(axis=1), "every feature is empty", code="empty_rows")
    _refuse_doubtful_patients(lesions)
    if not patient:
        _refuse_dependent_rows(lesions)
    if table.find("settings_hash") not in reserved:
        _refuse_mixed_settings(lesions)
    if "harmonised" in table.provenance:
        note = "The table was harmonised as a whole, so a model's test patients have informed the correction."
        lesions = lesions.noting(note, code="harmonised")
    return lesions


def _without_excluded(lesions: Lesions, reserved: Collection[str]) -> Lesions:
    """The patient flow: a note for each reason in the column ``exclude``, naming those who have no other row."""
    if not is_ours(lesions.table) or lesions.table.find("exclude") in (None, *reserved):
        return lesions
    for reason in filter(is_exclusion, lesions.distinct("exclude")):
        excluded = lesions.texts("exclude") == reason
        gone = list(dict.fromkeys(lesions.patients[excluded & ~np.isin(lesions.patients, lesions.patients[~excluded])]))
        template = "excluded as '{why}', which leaves out {count} of {total} patients{named}"
        values = {"why": lesions.cell("exclude", reason), "count": len(gone), "total": len(set(lesions.patients))}
        named = f" ({listing(gone, 50)})" if gone else ""
        lesions = lesions.without(excluded, template, code="excluded", named=named, **values)
    return lesions


def matching_columns(table: Table, pattern: str, but: Collection[str] = ()) -> list[str]:
    """The column of that name, or else those that the glob pattern matches: in any case, if none does in its own."""
    exact = table.find(pattern)
    found = [exact] if exact else [name for name in table.columns if fnmatchcase(name, pattern)]
    found = found or [name for name in table.columns if fnmatchcase(name.casefold(), pattern.casefold())]
    never = {*_NEVER_FEATURES, *map(str.casefold, [*guess_sites(found), *filter(is_overlap_column, found)])}
    found = [name for name in found if name not in but and (exact or name.casefold() not in never)]
    if not found:
        hint = suggest(pattern, [name for name in table.columns if name not in but])
        hint = hint if len(hint) < 300 else "Check the table's header."
        raise InputError(f"{table.path}: no feature column matches '{pattern}'. {hint}")
    return found


def _chosen_rows(lesions: Lesions, where: Mapping[str, str], chosen: Collection[str]) -> Lesions:
    """Time points come last, so that they are counted among the scans of one channel."""
    wanted = {lesions.table.require(column): text for column, text in where.items()}
    timepoint = lesions.dimensions.get("timepoint")
    for column, text in wanted.items():
        if column != timepoint:
            lesions = _matching_rows(lesions, column, text)
    lesions = only_lesions(lesions, chosen).with_timepoints()
    if timepoint in wanted:
        return _matching_rows(lesions, timepoint, wanted[timepoint])
    return first_timepoint(lesions, chosen)


def _matching_rows(lesions: Lesions, column: str, wanted: str) -> Lesions:
    matching = np.array([text.casefold() == wanted.casefold() for text in lesions.texts(column)])
    if lesions.timepoints and not matching.any():  # such as each patient's second date
        matching = lesions.timepoints.labels == wanted
    if not matching.any():
        raise lesions.refusal(f"no row has {column} '{wanted}'. {suggest(wanted, lesions.distinct(column)[:20])}")
    value = lesions.cell(column, wanted)
    return lesions.without(~matching, "{column} is not '{value}'", code="not_chosen", column=column, value=value)


def _with_features(lesions: Lesions, patterns: Collection[str], reserved: Collection[str]) -> Lesions:
    table = lesions.table
    columns = Columns.read(table, lesions.distinct("settings_hash"))
    wanted = {name for pattern in patterns for name in matching_columns(table, pattern, reserved)}
    names = [name for name in table.columns if name in wanted] if patterns else columns.features
    names = [name for name in names if name not in reserved]
    if not names:
        raise lesions.refusal(
            "it has no column named like a feature (original_glcm_contrast). Name yours with {features}; a pattern "
            "such as 'f_*' will do.",
            code="no_features",
            features=Option("features"),
        )
    if not patterns and any(one.timepoint for one in columns.descriptions.values()):
        note = "Only the first time point is used. To add later ones or their changes, name all with {features}."
        lesions = lesions.noting(note, code="later_timepoint", features=Option("features"))
    if not patterns and (skipped := [name for name in columns.doubtful if name not in reserved]):
        lesions = lesions.noting(
            "Not taken as features: {names}. If they are, name all with {features}.",
            code="not_features",
            names=listing(skipped),
            features=Option("features"),
        )
    return replace(lesions, columns=columns).with_features(names)


def _refuse_doubtful_patients(lesions: Lesions) -> None:
    """One patient under two spellings would be in a training fold and its test fold at once."""
    if (nameless := lesions.patients == "").any():
        raise lesions.refusal(f"the patient is empty on {lesions.lines(nameless)}. Fill it in.")
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(lesions.patients):
        plain = re.sub(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0$", "", normalize("NFKC", name).casefold())  # 007, 7.0 and 7
        if (first := spellings.setdefault(plain, name)) != name:
            raise lesions.refusal(
                f"is patient '{name}' on {lesions.lines(lesions.patients == name)} the same as '{first}'? "
                "Spell them alike, or give them clearly different names."
            )


def _refuse_dependent_rows(lesions: Lesions) -> None:
    """Rows that are said to be independent, in a table that shows otherwise."""
    named: dict[str, Any] = {
        "code": "dependent_rows",
        "independent": Option("independent"),
        "patient": Option("patient"),
    }
    for column in (*VARIANTS, *lesions.dimensions.values()):
        if len(levels := lesions.distinct(column)) > 1:
            raise lesions.refusal(
                "{independent} does not hold: '{column}' varies, so a patient may have several rows. Name the column "
                "of patients with {patient}, or keep some rows with {where}.",
                column=column,
                where=Option("where", {column: levels[0]}),
                **named,
            )
    if lesions.table.find("image"):
        images = lesions.texts("image")
        if (again := pd.Series(images).duplicated().to_numpy() & (images != "")).any():
            raise lesions.refusal(
                "{independent} does not hold: {lines} share an image. Name the column of patients with {patient}.",
                lines=lesions.lines(images == images[again][0]),
                **named,
            )


def _refuse_mixed_settings(lesions: Lesions) -> None:
    if len(units := lesions.units) > 1:
        raise lesions.refusal(
            "its images are in different units: {units}. Keep one with {where}.",
            code="mixed_units",
            units=listing(units),
            where=Option("where", {"unit": units[0]}),
        )
    if len(hashes := lesions.distinct("settings_hash")) > 1:
        raise lesions.refusal(
            "its rows were made with different settings: settings_hash is {groups}. Extract all with the same "
            "settings, or keep one with {where}.",
            code="mixed_settings",
            groups=_groups(lesions, lesions.texts("settings_hash")),
            where=Option("where", {"settings_hash": hashes[0]}),
        )
    for column, settings in pyradiomics_settings(lesions.table).items():
        for name, texts in pd.DataFrame([settings[row] for row in lesions.rows]).fillna("").items():
            if texts.nunique() > 1:
                raise lesions.refusal(
                    f"its rows were made with different settings: in {column}, {name or 'the text'} is "
                    f"{_groups(lesions, texts.to_numpy())}. Extract all with the same settings, or remove that column "
                    "if you mean to compare settings.",
                    code="mixed_settings",
                )


def _groups(lesions: Lesions, texts: np.ndarray) -> str:
    return "; ".join(f"'{one}' on {lesions.lines(texts == one)}" for one in pd.unique(texts)[:4])
