"""The segments of a DICOM SEG."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.geometry import affine_of_box, to_world
from ...core.image import Image, Region
from ...core.notes import Flag, Note
from ..roles import Claim, Code, claim_of_codes
from ..segment_records import Record, record_from
from ..segments import Segment
from ..volume import check_size
from .header import Header, VendorTag, identifiers_of, parsing
from .pixels import frame_of_bits, is_native, native_bytes, shape_of, stored_values
from .seg_padding import first_bits
from .slabs import original_slabs, slabs_of
from .stack import Stack, levels_of

RECORD_TAG = VendorTag(0x0063, 0x01, "RadiomicsGSP")
"""In each item of the segment sequence of our own files."""
_TERMS = ("SegmentedPropertyCategoryCodeSequence", "SegmentedPropertyTypeCodeSequence", "AnatomicRegionSequence")


class _Layout(NamedTuple):
    """The grid that holds all frames, and each frame's place in it."""

    affine: np.ndarray
    corners: np.ndarray
    """Column and row of each frame's first pixel. They differ with gantry tilt."""
    slices: np.ndarray
    """Each frame's first slice, and the one after its last. With uneven slices, a thick one fills several."""
    notes: tuple[Note, ...] = ()


def segments_of(header: Header, image: Image | None) -> list[Segment]:
    kind = header.text("SegmentationType")
    if kind not in ("BINARY", "FRACTIONAL", "LABELMAP"):
        raise header.invalid("SegmentationType")
    for key in ("SegmentSequence", "PerFrameFunctionalGroupsSequence"):
        if not header.items(key):
            raise header.invalid(key)
    frames = header.frames()
    stack = Stack.of(frames)
    layout = _layout(frames[0], stack, image)
    names = {item.integer("SegmentNumber"): item.text("SegmentLabel") for item in header.items("SegmentSequence")}
    own: dict[int, list[Header]] = {number: [] for number in names}
    for frame in frames:
        for number in names if kind == "LABELMAP" else [frame.integer("ReferencedSegmentNumber")]:
            if number not in own:
                raise frame.invalid("ReferencedSegmentNumber")
            own[number].append(frame)
    check_size(shape_of(header)[1:])
    read: Callable[[Header], np.ndarray] = stored_values
    if kind == "BINARY" and header.integer("BitsAllocated") == 1 and is_native(header):
        starts, notes = first_bits(frames, stack, image)
        read, layout = partial(_bits, starts), layout._replace(notes=layout.notes + notes)
    load = partial(_region, header, layout, read)
    background = (0, header.number("PixelPaddingValue")) if kind == "LABELMAP" else ()
    records = {item.integer("SegmentNumber"): _record(item) for item in header.items("SegmentSequence")}
    return [
        Segment(names[n] or f"Segment_{n}", n, partial(load, n, own[n])).then(records[n].given_to)
        for n in names
        if n not in background
    ]


def claims_of(header: Header) -> dict[int | None, tuple[str, Claim]]:
    """The name of each segment, and what its codes or our own record say."""
    found: dict[int | None, tuple[str, Claim]] = {}
    for item in header.items("SegmentSequence"):
        record, codes = _record(item), [_code(item, key) for key in _TERMS]
        if number := item.integer("SegmentNumber"):  # 0 is a label map's background
            found[number] = item.text("SegmentLabel"), record.claim if record.role else claim_of_codes(*codes)
    return found


def _code(item: Header, key: str) -> Code:
    for code in item.items(key):
        return Code(code.text("CodingSchemeDesignator"), code.text("CodeValue"), code.text("CodeMeaning"))
    return Code()


def _record(item: Header) -> Record:
    key = item.vendor_key(RECORD_TAG, unclaimed=False)
    return record_from(item.text(key)) if key and item.text(key) else Record()


def _bits(starts: np.ndarray, frame: Header) -> np.ndarray:
    with parsing(frame.path):
        return frame_of_bits(native_bytes(frame), starts[frame.index], shape_of(frame)[1:])


def _layout(frame: Header, stack: Stack, image: Image | None) -> _Layout:
    heights = stack.heights
    notes: tuple[Note, ...] = ()
    slabs = original_slabs(image, heights, stack.directions[:, 2]) if image else None
    step = None if slabs is not None else _even_step(frame, stack, image)
    if step:
        first = np.rint((heights - heights.min()) / step).astype(int)
        affine, slices = stack.affine(step), np.column_stack([first, first + 1])
    else:
        if slabs is None:
            slabs, notes = _guessed_slabs(heights)
        step, start = float(np.diff(slabs).min()) / 4, slabs.min()
        if image and (grid := _image_slices(stack, image)):
            step, start = grid[0], start - (start - grid[1]) % grid[0]
        affine, slices = stack.affine(step), np.ceil((slabs - start) / step - 1e-3).astype(int)
        affine[:3, 3] += (start - heights.min()) * stack.directions[:, 2]
    shifts = stack.shifts()
    if image and shifts.any():  # each frame goes to the nearest pixels of the image, which was shifted likewise
        pixels = np.linalg.solve(affine, image.affine[:, 3])[:2]
        affine[:3, 3] += affine[:3, :2] @ (pixels - np.rint(pixels))
        shifts = shifts - (pixels - np.rint(pixels))
    return _Layout(affine, np.rint(shifts).astype(int), slices, notes)


def _even_step(frame: Header, stack: Stack, image: Image | None) -> float | None:
    """Empty frames are omitted, so the distances between frames are multiples of the slice spacing."""
    levels = levels_of(stack.heights)
    offsets, nearest = levels - levels[0], np.diff(levels).min(initial=np.inf)
    thickness = frame.number("SliceThickness") or 0
    stated = [abs(frame.number("SpacingBetweenSlices") or 0), _image_step(stack, image) if image else 0]
    for step in (*stated, thickness if nearest > 1.95 * thickness else 0, nearest):
        if 0 < step < np.inf:
            counts = np.cumsum([0, *np.rint(np.diff(levels) / step)])
            fitted = offsets[-1] / counts[-1] if counts[-1] else step  # evens out the rounding of positions
            if np.abs(offsets - counts * fitted).max() < 0.05 * step and abs(fitted / step - 1) < 0.02:
                return float(fitted)
    for step in (*stated, thickness):  # the positions may be rounded coarsely
        if 0 < 2 * stack.rounding <= step and np.ptp(offsets - step * np.rint(offsets / step)) <= stack.rounding:
            return float(step)
    if len(levels) == 1:
        raise frame.invalid("SliceThickness")
    return None


def _guessed_slabs(heights: np.ndarray) -> tuple[np.ndarray, tuple[Note, ...]]:
    """For uneven frames without their series, the thickness of each comes from the gaps, as for contours."""
    levels = levels_of(heights)
    slabs, _ = slabs_of(levels, (), np.diff(levels).min(), on_slices=False)
    doubt = Flag("The SEG's frames are unevenly spaced; their thickness is a guess.", code="frame_thickness_guessed")
    return slabs[np.abs(levels - heights[:, None]).argmin(axis=1)], (doubt,)


def _image_axes(stack: Stack, image: Image) -> np.ndarray:
    """The cosines between the frames' axes (rows) and the image's (columns), without their signs."""
    return np.abs(stack.directions.T @ (image.affine[:3, :3] / image.spacing))


def _image_slices(stack: Stack, image: Image) -> tuple[float, float] | None:
    """The spacing of the image's slices and the height of one, if they are parallel to the frames."""
    cosines = _image_axes(stack, image)[2]
    if cosines.max() < 1 - 1e-6:
        return None
    return image.spacing[cosines.argmax()], image.affine[:3, 3] @ stack.directions[:, 2]


def _image_step(stack: Stack, image: Image) -> float:
    """The image's slice spacing if the frames lie on its voxels, and otherwise 0."""
    axes = _image_axes(stack, image).argmax(axis=1)
    indices = to_world(np.linalg.inv(image.affine), stack.positions)
    checked = indices[:, axes[2]] if stack.shifts().any() else indices
    same = np.allclose(image.spacing[axes[:2]], stack.pixel, rtol=1e-3)
    return image.spacing[axes[2]] if same and np.abs(checked - checked.round()).max() < 0.1 else 0


def _region(
    header: Header, layout: _Layout, read: Callable[[Header], np.ndarray], number: int, frames: list[Header]
) -> Region:
    kind, (_, rows, columns) = header.text("SegmentationType"), shape_of(header)
    indices = [frame.index for frame in frames] or [0]
    corner, first = layout.corners[indices].min(axis=0), layout.slices[indices].min()
    wider, higher = np.ptp(layout.corners[indices], axis=0)
    shape = (columns + wider, rows + higher, max(np.ptp(layout.slices[indices]), 1))
    check_size(shape)
    mask, levels = np.zeros(shape, bool, order="F"), set()
    for frame in frames:
        values, (i, j), (low, high) = (
            read(frame),
            layout.corners[frame.index] - corner,
            layout.slices[frame.index] - first,
        )
        inside = values == number if kind == "LABELMAP" else values != 0
        mask[i : i + columns, j : j + rows, low:high] |= inside.T[:, :, None]
        if kind == "FRACTIONAL":
            levels.update(np.unique(values[inside]).tolist())
    if len(levels) > 1:
        raise InputError(
            "This fractional SEG is a probability map, not a mask. Threshold it first.", code="probability_map"
        )
    affine = affine_of_box(layout.affine, tuple(slice(int(start), None) for start in (*corner, first)))
    frame_of_reference = header.text("FrameOfReferenceUID")
    return Region(
        "", mask, affine, number, layout.notes, frame_of_reference, (header.path,), identifiers=identifiers_of(header)
    ).cropped()
