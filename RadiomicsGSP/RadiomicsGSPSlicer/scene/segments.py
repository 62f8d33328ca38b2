"""Segments as the library's regions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import slicer
import vtk

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.formats import Document
from RadiomicsGSPLib.core.identifiers import without_patient
from RadiomicsGSPLib.core.image import FileGrid, Image, Region, ScanMark
from RadiomicsGSPLib.core.notes import Flag, Note
from RadiomicsGSPLib.core.placement import place
from RadiomicsGSPLib.io.options import ReadOptions
from RadiomicsGSPLib.io.roles import terminology_of

from . import layers, notes, origins, roles, space, storage, volumes
from .layers import LABELMAP
from .space import Node

_GEOMETRY = "Reference image geometry"
_ORIGIN = "RadiomicsGSP.Origin"
_TERMINOLOGY, _RECORD = "TerminologyEntry", "RadiomicsGSP.Segment"
_LIBRARYS_TAGS = (_TERMINOLOGY, _RECORD, "RadiomicsGSP.Role")
_FILE_KNOWN = "RadiomicsGSP.FileKnown"
_FLAG_ONLY = ReadOptions(ignore_patient_id=True)
Marker = Callable[[Region], ScanMark | None]
COLOURS = (
    *((0.20, 0.85, 0.35), (0.15, 0.75, 1.00), (1.00, 0.35, 0.85), (0.60, 0.50, 1.00), (0.10, 0.90, 0.80)),
    *((0.75, 0.95, 0.20), (0.30, 0.45, 1.00), (1.00, 0.65, 0.75), (0.55, 0.80, 0.65), (0.65, 0.20, 0.80)),
)
"""They stand out against grey and against the PET's reds and yellows."""


def _with_notes_as_data(origin: Document) -> Document:
    """Version 1 did not tell doubts from remarks."""
    return origin | {"notes": [notes.from_version_1(text, flag=True) for text in origin.get("notes", ())]}


_FORMAT = storage.record_format(_with_notes_as_data)


def add_segmentation(volume: Node, name: str) -> Node:
    scene = volume.GetScene()
    return lay_on(scene.AddNewNodeByClass("vtkMRMLSegmentationNode", storage.free_name(scene, name)), volume)


def lay_on(node: Node, volume: Node) -> Node:
    """Give a new segmentation the volume's grid and transform, and outlines that leave the uptake visible."""
    node.SetAttribute(_FILE_KNOWN, "1")
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    node.StorableModified()  # or a saved scene would name its file, but not write it while it is empty
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.08)
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    return node


def segmentations(scene: Any) -> list[Node]:
    """The user's, and not our previews or the baseline's."""
    return [node for node in storage.nodes_of(scene, "vtkMRMLSegmentationNode") if not storage.role_of(node)]


def drawn_on(node: Node) -> Node | None:
    return node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())


def attach(node: Node, volume: Node) -> None:
    """Say which image a segmentation belongs to. Its voxels and grid stay as they are."""
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), volume.GetID())


def ids_of(node: Node, *, visible_only: bool = False) -> list[str]:
    """``visible_only`` gives those that are measured, so it also leaves out what was removed as normal uptake."""
    display, ids = node.GetDisplayNode(), list(node.GetSegmentation().GetSegmentIDs())
    if not visible_only:
        return ids
    return [each for each in ids if is_shown(display, each) and not _is_normal(segment_of(node, each))]


def is_shown(display: Node | None, segment_id: str) -> bool:
    return display is None or bool(display.GetSegmentVisibility(segment_id))


def _is_normal(segment: Any) -> bool:
    return roles.says_normal(_tag(segment, _TERMINOLOGY), _tag(segment, _RECORD))


def segment_of(node: Node, segment_id: str) -> Any:
    if (segment := node.GetSegmentation().GetSegment(segment_id)) is None:
        raise InputError(f"'{node.GetName()}' has no segment with the ID '{segment_id}'.")
    return segment


def _free_names(node: Node, stem: str = "Lesion") -> Iterable[str]:
    taken = {segment_of(node, each).GetName() for each in ids_of(node)}
    return (name for number in count(1) if (name := f"{stem} {number}") not in taken)


def add_segment(node: Node, name: str = "") -> str:
    """An empty lesion, by default named Lesion and the first free number."""
    name = name or next(iter(_free_names(node)))
    segment_id = node.GetSegmentation().AddEmptySegment("", name, COLOURS[len(ids_of(node)) % len(COLOURS)])
    segment_of(node, segment_id).SetTag(_TERMINOLOGY, terminology_of("lesion"))
    return segment_id


def region_of(node: Node, segment_id: str, volume: Node) -> Region:
    """One segment in a volume's coordinates, whole even where it leaves the volume. The scene is not changed."""
    return regions_by_id(node, [segment_id], volume)[segment_id]


def regions_of(node: Node, volume: Node, *, empty_too: bool = False) -> dict[str, Region]:
    """The segments by ID, without the empty ones."""
    regions = regions_by_id(node, ids_of(node), volume)
    return {each: region for each, region in regions.items() if empty_too or region.mask.size}


class _Kept(NamedTuple):
    stamp: Any = None
    """It is cheap. But a brush stroke, Undo or saving the scene changes it for every segment of a layer."""
    content: Any = None
    region: Any = None


def regions_by_id(node: Node, ids: Sequence[str], volume: Node) -> dict[str, Region]:
    """Each is kept on the node, and is the same object for as long as nothing that it rests on has changed."""
    setting = setting_of(node, volume)
    known = node.radiomics_regions = getattr(node, "radiomics_regions", {})
    if known.get(volume.GetID(), [None])[0] != setting:
        known[volume.GetID()] = (setting, {})
    kept, members = known[volume.GetID()][1], {each: segment_of(node, each) for each in ids}
    names = None
    if not all(segment.HasTag(_RECORD) for segment in members.values()):  # then the role may rest on the others' names
        names = [segment_of(node, each).GetName() for each in ids_of(node)]
    source, changed = node.GetSegmentation().GetSourceRepresentationName(), dict[str, _Kept]()
    for each, segment in members.items():
        others, old = segment.HasTag(_RECORD) or names, kept.get(each, _Kept())
        if (stamp := (_stamp(segment, source), others)) != old.stamp:
            new = _Kept(stamp, (_content(segment) if source == LABELMAP else stamp, others), old.region)
            (kept if new.content == old.content else changed)[each] = new
    if changed:
        kept |= {each: changed[each]._replace(region=region) for each, region in _read(node, list(changed), volume)}
    return {each: kept[each].region for each in ids}


def setting_of(node: Node, volume: Node) -> list[Any]:
    """Changes with the volume, with the one that the segments were drawn on, and with their transforms."""
    images = [volume, drawn_on(node) or volume]
    moves = filter(None, (each.GetParentTransformNode() for each in (node, *images)))
    return [
        *((each.GetID(), each.GetMTime(), each.GetImageData() and each.GetImageData().GetMTime()) for each in images),
        *((each.GetID(), each.GetTransformToWorldMTime()) for each in moves),
        node.GetTransformNodeID(),
    ]


def _content(segment: Any) -> tuple:
    mask, affine = layers.voxels_of(segment)
    tags = [_tag(segment, name) for name in (*_LIBRARYS_TAGS, _ORIGIN)]
    return segment.GetName(), tags, mask.shape, np.packbits(mask.ravel("F")).tobytes(), affine.round(6).tolist()


def _stamp(segment: Any, source: str) -> tuple[int, int]:
    """Changes with a segment's voxels, name or tags."""
    if (data := segment.GetRepresentation(source)) is None:
        return segment.GetMTime(), 0
    return segment.GetMTime(), layers.last_edit(data) if source == LABELMAP else data.GetMTime()


def _read(node: Node, ids: Sequence[str], volume: Node) -> Iterator[tuple[str, Region]]:
    from RadiomicsGSPLib.io.scan_marks import check_scan

    transform, lattice, doubts = space.between(node, volume), _lattice_of(volume), _doubts(node, volume)
    scan, readers = volumes.image_of(drawn_on(node) or volume), _readers(node)
    for each in ids:
        if node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
            region = readers[each](_rasterised(node, each, transform, volume))
        else:
            region = _moved(_described(segment_of(node, each), readers[each]), transform, lattice)
        yield each, check_scan(replace(region, notes=(*region.notes, *doubts)), scan, _FLAG_ONLY)


def _readers(node: Node) -> dict[str, Callable[[Region], Region]]:
    """What gives each segment the role and record in its tags. A name means more beside the others, so all are read."""
    from RadiomicsGSPLib.io.segment_tags import readers

    members = {each: segment_of(node, each) for each in ids_of(node)}
    tags = [{name: _tag(segment, name) for name in _LIBRARYS_TAGS} for segment in members.values()]
    return dict(zip(members, readers([segment.GetName() for segment in members.values()], tags), strict=True))


def _described(segment: Any, reader: Callable[[Region], Region]) -> Region:
    """In the segmentation's own coordinates. The origin has the same notes as the record, but with their options."""
    region = reader(_stored(segment))
    origin = _origin(segment, region)
    remarks = [notes.from_data(data) for data in origin.get("notes", ())]
    codes = {note.code for note in remarks}
    grid = origin.get("file_grid")
    return replace(
        region,
        notes=(*remarks, *(note for note in region.notes if note.code not in codes)),
        file_grid=FileGrid(np.array(grid[0]), tuple(grid[1])) if grid else None,
    )


def _tag(segment: Any, name: str) -> Any:
    text = vtk.reference("")
    return str(text) if segment.GetTag(name, text) else ""


def _stored(segment: Any) -> Region:
    return Region(segment.GetName(), *layers.voxels_of(segment)).cropped()


def _rasterised(node: Node, segment_id: str, transform: vtk.vtkGeneralTransform, volume: Node) -> Region:
    """A surface or contours, filled on the volume's grid in a scratch copy."""
    scratch = slicer.vtkSegmentation()
    scratch.SetSourceRepresentationName(node.GetSegmentation().GetSourceRepresentationName())
    scratch.CopySegmentFromSegmentation(node.GetSegmentation(), segment_id)
    scratch.ApplyNonLinearTransform(transform)
    scratch.SetConversionParameter(
        _GEOMETRY, slicer.vtkSegmentationConverter.SerializeImageGeometry(_lattice_of(volume))
    )
    if not scratch.CreateRepresentation(LABELMAP, True):
        raise InputError(f"'{node.GetName()}' cannot be turned into voxels. Convert it to a binary labelmap first.")
    return _stored(scratch.GetNthSegment(0))


def _doubts(node: Node, volume: Node) -> list[Flag]:
    """Whether a segmentation fits a volume that it was not drawn on."""
    source = drawn_on(node)
    if source is None or source is volume:
        return []
    if origins.of_different_patients((source, volume)):
        return [Flag("The segment was drawn on an image with another patient ID.", code="other_patient")]
    frames = {origins.origin_of(each).get("frame_of_reference", "") for each in (source, volume)} - {""}
    if len(frames) > 1 and source.GetTransformNodeID() == volume.GetTransformNodeID():
        message = "The segment was drawn in another frame of reference, and was applied without registration."
        return [Flag(message, code="other_frame_of_reference")]
    return []


def _lattice_of(volume: Node) -> Any:
    grid, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    grid.SetImageToWorldMatrix(matrix)
    grid.SetExtent(volume.GetImageData().GetExtent())
    return grid


def _moved(region: Region, transform: vtk.vtkGeneralTransform, grid: Any) -> Region:
    """A rigid transform only changes the affine. Any other needs resampling, which is done on the given lattice."""
    if (matrix := space.rigid(transform)) is not None:
        return replace(region, affine=matrix @ region.affine, file_grid=_moved_grid(region.file_grid, transform))
    if not region.mask.size:
        return region
    before = space.fill(slicer.vtkOrientedImageData(), np.pad(region.mask, 1).view(np.uint8), (-1, -1, -1))
    before.SetImageToWorldMatrix(space.matrix_of(region.affine))
    after = slicer.vtkOrientedImageData()
    resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
    resample(before, grid, after, False, True, transform)
    return replace(
        region, mask=space.array_of(after) > 0, affine=space.oriented_affine(after), file_grid=None
    ).cropped()


def _moved_grid(grid: FileGrid | None, transform: vtk.vtkGeneralTransform) -> FileGrid | None:
    matrix = space.rigid(transform)
    return None if grid is None or matrix is None else grid._replace(affine=matrix @ grid.affine)


def labelmap_of(region: Region, volume: Node, node: Node) -> tuple[Any, tuple[Note, ...]]:
    """A region of a volume as a small labelmap on a segmentation's grid, with the notes that it has gathered."""
    if not node.GetSegmentation().GetConversionParameter(_GEOMETRY):
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    grid, geometry = slicer.vtkOrientedImageData(), node.GetSegmentation().GetConversionParameter(_GEOMETRY)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(geometry, grid, False)
    canvas = Image(np.broadcast_to(False, grid.GetDimensions()), space.oriented_affine(grid))
    placed = place(_moved(region, space.between(volume, node), grid), canvas)
    if not placed.mask.size:
        raise InputError(f"The lesion lies outside the grid of '{node.GetName()}'. Draw on '{volume.GetName()}'.")
    start = [axis.start + first for axis, first in zip(placed.box_in(canvas), grid.GetExtent()[::2], strict=True)]
    return space.fill(space.on_lattice_of(grid), placed.mask.view(np.uint8), start), placed.notes


def add_region(node: Node, region: Region, volume: Node, name: str = "", **origin: Any) -> str:
    """Add a region of a volume as a new segment, which may overlap the others; gives its ID."""
    return add_regions(node, [replace(region, name=name)], volume, **origin)[0]


def add_regions(node: Node, regions: Iterable[Region], volume: Node, **origin: Any) -> list[str]:
    """Gives their IDs. One without a name is called Lesion and the first free number."""
    free, who, new = iter(_free_names(node)), origins.identifiers_of(volume), {}
    for position, region in enumerate(regions, len(ids_of(node))):
        segment = slicer.vtkSegment()
        segment.SetName(without_patient(region.name, image=who, mask=region.identifiers) or next(free))
        segment.SetColor(COLOURS[position % len(COLOURS)])
        segment.SetNameAutoGenerated(False)
        segment.SetColorAutoGenerated(False)
        new[segment] = region
    with slicer.util.NodeModify(node):  # the views and lists are updated once
        _fill(node, new, volume, origin)
        for segment in new:
            node.GetSegmentation().AddSegment(segment)
    return [node.GetSegmentation().GetSegmentIdBySegment(segment) for segment in new]


def set_region(node: Node, segment_id: str, region: Region, volume: Node, **origin: Any) -> None:
    """Give a segment another region's voxels, role and notes. It keeps its name."""
    with slicer.util.NodeModify(node):
        _fill(node, {segment_of(node, segment_id): region}, volume, origin)


def _fill(node: Node, regions: Mapping[Any, Region], volume: Node, origin: Document) -> None:
    if not regions:
        return
    _require_labelmaps(node)
    labelmaps = {segment: labelmap_of(region, volume, node) for segment, region in regions.items()}
    layers.write(node, {segment: labelmap for segment, (labelmap, _) in labelmaps.items()})
    transform, mark = space.between(volume, node), _marker(node)
    for segment, region in regions.items():
        origins.remember_files(node, region.files)
        grid = _moved_grid(region.file_grid, transform)
        _describe(segment, replace(region, notes=labelmaps[segment][1], file_grid=grid, drawn_on=None), origin, mark)


def _require_labelmaps(node: Node) -> None:
    if node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
        raise InputError(f"'{node.GetName()}' holds surfaces or contours. Convert it to a binary labelmap first.")


def _marker(node: Node) -> Marker:
    """What gives a stored segment the mark of the scan that its segmentation was drawn on."""
    from RadiomicsGSPLib.io.scan_marks import mark_of

    if (scan := drawn_on(node)) is None:
        return lambda stored: None
    transform, lattice, image = space.between(node, scan), _lattice_of(scan), volumes.image_of(scan)
    return lambda stored: mark_of(_moved(stored, transform, lattice), image)


def _describe(segment: Any, facts: Region, origin: Document, mark: Marker) -> None:
    """Tag a segment with all that a region has besides its voxels, and with how it was made, until it is edited."""
    from RadiomicsGSPLib.io.segment_tags import tags_of

    stored = _stored(segment)
    tags = tags_of(
        replace(facts, mask=stored.mask, affine=stored.affine, drawn_on=facts.drawn_on or mark(stored)), None
    )
    kept = {"notes": list(map(notes.to_data, facts.notes)), "file_grid": facts.file_grid, "voxels": digest(stored)}
    tags[_ORIGIN] = quote(storage.encode(origin | kept, _FORMAT))  # a .seg.nrrd file separates tags by : and |
    for name, text in tags.items():
        segment.SetTag(name, text)


def set_kind(node: Node, ids: Iterable[str], kind: str, volume: Node) -> None:
    """Say what segments are: one of ``roles.KINDS``."""
    readers, mark = _readers(node), _marker(node)
    with slicer.util.NodeModify(node):
        for each, region in regions_by_id(node, list(ids), drawn_on(node) or volume).items():
            segment = segment_of(node, each)
            own = replace(region, file_grid=_described(segment, readers[each]).file_grid)
            _describe(segment, roles.as_kind(own, kind), origin_of(node, each), mark)


def remove(node: Node, ids: Iterable[str]) -> None:
    with slicer.util.NodeModify(node):
        members = {each: segment_of(node, each) for each in ids}
        layers.detach(node, members.values())
        for each in members:
            node.GetSegmentation().RemoveSegment(each)


def consult_file(node: Node) -> None:
    """Learn, once, what Slicer's reader dropped: the file's grid, and the roles and notes that we write."""
    files = origins.stored_files(node)
    if not files or node.GetAttribute(_FILE_KNOWN) or node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
        return
    from RadiomicsGSPLib.io.reading import read_regions

    node.SetAttribute(_FILE_KNOWN, "1")
    with suppress(InputError):
        in_file, mark = [(digest(region), region) for region in read_regions(files[0])], _marker(node)
        for segment_id in ids_of(node):
            segment, known = segment_of(node, segment_id), origin_of(node, segment_id)
            voxels = digest(_stored(segment))
            alike = [region for own, region in in_file if own == voxels]
            if alike and not known:
                region = next((each for each in alike if each.name == segment.GetName()), alike[0])
                _describe(segment, region, {}, mark)


def origin_of(node: Node, segment_id: str) -> dict[str, Any]:
    """How an unedited segment was made: ``method``, the click ``at``, the ``sphere`` around it, or ``found``."""
    segment = segment_of(node, segment_id)
    return _origin(segment, _stored(segment))


def start_of(node: Node, segment_id: str) -> dict[str, Any]:
    """Of its origin, the click and the sphere, which also hold for another method."""
    return {name: value for name, value in origin_of(node, segment_id).items() if name in ("at", "sphere")}


def _origin(segment: Any, stored: Region) -> dict[str, Any]:
    origin = storage.decode(unquote(_tag(segment, _ORIGIN)), _FORMAT)
    return origin if origin and origin["voxels"] == digest(stored) else {}


def digest(region: Region) -> str:
    """Independent of the order in which the voxels are stored."""
    image = Image(region.mask, region.affine).canonical()
    return volumes.digest(image.array, image.affine)


def is_empty(node: Node, segment_id: str) -> bool:
    return not _stored(segment_of(node, segment_id)).mask.size
