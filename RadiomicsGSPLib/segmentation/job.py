"""Applying a method within its limits, and saying what is doubtful about the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, affine_of_box, box_shape, grow_box, pasted
from ..core.image import Image, Outline, Region
from ..core.notes import Flag, Note
from ..core.units import SUV_UNITS
from ..processing.components import parts_of
from .bodies import MAY_BE_PART, bodies_at
from .flanks import REACH, shoulders, with_flanks
from .hills import positive
from .methods import MASS_EDGE, Method
from .nodes import MAY_BE_NEIGHBOUR, NEAR_MISS, Body
from .placing import checked, covered, holds, region_of, union
from .search import SURROUNDINGS, Search
from .voxels import (
    Index,
    averaged,
    bins_for,
    box_around,
    box_of,
    distances,
    fill_cavities,
    hottest,
    index_in,
    on_voxels,
    rounded,
    steps,
    widen,
)

SEARCH_RADIUS = 150.0
"""How far from a click a lesion may reach by default, in mm."""
_HIGHEST_SUV = 500


@dataclass(frozen=True)
class Job:
    """One method with its limits, on a canonical image. Results are cropped regions in that image's axis order."""

    image: Image
    method: Method
    avoid: Sequence[Region] = ()
    rough: Region | None = None
    fill_holes: bool = False
    radius: float = SEARCH_RADIUS

    def in_rough_region(self) -> Region:
        """Each part by itself, so that neither its threshold nor its cost depends on the others."""
        assert self.rough
        parts, found, errors = parts_of(self.rough), [], []
        for part in parts:
            try:
                found.append(self._in_part(part))
            except InputError as error:
                if error.code != "nothing_segmented":
                    raise
                errors.append(error)
        if not found:
            raise errors[0]
        if len(parts) == 1:
            return found[0]
        notes = [note for each in found for note in each.notes]
        thresholds = {each.outline.threshold for each in found if each.outline}
        if self.method.kind != "suv":
            text = "Each of the rough region's {count} parts was segmented by itself."
            notes.append(Note(text, code="parts_segmented", count=len(parts)))
        if errors:
            text = "Nothing was found in {empty} of the rough region's {count} parts."
            notes.append(Flag(text, code="parts_empty", empty=len(errors), count=len(parts)))
        mask, box = union(found, self.image)
        outline = Outline(self.method.name, thresholds.pop() if len(thresholds) == 1 else None)
        affine = affine_of_box(self.image.affine, box)
        return replace(found[0], mask=mask, affine=affine, notes=tuple(dict.fromkeys(notes)), outline=outline)

    def _in_part(self, part: Region) -> Region:
        own = part.box_in(self.image)
        box = self._grown(own, SURROUNDINGS)
        limit, taken = pasted(part.mask, own, box), covered(self.avoid, self.image, box)
        if not (limit & ~taken).any():
            raise InputError("The rough region lies wholly in existing segments.", code="nothing_segmented")
        search = Search(self._values(box), limit & ~taken, self.image.spacing)
        mask, candidates, threshold = self._apply(search)
        notes: list[Note] = []
        # A threshold inside a drawn contour nearly always meets it somewhere. That is no doubt, unless it fills it.
        if (search.widen(mask, 0) & candidates & ~limit).any():
            if np.count_nonzero(mask) > 0.95 * np.count_nonzero(limit):
                notes.append(self._leak())
            else:
                notes.append(Note("The contour follows the rough region in places.", code="reaches_limit"))
        return self._region(mask, box, search.allowed, search.maximum, threshold, notes)

    def at(self, click: Index) -> Region:
        """The lesion at a voxel."""
        if not self._limit(box_of(click), click).all():
            raise InputError("The point lies outside the rough region. Move it inside, or give only one of the two.")
        if holds(self.avoid, self.image, click):
            raise InputError("The point lies in an existing segment.", code="already_segmented")
        error = InputError("The lesion at the point is segmented already.", code="already_segmented")
        for body in self._bodies(click):
            try:
                found = (
                    self._by_edge(body, click) if self.method.kind == "edge" else self.on(body.mask, body.box, click)
                )
                missed = any(note.code == "point_outside" for note in found.notes)  # which says as much
                doubts = [note for note in body.notes if not (missed and note is MAY_BE_NEIGHBOUR)]
                return replace(found, notes=tuple(dict.fromkeys((*found.notes, *doubts))))
            except InputError as failure:
                if failure.code != "nothing_segmented":
                    raise
                error = failure
        raise error

    def _bodies(self, click: Index) -> list[Body]:
        """What the click may mean, on the image's own voxels."""
        spacing, shape = self.image.spacing, self.image.array.shape
        limit = self.rough.box_in(self.image) if self.rough else self._ball(click)
        box = checked(self._grown(limit, 40))  # the background is measured beyond a small limit too
        bins = bins_for(spacing)
        values = averaged(self.image.array[box], bins)
        allowed = averaged(self._limit(box, click), bins) > 0
        taken = averaged(covered(self.avoid, self.image, box), bins) > 0.5
        in_suv = self.image.unit in SUV_UNITS or not self.image.unit  # small numbers without a unit pass for SUV
        found = []
        for body in bodies_at(
            values, spacing * bins, tuple(index_in(click, box) // bins), allowed, taken, in_suv=in_suv
        ):
            own = tuple(
                slice(outer.start + axis.start * size, min(outer.start + axis.stop * size, end))
                for axis, outer, size, end in zip(body.box, box, bins.tolist(), shape, strict=True)
            )
            found.append(replace(body, mask=rounded(on_voxels(body.mask, bins, box_shape(own)), bins), box=own))
        return found

    def _by_edge(self, body: Body, click: Index) -> Region:
        box = self._grown(body.box, REACH)
        values, limit = self._values(box), self._limit(box, click)
        allowed = limit & ~covered(self.avoid, self.image, box)
        mask = body.on(box) & allowed
        notes = [self._leak()] if (widen(mask, 0, self.image.spacing) & (values >= body.edge) & ~limit).any() else []
        if mask.any() and _has_large_shoulder(values, self.image.spacing, mask, body.background, allowed):
            notes.append(MAY_BE_PART)
        mask = self._holding(index_in(click, box), mask, allowed, notes)
        return self._region(mask, box, allowed, float(values[mask].max()), None, notes)

    def on(self, lesion: np.ndarray, own: Box, click: Index | None = None) -> Region:
        """Apply the method to a lesion and its flanks. With no click, every part that passes is kept."""
        box, spacing = self._grown(own, REACH), self.image.spacing
        values, lesion = self._values(box), pasted(lesion, own, box)
        flanks = with_flanks(values, spacing, lesion)
        limit = self._limit(box, click)
        free = limit & ~covered(self.avoid, self.image, box)
        if not (lesion & free).any():
            raise InputError("The lesion lies wholly outside the limit or in other segments.", code="nothing_segmented")
        anchors = [hottest(values, lesion & free)] if click else []
        if click and _inside(start := index_in(click, box), values.shape):
            anchors.append(start)
        search = _above_ground(Search(values, flanks & free, spacing, anchors), flanks)
        mask, candidates, threshold = self._apply(search)
        if threshold is not None:
            more = shoulders(values, spacing, mask, (values >= np.float64(threshold)) & free)
            if more.any():
                flanks |= more
                search = _above_ground(replace(search, allowed=flanks & free), flanks)
                mask, candidates, threshold = self._apply(search)
        beyond = search.widen(mask, 0) & candidates
        notes = [self._leak()] if (beyond & ~limit).any() else []
        if threshold is not None and threshold < search.floor:
            text = "The threshold of {threshold:.3g} lies in the background here, and was raised to {floor:.3g}."
            notes.append(Flag(text, code="threshold_raised", threshold=threshold, floor=search.floor))
            threshold = search.floor
        elif (beyond & limit & ~flanks).any():
            notes.append(Note("The contour stops in the valley before other uptake.", code="stopped_in_valley"))
        if self.fill_holes:
            mask = fill_cavities(mask) & free
        if click:
            mask = self._holding(index_in(click, box), mask, free, notes)
        return self._region(mask, box, free, search.maximum, threshold, notes)

    def _apply(self, search: Search) -> tuple[np.ndarray, np.ndarray, float | None]:
        unit_notes(self.method, self.image.unit, search.maximum)
        candidates, threshold = self.method.candidates(search)
        if not (mask := search.select(candidates)).any():
            message = f"'{self.method.name}' finds nothing: the maximum here is {search.maximum:.3g}."
            raise InputError(message + " Try a lower threshold.", code="nothing_segmented")
        return mask, candidates, threshold

    def _holding(self, click: Index, mask: np.ndarray, allowed: np.ndarray, notes: list[Note]) -> np.ndarray:
        """The mask, joined by a straight line to a click that has just missed it."""
        if _inside(click, mask.shape) and mask[click]:
            return mask
        spacing = self.image.spacing
        away = distances(mask.shape, click, spacing)
        nearest = hottest(-away, mask) if mask.any() else None
        if nearest is None or not _inside(click, mask.shape) or away[nearest] > max(NEAR_MISS, 1.5 * spacing.max()):
            message = f"The point lies outside the contour that '{self.method.name}' finds."
            raise InputError(message + " Point nearer to the lesion's centre.", code="nothing_segmented")
        count = int(np.abs(np.subtract(nearest, click)).max())
        line = np.zeros_like(mask)
        line[tuple(np.rint(np.linspace(click, nearest, count + 1)).astype(int).T)] = True
        text = "The point lay {distance:.0f} mm outside the contour, and was joined to it. Check the contour."
        notes.append(Flag(text, code="point_outside", distance=float(away[nearest])))
        return mask | (line & allowed)

    def _region(
        self,
        mask: np.ndarray,
        box: Box,
        allowed: np.ndarray,
        maximum: float,
        threshold: float | None,
        notes: list[Note],
    ) -> Region:
        notes = [*unit_notes(self.method, self.image.unit, maximum), *notes]
        if self.fill_holes:
            mask = fill_cavities(mask) & allowed
        outline = Outline(self.method.name, None if threshold is None else float(threshold))
        region = region_of(self.method.name, mask, box, self.image, self.image, outline=outline)
        return replace(region, notes=(*notes, *edge_notes(region.box_in(self.image), self.image)))

    def _leak(self) -> Note:
        limit = "the rough region" if self.rough else f"{self.radius:g} mm from the point"
        text = "The segmentation leaked to its search limit ({limit}) and was cut off there."
        return Flag(text, code="leaked", limit=limit)

    def _ball(self, click: Index) -> Box:
        spacing, shape = self.image.spacing, self.image.array.shape
        return box_around(click, min(self.radius, spacing @ shape), spacing, shape)

    def _limit(self, box: Box, click: Index | None) -> np.ndarray:
        if self.rough:
            return covered([self.rough], self.image, box)
        if click is None:
            return np.ones(box_shape(box), bool)
        x, y, z = (((i - at) * size) ** 2 for i, at, size in zip(np.ogrid[box], click, self.image.spacing, strict=True))
        return z <= min(self.radius, 1e9) ** 2 - (x + y)

    def _grown(self, box: Box, margin: float) -> Box:
        return grow_box(box, 2 * steps(margin / 2, self.image.spacing) + 1, self.image.array.shape)

    def _values(self, box: Box) -> np.ndarray:
        values = self.image.array[box].astype(np.result_type(self.image.array.dtype, np.float32), order="C")
        values[~np.isfinite(values)] = -np.inf
        return values


def _has_large_shoulder(
    values: np.ndarray, spacing: np.ndarray, mask: np.ndarray, background: float, allowed: np.ndarray
) -> bool:
    """Whether a threshold at the height of the contour would take in half as much again."""
    threshold = background + MASS_EDGE * (np.quantile(positive(values[mask]), 0.6) - background)
    return bool(shoulders(values, spacing, mask, (values >= threshold) & allowed).sum() > 0.5 * mask.sum())


def _above_ground(search: Search, flanks: np.ndarray) -> Search:
    """With a floor that keeps any threshold out of the tissue around the flanks."""
    valleys = search.finite(search.widen(flanks, 0) & ~flanks)
    if not valleys.size:
        return replace(search, floor=-np.inf)
    ground = min(float(np.quantile(valleys, 0.4)), search.maximum)
    return replace(search, floor=ground + min(0.25 * (search.maximum - ground), 0.3 * abs(ground)))


def _inside(voxel: Index, shape: tuple[int, ...]) -> bool:
    return all(0 <= i < size for i, size in zip(voxel, shape, strict=True))


def unit_notes(method: Method, unit: str, maximum: float) -> list[Note]:
    """Refuses a fixed SUV on an image in another unit."""
    if method.needs_suv and unit not in SUV_UNITS and (unit or maximum > _HIGHEST_SUV):
        found = f"is in {unit}" if unit else f"reaches {maximum:.0f} here, which is no SUV"
        message = f"'{method.name}' needs SUV, but the image {found}. Convert it, or use a method like max40."
        raise InputError(message, code="method_needs_suv")
    if unit == "HU":
        return [Flag("The segmentation method is made for uptake in PET, and was applied to CT.", code="method_on_ct")]
    if method.needs_suv and unit in SUV_UNITS[1:]:
        return [Note("The SUV threshold was applied to {unit}.", code="threshold_unit", unit=unit)]
    return []


def edge_notes(box: Box, image: Image) -> list[Note]:
    """For a segment with this bounding box."""
    if any(
        size > 1 and (axis.start == 0 or axis.stop == size) for axis, size in zip(box, image.array.shape, strict=True)
    ):
        text = "The segmentation reaches the edge of the image, so it has leaked or the lesion is cut off."
        return [Flag(text, code="reaches_edge")]
    return []
