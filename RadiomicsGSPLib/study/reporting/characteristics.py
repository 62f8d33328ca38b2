"""The table of characteristics."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..modelling.baselines import usual_columns
from ..modelling.covariates import MOST_LEVELS, by_frequency, categories
from ..modelling.outcome import Outcome
from ..modelling.survival import Survival
from ..statistics.survival import kaplan_meier
from ..table.acquisition import distinct_sites, first_rows, recorded
from ..table.lesions import Lesions
from ..table.names import feature_name

ALL = "all"
_OF_A_PATIENT = {"age": "Age", "sex": "Sex", "gender": "Gender", "weight_kg": "Weight (kg)"}
_OF_A_SCAN = {"tracer": "Tracer", "dose_mbq": "Injected activity (MBq)", "uptake_minutes": "Uptake time (min)"}
_COLUMNS = ["characteristic", "category", "group", "count", "share", "median", "q1", "q3"]
_QUANTITIES = (_OF_A_PATIENT["age"], _OF_A_PATIENT["weight_kg"], _OF_A_SCAN["dose_mbq"], _OF_A_SCAN["uptake_minutes"])
_FEWEST_NUMBERS, _HIGHEST_CODE = 7, 9
"""Fewer different numbers are categories. So is a known quantity that is coded, as age groups may be."""
Row = dict[str, Any]


def characteristics(lesions: Lesions, outcome: Outcome, covariates: Sequence[str]) -> pd.DataFrame:
    """For all patients and by outcome: counts of categories, or the quartiles of numbers."""
    positive = np.isin(lesions.patients, lesions.patients[outcome.strata == 1])
    names = getattr(outcome, "negative", "no event"), getattr(outcome, "positive", "event")
    column, everyone = getattr(outcome, "event", outcome.name), np.ones(len(lesions), bool)
    of_lesions = {ALL: everyone} | {f"{column} {name}": outcome.strata == own for own, name in enumerate(names)}
    first = np.isin(np.arange(len(lesions)), first_rows(lesions))
    of_patients = dict(zip(of_lesions, (first, first & ~positive, first & positive), strict=True))
    rows = [{"characteristic": "Patients", "group": name, "count": own.sum()} for name, own in of_patients.items()]
    if first.sum() < len(lesions):
        rows += [{"characteristic": "Lesions", "group": name, "count": own.sum()} for name, own in of_lesions.items()]
    if isinstance(outcome, Survival):
        rows.append({"characteristic": f"Follow-up ({outcome.name})", "group": ALL, **_follow_up(outcome.y)})
    for name, title in _titles(lesions, covariates).items():
        same_in_a_patient = pd.Series(lesions.texts(name)).groupby(lesions.patients).nunique().max() == 1
        if not lesions.is_private(name) and name != column:
            rows += _described(lesions, name, title, of_patients if same_in_a_patient else of_lesions)
    return pd.DataFrame([{"category": ""} | row for row in rows], columns=_COLUMNS)


def _titles(lesions: Lesions, covariates: Sequence[str]) -> dict[str, str]:
    """The columns to describe."""
    titles: dict[str, str] = {}
    sizes = list(filter(None, usual_columns(lesions).values()))
    for name, title in _OF_A_PATIENT.items():
        titles |= dict.fromkeys(list(recorded(lesions, name).values())[:1], title)
    for name in (*map(lesions.table.require, covariates), *distinct_sites(lesions)):
        if name not in sizes:
            titles.setdefault(name, name)
    for name, title in _OF_A_SCAN.items():
        titles |= dict.fromkeys(list(recorded(lesions, name).values())[:1], title)
    for name in sizes:
        words, unit = feature_name(lesions.columns, name), lesions.columns[name].unit
        titles[name] = words[0].upper() + words[1:] + (f" ({unit})" if unit and unit not in words else "")
    return titles


def _described(lesions: Lesions, column: str, title: str, groups: dict[str, np.ndarray]) -> Iterator[Row]:
    """Among numbers, an odd text such as >89 is counted as a category."""
    texts, cells = lesions.texts(column), categories(lesions, column)
    spelling, levels = dict(zip(cells[::-1], texts[::-1], strict=True)), by_frequency(cells)
    values = pd.Series(map(lesions.table.number, texts), dtype=float)
    is_quantity = column in lesions.columns.descriptions or (title in _QUANTITIES and values.max() > _HIGHEST_CODE)
    if (is_quantity or values.nunique() >= _FEWEST_NUMBERS) and column not in lesions.site_columns:
        levels = by_frequency(cells[values.isna()])
        for group, rows in groups.items():
            q1, median, q3 = values[rows].quantile([0.25, 0.5, 0.75])
            found = {"count": values[rows].count(), "median": median, "q1": q1, "q3": q3}
            yield {"characteristic": title, "group": group, **found}
    shown = {spelling[level]: cells == level for level in sorted(levels[:MOST_LEVELS])}
    shown |= {"(others)": np.isin(cells, levels[MOST_LEVELS:]), "(missing)": cells == ""}
    for category, having in shown.items():
        for group, rows in groups.items() if having.any() else ():
            found = {"count": (having & rows).sum(), "share": (having & rows).sum() / max(rows.sum(), 1)}
            yield {"characteristic": title, "category": category, "group": group, **found}


def _follow_up(y: np.ndarray) -> Row:
    """By the reverse Kaplan–Meier method, in which an event ends the follow-up early."""
    curve = kaplan_meier(np.column_stack([y[:, 0], 1 - y[:, 1]]), np.zeros(len(y)))
    shares = {"q1": 0.75, "median": 0.5, "q3": 0.25}
    return {"count": len(y)} | {name: curve["time"][curve["survival"] <= left].min() for name, left in shares.items()}
