"""The structures of an RTSTRUCT."""

from functools import partial

import numpy as np

from ...core.errors import InputError
from ...core.image import Image, Region
from ..segments import Segment
from .contours import fill_contours
from .header import Header

_OPEN = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")


def segments_of(header: Header, image: Image, drawn_here: bool, every: bool) -> list[Segment]:
    for key in ("StructureSetROISequence", "ROIContourSequence"):
        if not header.has(key):
            raise header.invalid(key, "The file is cut short or has no structures; export it again.")
    structures = header.items("StructureSetROISequence")
    drawn: dict[int, list[Header]] = {structure.integer("ROINumber"): [] for structure in structures}
    if len(drawn) < len(structures):
        raise InputError("Two of its structures have the same ROINumber (3006,0022). Export it again.")
    for item in header.items("ROIContourSequence"):
        if item.integer("ReferencedROINumber") not in drawn:
            raise item.invalid("ReferencedROINumber")
        drawn[item.integer("ReferencedROINumber")].append(item)
    return [
        Segment(structure.text("ROIName") or f"Segment_{n}", n, partial(_region, structure, items, image, drawn_here))
        for structure, (n, items) in zip(structures, drawn.items(), strict=True)
        if not (every and _is_marker(items))
    ]


def _contours(items: list[Header]) -> list[Header]:
    return [contour for item in items for contour in item.items("ContourSequence")]


def _is_open(contour: Header) -> bool:
    kind = contour.text("ContourGeometricType")
    if kind not in (*_OPEN, "CLOSED_PLANAR", "CLOSEDPLANAR_XOR"):
        raise contour.invalid("ContourGeometricType")
    return kind in _OPEN


def _is_marker(items: list[Header]) -> bool:
    contours = _contours(items)
    return bool(contours) and all(map(_is_open, contours))


def _points(contour: Header) -> np.ndarray:
    return contour.numbers("ContourData", 3 * contour.integer("NumberOfContourPoints")).reshape(-1, 3)


def _region(structure: Header, items: list[Header], image: Image, drawn_here: bool) -> Region:
    """A structure that cannot be filled is empty and says why, so that the others are still measured."""
    contours = _contours(items)
    polygons = [_points(contour) for contour in contours if not _is_open(contour)]
    try:
        mask, affine, notes = fill_contours(polygons, image, drawn_here)
    except InputError as error:
        mask, affine, notes = np.zeros((0, 0, 0), bool), image.affine, (str(error),)
    if len(polygons) < len(contours):
        notes += (f"Points and open lines enclose nothing; {len(contours) - len(polygons)} left out.",)
    frame_of_reference = structure.text("ReferencedFrameOfReferenceUID")
    return Region(
        "", mask, affine, structure.integer("ROINumber"), notes, frame_of_reference, (structure.path,)
    ).cropped()
