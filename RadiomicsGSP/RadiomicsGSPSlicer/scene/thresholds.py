"""Changing a lesion's threshold."""

from dataclasses import dataclass

import numpy as np

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.units import SUV_UNITS

from . import segments
from .lesions import Listing
from .method_names import kinds_of
from .outlining import Outlining
from .words import tr as _


@dataclass(frozen=True)
class Scale:
    """A slider's positions from 1: tenths of an SUV for a lesion with a fixed threshold, or else percent."""

    fixed: bool
    highest: float
    threshold: float
    unit: str
    exact: bool
    """Whether the contour has this threshold, and does not just lie near it."""

    @property
    def _step(self) -> float:
        return 0.1 if self.fixed else self.highest / 100

    @property
    def last(self) -> int:
        return int(self.highest / self._step) if self.fixed else 99

    @property
    def position(self) -> int:
        return int(np.clip(round(self.threshold / self._step), 1, self.last))

    def method(self, position: int) -> str:
        return f"suv{position / 10:g}" if self.fixed else f"max{position}"

    def text(self, position: float) -> str:
        value = position * self._step
        return f"{100 * value / self.highest:.0f}% = {'SUV ' if self.unit in SUV_UNITS else ''}{value:.3g}"

    @property
    def title(self) -> str:
        return self.text(self.threshold / self._step) if self.exact else _("not used")


def scale_of(listing: Listing, segment_id: str) -> Scale | None:
    """None unless it is a lesion with uptake. A contour that has no threshold stands at the level of its rim."""
    line, image = listing.lines[segment_id], listing.image
    if not (line.counts and line.region and line.highest and line.highest > 0) or image.unit == "HU":
        return None
    outline = line.region.outline
    threshold = outline.threshold if outline else None
    if not (exact := threshold is not None):
        from scipy.ndimage import binary_erosion

        rim = line.region.mask & ~binary_erosion(line.region.mask)
        threshold = float(np.percentile(np.nan_to_num(image.array[line.region.box_in(image)][rim]), 20))
    fixed = outline is not None and kinds_of(outline) <= {"suv", "liver", "blood"} and line.highest >= 0.2
    return Scale(fixed, line.highest, threshold or 0, image.unit, exact)


class ThresholdDrag:
    """While a threshold is dragged, each contour comes from the lesion as it was at first. One Undo takes all back."""

    def __init__(self, lesions: Outlining, segment_id: str) -> None:
        self._lesions, self._id, self._begun = lesions, segment_id, False
        self._lesion, self._image = lesions.region(segment_id), lesions.listing().image
        if (scale := scale_of(lesions.listing(), segment_id)) is None:
            raise InputError(_("Only a shown lesion on a PET has a threshold."))
        self.scale, self._limit, self._avoid = scale, lesions.limit_of(segment_id), lesions.others(segment_id)
        self._origin = segments.start_of(lesions.node, segment_id)

    def move_to(self, method: str) -> None:
        from RadiomicsGSPLib.segmentation import rethreshold

        lesions = self._lesions
        region = rethreshold(self._image, self._lesion, method, within=self._limit, avoid=self._avoid)
        if not self._begun:
            self._begun = True
            lesions.before_change()
        segments.set_region(lesions.node, self._id, region, lesions.volume, method=method, **self._origin)
