"""A DICOM series as an image in HU, in SUV or in the scanner's own scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.image import Image
from ...core.notes import Flag, Note
from ..options import ReadOptions
from ..suv import Conversion, suv_factors
from .acquisition import acquisition_of
from .enhanced_pet import as_classic
from .folder import Series
from .header import Header, check_same, identifiers_of, stating
from .pixels import shape_of
from .regridding import regridded
from .spacing import slice_spacing
from .stack import Stack
from .suv_checks import check_image
from .time_frames import one_frame
from .values import values_of

_LOSSY = Flag("The image has been through lossy compression, which changes texture.", code="lossy_compression")


def read_series(series: Series, suv: str, options: ReadOptions) -> Image:
    """One time frame of it, with axes along a row, down a column and along the slices' normal, as ITK has them."""
    _check_kind(series.headers)
    every = [frame for header in series.headers for frame in _frames(header, options)]
    stack = Stack.of(every)
    chosen, doubts = one_frame(every, stack.heights, options.frame)
    slices, stack = [every[index] for index in chosen], replace(stack, positions=stack.positions[chosen])
    first, spacing = slices[0], slice_spacing(stack, slices)
    provenance: dict[str, Any] = {
        "modality": first.text("Modality"),
        "scanner": f"{first.text('Manufacturer')} {first.text('ManufacturerModelName')}".strip(),
        "reconstruction": f"{first.text('ReconstructionMethod')} {first.text('ConvolutionKernel')}".strip(),
        "frame": options.frame or 1,
        "chosen_by_mask": series.chosen_by_mask,
    }
    conversion: Conversion | None = None
    if first.text("Modality") == "PT" and not options.stored_unit:
        conversion = suv_factors(slices, suv, options, every)
        unit, notes, provenance["suv"] = suv, list(conversion.notes), conversion.derivation
    else:
        unit, notes = _stored_unit(slices)
        notes += options.unused({"series"})
    provenance["acquisition"] = acquisition_of(first, provenance.get("suv", {}))
    if any(header.text("LossyImageCompression") == "01" for header in slices):
        notes.insert(0, _LOSSY)
    array = values_of(slices, conversion.factors if conversion else None)
    if conversion and conversion.to_body_weight:
        voxel = np.array([*stack.pixel, spacing.step if spacing.is_even else np.diff(stack.heights).mean()])
        notes += check_image(array, voxel, conversion.to_body_weight, conversion.derivation, first, notes)
    array, affine, resampled = regridded(array, stack, spacing)
    notes += [*spacing.notes, *resampled, *doubts]
    if len(series.headers) == 1 < len(chosen) and (np.diff(chosen) < 0).all():
        array, affine = _last_slice_first(array, affine)  # ITK keeps the order of the frames in one file
    if not spacing.is_even:  # masks were drawn on these planes, and not on the new slices
        provenance["original_slices"] = {
            "normal": stack.directions[:, 2].tolist(),
            "at": stack.heights.round(3).tolist(),
        }
    if options.ignore_patient_id:
        provenance["ignore_patient_id"] = True
    files = tuple(dict.fromkeys(header.path for header in slices))
    frame_of_reference = stating(series.headers, "FrameOfReferenceUID").text("FrameOfReferenceUID")
    return Image(array, affine, unit, tuple(notes), frame_of_reference, files, provenance, identifiers_of(first))


def _frames(header: Header, options: ReadOptions) -> list[Header]:
    if header.has("PerFrameFunctionalGroupsSequence") and header.text("Modality") == "PT":
        return [as_classic(frame, options) for frame in header.frames()]
    return header.frames()


def _last_slice_first(array: np.ndarray, affine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    turn = np.diag([1.0, 1, -1, 1])
    turn[2, 3] = array.shape[2] - 1
    return array[:, :, ::-1], affine @ turn


def _check_kind(headers: list[Header]) -> None:
    check_same(headers, "Modality", "Rows", "Columns", "PixelRepresentation", "BitsAllocated")
    first = headers[0]
    enhanced = first.has("PerFrameFunctionalGroupsSequence")
    if not first.text("Modality"):
        raise first.invalid("Modality")
    if not enhanced and any(shape_of(header)[0] != 1 for header in headers):
        raise InputError(
            "It is multi-frame DICOM without a position for each frame. Export it as a file per slice.",
            code="unsupported_dicom",
        )
    if "MOSAIC" in first.text("ImageType") or first.has("ModalityLUTSequence"):
        raise InputError(
            "Mosaics and images with a modality look-up table are not read. Convert it to NIfTI first.",
            code="unsupported_dicom",
        )


def _stored_unit(slices: list[Header]) -> tuple[str, list[Note]]:
    """The unit of the rescaled values, or nothing if it is not known. CT is in HU unless its header says otherwise."""
    first = slices[0]
    if first.text("Modality") == "PT":
        check_same(slices, "Units")
        return {"BQML": "Bq/ml", "GML": "g/ml"}.get(first.text("Units"), first.text("Units")), []
    if first.text("Modality") != "CT":
        return "", []
    kind = first.text("RescaleType").upper()
    if kind in ("", "HU") or kind.startswith("HOUNSFIELD"):
        return "HU", []
    doubt = Flag(
        "This CT is not known to be in HU: {tag} is {kind}.",
        code="not_hounsfield",
        tag=first.named("RescaleType"),
        kind="US, for unspecified" if kind == "US" else first.quoted("RescaleType"),
    )
    return "", [doubt]
