"""What a user can say about how files are read."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.notes import Note, Option, Private

if TYPE_CHECKING:  # the command line's help imports this module, and must not load NumPy
    from ..core.image import Image

# Wide enough for mice and for therapy doses, narrow enough to catch a value given in another unit.
RANGES = {
    "weight": (0.005, 700, "kg"),
    "height": (3, 280, "cm"),
    "dose": (0.01, 50_000, "MBq"),
    "half_life": (5, 1e9, "s"),
    "fwhm": (0.05, 50, "mm"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Choices among what a file holds, and values that take the place of a PET header's.

    Parameters
    ----------
    series : str, optional
        A DICOM series, by UID, number, description or modality.
    frame : int, optional
        A time frame, counted from 1.
    ignore_frame_of_reference : bool
        Apply a mask from another DICOM frame of reference, without registration.
    weight : float, optional
        Body weight in kg.
    height : float, optional
        Body height in cm.
    sex : str, optional
        M, F or O.
    dose : float, optional
        Injected activity in MBq, at the time of injection.
    half_life : float, optional
        Of the radionuclide, in seconds.
    injection_time : str, optional
        ``HH:MM[:SS]``, or ``YYYY-MM-DD HH:MM[:SS]``.
    scan_time : str, optional
        The moment to which the scanner corrected for decay, written like ``injection_time``.
    attenuation_corrected : bool
        The PET is corrected for attenuation although its header does not say so.
    stored_unit : bool
        Read PET in the unit that it is stored in, such as Bq/ml or counts, and not as SUV.
    fwhm : float, optional
        The resolution of the reconstructed image in mm, for the setting ``resolution``.
    ignore_patient_id : bool
        Apply a mask that was drawn on a scan with another DICOM patient ID than the image's.

    Examples
    --------
    >>> ReadOptions(weight=72.5, injection_time="09:41").weight
    72.5
    """

    series: str | None = None
    frame: int | None = None
    ignore_frame_of_reference: bool = False
    weight: float | None = None
    height: float | None = None
    sex: str | None = None
    dose: float | None = None
    half_life: float | None = None
    injection_time: str | None = None
    scan_time: str | None = None
    attenuation_corrected: bool = False
    stored_unit: bool = False
    fwhm: float | None = None
    ignore_patient_id: bool = False

    def __post_init__(self) -> None:
        for name, (low, high, unit) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and low <= value <= high):
                raise InputError(
                    "The {what} of {value:g} must be in {unit}, {low:g} to {high:g}. Change {option}.",
                    code="option_out_of_range",
                    what=name.replace("_", "-"),
                    value=value,
                    unit=unit,
                    low=low,
                    high=high,
                    option=Option(name),
                )
        if self.sex not in (None, "M", "F", "O"):
            raise InputError("The sex must be M, F or O, not '{sex}'.", code="bad_sex", sex=Private(self.sex))
        if self.frame is not None and self.frame < 1:
            raise InputError(
                "There is no frame {number}: frames are counted from 1.", code="no_such_frame", number=self.frame
            )

    def allows_other_patient(self, image: "Image") -> bool:
        """The user may have said so here, or when the image was read."""
        return self.ignore_patient_id or bool(image.provenance.get("ignore_patient_id"))

    def unused(self, taken: Collection[str] = ()) -> tuple[Note, ...]:
        """A note on the values that were given but not ``taken``."""
        names = (
            "series",
            "weight",
            "height",
            "dose",
            "half_life",
            "sex",
            "injection_time",
            "scan_time",
            "attenuation_corrected",
        )
        idle = [name.replace("_", " ") for name in names if getattr(self, name) and name not in taken]
        if "weight" in taken:  # the others then give the body's surface and lean mass
            idle = [name for name in idle if name not in ("height", "sex")]
        if not idle:
            return ()
        template = "Given but not used for the voxel values, since this image does not call for it: {idle}."
        return (Note(template, code="unused_option", idle=idle),)


DEFAULTS = ReadOptions()
