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
    if scan.unit.startswith("SUV"):
        _check_suv(scan, finite)
    if settings.convention == "pyradiomics":
        spanned = sum(native.mask.any(axis=others).sum() > 1 for others in ((0, 1), (0, 2), (1, 2)))
        if spanned < settings.pyradiomics.minimum_dimensions or values.size <= settings.pyradiomics.minimum_size:
            raise InputError(
                f"The segment has {values.size} voxels along {spanned} axes, too few for "
                "pyradiomics.minimum_size and pyradiomics.minimum_dimensions."
            )
    lost = values.size - finite.size
    return [f"{lost} of {values.size} voxels are NaN or infinite and are left out of the intensities"] * bool(lost)


def _check_suv(scan: Scan, values: np.ndarray) -> None:
    settings, median = scan.settings, np.median(values)
    if median > MAX_MEDIAN_SUV and settings.unit != "any":
        raise InputError(
            f"The segment's median is {median:,.0f}, above SUV {MAX_MEDIAN_SUV}: the image is probably in Bq/ml. "
            "Read the DICOM series, which is converted to SUV, or choose the preset generic."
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
    if lesion.filter_bins:
        return [f"{name} has one grey level"] * (levels == 1)
    width, start = lesion.settings.bins.width, lesion.settings.bin_start
    low, high = values.min(), values.max()
    native = lesion.native.values[lesion.native.mask]
    # A handful of voxels may share a sensible bin by chance.
    by_chance = native.size < _FEW_VOXELS and (width or 0) <= max(abs(low), abs(high))
    if levels == 1 and width and low < high and np.nanmin(native) < np.nanmax(native) and not by_chance:
        origin = f" that start at {start:g}" if isinstance(start, float) else ""
        raise SettingsError(
            f"Intensities from {low:.4g} to {high:.4g} fall into one grey level with bins of width {width:g}"
            f"{origin}, so all texture would be lost. Choose a smaller bins.width (0.25 suits SUV) or a bins.count."
        )
    notes = ["one grey level: the region is constant, or nearly"] * (levels == 1)
    if width and 1 < levels < 4 and native.size >= _FEW_VOXELS:
        notes.append(f"only {levels} grey levels with bins of width {width:g}")
    if isinstance(start, float) and low < start:
        notes.append(f"{np.count_nonzero(values < start)} voxels below {start:g} are counted in the first bin")
    return notes
