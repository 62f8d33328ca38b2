"""One scan's lesions and references, measured as ``extract`` measures them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.errors import InputError, suggest
from ..core.geometry import bounding_box, box_within, grow_box, pasted, to_world
from ..core.image import Image, Region, Tissue, shareable_name
from ..core.notes import Flag, Note, Private
from ..core.placement import place
from ..extraction import extract
from ..extraction.regions import identified_regions
from ..extraction.totals import Totals, burden_of, fewest_voxels, flat_indices, is_merged
from ..features.pet import metabolic_volume
from ..io.reading import read_regions
from ..io.roles import ROLE_NOTES
from ..segmentation import reference_threshold
from .percist import Site, Uptake

_SPHERE_ML = 14.1
_SHELL = (6, 16)
"""Between these distances in mm lie the surroundings of a place."""
_STANDS_OUT = 1.3
"""Times the upper quartile of the surroundings. The noise of a liver stays below it."""
_BODY_ML = 3000


@dataclass(frozen=True, eq=False)
class Lesion:
    """One connected part of a segment, or all of one whose pieces were merged."""

    name: str
    source: int
    """The place of its segment among the regions that were given."""
    region: Region
    """On the scan's lattice."""
    peak: float
    notes: tuple[Note, ...]

    @cached_property
    def points(self) -> np.ndarray:
        """The centres of its voxels, in LPS millimetres."""
        return to_world(self.region.affine, np.argwhere(self.region.mask))

    @cached_property
    def centre(self) -> np.ndarray:
        return self.points.mean(axis=0)

    @property
    def ball_radius(self) -> float:
        """Of a ball of its volume."""
        return float(np.cbrt(volume_of(self.region) * 750 / np.pi))

    @cached_property
    def radius(self) -> float:
        """Of a ball around its centre that holds it whole."""
        return float(np.linalg.norm(self.points - self.centre, axis=1).max() + np.linalg.norm(self.region.spacing) / 2)


@dataclass(frozen=True, eq=False)
class Reference:
    region: Region
    mean: float
    sd: float
    threshold: float
    """The least peak of a measurable lesion."""


class Timepoint:
    """``image`` is in the unit in which the scans are compared."""

    def __init__(self, image: Image, regions: Sequence[Region], ignore_frame_of_reference: bool = False) -> None:
        self.image, self.notes = image.canonical(), [note for note in image.notes if not _is_on_body_options(note)]
        self.lesions: dict[str, Lesion] = {}
        self.references: dict[Tissue, Reference] = {}
        self.regions = read_regions(regions, image) if regions else []  # for distinct names, and their scan's check
        self._ignore = ignore_frame_of_reference
        self._sites: dict[Lesion, Site | None] = {}
        self._add_lesions()
        self._burden = burden_of(self.image, [region for _, region in self._placed("lesion", "all")])
        for _, region in self._placed("reference", "all"):
            self.add_reference(region)
        for region in self.regions:
            if region.role != "lesion":
                shared = replace(region, name=shareable_name(region, image))
                doubts = [note for note in region.notes if isinstance(note, Flag)]
                self.notes += [_about(shared, n) for n in doubts if region.role == "reference" or n.code in ROLE_NOTES]
        self.totals: Totals = self._burden.totals()
        if not self.lesions:
            self.totals |= {"total_mtv": 0.0, "total_tlg": 0.0, "lesion_count": 0}

    def _placed(self, role: str, components: str) -> list[tuple[int, Region]]:
        """The segments of a role or their parts, each with its segment's place among the regions."""
        found, identified = [], partial(identified_regions, self.image, ignore_frame_of_reference=self._ignore)
        targets = (
            (source, target)
            for source, region in enumerate(self.regions)
            if region.role == role
            for target in identified([region], "all" if is_merged(region) else components)
        )
        for source, target in targets:
            if target.error and target.given.mask.any():
                raise target.error
            if target.error:
                doubt = Flag("It is empty, and was left out. {why}", code="empty_segment", why=list(target.given.notes))
                self.notes.append(_about(target.given, doubt))
            else:
                found.append((source, target.region))
        return found

    def _add_lesions(self) -> None:
        least, specks = fewest_voxels(self.image), 0
        parts: list[tuple[int, Region]] = []
        for source, part in self._placed("lesion", "split"):  # the largest part of each segment comes first
            if parts and parts[-1][0] == source and np.count_nonzero(part.mask) < least:
                specks += 1
            else:
                parts.append((source, part))
        if specks:
            self.notes.append(Note("Stray specks are no lesions; {count} left out.", code="specks", count=specks))
        measured = self._measured([part for _, part in parts])
        for (source, part), (name, peak, notes) in zip(parts, measured, strict=True):
            self.lesions[name] = Lesion(name, source, part, peak, notes)

    def _measured(self, regions: list[Region]) -> Sequence[tuple[str, float, tuple[Note, ...]]]:
        """The name, peak and own doubts of each."""
        if not regions:
            return []
        overrides: dict[str, Any] = {"unit": self.image.unit, "families": ["pet"]}
        plain = [replace(region, role="other", drawn_on=None) for region in regions]  # totals are not needed here
        result, found = extract(self.image, plain, "pet", overrides=overrides), []
        for row, measurement in zip(result.rows, result.measurements, strict=True):
            if measurement.error:
                raise measurement.error
            doubts = [note for note in measurement.notes if isinstance(note, Flag) and note not in self.image.notes]
            found.append((row["segment"], row["original_pet_suv_peak"], tuple(dict.fromkeys(doubts))))
        return found

    def add_reference(self, region: Region) -> None:
        """A region on the scan's lattice. Of two for one tissue, the one nearer to PERCIST's size is kept."""
        if not region.tissue:
            message = "It is a reference of no known tissue, and was not used. Give it the role liver or blood."
            self.notes.append(_about(region, Flag(message, code="unknown_reference")))
            return
        earlier = self.references.get(region.tissue)
        if earlier and abs(np.log(volume_of(earlier.region) / _SPHERE_ML)) <= abs(
            np.log(volume_of(region) / _SPHERE_ML)
        ):
            return
        normal = region.mask.copy()
        normal[region.mask] = self._burden.outside_lesions(self._voxels(region))
        if region.mask.any() and not normal.any():
            self.notes.append(Flag("A reference lies within a lesion, and was not used.", code="reference_in_lesion"))
            return
        threshold = reference_threshold(self.image, replace(region, mask=normal))
        values = self.image.array[region.box_in(self.image)][normal].astype(float)
        values = values[np.isfinite(values)]
        sd = float(values.std(ddof=1)) if values.size > 1 else 0.0
        self.references[region.tissue] = Reference(region, float(values.mean()), sd, threshold)

    def uptake(self, names: Sequence[str]) -> Uptake | None:
        """Of some lesions together. A voxel counts once."""
        if not names:
            return None
        lesions = [self.lesions[name] for name in names]
        voxels = np.unique(np.concatenate([self._voxels(lesion.region) for lesion in lesions]))
        values = self.image.array[np.unravel_index(voxels, self.image.array.shape)].astype(float)
        values, volume = values[np.isfinite(values)], metabolic_volume(len(voxels), self.image.spacing)
        return Uptake(max(each.peak for each in lesions), float(values.max()), volume, float(values.mean() * volume))

    def _voxels(self, region: Region) -> np.ndarray:
        return flat_indices(np.nonzero(region.mask), region, self.image)

    def touches_lesion(self, region: Region) -> bool:
        return not self._burden.outside_lesions(self._voxels(region)).all()

    @cached_property
    def _field(self) -> tuple[float, float]:
        """The first and last slice that were scanned. A body may be padded with empty ones."""
        filled = self.image.array > 0
        along = bounding_box(filled)[2]
        if np.count_nonzero(filled) * self.image.spacing.prod() / 1000 < _BODY_ML:
            along = slice(0, filled.shape[2])
        return along.start - 0.5, along.stop - 0.5

    def coverage(self, points: np.ndarray) -> float:
        """The share of these points that were scanned."""
        indices = to_world(np.linalg.inv(self.image.affine), points)
        low, high = np.full(3, -0.5), np.array(self.image.array.shape) - 0.5
        low[2], high[2] = self._field
        inside = indices[((indices > low) & (indices < high)).all(axis=1)]
        return float(np.isfinite(self.image.array[tuple(np.rint(inside).astype(int).T)]).sum() / len(points))

    def carried(self, region: Region, transform: np.ndarray) -> Region:
        """A region of the other scan on this one's lattice. However small, it keeps a voxel if it was scanned."""
        moved = Region(region.name, region.mask, transform @ region.affine, role=region.role, tissue=region.tissue)
        if not (placed := place(moved, self.image)).mask.size:
            affine = self.image.affine.copy()
            centre = to_world(moved.affine, np.argwhere(moved.mask).mean(axis=0))
            affine[:3, 3] = to_world(affine, np.rint(to_world(np.linalg.inv(affine), centre)))
            placed = place(replace(moved, mask=np.ones((1, 1, 1), bool), affine=affine), self.image)
        return replace(placed, notes=())

    def site(self, lesion: Lesion, transform: np.ndarray) -> Site | None:
        """The uptake where a lesion of the other scan lies, outside this one's lesions and normal uptake."""
        if lesion not in self._sites:
            self._sites[lesion] = self._site(self.carried(lesion.region, transform))
        return self._sites[lesion]

    def _site(self, region: Region) -> Site | None:
        if not region.mask.size:
            return None
        own = region.box_in(self.image)
        box = grow_box(own, np.ceil(_SHELL[1] / self.image.spacing), self.image.array.shape)
        values = self.image.array[box]
        free = np.isfinite(values)
        for other in self._explained:
            other_box = other.box_in(self.image)
            common = tuple(
                slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, other_box, strict=True)
            )
            if all(side.start < side.stop for side in common):
                taken = pasted(other.mask[box_within(common, other_box)], common, box)
                free &= ~ndimage.binary_dilation(taken, iterations=2)
        inside = pasted(region.mask, own, box)
        if not (inside & free).any():
            return None
        [(_, peak, _)] = self._measured([replace(region, mask=(inside & free)[box_within(own, box)])])
        distance = ndimage.distance_transform_edt(~inside, self.image.spacing)
        around = values[free & (distance > _SHELL[0]) & (distance <= _SHELL[1])]
        return Site(peak, bool(not around.size or peak > _STANDS_OUT * np.quantile(around, 0.75)))

    @cached_property
    def _explained(self) -> list[Region]:
        normal = [each for each in self.regions if any(getattr(n, "code", "") == "normal_uptake" for n in each.notes)]
        placed = [place(region, self.image) for region in normal]
        return [*(lesion.region for lesion in self.lesions.values()), *(each for each in placed if each.mask.size)]

    def named(self, name: str, when: str) -> list[str]:
        """The lesion of this name, or all parts of the segment."""
        if name in self.lesions:
            return [name]
        found = [own for own in self.lesions if _plain(own) == _plain(name)] or [
            each.name for each in self.lesions.values() if _plain(self.regions[each.source].name) == _plain(name)
        ]
        if not found:
            hint = Private(suggest(name, self.lesions) if self.lesions else "It has no lesion.", "")
            message = "The {when} has no lesion '{name}'. {hint}"
            raise InputError(message, code="no_such_lesion", when=when, name=Private(name), hint=hint)
        return found


def volume_of(region: Region) -> float:
    return metabolic_volume(int(np.count_nonzero(region.mask)), region.spacing)


def _plain(name: object) -> list[str]:
    """A spreadsheet may change blanks, and how an accent is stored."""
    return unicodedata.normalize("NFKC", str(name)).split()


def _is_on_body_options(note: Note) -> bool:
    """Reading a NIfTI file has no use for weight, height and sex, and says so. Here they give SUL."""
    idle = note.values.get("idle") if getattr(note, "code", "") == "unused_option" else None
    return bool(idle and set(idle) <= {"weight", "height", "sex"})


def _about(region: Region, note: Note) -> Note:
    return type(note)("{name}: {note}", code=note.code, name=region.name, note=note)
