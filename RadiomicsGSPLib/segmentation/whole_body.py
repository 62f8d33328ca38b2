"""All lesions of a scan at once, by one threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import InputError, SettingsError
from ..core.geometry import Box, bounding_box, moved_box, thinned
from ..core.image import Image, Outline, Region
from ..core.notes import Flag, Note, Option
from ..io.segments import MAX_SEGMENTS
from ..processing.components import Parts
from .editing import rethreshold
from .hills import summits
from .job import edge_notes, unit_notes
from .methods import Method, parse_method
from .placing import Masks, image_to_segment, on_image, region_of, regions_from
from .references import reference_threshold

MIN_VOLUME = 3.0
"""In ml, as in the benchmark for total tumour volume (Boellaard et al., J Nucl Med 2024)."""
_TOUCHES = Flag("It touches an excluded organ, and may hold some of its uptake.", code="touches_excluded")


@dataclass(frozen=True)
class Findings:
    lesions: list[Region]
    threshold: float
    too_small: int
    """How many spots were left out for their volume."""


def find_lesions(
    image: Any,
    method: str = "suv4",
    *,
    min_volume: float = MIN_VOLUME,
    exclude: Masks = (),
    reference: Region | None = None,
    refine: str | None = None,
) -> list[Region]:
    """Every 26-connected spot at or above a threshold: "Lesion 1", "Lesion 2" and so on, the hottest first.

    Normal uptake, as in the brain and the bladder, is among them unless it is excluded.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    method
        A fixed SUV such as ``suv4`` or ``suv2.5``, or ``liver`` for the ``reference_threshold``.
    min_volume
        Smaller spots are left out, in ml.
    exclude
        Organs with normal uptake, on any grid, or their file. The uptake that spills out of them is left out too.
    reference
        The liver or blood region, for the method ``liver``.
    refine
        A method such as ``max41``, by which each lesion is then outlined again.

    Examples
    --------
    >>> values = np.ones((30, 12, 12))
    >>> values[4:8, 4:8, 4:8], values[20:24, 4:8, 4:8] = 5, 9
    >>> [lesion.name for lesion in find_lesions(Image(values, np.diag([4.0, 4, 4, 1]), "SUV"))]
    ['Lesion 1', 'Lesion 2']
    """
    return findings(image, method, min_volume, exclude, reference, refine).lesions


def findings(
    image: Any, method: str, min_volume: float, exclude: Masks, reference: Region | None, refine: str | None
) -> Findings:
    """As ``find_lesions``, with what a summary needs."""
    fixed = whole_body_method(method)
    if not 0 <= min_volume < np.inf:
        raise SettingsError(f"The minimum volume must be 0 ml or more, not {min_volume}.")
    if refine is not None:
        parse_method(refine)
    image = image_to_segment(image)
    if fixed:
        notes = unit_notes(fixed, image.unit, _typical_maximum(image))
        outline = Outline(fixed.name, threshold := fixed.number)
    elif reference is None:
        raise InputError("The liver's threshold needs {option}.", code="needs_reference", option=Option("reference"))
    else:
        notes = [note for note in reference.notes if isinstance(note, Flag) and note.code == "uneven_reference"]
        outline = Outline(reference.tissue or "liver", threshold := reference_threshold(image, reference))
    organs = _organs(exclude, image)
    spots, too_small = _spots(image, threshold, organs, min_volume)
    lesions = []
    for number, spot in enumerate(sorted(spots, key=lambda spot: _rank(spot, image)), 1):
        own = (*notes, *spot.notes, *edge_notes(spot.box_in(image), image))
        lesions.append(replace(spot, name=f"Lesion {number}", label=number, notes=own, outline=outline))
    for index, lesion in enumerate(lesions if refine else ()):
        avoid = [*lesions[:index], *lesions[index + 1 :], *organs]
        lesions[index] = _refined(image, lesion, str(refine), avoid)
    return Findings(lesions, threshold, too_small)


def whole_body_method(name: str) -> Method | None:
    """A fixed SUV, or None for the liver's threshold."""
    if name.strip().lower() == "liver":
        return None
    if (method := parse_method(name)).kind != "suv":
        raise SettingsError(
            "All lesions are found by one threshold: a fixed SUV such as suv4, or liver. To outline each by "
            "'{name}' afterwards, give {option}.",
            code="needs_fixed_threshold",
            name=method.name,
            option=Option("refine", method.name),
        )
    return method


def _typical_maximum(image: Image) -> float:
    """Tells Bq/ml from SUV in a file that names no unit. The few voxels of an injection site do not count."""
    sample = thinned(image.array, 64)
    return 0.0 if image.unit else float(np.quantile(np.nan_to_num(sample), 0.999))


def _organs(exclude: Masks, image: Image) -> list[Region]:
    given = regions_from(exclude, image)
    organs = [organ for region in given if (organ := on_image(region, image))]
    if not organs and any(region.mask.any() for region in given):
        message = "The organs to exclude lie wholly outside the image. Check that the two belong together."
        raise InputError(message, code="mask_outside")
    return organs


def _spots(image: Image, threshold: float, organs: list[Region], min_volume: float) -> tuple[list[Region], int]:
    """Those that are large enough, and how many are not."""
    hot = image.array >= np.float64(threshold)
    if not hot.any():
        return [], 0
    box = bounding_box(hot)
    hot[box] &= np.isfinite(image.array[box])
    excluded = np.zeros_like(hot)
    for organ in organs:
        excluded[organ.box_in(image)] |= organ.mask
    least = min_volume * 1000 / image.spacing.prod() * (1 - 1e-9)
    spots, too_small = [], 0
    for mask, own in _parts(hot[box], box):
        found = [(mask, own)]
        if touches := bool(organs) and excluded[own][mask].any():
            found = list(_outside(mask, own, excluded[own], image))
        for mask, own in found:
            if np.count_nonzero(mask) < least:
                too_small += 1
            else:
                spots.append((mask, own, (_TOUCHES,) if touches else ()))
    if len(spots) > MAX_SEGMENTS:
        raise InputError(
            "{count:,} spots pass, and the limit is {most:,}. Raise the threshold or {option}.",
            code="too_many_lesions",
            count=len(spots),
            most=MAX_SEGMENTS,
            option=Option("min_volume"),
        )
    return [region_of("", mask, own, image, image, notes=notes) for mask, own, notes in spots], too_small


def _parts(mask: np.ndarray, box: Box) -> Iterator[tuple[np.ndarray, Box]]:
    """The connected parts of a mask that fills ``box``, each with its own box."""
    flip = mask.strides[0] < mask.strides[2]  # labelling is far faster in the order of memory
    parts = Parts(mask.T if flip else mask)
    for number, ends in enumerate(parts.boxes.tolist() if parts.count else []):
        part, own = parts.mask(number), tuple(map(slice, *ends))
        yield (part.T, moved_box(own[::-1], box)) if flip else (part, moved_box(own, box))


def _outside(mask: np.ndarray, box: Box, organs: np.ndarray, image: Image) -> Iterator[tuple[np.ndarray, Box]]:
    """What is left of a spot without the organs and their spill-over, which is all that rises towards them."""
    if not (mask & ~organs).any():
        return
    spill = organs.ravel()[summits(image.array[box].astype(float), mask, stops=organs)]
    yield from _parts(mask & ~spill, box)


def _rank(spot: Region, image: Image) -> tuple[float, ...]:
    """The hottest first. Ties go by size and place, and never by how the file is stored."""
    values = image.array[spot.box_in(image)][spot.mask]
    centre = spot.affine[:3] @ (*(np.array(spot.mask.shape) - 1) / 2, 1)
    return (-float(values.max()), -values.size, *centre.round(3).tolist())


def _refined(image: Image, lesion: Region, method: str, avoid: list[Region]) -> Region:
    try:
        refined = rethreshold(image, lesion, method, avoid=avoid)
    except InputError as error:
        if error.code != "nothing_segmented":
            raise
        flag = Flag("It keeps its first outline. {reason}", code="not_refined", reason=error.note)
        return replace(lesion, notes=(*lesion.notes, flag))
    kept: list[Note] = [note for note in lesion.notes if note.code != "reaches_edge"]
    return replace(refined, notes=(*kept, *refined.notes))
