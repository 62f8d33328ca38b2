"""From a scan and its masks to identified regions: align, split, segment again, perturb, then derive.

Extraction, batches, reports and Slicer all take their regions from here, so they all mean the same voxels.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.geometry import reorient, thinned
from ..core.identity import MANUAL, Identity
from ..core.image import Image, Region, shareable_name
from ..core.notes import Flag, Note
from ..core.settings import Settings
from ..processing.alignment import align
from ..processing.components import Parts, parts_of
from ..processing.perturbation import MILD, Perturbation
from .deriving import check_other_image, with_derived
from .target import Target


@dataclass(frozen=True)
class Variation:
    """Which versions of each lesion are wanted."""

    method: str = MANUAL
    copies: Sequence[int] = (0,)
    """Their numbers; 0 is the original."""
    perturbation: Perturbation = MILD
    seed: int = 0
    segment_on: Image | None = None
    """Another image of the same patient, on which ``method`` runs instead."""


AS_GIVEN = Variation()


def identified_regions(
    image: Image,
    masks: Sequence[Region],
    components: str = "all",
    variation: Variation = AS_GIVEN,
    *,
    only: str | None = None,
    ignore_frame_of_reference: bool = False,
    derive: Settings | None = None,
    other: Image | None = None,
) -> Iterator[Target]:
    """The regions of each copy in turn, or ``only`` those with one label. A lesion that fails early comes once.

    Each lesion is followed by the regions that the settings ``derive`` ask for. ``other`` is the PET or CT of the same
    visit, if they need it.
    """
    derive = derive if derive and derive.derived else None
    if derive:
        check_other_image(image, other, derive, ignore_frame_of_reference)
    lesions = []
    for source, mask in enumerate(masks):
        name = shareable_name(mask, image)
        mask = replace(mask, name=name)
        start = Target(Identity(segment=name, method=variation.method), source, image, mask, mask, mask)
        for target in _split(start, components, ignore_frame_of_reference):
            if derive or only in (None, target.identity.label):
                lesions.append(_segmented_again(target, mask, variation.segment_on))
    tumours = [each for each in lesions if each.given.role == "lesion"]
    for index, number in enumerate(variation.copies):
        for lesion in (each for each in lesions if only in (None, each.identity.label)):
            if lesion.error:
                yield from [lesion] if index == 0 else []
                continue
            target = _parts_chosen(_perturbed(lesion, number, variation), components)
            if derive and lesion.given.role == "lesion" and not target.error:
                others = [each.whole for each in tumours if each is not lesion]
                others += parts_of(lesion.whole)[1:] if components == "largest" else []
                yield from with_derived(target, others, derive, other)
            else:
                yield target


def _split(target: Target, components: str, ignore_frame_of_reference: bool) -> Iterator[Target]:
    """A mask is split before it is varied: split afterwards, its parts could swap names from one copy to the next."""
    try:
        # In LPS order, so that parts of equal size are numbered alike however the files are stored.
        aligned = align(target.given, target.image.canonical(), ignore_frame_of_reference=ignore_frame_of_reference)
    except Exception as error:
        yield replace(target, error=error)
        return
    parts = parts_of(aligned) if components == "split" else [aligned]
    for number, part in enumerate(parts, 1):
        identity = target.identity
        if len(parts) > 1:
            identity = replace(identity, part=number)
            note = Note("part {number} of {count}", code="one_part", number=number, count=len(parts))
            part = replace(part, name=identity.label, notes=(*part.notes, note))
        yield replace(target, identity=identity, region=part, whole=part, given=part)


def _segmented_again(target: Target, mask: Region, other: Image | None) -> Target:
    if target.error or target.identity.method == MANUAL or target.given.role != "lesion":
        return target
    from ..segmentation import segment

    # On another image the mask is taken as it was drawn, so that both channels get the very same contour.
    rough = mask if other and not target.identity.part else target.given
    try:
        found = segment(other or target.image, target.identity.method, within=rough, name=target.given.name)
        found = replace(align(found, target.image.canonical()), role=target.given.role)
    except Exception as error:
        return replace(target, error=error)
    return replace(target, region=found, whole=found)


def _perturbed(target: Target, number: int, variation: Variation) -> Target:
    """The draws follow from the voxels, never from a file's name or its place in a manifest.

    All lesions of a scan move alike in one copy, so that its totals are those of one patient.
    """
    if number == 0:
        return target
    from ..processing.rescanning import perturbed_copy  # it needs SciPy, which some presets never load

    target = replace(target, identity=replace(target.identity, perturbation=number))
    array = target.image.canonical().array
    sample = thinned(array, 32)
    seed = [variation.seed, number, zlib.crc32(sample.astype(np.float32).tobytes())]
    try:
        copy, redrawn, motion = perturbed_copy(target.image, target.whole, variation.perturbation, seed)
    except Exception as error:
        return replace(target, error=error)
    redrawn = replace(redrawn, file_grid=None)  # it has left its file's voxels
    array, affine = reorient(copy.array, copy.affine, like=target.image.affine)
    return replace(
        target, image=replace(copy, array=array, affine=affine), region=redrawn, whole=redrawn, motion=motion
    )


def _parts_chosen(target: Target, components: str) -> Target:
    if target.error:
        return target
    region, parts = target.whole, Parts(target.whole.mask)
    if (count := parts.count) == 1:
        return replace(target, parts=1)
    if components == "largest":
        largest = parts_of(region)[0]
        note = Note(
            "the largest of {count} parts, {kept} of {voxels} voxels",
            code="largest_part",
            count=count,
            kept=np.count_nonzero(largest.mask),
            voxels=np.count_nonzero(region.mask),
        )
        return replace(target, region=replace(largest, notes=(*region.notes, note)), parts=1)
    note = Note(
        "{count} separate parts are measured as one; see the setting components", code="several_parts", count=count
    )
    start, stop = parts.boxes[parts.sizes.argmax()]
    if np.linalg.norm(region.mask.shape * region.spacing) > 3 * np.linalg.norm((stop - start) * region.spacing):
        message = "{note}. They lie far apart, so its shape and graph describe their scatter"
        note = Flag(message, code="scattered_parts", note=note)
    return replace(target, region=replace(region, notes=(*region.notes, note)), parts=count)
