"""Bringing a region to the image that it is measured on."""

from dataclasses import replace

from ..core.errors import InputError
from ..core.image import Image, Region
from ..core.placement import place


def align(region: Region, image: Image, *, ignore_frame_of_reference: bool = False) -> Region:
    """The region on the image's lattice and in its axis order, cropped to its box and never empty.

    ``region.box_in(image)`` then indexes ``image.array``. Aligning twice changes nothing.
    """
    what = f"Segment '{region.name}'" + (f" of {region.files[0]}" if region.files else "")
    if not region.mask.any():
        raise InputError(" ".join([f"{what} is empty.", *region.notes, "Draw it, or leave it out."]))
    if region.frame_of_reference and image.frame_of_reference not in ("", region.frame_of_reference):
        if not ignore_frame_of_reference:
            raise InputError(
                f"{what} is in another frame of reference (0020,0052) than the image, so their positions need not "
                "correspond. Register them, or give --ignore-frame-of-reference if they are aligned as they lie."
            )
        note = "The mask is from another frame of reference and was applied as it lies."
        region = replace(region, notes=(*region.notes, note), frame_of_reference=image.frame_of_reference)
    placed = place(region, image)
    if placed.mask.size:
        return placed
    if placed.notes[-1].startswith("100%"):
        raise InputError(f"{what} lies wholly outside the image. Check that the two belong together.")
    raise InputError(f"{what} holds no voxel centre of the image, whose voxels are larger. Draw it on this image.")
