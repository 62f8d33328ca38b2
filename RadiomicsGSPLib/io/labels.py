"""Segments of label maps and of Slicer's ``.seg.nrrd``."""

import re
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Box, affine_of_box, bounding_box, whole_box
from ..core.image import FileGrid, Region
from ..core.notes import Flag, Note, Option
from .remarks import Remarks, remarks_of
from .segment_records import Record
from .segment_tags import Tags, readers, tags_in
from .segments import MAX_SEGMENTS, Segment
from .volume import UNIT_KEY, Volume, damaged


def not_a_mask(sign: str) -> InputError:
    """The refusal of an image that was given as the mask."""
    message = "This is an image, not a mask: {sign}. Are image and mask swapped? The image comes first."
    return InputError(message, code="image_as_mask", sign=sign)


def segments_of(volume: Volume, frame: int | None, every: bool) -> list[Segment]:
    """A user who does not want ``every`` segment, but names some, knows the file for a label map."""
    remarks = remarks_of(volume)
    # A mask that was saved with its image's header has the image's remarks, which do not concern it.
    own = () if remarks.scan or UNIT_KEY in volume.header else remarks.notes
    notes = tuple(map(_on_mask, (*volume.notes, *own)))
    numbers = sorted(int(match[1]) for key in volume.header if (match := re.fullmatch(r"Segment(\d+)_ID", key)))
    if numbers:
        layers = [_LabelMap(volume.array[..., layer], volume.affine) for layer in range(volume.array.shape[3])]
        found = [_slicer_segment(volume, layers, number, notes) for number in numbers]
        tags = [tags_in(volume.header.get(f"Segment{number}_Tags", "")) for number in numbers]
        return _described(found, tags, remarks)
    array = volume.frame(frame if volume.array.shape[3] > 1 else None)
    box = bounding_box(array)
    labels, values = _labels(array[box], volume.quantum)
    notes += _check_not_intensities(labels, values, every)
    load = partial(_region, _LabelMap(labels, affine_of_box(volume.affine, box)), notes, volume)
    found = [Segment(f"Segment_{value}", value, partial(load, value)) for value in values]
    return _described(found, [{}] * len(found), remarks)


def _described(found: list[Segment], tags: Sequence[Tags], remarks: Remarks) -> list[Segment]:
    """The segments with their roles, and with whatever else we stored."""
    records = [remarks.segments.get(segment.label or 0, Record()) for segment in found]
    steps = readers([segment.name for segment in found], tags, records)
    return [segment.then(step) for segment, step in zip(found, steps, strict=True)]


def _on_mask(note: Note) -> Note:
    kind = Flag if isinstance(note, Flag) else Note
    return kind("Mask: {note}", code=getattr(note, "code", "user_note"), note=note)


def _check_not_intensities(labels: np.ndarray, values: list[int], every: bool) -> tuple[Note, ...]:
    """Few values may be the levels of a probability map, or a small lesion cut out of its image."""
    count = len(values)
    if count < 5:
        return ()
    is_numbered = values[-1] == count and np.count_nonzero(labels) >= 4 * count  # as habitats are, which also mingle
    if (count > 20 or not is_numbered) and _is_speckled(labels):
        doubt = Flag(
            "Its {count} labels change from voxel to voxel, like the intensities of an image.",
            code="mask_like_image",
            count=count,
        )
        is_certain = True
    elif _is_graded(labels):
        doubt = Flag(
            "Its {count} labels lie in shells around each other, like the levels of a probability map.",
            code="mask_like_image",
            count=count,
        )
        is_certain = count >= 8
    else:
        return ()
    if every and is_certain:
        raise InputError(
            "{doubt} Threshold it first, or check whether image and mask are swapped. If the labels are meant, "
            "choose them with {segments}.",
            code="image_as_mask",
            doubt=doubt,
            segments=Option("segments"),
        )
    return (_on_mask(doubt),)


class _LabelMap:
    """Knows the planes of each label, so that many small segments do not each cost a pass over the whole map."""

    def __init__(self, array: np.ndarray, affine: np.ndarray) -> None:
        self.array, self.affine = array, affine
        self._axes = np.argsort(np.abs(array.strides))[::-1]

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _runs(self.array.transpose(self._axes).ravel())

    def planes_of(self, label: int) -> Box:
        values, starts, lengths = self._runs
        box, own = [slice(0, 0)] * 3, np.flatnonzero(values == label)
        if own.size:
            box, plane = list(whole_box(self.array.shape)), self.array.size // self.array.shape[self._axes[0]]
            box[self._axes[0]] = slice(starts[own[0]] // plane, (starts[own[-1]] + lengths[own[-1]] - 1) // plane + 1)
        return tuple(box)


def _region(labels: _LabelMap, notes: tuple[Note, ...], volume: Volume, label: int) -> Region:
    box, grid = labels.planes_of(label), FileGrid(volume.affine, volume.array.shape[:3])
    mask, affine = labels.array[box] == label, affine_of_box(labels.affine, box)
    return Region("", mask, affine, label, notes, files=volume.files, file_grid=grid).cropped()


def _slicer_segment(volume: Volume, layers: list[_LabelMap], number: int, notes: tuple[Note, ...]) -> Segment:
    """Before Slicer 4.11 each segment had a layer of its own, and neither layer nor label was written."""
    field = {key: volume.header.get(f"Segment{number}_{key}") for key in ("ID", "Name", "Layer", "LabelValue")}
    try:
        layer = layers[int(field["Layer"] or (0 if len(layers) == 1 and field["LabelValue"] else number))]
        label = int(field["LabelValue"] or 1)
    except (ValueError, IndexError) as error:
        raise damaged(f"segment {number} has no valid layer or label") from error
    if "Fractional" in "".join(
        volume.header.get(f"Segmentation_{key}Representation", "") for key in ("Master", "Source")
    ):
        raise InputError(
            "It is a fractional label map. Convert it to a binary label map in Slicer.", code="probability_map"
        )
    labels = layer if field["LabelValue"] else _LabelMap(layer.array != 0, volume.affine)
    name = field["Name"] or field["ID"] or f"Segment_{label}"
    return Segment(name, label, partial(_region, labels, notes, volume, label))


def _runs(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Value, start and length of each run that is not background. NaN is background, as SPM writes it."""
    first = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]])[: len(flat)])
    values = flat[first]
    inside = (values > 0) | (values < 0)
    return values[inside], first[inside], np.diff(first, append=len(flat))[inside]


def _is_speckled(labels: np.ndarray) -> bool:
    """Whether most neighbours within the labelled voxels differ. Scattered points have too few neighbours to count."""
    middle = np.array(labels.shape) // 2
    sample = labels[tuple(slice(max(centre - 32, 0), centre + 32) for centre in middle)]
    inside, touching, differing = sample > 0, 0, 0
    for axis in range(3):
        lines, marks = np.moveaxis(sample, axis, 0), np.moveaxis(inside, axis, 0)
        pairs = marks[1:] & marks[:-1]
        touching += int(pairs.sum())
        differing += int((pairs & (lines[1:] != lines[:-1])).sum())
    return differing > max(touching * 0.6, int(inside.sum()) / 2)


def _is_graded(labels: np.ndarray) -> bool:
    """Whether, along every axis, many runs lie on a way up and many on a way down. By chance a sixth do each."""
    for axis in np.flatnonzero(np.array(labels.shape) > 2):
        lines = np.moveaxis(labels, axis, -1)
        lines = np.nan_to_num(lines[:: len(lines) // 64 + 1, :: lines.shape[1] // 64 + 1].astype(float))
        steps = np.diff(lines, prepend=0, append=0).ravel()
        rises = steps[steps != 0] > 0
        runs = len(_runs(np.pad(lines, ((0, 0), (0, 0), (0, 1))).ravel())[0])
        if min(np.count_nonzero(rises[1:] & rises[:-1]), np.count_nonzero(~rises[1:] & ~rises[:-1])) <= runs / 4:
            return False
    return max(labels.shape) > 2


def _labels(array: np.ndarray, quantum: float) -> tuple[np.ndarray, list[int]]:
    """The map in whole numbers, and its labels."""
    of_runs, _, lengths = _runs(array.ravel(order="K"))  # a mask has few runs, so that little needs sorting
    values = np.unique(of_runs).astype(float)
    tolerance = 1e-3 + min(quantum, 0.5) / 2
    whole = np.isfinite(values).all() and np.abs(values - np.rint(values)).max(initial=0) <= tolerance
    if len(values) == 1 and not (whole and values[0] > 0.5):
        return array == of_runs[0], [1]
    if not whole and values[0] > -1e-3 and values[-1] < 1.001:
        raise InputError(
            "This is a probability map, not a mask. Threshold it first, for instance at 0.5.", code="probability_map"
        )
    if not whole:
        raise not_a_mask("its values are not whole numbers")
    labels = sorted({int(value) for value in np.rint(values)} - {0})
    if labels and labels[0] < 0:
        raise not_a_mask("it has negative values")
    speckled = len(labels) > 20 and np.count_nonzero(lengths == 1) > max(len(lengths) / 2, 4 * len(labels))
    if speckled or len(labels) > MAX_SEGMENTS:
        problem = not_a_mask(f"it has {len(labels):,} different values").note
        raise InputError("{problem} Threshold a probability map first.", code=problem.code, problem=problem)
    return (np.rint(array) if array.dtype.kind == "f" else array), labels
