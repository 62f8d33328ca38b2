"""The versions of a lesion that a batch measures: segmented again, and perturbed."""

import zlib

import numpy as np

from ..core.image import Image, Region
from ..processing.alignment import align
from ..processing.components import split
from ..segmentation import segment
from .manifest import MANUAL


def lesions_of(image: Image, given: Region, components: str) -> list[Region]:
    """A mask is split before it is varied: split afterwards, its parts could swap names from one copy to the next."""
    if components != "split":
        return [given]
    return [align(part, image) for part, _ in split(align(given, image.canonical()), components)]


def resegmented(image: Image, given: Region, method: str) -> Region:
    return given if method == MANUAL else segment(image, method, within=given, name=given.name)


def perturbed(image: Image, region: Region, number: int, seed: int) -> tuple[Image, Region]:
    """Copy 0 is the original. The draws follow from the voxels, never from a file's name or place in the manifest.

    All lesions of a scan move alike in one copy, so that its totals are those of one patient.
    """
    if number == 0:
        return image, region
    from .perturbation import perturb  # it needs SciPy, which some presets never load

    array = image.canonical().array
    sample = array[tuple(slice(None, None, size // 32 + 1) for size in array.shape)]
    return perturb(image, region, [seed, number, zlib.crc32(sample.astype(np.float32).tobytes())])
