"""The few features that a person reads first, out of hundreds."""

from collections import Counter
from typing import Any

_WELL_KNOWN = (
    *("morphology_volume", "morphology_area", "morphology_sphericity", "morphology_maximum_diameter"),
    *("statistics_mean", "statistics_maximum", "histogram_entropy", "glcm_contrast", "glcm_correlation"),
    *("fractal_dimension", "fractal_lacunarity"),
    *("shape_MeshVolume", "shape_Sphericity", "firstorder_Mean", "firstorder_Maximum", "firstorder_Entropy"),
    "glcm_Contrast",
)
_ALL_UP_TO = 30


def highlights(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of a dictionary's entries, the well-known ones and the first two of each graph family; of a short one, all."""
    seen: Counter[str] = Counter()
    chosen = []
    for entry in entries:
        family = entry["family"]
        seen[family] += 1
        leading = family == "pet" or (family in ("graph", "pointcloud") and seen[family] <= 2)
        if leading or entry["name"].removeprefix("original_") in _WELL_KNOWN:
            chosen.append(entry)
    return chosen if chosen and len(entries) > _ALL_UP_TO else entries[:_ALL_UP_TO]


def readable(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
