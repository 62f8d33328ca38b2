"""Families, features and numbers as a person reads them."""

import re
from functools import cache
from typing import Any

from slicer.i18n import tr as _

_PET = {"suv_max": "SUVmax", "suv_mean": "SUVmean", "suv_peak": "SUVpeak", "mtv": "MTV", "tlg": "TLG"}


@cache
def families() -> dict[str, str]:
    return {
        "pet": _("PET metrics"),
        "morphology": _("Morphology"),
        "peak": _("Intensity peaks"),
        "statistics": _("Intensity statistics"),
        "histogram": _("Intensity histogram"),
        "ivh": _("Intensity-volume histogram"),
        "glcm": _("Co-occurrence (GLCM)"),
        "glrlm": _("Run length (GLRLM)"),
        "glszm": _("Size zone (GLSZM)"),
        "gldzm": _("Distance zone (GLDZM)"),
        "ngtdm": _("Tone difference (NGTDM)"),
        "ngldm": _("Dependence (NGLDM)"),
        "graph": _("Graph spectrum"),
        "pointcloud": _("Point cloud (graph paper)"),
        "fractal": _("Fractal"),
    }


def group_and_title(column: str, family: str) -> tuple[str, str]:
    """The heading that a feature stands under, and its own name there."""
    from RadiomicsGSPLib.features.catalogue import parse_column

    image, _class, feature = parse_column(column) or ("original", "", column)
    group = families().get(family, family) + ("" if image == "original" else f" · {image}")
    title = _PET[feature] if family == "pet" and feature in _PET else feature.replace("_", " ")
    title = re.sub(r"\b(aabb|aee|auc|r2|sd)\b", lambda found: found[0].upper(), title)
    return group, title[0].upper() + title[1:]


def split_notes(row: dict[str, Any]) -> tuple[str, str]:
    """A row's remarks on the lesion, and its reasons for empty values, which come last."""
    parts = row["notes"].split("; ")
    first = next((index for index, part in enumerate(parts) if " empty: " in part), len(parts))
    return "; ".join(parts[:first]), "; ".join(parts[first:])


def percent(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign},.0f} %" if round(value) else "0 %"
