"""Points, spheres and other segments, laid on the voxels of an image; and masks made into regions."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..core.errors import InputError, SettingsError
from ..core.geometry import Box, affine_of_box, box_shape, box_within, enclosing_box, reorient, to_world
from ..core.image import Image, Region
from ..io.reading import read_image, read_regions
from ..processing.alignment import align
from .voxels import Index, box_around, box_of, distances

Point = Sequence[float] | np.ndarray
Masks = Region | Iterable[Region] | str | os.PathLike[str]
MAX_VOXELS = 2**27
FINEST_VOXEL = 0.05
"""In mm. No PET comes near it, and the surroundings of a lesion would span hundreds of voxels."""


def image_to_segment(source: Any) -> Image:
    image = read_image(source)
    sizes = image.spacing[np.array(image.array.shape) > 1]
    if (sizes < FINEST_VOXEL).any():
        raise InputError(
            "The voxels measure {size:g} mm, and segmentation needs {least:g} mm or more. Check that the file gives "
            "its voxel size in millimetres.",
            code="voxels_too_fine",
            size=float(sizes.min()),
            least=FINEST_VOXEL,
        )
    return image


def voxel_at(image: Image, at: Point) -> Index:
    point = np.asarray(at, dtype=float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError(f"A point is three finite numbers, in LPS millimetres, not {at}.")
    index = np.rint(to_world(np.linalg.inv(image.affine), point))
    if (index < 0).any() or (index >= image.array.shape).any():
        ends = np.sort(to_world(image.affine, np.array([[0, 0, 0], image.array.shape]) - 0.5), axis=0)
        extent = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in ends.T)
        raise InputError(
            f"The point ({', '.join(f'{x:g}' for x in point)}) lies outside the image, which spans ({extent}) in LPS "
            "millimetres. Slicer shows RAS, whose first two signs are the opposite."
        )
    return tuple(map(int, index))


def check_radius(radius: float) -> None:
    if not 0 < radius < np.inf:
        raise SettingsError(f"The search radius must be a positive number of mm, not {radius}.")


def checked(box: Box) -> Box:
    if np.prod(box_shape(box)) > MAX_VOXELS:
        raise InputError(f"The search would cover over {MAX_VOXELS:,} voxels. Use a smaller radius or a rough region.")
    return box


def sphere(image: Any, centre: Point, radius: float, name: str = "Sphere") -> Region:
    """The voxels of an image whose centres lie in a sphere, and at least the voxel at its centre.

    As ``within``, it limits any method of ``segment``.

    Parameters
    ----------
    image
        Whatever ``read_image`` takes.
    centre, radius
        In LPS millimetres.
    name
        Of the region.

    Examples
    --------
    >>> image = Image(np.ones((9, 9, 9)), np.eye(4))
    >>> int(sphere(image, (4, 4, 4), 1).mask.sum())
    7
    """
    check_radius(radius)
    image = image_to_segment(image)
    voxel = voxel_at(image, centre)
    reach = min(radius + image.spacing.max(), image.spacing @ image.array.shape)
    box = checked(box_around(voxel, reach, image.spacing, image.array.shape))
    middle = to_world(np.linalg.inv(affine_of_box(image.affine, box)), np.asarray(centre, float))
    away = distances(box_shape(box), middle, image.spacing)
    return region_of(name, away <= max(radius, away.min()) + 1e-6, box, image, image)


def region_of(name: str, mask: np.ndarray, box: Box, image: Image, stored: Image, **fields: Any) -> Region:
    """A mask that fills ``box`` of ``image``, cropped and in the axis order of the image as it is ``stored``."""
    region = Region(name, mask, affine_of_box(image.affine, box), frame_of_reference=image.frame_of_reference, **fields)
    region = region.cropped()
    mask, affine = reorient(region.mask, region.affine, like=stored.affine)
    return replace(region, mask=np.ascontiguousarray(mask), affine=affine)


def regions_from(masks: Masks, image: Image) -> list[Region]:
    if isinstance(masks, str | os.PathLike | np.ndarray | Region):
        return read_regions(masks, image)
    return list(masks)


def covered(regions: Iterable[Region], image: Image, box: Box) -> np.ndarray:
    """The voxels of a box of the image that lie in any of the regions, which may be on other grids."""
    mask, shape = np.zeros(box_shape(box), bool), np.array(box_shape(box))
    to_box = np.linalg.inv(affine_of_box(image.affine, box))
    for region in regions:
        moved, half = to_box @ region.affine, np.array(region.mask.shape) / 2
        if (np.abs(to_world(moved, half - 0.5) - (shape - 1) / 2) > np.abs(moved[:3, :3]) @ half + shape / 2).any():
            continue  # far from the box
        if placed := on_image(region, image):
            own = placed.box_in(image)
            common = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(own, box, strict=True))
            if min(box_shape(common)) > 0:
                mask[box_within(common, box)] |= placed.mask[box_within(common, own)]
    return mask


def holds(regions: Iterable[Region], image: Image, voxel: Index) -> bool:
    """Whether a voxel of the image lies in any of the regions."""
    return bool(covered(regions, image, box_of(voxel)).all())


def on_image(region: Region, image: Image) -> Region | None:
    """As ``align``, but None for a region that holds no voxel of the image."""
    try:
        return align(region, image, allow_outside=True)
    except InputError as error:
        if error.code in ("empty_segment", "mask_outside", "mask_between_voxels"):
            return None
        raise


def union(regions: Sequence[Region], image: Image) -> tuple[np.ndarray, Box]:
    """Of regions on the image's lattice and in its axis order."""
    boxes = [region.box_in(image) for region in regions]
    box = reduce(enclosing_box, boxes)
    mask = np.zeros(box_shape(box), bool)
    for region, own in zip(regions, boxes, strict=True):
        mask[box_within(own, box)] |= region.mask
    return mask, box
