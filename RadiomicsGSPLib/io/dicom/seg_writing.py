"""Regions as a binary DICOM SEG, on the slices of the series that they were drawn on."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.valuerep import format_number_as_ds

from ...core.errors import InputError
from ...core.geometry import affine_of_box, box_shape, nearest_neighbour, to_world
from ...core.image import Image, Region, shareable_name
from ...core.notes import Flag
from ...core.version import __version__
from ..roles import Code, terms_of
from ..segment_records import record_of
from . import is_dicom
from .header import Header, parsing
from .seg import RECORD_TAG

_COPIED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate", "StudyTime"),
    *("StudyID", "AccessionNumber", "ReferringPhysicianName", "FrameOfReferenceUID", "PositionReferenceIndicator"),
)
"""A SEG must have these, if only empty."""
_COPIED_IF_THERE = ("IssuerOfPatientID", "PatientIdentityRemoved", "DeidentificationMethod", "StudyDescription")
_ON_UNEVEN_SLICES = Flag(
    "The mask was saved on the scan's original, uneven slices, so its ends may have moved by half a slice.",
    code="saved_on_uneven_slices",
)
_NAME = "RadiomicsGSP"
_SEGMENT_NUMBER, _SEGMENT_GROUP, _POSITION, _POSITION_GROUP = 0x0062000B, 0x0062000A, 0x00200032, 0x00209113


def seg_bytes(regions: Sequence[Region], colours: Sequence[Sequence[float]], image: Image) -> bytes:
    """The regions are placed on ``image`` already. Segments are numbered from 1, and colours are sRGB from 0 to 1."""
    slices = _source_slices(image)
    first, positions = slices[0], np.array([each.numbers("ImagePositionPatient", 3) for each in slices])
    across, down = first.numbers("ImageOrientationPatient", 6).reshape(2, 3)
    row_step, column_step = first.numbers("PixelSpacing", 2)
    normal, size = np.cross(across, down), (first.integer("Columns"), first.integer("Rows"))
    plane = np.eye(4)
    plane[:3, :3] = np.column_stack([across * column_step, down * row_step, normal * image.spacing[2]])
    heights, is_uneven = positions @ normal, "original_slices" in image.provenance
    if is_uneven:
        regions = [replace(region, notes=(*region.notes, _ON_UNEVEN_SLICES)) for region in regions]

    frames, groups = [], []
    for number, region in enumerate(regions, 1):
        ends = to_world(region.affine, np.array([[0, 0, -0.5], [0, 0, region.mask.shape[2] - 0.5]])) @ normal
        for level in np.argsort(heights):
            if ends.min() - 1e-3 <= heights[level] <= ends.max() + 1e-3:
                plane[:3, 3] = positions[level]
                if (inside := _pixels_inside(region, plane, size)).size:
                    frames.append(inside)
                    groups.append(_frame_group(number, slices[level], int((heights < heights[level]).sum()) + 1))
    if not frames:
        raise InputError("A DICOM SEG cannot be written: all segments are empty.", code="no_segment")

    seg = _identity(first, slices)
    measures = _item(PixelSpacing=_decimals([row_step, column_step]), SliceThickness=_decimals(image.spacing[2:]))
    if not is_uneven:
        measures.SpacingBetweenSlices = _decimals(image.spacing[2:])
    seg.update(
        _item(
            SegmentSequence=[_segment(n, *each, image) for n, each in enumerate(zip(regions, colours, strict=True), 1)],
            SharedFunctionalGroupsSequence=[
                _item(
                    PlaneOrientationSequence=[_item(ImageOrientationPatient=_decimals([*across, *down]))],
                    PixelMeasuresSequence=[measures],
                )
            ],
            PerFrameFunctionalGroupsSequence=groups,
            NumberOfFrames=len(frames),
            Columns=size[0],
            Rows=size[1],
            LossyImageCompression="01" if first.text("LossyImageCompression") == "01" else "00",
        )
    )
    seg.add_new("PixelData", "OB", _packed(frames, size[0] * size[1]))
    return _encoded(seg)


def _pixels_inside(region: Region, plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Their places in a frame, counted row by row. Only the region's box is sampled."""
    corners = np.array(list(product(*((-1, length) for length in region.mask.shape))))
    reach = to_world(np.linalg.inv(plane) @ region.affine, corners)[:, :2]
    low, high = np.clip([np.floor(reach.min(axis=0)), np.ceil(reach.max(axis=0))], 0, size).astype(int)
    box = (*map(slice, low, high), slice(0, 1))
    columns, rows, _ = nearest_neighbour(
        region.mask, region.affine, affine_of_box(plane, box), box_shape(box)
    ).nonzero()
    return (rows + low[1]) * size[0] + columns + low[0]


def _packed(frames: list[np.ndarray], pixels: int) -> bytes:
    """Frames follow each other bit by bit, and the whole has an even length."""
    packed = np.zeros((len(frames) * pixels + 15) // 16 * 2, np.uint8)
    for number, inside in enumerate(frames):
        byte, bit = np.divmod(number * pixels + inside, 8)
        np.bitwise_or.at(packed, byte, (1 << bit).astype(np.uint8))
    return packed.tobytes()


def _source_slices(image: Image) -> list[Header]:
    """The header of each slice, read again. In a file of several time frames, the first at each place."""
    if "modality" not in image.provenance or not image.files or not all(map(is_dicom, image.files)):
        raise InputError(
            "A DICOM SEG refers to the slices of its scan, so the scan must be read from DICOM. Read it from its "
            "DICOM folder, or write a .seg.nrrd file.",
            code="needs_dicom",
        )
    places: dict[str, Header] = {}
    for path in image.files:
        for frame in Header.read(path).frames():
            places.setdefault(frame.text("ImagePositionPatient"), frame)
    slices = list(places.values())
    for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID"):
        if not slices[0].text(key):
            raise slices[0].invalid(key, "A DICOM SEG must refer to it. Write a .seg.nrrd file.")
    if not _is_as_read(image, slices):
        raise InputError(
            "The scan has been moved or cut since it was read, so a DICOM SEG would not fit its slices. Write a "
            ".seg.nrrd file.",
            code="needs_dicom",
        )
    return slices


def _is_as_read(image: Image, slices: list[Header]) -> bool:
    """With gantry tilt, the slices' corners are shifted within a grid that is wider than they are."""
    across = slices[0].numbers("ImageOrientationPatient", 6)[:3]
    positions = np.array([each.numbers("ImagePositionPatient", 3) for each in slices])
    corners = to_world(np.linalg.inv(image.affine), positions)
    last = corners.max(axis=0) + np.array([slices[0].integer("Columns"), slices[0].integer("Rows"), 1])
    is_parallel = across @ image.affine[:3, 0] > 0.9999 * image.spacing[0]
    slack = 1.5 if "original_slices" in image.provenance or np.ptp(corners[:, :2], axis=0).max() > 0.05 else 0.3
    return bool(is_parallel and np.abs([*corners.min(axis=0), *(last - image.array.shape)]).max() < slack)


def _identity(first: Header, slices: list[Header]) -> Dataset:
    """A new series in the scan's study."""
    now, dimensions = datetime.now(), uid.generate_uid(None)
    instances = {each.text("SOPInstanceUID"): _reference(each) for each in slices}
    seg = _item(
        **dict.fromkeys(_COPIED, ""),
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=uid.SegmentationStorage,
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=uid.generate_uid(None),
        Modality="SEG",
        SeriesNumber=300,
        InstanceNumber=1,
        SeriesDescription=f"{_NAME} segments",
        ContentDate=f"{now:%Y%m%d}",
        ContentTime=f"{now:%H%M%S}",
        ContentLabel="SEGMENTS",
        ContentDescription="",
        ContentCreatorName="",
        Manufacturer=_NAME,
        ManufacturerModelName=_NAME,
        DeviceSerialNumber="0",
        SoftwareVersions=__version__,
        ImageType=["DERIVED", "PRIMARY"],
        SegmentationType="BINARY",
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelRepresentation=0,
        ReferencedSeriesSequence=[
            _item(SeriesInstanceUID=first.text("SeriesInstanceUID"), ReferencedInstanceSequence=[*instances.values()])
        ],
        DimensionOrganizationSequence=[_item(DimensionOrganizationUID=dimensions)],
        DimensionIndexSequence=[
            _item(DimensionOrganizationUID=dimensions, DimensionIndexPointer=index, FunctionalGroupPointer=group)
            for index, group in ((_SEGMENT_NUMBER, _SEGMENT_GROUP), (_POSITION, _POSITION_GROUP))
        ],
    )
    with parsing(first.path):
        for key in (*_COPIED, *_COPIED_IF_THERE):
            if first.text(key):
                setattr(seg, key, first.text(key))
    return seg


def _segment(number: int, region: Region, colour: Sequence[float], image: Image) -> Dataset:
    category, kind, place = terms_of(region.role, region.tissue)
    name = " ".join(shareable_name(region, image).replace("\\", "/").split()) or f"Segment_{number}"
    segment = _item(
        SegmentNumber=number,
        SegmentLabel=name.encode(errors="replace")[:64].decode(errors="ignore"),
        SegmentAlgorithmType="SEMIAUTOMATIC" if region.outline else "MANUAL",
        SegmentedPropertyCategoryCodeSequence=[_code(category)],
        SegmentedPropertyTypeCodeSequence=[_code(kind)],
        RecommendedDisplayCIELabValue=_lab(colour),
    )
    if region.outline:
        segment.SegmentAlgorithmName = f"{_NAME} {region.outline.method}"[:64]
    if place.value:
        segment.AnatomicRegionSequence = [_code(place)]
    block = segment.private_block(RECORD_TAG.group, RECORD_TAG.creator, create=True)
    block.add_new(RECORD_TAG.element, "UT", json.dumps(record_of(region, image)))
    return segment


def _frame_group(number: int, source: Header, level: int) -> Dataset:
    reference = _reference(source)
    reference.PurposeOfReferenceCodeSequence = [
        _code(Code("DCM", "121322", "Source image for image processing operation"))
    ]
    if source.has("PerFrameFunctionalGroupsSequence"):
        reference.ReferencedFrameNumber = source.index + 1
    reference.SpatialLocationsPreserved = "YES"
    derivation = _item(
        DerivationCodeSequence=[_code(Code("DCM", "113076", "Segmentation"))], SourceImageSequence=[reference]
    )
    return _item(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[_item(DimensionIndexValues=[number, level])],
        PlanePositionSequence=[_item(ImagePositionPatient=_decimals(source.numbers("ImagePositionPatient", 3)))],
        SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=number)],
    )


def _reference(source: Header) -> Dataset:
    with parsing(source.path):
        return _item(
            ReferencedSOPClassUID=source.text("SOPClassUID"), ReferencedSOPInstanceUID=source.text("SOPInstanceUID")
        )


def _code(code: Code) -> Dataset:
    return _item(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)


def _item(**attributes: Any) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item


def _decimals(numbers: Any) -> list[str]:
    """DICOM allows 16 characters for each."""
    return [format_number_as_ds(float(number)) for number in numbers]


def _lab(colour: Sequence[float]) -> list[int]:
    """sRGB as CIELab under D50, scaled to 16 bits as DICOM has it."""
    rgb = np.array(colour)
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7142]])
    x, y, z = np.cbrt(to_xyz @ linear / to_xyz.sum(axis=1))  # our colours are too bright for the linear part
    scaled = np.array([(116 * y - 16) / 100, (500 * (x - y) + 128) / 255, (200 * (y - z) + 128) / 255])
    return np.rint(65535 * scaled.clip(0, 1)).astype(int).tolist()


def _encoded(seg: Dataset) -> bytes:
    seg.file_meta = FileMetaDataset()
    seg.file_meta.MediaStorageSOPClassUID = seg.SOPClassUID
    seg.file_meta.MediaStorageSOPInstanceUID = seg.SOPInstanceUID
    seg.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    stream = BytesIO()
    if pydicom.__version__.startswith("2."):
        seg.is_little_endian, seg.is_implicit_VR = True, False
        pydicom.dcmwrite(stream, seg, write_like_original=False)
    else:
        pydicom.dcmwrite(stream, seg, enforce_file_format=True)
    return stream.getvalue()
