"""Tumour burden of one scan, and its lesions' uptake relative to the references."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.geometry import to_world
from ..core.image import Image, Region
from ..core.units import SUV_UNITS
from ..features.burden import TOTALS
from ..features.pet import metabolic_volume
from ..io.body import body_surface
from ..processing.alignment import align
from ..processing.components import Parts

Totals = dict[str, float | None]
_LEAST_VOXELS, _LEAST_ML = 3, 0.1


def fewest_voxels(image: Image) -> float:
    """A smaller part is a stray speck and no lesion of its own, unless it is the largest of its segment."""
    return max(_LEAST_VOXELS, 0 if 1 in image.array.shape else _LEAST_ML / metabolic_volume(1, image.spacing))


def is_merged(region: Region) -> bool:
    """Whether the reader has made its pieces one lesion."""
    return any(getattr(note, "code", "") == "merged" for note in region.notes)


def flat_indices(indices: tuple[np.ndarray, ...], region: Region, image: Image) -> np.ndarray:
    """Into the image, from indices into the mask of a region on its lattice."""
    in_image = [index + side.start for index, side in zip(indices, region.box_in(image), strict=True)]
    return np.ravel_multi_index(in_image, image.array.shape)


@dataclass(frozen=True, eq=False)
class _Segment:
    voxels: np.ndarray
    """Flat indices into the image."""
    values: np.ndarray
    """A voxel without a finite value has the mean of the others."""
    parts: np.ndarray
    """Of each voxel, counted from 0."""
    centroids: np.ndarray
    """Of each part, in mm."""
    specks: np.ndarray
    """Whether each part is one."""


class _Reference(NamedTuple):
    grid: bytes
    voxels: np.ndarray
    values: np.ndarray


class Burden:
    """Add each segment with the image that it was measured on. Only those whose role is ``lesion`` count."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._segments: list[_Segment] = []
        self._references: dict[str, list[_Reference]] = defaultdict(list)
        self._grids: set[bytes] = set()
        self._metabolic = True
        self._spacing = np.ones(3)
        self._body_surface: float | None = None

    def add(self, image: Image, region: Region, part: int | None = None) -> int:
        """For a region that is aligned with the canonical image. Gives the number of its parts that are specks.

        ``part`` is its number, if it was split from a segment.
        """
        tissue = region.tissue if region.role == "reference" else None
        if region.role != "lesion" and not tissue:
            return 0
        image = image.canonical()
        indices, owners = Parts(region.mask).voxels()
        if part is None and is_merged(region):
            owners = np.zeros_like(owners)
        values = image.array[region.box_in(image)][indices].astype(float)
        known, voxels = np.isfinite(values), flat_indices(indices, region, image)
        if tissue:
            self._references[tissue].append(_Reference(image.affine.tobytes(), voxels[known], values[known]))
            return 0
        values[~known] = values[known].mean() if known.any() else 0
        flat, sizes = 1 in image.array.shape, np.bincount(owners)
        anatomical = self._unit == "HU" or image.provenance.get("modality") in ("CT", "MR")
        self._metabolic, self._spacing = not anatomical and not flat, image.spacing
        self._body_surface = body_surface(image)
        self._grids.add(image.affine.tobytes())
        specks = sizes < fewest_voxels(image)
        if part in (None, 1):
            specks[sizes.argmax()] = False
        centroids = np.stack([np.bincount(owners, index) for index in indices], axis=1) / sizes[:, None]
        self._segments.append(_Segment(voxels, values, owners, to_world(region.affine, centroids), specks))
        return int(specks.sum())

    def totals(self) -> Totals:
        """The columns of ``TOTALS``, on the image's own voxels; None where they are undefined."""
        found: Totals = dict.fromkeys(TOTALS)
        if len(self._grids) != 1:  # no lesion, or copies that were each rotated onto a grid of their own
            return found
        segments = self._segments
        firsts = np.cumsum([0, *(len(each.centroids) for each in segments[:-1])])
        parts = np.concatenate([each.parts + first for each, first in zip(segments, firsts, strict=True)])
        sizes, own = np.bincount(parts), np.arange(len(parts))
        if len(segments) > 1:  # a voxel in several parts is the largest one's
            order = np.argsort(-sizes[parts], kind="stable")
            own = order[np.unique(np.concatenate([each.voxels for each in segments])[order], return_index=True)[1]]
        volume = metabolic_volume(len(own), self._spacing)
        if self._metabolic:
            found["total_mtv"] = volume
        if self._metabolic and self._unit in SUV_UNITS:
            found["total_tlg"] = float(np.concatenate([each.values for each in segments])[own].mean() * volume)
        # A part that lies half within a larger one, as a tumour does within its oedema, is the same lesion.
        distinct = np.bincount(parts[own], minlength=len(sizes)) > sizes / 2
        specks = np.concatenate([each.specks for each in segments])
        points = np.concatenate([each.centroids for each in segments])[distinct & ~specks]
        dmax = max((float(np.linalg.norm(points - point, axis=1).max()) for point in points), default=0.0)
        per_surface = dmax / 1000 / self._body_surface if self._body_surface else None
        return found | {"lesion_count": max(len(points), 1), "dmax": dmax, "dmax_bsa": per_surface}

    def ratios(self, suv_max: float) -> Totals:
        """The columns of ``RATIOS`` that are defined, for a lesion with this maximum. Add all segments first."""
        return {f"tumour_to_{tissue}": suv_max / mean for tissue, mean in self._reference_means.items()}

    def outside_lesions(self, voxels: np.ndarray) -> np.ndarray:
        """Which of a reference's ``flat_indices`` count. A whole liver may hold lesions, and theirs are left out."""
        return ~np.isin(voxels, np.concatenate([voxels[:0], *(each.voxels for each in self._segments)]))

    @cached_property
    def _reference_means(self) -> dict[str, float]:
        """By tissue, where it is positive."""
        means = {}
        for tissue, references in self._references.items() if self._metabolic and self._segments else ():
            values = np.concatenate(
                [
                    each.values[self.outside_lesions(each.voxels)] if self._grids == {each.grid} else each.values
                    for each in references
                ]
            )
            if values.sum() > 0:
                means[tissue] = float(values.mean())
        return means


def burden_of(image: Image, regions: Iterable[Region]) -> Burden:
    burden = Burden(image.unit)
    for region in regions:
        if (region.role == "lesion" or region.tissue) and region.mask.any():
            burden.add(image, align(region, image.canonical()))
    return burden


def totals(image: Image, regions: Iterable[Region]) -> Totals:
    """Total MTV, total TLG, the number of lesions, Dmax and Dmax per body surface, as ``extract`` gives them.

    Parameters
    ----------
    image, regions
        As ``read_case`` gives them. Only regions whose role is ``lesion`` count.

    Examples
    --------
    >>> image, regions = read_case("pet.nii.gz", "mask.nii.gz")
    >>> totals(image, regions)["lesion_count"]
    1
    """
    return burden_of(image, regions).totals()
