"""Numbers and settings in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.settings import Settings
from ..core.text import listing

_AGGREGATIONS = {
    f"{space}_{how}": f"{where}, with directions {combined}"
    for space, where in (("3d", "in 3D"), ("2.5d", "per slice and summed"), ("2d", "per slice"))
    for how, combined in (("average", "averaged"), ("merged", "merged"))
}


def number(value: float | None, decimals: int = 2, sign: str = "") -> str:
    return "–" if value is None or math.isnan(value) else f"{value:{sign}z.{decimals}f}".replace("-", "−")


def with_interval(value: float, low: float, high: float, sign: str = "") -> str:
    if math.isnan(value + low + high):
        return number(value, 2, sign)
    return f"{number(value, 2, sign)} ({number(low, 2, sign)} to {number(high, 2, sign)})"


def estimate(row: Any, metric: str) -> str:
    """From a row that also has ``<metric>_low`` and ``<metric>_high``."""
    return with_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """With a capital first letter, unless it starts with a column's name."""
    return text if "_" in text.partition(" ")[0] else text[:1].upper() + text[1:]


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / max(total, 1):.0%})"


def extraction(settings: Settings, settings_hash: str) -> str:
    """The hash is the table's own: that of the same settings changes when a definition does."""
    families = listing(settings.families, 99)
    sentences = [
        f"Features ({families}) were extracted with RadiomicsGSP (settings {settings_hash}), under {rules(settings)}."
    ]
    return " ".join(
        [*sentences, *preparation(settings), *grey_levels(settings), *_matrices(settings), *filtering(settings)]
    )


def rules(settings: Settings) -> str:
    return "PyRadiomics' conventions" if settings.convention == "pyradiomics" else "IBSI definitions where they exist"


def preparation(settings: Settings) -> Iterator[str]:
    if settings.unit != "any":
        yield f"Intensities were in {settings.unit}."
    if settings.resolution:
        yield (
            f"Each scan was first smoothed by a Gaussian from its stated resolution to a common "
            f"{settings.resolution:g} mm full width at half maximum."
        )
    enhancement, kept = settings.enhancement, settings.resegmentation
    steps = {"an adaptive EWMA filter": enhancement.ewma, "a sharpening kernel": enhancement.sharpen}
    if any(steps.values()):
        yield f"Axial slices passed through {listing(name for name in steps if steps[name])}."
    if settings.normalisation.enabled:
        over = " over the body" if settings.normalisation.region == "body" else ""
        yield f"Each image was normalised to z-scores{over}."
    yield from resampling(settings)
    if kept.low is not None or kept.high is not None:
        ends = [f"{word} {end:g}" for word, end in (("from", kept.low), ("up to", kept.high)) if end is not None]
        unit = {"absolute": "", "relative": " times the maximum", "sigma": " SD from the mean"}[kept.mode]
        yield f"Regions were re-segmented to intensities {' '.join(ends)}{unit}."
    if kept.outlier_sigmas:
        yield f"Voxels beyond {kept.outlier_sigmas:g} SD were excluded."
    if settings.components != "all":
        yield f"{'Only the largest' if settings.components == 'largest' else 'Each'} connected part was measured."


def resampling(settings: Settings) -> Iterator[str]:
    if any(settings.resampling.spacing):
        sizes = " × ".join(f"{size:g}" if size else "native" for size in settings.resampling.spacing)
        yield f"Images were resampled to {sizes} mm by {settings.resampling.interpolation} interpolation."


def grey_levels(settings: Settings) -> Iterator[str]:
    bins = settings.bins
    if "bins" not in settings.unused():
        if bins.width:
            yield f"Grey levels were {bins.width:g} wide{_bin_start(settings.bin_start)}."
        else:
            equal = "width" if bins.count else "frequency"
            yield f"There were {bins.count or bins.quantiles} grey levels of equal {equal}."


def _matrices(settings: Settings) -> Iterator[str]:
    unused = settings.unused()
    if "texture" not in unused:
        phrases = [_AGGREGATIONS[name] for name in settings.texture.aggregation]
        yield f"Texture matrices were built {'; and '.join(phrases)}."
    if "graph" not in unused:
        yield f"Lesion graphs had up to {settings.graph.nodes} nodes."


def filtering(settings: Settings) -> Iterator[str]:
    if filters := settings.to_dict()["filters"]:
        yield f"Features were also measured after filtering: {listing(map(_filter, filters), 99)}."


def _bin_start(start: float | str | None) -> str:
    if start is None:
        return ""
    return " from each lesion's minimum" if start == "minimum" else f" from {start:g}"


def _filter(spec: Mapping[str, Any]) -> str:
    details = [spec["wavelet"]] if spec.get("wavelet") else []
    details += [
        f"{key} {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for key in ("levels", "sigma", "wavelength", "kernels", "support")
        if (value := spec.get(key))
    ]
    name = "Laplacian of Gaussian" if spec["type"] == "log" else spec["type"]
    return f"{name} ({'; '.join(details)})" if details else name


def suv_derivation(image: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """From an image's provenance: each quantity behind its SUV, with its value and where that came from."""
    lines = []
    for name, fact in image.get("suv", {}).items():
        fact = fact if isinstance(fact, dict) else {"value": fact}
        value = f"{fact['value']:.6g}" if isinstance(fact["value"], float) else fact["value"]
        lines.append((name.replace("_", " "), f"{value} {fact.get('unit', '')}".rstrip(), fact.get("source", "")))
    return lines
