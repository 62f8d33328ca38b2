"""How a scan was acquired, as far as it bears on features. Nothing here identifies a patient."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...core.errors import InputError
from ..body import centimetres, kilograms
from ..options import RANGES
from .decay import megabecquerels, tracer_of
from .header import Header
from .times import moment

_FDG = re.compile(r"FDG|fluoro\W?deoxy|fludeoxy", re.IGNORECASE)


def acquisition_of(header: Header, derivation: dict[str, Any]) -> dict[str, Any]:
    """From one slice and the SUV derivation, whose values come first, since the user may have corrected them."""
    used = {name: fact["value"] for name, fact in derivation.items() if isinstance(fact, dict)}
    readers: dict[str, Callable[[], Any]] = {
        "kvp": lambda: header.number("KVP"),
        "kernel": lambda: header.text("ConvolutionKernel").replace("\\", " "),
    }
    if header.text("Modality") == "PT":
        readers |= {
            "tracer": lambda: _tracer_name(tracer_of(header)),
            "dose_mbq": lambda: (
                used.get("dose") or _within("dose", tracer_of(header), "RadionuclideTotalDose", megabecquerels)
            ),
            "weight_kg": lambda: used.get("weight") or _within("weight", header, "PatientWeight", kilograms),
            "height_cm": lambda: used.get("height") or _within("height", header, "PatientSize", centimetres),
            "sex": lambda: used.get("sex") or {sex: sex for sex in "MFO"}.get(header.text("PatientSex")),
            "uptake_minutes": lambda: derivation.get("uptake_minutes") or _minutes(header),
        }
    found = {}
    for name, read in readers.items():
        with suppress(InputError, ValueError):  # a faulty attribute that no value depends on stops nothing
            found[name] = read()
    return {name: value for name, value in found.items() if value not in (None, "")}


def _within(name: str, header: Header, key: str, convert: Callable[[float], float]) -> float | None:
    low, high, _ = RANGES[name]
    value = convert(header.number(key) or 0)
    return round(value, 6) if low <= value <= high else None


def _tracer_name(item: Header) -> str:
    """Scanners spell FDG in many ways. With no name, the radionuclide or its half-life must do."""
    names = [item.text("Radiopharmaceutical")]
    names += [code.text("CodeMeaning") for code in item.items("RadiopharmaceuticalCodeSequence")]
    nuclide = "".join(code.text("CodeMeaning") for code in item.items("RadionuclideCodeSequence")).replace("^", "")
    if any(map(_FDG.search, names)):
        return "FDG"
    half_life = item.number("RadionuclideHalfLife")
    return next(filter(None, [*names, nuclide]), f"half-life {half_life / 60:.0f} min" if half_life else "")


def _minutes(header: Header) -> float | None:
    """For a series that is SUV already: from the times of day."""
    injected, scanned = moment(tracer_of(header), "RadiopharmaceuticalStart"), moment(header, "Series")
    return round((scanned - injected).seconds / 60, 3) if injected and scanned else None
