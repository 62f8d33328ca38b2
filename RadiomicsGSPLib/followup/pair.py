"""Two scans of one patient, in one unit, measured and aligned. Correcting a match changes none of this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date

import numpy as np

from ..core.errors import InputError, suggest
from ..core.geometry import to_world
from ..core.image import Image, Region, Tissue
from ..core.notes import Flag, Note, Option
from ..core.units import SUV_UNITS
from ..io.body import as_kind, body_of, missing_for_lean_mass, with_body
from ..io.options import ReadOptions
from .checks import Check, check
from .matching import propose
from .registration import register
from .timepoint import Reference, Timepoint, volume_of

LEAN = ("SUVlbmJames", "SUVlbm")
UNIT_TITLES = {
    "SUV": "SUV by body weight",
    "SUVlbm": "SUL, with lean body mass by Janmahasatian",
    "SUVlbmJames": "SUL, with lean body mass by James",
    "SUVbsa": "SUV by body surface",
}
WHEN = ("baseline", "follow-up")


class Pair:
    def __init__(
        self,
        images: Sequence[Image],
        regions: Sequence[Sequence[Region]],
        transform: np.ndarray | None,
        unit: str | None,
        suv: str | None,
        reading: ReadOptions,
        ignore_dates: bool,
    ) -> None:
        self.notes: list[Note] = []
        self._check_patient(images[0], images[1], reading)
        self.days = self._days_between(images[0], images[1], ignore_dates)
        images = [self._as_suv(image, unit, when) for image, when in zip(images, WHEN, strict=True)]
        if np.array_equal(images[0].array, images[1].array):
            self.notes.append(Flag("Baseline and follow-up are the very same scan.", code="same_scan"))
        images, self.unit_check = self._in_one_unit(images, suv)
        self.unit, scans = images[0].unit, []
        for image, own, when in zip(images, regions, WHEN, strict=True):
            with about(when):
                scans.append(Timepoint(image, own, reading.ignore_frame_of_reference))
        self.baseline, self.followup = scans
        self.is_given = transform is not None
        centres = [np.reshape([lesion.centre for lesion in scan.lesions.values()], (-1, 3)) for scan in scans]
        self.alignment = register(images, centres, _rigid(transform) if transform is not None else None)
        self.references = self._references()
        for scan, when in zip(scans, WHEN, strict=True):
            self.notes += [_of(when, note) for note in dict.fromkeys(scan.notes)]
        before, after = (list(scan.lesions.values()) for scan in scans)
        self.proposed = propose(before, after, self.alignment.transform)

    def _check_patient(self, baseline: Image, followup: Image, reading: ReadOptions) -> None:
        if not (baseline.identifiers.series_uid or baseline.identifiers.patient_id):
            return
        from ..io.dicom.masks import patients_differ

        if not patients_differ(baseline.identifiers, followup.identifiers):
            return
        if not (reading.ignore_patient_id or followup.provenance.get("ignore_patient_id")):
            raise InputError(
                "By their DICOM headers, the two scans are of different patients. If they are of one, as when they "
                "were anonymised apart, give {option}.",
                code="other_patient",
                option=Option("ignore_patient_id", True),
            )
        self.notes.append(Flag("The two scans name different patients in their headers.", code="other_patient"))

    def _days_between(self, baseline: Image, followup: Image, ignore_dates: bool) -> int | None:
        days = None
        with suppress(ValueError):
            first, second = (date.fromisoformat(image.identifiers.study_date) for image in (baseline, followup))
            days = (second - first).days
        if days is None or days >= 0:
            return days
        if not ignore_dates:
            raise InputError(
                "The follow-up is dated {days:,} days before the baseline. The baseline comes first. If an anonymiser "
                "has changed the dates, give {option}.",
                code="scans_swapped",
                days=-days,
                option=Option("ignore_dates", True),
            )
        self.notes.append(Flag("The follow-up is dated before the baseline.", code="scans_swapped"))
        return None

    def _as_suv(self, image: Image, unit: str | None, when: str) -> Image:
        if unit not in (None, *SUV_UNITS):
            raise InputError(f"'{unit}' is not a kind of SUV. {suggest(str(unit), SUV_UNITS)}", code="bad_suv_kind")
        if min(image.array.shape) < 4:
            raise InputError("The {when} must be a volume, and not a few slices.", code="needs_volume", when=when)
        if image.unit not in ("", *SUV_UNITS) or image.provenance.get("modality") in ("CT", "MR"):
            message = (
                "The {when} is {kind}, but a response needs PET in SUV. Give the PET's DICOM series, or convert it."
            )
            raise InputError(message, code="not_suv", when=when, kind=image.unit or image.provenance["modality"])
        if not (image.unit or unit):
            message = "It names no unit, and is taken to be SUV by body weight. If it is SUL, give {option}."
            self.notes.append(_of(when, Note(message, code="unit_assumed", option=Option("unit"))))
        return replace(image, unit=image.unit or unit or "SUV")

    def _in_one_unit(self, images: list[Image], suv: str | None) -> tuple[list[Image], Check]:
        """SUL if that is possible. Height and sex need to be known of one scan only."""
        if suv not in (None, *LEAN):
            raise InputError(f"'{suv}' is not a kind of SUL. {suggest(str(suv), LEAN)}", code="bad_suv_kind")
        (_, height, sex), (_, later_height, later_sex) = map(body_of, images)
        if (sex and later_sex and sex != later_sex) or (height and later_height and abs(height - later_height) > 3):
            message = "The two scans state a different height or sex, which changes SUL. Give {height} and {sex}."
            self.notes.append(Flag(message, code="body_differs", height=Option("height"), sex=Option("sex")))
        images = [
            with_body(images[0], ReadOptions(height=height or later_height, sex=sex or later_sex)),
            with_body(images[1], ReadOptions(height=later_height or height, sex=later_sex or sex)),
        ]
        kind = suv or next((image.unit for image in images if image.unit in LEAN), LEAN[0])
        lacking = {
            when: missing
            for image, when in zip(images, WHEN, strict=True)
            if image.unit != kind and (missing := missing_for_lean_mass(image))
        }
        if not lacking:
            passed = check("sul", True, "Uptake is {unit}.", True, unit=UNIT_TITLES[kind])
            return [as_kind(image, kind) for image in images], passed
        options = list({option.name: option for own in lacking.values() for option in own}.values())
        needs = Note("{options} for the {when}", code="needs", options=options, when=" and the ".join(lacking))
        if suv or images[0].unit != images[1].unit:
            message = "The scans are in {units}. To compare them in {kind}, give {needs}."
            units = " and ".join(dict.fromkeys(image.unit for image in images))
            raise InputError(message, code="needs_body", units=units, kind=kind, needs=needs)
        template = "Uptake is {unit}, but PERCIST's limits are for SUL. For that, give {needs}."
        return images, check("sul", None, template, True, unit=UNIT_TITLES[images[0].unit], needs=needs)

    def _references(self) -> tuple[Reference | None, Reference | None]:
        """Of one tissue. A liver sphere in one scan is carried to the other; an aorta is too narrow for that."""
        scans, transform = (self.baseline, self.followup), self.alignment.transform
        shared: list[Tissue] = [tissue for tissue in self.baseline.references if tissue in self.followup.references]
        for own, other, move in ((*scans, transform), (*scans[::-1], np.linalg.inv(transform))):
            liver = None if shared else own.references.get("liver")
            if liver and other.coverage(to_world(move @ liver.region.affine, np.argwhere(liver.region.mask))) > 0.9:
                with suppress(InputError):  # it may have come to lie outside the body
                    other.add_reference(other.carried(liver.region, move))
                if "liver" in other.references:
                    message = "It has no liver reference, so that of the other scan was carried over. Check it."
                    other.notes.append(Flag(message, code="reference_carried"))
                    shared = ["liver"]
        for scan in scans:
            for tissue, reference in scan.references.items():
                if scan.touches_lesion(reference.region):
                    scan.notes.append(Flag("A reference overlaps a lesion. Move it.", code="reference_in_lesion"))
                if tissue == "liver" and not 7 <= (volume := volume_of(reference.region)) <= 35:
                    message = "The liver reference has {volume:,.0f} ml. PERCIST's is a sphere of 3 cm, with 14 ml."
                    scan.notes.append(Flag(message, code="reference_size", volume=volume))
        tissue = "liver" if "liver" in shared or (not shared and "liver" in self.baseline.references) else "blood"
        return self.baseline.references.get(tissue), self.followup.references.get(tissue)

    @property
    def background(self) -> float | None:
        """Below this, uptake in the follow-up is that of normal tissue."""
        return min((reference.mean for reference in self.followup.references.values()), default=None)


@contextmanager
def about(when: str) -> Iterator[None]:
    """Say which scan a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(_of(when, error.note)) from error


def _of(when: str, note: Note) -> Note:
    kind = Flag if isinstance(note, Flag) else Note
    return kind("{when}: {note}", code=getattr(note, "code", "user_note"), when=when.capitalize(), note=note)


def _rigid(transform: np.ndarray) -> np.ndarray:
    matrix = np.asarray(transform, float)
    is_affine = matrix.shape == (4, 4) and np.isfinite(matrix).all() and np.allclose(matrix[3], [0, 0, 0, 1])
    if not (is_affine and np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-4)):
        raise InputError("The transform must be a 4 × 4 matrix that only turns and shifts.", code="bad_transform")
    return matrix
