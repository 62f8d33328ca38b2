"""From one image of a lesion to its columns' values, with a reason for each that has none."""

import math

import numpy as np

from ..core.errors import Undefined
from ..core.families import FAMILIES
from ..core.notes import Note
from ..core.text import listing
from ..processing.lesion import Lesion
from .catalogue import Column

_NOT_FINITE = Note("its formula divides by 0", code="not_finite")
_MOST_NAMED = 12


def evaluate(columns: list[Column], lesion: Lesion) -> tuple[dict[str, float], dict[str, Note]]:
    """The values of columns that share a measurement, and the reasons for those that are undefined."""
    results, reasons = {}, {}
    with np.errstate(divide="ignore", invalid="ignore"):
        try:
            _require_voxels(columns[0].family, lesion)
            measured = columns[0].source.measure(lesion)
        except Undefined as why:
            return {}, dict.fromkeys((column.name for column in columns), why.note)
        for column in columns:
            try:
                results[column.name] = column.feature.formula(measured)
            except Undefined as why:
                reasons[column.name] = why.note
        table = np.array(list(results.values()), float).reshape(len(results), -1 if results else 0)
        defined = ~np.isnan(table)
        means = np.where(defined, table, 0).sum(axis=1) / defined.sum(axis=1) + 0.0  # no -0.0
    values = {name: mean for name, mean in zip(results, means.tolist(), strict=True) if math.isfinite(mean)}
    return values, reasons | {name: _NOT_FINITE for name in results if name not in values}


def _require_voxels(family: str, lesion: Lesion) -> None:
    needs = FAMILIES[family].needs
    if "mask" in needs and not lesion.mask.any():
        steps = "resampling and re-segmentation" if lesion.settings.resegmentation.shape else "resampling"
        raise Undefined("no voxel is left after {steps}", code="no_voxels", steps=steps)
    if "intensities" in needs and not lesion.intensities.size:
        raise Undefined("re-segmentation leaves no voxel", code="no_intensities")


def explain(reasons: dict[str, Note], columns: list[Column]) -> list[Note]:
    """One short note per reason, naming a family rather than all of its columns."""
    if not reasons:
        return []
    families: dict[str, list[str]] = {}
    for column in columns:
        families.setdefault(f"{column.image}_{column.group}_*", []).append(column.name)
    named: dict[Note, list[str]] = {}
    for family, names in families.items():
        for reason in dict.fromkeys(reasons[name] for name in names if name in reasons):
            affected = [name for name in names if reasons.get(name) == reason]
            if len(affected) == len(names) > 1:
                affected = [family]
            elif len(affected) > 3:
                affected = [f"{len(affected)} of {family}"]
            named.setdefault(reason, []).extend(affected)
    return [
        Note("{columns} empty: {reason}", code="empty_values", columns=listing(names, _MOST_NAMED), reason=reason)
        for reason, names in named.items()
    ]
