"""What the models learn from: the rows with an outcome, and the feature sets."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...core.errors import SettingsError, suggest
from ...core.notes import Option
from ...core.text import listing
from ..statistics.agreement import mostly_empty, varies
from ..statistics.combat import usable
from ..table.columns import OTHER
from ..table.lesions import Lesions
from ..table.repeats import side_by_side, single_version
from .baselines import usual_columns
from .options import ModelOptions
from .outcome import Outcome

COMBINED = "combined"
"""The set of all radiomic features."""
_FINGERPRINT = re.compile(r"image-[0-9a-f]{12}|[0-9a-f]{40}")
"""Of an image's content, as ``batch`` and PyRadiomics write it."""
Levels = dict[str, np.ndarray]
"""For each value of ``by``, its rows in one order of lesions."""


def rows_with_outcome(lesions: Lesions, kind: type[Outcome], options: ModelOptions) -> tuple[Lesions, Levels]:
    by, named = options.by, " or ".join(f"'{column}'" for column in kind.columns(options))
    lesions = single_version(lesions, but=by)
    lesions = lesions.without(kind.cells(lesions, options) == "", "{named} is missing", code="no_outcome", named=named)
    if kind.one_row_a_patient:
        cells = pd.Series(kind.cells(lesions, options)).groupby(lesions.patients).transform("nunique").to_numpy()
        if (cells > 1).any():
            lines = lesions.lines(lesions.patients == lesions.patients[cells > 1][0])
            raise lesions.refusal(f"{lines} are one patient, but differ in {named}. Correct it.")
    if not by:
        lesions = one_per_patient(lesions) if kind.one_row_a_patient else lesions
        return lesions, {"": np.argsort(lesions.patients, kind="stable")}
    before, (lesions, levels) = len(lesions), side_by_side(lesions, by)
    rows = np.column_stack(list(levels.values()))
    cells = kind.cells(lesions, options)[rows]
    if (clash := (cells != cells[:, :1]).any(axis=1)).any():
        raise lesions.refusal(f"{lesions.lines(rows[clash][0])} are one lesion, but differ in {named}. Correct it.")
    if len(lesions) < before and (len(rows) < 8 or len(set(cells[:, 0])) < 2):
        problem = "too few lesions have every {column} to compare them: {count}. Leave out {by}."
        raise lesions.refusal(problem, code="too_few_repeats", column=by, count=len(rows), by=Option("by"))
    if kind.one_row_a_patient:
        return side_by_side(one_per_patient(lesions, rows), by)
    return lesions, levels


def one_per_patient(lesions: Lesions, rows: np.ndarray | None = None) -> Lesions:
    """Each patient's hottest lesion, or else the largest. ``rows`` is indexed [lesion, level], reference first."""
    rows = np.arange(len(lesions))[:, None] if rows is None else rows
    usual = usual_columns(lesions)
    column, which = (usual["suvmax"], "hottest") if usual["suvmax"] else (usual["volume"], "largest")
    sizes = np.nan_to_num(lesions.numbers(column)[rows[:, 0]], nan=-np.inf) if column else np.zeros(len(rows))
    chosen = pd.Series(sizes).groupby(lesions.patients[rows[:, 0]]).idxmax().to_numpy()
    return lesions.without(
        ~np.isin(np.arange(len(lesions)), rows[chosen]),
        "survival counts patients, so only each one's {which} lesion is used. The command join has other ways",
        code="other_lesion",
        which=which if column else "first",
    )


def people(lesions: Lesions) -> tuple[Lesions, np.ndarray]:
    """For each row, the patient that it counts as in folds and intervals: one for all who share a scan."""
    names, patient = np.unique(lesions.patients, return_inverse=True)
    links = [(patient, patient)]
    for column in lesions.table.columns:
        if re.sub(r"[\W_]", "", column.casefold()).endswith(("image", "imageoriginalhash")):
            cells = lesions.texts(column)
            known = np.array([bool(_FINGERPRINT.fullmatch(cell)) for cell in cells])
            _, first, scan = np.unique(cells[known], return_index=True, return_inverse=True)
            links.append((patient[known], patient[known][first][scan]))
    pairs = np.hstack(links)
    count, person = connected_components(coo_array((np.ones(pairs.shape[1]), tuple(pairs))), directed=False)
    if count < len(names):
        shared = [" = ".join(names[person == one]) for one in np.flatnonzero(np.bincount(person) > 1)]
        note = "One scan stands under several patients, who count as one in folds and intervals: {shared}. Check them."
        lesions = lesions.noting(note, code="shared_scan", shared=listing(shared, 20))
    return lesions, names[np.unique(person, return_index=True)[1]][person][patient]


def harmonisable(lesions: Lesions, combat: str | None, levels: Levels) -> tuple[Lesions, list[str]]:
    """Without the features that ComBat would drop, and their names."""
    if not combat:
        return lesions, []
    parts = map(lesions.take, levels.values())
    lost = np.any([varies(part.values) & ~usable(part.values, part.groups(combat)) for part in parts], axis=0)
    if not lost.any():
        return lesions, []
    names = np.array(lesions.names, dtype=object)
    reason = f"constant or mostly empty at some {combat}, so ComBat cannot harmonise them: {listing(names[lost])}."
    if lost.all():
        problem = "all features are {reason} Leave out that site, or {combat}."
        raise lesions.refusal(problem, code="not_harmonised", reason=reason, combat=Option("combat"))
    lesions = replace(lesions, names=list(names[~lost]), values=lesions.values[:, ~lost])
    return lesions.noting("Features were left out as {reason}", code="not_harmonised", reason=reason), list(names[lost])


def mostly_filled(lesions: Lesions) -> Lesions:
    """Without the features that most rows lack. A model of them would win by chance, and fit no new patient."""
    lost, names = mostly_empty(lesions.values), np.array(lesions.names, dtype=object)
    if lost.all():
        raise lesions.refusal("every feature is empty in more than half of the rows.", code="mostly_empty")
    if not lost.any():
        return lesions
    gone = set(names[lost])
    described = {name: own for name, own in lesions.columns.descriptions.items() if name not in gone}
    columns = replace(lesions.columns, descriptions=described)  # so that none of them becomes a baseline
    lesions = replace(lesions, names=list(names[~lost]), values=lesions.values[:, ~lost], columns=columns)
    note = "Features were left out as empty in more than half of the rows: {names}."
    return lesions.noting(note, code="mostly_empty", names=listing(names[lost], 4))


def feature_sets(lesions: Lesions, wanted: Sequence[str]) -> tuple[Lesions, dict[str, np.ndarray]]:
    """The positions of each set's features."""
    kinds, varying = np.array(lesions.columns.sets(lesions.names), dtype=object), varies(lesions.values)
    sets = {name: np.flatnonzero(kinds == name) for name in dict.fromkeys(kinds[varying])}
    if not sets:
        raise lesions.refusal("every feature is constant, so there is nothing to learn from.")
    if constant := sorted(set(kinds) - set(sets)):
        note = "The {sets} features were skipped: all are constant or empty."
        lesions = lesions.noting(note, code="constant_features", sets=listing(constant))
    if gaps := int(np.isnan(lesions.values[:, varying]).sum()):
        note = "{count} empty values were filled with the training fold's median."
        lesions = lesions.noting(note, code="imputed", count=gaps)
    if len(sets) > 1:
        sets[COMBINED] = np.arange(len(kinds))
    elif OTHER in sets:
        sets = {"all": sets[OTHER]}
    for name in (part for one in wanted for part in one.split("+")):
        if name not in sets:
            raise SettingsError(f"There is no feature set '{name}'. {suggest(name, sets)}")
    return lesions, {name: np.unique(np.hstack([sets[part] for part in name.split("+")])) for name in wanted or sets}
