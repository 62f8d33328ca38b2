"""The voxels of segments, which share label maps called layers.

Slicer's own calls go through a whole layer for each segment, and its views slow down with the number of layers. Here a
segment costs only its own box, and segments share a layer wherever they do not overlap.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import slicer

from RadiomicsGSPLib.core.geometry import Box, affine_of_box, box_shape, box_within, enclosing_box

from . import space
from .space import Node

LABELMAP = "Binary labelmap"
_MOST_LABELS = 2**15 - 1
Layer = Any


def _extent(layer: Layer) -> Box:
    extent = layer.GetExtent()
    return tuple(slice(first, last + 1) for first, last in zip(extent[::2], extent[1::2], strict=True))


def _boxes(layer: Layer) -> dict[int, Box]:
    """Where each label lies, in the indices of the layer's extent. They are found again when the layer has changed."""
    stamp, boxes = getattr(layer, "radiomics_boxes", (None, {}))
    if stamp != layer.GetMTime():
        from scipy.ndimage import find_objects

        array, starts = space.array_of(layer), layer.GetExtent()[::2]
        labels = array if array.dtype.kind in "iu" else array.astype(int)
        boxes = {
            label: tuple(slice(a.start + first, a.stop + first) for a, first in zip(box[::-1], starts, strict=True))
            for label, box in enumerate(find_objects(labels.T, _MOST_LABELS) if array.size else (), 1)
            if box
        }
        layer.radiomics_boxes, layer.radiomics_edited = (layer.GetMTime(), boxes), layer.GetMTime()
    return boxes


def last_edit(layer: Layer) -> int:
    """When anything but this module last changed it. What we write changes only the segments that we are given."""
    _boxes(layer)
    return layer.radiomics_edited


def _block(layer: Layer, box: Box) -> np.ndarray:
    return space.array_of(layer)[box_within(box, _extent(layer))]


def _box_of(layer: Layer, label: int) -> Box | None:
    return _boxes(layer).get(label) if 0 < label <= _MOST_LABELS else _extent(layer)


def voxels_of(segment: Any) -> tuple[np.ndarray, np.ndarray]:
    """A mask around the segment, and its affine."""
    layer, label = segment.GetRepresentation(LABELMAP), segment.GetLabelValue()
    if layer is None or (box := _box_of(layer, label)) is None:
        return np.zeros((0, 0, 0), bool), np.eye(4)
    return _block(layer, box) == label, affine_of_box(space.oriented_affine(layer), box_within(box, _extent(layer)))


def write(node: Node, contents: dict[Any, Layer]) -> None:
    """Give each segment exactly the voxels of its labelmap. A segment need not have been added to the node yet."""
    segmentation = node.GetSegmentation()
    labels: dict[Layer, set[int]] = {}
    for segment in map(segmentation.GetSegment, segmentation.GetSegmentIDs()):
        if layer := segment.GetRepresentation(LABELMAP):
            labels.setdefault(layer, set()).update([] if segment in contents else [segment.GetLabelValue()])
    changed = {layer: _boxes(layer) for segment in contents if (layer := segment.GetRepresentation(LABELMAP))}
    for segment in contents:
        _erase(segment)
    room = enclosing_box(*map(_extent, contents.values()))  # so that a layer grows only once
    for segment, labelmap in contents.items():
        layer = next((each for each in labels if _has_room(each, labelmap)), None) or space.on_lattice_of(labelmap)
        boxes, taken = changed.setdefault(layer, _boxes(layer)), labels.setdefault(layer, set())
        label = next(free for free in range(1, _MOST_LABELS) if free not in taken and free not in boxes)
        _make_room(layer, room, label)
        _block(layer, _extent(labelmap))[space.array_of(labelmap) > 0] = label
        boxes[label] = _extent(labelmap)
        layer.radiomics_boxes = (layer.GetMTime(), boxes)
        taken.add(label)
        segment.SetLabelValue(label)
        segment.AddRepresentation(LABELMAP, layer)
        segment.Modified()
    _announce(node, changed)


def detach(node: Node, members: Iterable[Any]) -> None:
    """Take segments out of their layers, after which they are quick to remove."""
    changed = {}
    for segment in members:
        if layer := segment.GetRepresentation(LABELMAP):
            changed[layer] = _boxes(layer)
            _erase(segment)
            segment.AddRepresentation(LABELMAP, space.on_lattice_of(layer))
    _announce(node, changed)


def release(node: Node) -> None:
    """Drop the voxels of a segmentation that is to be removed. Slicer would take its segments out one by one."""
    segmentation = node.GetSegmentation()
    members = map(segmentation.GetSegment, segmentation.GetSegmentIDs())
    with slicer.util.NodeModify(node):
        for layer in filter(None, {segment.GetRepresentation(LABELMAP) for segment in members}):
            space.fill(layer, np.zeros((1, 1, 1), np.uint8))
    node.__dict__.clear()  # what was worked out from it, which holds the image too


def _announce(node: Node, changed: dict[Layer, dict[int, Box]]) -> None:
    for layer, boxes in changed.items():
        layer.Modified()
        layer.radiomics_boxes = (layer.GetMTime(), boxes)
    node.GetSegmentation().InvokeEvent(slicer.vtkSegmentation.RepresentationModified)


def _erase(segment: Any) -> None:
    layer, label = segment.GetRepresentation(LABELMAP), segment.GetLabelValue()
    if layer and (box := _box_of(layer, label)):
        block = _block(layer, box)
        block[block == label] = 0
        _boxes(layer).pop(label, None)


def _has_room(layer: Layer, labelmap: Layer) -> bool:
    """Whether it has the same lattice, and nothing under the labelmap's voxels."""
    if not slicer.vtkOrientedImageDataResample.DoGeometriesMatch(layer, labelmap):
        return False
    common = space.common_box(_extent(layer), _extent(labelmap))
    if common is None or not space.array_of(layer).size:
        return True
    return not _block(layer, common)[_block(labelmap, common) > 0].any()


def _make_room(layer: Layer, box: Box, label: int) -> None:
    old, extent = space.array_of(layer), _extent(layer)
    whole = enclosing_box(extent, box) if old.size else box
    kind = np.result_type(old.dtype, np.uint8 if label < 256 else np.int16)
    if not old.size or whole != extent or kind != old.dtype:
        array = np.zeros(box_shape(whole), kind, order="F")
        if old.size:
            array[box_within(extent, whole)] = old
        space.fill(layer, array, [axis.start for axis in whole])
