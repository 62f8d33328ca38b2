"""How a saved segment knows its scan.

The mark holds whether the scan goes up or down from one voxel to the next, at 125 places in and around the segment.
That pattern is mostly noise, so no other scan has it. It is the same in any unit, file format, axis order and crop.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from ..core.errors import InputError
from ..core.geometry import thinned, to_world
from ..core.image import Image, Region, ScanMark
from ..core.notes import Flag, Note, Option, flag_codes
from ..core.pseudonyms import has_secret, pseudonym
from ..core.units import SUV_UNITS
from .options import DEFAULTS, ReadOptions

_OFFSETS = np.array(list(product(range(-2, 3), repeat=3)))
_FLAT = 2e-3
"""A step below this share of the samples' range may be rounding."""
_MOST_DIFFERING = 0.15
"""Of the slopes. About half of them differ between two scans."""
_FEWEST = 8

_OTHER_SCAN = Flag(
    "The mask was drawn on another scan, or on another version of this one. Check that it is this patient's, and "
    "that it lies in the right place.",
    code="other_scan",
)
_NOT_CHECKED = Note(
    "The mask was drawn on another kind of image, so it could not be checked that both are of one patient.",
    code="scan_not_checked",
)
_OTHER_PATIENT = Flag("The mask was drawn on another patient ID; it was applied all the same.", code="other_patient")


def mark_of(region: Region, image: Image) -> ScanMark | None:
    """None for an empty region."""
    image, shape = image.canonical(), np.array(region.mask.shape)
    if not shape.all():
        return None
    corners = to_world(np.linalg.inv(image.affine) @ region.affine, np.array([np.zeros(3), shape - 1]))
    middle = np.clip(np.rint(corners.mean(axis=0)), 0, np.array(image.array.shape) - 1)
    reach = np.minimum(np.abs(corners[1] - corners[0]) + 6, np.array(image.array.shape) - 2)
    x, y, z = to_world(image.affine, middle).round(6).tolist()
    i, j, k = np.maximum(np.rint(reach / 4), 1).astype(int).tolist()
    return ScanMark(_modality(image), (x, y, z), (i, j, k), _slopes(image, (x, y, z), (i, j, k)), *_pseudonyms(image))


def check_scan(region: Region, image: Image, options: ReadOptions = DEFAULTS) -> Region:
    """The region, with a flag if it was drawn on another scan. Another DICOM patient's is refused."""
    mark = region.drawn_on
    if mark is None or _fits(mark, image.canonical()):
        return region
    secret, patient, frame = _pseudonyms(image) if mark.secret and has_secret() else ("", "", "")
    if secret != mark.secret:
        patient = frame = ""
    kinds = {mark.modality, _modality(image)}
    if patient and mark.patient and patient != mark.patient:
        if not options.allows_other_patient(image) and "other_patient" not in flag_codes(region.notes).split():
            raise InputError(
                "It was drawn on a scan with another patient ID. Check that image and mask belong together. If they "
                "do, as when they were anonymised apart, give {option}.",
                code="other_patient",
                option=Option("ignore_patient_id", True),
            )
        note: Note = _OTHER_PATIENT
    elif len(kinds) == 1 or kinds in ({"", "PT"}, {"", "MR"}):  # CT is known by its values, but these are not
        note = _OTHER_SCAN
    elif frame and frame == mark.frame:
        return region
    else:
        note = _OTHER_SCAN if frame and mark.frame else _NOT_CHECKED
    return region if note in region.notes else replace(region, notes=(*region.notes, note))


def _slopes(image: Image, centre: tuple[float, ...], stride: tuple[int, ...]) -> str:
    """Pairs lie within a slice, since PET slices each have a scale of their own."""
    here = np.rint(to_world(np.linalg.inv(image.affine), np.array(centre))) + _OFFSETS * stride
    beside = here + np.eye(3)[0 if image.array.shape[0] > 1 else 1]
    inside = ((here >= 0) & (beside < image.array.shape)).all(axis=1)
    values = np.array([image.array[tuple(places[inside].astype(int).T)] for places in (here, beside)], float)
    values[~(np.abs(values) < 1e30)] = 0
    steps, flat = values[1] - values[0], _FLAT * np.ptp(values) if values.size else 0
    letters = np.full(len(here), "x")
    letters[inside] = np.select([steps > flat, steps < -flat], ["u", "d"], "f")
    return "".join(letters)


def _fits(mark: ScanMark, image: Image) -> bool:
    pairs = [
        pair for pair in zip(mark.slopes, _slopes(image, mark.centre, mark.stride), strict=False) if "x" not in pair
    ]
    sloping = [one != other for one, other in pairs if (one, other) != ("f", "f")]
    enough = len(pairs) >= min(_FEWEST, len(mark.slopes.replace("x", "")))
    return enough and sum(sloping) <= _MOST_DIFFERING * len(sloping)


def _modality(image: Image) -> str:
    if stated := image.provenance.get("modality"):
        return str(stated)
    if image.unit in (*SUV_UNITS, "Bq/ml"):
        return "PT"
    sample = thinned(image.array, 16)
    return "CT" if image.unit == "HU" or (sample < -60).mean() > 0.01 else ""


def _pseudonyms(image: Image) -> tuple[str, str, str]:
    """Of the secret itself, the patient and the frame of reference."""
    patient = image.identifiers.patient_id if image.identifiers.has_patient_id else ""
    if patient or image.frame_of_reference:
        with suppress(InputError, ModuleNotFoundError):  # a mask can be saved where no secret can be kept
            frame = image.frame_of_reference
            return pseudonym(""), patient and pseudonym(patient.casefold()), frame and pseudonym(frame)
    return "", "", ""
