"""The list of a scan's segments with their totals, and what a reader does to it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.geometry import to_world
from RadiomicsGSPLib.core.image import Image, Region
from RadiomicsGSPLib.core.notes import Flag
from RadiomicsGSPLib.core.placement import place
from RadiomicsGSPLib.core.text import listing
from RadiomicsGSPLib.core.units import SUV_UNITS

from . import method_names, roles, segments, space, volumes
from .mip import Shape
from .space import Node
from .words import totals_text, worded
from .words import tr as _


@dataclass(frozen=True)
class Line:
    """One segment of the list."""

    id: str
    name: str
    kind: str
    """One of ``roles.KINDS``."""
    shown: bool
    colour: tuple[float, ...]
    region: Region | None
    """On the image's voxels; None if it has none of them."""
    millilitres: float
    highest: float | None
    hottest: np.ndarray | None
    """The voxel with that value, in LPS."""

    @property
    def counts(self) -> bool:
        return self.kind == "lesion" and self.shown and self.region is not None

    @property
    def doubts(self) -> list[Flag]:
        return (
            [note for note in self.region.notes if isinstance(note, Flag)]
            if self.region and self.kind != "normal"
            else []
        )


@dataclass(frozen=True, eq=False)
class Listing:
    """The segments as they were at one moment."""

    image: Image
    lines: dict[str, Line]
    """By ID."""

    def sorted(self, by: str = "highest", *, falling: bool = True) -> list[Line]:
        """By a field of ``Line``. Removing normal uptake moves no line, so that the reader keeps the place."""

        def key(line: Line) -> Any:
            value = getattr(line, by)
            if isinstance(value, str):  # Lesion 2 comes before Lesion 10
                return [word.zfill(9) if word.isdigit() else word for word in value.casefold().split()]
            return -np.inf if value is None else value

        return sorted(self.lines.values(), key=key, reverse=falling)

    def regions(self, *kinds: str) -> dict[str, Region]:
        """Of the shown segments of these kinds, by ID."""
        lines = self.lines.values()
        return {line.id: line.region for line in lines if line.region and line.shown and line.kind in kinds}

    @cached_property
    def _burden(self) -> Any:
        from RadiomicsGSPLib.extraction.totals import burden_of

        return burden_of(self.image, self.regions("lesion", "liver", "blood").values())

    @cached_property
    def totals(self) -> dict[str, float | None]:
        """As Compute and ``extract`` give them."""
        return self._burden.totals()

    def ratios(self, line: Line) -> dict[str, float]:
        """``tumour_to_liver`` and ``tumour_to_blood``, for each reference that there is."""
        return self._burden.ratios(line.highest) if line.kind == "lesion" and line.highest is not None else {}

    def summary(self) -> tuple[str, str]:
        """The totals in words; then which segments they leave out, and the references."""
        left_out = [line.name for line in self.lines.values() if line.region and not line.counts]
        remarks = [_("Not counted: {names}.").format(names=listing(left_out, 4))] if left_out else []
        for region in self.regions("liver", "blood").values():
            inside = self.image.array[region.box_in(self.image)][region.mask].astype(float)
            if inside.size > 1:
                remarks.append(f"{region.name}: {inside.mean():.2f} ± {inside.std(ddof=1):.2f}.")
        hint = _("No lesion yet. Click on one in a slice, or find them all.")
        return totals_text(self.totals, self.image.unit) or hint, " ".join(remarks)

    def cells(self, line: Line) -> list[str]:
        """Name, role, highest value, volume, the two ratios, and how it was outlined."""
        ratios, outline = self.ratios(line), line.region.outline if line.region else None
        numbers = (line.highest, line.millilitres, ratios.get("tumour_to_liver"), ratios.get("tumour_to_blood"))
        texts = ["" if number is None or line.region is None else f"{number:,.1f}" for number in numbers]
        method = method_names.title_of(outline.method) if outline and line.kind in ("lesion", "normal") else ""
        return [line.name, roles.titles()[line.kind], *texts, method if line.region else _("Empty")]

    def shapes(self) -> list[Shape]:
        """For the MIP."""
        shown = [line for line in self.lines.values() if line.shown]
        return [Shape(line.id, line.region, line.colour, line.kind == "normal") for line in shown if line.region]

    def other_scan(self) -> str:
        return other_scan(self.regions(*roles.KINDS).values())

    def at(self, point: np.ndarray, *kinds: str) -> str:
        """The smallest shown segment of these kinds at a point in LPS; or empty."""
        found = [each for each, region in self.regions(*kinds).items() if holds(region, point)]
        return min(found, key=lambda each: self.lines[each].millilitres, default="")


def _measured(region: Region, image: Image) -> tuple:
    """The last four fields of its ``Line``."""
    from RadiomicsGSPLib.features.pet import metabolic_volume

    if not (region := place(region, image)).mask.size:
        return None, 0, None, None
    values = image.array[region.box_in(image)]
    values = np.where(region.mask & np.isfinite(values), values, -np.inf)
    index = np.unravel_index(values.argmax(), values.shape)
    highest = float(values[index]) if np.isfinite(values[index]) else None
    return (
        region,
        metabolic_volume(int(region.mask.sum()), image.spacing),
        highest,
        to_world(region.affine, np.array(index)),
    )


def other_scan(regions: Iterable[Region]) -> str:
    """A warning if they were drawn on another scan; otherwise empty."""
    notes = [note for region in regions for note in region.notes if isinstance(note, Flag)]
    return worded(*(note for note in notes if note.code in ("other_scan", "other_patient")))


def holds(region: Region, point: np.ndarray) -> bool:
    index = np.rint(to_world(np.linalg.inv(region.affine), point)).astype(int)
    return bool((index >= 0).all() and (index < region.mask.shape).all() and region.mask[tuple(index)])


class Lesions:
    """The segments of one segmentation on one image. Points are in RAS, and segments are named by their IDs."""

    def __init__(self, node: Node, volume: Node, before_change: Callable[[], None] = lambda: None) -> None:
        """``before_change`` is called once for each step that Undo should take back."""
        self.node, self.volume, self.before_change = node, volume, before_change

    def listing(self) -> Listing:
        """The segments with their uptake, volume and totals. It is the same object until one of them changes."""
        node, display = self.node, self.node.GetDisplayNode()
        regions = segments.regions_of(node, self.volume, empty_too=True)
        looks = {
            each: (segments.is_shown(display, each), segments.segment_of(node, each).GetColor()) for each in regions
        }
        stamp = list(regions.items()), looks, segments.setting_of(node, self.volume)
        known: Any = getattr(node, "radiomics_listing", (None, None, {}))
        then, listing, measured = known
        if stamp != then:
            image = volumes.image_of(self.volume)
            measured = {region: measured.get(region) or _measured(region, image) for region in regions.values()}
            lines = {}
            for each, region in regions.items():
                kind, (shown, colour) = roles.kind_of(region), looks[each]
                lines[each] = Line(each, region.name, kind, shown, roles.COLOURS.get(kind, colour), *measured[region])
            node.radiomics_listing = (stamp, listing := Listing(image, lines), measured)
        return listing

    def colour_by_role(self) -> None:
        """Show normal uptake and references in their colours. A segment's own colour stays, for when it is restored."""
        if (display := self.node.GetDisplayNode()) is None:
            return
        before = getattr(display, "radiomics_coloured", None)
        wanted = {line.id: line.colour for line in self.listing().lines.values() if line.kind in roles.COLOURS}
        if wanted != before:
            display.radiomics_coloured = wanted
            with slicer.util.NodeModify(display):
                for each in segments.ids_of(self.node):
                    display.SetSegmentOverrideColor(each, *wanted.get(each, (-1, -1, -1)))

    def region(self, segment_id: str) -> Region:
        segment = segments.segment_of(self.node, segment_id)
        if (region := self.listing().lines[segment_id].region) is None:
            raise InputError(_("'{name}' is empty, or lies outside the image.").format(name=segment.GetName()))
        return region

    def place_of(self, segment_id: str) -> np.ndarray | None:
        """Where to look at a segment, in RAS: its hottest voxel, or on a CT its middle."""
        line = self.listing().lines[segment_id]
        if line.region is None or line.hottest is None:
            return None
        middle = to_world(line.region.affine, (np.array(line.region.mask.shape) - 1) // 2)
        is_uptake = self.listing().image.unit in SUV_UNITS and line.kind in ("lesion", "normal")
        return space.to_views(line.hottest if is_uptake or not holds(line.region, middle) else middle, self.volume)

    def add(self) -> str:
        """An empty lesion to draw in; gives its ID."""
        self.before_change()
        return segments.add_segment(self.node)

    def rename(self, segment_id: str, name: str) -> None:
        segment, name = segments.segment_of(self.node, segment_id), " ".join(name.split())
        if name and name != segment.GetName():
            self.before_change()
            segment.SetNameAutoGenerated(False)
            segment.SetName(name)

    def show(self, ids: Iterable[str], shown: bool = True) -> None:
        """A hidden segment is neither counted nor measured."""
        with slicer.util.NodeModify(display := self.node.GetDisplayNode()):
            for each in ids:
                display.SetSegmentVisibility(each, shown)

    def set_role(self, ids: Sequence[str], role: str) -> None:
        """``lesion``, ``normal``, ``liver``, ``blood``, ``reference`` or ``other``."""
        _require(ids)
        self.before_change()
        segments.set_kind(self.node, ids, role, self.volume)

    def toggle_normal(self, ids: Sequence[str]) -> None:
        """Remove segments as normal uptake, or make them lesions again if all are removed."""
        lines = self.listing().lines
        self.set_role(ids, "lesion" if all(lines[each].kind == "normal" for each in ids) else "normal")

    def delete(self, ids: Sequence[str]) -> None:
        _require(ids)
        self.before_change()
        segments.remove(self.node, ids)

    def split(self, segment_id: str, ras: Sequence[float] | None = None) -> list[str]:
        """Cut off the part at a point, or else cut at the deepest valley. Gives the IDs of all parts."""
        from RadiomicsGSPLib.segmentation import split_lesion

        _require([segment_id] if segment_id else [])
        at = None if ras is None else space.from_world(ras, self.volume)
        first, *others = split_lesion(self.listing().image, self.region(segment_id), at)
        self.before_change()
        with slicer.util.NodeModify(self.node):
            segments.set_region(self.node, segment_id, first, self.volume)
            unnamed = [replace(part, name="") for part in others]
            return [segment_id, *segments.add_regions(self.node, unnamed, self.volume)]

    def merge(self, ids: Sequence[str]) -> str:
        """Join segments under the first one's name and role; gives its ID."""
        from RadiomicsGSPLib.segmentation import merge_lesions

        if len(ids) < 2:
            raise InputError(_("Select two or more segments first: hold Ctrl and click them in the list or the MIP."))
        merged = merge_lesions(self.listing().image, [self.region(each) for each in ids])
        self.before_change()
        with slicer.util.NodeModify(self.node):
            segments.remove(self.node, ids[1:])
            segments.set_region(self.node, ids[0], merged, self.volume)
        return ids[0]


def _require(ids: Sequence[str]) -> None:
    if not ids:
        raise InputError(_("Select a segment first, in the list or the MIP."))
