"""From one image of a lesion to its columns' values, with a reason for each that has none."""

import math

import numpy as np

from ..core.errors import Undefined
from ..processing.lesion import Lesion
from .catalogue import Column


def evaluate(columns: list[Column], lesion: Lesion) -> tuple[dict[str, float], dict[str, str]]:
    """The values of columns that share a measurement, and the reasons for those that are undefined."""
    results, reasons = {}, {}
    with np.errstate(divide="ignore", invalid="ignore"):
        try:
            _require_voxels(columns[0].family, lesion)
            measured = columns[0].source.measure(lesion)
        except Undefined as why:
            return {}, dict.fromkeys((column.name for column in columns), str(why))
        for column in columns:
            try:
                results[column.name] = column.feature.formula(measured)
            except Undefined as why:
                reasons[column.name] = str(why)
        table = np.array(list(results.values()), float).reshape(len(results), -1 if results else 0)
        defined = ~np.isnan(table)
        means = np.add.reduce(table, axis=1, where=defined) / defined.sum(axis=1) + 0.0  # no -0.0
    values = {name: mean for name, mean in zip(results, means.tolist(), strict=True) if math.isfinite(mean)}
    return values, reasons | {name: "its formula divides by 0" for name in results if name not in values}


def _require_voxels(family: str, lesion: Lesion) -> None:
    if family != "pet" and not lesion.mask.any():
        raise Undefined(
            "no voxel is left after resampling" + " and re-segmentation" * lesion.settings.resegmentation.shape
        )
    if family not in ("pet", "morphology") and not lesion.intensities.size:
        raise Undefined("re-segmentation leaves no voxel")


def explain(reasons: dict[str, str], columns: list[Column]) -> list[str]:
    """One short note per reason, naming a family rather than all of its columns."""
    if not reasons:
        return []
    families: dict[str, list[str]] = {}
    for column in columns:
        families.setdefault(f"{column.image}_{column.family}", []).append(column.name)
    named: dict[str, list[str]] = {}
    for family, names in families.items():
        for reason in dict.fromkeys(reasons[name] for name in names if name in reasons):
            affected = [name for name in names if reasons.get(name) == reason]
            whole, many = len(affected) == len(names) > 1, len(affected) > 3
            named.setdefault(reason, []).extend(
                [f"{family}_*"] if whole else [f"{len(affected)} of {family}_*"] if many else affected
            )
    return [
        f"{', '.join(names[:12])}{f' and {len(names) - 12} more' * (len(names) > 12)} empty: {reason}"
        for reason, names in named.items()
    ]
