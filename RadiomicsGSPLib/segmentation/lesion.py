"""From a click or a rough region to a segment."""

import os
from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from ..core.geometry import reorient
from ..core.image import Image, Region
from ..io.reading import read_regions
from ..processing.alignment import align
from .job import SEARCH_RADIUS, Job
from .methods import DEFAULT_METHOD, parse_method
from .placing import Masks, Point, check_radius, image_to_segment, regions_from, voxel_at


def segment(
    image: Any,
    method: str = DEFAULT_METHOD,
    at: Point | None = None,
    within: Region | str | os.PathLike[str] | None = None,
    *,
    radius: float = SEARCH_RADIUS,
    avoid: Masks = (),
    fill_holes: bool = False,
    name: str | None = None,
) -> Region:
    """Segment the hot lesion at a point, or inside a rough region, or at a point inside one.

    From a point, the segment always holds that point, and stops in the valley before a neighbour. In a rough region,
    each separate part has its own threshold. The result lies on the image's lattice, cropped to its box. Finding
    nothing raises ``InputError``.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    method
        Such as ``edge``, ``max41``, ``suv4``, ``background``, ``growing``, ``chan-vese`` or ``majority``.
    at
        A point in the lesion, in LPS millimetres.
    within
        A rough region around the lesion, such as a ``sphere``, or its file. It is the search limit.
    radius
        With no rough region, the search limit in mm from the point.
    avoid
        Existing segments, or their file. They are neither repeated nor taken in.
    fill_holes
        Include the cold parts that the segment encloses.
    name
        Of the segment; by default the method's.

    Examples
    --------
    >>> segment("pet.nii.gz", "max41", within="mask.nii.gz").name
    'max41'
    """
    chosen = parse_method(method)
    if at is None and within is None:
        raise InputError("Say where the lesion is: give a point in it (at) or a rough region around it (within).")
    check_radius(radius)
    stored = image_to_segment(image)
    image = stored.canonical()
    rough = None if within is None else rough_region(within, stored)
    job = Job(image, chosen, regions_from(avoid, stored), rough, fill_holes, radius=radius)
    found = job.in_rough_region() if at is None else job.at(voxel_at(image, at))
    mask, affine = reorient(found.mask, found.affine, like=stored.affine)
    found = replace(found, name=name or chosen.name, mask=mask, affine=affine)
    if rough is None:
        return found
    return replace(found, label=rough.label, files=rough.files, notes=(*rough.notes, *found.notes))


def rough_region(within: Any, image: Image) -> Region:
    """On the lattice of the canonical image."""
    regions = read_regions(within, image)
    if len(regions) != 1:
        raise InputError(f"{within} has {len(regions)} segments. Pass one of those that read_regions gives.")
    return align(regions[0], image.canonical(), allow_outside=True)
