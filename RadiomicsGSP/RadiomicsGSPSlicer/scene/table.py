"""The results as a person reads them: a row for each lesion, and a line for each feature."""

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

from RadiomicsGSPLib.core.families import FAMILIES
from RadiomicsGSPLib.core.identity import LESION
from RadiomicsGSPLib.core.image import Outline
from RadiomicsGSPLib.core.notes import Flag, Note
from RadiomicsGSPLib.core.text import listing, with_error_bar

from .method_names import outline_title
from .results import Results, RowFacts
from .words import tr as _
from .words import worded

if TYPE_CHECKING:
    from RadiomicsGSPLib.features.descriptions import Description

_PET = {"suv_max": "SUVmax", "suv_mean": "SUVmean", "suv_peak": "SUVpeak", "mtv": "MTV", "tlg": "TLG"}
_FIRST = ("pet_suv_max", "pet_suv_peak", "pet_suv_mean", "pet_tlg")
_OTHERWISE = ("statistics_mean", "statistics_maximum", "firstorder_Mean", "firstorder_Maximum")
_CAPITALS = ("aabb", "aee", "auc", "r2", "sd")
_MOST_NAMED = 6


class Cell(NamedTuple):
    text: str
    tip: str


class FeatureLine(NamedTuple):
    group: str
    title: str
    unit: str
    explanation: str
    cells: list[Cell]
    outdated: bool
    column: str


def group_of(description: "Description") -> str:
    """The heading that a feature stands under."""
    family = FAMILIES.get(description.family)
    title = _(family.title) if family else _("No longer computed")
    return title if description.image == "original" else f"{title} · {description.image}"


def title_of(description: "Description") -> str:
    """A feature's name under that heading."""
    if description.family == "pet" and description.feature in _PET:
        return _PET[description.feature]
    if description.family == "morphology" and description.feature in ("volume", "voxel_volume"):
        return _("Volume of the smooth surface") if description.feature == "volume" else _("Volume after resampling")
    title = " ".join(word.upper() if word in _CAPITALS else word for word in description.feature.split("_"))
    return title[0].upper() + title[1:]


def _about_volumes(description: "Description") -> str:
    """A lesion has three volumes, which differ by a few percent."""
    if (description.family, description.feature) == ("pet", "mtv"):
        return _(" This is the volume to report: that of the segment as you drew it, on the scan's own voxels.")
    if description.family == "morphology" and description.feature.endswith(("volume", "Volume")):
        return _(" Shape is measured on the voxels of the settings, so this may differ a little from the lesion's ml.")
    return ""


def row_title(results: Results, index: int) -> str:
    """A rim, core or habitat is named after its lesion."""
    identity = results.facts[index].identity
    return identity.label if identity.region == LESION else f"{identity.label} · {identity.region}"


def feature_lines(results: Results, rows: Sequence[int] | None = None) -> list[FeatureLine]:
    """With cells for these rows, or for all. The PET metrics come first."""
    from RadiomicsGSPLib.features.catalogue import feature_dictionary

    entries, lines = {entry["name"]: entry for entry in feature_dictionary(results.settings)}, []
    shown = range(len(results.rows)) if rows is None else rows
    for name, description in sorted(results.features.items(), key=lambda pair: pair[1].family != "pet"):
        title, outdated = title_of(description), name in results.outdated
        if outdated:
            title = _("{feature} (older definition)").format(feature=title)
            explanation = _("An older release defined {column} differently. Compute again.").format(column=name)
        else:
            code = f", IBSI {entries[name]['ibsi_id']}" if entries[name]["ibsi_id"] else ""
            explanation = f"{entries[name]['definition']}{_about_volumes(description)} ({name}{code})"
        cells = [_cell(name, results.rows[index], results.facts[index]) for index in shown]
        if empty := [row_title(results, index) for index in shown if results.rows[index][name] is None]:
            gap = _(" It has no value for {segments}: point at the dash to see why.")
            explanation += gap.format(segments=listing(empty, _MOST_NAMED))
        lines.append(FeatureLine(group_of(description), title, description.unit, explanation, cells, outdated, name))
    return lines


def lesion_rows(results: Results) -> tuple[list[Cell], list[list[Cell]]]:
    """The headings, and for each row its name, its flags, its one volume and the values that are read first."""
    from RadiomicsGSPLib.report.highlights import readable

    features = results.features
    columns = [name for each in _FIRST if (name := f"original_{each}") in features]
    columns = columns or [name for each in _OTHERWISE if (name := f"original_{each}") in features]
    ratios = {"tumour_to_liver": _("/ liver"), "tumour_to_blood": _("/ blood")}
    ratios = {name: title for name, title in ratios.items() if any(row.get(name) is not None for row in results.rows)}
    headings = [Cell(_("Segment"), ""), Cell(_("Flags"), _("Doubts about a row's values. Select it to read them"))]
    headings += [Cell("ml", _("The volume on the scan's own voxels; for PET, the MTV"))]
    headings += [Cell(title_of(features[name]), features[name].unit) for name in columns]
    headings += [Cell(title, _("The lesion's uptake over that of the reference")) for title in ratios.values()]
    headings += [Cell(_("Outlined by"), _("The method and its threshold; a dash if drawn, edited or imported"))]
    voxel, rows = prod(results.provenance["image"]["spacing"]) / 1000, []
    for index, (row, facts, flags) in enumerate(zip(results.rows, results.facts, flag_cells(results), strict=True)):
        name = row_title(results, index)
        if row.get("role", "lesion") != "lesion":
            name = f"{name} ({role_title(row['role'])})"
        volume = Cell(readable(row["voxels"] and row["voxels"] * voxel), "")
        volume = _cell("original_pet_mtv", row, facts) if "original_pet_mtv" in features else volume
        values = [_cell(each, row, facts) for each in (*columns, *ratios)]
        outline = readable(None)
        if method := row.get("mask_method"):
            outline = outline_title(Outline(method, row.get("mask_threshold")), results.provenance["image"]["unit"])
        rows.append([Cell(name, name), flags, volume, *values, Cell(outline, "")])
    return headings, rows


def role_title(role: str) -> str:
    return _("reference") if role == "reference" else _("not a lesion")


def _cell(name: str, row: dict[str, Any], facts: RowFacts) -> Cell:
    from RadiomicsGSPLib.report.highlights import readable

    value, sd = row[name], row.get(f"{name}_sd")
    if value is None:
        return Cell(readable(None), worded(facts.undefined[name]) if name in facts.undefined else worded(*facts.notes))
    if sd is None:
        return Cell(readable(value), repr(value))
    return Cell(with_error_bar(value, sd) if sd else f"{readable(value)} ± 0", f"{value!r} ± {sd!r}")


def flag_title(code: str) -> str:
    plain = {
        "few_voxels": _("too small for texture"),
        "few_levels": _("too even for texture"),
        "other_patient": _("another patient's"),
        "older_suv": _("outlined before the SUV was corrected"),
        "other_scan": _("drawn on another scan"),
        "mask_misses_uptake": _("misses the uptake"),
        "mask_outside": _("partly outside the scan"),
    }
    return plain.get(code) or code.replace("_", " ")


def scan_flags(notes: Sequence[Note]) -> str:
    """The doubts about a scan in a few words; empty if there is none."""
    titles = dict.fromkeys(flag_title(note.code) for note in notes if isinstance(note, Flag))
    return _("Check this scan: {flags}. See Patients.").format(flags=", ".join(titles)) if titles else ""


def _doubts(results: Results, index: int) -> list[tuple[str, Note]]:
    """Each with its title."""
    notes = results.facts[index].notes
    if results.rows[index]["status"] != "ok":
        return [(_("failed"), note) for note in notes]
    return [(flag_title(note.code), note) for note in (*notes, *results.outdated_flags) if isinstance(note, Flag)]


def flag_cells(results: Results) -> list[Cell]:
    doubts = [_doubts(results, index) for index in range(len(results.rows))]
    return [Cell(", ".join(dict(own)), worded(*(note for _title, note in own))) for own in doubts]


def flag_summary(results: Results) -> tuple[str, str]:
    """Every kind of doubt with the rows that have it, so that none is scrolled out of sight; and the worst kind."""
    rows: dict[str, dict[str, None]] = {}
    for index in range(len(results.rows)):
        for title, _note in _doubts(results, index):
            rows.setdefault(title, {})[row_title(results, index)] = None
    parts = []
    for title, own in rows.items():
        named = _("all") if len(own) == len(results.rows) > 1 else listing(own, _MOST_NAMED)
        parts.append(f"{title[0].upper()}{title[1:]}: {named}.")
    return " ".join(parts), "error" if any(row["status"] != "ok" for row in results.rows) else "warning"


def notes_on(results: Results, index: int) -> tuple[str, str]:
    """All that there is to say about one row, doubts first; and the kind of the worst."""
    facts, doubts = results.facts[index], [note for _title, note in _doubts(results, index)]
    gaps: dict[str, list[str]] = {}
    for column, reason in facts.undefined.items():
        if column in results.features:
            gaps.setdefault(worded(reason), []).append(column)
    lines = worded(*doubts).splitlines()
    for why, columns in gaps.items():
        named = title_of if len(columns) <= 3 else group_of
        what = listing(dict.fromkeys(named(results.features[column]) for column in columns), _MOST_NAMED)
        pattern = (
            _("No value for {what}: {why}") if len(columns) <= 3 else _("{count} values are missing ({what}): {why}")
        )
        lines.append(pattern.format(what=what, why=why, count=len(columns)))
    lines += worded(*(note for note in facts.notes if note not in doubts and note.code != "empty_values")).splitlines()
    text = "\n".join(f"{line[0].upper()}{line[1:].rstrip('.')}." for line in lines if line)
    return text, "error" if results.rows[index]["status"] != "ok" else "warning" if doubts else "info"


def totals_cover(results: Results, hidden: Sequence[str] = ()) -> str:
    """Which segments the totals count, and which not. ``hidden`` are the names of those that were not measured."""
    if not results.totals:
        return ""
    roles = {
        facts.identity.segment: row.get("role", "lesion")
        for row, facts in zip(results.rows, results.facts, strict=True)
    }
    counted = [name for name, role in roles.items() if role == "lesion"]
    others = [name for name, role in roles.items() if role != "lesion"] + list(hidden)
    text = _("Counted: {names}.").format(names=listing(counted, _MOST_NAMED))
    return f"{text} {_('Not counted: {names}.').format(names=listing(others, _MOST_NAMED))}" if others else text


def percent(value: float | None, sign: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:{sign},.0f} %" if round(value) else "0 %"
