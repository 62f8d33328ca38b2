"""Numbers and settings in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import RadiomicsError
from ..core.settings import Settings
from ..core.text import listing

_AGGREGATIONS = {"3d": "in 3D", "2.5d": "per slice and summed", "2d": "per slice"}


def number(value: float | None, decimals: int = 2, sign: str = "") -> str:
    return "–" if value is None or math.isnan(value) else f"{value:{sign}z.{decimals}f}".replace("-", "−")


def with_interval(value: float, low: float, high: float, sign: str = "") -> str:
    return "–" if math.isnan(value) else f"{number(value, 2, sign)} ({number(low, 2, sign)} to {number(high, 2, sign)})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / max(total, 1):.0%})"


def extraction_from_provenance(provenance: Mapping[str, Any], hashes: list[str]) -> str:
    """How the features were extracted, if the provenance file is that of these very rows; else a gap to fill in."""
    try:
        settings = Settings.load(settings=provenance["settings"])
    except (KeyError, RadiomicsError):
        settings = None
    if settings is None or hashes != [settings.hash]:
        return "[Describe how the features were extracted: no provenance file beside the table does.]"
    return extraction(settings)


def extraction(settings: Settings) -> str:
    rules = "PyRadiomics' conventions" if settings.convention == "pyradiomics" else "IBSI definitions where they exist"
    families = listing(settings.families, 99)
    sentences = [f"Features ({families}) were extracted with RadiomicsGSP (settings {settings.hash}), under {rules}."]
    return " ".join([*sentences, *_preparation(settings), *_measurement(settings)])


def _preparation(settings: Settings) -> Iterator[str]:
    if settings.unit != "any":
        yield f"Intensities were in {settings.unit}."
    enhancement, resampling, kept = settings.enhancement, settings.resampling, settings.resegmentation
    steps = {"an adaptive EWMA filter": enhancement.ewma, "a sharpening kernel": enhancement.sharpen}
    if any(steps.values()):
        yield f"Axial slices passed through {listing(name for name in steps if steps[name])}."
    if settings.normalisation.enabled:
        yield "Each image was normalised to z-scores."
    if any(resampling.spacing):
        sizes = " × ".join(f"{size:g}" if size else "native" for size in resampling.spacing)
        yield f"Images were resampled to {sizes} mm by {resampling.interpolation} interpolation."
    if kept.low is not None or kept.high is not None:
        ends = [f"{word} {end:g}" for word, end in (("from", kept.low), ("up to", kept.high)) if end is not None]
        unit = {"absolute": "", "relative": " times the maximum", "sigma": " SD from the mean"}[kept.mode]
        yield f"Regions were re-segmented to intensities {' '.join(ends)}{unit}."
    if kept.outlier_sigmas:
        yield f"Voxels beyond {kept.outlier_sigmas:g} SD were excluded."
    if settings.components != "all":
        yield f"{'Only the largest' if settings.components == 'largest' else 'Each'} connected part was measured."


def _measurement(settings: Settings) -> Iterator[str]:
    unused, bins = settings.unused(), settings.bins
    if "bins" not in unused:
        start = {None: "", "minimum": " from each lesion's minimum"}.get(settings.bin_start)  # type: ignore[arg-type]
        if bins.width:
            yield f"Grey levels were {bins.width:g} wide{f' from {settings.bin_start:g}' if start is None else start}."
        else:
            equal = "width" if bins.count else "frequency"
            yield f"There were {bins.count or bins.quantiles} grey levels of equal {equal}."
    if "texture" not in unused:
        ways = (name.split("_") for name in settings.texture.aggregation)
        phrases = [f"{_AGGREGATIONS[space]}, with directions {how.rstrip('ed')}ed" for space, how in ways]
        yield f"Texture matrices were built {'; and '.join(phrases)}."
    if "graph" not in unused:
        yield f"Lesion graphs had up to {settings.graph.nodes} nodes."
    if filters := settings.to_dict()["filters"]:
        yield f"Features were also measured after filtering: {listing(map(_filter, filters), 99)}."


def _filter(spec: Mapping[str, Any]) -> str:
    details = [
        f"{key} {', '.join(map(str, value)) if isinstance(value, list) else value}".removeprefix("wavelet ")
        for key in ("wavelet", "levels", "sigma", "wavelength", "kernels", "support")
        if (value := spec.get(key))
    ]
    name = "Laplacian of Gaussian" if spec["type"] == "log" else spec["type"]
    return f"{name} ({'; '.join(details)})" if details else name
