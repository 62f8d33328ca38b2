"""Changing a lesion: another threshold, a part more or less, splitting and merging."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, grow_box, pasted
from ..core.image import Image, Outline, Region
from ..core.notes import Note
from ..processing.alignment import align
from .cutting import halves, part_at
from .job import Job
from .lesion import rough_region, segment
from .methods import DEFAULT_METHOD, parse_method
from .placing import Masks, Point, holds, image_to_segment, region_of, regions_from, union, voxel_at
from .voxels import index_in, steps

_EDITED = Note("The segment was edited: a part was added, removed or split off.", code="edited")
_MERGED = Note("Its pieces were joined into one lesion.", code="merged")


def rethreshold(image: Any, lesion: Region, method: str, *, within: Region | None = None, avoid: Masks = ()) -> Region:
    """The same lesion by another method or threshold. It keeps all its parts, and stops before other uptake.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    lesion
        Its name and role are kept. A share of the maximum refers to its own maximum.
    method, within, avoid
        As for ``segment``.

    Examples
    --------
    >>> lesion = segment("pet.nii.gz", "max50", within="mask.nii.gz")
    >>> rethreshold("pet.nii.gz", lesion, "max70").outline.method
    'max70'
    """
    stored = image_to_segment(image)
    image = stored.canonical()
    rough = None if within is None else rough_region(within, stored)
    placed = align(lesion, image)
    found = Job(image, parse_method(method), regions_from(avoid, stored), rough).on(placed.mask, placed.box_in(image))
    notes = (*found.notes, *_merged(lesion))
    return _as(lesion, found.mask, found.box_in(image), stored, notes=notes, outline=found.outline)


def add_part(
    image: Any, lesion: Region, at: Point, method: str = DEFAULT_METHOD, *, avoid: Masks = (), **options: Any
) -> Region:
    """A lesion together with the uptake at a further point, which gets a threshold of its own.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    lesion
        Its name and role are kept.
    at
        A point in the missing part, in LPS millimetres.
    method, avoid, options
        As for ``segment``.

    Examples
    --------
    >>> values = np.ones((30, 12, 12))
    >>> values[4:8, 4:8, 4:8], values[20:24, 4:8, 4:8] = 9, 5
    >>> image = Image(values, np.diag([4.0, 4, 4, 1]), "SUV")
    >>> int(add_part(image, segment(image, at=(24, 24, 24)), (88, 24, 24)).mask.sum())
    128
    """
    image = image_to_segment(image)
    others = regions_from(avoid, image)
    if holds([lesion], image, voxel_at(image, at)):
        raise InputError("The point lies in the lesion already. Point at the missing part.", code="already_segmented")
    try:
        part = segment(image, method, at, avoid=[lesion, *others], **options)
    except InputError as error:
        if error.code != "already_segmented":
            raise
        part = segment(image, DEFAULT_METHOD, at, avoid=others, **options)  # on the lesion's own hill: to its edge
    return merge_lesions(image, [lesion, part])


def remove_part(image: Any, lesion: Region, at: Point) -> Region:
    """A lesion without the part at a point. The cut follows the valley between the two.

    Parameters
    ----------
    image, lesion, at
        As for ``split_lesion``.

    Examples
    --------
    >>> values = np.ones((30, 12, 12))
    >>> values[4:8, 4:8, 4:8], values[20:24, 4:8, 4:8] = 9, 5
    >>> image = Image(values, np.diag([4.0, 4, 4, 1]), "SUV")
    >>> int(remove_part(image, Region("Both", values > 1, image.affine), (88, 24, 24)).mask.sum())
    64
    """
    rest = split_lesion(image, lesion, at)[0]
    return replace(rest, notes=(*rest.notes, *_merged(lesion)))


def split_lesion(image: Any, lesion: Region, at: Point | None = None) -> list[Region]:
    """Split a lesion without losing a voxel. One with a single peak of uptake raises ``InputError``.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    lesion
        The first piece keeps its name. The others are named "Name (2)" and so on.
    at
        A point in the lesion, in LPS millimetres: gives the rest, and then the part at the point. Without it, a
        lesion falls into its separate pieces, or else in two at its clearest valley; the hottest comes first.

    Examples
    --------
    >>> values = np.ones((30, 12, 12))
    >>> values[4:8, 4:8, 4:8], values[20:24, 4:8, 4:8] = 9, 5
    >>> image = Image(values, np.diag([4.0, 4, 4, 1]), "SUV")
    >>> [piece.name for piece in split_lesion(image, Region("Node", values > 1, image.affine))]
    ['Node', 'Node (2)']
    """
    stored = image_to_segment(image)
    image = stored.canonical()
    placed = align(lesion, image)
    own = placed.box_in(image)
    box = grow_box(own, steps(12, image.spacing), image.array.shape)
    mask, values = pasted(placed.mask, own, box), image.array[box]
    if at is None:
        pieces = sorted(halves(values, image.spacing, mask), key=lambda piece: -np.nan_to_num(values[piece]).max())
    else:
        voxel = voxel_at(image, at)
        if not holds([placed], image, voxel):
            raise InputError("The point lies outside the lesion. Point at the part to take off.", code="point_outside")
        part = part_at(values, image.spacing, mask, index_in(voxel, box))
        pieces = [mask & ~part, part]
    if len(pieces) < 2 or not pieces[0].any():
        raise InputError("The lesion has one peak of uptake, and so no valley to cut along.", code="single_part")
    notes = tuple(dict.fromkeys(note for note in (*lesion.notes, _EDITED) if note.code != _MERGED.code))
    first, *others = (_as(lesion, piece, box, stored, notes=notes) for piece in pieces)
    return [first, *(replace(piece, name=f"{lesion.name} ({n})", label=None) for n, piece in enumerate(others, 2))]


def merge_lesions(image: Any, lesions: Sequence[Region]) -> Region:
    """One lesion of all the voxels of several, with the name and role of the first.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    lesions
        They need not touch.

    Examples
    --------
    >>> [lesion] = read_regions("mask.nii.gz")
    >>> dice(merge_lesions("pet.nii.gz", [lesion, lesion]), lesion)
    1.0
    """
    if not lesions:
        raise InputError("There is no lesion to merge.", code="no_segment")
    stored = image_to_segment(image)
    mask, box = union([align(lesion, stored.canonical()) for lesion in lesions], stored.canonical())
    outlines = list(dict.fromkeys(lesion.outline for lesion in lesions))
    methods = dict.fromkeys(outline.method if outline else "manual" for outline in outlines)
    outline = outlines[0] if len(outlines) == 1 else Outline("+".join(methods))
    notes = tuple(dict.fromkeys((*(note for lesion in lesions for note in lesion.notes), _EDITED, _MERGED)))
    return _as(lesions[0], mask, box, stored, notes=notes, outline=outline)


def _merged(lesion: Region) -> list[Note]:
    """The note by which its pieces count as one lesion, if it has that."""
    return [note for note in lesion.notes if note.code == _MERGED.code]


def _as(lesion: Region, mask: np.ndarray, box: Box, stored: Image, **fields: Any) -> Region:
    """The lesion with other voxels, which fill a box of the canonical image."""
    new = region_of(lesion.name, mask, box, stored.canonical(), stored)
    return replace(lesion, mask=new.mask, affine=new.affine, file_grid=None, **fields)
