"""Checks that a lesion's intensities are in the unit that the settings assume, and suit its bins."""

import numpy as np

from ..core.errors import InputError, SettingsError
from .lesion import Lesion, Patch
from .scan import Scan

MAX_MEDIAN_SUV = 500
_MAX_SUV_BIN_WIDTH = 10
_FEW_VOXELS = 27


def check_region(scan: Scan, native: Patch) -> list[str]:
    """Refuse a region that cannot be measured as the settings ask; otherwise give notes on it."""
    settings = scan.settings
    values = native.values[native.mask]
    finite = values[~np.isnan(values)]
    if not finite.size:
        raise InputError("The image has no finite value in the segment.")
    check_surroundings(np.nanmax(np.abs(native.values)), finite)
    if scan.unit.startswith("SUV"):
        _check_suv(scan, finite)
    elif scan.unit == "HU" and not scan.image.unit:
        _check_hounsfield(scan, finite)
    if settings.convention == "pyradiomics":
        spanned = sum(native.mask.any(axis=others).sum() > 1 for others in ((0, 1), (0, 2), (1, 2)))
        if spanned < settings.pyradiomics.minimum_dimensions or values.size <= settings.pyradiomics.minimum_size:
            raise InputError(
                f"The segment has {values.size} voxels along {spanned} axes, too few for "
                "pyradiomics.minimum_size and pyradiomics.minimum_dimensions."
            )
    lost = values.size - finite.size
    return [f"{lost} of {values.size} voxels are NaN or infinite and are left out of the intensities"] * bool(lost)


def check_surroundings(largest: float, values: np.ndarray) -> None:
    """Refuse a filler value nearby that is so large that the lesion's own would drown in its rounding."""
    if largest > 1e9 and largest > 1e6 * np.abs(values).max(initial=0):
        raise InputError(
            f"The image has values as large as {largest:.2g} near the segment, which no scanner measures. "
            "If they mark missing voxels, replace them by NaN."
        )


def _check_hounsfield(scan: Scan, values: np.ndarray) -> None:
    if values.max() < 100 and np.median(values) < 25 and (values % 1).any() and not (scan.image.array < 0).any():
        raise InputError("The image has small fractions and nothing below 0, so it is not HU. For SUV, choose pet.")


def _check_suv(scan: Scan, values: np.ndarray) -> None:
    settings, median = scan.settings, np.median(values)
    if median > MAX_MEDIAN_SUV and settings.unit != "any":
        raise InputError(
            f"The segment's median is {median:,.0f}, above SUV {MAX_MEDIAN_SUV}: the image is probably in Bq/ml. "
            "Convert it to SUV, as reading its DICOM series with the right dose and weight does, or choose generic."
        )
    if not scan.image.unit and (median < -10 or (scan.image.array[::8, ::8, ::8] < -100).mean() > 0.01):
        raise InputError("The image has values far below 0, so it is not SUV. If it is CT, choose the preset ct.")
    width = settings.bins.width or 0
    if width >= _MAX_SUV_BIN_WIDTH and not settings.normalisation.enabled and "bins" not in settings.unused():
        raise SettingsError(
            f"SUV from {values.min():.4g} to {values.max():.4g} gets hardly any grey levels from bins of width "
            f"{width:g}. Set bins.width=0.25."
        )


def check_levels(lesion: Lesion, name: str) -> list[str]:
    """Refuse bins that hide all of the original image's variation; give notes on scarce or clipped levels."""
    levels, values = lesion.levels.occupied.size, lesion.intensities
    width, start = lesion.bins.width, lesion.bins.start
    notes = []
    if isinstance(start, float) and values.min() < start:
        notes.append(
            f"{np.count_nonzero(values < start)} voxels of {name} below {start:g} are counted in the first bin"
        )
    if lesion.filter_bins:
        return notes + [f"{name} has one grey level"] * (levels == 1)
    native = lesion.native.values[lesion.native.mask]
    low, high = values.min(), values.max()
    # A handful of voxels may share a sensible bin by chance.
    by_chance = native.size < _FEW_VOXELS and (width or 0) <= max(abs(low), abs(high))
    if levels == 1 and width and low < high and np.nanmin(native) < np.nanmax(native) and not by_chance:
        origin = f" that start at {start:g}" if isinstance(start, float) else ""
        raise SettingsError(
            f"Intensities from {low:.4g} to {high:.4g} fall into one grey level with bins of width {width:g}"
            f"{origin}, so all texture would be lost. Choose a smaller bins.width (0.25 suits SUV) or a bins.count."
        )
    notes += ["one grey level: the region is constant, or nearly"] * (levels == 1)
    if width and 1 < levels < 4 and native.size >= _FEW_VOXELS:
        notes.append(f"only {levels} grey levels with bins of width {width:g}")
    return notes
