"""Segments of label maps and of Slicer's ``.seg.nrrd``."""

import re
from functools import partial

import numpy as np

from ..core.errors import InputError
from ..core.geometry import affine_of_box, bounding_box
from ..core.image import Region
from .segments import MAX_SEGMENTS, Segment
from .volume import Volume, damaged

SWAPPED = "This is an image, not a mask: {}. Are image and mask swapped? The image comes first."


def segments_of(volume: Volume, frame: int | None) -> list[Segment]:
    numbers = sorted(int(match[1]) for key in volume.header if (match := re.fullmatch(r"Segment(\d+)_ID", key)))
    if numbers:
        return [_slicer_segment(volume, number) for number in numbers]
    array = volume.frame(frame if volume.array.shape[3] > 1 else None)
    box = bounding_box(array)
    labels, values = _labels(array[box])
    notes = _notes(volume)
    load = partial(_region, labels, affine_of_box(volume.affine, box), notes, volume)
    return [Segment(f"Segment_{value}", value, partial(load, value)) for value in values]


def _notes(volume: Volume) -> tuple[str, ...]:
    return tuple(f"Mask: {note}" for note in volume.notes)


def _region(labels: np.ndarray, affine: np.ndarray, notes: tuple[str, ...], volume: Volume, label: int) -> Region:
    return Region("", labels == label, affine, label, notes, files=volume.files).cropped()


def _slicer_segment(volume: Volume, number: int) -> Segment:
    """Before Slicer 4.11 each segment had a layer of its own, and neither layer nor label was written."""
    field = {key: volume.header.get(f"Segment{number}_{key}") for key in ("ID", "Name", "Layer", "LabelValue")}
    try:
        layer = volume.array[..., int(field["Layer"] or number)]
        label = int(field["LabelValue"] or 1)
    except (ValueError, IndexError) as error:
        raise damaged(f"segment {number} has no valid layer or label") from error
    if "Fractional" in volume.header.get("Segmentation_MasterRepresentation", ""):
        raise InputError("It is a fractional label map. Convert it to a binary label map in Slicer.")
    labels = layer if field["LabelValue"] else layer != 0
    name = field["Name"] or field["ID"] or f"Segment_{label}"
    return Segment(name, label, partial(_region, labels, volume.affine, _notes(volume), volume, label))


def _runs(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Value and length of each run that is not background. NaN is background, as SPM writes it."""
    first = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]])[: len(flat)])
    values = flat[first]
    inside = (values > 0) | (values < 0)
    return values[inside], np.diff(first, append=len(flat))[inside]


def _labels(array: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The map in whole numbers, and its labels."""
    starts, lengths = _runs(array.ravel(order="K"))  # a mask has few runs, so that little needs sorting
    values = np.unique(starts).astype(float)
    whole = np.isfinite(values).all() and np.abs(values - np.rint(values)).max(initial=0) <= 1e-3
    if len(values) == 1 and not (whole and values[0] > 0.5):
        return array == starts[0], [1]
    if not whole and values[0] > -1e-3 and values[-1] < 1.001:
        raise InputError("This is a probability map, not a mask. Threshold it first, for instance at 0.5.")
    if not whole:
        raise InputError(SWAPPED.format("its values are not whole numbers"))
    labels = sorted({int(value) for value in np.rint(values)} - {0})
    if labels and labels[0] < 0:
        raise InputError(SWAPPED.format("it has negative values"))
    speckled = len(labels) > 20 and np.count_nonzero(lengths == 1) > max(len(lengths) / 2, 4 * len(labels))
    if speckled or len(labels) > MAX_SEGMENTS:
        raise InputError(
            SWAPPED.format(f"it has {len(labels):,} different values") + " Threshold a probability map first."
        )
    return (np.rint(array) if array.dtype.kind == "f" else array), labels
