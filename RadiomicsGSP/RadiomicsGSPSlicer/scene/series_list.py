"""The series of a DICOM folder as the load dialog lists them: whose each is, and which are ticked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from RadiomicsGSPLib.core.errors import InputError

from . import patients
from .words import tr as _

if TYPE_CHECKING:
    from RadiomicsGSPLib.io.dicom.folder import Series


def headings() -> list[str]:
    return [_("Patient ID"), _("Name"), _("Date"), _("Modality"), _("Series"), _("Files"), _("Description")]


def cells_of(series: "Series") -> list[str]:
    modality = series.modality.replace("PT", "PET")
    return [*_whose(series), modality, series.number, str(len(series.files)), series.description]


def _whose(series: "Series") -> tuple[str, str, str]:
    first = series.headers[0]
    day = patients.day(first.text("StudyDate") or first.text("SeriesDate"))
    return first.text("PatientID"), patients.person(first.text("PatientName")), day


def in_order(listed: Sequence["Series"]) -> list["Series"]:
    return sorted(listed, key=_whose)


def _examinations(listed: Sequence["Series"]) -> set[tuple[str, ...]]:
    """Anonymisers may leave only the study's UID to tell them apart, or only the series' dates."""
    return {
        (
            *_whose(each)[:2],
            each.headers[0].text("StudyDate"),
            each.headers[0].text("StudyInstanceUID") or _whose(each)[2],
        )
        for each in listed
        if each.is_image
    }


def advice(listed: Sequence["Series"]) -> str:
    if (count := len(_examinations(listed))) < 2:
        return ""
    return _("This folder has {count} examinations. Tick the series of one; or cancel, and use Worklist.").format(
        count=count
    )


def usual_choice(listed: Sequence["Series"]) -> list["Series"]:
    """The longest corrected PET and CT, with a mask if there is only one. Of several examinations, nothing."""
    if len(_examinations(listed)) > 1:
        return []
    by_size = sorted(listed, key=lambda each: ("ATTN" in each.headers[0].text("CorrectedImage"), len(each.headers)))
    ticked = list({each.modality: each for each in by_size if each.modality in ("PT", "CT")}.values())
    masks = [each for each in listed if each.is_mask]
    return ticked + masks if len(masks) == 1 else ticked


def check_choice(chosen: Sequence["Series"], listed: Sequence["Series"]) -> None:
    if listed and not chosen:
        raise InputError(_("Tick the series to load."))
    if len({each.headers[0].text("PatientID") for each in chosen if each.is_image}) > 1:
        raise InputError(_("The ticked series are of different patients. Tick those of one examination."))
