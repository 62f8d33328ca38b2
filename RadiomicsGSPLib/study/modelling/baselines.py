"""The models without radiomics, which a radiomic model must beat and add to."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ...core.notes import Option
from ...core.text import listing
from ..statistics.agreement import mostly_empty, varies
from ..table.lesions import Lesions
from .covariates import Covariate, read_covariate
from .options import ModelOptions

BASELINE, CLINICAL, SITE = "baseline", "clinical", "baseline-site"
"""The feature sets of all baseline columns together, of the covariates, and of the site."""
_PLAIN_NAMES = {"volume": ("mtv", "tmtv", "volume", "volumeml", "mtvml"), "suvmax": ("suvmax", "maxsuv")}


@dataclass(frozen=True)
class Baselines:
    models: dict[str, list[Covariate]]
    """By feature set."""
    every: list[Covariate]
    """Volume, SUVmax and the covariates."""
    words: dict[str, str]
    """What a reader calls each of their columns."""


def usual_columns(lesions: Lesions) -> dict[str, str | None]:
    """The columns of volume and of the highest intensity, under our names, PyRadiomics' or plain ones."""
    columns = lesions.columns
    plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in reversed(lesions.table.columns)}
    named = {key: next(filter(None, map(plain.get, names)), None) for key, names in _PLAIN_NAMES.items()}
    maximum = columns.find("firstorder", "maximum") or columns.find("statistics", "maximum")
    return {"volume": columns.volume or named["volume"], "suvmax": columns.suv_max or named["suvmax"] or maximum}


def read_baselines(lesions: Lesions, options: ModelOptions, outcome: Collection[str]) -> tuple[Lesions, Baselines]:
    """Volume and SUVmax, or the columns that were named, together and each alone; and the covariates."""
    table = lesions.table
    taken = set(map(table.require, outcome))
    for role, names in (("baseline", options.baseline), ("covariate", options.covariates)):
        if own := [name for name in names if table.require(name) in taken]:
            raise lesions.refusal(f"the outcome '{own[0]}' cannot be its own {role}.")
    columns: dict[str, str | None] = {name: table.require(name) for name in options.baseline}
    words = {name: name for name in columns}
    if not columns:
        columns, words = usual_columns(lesions), {"volume": "volume", "suvmax": "SUVmax"}
        if columns["suvmax"] and lesions.columns[columns["suvmax"]].feature == "maximum" and lesions.units != ["SUV"]:
            words["suvmax"] = "maximum intensity" if lesions.units else "maximum intensity (SUVmax in PET)"
    # Volumes and uptakes span orders of magnitude; a baseline without logarithms would be too easy to beat.
    found = {
        name: Covariate(name=column, levels=None, log=not (values <= 0).any())
        for name, column in columns.items()
        if column and column not in taken and varies(values := lesions.numbers(column)) and not mostly_empty(values)
    }
    if absent := [words[name] for name in columns if name not in found]:
        note = "The baseline of {names} was skipped: the table has no such column, or it is constant or mostly empty. "
        note += "Name one with {baseline}."
        lesions = lesions.noting(note, code="no_baseline", names=listing(absent), baseline=Option("baseline"))

    baseline = list(found.values())
    clinical = [read_covariate(lesions, name) for name in dict.fromkeys(map(table.require, options.covariates))]
    every = [*baseline, *(one for one in clinical if one["name"] not in {own["name"] for own in baseline})]
    models = {BASELINE: baseline, **{f"{BASELINE}-{name}": [one] for name, one in found.items() if len(found) > 1}}
    models |= {CLINICAL: clinical, f"{BASELINE}+{CLINICAL}": every if baseline and clinical else []}
    shown = {one["name"]: one["name"] for one in every} | {one["name"]: words[name] for name, one in found.items()}
    return lesions, Baselines({name: own for name, own in models.items() if own}, every, shown)
