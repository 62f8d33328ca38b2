"""The panel's words: translation, and its own name for each option. Use them on the main thread only."""

from collections.abc import Mapping

from RadiomicsGSPLib.core.notes import Note, Option, joined

try:
    from slicer.i18n import tr
except ImportError:  # slicer-core has no Qt
    tr = str

__all__ = ["field_labels", "left_out", "reading_options_in", "tick_labels", "totals_text", "tr", "worded"]
_ = tr


def field_labels() -> dict[str, str]:
    """Of the reading options that are typed, in the order of the form."""
    return {
        "weight": _("Weight (kg)"),
        "height": _("Height (cm)"),
        "sex": _("Sex (M, F or O)"),
        "dose": _("Dose at injection (MBq)"),
        "half_life": _("Half-life (s)"),
        "injection_time": _("Injection time"),
        "scan_time": _("Scan time"),
        "frame": _("Time frame"),
        "fwhm": _("Scan's FWHM (mm)"),
    }


def tick_labels() -> dict[str, str]:
    """Of the reading options that are ticked."""
    return {
        "attenuation_corrected": _("The PET is corrected for attenuation"),
        "stored_unit": _("Keep the PET in its stored unit"),
        "ignore_frame_of_reference": _("Accept contours from another frame of reference"),
        "ignore_patient_id": _("Accept contours that name another patient"),
    }


def reading_options_in(note: Note) -> list[str]:
    """The names of the fields and ticks that could resolve it."""
    return [option.name for option in note.options if option.name in field_labels() | tick_labels()]


def worded(*notes: str) -> str:
    """The library's notes, one on each line, with each option named as the panel shows it."""
    return "\n".join(dict.fromkeys(joined([note], _in_panel) for note in notes))


def left_out(reasons: list[Note]) -> str:
    """About the segments of a mask that were not added; empty if all were."""
    lines = [worded(reason) for reason in reasons[:3]]
    if reasons:
        lines.insert(0, _("Segments left out: {count}.").format(count=len(reasons)))
    return "\n".join(lines)


def totals_text(totals: Mapping[str, float | None], unit: str) -> str:
    """Of an image in this unit. A line may break only between two totals."""
    from RadiomicsGSPLib.features.burden import glycolysis_unit

    patterns = {
        "lesion_count": _("Lesions: {:.0f}"),
        "total_mtv": _("MTV {:,.1f} ml"),
        "total_tlg": _("TLG {:,.1f} {unit}"),
        "dmax": _("Dmax {:.0f} mm"),
        "dmax_bsa": _("Dmax/BSA {:.2f} m⁻¹"),
    }
    known = [name for name in patterns if totals.get(name) is not None]
    texts = [patterns[name].format(totals[name], unit=glycolysis_unit(unit)) for name in known]
    return " · ".join(text.replace(" ", "\N{NO-BREAK SPACE}").replace("/", "/\N{WORD JOINER}") for text in texts)


def _in_panel(option: Option) -> str:
    elsewhere = {
        "series": _("the list that the button 'DICOM folder' opens"),
        "segments": _("Slicer's own Add Data, which loads every label"),
        "min_volume": _("the smallest lesion under Options"),
        "reference": _("a click with Liver"),
        **dict.fromkeys(("within", "radius"), _("a dragged sphere")),
        **dict.fromkeys(("avoid", "exclude"), _("the organs under Options")),
        "ignore_dates": _("the tick 'Ignore the dates'"),
        "overwrite": _("the button 'Replace'"),
    }
    if option.name in elsewhere:
        return elsewhere[option.name]
    if option.name in tick_labels():
        return _("the tick '{label}'").format(label=tick_labels()[option.name])
    label = field_labels().get(option.name, option.name.replace("_", " "))
    if option.value is None:
        return _("the field '{label}'").format(label=label)
    value = f"{option.value:g}" if isinstance(option.value, float) else option.value
    return _("{value} in the field '{label}'").format(value=value, label=label)
