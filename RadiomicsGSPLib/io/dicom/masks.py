"""Opening an RTSTRUCT or SEG."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.errors import InputError
from ...core.identifiers import Identifiers, is_placeholder, without_patient
from ...core.image import Image, Region
from ...core.notes import Flag, Option, Private, flag_codes
from ..options import DEFAULTS, ReadOptions
from ..roles import Verdict, verdicts
from ..segments import Segment
from ..volume import reading_from
from . import rtstruct, seg
from .folder import MASKS, list_series
from .header import Header, identifiers_of, named


def open_mask(path: Path) -> Header:
    """The file, or the only RTSTRUCT or SEG in a folder."""
    with reading_from(path):
        if path.is_dir():
            files = [str(series.files[0]) for series in list_series(path) if series.is_mask]
            if len(files) != 1:
                raise InputError(
                    "The folder holds {count} RTSTRUCT or SEG files. Give one.{listing}",
                    code="choose_mask",
                    count=len(files),
                    listing=Private("".join(f"\n  {file}" for file in files), ""),
                )
            path = Path(files[0])
        header = Header.read(path)
        modality = header.text("Modality")
        if modality in ("CT", "MR", "PT"):
            raise InputError(
                "This is a slice of a {kind} series, not a mask. Are image and mask swapped? The image comes first.",
                code="swapped",
                kind=modality,
            )
        if modality not in MASKS:
            raise header.invalid("Modality", "A DICOM mask is an RTSTRUCT or a SEG.")
        return header


def referenced_series(header: Header) -> set[str]:
    """The UIDs of the series that a mask says it was drawn on."""
    items = header.items("ReferencedSeriesSequence") + [
        series
        for frame in header.items("ReferencedFrameOfReferenceSequence")
        for study in frame.items("RTReferencedStudySequence")
        for series in study.items("RTReferencedSeriesSequence")
    ]
    return {item.text("SeriesInstanceUID") for item in items} - {""}


def segments_of(header: Header, image: Image | None, every: bool, options: ReadOptions = DEFAULTS) -> list[Segment]:
    """When ``every`` segment is wanted, points and lines, such as an isocentre, do not count as segments."""
    if header.text("Modality") == "SEG":
        found = seg.segments_of(header, image)
    elif image is None:
        raise InputError(
            "An RTSTRUCT holds contours, which become voxels only on an image. Give the image too.", code="needs_image"
        )
    else:
        found = rtstruct.segments_of(header, image, image.identifiers.series_uid in referenced_series(header), every)
    roles = roles_in(header)
    found = [segment.then(roles.get(segment.label, Verdict()).given_to) for segment in found]
    if image is None:
        return found
    person = identifiers_of(header)
    return [
        segment.then(partial(check_patient, image=image, options=options))._replace(
            shareable=without_patient(segment.name, image=image.identifiers, mask=person)
        )
        for segment in found
    ]


def roles_in(header: Header) -> dict[int | None, Verdict]:
    """The role of each segment or structure, by its number."""
    stated = seg.claims_of(header) if header.text("Modality") == "SEG" else rtstruct.claims_of(header)
    names, claims = [name for name, _ in stated.values()], [claim for _, claim in stated.values()]
    return dict(zip(stated, verdicts(names, claims), strict=True))


def check_patient(region: Region, image: Image, options: ReadOptions) -> Region:
    """Refuse another patient's region, or flag it if the user insists."""
    difference = patients_differ(region.identifiers, image.identifiers)
    if difference is None or "other_patient" in flag_codes(region.notes).split():
        return region
    key, in_mask, in_image = difference
    if options.allows_other_patient(image):
        template = "The mask's {tag} is not the image's; it was applied all the same."
        return replace(region, notes=(*region.notes, Flag(template, code="other_patient", tag=named(key))))
    raise InputError(
        "It belongs to another patient than the image: {tag} differs{values}. Check that the two belong together. "
        "If they do, as when they were anonymised apart, give {option}.",
        code="other_patient",
        tag=named(key),
        values=Private(f" ('{in_mask}' and '{in_image}')", ""),
        option=Option("ignore_patient_id", True),
    )


def patients_differ(one: Identifiers, other: Identifiers) -> tuple[str, str, str] | None:
    """The attribute that tells two patients apart, and its values. Name and birth date count where IDs cannot."""
    if _differ(one.patient_id, other.patient_id):
        return "PatientID", one.patient_id, other.patient_id
    if one.has_patient_id and other.has_patient_id:
        return None
    if _differ(one.birth_date, other.birth_date):
        return "PatientBirthDate", one.birth_date, other.birth_date
    names = [re.sub(r"[\W_]+", " ", person.patient_name).strip() for person in (one, other)]
    return ("PatientName", one.patient_name, other.patient_name) if _differ(*names) else None


def _differ(one: str, other: str) -> bool:
    return one.casefold() != other.casefold() and not (is_placeholder(one) or is_placeholder(other))
